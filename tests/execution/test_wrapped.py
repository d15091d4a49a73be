"""Other vendors' backends: correct counts, and only the jobs that were asked for."""

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime import Sampler
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.datasets import load_iris

import qnb
from qnb.execution import _wrapped
from tests.circuits import gram_by_qiskit, random_circuit, states_by_qiskit

from .mock_devices import BinaryMemoryDevice, MockDevice, MockSampler

IRIS_X, IRIS_Y = load_iris(return_X_y=True)
X, y, X_TEST = IRIS_X[50::7, 2:], IRIS_Y[50::7], IRIS_X[51::20, 2:] + 0.01
CIRCUIT = qnb.feature_map("z_zz", 2)


@pytest.mark.parametrize(
    "wrap_device",
    [lambda device: device, lambda device: BackendSamplerV2(backend=device), Sampler],
    ids=["backend", "qiskit_sampler", "runtime_sampler"],
)
@pytest.mark.parametrize("device_class", [MockDevice, BinaryMemoryDevice])
def test_counts_match_statevector(device_class, wrap_device):
    rng = np.random.default_rng(0)
    circuit, rows = random_circuit(rng, 3, gates=6), rng.random((3, 3))
    device = device_class()
    backend = qnb.backend(wrap_device(device))
    expected = abs(states_by_qiskit(circuit, rows)) ** 2
    np.testing.assert_allclose(backend.probabilities(circuit, rows), expected, atol=0.05)
    expected = gram_by_qiskit(circuit, rows, rows)
    np.testing.assert_allclose(backend.overlaps(circuit, rows), expected, atol=0.05)
    assert device.job_sizes == [3, 6]
    assert device.job_options == [{"shots": 4096}] * 2


def test_run_options_of_qiskit_sampler_reach_the_device():
    device = MockDevice()
    sampler = BackendSamplerV2(backend=device, options={"run_options": {"debias": False}})
    qnb.backend(sampler).probabilities(CIRCUIT, [0.1, 0.2], shots=256.0)
    assert device.job_options == [{"debias": False, "shots": 256}]
    assert type(device.job_options[0]["shots"]) is int


def test_condition_on_one_register_adds_no_bits():
    first, second = ClassicalRegister(1, "first"), ClassicalRegister(2, "second")
    circuit = QuantumCircuit(QuantumRegister(2), first, second)
    circuit.x(0)
    circuit.measure(0, first)
    with circuit.if_test((first, 1)):
        circuit.x(1)
    circuit.measure(1, second[1])
    assert qnb.backend(AerSimulator()).probabilities(circuit, shots=8)[0, 0b101] == 1


@pytest.mark.parametrize(("max_circuits", "job_count"), [(None, 1), (10, 1), (4, 3), (1, 10)])
def test_call_takes_fewest_jobs_within_max_circuits(max_circuits, job_count):
    device, rows = MockDevice(max_circuits), np.random.default_rng(0).random((4, 2))
    actual = qnb.backend(device).overlaps(CIRCUIT, rows)
    np.testing.assert_allclose(actual, gram_by_qiskit(CIRCUIT, rows, rows), atol=0.05)
    assert (len(device.job_sizes), sum(device.job_sizes)) == (job_count, 10)


def test_memory_limit_of_local_simulators_does_not_split_a_paid_call(monkeypatch):
    monkeypatch.setattr(_wrapped, "MAX_LOCAL_SHOTS", 100)
    device = MockDevice()
    qnb.backend(device).probabilities(QuantumCircuit(1), np.empty((3, 0)), shots=100)
    assert device.job_sizes == [3]


def test_result_without_shots_raises():
    class EmptyResultDevice(MockDevice):
        def format_experiment(self, experiment):
            experiment.data.counts = {}

    with pytest.raises(RuntimeError, match="mock_device returned no shots for circuit 0"):
        qnb.backend(EmptyResultDevice()).parities(CIRCUIT, [0.1, 0.2])


def test_only_exact_qiskit_simulator_classes_are_free():
    class RemoteDevice(GenericBackendV2):
        pass

    free = [
        AerSimulator(),
        BasicSimulator(),
        GenericBackendV2(2),
        FakeManilaV2(),
        SamplerV2(),
        StatevectorSampler(),
        BackendSamplerV2(backend=AerSimulator()),
        Sampler(FakeManilaV2()),
    ]
    paid = [MockDevice(), MockSampler(), RemoteDevice(2), BackendSamplerV2(backend=RemoteDevice(2))]
    assert [runner for runner in free if qnb.backend(runner).is_paid] == []
    assert [runner for runner in paid if not qnb.backend(runner).is_paid] == []


def build_line_device():
    return MockDevice(target=GenericBackendV2(3, coupling_map=[[0, 1], [1, 2]], seed=0).target)


@pytest.mark.filterwarnings("ignore:The kernel is not mitigated")  # MockSampler has no noise.
@pytest.mark.parametrize("build_device", [MockDevice, MockSampler, build_line_device])
def test_classifier_takes_one_job_to_fit_and_one_to_predict(build_device):
    device = build_device()
    model = qnb.QuantumSVC(backend=device, shots=200, random_state=0).fit(X, y)
    assert device.job_sizes == [model.plan_.circuits]
    expected = qnb.QuantumSVC(random_state=0).fit(X, y).predict(X_TEST)
    assert np.mean(model.predict(X_TEST) == expected) >= 0.8
    assert device.job_sizes[1:] == [len(X_TEST) * (len(model.support_) + 1)]


@pytest.mark.parametrize(
    ("estimator", "fit_job_count"),
    [
        (qnb.QuantumSVC(measurement="states"), 1),
        (qnb.QuantumSVC(kernel="projected"), 1),
        (qnb.QuantumSVC(mitigate=False), 1),
        (qnb.QuantumSVC(scale="learn"), 1),
        (qnb.QuantumSVC(device_seconds=60), 1),
        (qnb.QuantumSVC(landmarks=4), 2),  # Among the landmarks, then from the other rows to them.
        (qnb.QuantumRegressor(), 1),
        (qnb.VariationalClassifier(max_iter=5), 0),
    ],
    ids=repr,
)
def test_tuning_submits_no_job(estimator, fit_job_count):
    device = MockDevice()
    estimator.set_params(backend=device, shots=200, random_state=0).fit(X, y)
    assert len(device.job_sizes) == fit_job_count
    estimator.predict(X_TEST)
    assert len(device.job_sizes) == fit_job_count + 1


@pytest.mark.parametrize("kernel", ["fidelity", "projected"])
def test_with_backend_submits_no_job_before_predict(kernel):
    device = MockDevice()
    model = qnb.QuantumSVC(kernel=kernel, shots=200, random_state=0).fit(X, y)
    moved = model.with_backend(device, shots=200)
    assert device.job_sizes == []
    moved.predict(X_TEST)
    assert len(device.job_sizes) == 1


@pytest.mark.parametrize("cluster_count", [2, 3])
def test_clustering_submits_one_job_for_each_split(cluster_count):
    device = MockDevice()
    model = qnb.CoresetKMeans(cluster_count, backend=device, shots=200).fit(IRIS_X)
    assert device.job_sizes == [1] * len(model.splits_)


def test_single_call_mitigation_matches_noiseless_kernel():
    rng = np.random.default_rng(0)
    training_rows, new_rows = rng.uniform(0, 0.3, (4, 2)), rng.uniform(0, 0.3, (3, 2))
    device = MockDevice()
    kernel = qnb.QuantumKernel(CIRCUIT, backend=device, shots=40_000)
    kernel.evaluate(training_rows)
    for rows in new_rows, training_rows[:2]:
        expected = gram_by_qiskit(CIRCUIT, rows, training_rows)
        np.testing.assert_allclose(kernel.evaluate(rows, training_rows), expected, atol=0.01)
    expected = gram_by_qiskit(CIRCUIT, new_rows, training_rows[:3]).diagonal()
    actual = kernel.evaluate_pairs(new_rows, training_rows[:3])
    np.testing.assert_allclose(actual, expected, atol=0.01)
    assert device.job_sizes == [10, 3 * 4 + 3, 2 * 4, 3 + 3]


def test_oversized_call_raises_before_any_job():
    device = MockDevice()
    with pytest.raises(ValueError, match="100,000,000 circuits"):
        qnb.QuantumKernel(CIRCUIT, backend=device).evaluate(
            np.zeros((10_000, 2)), np.ones((10_000, 2))
        )
    assert device.job_sizes == []
