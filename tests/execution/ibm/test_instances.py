"""A job is billed to the instance that the user chose, or is not submitted."""

import pickle
import threading

import numpy as np
import pytest
from qiskit_ibm_runtime import Batch, Sampler
from sklearn.base import clone

import qnb
from qnb.execution.ibm import account
from qnb.execution.ibm.record import JobRecord
from qnb.execution.ibm.service import JobError
from tests.execution.ibm import stand_in
from tests.execution.ibm.stand_in import FIRST, SECOND, TOKEN, Service

CIRCUIT = qnb.feature_map("z_zz", 2)
X = np.random.default_rng(0).uniform(0, 0.5, (3, 2))


def run_job(backend, values=X):
    return backend.probabilities(CIRCUIT, values, shots=100)


def list_billed_instances(service):
    return [job["instance"] for job in service.queue]


@pytest.fixture
def unpickle(monkeypatch):
    """Return a function that pickles and unpickles a backend where `saved_service` is saved."""

    def round_trip(backend, saved_service):
        monkeypatch.setattr(account, "QiskitRuntimeService", lambda: saved_service)
        data = pickle.dumps(pickle.loads(pickle.dumps(backend)))
        assert TOKEN.encode() not in data
        return pickle.loads(data)

    return round_trip


def test_runtime_alone_bills_the_first_instance_that_has_the_device(tmp_path):
    service = Service(tmp_path)
    device = service.backend("ibm_shared", instance=SECOND)
    sampler = Sampler(device, {"max_execution_time": 9, "environment": {"job_tags": ["tag"]}})
    sampler.run([(qnb.backend(device).as_run(CIRCUIT), X)], shots=10)
    assert list_billed_instances(service) == [FIRST]


@pytest.mark.parametrize("wrap", [lambda device: device, Sampler])
@pytest.mark.parametrize(
    ("default", "name"), [("auto", "ibm_shared"), (FIRST, "ibm_shared"), (FIRST, "ibm_miami")]
)
def test_device_of_another_instance_raises_before_submission(tmp_path, wrap, default, name):
    service = Service(tmp_path, instance=default)
    backend = qnb.backend(wrap(service.backend(name, instance=SECOND)), qpu_seconds=10)
    with pytest.raises(ValueError, match=f"belongs to the instance {SECOND}"):
        run_job(backend)
    assert service.queue == [] and JobRecord().table().empty


@pytest.mark.parametrize("mode", ["default instance", "batch", "batch context"])
def test_second_instance_is_billed_once_under_a_persistent_502(tmp_path, mode):
    service = Service(tmp_path, instance=SECOND if mode == "default instance" else "auto")
    device = service.backend("ibm_shared", instance=SECOND)
    service.network = lambda request, deliver: (
        deliver() and (502, "") if request.submits else deliver()
    )
    if mode == "batch context":
        with Batch(device):
            run_job(qnb.backend(device, qpu_seconds=10))
    else:
        run_job(qnb.backend(Sampler(Batch(device)) if mode == "batch" else device, qpu_seconds=10))
    assert list_billed_instances(service) == [SECOND]
    assert JobRecord().table("instance")["instance"].tolist() == [SECOND]


def test_lookup_in_another_thread_does_not_redirect_a_submission(tmp_path):
    service = Service(tmp_path)
    other = qnb.backend("ibm_miami", service=service)
    lookup = threading.Thread(target=other.account.backend, args=["ibm_miami"])

    def start_lookup(request, deliver):
        if request.path.endswith("/status") and lookup.ident is None:  # Just before the POST.
            lookup.start()
            lookup.join(timeout=0.5)
        return deliver()

    service.network = start_lookup
    run_job(qnb.backend("ibm_shared", service=service, qpu_seconds=10))
    lookup.join()
    assert list_billed_instances(service) == [FIRST]


@pytest.mark.parametrize("saved", ["auto", FIRST, SECOND])
@pytest.mark.parametrize("given", ["auto", FIRST, SECOND])
@pytest.mark.parametrize("name", ["ibm_shared", "ibm_least_busy", "object"])
def test_pickle_bills_the_given_instance_or_raises(tmp_path, unpickle, name, given, saved):
    service = Service(tmp_path, idle="ibm_shared", instance=given)
    if name == "object":
        backend = qnb.backend(service.backend("ibm_shared"), qpu_seconds=10)
    else:
        backend = qnb.backend(name, service=service, qpu_seconds=10)
    backend = unpickle(backend, Service(tmp_path, idle="ibm_shared", instance=saved))
    expected = SECOND if given == SECOND else FIRST
    if (saved == SECOND) == (given == SECOND):
        run_job(backend)
        assert list_billed_instances(service) == [expected]
    else:
        with pytest.raises(ValueError, match=f"instance for ibm_shared is {expected}"):
            run_job(backend)
        assert service.queue == []


def test_pickled_device_keeps_its_own_instance(tmp_path, unpickle):
    service = Service(tmp_path)
    backend = qnb.backend(service.backend("ibm_shared", instance=SECOND), qpu_seconds=10)
    with pytest.raises(ValueError, match="saved account"):
        run_job(unpickle(backend, Service(tmp_path)))
    run_job(unpickle(backend, Service(tmp_path, instance=SECOND)))
    assert list_billed_instances(service) == [SECOND]


def test_pickle_names_the_instance_where_another_account_lacks_the_device(
    tmp_path, unpickle, monkeypatch
):
    backend = qnb.backend("ibm_miami", service=Service(tmp_path), qpu_seconds=10)
    monkeypatch.delitem(stand_in.DEVICES, SECOND)
    with pytest.raises(ValueError, match=f"instance for ibm_miami is {SECOND}"):
        run_job(unpickle(backend, Service(tmp_path)))


def test_pickled_estimator_reads_the_record_but_bills_no_other_instance(
    tmp_path, unpickle, monkeypatch
):
    monkeypatch.setenv("QNB_QPU_SECONDS", "100")
    service = Service(tmp_path, instance=SECOND)
    model = qnb.QuantumSVC(scale=1, C=1, shots=100, backend=service.backend("ibm_shared"))
    expected = model.fit(X, [0, 1, 1]).decision_function(X * 0.9)
    model = unpickle(model, Service(tmp_path))
    np.testing.assert_array_equal(model.decision_function(X * 0.9), expected)
    with pytest.raises(ValueError, match="saved account"):
        model.predict(X * 0.8)
    assert set(list_billed_instances(service)) == {SECOND}


def test_pickle_without_a_given_service_uses_the_saved_account(tmp_path, unpickle):
    backend = unpickle(qnb.backend("ibm_shared", qpu_seconds=10), Service(tmp_path))
    run_job(backend)
    service = Service(tmp_path, instance=SECOND)
    run_job(unpickle(backend, service), X + 1)
    assert list_billed_instances(service) == [FIRST, SECOND]


def test_job_in_an_inaccessible_instance_is_not_submitted_to_another(tmp_path):
    service = Service(tmp_path, {0: "disconnected"}, instance=SECOND)
    with pytest.raises(JobError, match="Could not reach"):
        run_job(qnb.backend("ibm_shared", service=service, qpu_seconds=10))
    service = Service(tmp_path)
    service.network = lambda request, deliver: (
        (403, "") if request.instance == SECOND else deliver()
    )
    with pytest.raises(JobError, match="403"):
        run_job(qnb.backend("ibm_shared", service=service, qpu_seconds=10))
    run_job(qnb.backend("ibm_shared", service=Service(tmp_path), qpu_seconds=10))
    assert list_billed_instances(service) == [SECOND]


def test_job_of_another_account_is_not_submitted_again(tmp_path, monkeypatch):
    service = Service(tmp_path, {0: "disconnected"}, instance=SECOND)
    with pytest.raises(JobError, match="Could not reach"):
        run_job(qnb.backend("ibm_shared", service=service, qpu_seconds=10))
    monkeypatch.delitem(stand_in.DEVICES, SECOND)
    with pytest.raises(JobError, match=f"no access to its instance, {SECOND}"):
        run_job(qnb.backend("ibm_shared", service=Service(tmp_path), qpu_seconds=10))
    assert list_billed_instances(service) == [SECOND]


def test_failed_device_lookup_is_not_reported_as_a_mismatch(tmp_path):
    service = Service(tmp_path, instance=SECOND)
    backend = qnb.backend(service.backend("ibm_shared"), qpu_seconds=10)
    service.network = lambda request, deliver: (
        (502, "") if request.path == "/backends" else deliver()
    )
    with pytest.raises(JobError, match="not submitted"):
        run_job(backend)
    assert service.queue == []


def test_calibration_id_is_in_the_key_and_survives_a_pickle(tmp_path, unpickle):
    service = Service(tmp_path)
    calibration_ids = [None, "first", "second"]
    for calibration_id in calibration_ids * 2:
        device = service.backend("ibm_one", calibration_id=calibration_id)
        backend = qnb.backend(device, qpu_seconds=10)
        run_job(backend)
    run_job(unpickle(backend, service))
    run_job(unpickle(backend, service), X + 1)
    assert [job["calibration_id"] for job in service.queue] == [*calibration_ids, "second"]


def test_instance_at_its_usage_limit_gets_no_job(tmp_path):
    service = Service(tmp_path)
    service.at_usage_limit = {FIRST}
    with pytest.raises(JobError, match=f"No job was submitted.*{FIRST} is at its usage limit"):
        run_job(qnb.backend("ibm_one", service=service, qpu_seconds=10))
    run_job(qnb.backend("ibm_miami", service=service, qpu_seconds=10))
    assert list_billed_instances(service) == [SECOND]


def test_usage_limit_reached_in_the_queue_raises_and_keeps_the_job(tmp_path):
    service = Service(tmp_path)

    def reach_limit(request, deliver):
        if request.submits:
            service.at_usage_limit = {FIRST}
        return deliver()

    service.network = reach_limit
    backend = qnb.backend("ibm_one", service=service, qpu_seconds=5)
    for _ in range(2):
        with pytest.raises(JobError, match=f"is queued.*{FIRST} is at its usage limit"):
            run_job(backend)
    with pytest.raises(JobError, match="usage limit"):  # It would wait for the first job's budget.
        run_job(backend, X + 1)
    service.at_usage_limit = set()
    run_job(backend)
    assert len(service.queue) == 1


@pytest.mark.parametrize("instance", ["auto", FIRST])
@pytest.mark.parametrize("reuse_backend", [True, False])
def test_least_busy_leaves_a_paused_device(tmp_path, instance, reuse_backend):
    service = Service(tmp_path, idle="ibm_two", instance=instance)
    backend = qnb.backend("ibm_least_busy", service=service, qpu_seconds=100)
    run_job(backend)
    run_job(backend, X + 1)
    service.paused = {"ibm_two"}
    if not reuse_backend:
        backend = qnb.backend("ibm_least_busy", service=service, qpu_seconds=100)
    run_job(backend, X + 2)
    assert [job["backend"] for job in service.queue] == ["ibm_two", "ibm_two", "ibm_one"]


def test_clone_keeps_the_calibration_id(tmp_path):
    device = Service(tmp_path).backend("ibm_one", calibration_id="first")
    assert clone(qnb.QuantumSVC(backend=device)).backend.calibration_id == "first"
