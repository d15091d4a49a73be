import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, minmax_scale
from sklearn.svm import SVC

import qnb

IRIS, IRIS_2 = qnb.load("iris"), qnb.load("iris_2")


def curves(models, X=IRIS_2.X, y=IRIS_2.y, **options):
    defaults = {"sizes": [6, 20], "repeats": 3, "random_state": 0, "progress": False}
    return qnb.learning_curves(models, X, y, **defaults | options)


@pytest.fixture
def spy():
    """A model that reads row numbers from its last column, and its log of (fit, rows scored)."""
    log = []

    class Spy(GaussianNB):
        def fit(self, X, y, groups=None):
            self.rows_, self.groups_ = X[:, -1].astype(int), groups
            return super().fit(X, y)

        def predict(self, X):
            if not np.array_equal(X[:, -1], self.rows_):
                log.append((self, X[:, -1].astype(int)))
            return super().predict(X)

    return Spy(), log


def test_the_table_equals_scikit_learns_metrics_on_the_same_rows(spy):
    model, log = spy
    rng = np.random.default_rng(0)
    y = rng.choice(["ill", "well"], 80, p=[0.3, 0.7])
    X = np.c_[rng.normal(y == "ill"), np.arange(80)]
    table = curves({"spy": model}, X, y).sort_values(["repeat", "size"])
    for row, (fitted, test) in zip(table.itertuples(), list(log), strict=True):
        truth, called = y[test] == "ill", fitted.predict(X[test]) == "ill"
        assert (row.positive, row.size, row.test_rows) == ("ill", len(fitted.rows_), 60)
        assert row.f1 == pytest.approx(metrics.f1_score(truth, called))
        assert [row.tn, row.fp, row.fn, row.tp] == list(
            metrics.confusion_matrix(truth, called).flat
        )
        scores = fitted.predict_proba(X[test])[:, 0]
        assert row.auc == pytest.approx(metrics.roc_auc_score(truth, scores))
        assert row.train_accuracy == fitted.score(X[fitted.rows_], y[fitted.rows_])
        assert row.positive_share == row.share_ill == np.mean(y[fitted.rows_] == "ill")


def test_models_share_their_draws_and_groups_stay_whole(spy):
    model, log = spy
    X, groups = np.c_[IRIS_2.X, np.arange(100)], np.arange(100) % 17
    curves({"a": model, "b": make_pipeline(model)}, X, groups=groups, sizes=[20], repeats=1)
    (a, test), (b, again) = log
    assert np.array_equal(a.rows_, b.rows_) and np.array_equal(test, again)
    assert not set(groups[a.rows_]) & set(groups[test])
    assert np.array_equal(pd.factorize(b.groups_)[0], pd.factorize(groups[b.rows_])[0])


def test_duplicates_give_a_memoriser_nothing():
    rng = np.random.default_rng(0)
    X, y = rng.random((100, 3)).repeat(10, axis=0), rng.integers(2, size=100).repeat(10)
    table = curves({"memory": KNeighborsClassifier(1)}, X, y, sizes=[500], repeats=10)
    assert table.accuracy.mean() == pytest.approx(0.5, abs=0.12)


def test_three_classes_are_rated_one_against_the_rest():
    table = curves({"svm": SVC()}, IRIS.X, IRIS.y)
    assert np.allclose(table.tpr, table.filter(like="tpr_").mean(axis=1))
    assert np.allclose(table.fpr, table.filter(like="fpr_").mean(axis=1))
    chosen = curves({"svm": SVC()}, IRIS.X, IRIS.y, positive="virginica")
    assert np.allclose(chosen[["tpr", "fpr"]], table[["tpr_virginica", "fpr_virginica"]])


@pytest.mark.parametrize(
    ("common", "rare", "given", "expected"),
    [("a", "b", None, "b"), ("b", "a", None, "a"), (1, 0, None, 1), (1, 0, "0", 0)],
)
def test_the_positive_class(common, rare, given, expected):
    table = curves({"svm": SVC()}, y=[common] * 70 + [rare] * 30, positive=given, repeats=1)
    assert set(table.positive) == {expected}


def test_six_rows_and_one_percent_positive():
    y = np.arange(300) < 3
    X = np.random.default_rng(0).normal(8 * y[:, None], size=(300, 2))
    table = curves({"q": qnb.QuantumSVC("z", class_weight="balanced")}, X, y, sizes=[6, 100])
    assert table.notna().all(axis=None)
    assert list(table.groupby("size").positive_share.max()) == [1 / 6, 0.01]
    assert table.auc.min() > 0.9


def test_a_blind_draw_may_lack_a_class():
    table = curves({"svm": SVC()}, IRIS.X, IRIS.y, sizes=[1, 2], stratify=False, repeats=6)
    assert np.allclose(table[table["size"] == 1][["balanced_accuracy", "auc"]], [1 / 3, 0.5])
    assert (table.tpr_setosa[table.share_setosa == 0] == 0).all()
    assert table.auc.max() > 0.6


@pytest.mark.slow
def test_unseeded_models_give_one_table_for_any_number_of_workers():
    models = {
        "trees": make_pipeline(ExtraTreesClassifier(2)),
        "shots": qnb.QuantumSVC("z", scale=1, C=1, shots=8),
        "shared": qnb.QuantumSVC("z", scale=None, C=1),
    }
    alone = curves(models)
    pd.testing.assert_frame_equal(alone, curves(models, n_jobs=2))
    assert not alone.equals(curves(models, random_state=1))
    assert not hasattr(models["shots"], "classes_") and models["shots"].random_state is None


def test_a_shared_gram_matrix_is_computed_once_and_changes_nothing(monkeypatch):
    calls, evaluate = [], qnb.QuantumKernel.evaluate
    monkeypatch.setattr(qnb.QuantumKernel, "evaluate", lambda *a: calls.append(1) or evaluate(*a))
    model, X = qnb.QuantumSVC("z_zz", scale=None), minmax_scale(IRIS.X) / 4
    shared = curves({"q": model}, X, IRIS.y, sizes=[9, 40])
    assert len(calls) == 1
    separate = curves({"q": make_pipeline(model)}, X, IRIS.y, sizes=[9, 40])
    pd.testing.assert_frame_equal(shared, separate, atol=2e-3)


def test_pipelines_see_column_names_text_and_gaps():
    heart = qnb.load("heart")
    X = heart.X.assign(ward=np.tile(["east", "west", "north"], 101)).set_axis(heart.y)
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["ward"]), remainder=SimpleImputer()
    )
    model = make_pipeline(columns, qnb.QuantumSVC("z", scale=1, C=1))
    assert curves({"z": model}, X, heart.y, sizes=[200]).accuracy.mean() > 0.72


def test_the_papers_wine_figures():
    wine = qnb.load("wine")
    models = {name: qnb.QuantumSVC(name, reps=2, scale=1, C=1) for name in ("z", "z_zz")}
    table = curves(models, wine.X, wine.y, sizes=[108], stratify=False, repeats=4)
    assert list(table.groupby("model").accuracy.mean()) == pytest.approx([0.971, 0.371], abs=0.06)


def test_the_progress_bar(capsys):
    curves({"svm": SVC()}, progress=True)
    assert "0/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": SVC()}, "must be a dict"),
        ({"models": {"line": LinearRegression()}, "y": np.arange(100) % 2}, "not a classifier"),
        ({"models": {"near": KNeighborsClassifier(9)}}, "'near', on 6 training rows"),
        ({"models": {"q": qnb.QuantumSVC("x", reps=1)}}, "'x' map with reps=1 is constant"),
        ({"sizes": [0.5]}, "whole numbers"),
        ({"sizes": 6}, "list of whole numbers"),
        ({"repeats": 0}, "repeats must"),
        ({"positive": "virginika"}, "virginica"),
        ({"y": None}, "needs a label"),
        ({"y": ["a", "b"] * 49 + ["a", None]}, "needs a label"),
        ({"y": np.linspace(0, 1, 100)}, "continuous"),
        ({"groups": [1, 2]}, "inconsistent"),
        ({"X": np.arange(100)}, "dense table"),
    ],
)
def test_bad_input_says_why(options, message):
    with pytest.raises(ValueError, match=message):
        curves(**{"models": {"linear": LogisticRegression()}} | options)


def test_a_subclass_is_fitted_with_its_dataframe_and_groups():
    calls = []

    class RecordingSVC(qnb.QuantumSVC):
        def fit(self, X, y, **options):
            calls.append((list(X.columns), len(options["groups"]), options["find_duplicates"]))
            return super().fit(X, y, **options)

    curves({"subclass": RecordingSVC("z", scale=None, C=1)}, repeats=1)
    assert calls == [(list(IRIS_2.X.columns), size, False) for size in (6, 20)]


def test_an_overridden_predict_is_called():
    class ConstantSVC(qnb.QuantumSVC):
        def predict(self, X):
            return self.classes_[np.zeros(len(X), int)]

    model = ConstantSVC("z", scale=None, C=1)
    table = curves({"subclass": model, "pipeline": make_pipeline(model)})
    assert (table.balanced_accuracy == 0.5).all()


@pytest.mark.parametrize(
    ("precomputed", "direct", "compute_matrix"),
    [
        (SVC(kernel="precomputed"), SVC(gamma=0.25), rbf_kernel),
        (make_pipeline(SVC(kernel="precomputed")), SVC(gamma=0.25), rbf_kernel),
        (GridSearchCV(SVC(kernel="precomputed"), {}, cv=2), SVC(gamma=0.25), rbf_kernel),
        (
            KNeighborsClassifier(1, metric="precomputed"),
            KNeighborsClassifier(1),
            euclidean_distances,
        ),
    ],
)
def test_a_precomputed_matrix_gives_the_same_table(precomputed, direct, compute_matrix):
    X = np.random.default_rng(0).normal(size=(60, 4)).repeat(2, axis=0)  # With duplicates.
    y = X[:, 0] > X[:, 1]
    actual = curves({"model": precomputed}, pd.DataFrame(compute_matrix(X)), y)
    pd.testing.assert_frame_equal(actual, curves({"model": direct}, X, y), atol=0.01)
    with pytest.raises(ValueError, match=r"must be square .*; got shape \(120, 4\)"):
        curves({"model": precomputed}, X, y)


def test_whole_floats_and_numpy_booleans_are_accepted():
    actual = curves(
        {"svm": SVC()}, sizes=np.array([6.0, 20.0]), repeats=3.0, test_size=30.0, stratify=np.True_
    )
    pd.testing.assert_frame_equal(actual, curves({"svm": SVC()}, test_size=30))
