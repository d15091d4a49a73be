"""Scores for a clustering, against k-means on all the rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from ..parallel.tasks import spread
from ..refusals import Whole, check

# Table 2 of the coreset paper: mean agreement at size 5.
PAPER = pd.DataFrame(
    {
        "linnerud": [0.94, 0.97, 0.95, 0.99],
        "iris": [0.92, 0.994, 0.94, 0.992],
        "wine": [0.918, 0.976, 0.9, 0.976],
        "boston": [0.923, 0.999, 0.94, 1.0],
        "breast_cancer": [0.921, 0.976, 0.917, 0.968],
        "epilepsy": [0.916, 0.959, 0.924, 0.958],
    },
    index=["bfl16, quantum", "bfl16, classical", "oneshot, quantum", "oneshot, classical"],
).T


def agreement(labels: ArrayLike, others: ArrayLike) -> float:
    """The share of rows on which two clusterings agree, under the best matching of labels."""
    table = contingency_matrix(labels, others)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def full_kmeans(X: ArrayLike, n_clusters: int = 2) -> KMeans:
    """The yardstick: k-means on all the rows, as the best of ten fixed starts."""
    n_clusters = check("n_clusters", n_clusters, Whole(1))
    return KMeans(n_clusters, n_init=10, random_state=0).fit(X)


def cluster_scores(model: BaseEstimator, reference: KMeans) -> dict[str, float]:
    """A fitted clusterer's agreement with ``reference``, adjusted Rand index and relative cost.

    For QAOA, ``best_cut`` is the probability that its first circuit puts on the best cut.
    """
    scores = {
        "agreement": agreement(model.labels_, reference.labels_),
        "rand": adjusted_rand_score(model.labels_, reference.labels_),
        "cost": model.inertia_ / reference.inertia_ if reference.inertia_ else np.nan,
    }
    splits = getattr(model, "splits_", None)
    if splits and splits[0].probabilities is not None:
        scores["best_cut"] = splits[0].best_cut_probability
    return scores


def compare_clusterers(
    models: Mapping[Any, BaseEstimator],
    tables: Mapping[str, ArrayLike],
    references: Mapping[str, KMeans],
    *,
    repeats: int = 10,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """``cluster_scores`` for each table, model and repeat. All models meet the same seeds."""
    repeats = check("repeats", repeats, Whole(1))
    seeds = np.random.default_rng(random_state).integers(2**31, size=repeats).tolist()
    pairs = [(data, name) for data in tables for name in models]
    tasks = [(models[name], tables[data], references[data], seeds) for data, name in pairs]
    runs = spread(_repeat, tasks, n_jobs=n_jobs)
    return pd.DataFrame(
        {"data": data, "model": name, "repeat": repeat, **scores}
        for (data, name), run in zip(pairs, runs, strict=True)
        for repeat, scores in enumerate(run)
    )


def _repeat(
    model: BaseEstimator, X: ArrayLike, reference: KMeans, seeds: list[int]
) -> list[dict[str, float]]:
    fits = (clone(model).set_params(random_state=seed).fit(X) for seed in seeds)
    return [cluster_scores(fit, reference) for fit in fits]
