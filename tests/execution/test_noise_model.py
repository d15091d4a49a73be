"""Aer noise models on qnb's simulator, against Aer's density matrix."""

import pickle
from functools import reduce
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import XGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Kraus, random_hermitian, random_quantum_channel
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    PauliLindbladError,
    QuantumError,
    amplitude_damping_error,
    coherent_unitary_error,
    depolarizing_error,
    pauli_error,
    thermal_relaxation_error,
)
from scipy.linalg import expm
from sklearn.base import clone

import qnb
from qnb.execution import noisy
from qnb.execution.ibm.devices import fake_backend
from qnb.simulator.frozen import BLOCH_AXES, Frozen
from qnb.simulator.lowering import BASIS
from qnb.simulator.mps import MpsGroup
from tests.circuits import random_circuit

TOLERANCE = {"rtol": 0, "atol": 1e-8}
BASES = [
    ["rz", "sx", "cx"],
    ["u", "cz"],
    ["rz", "sx", "x", "ecr"],
    ["rx", "ry", "rz", "rzz"],
    ["h", "p", "u", "cx", "cp", "swap", "ccx"],
]


class RandomNoise(NamedTuple):
    """A noise model, and each qubit's measurement errors as the test drew them."""

    model: NoiseModel
    measure_errors: dict
    assignment_matrices: dict


def draw_error(rng, qubit_count):
    """Return a unital, non-unital, coherent or generic error."""
    strength, dimension = rng.uniform(0.01, 0.1), 2**qubit_count
    seed = int(rng.integers(2**31))
    match rng.integers(6):
        case 0:
            return depolarizing_error(strength, qubit_count)
        case 1:
            errors = [amplitude_damping_error(strength * (k + 1), 0.2) for k in range(qubit_count)]
        case 2:
            errors = [thermal_relaxation_error(1, 0.7, strength)] * qubit_count
        case 3:
            generator = random_hermitian(dimension, seed=seed).data
            return coherent_unitary_error(expm(1j * strength * generator))
        case 4:
            return PauliLindbladError(["XYZ"[:qubit_count]], [strength])
        case _:
            operators = Kraus(random_quantum_channel(dimension, rank=2, seed=seed)).data
            scaled = [np.sqrt(strength) * operator for operator in operators]
            return QuantumError(Kraus([np.sqrt(1 - strength) * np.eye(dimension), *scaled]))
    return reduce(QuantumError.tensor, errors)


def draw_assignment_matrix(rng):
    false_one, false_zero = rng.uniform(0, 0.15, 2)
    return np.array([[1 - false_one, false_one], [false_zero, 1 - false_zero]])


def draw_noise(rng, basis_gates, width):
    """Return random errors on all qubits, overridden by others on some given qubits."""
    model = NoiseModel(basis_gates)
    measure_errors, assignment_matrices = {}, {}
    for name in [*basis_gates, "reset", "measure"]:
        qubit_count = get_standard_gate_name_mapping()[name].num_qubits
        errors = {}
        if rng.random() < 0.7:
            error = draw_error(rng, qubit_count)
            model.add_all_qubit_quantum_error(error, name)
            errors = dict.fromkeys(permutations(range(width), qubit_count), error)
        for qubits in permutations(range(min(width, 4)), qubit_count):
            if rng.random() < 0.3:
                errors[qubits] = draw_error(rng, qubit_count)
                model.add_quantum_error(errors[qubits], name, qubits, warnings=False)
        if name == "measure":
            measure_errors = {qubit: error for (qubit,), error in errors.items()}
    default = draw_assignment_matrix(rng) if rng.random() < 0.7 else np.eye(2)
    model.add_all_qubit_readout_error(default)
    for qubit in range(width):
        assignment_matrices[qubit] = default
        if rng.random() < 0.5:
            assignment_matrices[qubit] = draw_assignment_matrix(rng)
            model.add_readout_error(assignment_matrices[qubit], [qubit], warnings=False)
    return RandomNoise(model, measure_errors, assignment_matrices)


def simulate_with_aer(noise, translated, values):
    """Return the exact distribution of a circuit that ends by measuring each qubit in order."""
    circuit = translated.assign_parameters(values).remove_final_measurements(inplace=False)
    qubits = range(circuit.num_qubits)
    for qubit in noise.measure_errors.keys() & qubits:
        circuit.append(noise.measure_errors[qubit].to_quantumchannel(), [qubit])
    circuit.save_probabilities()
    simulator = AerSimulator(method="density_matrix", noise_model=noise.model)
    probabilities = simulator.run(circuit, shots=1).result().data()["probabilities"]
    return probabilities @ reduce(np.kron, [noise.assignment_matrices[q] for q in qubits[::-1]])


def compute_parity(probabilities, bits):
    mask = sum(1 << bit for bit in bits)
    return probabilities @ (-1.0) ** np.bitwise_count(np.arange(len(probabilities)) & mask)


def compute_bloch_vectors(noise, circuit, row):
    tomography = qnb.backend(noise.model).as_run(Frozen(circuit).tomography)
    distributions = [simulate_with_aer(noise, tomography, np.r_[row, axis]) for axis in BLOCH_AXES]
    qubits = range(circuit.num_qubits)
    return np.array([[compute_parity(each, [q]) for q in qubits] for each in distributions])


def assert_matches_aer(noise, circuit, X, Y):
    backend, width = qnb.backend(noise.model), circuit.num_qubits
    translated = backend.as_run(circuit)
    assert set(translated.count_ops()) <= {*noise.model.basis_gates, "measure"}
    expected = simulate_with_aer(noise, translated, X[0])
    np.testing.assert_allclose(backend.probabilities(circuit, X)[0], expected, **TOLERANCE)

    bit_lists = [[0], [0, width - 1], list(range(width))]
    expected = [compute_parity(expected, bits) for bits in bit_lists]
    np.testing.assert_allclose(backend.parities(circuit, X, bit_lists)[0], expected, **TOLERANCE)

    expected = compute_bloch_vectors(noise, circuit, X[0])
    np.testing.assert_allclose(backend.bloch_vectors(circuit, X)[0], expected, **TOLERANCE)

    overlap = backend.as_run(Frozen(circuit).overlap)
    expected = [simulate_with_aer(noise, overlap, np.r_[x, Y[1]])[0] for x in X]
    np.testing.assert_allclose(backend.overlaps(circuit, X, Y)[:, 1], expected, **TOLERANCE)
    np.testing.assert_allclose(backend.pair_overlaps(circuit, X, Y)[1], expected[1], **TOLERANCE)


@pytest.mark.parametrize("seed", range(20))
def test_random_noise_model_matches_aer(seed):
    rng = np.random.default_rng(seed)
    width = 2 + seed % 3
    noise = draw_noise(rng, BASES[seed % len(BASES)], width)
    circuit = random_circuit(rng, width, gates=5)
    if width > 2:
        circuit.ccx(2, 0, 1)
        circuit.ry(circuit.parameters[0], 1)
    assert_matches_aer(noise, circuit, *rng.random((2, 2, 3)))


@pytest.mark.parametrize("seed", range(2))
def test_random_noise_model_matches_aer_as_mps(seed):
    rng = np.random.default_rng(seed)
    noise = draw_noise(rng, BASES[seed], 9)
    circuit = qnb.feature_map("z_zz", 9, reps=1, entanglement="linear")
    groups, _ = qnb.backend(noise.model)._groups(Frozen(circuit), for_probabilities=True)
    assert isinstance(groups[0], MpsGroup)
    row = rng.random(9)
    assert_matches_aer(noise, circuit, *(row + rng.normal(0, 0.02, (2, 2, 9))))


def test_bloch_vectors_of_40_qubits_match_aer_within_light_cone():
    rng = np.random.default_rng(0)
    noise, row = draw_noise(rng, BASES[0], 40), rng.random(40)
    wide, narrow = (qnb.feature_map("z_zz", n, reps=1, entanglement="linear") for n in (40, 6))
    expected = compute_bloch_vectors(noise, narrow, row[:6])
    actual = qnb.backend(noise.model).bloch_vectors(wide, row)[0]
    np.testing.assert_allclose(actual[:, :3], expected[:, :3], **TOLERANCE)


@pytest.mark.parametrize("seed", range(3))
def test_reset_errors_match_aer(seed):
    rng = np.random.default_rng(seed)
    noise, circuit = draw_noise(rng, BASES[seed], 3), random_circuit(rng, 3, gates=4)
    circuit.reset([0, 1])
    circuit.cx(1, 2)
    backend, row = qnb.backend(noise.model), rng.random(3)
    expected = simulate_with_aer(noise, backend.as_run(circuit), row)
    np.testing.assert_allclose(backend.probabilities(circuit, row)[0], expected, **TOLERANCE)


def test_measurement_errors_apply_in_the_order_of_aers_sampler():
    model = NoiseModel(["x"])
    model.add_quantum_error(amplitude_damping_error(0.3), "measure", [1])
    model.add_readout_error([[0.8, 0.2], [0.05, 0.95]], [1])
    circuit = QuantumCircuit(2, 1)
    circuit.x(1)
    circuit.measure(1, 0)
    expected = 0.7 * 0.95 + 0.3 * 0.2
    assert qnb.backend(model).probabilities(circuit)[0, 1] == pytest.approx(expected)
    job = AerSimulator(noise_model=model).run(circuit, shots=20_000, seed_simulator=0)
    assert job.result().get_counts()["1"] / 20_000 == pytest.approx(expected, abs=0.01)


def test_device_noise_model_matches_snapshot():
    circuit = qnb.feature_map("z_zz", 2)
    snapshot = qnb.backend("fake_manila", layout=[0, 1])
    translated, X = snapshot.as_run(circuit), np.random.default_rng(0).random((3, 2))
    backend = qnb.backend(NoiseModel.from_backend(fake_backend("fake_manila")))
    actual = pickle.loads(pickle.dumps(backend)).probabilities(translated, X)
    np.testing.assert_allclose(actual, snapshot.probabilities(circuit, X), **TOLERANCE)


def test_delay_and_mid_circuit_measurement_run_on_aer():
    device = fake_backend("fake_manila")
    backend = qnb.backend(NoiseModel.from_backend(device, readout_error=False))
    delayed = QuantumCircuit(1)
    delayed.x(0)
    delayed.delay(device.qubit_properties(0).t1, 0, unit="s")
    assert backend.probabilities(delayed, rng=0)[0, 1] == pytest.approx(np.exp(-1), abs=0.03)
    measured_twice = QuantumCircuit(1, 2)
    for bit in range(2):
        measured_twice.h(0)
        measured_twice.measure(0, bit)
    np.testing.assert_allclose(backend.probabilities(measured_twice, rng=0), 0.25, atol=0.03)


def build_bit_flip_model(rate, gate="x"):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(pauli_error([("X", rate), ("I", 1 - rate)]), gate)
    return model


def test_gate_labels_are_ignored_on_both_simulators():
    backend, circuit = qnb.backend(build_bit_flip_model(0.2)), QuantumCircuit(1)
    circuit.append(XGate(label="flip"), [0])
    assert backend.probabilities(circuit)[0, 0] == pytest.approx(0.2)
    circuit.delay(16, 0)
    assert backend.probabilities(circuit, rng=0)[0, 0] == pytest.approx(0.2, abs=0.03)
    assert circuit.data[0].label == "flip"


def test_named_noise_equals_its_noise_model():
    model = NoiseModel(BASIS)
    model.add_all_qubit_quantum_error(depolarizing_error(0.03, 1), BASIS[:-2])
    model.add_all_qubit_quantum_error(depolarizing_error(0.03, 2), ["cx", "cz"])
    circuit, X = qnb.feature_map("y_zz", 3), np.random.default_rng(0).random((4, 3))
    expected = qnb.backend("depolarizing:0.03").overlaps(circuit, X)
    np.testing.assert_array_equal(qnb.backend(model).overlaps(circuit, X), expected)


def test_backend_copies_the_model_and_equal_models_share_an_analysis():
    circuit = QuantumCircuit(1)
    circuit.x(0)
    noisy._analyse.cache_clear()
    model = build_bit_flip_model(0.2)
    backend = qnb.backend(model)
    model.add_all_qubit_readout_error([[0.5, 0.5], [0, 1]])
    model.add_quantum_error(pauli_error([("X", 1)]), "x", [0], warnings=False)
    for unchanged in backend, qnb.backend(build_bit_flip_model(0.2)):
        assert unchanged.probabilities(circuit)[0, 0] == pytest.approx(0.2)
    assert noisy._analyse.cache_info().misses == 1
    assert qnb.backend(model).probabilities(circuit)[0, 0] == pytest.approx(0.5)
    assert qnb.backend(build_bit_flip_model(0.3)).probabilities(circuit)[0, 0] == pytest.approx(0.3)


def test_as_run_keeps_parameter_names_of_equal_circuits():
    for name in "ab":
        circuit = QuantumCircuit(1)
        circuit.ry(Parameter(name), 0)
        assert qnb.backend(NoiseModel()).as_run(circuit).parameters[0].name == name


@pytest.mark.parametrize("estimator_class", [qnb.QuantumSVC, qnb.VariationalClassifier])
def test_estimator_with_noise_model_survives_clone_and_pickle(estimator_class):
    iris = qnb.load("iris_2")
    X, y = iris.X[::4], iris.y[::4]
    estimator = estimator_class(backend=build_bit_flip_model(0.02, "sx"), random_state=0)
    copies = [clone(estimator), pickle.loads(pickle.dumps(estimator))]
    estimator.fit(X, y)
    copies = [*(copy.fit(X, y) for copy in copies), pickle.loads(pickle.dumps(estimator))]
    expected = estimator.decision_function(iris.X[1::4])
    for copy in copies:
        np.testing.assert_allclose(copy.decision_function(iris.X[1::4]), expected, atol=1e-9)
    noiseless = estimator.with_backend("ideal").decision_function(iris.X[1::4])
    assert abs(noiseless - expected).max() > 1e-4


@pytest.mark.parametrize(
    ("name", "qubit_count", "message"),
    [
        ("my_label", 1, "error on 'my_label', which is not a standard"),
        ("unitary", 1, "error on 'unitary', which is not a standard"),
        ("crx", 1, "1-qubit error on 'crx', which acts on 2"),
        ("measure", 2, "2-qubit error on 'measure', which acts on 1"),
    ],
)
def test_quantum_error_that_cannot_apply_raises(name, qubit_count, message):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.1, qubit_count), name)
    with pytest.raises(ValueError, match=message):
        qnb.backend(model)


def test_error_on_device_specific_instruction_is_accepted():
    model = NoiseModel(["x", "measure_2"])
    model.add_quantum_error(depolarizing_error(0.1, 1), "measure_2", [0])
    assert qnb.backend(model).probabilities(QuantumCircuit(1))[0, 0] == pytest.approx(1)


def test_correlated_readout_error_raises():
    model = NoiseModel()
    model.add_readout_error(np.full((4, 4), 0.25), [0, 1])
    with pytest.raises(ValueError, match=r"correlated readout error on qubits \(0, 1\)"):
        qnb.backend(model)


def test_incomplete_basis_raises():
    backend = qnb.backend(NoiseModel(["h", "t", "cx"]))
    with pytest.raises(ValueError, match=r"basis_gates, \['cx', 'h', 't'\]"):
        backend.overlaps(qnb.feature_map("z_zz", 2), [[0.1, 0.2]])
