"""The quantile transform is chosen by cross-validation."""

import numpy as np
import pandas as pd
import pytest

from qnb.analysis.candidates import encoding
from tests.models_by_name import candidate


def make_lognormal_table(seed):
    """Return ten correlated normal columns, and their exponentials as a DataFrame."""
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 10)) + 0.2 * rng.normal(size=(300, 10))
    normal *= 1.5 / normal.std(axis=0)
    return normal, pd.DataFrame(np.exp(normal)).add_prefix("x")


@pytest.mark.parametrize("name", ["ridge regression", "parity regression"])
@pytest.mark.parametrize("seed", range(3))
def test_linear_target_on_skewed_columns_is_fitted_exactly(name, seed):
    _, X = make_lognormal_table(seed)
    y = X.sum(axis=1).to_numpy()
    model = candidate(name, continuous=True).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.99


def test_logistic_regression_uses_the_transform_only_where_it_helps():
    normal = np.random.default_rng(0).normal(size=(600, 3))
    X = pd.DataFrame(np.exp(2 * normal)).add_prefix("x")
    model = candidate("logistic regression")
    assert model.fit(X, (normal.sum(axis=1) > 0).astype(int)).encoder_.bent
    X = pd.DataFrame(np.exp(normal)).add_prefix("x")
    assert not model.fit(X, (X.sum(axis=1) > 7).astype(int)).encoder_.bent


@pytest.mark.parametrize("is_logarithmic", [False, True])
def test_quantum_and_rbf_kernels_get_the_same_components(is_logarithmic):
    normal, X = make_lognormal_table(0)
    y = normal[:, 0] if is_logarithmic else X.sum(axis=1).to_numpy()
    quantum, rbf = (
        candidate(name, continuous=True, qubits=4).encoding.fit(X, y=y)
        for name in ("product kernel", "RBF ridge")
    )
    assert bool(quantum.bent) == is_logarithmic
    np.testing.assert_array_equal(quantum(X), rbf(X))


def test_no_cross_validation_runs_without_a_skewed_column(monkeypatch):
    monkeypatch.delattr(encoding, "select_encoding")
    X = pd.DataFrame(np.random.default_rng(0).random((60, 3))).add_prefix("x")
    y = X["x0"].to_numpy()
    assert candidate("ridge regression", continuous=True).fit(X, y).score(X, y) > 0.99
