"""Sampler options, errors before a request is sent, and failed polls."""

import time

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_ibm_runtime import Sampler, server_side
from urllib3.exceptions import ProtocolError

import qnb
from qnb.execution.ibm.record import JobRecord
from qnb.execution.ibm.service import JobError
from tests.execution.ibm.stand_in import Service

CIRCUIT = qnb.feature_map("z_zz", 2)
X = np.random.default_rng(0).uniform(0, 2, (3, 2))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("sampler_class", [Sampler, server_side.sampler.SamplerV2])
@pytest.mark.parametrize("meas_type", ["kerneled", "avg_kerneled"])
def test_meas_type_without_counts_raises(tmp_path, sampler_class, meas_type):
    device = Service(tmp_path).backend("ibm_one")
    with pytest.raises(ValueError, match=f"meas_type must be 'classified'; got '{meas_type}'"):
        qnb.backend(sampler_class(device, {"execution": {"meas_type": meas_type}}), qpu_seconds=10)


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(("twirling", "decoupling"), [(True, False), (False, True), (True, True)])
def test_twirling_and_decoupling_agree_with_the_ideal_result(
    tmp_path, twirling, decoupling, copies
):
    service = Service(tmp_path)
    options = {"twirling": twirling, "dynamical_decoupling": decoupling, "copies": copies}
    backend = qnb.backend("ibm_one", service=service, qpu_seconds=100, **options)
    actual = backend.probabilities(CIRCUIT, X, shots=2000)
    np.testing.assert_allclose(actual, qnb.backend("ideal").probabilities(CIRCUIT, X), atol=0.13)
    counts = actual * (2048 if twirling else 2000)
    np.testing.assert_allclose(counts, counts.round())
    (job,) = service.queue
    assert ("delay" in job["gates"][0]) == decoupling


def test_local_validation_error_raises_at_once_and_holds_no_budget(tmp_path, monkeypatch):
    circuit = QuantumCircuit(1, 1)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(0)
    service, delays = Service(tmp_path), []
    monkeypatch.setattr(time, "sleep", delays.append)
    backend = qnb.backend("ibm_fez", service=service, qpu_seconds=5, dynamical_decoupling=True)
    with pytest.raises(JobError, match="not submitted: Dynamical decoupling is not compatible"):
        backend.probabilities(circuit, shots=100)
    assert delays == [] and service.queue == []
    assert JobRecord().committed(backend.budget.id) == 0


def test_rate_limit_before_the_request_is_retried(tmp_path):
    service, responses = Service(tmp_path), [(429, "Too many requests.")]
    service.network = lambda request, deliver: (
        responses.pop() if responses and request.path.endswith("/status") else deliver()
    )
    qnb.backend("ibm_one", service=service, qpu_seconds=10).probabilities(CIRCUIT, X, shots=100)
    assert responses == [] and len(service.queue) == 1


@pytest.mark.parametrize("name", ["fake_manila", "runtime:fake_manila"])
def test_whole_float_copies_equals_the_integer(name):
    expected, actual = (
        qnb.backend(name, copies=copies).probabilities(CIRCUIT, X, shots=100, rng=0)
        for copies in (2, 2.0)
    )
    np.testing.assert_array_equal(actual, expected)


def simulate_outage(service, monkeypatch, status, seconds):
    """Fail every request for `seconds` of sleep after a job's first poll. Return the delays."""
    delays = []

    def sleep(delay):
        delays.append(delay)
        if sum(delays) > seconds:
            service.run_queue()

    def respond(request, deliver):
        if not 0 < sum(delays) <= seconds:
            return deliver()
        if status is None:
            raise ProtocolError("No route.")
        return status, "Outage."

    service.busy, service.network = True, respond
    monkeypatch.setattr(time, "sleep", sleep)
    return delays


@pytest.mark.parametrize("status", [None, 429, 502])
def test_polling_outlasts_an_outage(tmp_path, monkeypatch, status):
    service = Service(tmp_path)
    delays = simulate_outage(service, monkeypatch, status, seconds=500)
    qnb.backend("ibm_one", service=service, qpu_seconds=10).probabilities(CIRCUIT, X, shots=100)
    assert len(service.queue) == 1 and sum(delays) > 500


@pytest.mark.parametrize(("status", "expected_seconds"), [(401, 1), (403, 1), (429, 601)])
def test_polling_stops_on_a_permanent_failure(tmp_path, monkeypatch, status, expected_seconds):
    service = Service(tmp_path)
    delays = simulate_outage(service, monkeypatch, status, seconds=10_000)
    backend = qnb.backend("ibm_one", service=service, qpu_seconds=10)
    with pytest.raises(JobError, match="Could not reach job"):
        backend.probabilities(CIRCUIT, X, shots=100)
    assert sum(delays) == expected_seconds
