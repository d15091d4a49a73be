"""The kernel estimators keep scikit-learn's contract, and measure no row twice."""

import numpy as np
import pandas as pd
import pytest
from qiskit_machine_learning.circuit.library import raw_feature_vector
from sklearn.exceptions import NotFittedError

import qnb
from qnb.execution.ideal import Ideal

ESTIMATORS = [qnb.QuantumSVC, qnb.RbfSVC, qnb.QuantumRegressor, qnb.RbfRegressor]
X = np.random.default_rng(0).random((40, 2))
y = (X.sum(axis=1) > 1).astype(int)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_fit_rejects_positional_weights(estimator):
    with pytest.raises(TypeError, match="positional"):
        estimator().fit(X, y, np.ones(len(y)))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_failed_fit_leaves_previous_model_or_none(estimator):
    other_X = pd.DataFrame(np.c_[X, X], columns=list("abcd"))
    model = estimator(scale=[1, 2])
    with pytest.raises(ValueError, match="scales"):
        model.fit(other_X, y + 5)
    assert vars(model).keys() == model.get_params().keys()
    with pytest.raises(NotFittedError):
        model.predict(X)

    expected = model.fit(X, y).predict(X + 0.01)
    with pytest.raises(ValueError, match="scales"):
        model.fit(other_X, y + 5)
    np.testing.assert_array_equal(model.predict(X + 0.01), expected)


def test_fit_accepts_whole_floats_and_numpy_booleans():
    builtin = {"landmarks": 10, "shots": 256, "reps": 2, "mitigate": True, "random_state": 1}
    converted = {name: float(value) for name, value in builtin.items()} | {"mitigate": np.True_}
    expected, actual = (
        qnb.QuantumSVC("z", **options).fit(X, y).decision_function(X)
        for options in (builtin, converted)
    )
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("options", [{}, {"scale": 1, "alpha": 0.1}], ids=str)
def test_duplicate_and_known_rows_are_not_measured(options, monkeypatch):
    shapes = []

    def record_overlaps(self, *args, **kwargs):
        gram = original(self, *args, **kwargs)
        shapes.append(gram.shape)
        return gram

    original = Ideal.overlaps
    monkeypatch.setattr(Ideal, "overlaps", record_overlaps)
    train = np.r_[0:30, 0:10]
    model = qnb.QuantumRegressor("z", **options).fit(X[train], X[train].sum(axis=1))
    assert shapes[-1] == (30, 30) and len(model.angles_) == 40
    assert model.plan_.circuits == 30 * 31 // 2

    batch = np.r_[0:5, 30:33, 30:33]
    predicted = model.predict(X[batch])
    assert shapes[-1] == (3, 30)
    np.testing.assert_allclose(predicted, [model.predict(X[[row]])[0] for row in batch], atol=1e-7)


def test_rows_in_tiny_units_are_not_taken_for_training_rows():
    model = qnb.QuantumSVC(raw_feature_vector(2), scale=None, C=100)
    labels = X[:, 0] > X[:, 1]
    expected = model.fit(X[:30], labels[:30]).decision_function(X[30:])
    actual = model.fit(1e-13 * X[:30], labels[:30]).decision_function(1e-13 * X[30:])
    np.testing.assert_allclose(actual, expected, atol=1e-2)
