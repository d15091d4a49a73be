"""Whole Gram matrices under FakeBrisbane's noise, against Aer's sampler on a sample of pairs."""

import tracemalloc

import numpy as np
from qiskit_aer.primitives import SamplerV2

from qnb import QuantumKernel, feature_map
from qnb.execution.ibm.devices import fake_backend

from .timing import race, row, timed

rng = np.random.default_rng(0)
sampler = SamplerV2.from_backend(fake_backend("fake_brisbane"), seed=0)
for rows, width, sample, target in [(580, 2, 400, 2000), (173, 8, 24, 200)]:
    X, circuit = rng.uniform(0, 0.1, (rows, width)), feature_map("z_zz", width)
    options = {"backend": "fake_brisbane", "shots": 4096, "random_state": 0}
    ours, _ = timed(lambda: QuantumKernel(circuit, **options).evaluate(X))
    exact = QuantumKernel(circuit, backend="fake_brisbane", mitigate=False)
    tracemalloc.start()
    gram = exact.evaluate(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    i, j = np.sort(rng.integers(rows, size=(2, sample)), axis=0)
    ready, pairs = exact.overlap_circuit(), np.hstack([X[i], X[j]])
    # Each run first loads the noise model, so the time of a run of one pair is taken off.
    loading, _ = timed(lambda: sampler.run([(ready, pairs[:1])], shots=4096).result())
    theirs, result = timed(lambda: sampler.run([(ready, pairs)], shots=4096).result())
    seen, p = (result[0].join_data().array[..., 0] == 0).mean(axis=1), gram[i, j]
    assert abs((seen - p) / np.sqrt(p * (1 - p) / 4096)).max() < 5
    scaled = (theirs - loading) / (sample - 1) * rows * (rows + 1) / 2
    race(f"Noisy Gram, {rows} × {width}", ours, "Aer `SamplerV2`", scaled, target)
    row(f"Noisy Gram, {rows} × {width}, peak memory", f"{peak / 1e6:.0f} MB", "", "", "2 GB")
