from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.candidates import candidates, linear
from qnb.analysis.candidates import catalogue as module
from qnb.analysis.comparison import compare
from qnb.analysis.trial import device_seconds, kernel_diagnostics
from qnb.analysis.verdict import judge
from tests.models_by_name import USUAL_CLASSIFIERS, candidate


def test_only_the_quantum_models_and_their_twin_lose_columns():
    checked = audit(qnb.load("wine"))
    for name, model in candidates(checked, qubits=3).items():
        model.fit(checked.X[::4], checked.y[::4])
        reduced = name == "RBF SVM" or (model.entry.side == "quantum" and name != "chain kernel")
        assert model.encoder_(checked.X).shape[1] == (3 if reduced else 13)
        assert name == "majority" or model.score(checked.X, checked.y) > 0.8


@pytest.mark.parametrize("name", USUAL_CLASSIFIERS)
def test_one_column_of_categories_is_enough(name):
    X, y = pd.DataFrame({"kind": list("ab") * 6}), ["good", "bad"] * 6
    assert list(candidate(name).fit(X, y).predict(X)) == y


def test_large_tables_get_landmarks_and_narrow_ones_one_rbf(monkeypatch):
    checked = audit(qnb.load("iris"))
    assert candidates(checked)["entangled kernel"].landmarks is None
    monkeypatch.setattr(module, "EXACT_ROWS", 100)
    monkeypatch.setattr(module, "LANDMARKS", 30)
    models = candidates(checked)
    assert "RBF SVM, unreduced" not in models
    for name in "entangled kernel", "RBF SVM":
        assert len(models[name].fit(checked.X, checked.y).model_.angles_) <= 30
        assert np.mean(models[name].predict(checked.X) == checked.y) > 0.9


@pytest.mark.parametrize("qubits", [1, 11, 2.5])
def test_qubits_are_bounded(qubits):
    with pytest.raises(ValueError, match="from 2 to 10"):
        candidates(audit(qnb.load("iris")), qubits=qubits)


def test_a_new_candidate_needs_no_other_change(monkeypatch):
    table = module.catalogue(continuous=False, qubits=2, pixels=False)
    new = replace(table["product kernel"], name="turned kernel", model=qnb.QuantumSVC("y"))
    monkeypatch.setattr(module, "catalogue", lambda **_: table | {new.name: new})
    checked = audit(qnb.load("iris_2"))
    models = candidates(checked, qubits=2)
    few = {name: models[name] for name in ("turned kernel", "RBF SVM", "majority")}
    assert judge(compare(few, checked, repeats=1), checked).quantum == "turned kernel"
    executions = 1000 * 100 * 1000  # New rows × training rows × shots, in jobs of 10 million.
    seconds = device_seconds(few["turned kernel"], checked, shots=1000)["predict"]
    assert seconds == pytest.approx(0.00035 * executions + 2 * executions / 10**7)
    assert list(kernel_diagnostics(few, checked).index) == ["turned kernel"]


def test_only_the_models_that_do_not_scale_get_standardised_columns():
    checked = audit(qnb.load("iris"))
    models = candidates(checked)
    own_units = models["RBF SVM"].fit(checked.X, checked.y).encoder_(checked.X)
    standardised = models["random forest"].fit(checked.X, checked.y).encoder_(checked.X)
    np.testing.assert_array_equal(own_units, checked.X)
    np.testing.assert_allclose(standardised.std(axis=0), 1)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("seed", range(3))
def test_logistic_regression_is_tuned_with_each_folds_classes_balanced(seed):
    rng, y, fold = np.random.default_rng(seed), np.arange(30) // 2, np.arange(30) % 5
    X = rng.normal(0, 0.7, (15, 6))[y] + rng.normal(size=(30, 6))

    def score(alpha):
        model = LogisticRegression(alpha=alpha, class_weight="balanced")
        return np.mean(cross_val_predict(model, X, y, cv=PredefinedSplit(fold)) == y)

    assert linear._best_alpha(X, y, fold) == max(linear.LOGISTIC_ALPHAS, key=score)


def test_whole_floats_are_accepted_as_counts():
    checked = audit(qnb.load("iris"))
    model = candidates(checked, qubits=2.0)["RBF SVM"]
    assert len(compare({"rbf": model}, checked, repeats=2.0, n_jobs=1).scores) == 10
