"""A column that was taken for a group stays in the saved model for its known values."""

import numpy as np
import pandas as pd
import pytest

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.comparison import compare
from qnb.analysis.prediction import Inputs, SavedModel
from qnb.analysis.verdict import judge
from tests import leaks
from tests.models_by_name import candidate


def make_alloy_table(seed, names):
    """Return parts whose strength depends mostly on which of twelve alloys they are made of."""
    rng = np.random.default_rng(seed)
    alloy = rng.permutation(np.arange(144) % 12)
    temperature = rng.uniform(150, 250, 144)
    level = np.random.default_rng(0).normal(500, 80, 12)[alloy]
    strength = level - 0.3 * temperature + rng.normal(0, 5, 144)
    return pd.DataFrame({"alloy": np.array(names)[alloy], "temp": temperature, "y": strength})


def run_comparison(checked, name):
    """Return the comparison of ``name`` and a quantum kernel, and its verdict."""
    names = "product kernel", name
    models = {each: candidate(each, continuous=checked.continuous) for each in names}
    result = compare(models, checked, repeats=1, n_jobs=1)
    return result, judge(result, checked)


@pytest.mark.parametrize(
    ("names", "model_name"),
    [([f"AL-{k}" for k in range(12)], "ridge regression"), (range(1, 13), "random forest")],
)
def test_each_score_holds_for_its_rows(tmp_path, names, model_name):
    checked = audit(qnb.load(make_alloy_table(1, names), target="y"))
    result, verdict = run_comparison(checked, model_name)
    assert not verdict.learned
    assert verdict.known_group_score > 0.85
    assert "only for the values of 'alloy'" in verdict.reasons[0]
    assert result.text(verdict.known_group_score) in verdict.doubts[0]

    fitted = result.models[verdict.model].fit(checked.X, checked.y, checked.unit)
    saved = SavedModel.load(SavedModel.of(fitted, Inputs.of(checked)).save(tmp_path))
    new = make_alloy_table(2, names)
    assert saved.test(saved.inputs.read(new)).score > 0.85

    mixed = new[:2].assign(alloy=[names[0], 77], temp=200)
    predictions = saved.predictions(saved.inputs.read(mixed))
    assert list(predictions.caution) == ["", "new group: alloy"]
    without_column = fitted.predict(mixed[["temp"]])
    assert predictions.prediction[1] == pytest.approx(without_column[1])
    np.testing.assert_allclose(saved.predict(mixed[["temp"]]), without_column)
    np.testing.assert_allclose(saved.predict(new), fitted.predict(new))


def test_known_groups_come_from_the_fitted_rows_only():
    checked = audit(qnb.load(make_alloy_table(1, [*"abcdefghijkl"]), target="y"))
    model = run_comparison(checked, "ridge regression")[0].models["ridge regression"]
    train = checked.unit < 6
    assert len(model.fit(checked.X[train], checked.y[train]).known_groups_) == 6
    assert model.fit(checked.X + 1, checked.y).known_group_model_ is None


def test_column_that_adds_nothing_is_not_saved():
    checked = audit(leaks.machines(np.random.default_rng(0)))
    result, verdict = run_comparison(checked, "RBF SVM")
    assert checked.relation.column == "machine_id"
    assert verdict.known_group_score is None
    assert result.models["RBF SVM"].group_feature is None


@pytest.mark.parametrize("template", ["{}%", "1,0{:02}"])
def test_numeric_groups_are_parsed_as_in_training(template):
    table = make_alloy_table(1, [template.format(number) for number in range(1, 13)])
    checked = audit(qnb.load(table, target="y", decimal="."))
    fitted = run_comparison(checked, "random forest")[0].models["random forest"]
    saved = SavedModel.of(fitted.fit(checked.X, checked.y, checked.unit), Inputs.of(checked))
    assert "known from training: 144" in saved.test(saved.inputs.read(table)).summary


def test_group_column_that_determines_the_class_is_named_and_not_saved():
    rng = np.random.default_rng(0)
    code = rng.integers(14, size=280)
    table = pd.DataFrame({"disposition": [f"D{k}" for k in code], "x": rng.normal(size=280)})
    checked = audit(qnb.load(table.assign(y=np.where(code % 2, "ok", "bad")), target="y"))
    assert "Each value of 'disposition' nearly always means" in " ".join(checked.findings)
    assert run_comparison(checked, "logistic regression")[1].known_group_score is None
