import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

import qnb
from qnb.analysis.clusters import agreement, compare_clusterers, full_kmeans


def test_agreement_takes_the_best_matching():
    assert agreement([0, 0, 1, 1], [1, 1, 0, 0]) == 1
    assert agreement([0, 0, 0, 0], [1, 1, 1, 0]) == 0.75
    assert agreement([0, 0, 1, 1, 2], ["b", "b", "c", "a", "a"]) == 0.8


def test_the_yardstick_scores_perfectly_and_one_cluster_does_not():
    X = load_iris().data
    full = full_kmeans(X)
    models = {"full": KMeans(2, n_init=10), "one": KMeans(1), "qaoa": qnb.CoresetKMeans()}
    runs = compare_clusterers(models, {"iris": X}, {"iris": full}, repeats=2)
    means = runs.groupby("model")[["agreement", "rand", "cost"]].mean()
    assert means.loc["full"].tolist() == pytest.approx([1, 1, 1])
    scatter = 150 * X.var(axis=0).sum()
    assert means.loc["one"].tolist() == pytest.approx([97 / 150, 0, scatter / full.inertia_])
    assert runs.dropna().model.tolist() == ["qaoa", "qaoa"]
    assert runs.best_cut.min() > 1 / 16
