import numpy as np
import pytest
from scipy.stats import sem
from sklearn import datasets
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import qnb
from qnb.models.estimator import Examples
from qnb.models.kernels import ridge
from qnb.models.kernels.gram import gaussian
from qnb.models.mitigation import repair

PROBLEMS = {
    "diabetes": datasets.load_diabetes(return_X_y=True),
    "friedman1": datasets.make_friedman1(500, noise=1, random_state=0),
    "friedman2": datasets.make_friedman2(500, noise=100, random_state=0),
    "friedman3": datasets.make_friedman3(500, noise=0.1, random_state=0),
}


@parametrize_with_checks([qnb.QuantumRegressor(), qnb.RbfRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_closed_form_is_leaving_each_group_out():
    rng = np.random.default_rng(0)
    X, y, unit = rng.random((40, 2)), rng.normal(size=40), rng.integers(15, size=40)
    gram, y = gaussian(X, X, 5), y - y.mean()
    for alpha, score, error in ridge.held_out(gram, y[:, None], unit, [1, 0.01]):
        model = KernelRidge(alpha, kernel="precomputed")
        predicted = cross_val_predict(model, gram, y, groups=unit, cv=LeaveOneGroupOut())
        assert score == pytest.approx(r2_score(y, predicted))
        assert error == pytest.approx(sem((y - predicted) ** 2, ddof=0) / y.var() / np.sqrt(2))


def test_a_noisy_matrix_trains_repaired_and_is_tested_as_measured():
    rng = np.random.default_rng(0)
    X, y, groups = rng.random((40, 2)), rng.normal(size=40), rng.integers(15, size=40)
    noise = np.triu(rng.normal(0, 0.01, (40, 40)), 1)
    measured = gaussian(X, X) + noise + noise.T
    gram = repair(measured)
    ((alpha, score, _),) = ridge.held_out(gram, y[:, None], groups, [0.3, 1e-6], measured)
    errors = np.empty(40)
    for train, test in LeaveOneGroupOut().split(X, y, groups):
        model = KernelRidge(alpha, kernel="precomputed").fit(gram[np.ix_(train, train)], y[train])
        errors[test] = y[test] - model.predict(measured[np.ix_(test, train)])
    assert score == pytest.approx(1 - errors @ errors / (y @ y))


@pytest.mark.parametrize(
    "gamma, alpha, iterates", [(1, 0.1, True), (0.1, 1e-6, True), (3000, 1e-3, False)]
)
def test_many_rows_get_the_exact_solution(gamma, alpha, iterates, monkeypatch):
    monkeypatch.setattr(ridge, "DIRECT_ROWS", 1000)
    rng = np.random.default_rng(0)
    X, weights = rng.random((1600, 2)), rng.integers(1, 5, 1500)
    y = np.sin(5 * X[:1500, 0]) + 0.1 * rng.normal(size=1500)
    gram, new = np.split(gaussian(X, X[:1500], gamma), [1500])
    assert (ridge._by_iteration(gram, y, alpha / weights) is not None) == iterates
    mean = np.average(y, weights=weights)
    expected = KernelRidge(alpha, kernel="precomputed").fit(gram, y - mean, weights)
    examples = Examples(X=X[:1500], y=y, weights=weights, groups=None)
    ours = ridge.Ridge(alpha).solve(gram, examples, {"alpha": alpha}).scores(new)
    np.testing.assert_allclose(ours, expected.predict(new) + mean, atol=1e-6)


@pytest.mark.parametrize("name", PROBLEMS)
def test_it_is_level_with_a_tuned_kernel_ridge(name):
    X, y = PROBLEMS[name]
    y = y - y[:300].mean()
    grid = {"alpha": np.logspace(-4, 1, 6), "gamma": np.logspace(-3, 0, 7)}
    rival = make_pipeline(StandardScaler(), GridSearchCV(KernelRidge(kernel="rbf"), grid))
    best, *ours = (
        model.fit(X[:300], y[:300]).score(X[300:], y[300:])
        for model in (rival, qnb.QuantumRegressor(), qnb.RbfRegressor())
    )
    assert min(ours) > best - 0.02


@pytest.mark.parametrize(
    "options",
    [{"landmarks": 40}, {"shots": 4096}, {"backend": "fake_manila"}, {"kernel": "projected"}],
    ids=str,
)
def test_it_runs_with_landmarks_shots_and_noise(options):
    X = np.random.default_rng(0).random((200, 2))
    y = 100 + np.sin(3 * X[:, 0]) + X[:, 1]
    model = qnb.QuantumRegressor(random_state=0, **options).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.9
    assert model.with_backend("ideal", 4096).score(X[100:], y[100:]) > 0.85
