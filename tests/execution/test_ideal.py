import tracemalloc

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import (
    HamiltonianGate,
    PauliEvolutionGate,
    QFTGate,
    RYGate,
    StatePreparation,
    efficient_su2,
    pauli_feature_map,
    z_feature_map,
    zz_feature_map,
)
from qiskit.quantum_info import (
    SparsePauliOp,
    Statevector,
    random_clifford,
    random_hermitian,
    random_unitary,
)

import qnb
from qnb.simulator import gram
from tests.circuits import gram_by_qiskit, random_circuit, states_by_qiskit

ideal = qnb.backend("ideal")


def assert_matches_qiskit(circuit, rows=3):
    values = np.random.default_rng(0).uniform(-2, 2, (rows, circuit.num_parameters))
    ours = ideal.statevectors(circuit, values)[-3:]
    np.testing.assert_allclose(ours, states_by_qiskit(circuit, values[-3:]), rtol=0, atol=1e-10)


@pytest.mark.parametrize("seed", range(40))
def test_random_circuits_match_statevector(seed):
    rng = np.random.default_rng(seed)
    assert_matches_qiskit(random_circuit(rng, 1 + seed % 8), rows=[1, 3, 300][seed % 3])


@pytest.mark.parametrize("seed", range(30))
def test_circuits_of_cx_and_phases_match_statevector(seed):
    rng, x = np.random.default_rng(seed), ParameterVector("x", 2)
    circuit = QuantumCircuit(3)
    circuit.u(1, 2, 3, range(3))
    for kind in rng.choice(3, 40, p=[0.6, 0.35, 0.05]):
        a, b = rng.permutation(3)[:2].tolist()
        [circuit.cx, lambda a, b: circuit.p(x[b % 2], a), lambda a, b: circuit.h(a)][kind](a, b)
    assert_matches_qiskit(circuit, rows=200)


@pytest.mark.parametrize("paulis", [["Z", "ZZ"], ["Y", "XX"], ["X", "ZYZ"]])
@pytest.mark.parametrize("entanglement", ["full", "circular"])
def test_feature_maps_match_statevector(paulis, entanglement):
    assert_matches_qiskit(pauli_feature_map(8, 2, entanglement, paulis=paulis), rows=40)


def test_special_instructions_match_statevector():
    t = Parameter("t")
    circuit = QuantumCircuit(4, global_phase=t / 3)
    circuit.append(StatePreparation([0.6, 0, 0, 0.8j]), [1, 3])
    circuit.append(PauliEvolutionGate(SparsePauliOp(["XY", "ZI"], [1, 0.4]), t), [2, 0])
    circuit.append(PauliEvolutionGate(SparsePauliOp(["ZZ", "XX"]), 2 * t), [0, 1])
    circuit.append(HamiltonianGate(random_hermitian(4, seed=1), t), [3, 0])
    circuit.unitary(random_unitary(8, seed=1), [3, 0, 2])
    circuit.append(random_clifford(2, seed=1), [1, 2])
    circuit.append(QFTGate(3), [2, 1, 3])
    circuit.append(RYGate(t).control(2, annotated=True), [0, 1, 2])
    circuit.barrier()
    circuit.mcp(t.abs() * t.sign(), [0, 1, 2], 3)
    circuit.cx(0, 1, ctrl_state=0)
    circuit.append(efficient_su2(2, reps=1).to_instruction(), [3, 1])
    assert_matches_qiskit(circuit)


def test_a_hundred_unentangled_features_follow_the_closed_form():
    X = np.random.default_rng(0).uniform(0, 0.2, (30, 100))
    expected = np.prod(np.cos(X[:, None] - X) ** 2, axis=2)
    np.testing.assert_allclose(ideal.overlaps(z_feature_map(100, reps=1), X), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["ideal", "depolarizing:0"])
@pytest.mark.parametrize(("rows", "memory"), [(7, 2**28), (99, 1100), (12, 600)])
def test_tiles_do_not_change_a_gram_matrix(monkeypatch, name, rows, memory):
    ideal = qnb.backend(name)
    monkeypatch.setattr(gram, "TILE_BYTES", memory)
    circuit, X = zz_feature_map(3), np.random.default_rng(0).random((23, 3))
    monkeypatch.setattr(gram, "TILE_ROWS", rows)
    monkeypatch.setattr(gram, "STRIP_ROWS", 3)
    expected = gram_by_qiskit(circuit, X, X)
    square = ideal.overlaps(circuit, X)
    np.testing.assert_allclose(square, expected, atol=1e-12)
    np.testing.assert_array_equal(square, square.T)
    np.testing.assert_allclose(ideal.overlaps(circuit, X, X[:9]), expected[:, :9], atol=1e-12)
    np.testing.assert_allclose(ideal.pair_overlaps(circuit, X[1:], X[:-1]), np.diag(expected, 1))


@pytest.mark.parametrize("memory", [2**28, 2**16])
def test_few_long_states_match_qiskit(monkeypatch, memory):
    monkeypatch.setattr(gram, "TILE_BYTES", memory)
    monkeypatch.setattr(gram, "AMPLITUDES", 100)
    circuit, X = zz_feature_map(9), np.random.default_rng(0).random((20, 9)) / 10
    square = ideal.overlaps(circuit, X)
    np.testing.assert_allclose(square, gram_by_qiskit(circuit, X, X), rtol=0, atol=1e-12)
    np.testing.assert_array_equal(square, square.T)


def test_memory_is_the_result_and_bounded_tiles(monkeypatch):
    monkeypatch.setattr(gram, "TILE_BYTES", 2**22)
    X = np.random.default_rng(0).random((2000, 11))  # All their states would take 65 MB.
    tracemalloc.start()
    ideal.overlaps(zz_feature_map(11, reps=1), X, X[:10])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25e6


def test_outcomes_follow_the_measurements():
    circuit = QuantumCircuit(4, 3)
    circuit.ry(0.7, 0)
    circuit.cx(0, 2)
    circuit.rx(1.1, [1, 2, 3])
    expected = Statevector(circuit).probabilities([2, 3, 0])
    circuit.measure([2, 3, 0], [0, 1, 2])
    np.testing.assert_allclose(ideal.probabilities(circuit)[0], expected, atol=1e-12)


@pytest.mark.parametrize(("shots", "error"), [(None, 1e-8), (10**6, 5e-3)])
@pytest.mark.parametrize(
    "circuit",
    [
        *(random_circuit(np.random.default_rng(seed), 3) for seed in range(3, 6)),
        zz_feature_map(13, reps=2, entanglement="circular"),  # More bits than one table of signs.
        zz_feature_map(14, reps=2, entanglement="linear"),  # An MPS.
    ],
)
def test_bloch_vectors_are_pauli_expectations(circuit, shots, error):
    values = np.random.default_rng(0).uniform(-2, 2, (2, circuit.num_parameters))
    state, qubits = Statevector(circuit.assign_parameters(values[1])), range(circuit.num_qubits)
    expected = [[state.expectation_value(SparsePauliOp(p), [q]) for q in qubits] for p in "XYZ"]
    vectors = ideal.bloch_vectors(circuit, values, shots=shots, rng=0)
    np.testing.assert_allclose(vectors[1], expected, atol=error)


def test_bad_input_is_refused_with_its_cause():
    circuit = zz_feature_map(2)
    for values, message in [
        ([[0, np.nan]], "NaN in row 0, column 1"),
        ([[np.inf, 0]], "infinity"),
        ([[0, 1, 2]], "3 columns"),
        ([[1j, 0]], "complex"),
        (np.zeros((0, 2)), "one row or more"),
        (np.zeros((30_000, 2)), "Too many rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            ideal.overlaps(circuit, values)
    with pytest.raises(ValueError, match="entangles 40 qubits"):
        ideal.overlaps(zz_feature_map(40, reps=1), np.zeros((2, 40)))
    with pytest.raises(ValueError, match="shots"):
        ideal.overlaps(circuit, [[0, 1]], shots=0)


def test_resets_and_undefined_angles_are_refused():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("x").log(), 0)
    with pytest.raises(ValueError, match="undefined"):
        ideal.probabilities(circuit, [[-1]])
    circuit.reset(0)
    with pytest.raises(ValueError, match="not unitary.*reset"):
        ideal.probabilities(circuit, [[1]])
