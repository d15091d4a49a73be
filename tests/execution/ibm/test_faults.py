"""Whatever the network does, the bill stays within the budget and nothing is paid for twice."""

import pickle
import re
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest.mock import Mock

import numpy as np
import pytest
from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime import Sampler
from qiskit_ibm_runtime.exceptions import IBMError
from sklearn.datasets import make_moons
from urllib3.exceptions import ProtocolError

import qnb
from qnb.execution import budget
from qnb.execution.budget import BudgetError
from qnb.execution.ibm import account
from qnb.execution.ibm.record import JobRecord
from qnb.execution.ibm.service import JobError
from qnb.simulator.frozen import Frozen
from tests.execution.ibm.stand_in import DEVICES, FIRST, SECOND, TOKEN, Service

ZZ = qnb.feature_map("z_zz", 2)
X = np.random.default_rng(0).uniform(0, 0.5, (3, 2))


class Killed(BaseException):
    """The end of the process, which no handler of errors sees."""


def connect(service, seconds=100, name="ibm_one"):
    return qnb.backend(name, service=service, qpu_seconds=seconds)


def gram(backend, rows=X, shots=100):
    return backend.overlaps(ZZ, rows, shots=shots)


def recorded():
    return JobRecord().table()["seconds"].sum()


def on_submission(service, answer):
    """Put `answer(deliver)` in place of each submission, and nothing else."""
    service.network = lambda request, deliver: answer(deliver) if request.submits else deliver()


def kill(deliver):
    deliver()
    raise Killed


@pytest.mark.parametrize("status", [500, 502, 503, 504])
def test_a_gateway_error_makes_one_job_where_the_runtime_alone_makes_six(tmp_path, status):
    service = Service(tmp_path)
    on_submission(service, lambda deliver: deliver() and (status, "Too many errors: 429."))
    backend = connect(service, 10)
    gram(backend)
    assert len(service.queue) == 1 and recorded() == pytest.approx(service.billed)

    sampler = Sampler(service.backend("ibm_one"), {"max_execution_time": 9})
    sampler.options.environment.job_tags = ["theirs"]
    with pytest.raises(IBMError, match=f"too many {status}"):
        sampler.run([(backend.as_run(ZZ), X)], shots=10)
    assert len(service.queue) == 1 + 6


@pytest.mark.parametrize("busy", [True, False])
@pytest.mark.parametrize("status", [200, 409, 429, 504])
def test_a_gateways_own_duplicates_are_cancelled_and_all_are_charged(tmp_path, busy, status):
    service = Service(tmp_path)
    service.busy = busy
    on_submission(service, lambda deliver: (status, [deliver() for _ in range(3)][-1][1]))
    gram(connect(service))
    ran = [job for job in service.queue if job["state"]["status"] == "Completed"]
    assert len(service.queue) == 3 and len(ran) == (1 if busy else 3)
    assert recorded() == pytest.approx(service.billed)
    (row,) = JobRecord().table().itertuples()
    assert all(job["id"] in f"{row.job_id} {row.cause}" for job in service.queue)


@pytest.mark.parametrize("late", ["before", "during"])
def test_a_job_that_arrives_late_is_not_run_twice(tmp_path, late):
    service, delayed = Service(tmp_path), []
    service.busy = True
    on_submission(service, lambda deliver: delayed.append(deliver) or (504, ""))
    backend = connect(service, 5)
    with pytest.raises(JobError, match="not confirmed"):
        gram(backend)
    assert len(delayed) == 1 and recorded() == 0
    if late == "before":
        delayed.pop()()
    on_submission(service, lambda deliver: delayed.pop()() and deliver())
    gram(backend)
    assert [job["state"]["status"] for job in service.queue].count("Completed") == 1
    assert recorded() == pytest.approx(service.billed)


@pytest.mark.parametrize("status", [400, 401, 403, 404, 409, 502])
def test_a_job_that_was_not_taken_costs_nothing(tmp_path, status):
    service = Service(tmp_path)
    backend = connect(service, 13)
    on_submission(service, lambda deliver: (status, "Not today"))
    with pytest.raises(JobError, match="Not today"):
        gram(backend, shots=4096)
    assert recorded() == 0
    on_submission(service, lambda deliver: deliver())
    gram(backend, shots=3000)


@pytest.mark.parametrize("shots", [100, 4096, 30_000])
@pytest.mark.parametrize("name", ["ibm_one", "ibm_miami"])
def test_the_budget_that_a_refusal_quotes_will_do(tmp_path, name, shots):
    service = Service(tmp_path)
    service.slowness = 1.2
    with pytest.raises(BudgetError) as refusal:
        gram(connect(service, 1, name), X[:2], shots)
    quoted = int(re.search(r"needs a budget of (\d+) seconds", str(refusal.value))[1])
    with pytest.raises(BudgetError):
        gram(connect(service, quoted - 1, name), X[:2], shots)
    gram(connect(service, quoted, name), X[:2], shots)
    assert len(service.queue) == 1


def test_a_job_that_ran_into_its_cap_is_named_and_then_gets_longer(tmp_path):
    service = Service(tmp_path, seconds=8)
    with pytest.raises(JobError, match=r"max_execution_time \(error 1305\)"):
        gram(connect(service, 5))
    with pytest.raises(BudgetError, match="needs a budget of 10 seconds"):
        gram(connect(service, 5))
    gram(connect(service, 10))
    assert recorded() == service.billed == 13


def test_the_caps_of_jobs_in_the_queue_stay_within_the_budget_and_the_next_waits(tmp_path):
    service, together = Service(tmp_path), []
    service.busy = True
    backend = connect(service, 60)

    def note_caps(deliver):
        answer = deliver()
        queued = [job for job in service.queue if job["state"]["status"] == "Queued"]
        together.append([job["max_execution_time"] for job in queued])
        return answer

    on_submission(service, lambda deliver: note_caps(deliver) and kill(list))
    for shift in range(3):
        with pytest.raises(Killed):
            gram(backend, X + shift, 3000)
    on_submission(service, note_caps)
    gram(backend, X + 3, 3000)
    assert [len(caps) for caps in together] == [1, 2, 3, 1]
    assert max(map(sum, together)) <= 60 and recorded() == pytest.approx(service.billed)


def test_usage_that_never_comes_is_named_in_the_refusal(tmp_path):
    backend = connect(Service(tmp_path, pending=True), 9)
    gram(backend)
    with pytest.raises(BudgetError, match="9.0 seconds are held"):
        gram(backend, X + 1)


def sampler_with(service, **options):
    return qnb.backend(Sampler(service.backend("ibm_one"), options), qpu_seconds=100)


def test_a_cap_or_a_tag_makes_no_new_job(tmp_path):
    service = Service(tmp_path)
    first = gram(sampler_with(service, max_execution_time=7))
    again = gram(sampler_with(service, max_execution_time=9, environment={"job_tags": ["mine"]}))
    np.testing.assert_array_equal(first, again)
    assert len(service.queue) == 1


def test_the_least_busy_device_is_chosen_once(tmp_path):
    service = Service(tmp_path, idle="ibm_fez")

    def shifting(request, deliver):
        answer = deliver()
        if request.path.endswith("properties"):
            service.idle = "ibm_miami"
        return answer

    service.network = shifting
    backend = connect(service, 600, "ibm_least_busy")
    model = qnb.QuantumSVC("z", scale=1, backend=backend, device_seconds=6).fit(*make_moons(60))
    (job,) = service.queue
    assert job["backend"] == "ibm_fez" and model.plan_.seconds <= 6
    assert job["seconds"] == pytest.approx(model.plan_.seconds, rel=0.01)


@pytest.mark.parametrize("idle", [("ibm_fez", "ibm_miami"), ("ibm_miami", "ibm_one")])
def test_a_planned_fit_is_paid_for_once_whatever_the_day_and_the_queue(tmp_path, idle):
    def fit(service, seconds):
        backend = connect(service, seconds, "ibm_least_busy")
        model = qnb.QuantumSVC("z", scale=1, C=1, backend=backend, device_seconds=6)
        return model.fit(*make_moons(20, random_state=0)).plan_

    plan = fit(Service(tmp_path, idle=idle[0]), 600)
    JobRecord()._query("UPDATE jobs SET created = datetime('now', '-2 days')")
    service = Service(tmp_path, idle=idle[1])
    assert fit(service, 600) == fit(None, None) == plan
    assert len(service.queue) == 1


def test_jobs_are_cut_to_fit_the_instructions_on_a_qubit():
    backend, circuit = qnb.backend("ibm_fez", copies="auto"), Frozen(qnb.feature_map("z_zz", 8))
    tariff, pairs = backend.tariff(circuit.overlap), 1000 * 1001 // 2
    weights = {"rz": 1, "sx": 2, "x": 2, "cz": 5, "measure": 10, "barrier": 0}
    packed = qnb.backend("fake_fez", copies="auto").as_run(circuit.overlap)
    busiest = 50 + max(
        sum(weights[gate.name] for gate in packed.data if qubit in gate.qubits)
        for qubit in {qubit for gate in packed.data for qubit in gate.qubits}
    )
    assert tariff.circuits(pairs) * busiest > 26_800_000
    sizes = tariff.job_sizes(pairs, 64)
    assert sum(sizes) == pairs and tariff.circuits(max(sizes)) * busiest <= 26_800_000


def test_jobs_cut_for_their_instructions_are_found_again_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "MAX_INSTRUCTIONS", 300)
    service = Service(tmp_path)
    first = gram(connect(service))
    assert len(service.queue) > 1
    np.testing.assert_array_equal(gram(qnb.backend("ibm_one")), first)


@pytest.mark.parametrize("answer", [(200, ""), (204, ""), (200, "{}"), (200, "null"), (404, "")])
@pytest.mark.parametrize("for_good", [True, False])
def test_an_empty_result_is_looked_for_once_more_and_then_replaced(tmp_path, answer, for_good):
    service = Service(tmp_path)

    def empty(request, deliver):
        first = service.queue and request.path == f"/jobs/{service.queue[0]['id']}/results"
        return answer if first else deliver()

    service.network = empty
    with pytest.raises(JobError, match="no result"):
        gram(connect(service))
    gram(connect(service if for_good else Service(tmp_path)))
    assert len(service.queue) == 1 + for_good and recorded() == pytest.approx(service.billed)


@pytest.mark.parametrize("arrived", [True, False])
@pytest.mark.parametrize("closed", [FIRST, SECOND])
def test_only_the_jobs_own_instance_has_to_answer(tmp_path, arrived, closed):
    service = Service(tmp_path)
    on_submission(service, kill if arrived else lambda deliver: kill(list))
    with pytest.raises(Killed):
        gram(connect(service))

    def forbidding(request, deliver):
        return (403, "") if request.instance == closed and request.path == "/jobs" else deliver()

    service.network = forbidding
    if closed == FIRST:
        with pytest.raises(JobError, match="403"):
            gram(connect(service))
        service = Service(tmp_path)
    gram(connect(service))
    assert len(service.queue) == 1


def test_a_cancelled_job_keeps_its_cause(tmp_path):
    with pytest.raises(JobError, match="cancelled: The fridge is warm"):
        gram(connect(Service(tmp_path, {0: "CANCELLED"})))
    assert JobRecord().table()["cause"].item() == "The fridge is warm."


@pytest.mark.parametrize("echo", ["Bearer {}", "'apikey {}'", "key={}" + 20 * "x"])
@pytest.mark.parametrize("status", [403, 503, None])
def test_an_error_gives_its_cause_but_no_token(tmp_path, echo, status):
    def blocked(deliver):
        text = f"Blocked by the proxy: {echo.format(TOKEN)}"
        if status is None:
            raise ProtocolError(text)
        return status, text

    service = Service(tmp_path)
    on_submission(service, blocked)
    with pytest.raises(JobError, match="Blocked by the proxy") as error:
        gram(connect(service))
    assert TOKEN not in "".join(traceback.format_exception(error.value))
    assert TOKEN.encode() not in JobRecord().path.read_bytes()


@pytest.mark.parametrize("fault", ["ERROR", "too long"])
def test_a_failed_job_with_no_result_is_reported_and_replaced(tmp_path, fault):
    service = Service(tmp_path, {0: fault}, seconds=40 if fault == "too long" else None)
    service.busy = True
    service.network = lambda request, deliver: (
        (404, "") if request.path.endswith("results") else deliver()
    )
    with pytest.raises(JobError, match="fridge is warm|error 1305"):
        gram(connect(service))
    gram(connect(Service(tmp_path)))
    assert len(service.queue) == 2 and recorded() == pytest.approx(service.billed)


@pytest.mark.parametrize("status", [408, 409, 429])
def test_a_refusal_that_cannot_be_checked_is_not_believed(tmp_path, status):
    service = Service(tmp_path)

    def network(request, deliver):
        if request.submits:
            deliver()
        return (status, "Not now") if request.path == "/jobs" else deliver()

    service.network = network
    with pytest.raises(JobError, match="not confirmed"):
        gram(connect(service))
    gram(connect(Service(tmp_path)))
    assert len(service.queue) == 1 and recorded() == pytest.approx(service.billed)


def test_a_job_that_is_slow_to_be_listed_is_not_sent_again(tmp_path):
    service, empty = Service(tmp_path), [(200, {"jobs": [], "count": 0})] * 5
    on_submission(service, kill)
    with pytest.raises(Killed):
        gram(connect(service))
    service.network = lambda request, deliver: (
        empty.pop() if empty and "tags" in request.query else deliver()
    )
    gram(connect(service))
    assert len(service.queue) == 1 and recorded() == pytest.approx(service.billed)


def test_a_recorded_call_does_not_wait_for_another_that_has_stalled(tmp_path):
    first = gram(connect(Service(tmp_path)))
    with ThreadPoolExecutor() as pool, JobRecord().lock():
        again = pool.submit(gram, qnb.backend("ibm_one")).result(timeout=30)
    np.testing.assert_array_equal(first, again)


def test_usage_that_comes_late_is_recorded_by_a_later_budget(tmp_path):
    gram(connect(Service(tmp_path, seconds=20, pending=True)))
    assert JobRecord().table()["usage"].tolist() == ["estimate"]
    service = Service(tmp_path)
    gram(connect(service), X + 1)
    assert JobRecord().table()["usage"].tolist() == ["final", "final"]
    assert recorded() == pytest.approx(service.billed)


def test_the_least_busy_device_is_given_up_once_it_is_retired(tmp_path, monkeypatch):
    backend = connect(Service(tmp_path, idle="ibm_two"), name="ibm_least_busy")
    gram(backend)
    monkeypatch.delitem(DEVICES[FIRST], "ibm_two")
    service = Service(tmp_path)
    monkeypatch.setattr(account, "QiskitRuntimeService", lambda: service)
    gram(pickle.loads(pickle.dumps(backend)), X + 1)
    assert [job["backend"] for job in service.queue] == ["ibm_two", "ibm_one"]


def stormy(rng):
    """A network that fails before or after it delivers, for one request or for several."""
    faults = []

    def network(request, deliver):
        if not faults and rng.random() < (0.4 if request.submits else 0.03):
            fault = rng.choice(["killed", "cut", 400, 403, 408, 409, 429, 502, 503, 504])
            faults.extend([fault] * rng.choice([1, 1, 2, 8]))
        if not faults:
            return deliver()
        fault = faults.pop()
        if fault not in ("400", "403") and rng.random() < 0.6:
            deliver()
        if fault == "killed":
            raise Killed
        if fault == "cut":
            raise ProtocolError("The connection was cut.")
        return int(fault), "A fault."

    return network


@pytest.mark.parametrize("seed", range(15))
def test_any_sequence_of_faults_kills_and_repeats(tmp_path, split, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    allowed = int(rng.integers(15, 50))
    monkeypatch.setenv("QNB_QPU_SECONDS", str(allowed))
    name = ["ibm_one", "ibm_least_busy", "ibm_shared"][seed % 3]
    instance = rng.choice([FIRST, SECOND]) if name == "ibm_shared" else FIRST
    calls = [X, X[:1] + 1]
    endings = {k: rng.choice([None] * 7 + ["ERROR", "CANCELLED", "empty"]) for k in range(6)}

    def create_stormy_service(default_instance):
        idle = rng.choice(["ibm_one", "ibm_two"])
        service = Service(tmp_path, endings, idle=idle, instance=str(default_instance))
        service.busy, service.pending = rng.random(2) < [0.5, 0.2]
        service.slowness = rng.choice([0.5, 1, 1.05, 1.2, 3])
        service.network = stormy(rng)
        return service

    errors = Killed, JobError, BudgetError, IBMError, QiskitBackendNotFoundError
    for _ in range(8):
        service = create_stormy_service(rng.choice(["auto", instance]))
        saved_service = create_stormy_service(rng.choice(["auto", FIRST, SECOND]))
        monkeypatch.setattr(account, "QiskitRuntimeService", Mock(return_value=saved_service))
        try:
            if name == "ibm_shared":
                backend = qnb.backend(service.backend(name, instance=str(instance)))
            else:
                backend = connect(service, None, name)
            if rng.random() < 0.4:
                backend = pickle.loads(pickle.dumps(backend))
            gram(backend, calls[rng.integers(2)])
        except errors:
            pass
        except ValueError as error:
            assert "instance" in str(error)
        assert all(job["instance"] == instance for job in service.queue)
        worst = sum(job["max_execution_time"] for job in service.queue if "Queued" in str(job))
        assert service.billed + worst <= allowed

    calm = Service(tmp_path, instance=str(instance))
    calm.run_queue()
    monkeypatch.setenv("QNB_QPU_SECONDS", "1000")
    for rows in calls:
        # A job that has ended badly is reported once, before it is replaced.
        for _ in range(3):
            with suppress(JobError):
                gram(connect(calm, None, name), rows)
        expected = gram(qnb.backend("fake_manila"), rows, None)
        np.testing.assert_allclose(gram(connect(calm, None, name), rows), expected, atol=0.3)
    assert recorded() == pytest.approx(calm.billed)
    finished = [job for job in calm.queue if job["state"]["status"] == "Completed"]
    whole = [str(job["values"]) for job in finished if job["fault"] != "empty"]
    assert len(whole) == len(set(whole)) == 4
