import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.datasets import load_iris, make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import qnb
from qnb.analysis.protocols import sound_scores
from qnb.data.discharge import FEATURES, PAIRS
from qnb.execution.backend import Backend
from qnb.models.kernels import svm
from tests.circuits import gram_by_qiskit

X, y = make_moons(120, noise=0.15, random_state=0)


@parametrize_with_checks(
    [qnb.QuantumSVC(), qnb.QuantumSVC(kernel="projected", C=10), qnb.RbfSVC(C=10)]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_is_an_svc_on_qiskits_gram_matrix():
    scaler, circuit = MinMaxScaler((0, 0.4)).fit(X[:40]), qnb.feature_map("z_zz", 2)
    gram = gram_by_qiskit(circuit, scaler.transform(X), scaler.transform(X[:40]))
    options = {"C": 3, "class_weight": {0: 1, 1: 5}}
    expected = SVC(kernel="precomputed", **options).fit(gram[:40], y[:40]).decision_function(gram)
    model = qnb.QuantumSVC(scale=0.4, **options).fit(X[:40], y[:40])
    np.testing.assert_allclose(model.decision_function(X), expected, atol=5e-3)
    np.testing.assert_allclose(model.decision_function(X[:40]), expected[:40], atol=5e-3)


def test_the_l2_margin_minimises_weighted_squared_slack():
    model = qnb.QuantumSVC(scale=0.5, C=2, margin="l2", class_weight={0: 1, 1: 6}).fit(
        X[:20], y[:20]
    )
    values, vectors = np.linalg.eigh(model.kernel_.evaluate(model.angles_))
    features = np.c_[vectors * np.sqrt(values.clip(0)), np.ones(20)]
    signs, costs = 2 * y[:20] - 1, 2 * np.where(y[:20], 6, 1)

    def primal(w):
        return w[:-1] @ w[:-1] / 2 + costs @ (1 - signs * (features @ w)).clip(0) ** 2

    expected = features @ minimize(primal, np.zeros(21)).x
    np.testing.assert_allclose(model.decision_function(X[:20]), expected, atol=5e-3)


def test_tuning_takes_one_gram_matrix_a_scale_and_keeps_groups_whole(monkeypatch):
    grams, folds, overlaps, validate = [], [], Backend.overlaps, svm.Svm.cross_validate
    monkeypatch.setattr(Backend, "overlaps", lambda *a, **k: grams.append(1) or overlaps(*a, **k))
    monkeypatch.setattr(svm.Svm, "cross_validate", lambda *a: folds.append(a[3]) or validate(*a))
    model = qnb.QuantumSVC().fit(X, X[:, 0] > 0.5, groups=np.arange(120) // 3)
    assert len(grams) == model.cv_results_["scale"].nunique() + 1
    assert (folds[0].reshape(40, 3) == folds[0][::3, None]).all()


@pytest.mark.parametrize("scale", [2, np.pi, None])
@pytest.mark.parametrize("reps", [1, 2])
def test_a_rough_kernel_is_found_where_it_made_the_labels(scale, reps):
    rng = np.random.default_rng(0)
    angles = rng.random((900, 2)) * (scale or 5)
    kernel = qnb.QuantumKernel(qnb.feature_map("z_zz", 2, reps=reps))
    values = kernel.evaluate(angles, angles[:20]) @ rng.normal(size=20)
    labels = values > np.median(values)
    model = qnb.QuantumSVC().fit(angles[:300], labels[:300])
    assert model.score(angles[300:], labels[300:]) > 0.9


@pytest.mark.parametrize(("width", "name"), [(1, "z"), (2, "z_zz"), (10, "z_zz"), (100, "z")])
def test_the_automatic_map(width, name):
    rows = np.random.default_rng(0).normal(y[:20, None], 0.1, (20, width))
    model = qnb.QuantumSVC().fit(rows, y[:20])
    assert (model.feature_map_, model.score(rows + 0.01, y[:20])) == (name, 1)


def test_a_column_that_was_constant_in_training_is_ignored():
    model = qnb.QuantumSVC().fit(np.c_[X, np.zeros(120)], y)
    assert model.score(np.c_[X, np.full(120, 1e3)], y) > 0.9


@pytest.mark.parametrize("sizes", [(10, 10, 1), (30, 1), (1, 1)])
def test_a_class_of_one_row_is_still_learned(sizes):
    labels = np.repeat(range(len(sizes)), sizes)
    rows = np.random.default_rng(0).normal(10 * labels[:, None], 1, (len(labels), 2))
    assert qnb.QuantumSVC().fit(rows, labels).score(rows + 0.1, labels) == 1


def test_tuning_allows_for_shots():
    rows, labels = load_iris(return_X_y=True)
    model = qnb.QuantumSVC(shots=128, random_state=0).fit(rows[::2], labels[::2])
    assert model.scale_ >= 0.03
    assert model.score(rows[1::2], labels[1::2]) > 0.88


@pytest.mark.parametrize("kernel", ["fidelity", "projected"])
@pytest.mark.parametrize("backend", ["aer", "fake_manila", "runtime:fake_manila"])
def test_a_simulated_fit_predicts_on_another_backend(kernel, backend):
    model = qnb.QuantumSVC(scale=0.5, C=1, kernel=kernel, random_state=0).fit(X[:12], y[:12])
    exact = model.decision_function(X[12:16])
    there = model.with_backend(backend, shots=1024).decision_function(X[12:16])
    assert 1e-6 < abs(there - exact).max() < 0.25
    np.testing.assert_array_equal(model.decision_function(X[12:16]), exact)


def test_a_model_that_shots_would_drown_is_tuned_again_and_a_sturdy_one_is_kept():
    rows = np.random.default_rng(0).random((300, 2))
    labels = rows[:, 0] > rows[:, 1]
    model = qnb.QuantumSVC("z", scale=0.1, random_state=0).fit(rows[:150], labels[:150])
    kept, again = (model.with_backend("ideal", 1024, retune=retune) for retune in (False, True))
    assert again.C_ < kept.C_ == model.C_
    assert again.score(rows[150:], labels[150:]) > kept.score(rows[150:], labels[150:]) + 0.05
    sturdy = model.with_backend("ideal", 10**10)
    assert sturdy.fitted_.solution.predictor is model.fitted_.solution.predictor


@pytest.mark.slow
def test_a_device_model_survives_clone_grid_search_and_a_new_process(tmp_path):
    model = qnb.QuantumSVC(backend=qnb.backend("fake_manila"), shots=1024, random_state=0)
    search = GridSearchCV(clone(model), {"scale": [0.01, 0.5]}, cv=2, n_jobs=2).fit(X[:80], y[:80])
    assert search.best_params_ == {"scale": 0.5}
    (tmp_path / "model").write_bytes(pickle.dumps((search.best_estimator_, X[80:])))
    code = "import pickle; m, X = pickle.load(open('model', 'rb')); print(m.predict(X).tolist())"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == str(search.predict(X[80:]).tolist())


def test_a_shared_gram_matrix_changes_nothing_and_is_refused_where_it_would_leak():
    model = qnb.QuantumSVC(scale=None, C=5)
    shared, rows = model.on_shared_gram(X / 5)
    expected = model.fit(X[:50] / 5, y[:50]).decision_function(X[50:] / 5)
    scores = clone(shared).fit(rows[:50], y[:50]).decision_function(rows[50:])
    np.testing.assert_allclose(scores, expected, atol=5e-3)
    for leak in ({"scale": 1}, {"shots": 10}, {"kernel": "projected"}):
        assert clone(model).set_params(**leak).on_shared_gram(X) is None


def test_bad_input_is_refused_with_its_cause():
    for options, rows, labels, message in [
        ({"margin": "l3"}, X, y, "margin"),
        ({"scale": -1}, X, y, "scale"),
        ({"shots": 0.5}, X, y, "shots"),
        ({}, X, 0 * y, "only one class"),
        ({}, np.zeros((30_000, 2)), np.arange(30_000) % 2, "landmarks"),
        ({"backend": "fake_manila"}, np.tile(X, 3), y, "fake_manila has only 5"),
        ({"feature_map": qnb.feature_map("z", 3)}, X, y, "2 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            qnb.QuantumSVC(**options).fit(rows, labels)


@pytest.mark.parametrize("pair", PAIRS)
def test_defaults_on_the_discharge_tables(real_data, pair):
    data = qnb.load(pair)
    scores = sound_scores(
        {"q": qnb.QuantumSVC()}, data.X[FEATURES], data.y, data.groups, test_size=0.8, splits=20
    )
    assert scores["q"].mean() >= 0.985


@pytest.mark.parametrize("bits", [3, 4, 5])
def test_parity_bits_are_learned(bits):
    X = np.random.default_rng(bits).integers(2, size=(500, bits))
    y = X.sum(axis=1) % 2
    assert (
        qnb.RbfSVC().fit(X[:300], y[:300], groups=np.arange(300) // 10).score(X[300:], y[300:]) == 1
    )


def test_reps_and_entanglement_are_honoured_or_refused():
    X = np.random.default_rng(0).normal(size=(20, 12))
    y = X[:, 0] > 0
    model = qnb.QuantumSVC(entanglement="linear", scale=1, C=1).fit(X, y)
    assert model.kernel_.feature_map.num_nonlocal_gates() == 2 * 11
    own = qnb.feature_map("z", 12)
    for wrong in ("z", {"entanglement": "linear"}), (own, {"reps": 2}):
        with pytest.raises(ValueError, match="entangle"):
            qnb.QuantumSVC(wrong[0], **wrong[1]).fit(X, y)


def test_the_default_search_takes_a_scale_that_bends_round_half_moons():
    scores = []
    for seed in range(10):
        X, y = make_moons(400, noise=0.22, random_state=seed)
        scores.append(
            qnb.QuantumSVC(random_state=seed).fit(X[:100], y[:100]).score(X[100:], y[100:])
        )
    assert np.mean(scores) > 0.9  # A straight boundary scores about 0.86.
