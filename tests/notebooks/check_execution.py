"""Every notebook runs with no warning: small in `nox -s notebooks`, and whole in `nox -s slow`."""

import nbformat
import numpy as np
import pandas as pd
import pytest

from qnb.analysis.findings import recorded
from qnb.cli import catalogue, pages, parameters
from tests.notebooks.clipping import assert_pages_whole
from tests.notebooks.executing import assert_exercises_right, execute

every_notebook = pytest.mark.parametrize("path", catalogue.choose([]), ids=lambda path: path.stem)
# No parameter of these chooses what is compared, as a list of widths or of data sets would.
FIXED_STUDIES = [f"{number:02}" for number in range(14) if number != 10]

# Every request to a backend settles its shots in this method.
SPY = """
from qnb.execution.backend import Backend as _Backend
_requests = set()
def _spy(self, shots, original=_Backend.shots):
    _requests.add((self.name, original(self, shots)))
    return original(self, shots)
_Backend.shots = _spy
"""


@every_notebook
@pytest.mark.slow
def test_with_its_defaults(path, tmp_path, browser):
    """On ideal, and on the real data where the cache has it."""
    notebook, entry = execute(path, tmp_path, {}, {})
    assert entry["headlines"] and entry["question"] and entry["answer"]
    assert pages.main_figure(notebook.cells)["caption"]
    assert_pages_whole(browser, tmp_path, entry)
    assert_exercises_right(notebook)


@every_notebook
def test_small_on_another_backend(path, tmp_path, no_data, browser):
    """With the parameters in the notebook's metadata, and on the stand-ins."""
    notebook = catalogue.read(path)
    small = notebook.metadata.qnb.small
    assert small.backend != "ideal" and small.keys() <= parameters.defaults(path).keys()
    if path.stem != "01_feature_extraction":  # Which runs no circuit.
        reached = f"assert {(small.backend, small.shots)} in _requests, _requests"
        end = next(k for k, cell in enumerate(notebook.cells) if "## Limits" in cell.source)
        notebook.cells.insert(end, nbformat.v4.new_code_cell(reached))
        notebook.cells.insert(0, nbformat.v4.new_code_cell(SPY))
    (tmp_path / "source").mkdir()
    nbformat.write(notebook, tmp_path / "source" / path.name)
    notebook, entry = execute(tmp_path / "source" / path.name, tmp_path, dict(small), {})
    assert_pages_whole(browser, tmp_path, entry)
    if path.stem[:2] in FIXED_STUDIES:  # Other data and parameters must give the same labels.
        usual = {line["label"] for line in recorded(catalogue.read(path), "headline")}
        assert {line["label"] for line in entry["headlines"]} <= usual
    ends_before_its_exercises = path.stem == "10_your_data" and "data" in small
    if not ends_before_its_exercises:
        assert_exercises_right(notebook)  # No answer depends on the parameters or the data.
    if path.stem != "01_feature_extraction":
        measured_on = [(line["backend"], line["shots"]) for line in entry["headlines"]]
        assert (small.backend, small.shots) in measured_on
    if entry["data"] and all(data["stand_in"] for data in entry["data"]):
        assert [line for line in entry["headlines"] if line["paper"] is not None] == []


@pytest.mark.slow
def test_the_variational_model_survives_fez_on_real_data(tmp_path, real_data):
    given = {"backend": "fake_fez", "shots": 512, "iterations": 10}
    _, entry = execute(catalogue.choose(["02"])[0], tmp_path, given, {})
    there = [line for line in entry["headlines"] if line["backend"] == "fake_fez"]
    assert len(there) == 2 and all(line["shots"] == 512 and line["value"] > 0.88 for line in there)


def test_a_regression_target_is_learned_and_its_saved_model_predicts_alone(tmp_path):
    rng, (path,) = np.random.default_rng(0), catalogue.choose(["10"])
    table = pd.DataFrame(rng.random((120, 2)), columns=["load", "speed"])
    table["wear"] = np.sin(4 * table.load) + table.speed + rng.normal(0, 0.05, 120)
    table[:80].to_csv(tmp_path / "old.csv", index=False)
    table[80:].to_csv(tmp_path / "new.csv", index=False)
    training = {"data": "old.csv", "target": "wear", "repeats": 1, "n_jobs": 1, "out": "a"}
    scores = []
    for given in training, {"model": "a/model.npz", "out": "b"}:
        notebook, entry = execute(path, tmp_path, given | {"predict": "new.csv"}, {})
        scores += [line["value"] for line in entry["headlines"] if "own test" in line["label"]]
        assert "diseased" not in str(pages.reached(notebook.cells, entry))
    assert scores[0] == scores[1] > 0.9
