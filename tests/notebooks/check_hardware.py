"""Notebooks on IBM's stand-in, killed and repeated: `nox -s slow -- -k hardware`."""

import nbformat
import pytest

from qnb import settings
from qnb.cli import catalogue, runner
from tests.execution.ibm.stand_in import Service

# None of these changes what a notebook costs on the device.
LESS_SIMULATION = {"02": {"iterations": 20}, "03": {"splits": 1}, "12": {"shot_counts": [64]}}
CONNECT = """
import socket as _socket, sys
def _block(*arguments, **options):
    raise SystemExit("The notebook used the network.")
_socket.getaddrinfo = _socket.socket.connect = _block
sys.path.insert(0, {root!r})
from qnb.execution.ibm import account as _account
from tests.execution.ibm.stand_in import Service as _Service
_account.QiskitRuntimeService = lambda: _Service({queue!r}, {faults})
"""


@pytest.mark.slow
def test_three_notebooks_fit_ten_minutes_and_pay_for_nothing_twice(tmp_path, no_data, request):
    queue = tmp_path / "queue"
    queue.mkdir()

    def run(name, numbers, seconds, faults=None):
        folder = tmp_path / name
        (folder / "out").mkdir(parents=True)
        environment = settings.for_run(
            name, "svg", qpu_seconds=seconds, repeat=None, scheduler=None
        )
        first = CONNECT.format(root=str(request.config.rootpath), queue=str(queue), faults=faults)
        entries = []
        for path in catalogue.choose(numbers):
            notebook = catalogue.read(path)
            notebook.cells.insert(0, nbformat.v4.new_code_cell(first))
            nbformat.write(notebook, folder / path.name)
            given = {"backend": "ibm_fez", **LESS_SIMULATION[path.stem[:2]]}
            entries.append(
                runner.execute(folder / path.name, folder / "out", given, environment, folder)
            )
        return entries

    (killed,) = run("killed", ["02"], 600, {1: "killed"})
    assert "kernel died" in killed["error"]["message"] and len(Service(queue).queue) == 2
    entries = run("whole", ["02", "03", "12"], 600)
    assert [entry["error"] for entry in entries] == [None] * 3
    jobs = Service(queue).queue
    assert sum(job["seconds"] for job in jobs) <= 600
    lines = {line["label"]: line for line in entries[2]["headlines"]}
    there, exact = (lines[f"Test accuracy {p}"] for p in ("on the backend", "in exact simulation"))
    assert there["backend"] == "ibm_fez" and there["value"] > exact["value"] - 0.05

    again = run("again", ["02", "03", "12"], 0.001)
    assert [entry["headlines"] for entry in again] == [entry["headlines"] for entry in entries]
    assert len(Service(queue).queue) == len(jobs)
