"""Saved models, with their scorers, and the predictions that they write."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.prediction import Inputs, SavedModel, saved_model, write_predictions
from qnb.cli import catalogue
from qnb.data.dataset import Dataset
from tests.models_by_name import USUAL_CLASSIFIERS, candidate
from tests.notebooks import executing

STORED = Path(__file__).with_name("models_format_1")
LABELS = np.array(["=1+1", "<b>", "$x_$", "-1"])


def parts(rows, classes, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.arange(rows) % classes
    X = pd.DataFrame(rng.normal(size=(rows, 3)) + np.eye(4, 3)[codes] * 2, columns=list("abc"))
    X = X.mask(rng.random(X.shape) < 0.05).assign(array=rng.choice(list("xyz"), rows))
    return Dataset(X.assign(id=[f"@{k}" for k in range(rows)]), LABELS[codes])


def trained(name, classes=3, **options):
    checked = audit(parts(48, classes))
    fitted = candidate(name, qubits=3, **options).fit(checked.X, checked.y)
    return fitted, SavedModel.of(fitted, Inputs.of(checked))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("name", "landmarks"),
    [
        *((name, None) for name in USUAL_CLASSIFIERS),
        ("projected kernel", 20),
        ("RBF SVM", 20),
    ],
)
def test_a_saved_model_predicts_as_the_fitted_one(tmp_path, name, landmarks, classes):
    fitted, saved = trained(name, classes, landmarks=landmarks)
    new = parts(400, classes, seed=1).X
    assert list(SavedModel.load(saved.save(tmp_path)).predict(new)) == list(fitted.predict(new))


@pytest.mark.parametrize("name", pd.read_csv(STORED / "expected.csv").columns)
def test_models_of_format_1_keep_their_predictions(name):
    """Never regenerate these files: they stand for the models that users have kept."""
    saved, expected = SavedModel.load(STORED / f"{name}.npz"), pd.read_csv(STORED / "expected.csv")
    assert list(saved.predict(saved.inputs.read(STORED / "rows.csv").X)) == list(expected[name])


def test_predictions_match_columns_by_name_and_stay_text(tmp_path):
    (fitted, saved), new = trained("logistic regression", 4), parts(40, 4, seed=1).X.fillna(0)
    new.loc[0, ["a", "b", "array"]] = np.nan, 99, "=w"
    shuffled = new.iloc[:, ::-1].rename(columns=str.upper)
    shuffled.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    table = saved.predictions(saved.inputs.read(tmp_path / "new.csv"))
    assert list(table.prediction) == list(fitted.predict(new))
    assert (
        table.caution[2]
        == "missing: a; new or rare category: array; far outside the training range: b"
    )
    with write_predictions(table, tmp_path).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (rows[1]["row"], rows[1]["id"], rows[1]["caution"]) == ("3", "'@1", "")
    assert {row["prediction"] for row in rows} == {"'=1+1", "<b>", "$x_$", "-1"}


def test_pictures_are_predicted_by_file(tmp_path):
    rng = np.random.default_rng(0)
    for k in range(16):
        (folder := tmp_path / "photos" / ("dark", "light")[k % 2]).mkdir(
            parents=True, exist_ok=True
        )
        pixels = rng.integers(50, size=(20, 20)) + 150 * (k % 2)
        Image.fromarray(pixels.astype("uint8")).save(folder / f"{k}.png")
    checked = audit(qnb.load(tmp_path / "photos", side=8))
    fitted = candidate("product kernel", pixels=True).fit(checked.X, checked.y)
    saved = SavedModel.load(SavedModel.of(fitted, Inputs.of(checked)).save(tmp_path))
    table = saved.predictions(saved.inputs.read(tmp_path / "photos"))
    assert len(table) == 16 and list(table.prediction) == [
        file.split("/")[0] for file in table.index
    ]


def test_nothing_is_overwritten(tmp_path):
    saved = trained("logistic regression")[1]
    assert [saved.save(tmp_path).name for _ in range(2)] == ["model.npz", "model_2.npz"]


def test_other_files_are_refused_and_no_pickle_is_opened(tmp_path, monkeypatch):
    saved = trained("logistic regression")[1]
    whole = saved.save(tmp_path)
    (tmp_path / "cut.npz").write_bytes(whole.read_bytes()[:-40])
    np.savez(tmp_path / "pickle.npz", header=np.array([{"format": 1}], object))
    np.savez(tmp_path / "later.npz", header=np.frombuffer(json.dumps({"format": 9}).encode(), "u1"))
    for name, message in (
        ("cut", "not a whole model"),
        ("pickle", "pickle=False"),
        ("later", "Upgrade"),
    ):
        with pytest.raises(ValueError, match=message):
            SavedModel.load(tmp_path / f"{name}.npz")
    monkeypatch.setattr(saved_model, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="more than 2 GiB"):
        SavedModel.load(whole)


@pytest.mark.slow
def test_the_notebook_predicts_from_a_saved_model_and_trains_nothing(tmp_path):
    given = {"model": str(STORED / "entangled.npz"), "predict": str(STORED / "rows.csv")}
    _, entry = executing.execute(catalogue.choose(["10"])[0], tmp_path, given, {})
    assert entry["files"] == ["10_your_data/predictions.csv"]
    written = pd.read_csv(tmp_path / entry["files"][0])
    assert list(written.prediction) == list(pd.read_csv(STORED / "expected.csv").entangled)
