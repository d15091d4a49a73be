"""Wide chains, beside quimb's and Aer's matrix-product states, which are scaled up from samples."""

import resource

import numpy as np
import quimb.tensor
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit_aer import AerSimulator

import qnb

from .timing import best, duration, race, row, timed

rng = np.random.default_rng(0)


def chain(width, reps=2):
    return qnb.feature_map("z_zz", width, reps=reps, entanglement="linear")


def quimb_state(x):
    circuit = quimb.tensor.CircuitMPS(len(x), cutoff=1e-16)
    for _ in range(2):
        for k in range(len(x)):
            circuit.h(k)
            circuit.rz(2 * x[k], k)
        for k in range(len(x) - 1):
            circuit.rzz(2 * (np.pi - x[k]) * (np.pi - x[k + 1]), k, k + 1)
    return circuit.psi


def aer_overlap(circuit, x, y):
    """The seconds that Aer runs for one pair. It reads one qubit only, which is in its favour."""
    both = circuit.assign_parameters(x).compose(circuit.assign_parameters(y).inverse())
    both = transpile(both, basis_gates=["h", "p", "rz", "cx", "rzz"], optimization_level=0)
    both.save_probabilities_dict([0])
    simulator = AerSimulator(method="matrix_product_state")
    return timed(lambda: simulator.run(both, shots=1).result())[0]


def published_map(width):
    """That of Metcalf, Andrés-Martínez and Fitzpatrick, SC24."""
    x, circuit = ParameterVector("x", width), QuantumCircuit(width)
    circuit.h(range(width))
    for _ in range(2):
        for k in range(width):
            circuit.rz(0.2 * x[k], k)
        for k in range(width - 1):
            circuit.rxx(np.pi * 0.01 * (1 - x[k]) * (1 - x[k + 1]), k, k + 1)
    return circuit


for rows, width in (300, 20), (500, 25), (500, 50), (500, 100):
    X, kernel = rng.uniform(0, 0.05, (rows, width)), qnb.QuantumKernel(chain(width))
    first, gram = timed(lambda: kernel.evaluate(X))
    ours = best(lambda: kernel.evaluate(X), 3)
    row(f"Chain, {rows} × {width}", duration(ours), f"first call: {duration(first)}", "", "")

pairs, (a, b) = rows * (rows - 1) / 2, map(quimb_state, X[:2])
np.testing.assert_allclose(abs(a.H @ b) ** 2, gram[0, 1], atol=1e-8)
theirs = rows * best(lambda: quimb_state(X[2]), 3) + pairs * best(lambda: a.H @ b)
race("Chain, 500 × 100", ours, "quimb's `CircuitMPS`", theirs, 200)
theirs = pairs * min(aer_overlap(chain(width), X[0], y) for y in X[1:4])
race("Chain, 500 × 100", ours, "Aer's matrix-product method", theirs, 1000)

X = rng.uniform(0, 2, (5120, 165))
seconds = timed(lambda: qnb.QuantumKernel(published_map(165)).evaluate(X))[0]
memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
cost = f"{duration(seconds)}, {memory:.1f} GB"
row("The published map, 5,120 × 165", cost, "32 GPUs: 10,557 s", "", "90 s, 2 GB")
noisy, X = qnb.QuantumKernel(chain(60, 1), backend="fake_fez"), rng.uniform(0, 0.05, (200, 60))
row("Chain on `fake_fez`, 200 × 60", duration(timed(lambda: noisy.evaluate(X))[0]), "", "", "10 s")
X, model = rng.normal(size=(500, 100)), qnb.QuantumSVC(entanglement="linear")
seconds = timed(lambda: model.fit(X, X[:, :5].sum(axis=1) > 0))[0]
row("Tuning and fit of a chain, 500 × 100", duration(seconds), "", "", "5 s")
