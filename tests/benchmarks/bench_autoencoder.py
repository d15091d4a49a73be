"""Whole autoencoder fits, on 100 noisy GHZ states. The paper's times are for one epoch."""

import numpy as np

import qnb
from qnb.analysis.denoising import bit_flips, ghz_bound, ghz_states

from .timing import duration, row, timed

for m, paper, limit in (3, "270 s", 2), (5, "2 h", 15):
    clean = ghz_states(m, np.linspace(0, 2 * np.pi, 100, endpoint=False))
    noisy, net = bit_flips(clean, 0.2), qnb.QuantumAutoencoder((m, 1, m), random_state=0)
    seconds, _ = timed(lambda net=net, pairs=(noisy, clean): net.fit(*pairs))
    assert net.fidelity_ > ghz_bound(m, 0.2) - 0.005
    job = f"[{m},1,{m}] fit, 8 starts, 100 pairs"
    row(job, duration(seconds), f"the paper, one epoch: {paper}", "", f"{limit} s")
