"""Creation of a job record, and migration of older formats to the current one."""

import sqlite3
from itertools import combinations
from typing import Any

FORMAT_VERSION = 2

# Format 1 created three of its tables on first use, so a record may lack any of them.
_PREPARE_FORMAT_1 = """
CREATE TABLE IF NOT EXISTS unsettled (tag TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS caps (tag TEXT PRIMARY KEY, cap INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS quotes (fit TEXT, circuit TEXT, device TEXT, tariff TEXT);
DROP INDEX IF EXISTS jobs_by_key;
ALTER TABLE jobs RENAME TO old_jobs;
"""
_FORMAT_1_COLUMNS = """tag, key, circuit, backend, device, layout, job_id, status, cause, circuits,
    shots, seconds, budget, run, created, counts"""
_COPY_FORMAT_1 = f"""
INSERT INTO jobs ({_FORMAT_1_COLUMNS}, max_execution_time, settled)
    SELECT {_FORMAT_1_COLUMNS}, coalesce(cap, 0), tag NOT IN unsettled
    FROM old_jobs LEFT JOIN caps USING (tag) ORDER BY old_jobs.rowid;
INSERT INTO cost_models SELECT fit, circuit, device, tariff FROM quotes;
DROP TABLE old_jobs;
DROP TABLE unsettled;
DROP TABLE caps;
DROP TABLE quotes;
"""


def upgrade_record(connection: sqlite3.Connection, schema: str) -> None:
    """Give the record the current ``schema`` in one transaction, unless it has it already.

    ``connection`` must be in autocommit mode. A read-only record is upgraded in a temporary copy,
    which then replaces the connection's database and is read-only too.
    """
    if _read_version(connection) == FORMAT_VERSION:
        return
    try:
        _migrate(connection, schema)
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_READONLY"):
            raise
        connection.deserialize(connection.serialize())
        _migrate(connection, schema)
        connection.execute("PRAGMA query_only = ON")


def _read_version(connection: sqlite3.Connection) -> int:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise sqlite3.NotSupportedError(
            f"it has format {version}, from a newer qnb, and this release reads formats up to "
            f"{FORMAT_VERSION}. Upgrade qnb"
        )
    return version


def _migrate(connection: sqlite3.Connection, schema: str) -> None:
    connection.execute("BEGIN IMMEDIATE")
    try:
        # Another process may have migrated the record while this one waited for the write lock.
        if _read_version(connection) < FORMAT_VERSION:
            has_jobs = connection.execute("PRAGMA table_info(jobs)").fetchall()
            script = _PREPARE_FORMAT_1 + schema + _COPY_FORMAT_1 if has_jobs else schema
            connection.executescript(f"{script} PRAGMA user_version = {FORMAT_VERSION};")
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def list_legacy_key_options(options: dict[str, Any]) -> list[dict[str, Any]]:
    """Return each subset of the sampler ``options`` that only qnb 0.1 and 0.2 put in a job's key.

    Those jobs have no stored values, so their keys can be migrated only when a call repeats them.
    """
    extra = [item for item in options.items() if item[0] in ("max_execution_time", "environment")]
    return [dict(subset) for size in (1, 2) for subset in combinations(extra, size)]
