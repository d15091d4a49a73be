import math
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from qiskit.primitives import BackendSamplerV2, BaseSamplerV2
from qiskit_ibm_runtime import Batch, QiskitRuntimeService, Sampler, Session, server_side
from qiskit_ibm_runtime.accounts import management
from qiskit_ibm_runtime.executor_sampler.prepare import calculate_twirling_shots
from sklearn.base import clone

import qnb
from qnb.execution import budget
from qnb.execution.budget import BudgetError
from qnb.execution.ibm import account
from qnb.execution.ibm.devices import fake_backend
from qnb.execution.ibm.record import JobRecord
from qnb.execution.ibm.service import JobError
from qnb.execution.transpiling import Device
from qnb.simulator.frozen import Frozen
from tests.execution.ibm.stand_in import ENDINGS, TOKEN, Service

ZZ = qnb.feature_map("z_zz", 2)
X = np.random.default_rng(0).uniform(0, 0.5, (3, 2))  # Six circuits, in three jobs when split.


def gram(service, name="ibm_one", qpu_seconds=100, **options):
    backend = qnb.backend(name, service=service, qpu_seconds=qpu_seconds, **options)
    return backend.overlaps(ZZ, X, shots=100)


def test_local_mode_agrees_with_the_fast_pass():
    expected = qnb.backend("fake_manila").overlaps(ZZ, X)
    np.testing.assert_allclose(
        qnb.backend("runtime:fake_manila").overlaps(ZZ, X), expected, atol=0.035
    )
    (job,) = JobRecord().table().itertuples()
    assert (job.status, job.circuits, job.shots, job.seconds) == ("done", 6, 4096, 0)


def test_twirled_counts_are_divided_by_the_shots_that_came_back():
    backend = qnb.backend("runtime:fake_manila", twirling=True, dynamical_decoupling=True)
    probabilities = backend.probabilities(ZZ, X, shots=1000)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities * 1024, (probabilities * 1024).round())


@pytest.mark.parametrize("draws", ["auto", 7])
@pytest.mark.parametrize("each", ["auto", 100])
@pytest.mark.parametrize("shots", [10, 1000, 5000])
def test_the_budget_counts_the_shots_that_twirling_runs(draws, each, shots):
    backend = qnb.backend("runtime:fake_manila", twirling=True)
    backend.options["twirling"] |= {"num_randomizations": draws, "shots_per_randomization": each}
    assert backend.tariff(Frozen(ZZ)).shots(shots) == math.prod(
        calculate_twirling_shots(shots, draws, each)
    )


def test_an_ibm_sampler_is_known_by_its_public_method(tmp_path):
    class Renamed(BaseSamplerV2):
        def backend(self):
            return Service(tmp_path).backend("ibm_one")

        def run(self, pubs, *, shots=None):
            pytest.fail("It ran with no budget.")

    with pytest.raises(BudgetError):
        qnb.backend(Renamed()).overlaps(ZZ, X)


def test_nothing_is_submitted_or_contacted_without_a_budget(tmp_path):
    service = Service(tmp_path)
    for backend in ("ibm_fez", service.backend("ibm_one"), Sampler(service.backend("ibm_one"))):
        with pytest.raises(
            BudgetError, match=r"6 circuits at 4,096 shots.* (8\.2|10\.6) seconds.*qpu_seconds"
        ):
            qnb.QuantumKernel(ZZ, backend=backend).evaluate(X)
    assert service.queue == []


def test_a_call_that_the_budget_cannot_finish_does_not_start(tmp_path, split):
    with pytest.raises(BudgetError, match="6.2 seconds"):
        gram(Service(tmp_path), qpu_seconds=6)
    assert Service(tmp_path).queue == []


def test_clones_and_threads_share_one_budget(tmp_path):
    service = Service(tmp_path)
    backend = qnb.backend("ibm_one", service=service, qpu_seconds=8)  # Two jobs, with headroom.
    model = qnb.QuantumSVC(C=1, backend=backend, shots=100)

    def fit(scale):
        try:
            return bool(clone(model).set_params(scale=scale).fit(X, [0, 1, 1]))
        except BudgetError:
            return False

    assert sum(ThreadPoolExecutor(4).map(fit, [0.1, 0.2, 0.3, 0.4])) == len(service.queue) == 2


def test_a_runs_budget_covers_all_its_backends_and_counts_reported_usage(tmp_path, monkeypatch):
    monkeypatch.setenv("QNB_QPU_SECONDS", "10")
    monkeypatch.setenv("QNB_BUDGET", "run")
    gram(Service(tmp_path, seconds=9), qpu_seconds=None)
    with pytest.raises(BudgetError, match="1.0 of the budget's 10"):
        gram(Service(tmp_path), "ibm_two", qpu_seconds=1000)


def test_a_repeated_call_is_free_unless_it_asks_for_fresh_counts(tmp_path):
    service = Service(tmp_path)
    first = gram(service)
    np.testing.assert_array_equal(gram(None, qpu_seconds=None), first)
    assert len(service.queue) == 1
    assert not np.array_equal(gram(service, repeat=1), first)
    assert len(service.queue) == 2


def test_an_unseeded_fit_tunes_in_simulation_and_finds_its_job_again(tmp_path):
    service, rows = Service(tmp_path), np.random.default_rng(0).random((8, 2))
    for _ in range(2):
        backend = qnb.backend("ibm_least_busy", service=service, qpu_seconds=10)
        qnb.QuantumSVC(backend=backend, shots=64).fit(rows, [0, 1] * 4).predict(rows)
    assert len(service.queue) == 1


@pytest.mark.parametrize("at", range(3))
@pytest.mark.parametrize("fault", ["refused", "disconnected"])
def test_a_lost_connection_pays_for_nothing_twice(tmp_path, split, fault, at):
    with pytest.raises((ConnectionError, JobError)):
        gram(Service(tmp_path, {at: fault}), "ibm_least_busy")
    service = Service(tmp_path, idle="ibm_two")
    gram(service, "ibm_least_busy")
    assert len(service.queue) == 3
    assert len({job["backend"] for job in service.queue}) == 1
    done = JobRecord().table().query("status == 'done'")
    assert set(done["job_id"]) == {job["id"] for job in service.queue}


def test_a_killed_process_pays_for_nothing_twice(tmp_path, split):
    code = (
        "from tests.execution.ibm.test_jobs import *; budget.MAX_EXECUTIONS = 200;"
        "gram(Service(sys.argv[1], {1: 'killed'}))"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 9
    service = Service(tmp_path)
    before = JobRecord().table()
    gram(service)
    assert len(before) == 2 and len(service.queue) == 3
    assert set(JobRecord().table()["job_id"]) == {job["id"] for job in service.queue}


@pytest.mark.parametrize("at", range(3))
def test_local_mode_resumes_after_any_job(split, monkeypatch, tmp_path, at):
    expected = gram(None, "runtime:fake_manila", record=tmp_path / "other")
    runs, run = [], Sampler.run

    def dying(*arguments, **options):
        runs.append(1)
        if len(runs) == at + 1:
            raise KeyboardInterrupt
        return run(*arguments, **options)

    monkeypatch.setattr(Sampler, "run", dying)
    with pytest.raises(KeyboardInterrupt):
        gram(None, "runtime:fake_manila")
    np.testing.assert_array_equal(gram(None, "runtime:fake_manila"), expected)
    assert len(runs) == 4


@pytest.mark.parametrize(
    ("fault", "told"), [("ERROR", "The fridge is warm"), ("CANCELLED", "cancelled")]
)
def test_a_failed_job_is_reported_and_alone_submitted_again(tmp_path, split, fault, told):
    with pytest.raises(JobError, match=told) as caught:
        gram(Service(tmp_path, {1: fault}))
    service = Service(tmp_path)
    assert next(
        job["id"] for job in service.queue if job["state"]["status"] == ENDINGS[fault]
    ) in str(caught.value)
    gram(service)
    assert len(service.queue) == 4


def test_the_token_is_in_no_pickle_or_record(tmp_path, monkeypatch):
    monkeypatch.setenv("QNB_QPU_SECONDS", "100")
    service = Service(tmp_path)
    device = service.backend("ibm_one")
    for backend in (
        device,
        Sampler(device),
        BackendSamplerV2(backend=device),
        qnb.backend("ibm_one", service=service),
    ):
        for model in (
            qnb.QuantumSVC(scale=1, C=1),
            qnb.VariationalClassifier(n_starts=1),
            qnb.CoresetKMeans(),
        ):
            model.set_params(backend=backend, shots=64).fit(X, [0, 1, 1])
            assert TOKEN.encode() not in pickle.dumps(model) + repr(model).encode()
    assert TOKEN.encode() not in JobRecord().path.read_bytes()


def test_missing_credentials_say_how_to_set_them_up(tmp_path, monkeypatch):
    monkeypatch.setattr(
        management, "_DEFAULT_ACCOUNT_CONFIG_JSON_FILE", str(tmp_path / "none.json")
    )
    monkeypatch.setattr(
        account, "QiskitRuntimeService", QiskitRuntimeService
    )  # It finds no account.
    with pytest.raises(RuntimeError, match="save_account.*QISKIT_IBM_TOKEN"):
        gram(None)


def test_gates_and_coupling_are_checked():
    device = Device("manila", fake_backend("fake_manila").target)
    ready = device.transpile(Frozen(ZZ))
    with pytest.raises(ValueError, match="sxdg"):
        device.check(ready.inverse())
    far = ready.copy()
    far.cx(0, 4)
    with pytest.raises(ValueError, match=r"'cx' on qubits \(0, 4\)"):
        device.check(far)


def test_a_record_that_cannot_be_made_stops_the_job_and_names_the_setting(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("QNB_JOBS", str(tmp_path / "home/qnb/jobs"))
    (tmp_path / "queue").mkdir()
    with pytest.raises(ValueError, match="Set QNB_JOBS"):
        gram(service := Service(tmp_path / "queue"))
    assert not service.queue


def test_a_job_is_priced_and_capped_on_its_own_device(tmp_path):
    service = Service(tmp_path)
    with pytest.raises(BudgetError, match=r"100\.\d seconds.*whole call.*measurement='states'"):
        backend = qnb.backend("ibm_miami", service=service, qpu_seconds=50)
        qnb.QuantumKernel(ZZ, backend=backend).evaluate(X)
    service.pending = True
    gram(service, "ibm_miami", qpu_seconds=50)
    (job,) = service.queue
    assert JobRecord().table()["seconds"].item() == pytest.approx(job["seconds"], rel=1e-3)
    assert 2 * job["seconds"] < job["max_execution_time"] <= 50


def test_jobs_are_cut_to_fit_three_hours_and_found_again_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "MAX_SECONDS", 4)
    first = gram(service := Service(tmp_path), "ibm_miami")
    assert len(service.queue) == 3 and max(job["seconds"] for job in service.queue) < 4
    assert sum(job["max_execution_time"] for job in service.queue) <= 100
    np.testing.assert_array_equal(gram(None, "ibm_miami", qpu_seconds=None), first)


def test_usage_that_comes_late_still_counts(tmp_path):
    service = Service(tmp_path, seconds=9, pending=True)
    backend = qnb.backend("ibm_one", service=service, qpu_seconds=10)
    backend.overlaps(ZZ, X, shots=100)
    service.pending = False
    with pytest.raises(BudgetError, match="1.0 of the budget's 10"):
        backend.overlaps(ZZ, X + 1, shots=100)


def test_a_free_failure_does_not_block_its_retry(tmp_path):
    service = Service(tmp_path, {0: "ERROR"}, seconds=0)
    backend = qnb.backend("ibm_one", service=service, qpu_seconds=5)
    with pytest.raises(JobError):
        backend.overlaps(ZZ, X, shots=100)
    assert backend.overlaps(ZZ, X, shots=100).shape == (3, 3)


@pytest.mark.parametrize("name", ["ibm_one", "ibm_miami"])
def test_a_job_whose_id_never_came_is_found_in_either_instance(tmp_path, name):
    gram(service := Service(tmp_path, {0: "no answer"}), name)
    assert len(service.queue) == 1


def test_the_sixth_job_of_a_minute_waits(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "MAX_EXECUTIONS", 100)
    service, waited = Service(tmp_path), []
    service.per_minute = 5

    def sleep(seconds):
        waited.append(seconds)
        service.per_minute = None if sum(waited) >= 60 else 5

    monkeypatch.setattr(time, "sleep", sleep)
    gram(service)
    assert len(service.queue) == 6 and sum(waited) >= 60


def test_a_deleted_job_frees_its_call(tmp_path):
    with pytest.raises(JobError):
        gram(Service(tmp_path, {0: "disconnected"}))
    next(tmp_path.glob("*.job")).unlink()
    with pytest.raises(JobError, match="deleted at IBM"):
        gram(Service(tmp_path))
    assert gram(Service(tmp_path)).shape == (3, 3)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("kind", [Sampler, server_side.sampler.SamplerV2])
def test_a_samplers_options_and_time_cap_are_kept(tmp_path, kind):
    service = Service(tmp_path)
    options = {"max_execution_time": 7, "default_shots": 50, "environment": {"job_tags": ["mine"]}}
    backend = qnb.backend(kind(service.backend("ibm_one"), options), qpu_seconds=100)
    backend.overlaps(ZZ, X)
    (job,) = service.queue
    assert job["max_execution_time"] == 7 and "mine" in job["tags"]
    assert JobRecord().table()["shots"].item() == 50
    with pytest.raises(BudgetError, match="max_execution_time of 7"):
        backend.overlaps(ZZ, X, shots=4096)


def test_a_session_is_refused_and_a_batch_is_not(tmp_path):
    device = Service(tmp_path).backend("ibm_one")
    with pytest.raises(ValueError, match="Session is charged"):
        qnb.backend(Sampler(Session(device)), qpu_seconds=10)
    assert qnb.backend(Sampler(Batch(device)), qpu_seconds=10).overlaps(ZZ, X, shots=64).any()


def test_a_fractional_device_gets_no_rzz(tmp_path):
    service, circuit = Service(tmp_path), ZZ.copy()
    circuit.rzz(ZZ.parameters[0], 0, 1)
    device = service.backend("ibm_fractional", use_fractional_gates=True)
    qnb.backend(device, qpu_seconds=10).overlaps(circuit, 9 * X, shots=64)
    assert "rzz" in device.target and "rzz" not in service.queue[0]["gates"][0]


def test_an_unknown_option_of_a_device_object_is_named(tmp_path):
    with pytest.raises(ValueError, match="no backend option 'qpu_second'"):
        qnb.backend(Service(tmp_path).backend("ibm_one"), qpu_second=1)
