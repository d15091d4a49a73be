"""Export of the job record as files that Qiskit, NumPy and pandas read without pickle."""

import json
from pathlib import Path

import numpy as np

from ..analysis.spreadsheets import as_csv
from ..execution.ibm.record import Job, JobInputs, JobRecord


def export_jobs(record: JobRecord, directory: Path) -> int:
    """Write a numbered subdirectory for each job and then ``jobs.csv``. Return the job count."""
    directory.mkdir(parents=True, exist_ok=True)
    if any(directory.iterdir()):
        raise ValueError(
            f"Cannot export to {directory}: it is not empty. "
            "Pass a new or empty directory to --export."
        )
    table = record.table("instance", "calibration_id", "tag")
    table.insert(0, "directory", [f"job_{index + 1:04}" for index in range(len(table))])
    for name, tag in zip(table["directory"], table["tag"], strict=True):
        job = record.get(tag)
        _write_job(job, record.get_inputs(job.key), directory / name)
    (directory / "jobs.csv").write_bytes(as_csv(table))
    return len(table)


def _write_job(job: Job, inputs: JobInputs | None, directory: Path) -> None:
    directory.mkdir()
    if inputs:
        (directory / "circuit.qpy").write_bytes(inputs.circuit_qpy)
        (directory / "values.npy").write_bytes(inputs.values_npy)
    if job.counts is not None:
        # Without the circuit, the qubit count stands for the number of classical bits.
        bit_count = inputs.clbit_count if inputs else np.shape(json.loads(job.layout))[-1]
        counts = [
            {f"{int(outcome):0{bit_count}b}": count for outcome, count in row.items()}
            for row in json.loads(job.counts)
        ]
        (directory / "counts.json").write_text(json.dumps(counts), encoding="utf-8")
