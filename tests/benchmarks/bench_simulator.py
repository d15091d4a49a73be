"""Gram matrices and the variational loss, against qiskit-machine-learning and PennyLane."""

import subprocess
import sys
from itertools import combinations

import jax
import numpy as np
import pennylane as qml
from qiskit_machine_learning.algorithms import VQC
from qiskit_machine_learning.algorithms.objective_functions import OneHotObjectiveFunction
from qiskit_machine_learning.kernels import FidelityStatevectorKernel

import qnb
from qnb.models.circuits import variational_circuit

from .timing import race, timed

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)
FIRST_CALL = """
import time, numpy as np, qnb
circuit, make = qnb.feature_map({name!r}, {width}, reps=2), qnb.QuantumKernel
X = np.random.default_rng(0).random(({rows}, {width}))
start = time.perf_counter()
make(circuit).evaluate(X)
print(time.perf_counter() - start)
"""


def first_call(**job):
    """The first call of a new process, analysis of the circuit included: the median of nine."""
    command = [sys.executable, "-c", FIRST_CALL.format(**job)]
    return np.median([float(subprocess.check_output(command)) for _ in range(9)])


def warm(job, shape, repeats):
    """The median time on inputs that the job has not seen."""
    inputs = rng.random((repeats + 1, *shape))
    return np.median([timed(lambda X=X: job(X))[0] for X in inputs][1:])


def pennylane_gram(name, width):
    @qml.qnode(qml.device("default.qubit", wires=width), interface="jax")
    def state(x):
        for _ in range(2):
            for k in range(width):
                qml.Hadamard(k)
                (qml.RZ if name == "z_zz" else qml.RY)(2 * x[k], k)
            for a, b in combinations(range(width), 2):
                qml.IsingZZ(2 * (np.pi - x[a]) * (np.pi - x[b]), [a, b])
        return qml.state()

    @jax.jit
    def gram(X):
        states = jax.vmap(state)(X)
        return abs(states @ states.conj().T) ** 2

    return lambda X: np.asarray(gram(X))


for name, rows, width, target in [
    ("z_zz", 580, 2, 2),
    ("z_zz", 800, 8, 3),
    ("z_zz", 303, 13, 15),
    ("y_zz", 400, 10, 2),
]:
    job, circuit = f"Gram, `{name}`, {rows} × {width}", qnb.feature_map(name, width, reps=2)
    X, kernel = rng.random((rows, width)), qnb.QuantumKernel(circuit)
    theirs, expected = timed(lambda: FidelityStatevectorKernel(feature_map=circuit).evaluate(X))
    np.testing.assert_allclose(kernel.evaluate(X), expected, atol=1e-9)
    ours = first_call(name=name, rows=rows, width=width)
    race(f"{job}, first call", ours, "`FidelityStatevectorKernel`", theirs, 100)
    ours, peer = warm(kernel.evaluate, X.shape, 15), pennylane_gram(name, width)
    np.testing.assert_allclose(peer(X), expected, atol=1e-9)
    race(
        f"{job}, warm",
        ours,
        "PennyLane with JAX",
        warm(peer, X.shape, 5 if width > 8 else 15),
        target,
    )

X, y, theta = rng.uniform(0, 2 * np.pi, (580, 2)), rng.integers(2, size=580), rng.random(10)
model = qnb.VariationalClassifier("paper10", scale=None, train_scales=False, max_iter=0).fit(X, y)
loss = model.loss_function(X, y)
ours = warm(loss, (10,), 500)


@qml.qnode(qml.device("default.qubit", wires=2), interface="jax")
def parity(x, weights):
    for k in range(2):
        qml.Hadamard(k)
        qml.RZ(2 * x[k], k)
    qml.IsingZZ(2 * (np.pi - 0.49609634 * x[0]) * (np.pi - 1.06324998 * x[1]), [0, 1])
    for layer in range(5):
        qml.RY(weights[2 * layer], 0)
        qml.RY(weights[2 * layer + 1], 1)
        if layer != 2:
            qml.CNOT([0, 1])
    return qml.expval(qml.Z(0) @ qml.Z(1))


@jax.jit
def pennylane_loss(weights):
    means = jax.vmap(parity, (0, None))(X, weights)
    return -jax.numpy.log((1 + (1 - 2 * y) * means) / 2 + 1e-10).mean()


np.testing.assert_allclose(pennylane_loss(theta), loss(theta), atol=1e-9)
theirs = warm(lambda weights: float(pennylane_loss(weights)), (10,), 500)
race("Variational loss, 580 rows, 10 weights", ours, "PennyLane with JAX", theirs, 2)

whole = variational_circuit("paper10")
encoder, ansatz = whole.copy_empty_like(), whole.copy_empty_like()
for k, item in enumerate(whole.data):
    (encoder if k < 7 else ansatz).append(item)
vqc = VQC(
    feature_map=encoder, ansatz=ansatz, interpret=lambda bits: bits.bit_count() % 2, output_shape=2
)
objective = OneHotObjectiveFunction(X, np.eye(2)[y], vqc.neural_network, vqc.loss)
theirs, in_bits = timed(lambda: objective.objective(theta))
np.testing.assert_allclose(in_bits * np.log(2), loss(theta), rtol=0.05)
race("Variational loss, 580 rows, 10 weights", ours, "`VQC`", theirs, 1000)
