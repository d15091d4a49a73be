"""A 200 × 4 Gram matrix under an Aer noise model, against Aer's sampler on a sample of pairs."""

import numpy as np
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    coherent_unitary_error,
    depolarizing_error,
    thermal_relaxation_error,
)
from qiskit_aer.primitives import SamplerV2

from qnb import QuantumKernel, feature_map

from .timing import best, race, timed

ROW_COUNT, QUBIT_COUNT, SHOTS, SAMPLED_PAIR_COUNT = 200, 4, 4096, 200
PAIR_COUNT = ROW_COUNT * (ROW_COUNT + 1) // 2

noise_model = NoiseModel()
noise_model.add_all_qubit_quantum_error(thermal_relaxation_error(100, 80, 0.05), "sx")
noise_model.add_all_qubit_quantum_error(depolarizing_error(0.01, 2), "cx")
zz_rotation = np.diag(np.exp(0.02j * np.array([1, -1, -1, 1])))
noise_model.add_quantum_error(coherent_unitary_error(zz_rotation), "cx", [0, 1], warnings=False)
noise_model.add_all_qubit_readout_error([[0.99, 0.01], [0.03, 0.97]])

rng = np.random.default_rng(0)
X, circuit = rng.uniform(0, 0.1, (ROW_COUNT, QUBIT_COUNT)), feature_map("z_zz", QUBIT_COUNT)


def compute_gram_matrix():
    return QuantumKernel(circuit, backend=noise_model, shots=SHOTS, random_state=0).evaluate(X)


QuantumKernel(feature_map("z", 2), backend="depolarizing:0.1").evaluate(X[:2, :2])  # Imports.
first_call_seconds, _ = timed(compute_gram_matrix)
warm_seconds = best(compute_gram_matrix)

exact_kernel = QuantumKernel(circuit, backend=noise_model, mitigate=False)
i, j = np.sort(rng.integers(ROW_COUNT, size=(2, SAMPLED_PAIR_COUNT)), axis=0)
overlap_circuit, pairs = exact_kernel.overlap_circuit(), np.hstack([X[i], X[j]])
sampler = SamplerV2.from_backend(AerSimulator(noise_model=noise_model), seed=0)


def run_sampler(values):
    return sampler.run([(overlap_circuit, values)], shots=SHOTS).result()


# A run first loads the noise model, so the time of a run of one pair is subtracted.
setup_seconds, _ = timed(lambda: run_sampler(pairs[:1]))
sample_seconds, result = timed(lambda: run_sampler(pairs))
aer_seconds = (sample_seconds - setup_seconds) / (SAMPLED_PAIR_COUNT - 1) * PAIR_COUNT

actual = (result[0].join_data().array[..., 0] == 0).mean(axis=1)
expected = exact_kernel.evaluate(X)[i, j]
assert abs((actual - expected) / np.sqrt(expected * (1 - expected) / SHOTS)).max() < 5

job = f"`NoiseModel` Gram, {ROW_COUNT} × {QUBIT_COUNT}"
peer = f"Aer `SamplerV2`, scaled from {SAMPLED_PAIR_COUNT} of {PAIR_COUNT:,} pairs"
race(f"{job}, first call", first_call_seconds, peer, aer_seconds, 1000)
race(f"{job}, warm", warm_seconds, peer, aer_seconds, 1000)
