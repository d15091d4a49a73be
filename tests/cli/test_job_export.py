"""`qnb jobs --export`, read back with Qiskit, NumPy and pandas alone."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import Isometry
from qiskit.quantum_info import Statevector
from qiskit.result import Counts

from qnb import backend, feature_map
from qnb.execution.ibm.record import JobRecord

SAMPLES = Path(__file__).parents[1] / "execution/ibm"


def restore_sample(name):
    with closing(sqlite3.connect(JobRecord().path)) as connection:
        connection.executescript((SAMPLES / f"{name}.sql").read_text())


def read_job(directory):
    with (directory / "circuit.qpy").open("rb") as file:
        (circuit,) = qpy.load(file)
    values = np.load(directory / "values.npy", allow_pickle=False)
    counts = [Counts(row) for row in json.loads((directory / "counts.json").read_text())]
    return circuit, values, counts


def compute_frequencies(counts, bit_count):
    outcomes = [f"{outcome:0{bit_count}b}" for outcome in range(2**bit_count)]
    return [[row.get(outcome, 0) / row.shots() for outcome in outcomes] for row in counts]


def simulate_circuit(circuit, values):
    unitary = circuit.remove_final_measurements(inplace=False)
    return [Statevector(unitary.assign_parameters(row)).probabilities() for row in values]


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("method", ["probabilities", "overlaps", "bloch_vectors"])
def test_exported_counts_belong_to_the_exported_circuit_and_values(qnb, method, copies):
    device = backend("runtime:fake_manila", copies=copies)
    X = np.random.default_rng(0).uniform(0, 2, (3, 2))
    getattr(device, method)(feature_map("z_zz", 2), X, shots=1000)
    assert qnb("jobs", "--export", "export").output == "Jobs exported to export: 1\n"

    (job,) = pd.read_csv("export/jobs.csv").itertuples()
    assert (job.device, job.shots, job.status) == ("fake_manila", 1000, "done")
    circuit, values, counts = read_job(Path("export", job.directory))
    frequencies = compute_frequencies(counts, 2)
    np.testing.assert_allclose(frequencies, simulate_circuit(circuit, values), atol=0.17)
    np.testing.assert_array_equal(device.probabilities(circuit, values, shots=1000), frequencies)
    assert len(JobRecord().table()) == 1


def test_gate_that_qpy_cannot_read_is_exported_decomposed(qnb):
    circuit, angles = QuantumCircuit(2), ParameterVector("x", 11)
    circuit.append(Isometry(np.array([0.6, 0, 0.8, 0]), 0, 0), [0, 1])
    for index, angle in enumerate(angles[1:]):
        circuit.ry(angle / (index + 1), index % 2)
    circuit.global_phase = angles[0]
    X = np.random.default_rng(0).uniform(0, 2, (2, 11))
    backend("runtime:fake_manila").probabilities(circuit, X, shots=10)
    qnb("jobs", "--export", "export")
    exported, values, _ = read_job(Path("export/job_0001"))
    np.testing.assert_allclose(simulate_circuit(exported, values), simulate_circuit(circuit, X))


def test_bit_strings_have_the_width_of_the_measured_bits(qnb):
    circuit = QuantumCircuit(3, 2)
    circuit.x(2)
    circuit.measure([2, 0], [0, 1])
    backend("runtime:fake_manila").probabilities(circuit, shots=100)
    qnb("jobs", "--export", "export")
    _, values, (counts,) = read_job(Path("export/job_0001"))
    assert values.shape == (1, 0) and counts.most_frequent() == "01"


@pytest.mark.parametrize("name", ["record_of_0_3", "record_format_2"])
def test_samples_export_what_they_have(qnb, name):
    restore_sample(name)
    assert qnb("jobs", "--export", "export").exit_code == 0
    table = pd.read_csv("export/jobs.csv")
    assert len(table) >= 10 and set(table["status"]) == {"done", "failed"}
    for job in table.itertuples():
        directory = Path("export", job.directory)
        expected = {"counts.json"} if job.status == "done" else set()
        if name == "record_format_2":
            expected |= {"circuit.qpy", "values.npy"}
        assert {path.name for path in directory.iterdir()} == expected
        if len(expected) == 3:
            circuit, values, counts = read_job(directory)
            exact = simulate_circuit(circuit, values)
            np.testing.assert_allclose(compute_frequencies(counts, 2), exact, atol=0.3)
    if name == "record_of_0_3":
        alone, packed = (Path(f"export/job_000{number}/counts.json") for number in (1, 5))
        assert json.loads(alone.read_text())[0] == {"00": 93, "01": 5, "10": 2}
        assert json.loads(packed.read_text())[0] == {"00": 96, "01": 3, "10": 1}


@pytest.mark.parametrize("target", ["mine", "mine/jobs.csv"])
def test_export_overwrites_nothing(qnb, target):
    restore_sample("record_of_0_3")
    Path("mine").mkdir()
    Path("mine/jobs.csv").write_text("mine")
    result = qnb("jobs", "--export", target)
    assert result.exit_code != 0 and ("not empty" in result.stderr or "is a file" in result.stderr)
    assert [path.read_text() for path in Path("mine").iterdir()] == ["mine"]


def test_export_without_jobs_creates_nothing(qnb):
    assert qnb("jobs", "--export", "export").output == "No jobs are recorded.\n"
    assert not Path("export").exists() and not JobRecord().path.exists()
