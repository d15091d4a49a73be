import json
import signal
import socket
import subprocess
import sys
import time

import pytest

TEXT = "1\"\\ {x} $HOME\n'); é"
WRITER = """
import os, pathlib, sys, qnb, tables
assert tables.MINE
qnb.note_data(qnb.example("discharge_images"))
qnb.headline("Score", 0.5, paper=0.93)
seen = [backend, shots, target, pathlib.Path(data).read_text(), sys.executable]
settings = {name: value for name, value in os.environ.items() if name.startswith("QNB_")}
pathlib.Path(out, "seen.json").write_text(__import__("json").dumps([seen, settings]))
"""


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_a_run_passes_its_settings_and_reports_what_was_found(
    qnb, notebook, tmp_path, monkeypatch, no_data
):
    spec = tmp_path / "jupyter/kernels/python3"  # The user's own kernel, which must not be used.
    spec.mkdir(parents=True)
    (spec / "kernel.json").write_text('{"argv": ["false"], "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    (tmp_path / "parts.csv").write_text("parts")
    (tmp_path / "tables.py").write_text("MINE = True")  # The user's own module, which must be.
    notebook("a.ipynb", "backend='ideal'\nshots=None\ntarget=''\ndata=''\nout='.'", WRITER)
    options = "--backend aer --shots 256 -p data parts.csv --qpu-seconds 5 --repeat 2 --out {r}"
    result = qnb("run", "a.ipynb", *options.split(), "-p", "target", TEXT)

    folder = tmp_path / "{r}"
    assert result.exit_code == 0, result.output
    seen, settings = json.loads((folder / "a/seen.json").read_text())
    assert seen == ["aer", 256, TEXT, "parts", sys.executable]
    assert (settings["QNB_QPU_SECONDS"], settings["QNB_REPEAT"]) == ("5.0", "2")
    assert results(folder)["format"] == 1 and "qiskit" in results(folder)["versions"]
    (entry,) = results(folder)["notebooks"]
    where = {"backend": None, "shots": None, "stand_in": True}
    assert entry["headlines"] == [{"label": "Score", "value": 0.5, "paper": 0.93, **where}]
    assert entry["data"][0]["stand_in"] and entry["parameters"]["shots"] == 256
    for report in (result.output, *(page.read_text() for page in folder.glob("*.html"))):
        assert "Stand-in data" in report and "0.93" in report and "a/seen.json" in report


@pytest.mark.parametrize("sweep", [[], ["--sweep", "seed", "1"]])
def test_a_tilde_is_the_home_folder(qnb, notebook, tmp_path, monkeypatch, sweep):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("QNB_JOBS", "~/jobs")
    notebook("a.ipynb", "seed=0", "import os, qnb; qnb.headline('Record', os.environ['QNB_JOBS'])")
    assert qnb("run", "a.ipynb", "--out=~/report", *sweep).exit_code == 0
    assert qnb("copy", "~/course").exit_code == 0

    (entry,) = results(tmp_path / "home/report")["notebooks"]
    assert entry["headlines"][0]["value"] == str(tmp_path / "home/jobs")
    assert (tmp_path / "home/course/00_start_here.ipynb").is_file()
    assert not (tmp_path / "~").exists()


@pytest.mark.parametrize("folder", ["./~/course", "~no such user"])
def test_a_tilde_that_names_no_home_stays_a_name(qnb, tmp_path, monkeypatch, folder):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert qnb("copy", folder).exit_code == 0
    assert (tmp_path / folder / "00_start_here.ipynb").is_file()


def test_a_notebook_and_its_run_may_have_names_that_start_with_a_tilde(qnb, notebook, tmp_path):
    write = "import pathlib; (pathlib.Path(out).expanduser() / 'saved').touch()"
    notebook("~no such user.ipynb", "out = ''", write)
    assert qnb("run", "~no such user.ipynb", "--out", "~nor this").exit_code == 0
    assert results(tmp_path / "~nor this")["notebooks"][0]["files"] == ["~no such user/saved"]


def test_failures_keep_their_output_and_let_the_rest_run(qnb, notebook, tmp_path):
    budget = "import os, qnb; qnb.headline('budget', os.environ['QNB_BUDGET'])"
    notebook("a.ipynb", "", budget, "1 / 0", "print('never')")
    notebook("b.ipynb", "", budget, "os._exit(1)")
    notebook("c.ipynb", "", budget)
    result = qnb("run", ".")

    (folder,) = (tmp_path / "runs").iterdir()
    entries = results(folder)["notebooks"]
    assert result.exit_code == 1
    assert [entry["status"] for entry in entries] == ["failed", "failed", "ok"]
    assert len({entry["headlines"][0]["value"] for entry in entries}) == 1
    assert "1 / 0\n    ZeroDivisionError" in result.stderr and "kernel died" in result.stderr
    assert len(result.stderr.splitlines()) < 10
    assert "budget:" in (folder / "a.html").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupt_stops_the_run_and_keeps_the_report(notebook, tmp_path):
    notebook("a.ipynb", "", "print(6 * 7)", "open('began', 'w'); import time; time.sleep(60)")
    notebook("b.ipynb", "")
    # A shell's background job inherits an ignored SIGINT, which a terminal's would not.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", f"{listen}; from qnb.cli.main import main; main()", "run", "."]
    command += ["--jobs", "1", "--out", "r"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "began").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=50)[1]
    assert process.returncode == 130
    assert [entry["status"] for entry in results(tmp_path / "r")["notebooks"]] == ["interrupted"]
    assert "<pre>42</pre>" in (tmp_path / "r/a.html").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("01 -p sead 1", "Did you mean 'seed'"),
        ("01 -p seed one", "seed must be a whole number"),
        ("01 --shots -5", "shots must be"),
        ("01 --backend idael", "'ideal'"),
        ("01 -p backend idael", "'ideal'"),
        ("01 --backend aer -p backend ideal", "given twice"),
        ("01 feature_extractoin", "Did you mean '01_feature_extraction'"),
        ("01 --qpu-seconds nan", "finite"),
        ("01 --out .", "not empty"),
        ("01 broken.ipynb", "broken.ipynb is not a notebook"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(qnb, tmp_path, words, message):
    (tmp_path / "broken.ipynb").write_text("<<<<<<< HEAD")
    result = qnb("run", *words.split())
    assert result.exit_code == 1 and message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["broken.ipynb"]


def test_a_scheduler_that_does_not_answer_is_refused(qnb):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = qnb("run", "01", "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert result.exit_code == 1 and "No Dask scheduler answers" in result.stderr


def test_a_scheduler_without_dask_is_refused(qnb, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "needs Dask" in qnb("run", "01", "--scheduler", "unused").stderr


def test_jobs_says_when_there_are_none(qnb):
    assert qnb("jobs").output == "No jobs are recorded.\n"


def test_the_help_imports_no_heavy_library():
    code = "import sys, qnb.cli.main; print({'numpy', 'nbformat', 'qiskit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
