"""A circuit means one thing on every backend."""

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp, Statevector, random_clifford, random_statevector
from qiskit_machine_learning.circuit.library import raw_feature_vector

import qnb
from qnb.simulator.frozen import Frozen

BACKENDS = ["ideal", "aer", "depolarizing:0", qnb.backend("fake_manila", noise=False)]


def agrees_with_qiskit(circuit, X):
    states = np.array([Statevector(circuit.assign_parameters(row)).data for row in X])
    for backend in map(qnb.backend, BACKENDS):
        close = {"atol": 0.04 if backend.default_shots else 1e-6, "err_msg": backend.name}
        gram = backend.overlaps(circuit, X, rng=0)
        np.testing.assert_allclose(gram, abs(states.conj() @ states.T) ** 2, **close)
        chances = backend.probabilities(circuit, X, rng=0)
        np.testing.assert_allclose(chances, abs(states) ** 2, **close)


def angles(width, seed=0):
    return np.random.default_rng(seed).uniform(-2, 2, (3, width))


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    "name", ["x", "h", "cz", "rz", "ecr", "measure", "barrier", "reset", "delay"]
)
def test_a_block_named_like_a_gate_is_still_the_block(name, nested):
    v, block, circuit = ParameterVector("v", 2), QuantumCircuit(2, name=name), QuantumCircuit(2)
    block.ry(v[0], 0)
    block.crx(0.7, 0, 1)
    outer = QuantumCircuit(2, name="outer")
    outer.append(block.to_gate(), [1, 0])
    circuit.append(outer.to_instruction() if nested else block.to_gate(), [0, 1])
    circuit.ry(v[1], 1)
    plain = QuantumCircuit(2).compose(block, [1, 0] if nested else [0, 1])
    plain.ry(v[1], 1)
    for backend in map(qnb.backend, BACKENDS):
        for method in backend.overlaps, backend.probabilities:
            np.testing.assert_allclose(
                method(circuit, angles(2), rng=0), method(plain, angles(2), rng=0), atol=0.04
            )


@pytest.mark.parametrize("terms", [["X", "Z"], ["XX", "ZI", "IY"], ["XYZ", "ZZI", "IIX"]], ids=str)
@pytest.mark.parametrize("kind", ["pauli", "block", "matrix"])
def test_an_evolution_is_exact_everywhere(terms, kind):
    operator, t, circuit = SparsePauliOp(terms), Parameter("t"), QuantumCircuit(len(terms[0]))
    gate = PauliEvolutionGate(operator, t)
    if kind == "matrix":
        gate = HamiltonianGate(operator.to_matrix(), t)
    circuit.append(gate, circuit.qubits)
    if kind == "block":
        circuit = QuantumCircuit(circuit.num_qubits).compose(circuit, wrap=True)
    agrees_with_qiskit(circuit, angles(1))


def test_a_wide_evolution_is_refused_where_it_would_be_approximated():
    circuit = QuantumCircuit(8)
    circuit.append(PauliEvolutionGate(SparsePauliOp(["X" * 8, "I" * 7 + "Z"]), 1.0), range(8))
    with pytest.raises(ValueError, match="product formula"):
        qnb.backend("aer").probabilities(circuit)


@pytest.mark.parametrize("size", [2, 4, 8])
def test_amplitude_encoding(size):
    X = np.vstack([angles(size, size), -np.eye(size)[:1], 1e-3 * np.eye(size)[-1:]])
    agrees_with_qiskit(raw_feature_vector(size), X)


def test_amplitude_encoding_classifies():
    iris = qnb.load("iris")
    X = iris.X.to_numpy()
    model = qnb.QuantumSVC(raw_feature_vector(4)).fit(X[::2], iris.y[::2])
    assert model.score(X[1::2], iris.y[1::2]) > 0.85
    assert np.isfinite(model.decision_function(np.zeros((1, 4)))).all()
    with pytest.raises(ValueError, match="undefined"):
        qnb.QuantumKernel(raw_feature_vector(4)).evaluate(np.zeros((1, 4)))


def test_an_opening_initialize_is_a_preparation():
    circuit = QuantumCircuit(2)
    circuit.initialize(random_statevector(4, seed=0))
    circuit.compose(qnb.feature_map("z_zz", 2), inplace=True)
    agrees_with_qiskit(circuit, angles(2))
    circuit.initialize([0, 1], 0)
    with pytest.raises(ValueError, match="unitary"):
        qnb.QuantumKernel(circuit).evaluate(angles(2))


class Turn(Gate):
    def __init__(self, angle):
        super().__init__("turn", 1, [])
        self.matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])

    def __array__(self, dtype=None, copy=None):
        return self.matrix.astype(complex)


def holding(kind, value):
    block, circuit = (
        QuantumCircuit(1, name="block"),
        QuantumCircuit(16 if kind == "clifford" else 2),
    )
    block.ry(1 if kind == "phase" else value, 0)
    block.global_phase = value
    circuit.h(0)
    if kind == "clifford":
        inner = QuantumCircuit(16)
        inner.h(7 + value)
        circuit.append(random_clifford(16, seed=0).compose(inner), range(16))
    elif kind == "matrix":
        circuit.append(Turn(value), [1])
    else:
        circuit.append(block.to_gate().control(1, annotated=True), [0, 1])
    return circuit


@pytest.mark.parametrize("kind", ["annotated", "phase", "matrix", "clifford"])
def test_a_key_describes_its_circuit(kind):
    circuits = [holding(kind, value) for value in (1, 1, 2)]
    first, same, other = (Frozen(circuit).measured.key for circuit in circuits)
    assert first == same != other


def test_a_gate_with_only_a_matrix_runs_everywhere():
    circuit = holding("matrix", 0.4)
    circuit.rx(Parameter("t"), 1)
    agrees_with_qiskit(circuit, angles(1))


def test_parameters_read_the_columns_of_their_names():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 12))).add_prefix("x")
    circuit = QuantumCircuit(12)
    for k, name in enumerate(X):
        circuit.ry(Parameter(name) * (1 if k == 2 else 1e-3), k)
    expected = np.cos(np.subtract.outer(*[X.x2.to_numpy()] * 2) / 2) ** 2
    np.testing.assert_allclose(qnb.QuantumKernel(circuit).evaluate(X), expected, atol=1e-3)
    y = X.x2 > 0
    assert qnb.QuantumSVC(circuit).fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9
    table = qnb.learning_curves({"own": qnb.QuantumSVC(circuit)}, X, y, sizes=[40], repeats=2)
    assert table.accuracy.mean() > 0.9
    with pytest.raises(ValueError, match="no column is named 'x5'"):
        qnb.QuantumKernel(circuit).evaluate(X.rename(columns={"x5": "other"}))
