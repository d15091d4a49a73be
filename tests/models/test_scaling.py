import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler

import qnb
from qnb.models.scaling import UnitRange

MODELS = [qnb.QuantumSVC, qnb.RbfSVC, qnb.VariationalClassifier]


def spoilt(kind, rng):
    X = rng.normal(size=(400, 3))
    y = X[:, 1] > 0
    if kind == "stray":
        X[rng.integers(150), 1] = rng.choice([-1e9, -9999, 99])
    elif kind == "stray flag":
        X[:, 1] = np.where(np.arange(400) == 3, 999, y)
    elif kind == "heavy tails":
        X = np.exp(3 * X)
    elif kind == "far":
        X[150:, 1] = np.sign(X[150:, 1]) * rng.choice([5, 10, 1e3], 250)
    return X, y


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", ["stray", "stray flag", "heavy tails", "far"])
def test_real_columns_do_not_break_a_default_model(kind, model):
    tables = (spoilt(kind, np.random.default_rng(seed)) for seed in range(3))
    assert (
        np.mean([model().fit(X[:150], y[:150]).score(X[150:], y[150:]) for X, y in tables]) > 0.95
    )


@pytest.mark.parametrize("seed", range(10))
def test_robust_scaling_keeps_order_and_range_in_any_units(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((rng.integers(2, 200), 2))
    new = np.sort(rng.standard_cauchy((500, 2)) * 10, axis=0)
    angles = UnitRange.of(X, robust=True).angles(new, 1)
    assert (np.diff(angles, axis=0) >= 0).all()
    assert angles.min() >= 0 and angles.max() <= 1 + 1e-12
    rescaled = UnitRange.of(1e3 * X + 7, robust=True).angles(1e3 * new + 7, 1)
    np.testing.assert_allclose(rescaled, angles, atol=1e-9)


def test_ordinary_columns_and_fixed_scales_get_plain_min_max():
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X[:, 0] > 0
    auto = qnb.RbfSVC().fit(X, y)
    np.testing.assert_allclose(auto.angles_, MinMaxScaler().fit_transform(X) * auto.scale_)
    X[0, 0] = 999
    np.testing.assert_allclose(
        qnb.RbfSVC(scale=1).fit(X, y).angles_, MinMaxScaler().fit_transform(X)
    )
    auto.fit(X, y)
    fixed = qnb.RbfSVC(scale=auto.scale_, C=auto.C_, scaling="robust").fit(X, y)
    np.testing.assert_allclose(fixed.decision_function(X + 0.1), auto.decision_function(X + 0.1))
