from functools import reduce
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import real_amplitudes, unitary_overlap, z_feature_map, zz_feature_map
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

import qnb
from qnb.execution import noisy, transpiling
from qnb.execution.ibm.devices import fake_backend
from qnb.simulator import density, mps
from qnb.simulator.frozen import Frozen
from tests.circuits import random_circuit

ideal = qnb.backend("ideal")


def aer_model(name, ready):
    """Aer's model of only the gates that a circuit uses, since a whole chip's takes seconds."""
    whole, used = fake_backend(name).target, transpiling.gates_of(ready)
    target = Target(num_qubits=whole.num_qubits, qubit_properties=whole.qubit_properties)
    for gate in {gate for gate, _ in used}:
        calibrations = {qubits: p for qubits, p in whole[gate].items() if (gate, qubits) in used}
        target.add_instruction(whole.operation_from_name(gate), calibrations)
    device = SimpleNamespace(version=2, target=target, operation_names=list(target), dt=whole.dt)
    return NoiseModel.from_backend(device)


def by_aer(ready, values, model):
    """Aer's density-matrix result, then the readout errors of Aer's own model."""
    read = {
        ready.find_bit(item.clbits[0]).index: ready.find_bit(item.qubits[0]).index
        for item in ready.data
        if item.name == "measure"
    }
    qubits = [read[bit] for bit in sorted(read)]
    bound = ready.assign_parameters(values).remove_final_measurements(inplace=False)
    bound.save_probabilities(qubits)
    result = AerSimulator(method="density_matrix", noise_model=model).run(bound, shots=1).result()
    errors = model._local_readout_errors
    confusion = [errors[(q,)].probabilities if (q,) in errors else np.eye(2) for q in qubits]
    return result.data()["probabilities"] @ reduce(np.kron, confusion[::-1])


@pytest.mark.parametrize(
    ("name", "width", "layout"),
    [
        ("fake_brisbane", 2, None),
        ("fake_brisbane", 3, (0, 2, 4)),
        ("fake_torino", 2, None),
        ("fake_torino", 4, None),
        ("fake_bogota", 3, None),
        ("fake_cairo", 4, None),
        ("fake_almaden", 2, None),
    ],
)
def test_the_fast_pass_equals_aers_density_matrix(name, width, layout):
    backend, circuit = qnb.backend(name, layout=layout), zz_feature_map(width, reps=1)
    X, Y = np.random.default_rng(0).uniform(0, 0.4, (2, 2, width))
    overlap = backend.as_run(Frozen(circuit).overlap)
    model = aer_model(name, overlap)
    expected = [by_aer(overlap, np.r_[x, Y[1]], model)[0] for x in X]
    np.testing.assert_allclose(backend.overlaps(circuit, X, Y)[:, 1], expected, rtol=0, atol=1e-8)
    assert backend.pair_overlaps(circuit, X, Y)[1] == pytest.approx(expected[1], abs=1e-8)
    ready = backend.as_run(circuit)
    expected = by_aer(ready, X[0], aer_model(name, ready))
    np.testing.assert_allclose(backend.probabilities(circuit, X)[0], expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", ["fake_manila", "depolarizing:0.05", "bit_flip:0.1"])
def test_any_circuit_with_resets_equals_aer(name):
    backend, rng = qnb.backend(name), np.random.default_rng(1)
    circuit = random_circuit(rng, 3, 6)
    circuit.reset(1)
    circuit.cx(0, 1)
    model = backend.aer_simulator().options.noise_model
    values = rng.random(3)
    expected = by_aer(backend.as_run(circuit), values, model)
    np.testing.assert_allclose(backend.probabilities(circuit, values)[0], expected, atol=1e-8)


def test_rates_follow_their_closed_forms():
    circuit = QuantumCircuit(1)
    circuit.x(0)
    assert qnb.backend("bit_flip", rate=0.2).probabilities(circuit)[0, 0] == pytest.approx(0.2)
    assert qnb.backend("depolarizing:0.2").probabilities(circuit)[0, 0] == pytest.approx(0.1)


@pytest.mark.parametrize("layout", [range(4), range(3, -1, -1), range(60, 64)])
def test_layouts_give_the_same_noiseless_probabilities(layout):
    circuit = zz_feature_map(4).compose(real_amplitudes(4, reps=1))
    values = np.random.default_rng(0).random((3, circuit.num_parameters))
    placed = qnb.backend("fake_brisbane", layout=layout, noise=False).probabilities(circuit, values)
    np.testing.assert_allclose(placed, ideal.probabilities(circuit, values), atol=1e-9)


def test_dead_gates_are_avoided_or_named():
    with pytest.raises(ValueError, match="fake_kyoto.*dead gates"):
        qnb.backend("fake_kyoto").overlaps(zz_feature_map(2), [[0, 1]])
    assert qnb.backend("fake_kyoto").overlaps(z_feature_map(2), [[0, 1]])[0, 0] > 0.9
    errors = fake_backend("fake_osaka").target["ecr"]
    dead = [pair for pair, gate in errors.items() if gate.error == 1]
    ready = qnb.backend("fake_osaka").as_run(zz_feature_map(30, entanglement="linear"))
    assert dead
    assert not {qubits for _, qubits in transpiling.gates_of(ready)} & set(dead)


def test_a_circuit_wider_than_its_device_is_refused_by_name():
    with pytest.raises(ValueError, match="6 qubits, but fake_bogota has only 5"):
        qnb.backend("fake_bogota").overlaps(zz_feature_map(6), np.zeros((1, 6)))


def test_unentangled_maps_run_at_any_width():
    X = np.random.default_rng(0).uniform(0, 0.1, (4, 30))
    backend, circuit = qnb.backend("fake_fez", noise=False), z_feature_map(30)
    np.testing.assert_allclose(backend.overlaps(circuit, X), ideal.overlaps(circuit, X), atol=1e-9)


def test_aer_takes_over_where_the_circuit_is_too_wide(monkeypatch):
    backend, circuit = qnb.backend("fake_manila"), zz_feature_map(3, reps=1)
    X = np.random.default_rng(0).uniform(0, 0.3, (2, 3))
    exact = backend.overlaps(circuit, X)
    for name, value in ("max_qubits", 2), ("mps_from", 2):
        monkeypatch.setattr(density.NoisyGroup, name, value)
    monkeypatch.setattr(mps, "_trial_bond", lambda log_bond: 1)
    noisy._analyse.cache_clear()
    sampled = backend.overlaps(circuit, X, rng=0)
    np.testing.assert_array_equal(sampled * 4096, (sampled * 4096).round())
    np.testing.assert_allclose(sampled, exact, atol=0.035)


def test_hours_of_work_for_aer_are_refused():
    with pytest.raises(ValueError, match="uses 1[3-9] qubits.*linear entanglement"):
        qnb.backend("fake_fez").overlaps(zz_feature_map(13, reps=1), np.zeros((10, 13)))


@pytest.mark.parametrize("name", ["fake_fez", "fake_brisbane", "fake_manila"])
@pytest.mark.parametrize(("map_name", "width"), [("x_zz", 2), ("y_zz", 3), ("z_zz", 4)])
def test_an_overlap_has_no_more_two_qubit_gates_than_qiskits(name, map_name, width):
    circuit = qnb.feature_map(map_name, width)
    theirs = unitary_overlap(circuit, circuit)
    theirs.measure_all()
    theirs = transpile(theirs, fake_backend(name), optimization_level=3, seed_transpiler=0)
    ours = qnb.QuantumKernel(circuit, backend=name).overlap_circuit()
    assert ours.num_nonlocal_gates() <= theirs.num_nonlocal_gates()


@pytest.mark.parametrize("name", ["fake_manila", "fake_toronto"])  # Toronto's qubits decay fast.
@pytest.mark.parametrize("entanglement", ["linear", "full"])
def test_a_wide_rehearsal_loses_about_as_much_contrast_as_its_device(name, entanglement):
    device, row = qnb.backend(name), np.full(5, 0.1)
    circuit = Frozen(zz_feature_map(5, reps=1, entanglement=entanglement))
    rehearsed = device.rehearsal(circuit).pair_overlaps(circuit, row, row, rng=0)
    assert rehearsed == pytest.approx(device.pair_overlaps(circuit, row, row), abs=0.1)
