"""The one fit: any solver goes with any kernel, basis, plan and backend."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import train_test_split

import qnb
from qnb.analysis.prediction import scorers
from qnb.models.kernels.families import KernelFamily
from qnb.models.kernels.gram import Kernel
from qnb.models.kernels.solvers import ClassificationSolver, Linear

X, X_test, y, y_test = train_test_split(
    *make_blobs(80, centers=[[0, 0], [4, 4]], random_state=0), random_state=0
)


class LaplaceKernel(Kernel):
    def evaluate(self, X, Y=None):
        return np.exp(-cdist(X, X if Y is None else Y, "cityblock"))


class LaplaceFamily(KernelFamily):
    scales = (0.3, 1.0, 3.0)

    def kernel(self, angles, setting, seed):
        return LaplaceKernel()


class LaplaceSVC(qnb.RbfSVC):
    def _family(self, n_features, columns):
        return LaplaceFamily()


class ClassMeans(ClassificationSolver):
    """Of two classes, the one whose rows have the larger mean kernel value."""

    def solve(self, gram, examples, setting):
        totals = np.bincount(examples.y, examples.weights)
        return Linear((2 * examples.y - 1) * examples.weights / totals[examples.y], 0.0)

    def solve_features(self, features, examples, setting):
        return Linear(features.T @ self.solve(None, examples, setting).weights, 0.0)

    def cross_validate(self, kernels, examples, folds):
        lines = []
        for kernel in kernels:
            others = kernel.held_out * (folds[:, None] != folds)
            predicted = self.solve(kernel.gram, examples, kernel.setting).scores(others) > 0
            score = np.average(predicted == examples.y, weights=examples.weights)
            lines.append(kernel.setting | {"score": score})
        return lines


class QuantumMeans(qnb.QuantumSVC):
    def _solver(self):
        return ClassMeans()


def smooth(rows, noise, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 3))
    return X, np.sin(3 * X[:, 0]) + X[:, 1] ** 2 + rng.normal(0, noise, rows)


@pytest.mark.parametrize("landmarks", [None, 15])
def test_a_new_kernel_is_tuned_and_is_not_saved_as_another(landmarks):
    model = LaplaceSVC(landmarks=landmarks).fit(X, y)
    assert set(model.cv_results_["scale"]) == {0.3, 1, 3}
    assert model.score(X_test, y_test) > 0.9
    with pytest.raises(ValueError, match="LaplaceSVC cannot be saved"):
        scorers.export(model)
    with pytest.raises(ValueError, match="LaplaceFamily has none"):
        model.set_params(scale="learn").fit(X, y)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"landmarks": 15},
        {"kernel": "projected"},
        {"measurement": "states", "shots": 256},
        {"backend": "depolarizing:0.01", "device_seconds": 300},
    ],
    ids=str,
)
def test_a_new_solver_gets_every_option(options):
    model = QuantumMeans("z", random_state=0, **options).fit(X, y)
    assert model.score(X_test, y_test) > 0.9
    assert model.with_backend("ideal", 1024).score(X_test, y_test) > 0.9
    assert scorers.export(model)["weights"].shape == (len(model.angles_), 1)


def test_a_mistake_in_a_new_solver_or_kernel_is_named(monkeypatch):
    with pytest.raises(ValueError, match=r"must have shape \(60, 3\), but ClassMeans"):
        QuantumMeans().fit(X, np.arange(60) % 3).predict(X)
    monkeypatch.setattr(ClassMeans, "penalty", {"C": "auto"})
    with pytest.raises(ValueError, match=r"ClassMeans\.cross_validate must hold 'C'"):
        QuantumMeans().fit(X, y)
    monkeypatch.setattr(QuantumMeans, "_family", LaplaceSVC._family)
    with pytest.raises(TypeError, match="Derive QuantumMeans from RbfSVC"):
        QuantumMeans().fit(X, y)


@pytest.mark.parametrize("name", ["scale_", "C_", "kernel_", "plan_", "cv_results_"])
def test_a_fitted_attribute_asks_for_a_fit(name):
    with pytest.raises(NotFittedError, match="QuantumSVC instance is not fitted"):
        getattr(qnb.QuantumSVC(), name)


def test_a_classifier_with_landmarks_is_tuned_again_for_shots():
    X, X_test, y, y_test = train_test_split(*load_iris(return_X_y=True), random_state=0)
    model = qnb.QuantumSVC(landmarks=50, random_state=0).fit(X, y)
    assert model.with_backend("ideal", 4096).score(X_test, y_test) > 0.9


@pytest.mark.parametrize("backend", ["ideal", "fake_manila"])
@pytest.mark.parametrize("options", [{"landmarks": 40}, {"scale": 0.3, "alpha": 1e-3}], ids=str)
def test_a_moved_regressor_is_solved_again_for_shots(options, backend):
    model = qnb.QuantumRegressor(random_state=0, **options).fit(*smooth(150, 0.05, 0))
    assert model.with_backend(backend, 4096).score(*smooth(100, 0, 1)) > 0.85


@pytest.mark.parametrize("mitigate", [True, False])
def test_a_penalty_that_shots_would_outweigh_is_raised(mitigate):
    model = qnb.QuantumRegressor(scale=0.3, alpha=1e-3, mitigate=mitigate, random_state=0)
    assert model.fit(*smooth(100, 0.05, 0)).alpha_ == 1e-3
    assert model.set_params(shots=4096).fit(*smooth(100, 0.05, 0)).alpha_ > 0.01
    assert model.score(*smooth(100, 0, 1)) > 0.85


@pytest.mark.parametrize("options", [{"kernel": "projected"}, {"measurement": "states"}], ids=str)
def test_a_model_of_measured_states_can_be_moved_again_and_again(options):
    X, y = smooth(60, 0, 0)
    model = qnb.QuantumRegressor("z", backend="fake_manila", random_state=0, **options).fit(X, y)
    for backend, shots in ("fake_manila", 1024), ("ideal", None), ("depolarizing:0.05", 4096):
        model = model.with_backend(backend, shots)
        assert model.score(*smooth(100, 0, 1)) > 0.85


def test_a_move_to_the_same_noise_keeps_the_coefficients():
    model = qnb.QuantumRegressor(backend="fake_manila", shots=256).fit(*smooth(30, 0.05, 0))
    moved = model.with_backend("fake_manila", 256)
    assert moved.fitted_.solution.predictor is model.fitted_.solution.predictor


@pytest.mark.parametrize("reps", [1, 2])
@pytest.mark.parametrize("C", [100, "auto"])
def test_automatic_reps_are_searched_whatever_else_is_fixed(reps, C):
    rng = np.random.default_rng(0)
    X = rng.random((150, 2)) * 2
    values = qnb.QuantumKernel(qnb.feature_map("z_zz", 2, reps=reps))(X, X[:9]) @ rng.normal(size=9)
    model = qnb.QuantumSVC("z_zz", reps="auto", scale=None, C=C)
    assert model.fit(X, values > np.median(values)).reps_ == reps
    assert model.on_shared_gram(X) is None


@pytest.mark.parametrize("scale", ["auto", "learn"])
@pytest.mark.parametrize("twin", [np.float32, lambda X: X.round(3)], ids=["float32", "rounded"])
def test_nearly_equal_rows_give_the_model_of_duplicates(twin, scale):
    X, y = smooth(50, 0.2, 3)
    scores = [
        qnb.RbfRegressor(scale=scale)
        .fit(np.r_[X, copied(X[:20])], np.r_[y, copied(y[:20])])
        .score(*smooth(100, 0, 1))
        for copied in (np.copy, twin)
    ]
    assert scores[0] > 0.85
    assert scores[1] == pytest.approx(scores[0], abs=0.01)


@pytest.mark.parametrize(
    "model",
    [qnb.QuantumSVC(), qnb.RbfRegressor(scale="learn"), qnb.VariationalClassifier(max_iter=8)],
    ids=str,
)
def test_a_common_factor_in_the_weights_changes_nothing(model):
    def scores(weights):
        model.fit(X, y, sample_weight=weights)
        return getattr(model, "decision_function", model.predict)(X_test)

    np.testing.assert_allclose(scores(np.full(60, 1 / 60)), scores(None), atol=5e-3)
    uneven = np.random.default_rng(0).random(60)
    np.testing.assert_allclose(scores(1e-6 * uneven), scores(1e3 * uneven), atol=5e-3)


@pytest.mark.parametrize("blank", [None, "", " ", "n/a", pd.NA, np.nan])
def test_a_blank_in_a_regression_target_is_named(blank):
    with pytest.raises(ValueError, match=r"blank|NaN"):
        qnb.RbfRegressor().fit(X, np.array([*y[1:], blank], object))


@pytest.mark.parametrize("groups", [None, [f"Ward-{k % 9}" for k in range(60)]])
@pytest.mark.parametrize(
    "model", [qnb.QuantumSVC("z", scale=1, C=1), qnb.QuantumRegressor("z", scale=1, alpha=0.1)]
)
def test_a_plan_needs_nothing_else_to_be_open(model, groups):
    model.set_params(device_seconds=300, random_state=0).fit(X, y, groups=groups)
    assert model.plan_.seconds <= 300
    assert model.score(X_test, y_test) > 0.7


def test_a_pickle_with_landmarks_holds_no_raw_row_or_group_name():
    groups = [f"Ward-{k % 9}" for k in range(60)]
    stored = pickle.dumps(qnb.QuantumSVC(landmarks=15).fit(X, y, groups=groups))
    assert b"Ward-" not in stored
    assert sum(value.tobytes() in stored for value in X.ravel()) <= 4  # The columns' ends.
