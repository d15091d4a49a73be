"""The record on disk of every hardware job: its id, its cost, its inputs and its counts."""

import os
import sqlite3
from contextlib import closing
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock

from ... import settings
from ._migrations import upgrade_record

# A change here is a new format, and needs a migration in _migrations.py.
_SCHEMA = """
CREATE TABLE jobs (
    tag TEXT PRIMARY KEY,      -- ours, and IBM's job tag: it finds a job whose id never came back
    key TEXT NOT NULL,         -- digest of circuit, values, shots, options and backend
    circuit TEXT NOT NULL,     -- digest of the logical circuit, and any copies
    backend TEXT NOT NULL,     -- as asked for
    device TEXT NOT NULL,
    instance TEXT,             -- CRN of the IBM instance that is billed, if known
    calibration_id TEXT,
    layout TEXT NOT NULL,      -- JSON: the device's qubit for each of the circuit's, copy by copy
    job_id TEXT,
    status TEXT NOT NULL,      -- submitting, submitted, done, failed, cancelled or lost
    cause TEXT,
    circuits INTEGER NOT NULL,
    shots INTEGER NOT NULL,
    seconds REAL NOT NULL,     -- the estimate, until IBM reports the usage of all with this tag
    settled INTEGER NOT NULL,  -- 1 if seconds is final, else 0
    max_execution_time INTEGER NOT NULL,  -- seconds, or 0 if unknown
    budget TEXT,               -- id of the backend's budget
    run TEXT,                  -- id of the run's budget
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%d %H:%M:%S')),  -- UTC
    counts TEXT                -- JSON: for each row of values, outcome -> count
);
CREATE INDEX jobs_by_key ON jobs (key);
CREATE TABLE inputs (
    key TEXT PRIMARY KEY,      -- as in jobs; a job may have no row here
    clbit_count INTEGER NOT NULL,
    circuit_qpy BLOB NOT NULL, -- the logical circuit with its measurements
    values_npy BLOB NOT NULL   -- float64, of shape (rows, parameters)
);
CREATE TABLE cost_models (     -- what each circuit of a planned fit was estimated with
    fit_key TEXT NOT NULL,
    circuit TEXT NOT NULL,
    device TEXT NOT NULL,
    cost_model TEXT NOT NULL,  -- JSON
    PRIMARY KEY (fit_key, circuit)
);
"""
type Value = str | bytes | float | None


class Job(NamedTuple):
    """A row of the table ``jobs``. ``service.py`` says how its status changes."""

    tag: str
    key: str
    circuit: str
    backend: str
    device: str
    layout: str
    circuits: int
    shots: int
    seconds: float
    budget: str | None
    run: str | None
    instance: str | None = None
    calibration_id: str | None = None
    max_execution_time: int = 0
    settled: bool = False
    status: str = "submitting"
    job_id: str | None = None
    cause: str | None = None
    counts: str | None = None


class JobInputs(NamedTuple):
    """A row of the table ``inputs``."""

    key: str
    clbit_count: int
    circuit_qpy: bytes
    values_npy: bytes


class Quote(NamedTuple):
    """A row of the table ``cost_models``."""

    fit: str
    circuit: str
    device: str
    tariff: str


_JOB = ", ".join(Job._fields)
_JOB_WITHOUT_COUNTS = _JOB.removesuffix(", counts")
_LISTED = "created, job_id, status, backend, device, layout, circuits, shots, seconds"


class JobRecord:
    """An SQLite file, at ``path``, else at ``QNB_JOBS``, else in the user's data folder."""

    def __init__(self, path: str | os.PathLike | None = None) -> None:
        self.path = settings.expanded(path or settings.job_record())
        self._lock = FileLock(f"{self.path}.lock")

    def lock(self) -> FileLock:
        """Held for each step that reads and then writes. A killed process lets go of it."""
        self._make_folder()
        return self._lock

    def _make_folder(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ValueError(
                f"Cannot make the job record {self.path}: {error}. Set QNB_JOBS to a file that "
                "you can write."
            ) from error

    def _query(self, sql: str, *values: Value) -> list[dict[str, Any]]:
        self._make_folder()
        try:
            with closing(sqlite3.connect(self.path, timeout=60, autocommit=True)) as connection:
                upgrade_record(connection, _SCHEMA)
                connection.row_factory = sqlite3.Row
                return [dict(row) for row in connection.execute(sql, values)]
        except sqlite3.DatabaseError as error:
            raise ValueError(f"Cannot use the job record {self.path}: {error}.") from error

    def add(self, job: Job, inputs: JobInputs) -> None:
        """Store ``job`` and its ``inputs``, replacing any job with the same tag."""
        self._query("INSERT OR IGNORE INTO inputs VALUES (?, ?, ?, ?)", *inputs)
        placeholders = ", ".join("?" * len(job))
        self._query(f"INSERT OR REPLACE INTO jobs ({_JOB}) VALUES ({placeholders})", *job)

    def get_inputs(self, key: str) -> JobInputs | None:
        """Return the circuit and values of the jobs with ``key``, if they were recorded."""
        rows = self._query("SELECT * FROM inputs WHERE key = ?", key)
        return JobInputs(**rows[0]) if rows else None

    def update(self, tag: str, **fields: Value) -> None:
        """Change a stored job."""
        changes = ", ".join(f"{name} = ?" for name in fields)
        self._query(f"UPDATE jobs SET {changes} WHERE tag = ?", *fields.values(), tag)

    def keep_quote(self, quote: Quote) -> None:
        """Store a price, unless that fit has one for the circuit already."""
        self._query("INSERT OR IGNORE INTO cost_models VALUES (?, ?, ?, ?)", *quote)

    def quote(self, fit: str, circuit: str) -> Quote | None:
        """The price by which a fit was planned, if it has submitted a job."""
        sql = "SELECT * FROM cost_models WHERE fit_key = ? AND circuit = ?"
        rows = self._query(sql, fit, circuit) if self.path.exists() else []
        return Quote(*rows[0].values()) if rows else None

    def rekey(self, old: str, new: str) -> None:
        """Give another key to the jobs that have this one."""
        self._query("UPDATE jobs SET key = ? WHERE key = ?", new, old)

    def get(self, tag: str) -> Job:
        """A job as it now stands."""
        return Job(**self._query(f"SELECT {_JOB} FROM jobs WHERE tag = ?", tag)[0])

    def attempts(self, key: str) -> list[Job]:
        """The jobs with this key: one that is done or submitted first, and then the newest."""
        sql = f"""SELECT {_JOB} FROM jobs WHERE key = ?
            ORDER BY status = 'done' DESC, status = 'submitted' DESC, rowid DESC"""
        return [Job(**row) for row in self._query(sql, key)]

    def is_done(self, key: str) -> bool:
        """Whether the record holds the counts of a job with this key."""
        return bool(self._query("SELECT tag FROM jobs WHERE key = ? AND status = 'done'", key))

    def keys(self, circuit: str) -> set[str]:
        """The keys of that circuit's jobs, but for those that failed or were cancelled."""
        sql = "SELECT key FROM jobs WHERE circuit = ? AND status NOT IN ('failed', 'cancelled')"
        return {row["key"] for row in self._query(sql, circuit)}

    def recent(self, circuit: str, backend: str) -> Job | None:
        """This circuit's last sound job, without its counts, if that is within a day."""
        sql = f"""SELECT {_JOB_WITHOUT_COUNTS} FROM jobs
            WHERE circuit = ? AND backend = ? AND status IN ('submitted', 'done')
            AND created > datetime('now', '-1 day') ORDER BY rowid DESC LIMIT 1"""
        rows = self._query(sql, circuit, backend)
        return Job(**rows[0]) if rows else None

    def unsettled(self, name: str) -> list[Job]:
        """The jobs whose seconds are still an estimate.

        They are those of a budget's id or of a key, or the finished ones of a backend's name.
        """
        sql = f"""SELECT {_JOB_WITHOUT_COUNTS} FROM jobs
            WHERE NOT settled AND (? IN (budget, run, key) OR (backend = ? AND status = 'done'))"""
        return [Job(**row) for row in self._query(sql, name, name)]

    def settled_seconds(self, budget: str) -> float:
        """What a backend's or a run's budget has certainly spent."""
        sql = "SELECT total(seconds) AS seconds FROM jobs WHERE ? IN (budget, run) AND settled"
        return self._query(sql, budget)[0]["seconds"]

    def committed(self, budget: str) -> float:
        """The most that a budget's jobs can come to: each unsettled one may run up to its cap."""
        seconds = self.settled_seconds(budget)
        for job in self.unsettled(budget):
            if job.job_id or job.status == "submitting":  # IBM has it, or may have.
                seconds += max(job.seconds, job.max_execution_time)
        return seconds

    def table(self, *extra_columns: str) -> pd.DataFrame:
        """Every job, oldest first, without its counts. ``usage`` says if its seconds are final."""
        columns = [*_LISTED.split(", "), "usage", "cause", *extra_columns]
        source = "SELECT *, iif(settled, 'final', 'estimate') AS usage, rowid AS number FROM jobs"
        sql = f"SELECT {', '.join(columns)} FROM ({source}) ORDER BY number"
        return pd.DataFrame(self._query(sql) if self.path.exists() else [], columns=columns)
