"""One depth-2 QAOA energy on a complete graph, against the quickest of three peers."""

from functools import partial
from itertools import combinations

import jax
import numpy as np
import pennylane as qml
from qiskit_aer import AerSimulator

from qnb.models.qaoa import MaxCut
from qnb.simulator import ising

from .timing import best, race

jax.config.update("jax_enable_x64", True)


def pennylane_state(problem, angles):
    n = problem.n_qubits
    for qubit in range(n):
        qml.Hadamard(qubit)
    for gamma, beta in angles.reshape(2, -1).T:
        for i, j in combinations(range(n), 2):
            qml.IsingZZ(2 * gamma * problem.couplings[i, j], [i, j])
        for qubit in range(n):
            qml.RX(2 * beta, qubit)
    return qml.state()


def in_pennylane_order(problem):
    """H as a vector, with qubit 0 as the highest bit of the index."""
    return problem.energies().reshape([2] * problem.n_qubits).T.ravel()


def lightning_energy(problem, angles):
    """Lightning at its quickest: the circuit is built beforehand, and H is held as a vector."""
    circuit = qml.tape.make_qscript(pennylane_state)(problem, angles)
    device, H = qml.device("lightning.qubit", wires=problem.n_qubits), in_pennylane_order(problem)
    return lambda: abs(device.execute(circuit)) ** 2 @ H


def jax_energy(problem, angles):
    device, H = qml.device("default.qubit", wires=problem.n_qubits), in_pennylane_order(problem)
    state = qml.QNode(partial(pennylane_state, problem), device, interface="jax")
    energy = jax.jit(lambda angles: abs(state(angles)) ** 2 @ H)
    return lambda: float(energy(angles))


def aer_energy(problem, angles):
    circuit, aer, H = problem.circuit(angles), AerSimulator(), problem.energies()
    circuit.save_probabilities()
    return lambda: aer.run(circuit, shots=1).result().data()["probabilities"] @ H


def our_energy(problem, angles):
    H = ising.energies(problem.couplings)
    return lambda: ising.energy(problem.couplings, H, angles)


PEERS = {"PennyLane with JAX": jax_energy, "Lightning": lightning_energy, "Aer": aer_energy}
rng = np.random.default_rng(0)
for n in 5, 10, 16, 20:
    problem, angles = MaxCut(rng.normal(size=(n, n))), rng.uniform(0, 1, 4)
    ours, repeats = our_energy(problem, angles), {5: 500, 10: 200, 16: 10, 20: 2}[n]
    seconds = {}
    for name, peer in PEERS.items():
        theirs = peer(problem, angles)
        np.testing.assert_allclose(ours(), theirs(), atol=1e-10)
        seconds[name] = best(theirs, repeats)
    quickest = min(seconds, key=seconds.get)
    job = f"One depth-2 QAOA energy, {n} qubits"
    race(job, best(ours, repeats), quickest, seconds[quickest], 3)
