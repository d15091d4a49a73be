"""Job records of every release open whole, and answer the same circuits and values."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from qiskit_ibm_runtime import Sampler

import qnb
from qnb.execution.budget import BudgetError, Tariff
from qnb.execution.ibm import _migrations, record
from qnb.execution.ibm.record import JobRecord
from tests.execution.ibm.stand_in import SECOND, Service

CIRCUIT = qnb.feature_map("z_zz", 2)
X = np.random.default_rng(0).uniform(0, 0.5, (3, 2))
RELEASE_SAMPLES = ["record_of_0_1", "record_of_0_2", "record_of_0_3"]
FORMAT_1_SAMPLES = ["../record_format_1", *RELEASE_SAMPLES]


def restore_sample(name):
    """Write the sample `name` to the job record's path, and return that path."""
    path = JobRecord().path
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((Path(__file__).parent / f"{name}.sql").read_text())
    return path


def select_rows(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(sql)]


def read_jobs(path):
    return select_rows(path, "SELECT * FROM jobs ORDER BY rowid")


def measure_pairs(backend, values=X):
    return backend.overlaps(CIRCUIT, values, shots=100)[np.triu_indices(len(values))]


def compute_overlaps(job):
    """Return the frequency of the all-zero outcome in each row of a stored job."""
    return [row.get("0", 0) / sum(row.values()) for row in json.loads(job["counts"])]


@pytest.mark.parametrize("name", [*RELEASE_SAMPLES, "record_format_2"])
def test_sample_answers_its_calls_without_a_job(tmp_path, name):
    jobs = read_jobs(restore_sample(name))
    service = Service(tmp_path)

    def create_backend(**options):
        return qnb.backend(Sampler(service.backend("ibm_one"), options), qpu_seconds=100)

    options = {"max_execution_time": 7, "environment": {"job_tags": ["mine"]}}
    actual = [
        measure_pairs(qnb.backend("ibm_one")),
        measure_pairs(qnb.backend("ibm_least_busy", repeat=2), X + 1),
        measure_pairs(create_backend(**options), X + 2),
        measure_pairs(create_backend(**options), X + 3),  # It was recorded without a tag.
    ]
    if name != "record_of_0_1":
        actual.append(measure_pairs(qnb.backend("ibm_one", copies=2)))
    np.testing.assert_array_equal(actual, [compute_overlaps(job) for job in jobs[: len(actual)]])
    # Once a job has been found, max_execution_time may differ.
    np.testing.assert_array_equal(
        measure_pairs(create_backend(max_execution_time=90), X + 2), actual[2]
    )
    assert service.queue == []


@pytest.mark.parametrize("name", ["record_of_0_3", "record_format_2"])
def test_sample_keeps_states_twirling_and_a_timeout(tmp_path, name):
    jobs = read_jobs(restore_sample(name))
    vectors = qnb.backend("ibm_one").bloch_vectors(CIRCUIT, X, shots=100)
    np.testing.assert_allclose(vectors, qnb.backend("ideal").bloch_vectors(CIRCUIT, X), atol=0.35)
    twirled = measure_pairs(qnb.backend("runtime:fake_manila", twirling=True))
    np.testing.assert_array_equal(twirled, compute_overlaps(jobs[6]))
    with pytest.raises(BudgetError, match="budget of 66 seconds"):  # It timed out after 33.
        measure_pairs(qnb.backend("ibm_one"), X + 4)
    assert len(JobRecord().table()) == len(jobs)


def test_format_2_sample_keeps_its_calibration_id(tmp_path):
    job = read_jobs(restore_sample("record_format_2"))[-1]
    device = Service(tmp_path, instance=SECOND).backend("ibm_shared", calibration_id="first")
    np.testing.assert_array_equal(measure_pairs(qnb.backend(device)), compute_overlaps(job))


def test_first_format_1_sample_answers_its_call():
    restore_sample("../record_format_1")
    actual = qnb.backend("ibm_one").pair_overlaps(CIRCUIT, [[0.1, 0.2]], [[0.3, 0.4]], shots=100)
    assert actual == [0.42]


@pytest.mark.parametrize("name", FORMAT_1_SAMPLES)
def test_migration_keeps_every_job_and_gives_the_current_schema(tmp_path, name):
    path = restore_sample(name)
    old_jobs = read_jobs(path)
    JobRecord().table()
    for old, new in zip(old_jobs, read_jobs(path), strict=True):
        assert old.items() <= new.items()
    JobRecord(tmp_path / "new").is_done("")
    for sql in "SELECT name, sql FROM sqlite_master ORDER BY name", "PRAGMA user_version":
        assert select_rows(path, sql) == select_rows(tmp_path / "new", sql)


def test_migration_keeps_the_three_lazily_created_tables():
    path = restore_sample("record_of_0_3")
    caps, quotes, unsettled = (
        select_rows(path, f"SELECT * FROM {table}") for table in ("caps", "quotes", "unsettled")
    )
    job_record = JobRecord()
    for row in caps:
        assert job_record.get(row["tag"]).max_execution_time == row["cap"]
    for row in quotes:
        quote = job_record.quote(row["fit"], row["circuit"])
        assert quote == tuple(row.values()) and Tariff.from_json(quote.tariff).copies == 2
    (job,) = job_record.unsettled("ibm_one")
    assert [{"tag": job.tag}] == unsettled and job_record.committed(job.budget) == 33
    assert job_record.table()["usage"].tolist() == ["final"] * 9 + ["estimate"]


def test_failed_migration_changes_nothing(monkeypatch):
    path = restore_sample("record_of_0_3")
    original = path.read_bytes()
    monkeypatch.setattr(_migrations, "_COPY_FORMAT_1", _migrations._COPY_FORMAT_1 + "INVALID;")
    with pytest.raises(ValueError, match="Cannot use the job record"):
        JobRecord().table()
    assert path.read_bytes() == original


def test_concurrent_processes_migrate_once():
    path = restore_sample("record_of_0_3")
    code = """
from qnb.execution.ibm import _migrations, record
migrate = _migrations._migrate
def report_and_migrate(*arguments):
    print("read format 1", flush=True)
    migrate(*arguments)
_migrations._migrate = report_and_migrate
print(len(record.JobRecord().table()))
"""
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.execute("BEGIN IMMEDIATE")  # Until every process has seen the old format.
        command = [sys.executable, "-c", code]
        processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
        assert [process.stdout.readline() for process in processes] == ["read format 1\n"] * 3
    assert [process.communicate()[0] for process in processes] == ["10\n"] * 3


def test_read_only_record_answers_but_gets_no_new_job(tmp_path, monkeypatch):
    path = restore_sample("record_of_0_3")
    original, expected = path.read_bytes(), compute_overlaps(read_jobs(path)[0])
    connect = sqlite3.connect

    def connect_read_only(path, **options):  # File permissions do not restrict root.
        return connect(f"{path.as_uri()}?mode=ro", uri=True, **options)

    monkeypatch.setattr(record.sqlite3, "connect", connect_read_only)
    np.testing.assert_array_equal(measure_pairs(qnb.backend("ibm_one")), expected)
    service = Service(tmp_path)
    with pytest.raises(ValueError, match="readonly database"):
        measure_pairs(qnb.backend("ibm_two", service=service, qpu_seconds=10))
    assert service.queue == [] and path.read_bytes() == original


def test_newer_format_raises_and_is_unchanged():
    path = restore_sample("record_format_2")
    select_rows(path, "PRAGMA user_version = 3")
    original = path.read_bytes()
    with pytest.raises(ValueError, match="format 3, from a newer qnb.*Upgrade qnb"):
        JobRecord().table()
    assert path.read_bytes() == original
