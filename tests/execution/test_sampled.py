import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Parameter
from qiskit.circuit.library import zz_feature_map
from qiskit.primitives import StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime import Sampler

import qnb
from qnb.execution.transpiling import gates_of
from qnb.simulator.frozen import Frozen
from tests.circuits import gram_by_qiskit, random_circuit

ideal = qnb.backend("ideal")


@pytest.mark.parametrize("name", ["ideal", "aer", "fake_manila"])
def test_a_seed_repeats_a_run_and_repeats_within_it_scatter_binomially(name):
    backend, circuit = qnb.backend(name), zz_feature_map(2, reps=1)
    X, Y = np.tile([0.1, 0.2], (300, 1)), np.tile([0.3, 0.2], (300, 1))
    first, again, other = (backend.pair_overlaps(circuit, X, Y, shots=64, rng=s) for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    np.testing.assert_array_equal(first * 64, (first * 64).round())
    assert first.var() == pytest.approx(first.mean() * (1 - first.mean()) / 64, rel=0.3)


@pytest.mark.parametrize(
    "runner",
    [
        "aer",
        AerSimulator(),
        SamplerV2(seed=1),
        Sampler(AerSimulator(), {"simulator": {"seed_simulator": 1}}),
        StatevectorSampler(seed=np.random.default_rng(1)),
        GenericBackendV2(4, coupling_map=[[0, 1], [1, 2], [2, 3]], noise_info=False),
    ],
    ids=lambda runner: type(runner).__name__,
)
@pytest.mark.filterwarnings("ignore:.*no QubitProperties")
def test_samplers_agree_with_the_exact_values(runner):
    backend, rng = qnb.backend(runner), np.random.default_rng(0)
    circuit, X = random_circuit(rng, 3, 10), rng.random((3, 3))
    for method in ("probabilities", "parities", "bloch_vectors"):
        sampled = getattr(backend, method)(circuit, X, rng=0)
        np.testing.assert_allclose(sampled, getattr(ideal, method)(circuit, X), atol=0.07)
    expected = gram_by_qiskit(circuit, X, X)
    np.testing.assert_allclose(backend.overlaps(circuit, X, rng=0), expected, atol=0.035)
    np.testing.assert_allclose(
        backend.overlaps(circuit, X, X[:2], rng=0), expected[:, :2], atol=0.035
    )


def test_outcomes_span_registers_and_bytes():
    circuit = QuantumCircuit(10, 1)
    circuit.x([0, 9])
    circuit.measure_all()
    for name in ("ideal", "aer", "depolarizing:0"):
        assert qnb.backend(name).probabilities(circuit)[0, 0b10000000010] == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "copies"), [("aer", 1), ("depolarizing:0", 1), ("runtime:fake_manila", 2)]
)
def test_a_condition_on_one_of_two_registers_adds_no_bits(name, copies):
    first, second = ClassicalRegister(1, "first"), ClassicalRegister(1, "second")
    circuit = QuantumCircuit(QuantumRegister(2), first, second)
    circuit.ry(Parameter("x"), 0)
    circuit.measure(0, first)
    with circuit.if_test((first, 0)):
        circuit.x(1)
    circuit.measure(1, second)
    backend, angles = qnb.backend(name, copies=copies), np.pi * np.c_[[0, 1, 1, 0, 0, 1]]
    outcomes = backend.probabilities(circuit, angles, shots=32, rng=0).argmax(axis=1)
    assert outcomes.tolist() == [0b10, 0b01, 0b01, 0b10, 0b10, 0b01]
    assert Frozen(circuit).measured.key == Frozen(circuit).measured.key  # Or it is paid for again.


def test_a_loop_may_read_its_index():
    for turns, expected in (3, [0, 1]), (4, [1, 0]):  # In all, π and 2π.
        circuit = QuantumCircuit(1)
        with circuit.for_loop(range(turns)) as index:
            circuit.ry(index * np.pi / 3, 0)
        assert qnb.backend("depolarizing:0").probabilities(circuit)[0].tolist() == expected


@pytest.mark.parametrize("name", ["ideal", "aer"])
def test_bits_may_be_an_array_of_any_integers(name):
    circuit = QuantumCircuit(1, 70)
    circuit.x(0)
    circuit.measure(0, 69)
    backend = qnb.backend(name)
    assert backend.parities(circuit, bits=np.array([[69], [5]])).tolist() == [[-1, 1]]
    with pytest.raises(ValueError, match=r"for each parity, such as \[\[69\]\]"):
        backend.parities(circuit, bits=[69, 5])


def test_a_layout_that_would_do_nothing_is_refused():
    with pytest.raises(ValueError, match="needs a coupling map"):
        qnb.backend(AerSimulator(), layout=[3, 4])


def test_too_much_for_aer_is_refused_at_once():
    with pytest.raises(ValueError, match="Too many rows"):
        qnb.backend("aer").overlaps(zz_feature_map(2), np.zeros((5000, 2)))
    with pytest.raises(ValueError, match="40 qubits"):
        qnb.backend("aer").parities(QuantumCircuit(40))


def test_a_noisy_aer_object_is_rehearsed_with_its_noise():
    named, circuit = qnb.backend("depolarizing:0.1"), Frozen(zz_feature_map(2, reps=1))
    stage = qnb.backend(named.aer_simulator()).rehearsal(circuit)
    row = [0.1, 0.2]
    expected = named.pair_overlaps(circuit, row, row)
    assert stage.pair_overlaps(circuit, row, row, rng=0) == pytest.approx(expected, abs=0.06)


def test_aers_sampler_keeps_its_device():
    device = GenericBackendV2(3, coupling_map=[[0, 1], [1, 2]], seed=0)
    ready = qnb.backend(SamplerV2.from_backend(device)).as_run(zz_feature_map(3))
    assert {qubits for name, qubits in gates_of(ready) if name == "cx"} == {(0, 1), (1, 2)}
