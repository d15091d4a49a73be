"""The autoencoder against its bound on unseen phases, over many seeds."""

import numpy as np

import qnb
from qnb.analysis.denoising import bit_flips, ghz_bound, ghz_states, overlaps

from .timing import row

SEEN, UNSEEN = np.arange(8) * np.pi / 4, (np.arange(16) + 0.5) * np.pi / 8

row("Net", "Flip rate", "Seeds", "Noisy input", "Worst seed", "Bound", "Stuck: warmed, plain")
row(*["---"] * 7)
for m, rate, seeds in (3, 0.1, 10), (3, 0.2, 40), (5, 0.2, 10):
    train, test, bound = ghz_states(m, SEEN), ghz_states(m, UNSEEN), ghz_bound(m, rate)
    noisy = bit_flips(test, rate)
    nets = [qnb.QuantumAutoencoder((m, 1, m), random_state=seed) for seed in range(seeds)]
    worst = min(net.fit(bit_flips(train, rate), train).score(noisy, test) for net in nets)
    stuck = np.array([[run[-1] < bound - 0.005 for run in net.history_] for net in nets])
    starts = f"{stuck[:, ::2].sum()}, {stuck[:, 1::2].sum()} of {stuck.size // 2} starts each"
    scores = (f"{score:.4f}" for score in (overlaps(noisy, test).mean(), worst, bound))
    row(f"[{m},1,{m}]", rate, seeds, *scores, starts)
    assert worst > bound - 0.005
