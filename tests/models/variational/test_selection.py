import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import qnb


@pytest.mark.parametrize("feature_count", [3, 8])
def test_rare_class_matches_logistic_regression(feature_count):
    def draw_sample(class_counts, seed):
        y = np.repeat([0, 1], class_counts)
        noise = np.random.default_rng(seed).normal(size=(len(y), feature_count))
        return noise + 1.5 * np.eye(2, feature_count)[y], y

    X_test, y_test = draw_sample([1000, 1000], 0)

    def compute_mean_score(estimator):
        samples = (draw_sample([230, 12], seed) for seed in range(1, 5))
        models = (estimator(class_weight="balanced").fit(*sample) for sample in samples)
        return np.mean([balanced_accuracy_score(y_test, model.predict(X_test)) for model in models])

    expected = compute_mean_score(LogisticRegression)
    assert compute_mean_score(qnb.VariationalClassifier) > expected - 0.03


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options", [{"optimizer": "spsa"}, {"train_scales": False, "n_starts": 2}], ids=str
)
def test_separates_collinear_classes(options, seed):
    centers = [[0, 0], [3, 3], [6, 6], [9, 9]]
    X, y = make_blobs(400, centers=centers, cluster_std=0.6, random_state=seed)
    model = qnb.VariationalClassifier(random_state=seed, **options).fit(X[:80], y[:80])
    assert model.score(X[80:], y[80:]) >= 0.95


def test_linear_boundary_on_skewed_columns_skips_the_quantile_transform():
    X = np.random.default_rng(7).lognormal(size=(1500, 6))
    y = X @ [1, 2, 3, 1, 2, 3] > 22
    model = qnb.VariationalClassifier().fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.95


@pytest.mark.parametrize("is_log_linear", [False, True])
@pytest.mark.parametrize("train_scales", [False, True])
def test_weights_restore_the_selected_scaling(is_log_linear, train_scales):
    X = np.random.default_rng(0).lognormal(sigma=1.2, size=(200, 3))
    target = (np.log(X) if is_log_linear else X).sum(axis=1)
    y = target > np.quantile(target, 0.75)
    model = qnb.VariationalClassifier(train_scales=train_scales, n_starts=1, random_state=1)
    model.fit(X, y)
    restored = qnb.VariationalClassifier(
        train_scales=train_scales, initial_weights=model.weights_, max_iter=0
    )
    np.testing.assert_allclose(restored.fit(X, y).predict_proba(X), model.predict_proba(X))
