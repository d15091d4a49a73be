import tracemalloc
from itertools import combinations, islice

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist

import qnb
from qnb.models.clustering import coresets
from qnb.models.clustering.coresets import METHODS, CentredRows, nearest

rng = np.random.default_rng(0)
LOPSIDED = np.concatenate([rng.normal(size=(280, 3)), rng.normal(8, 3, (20, 3))])


@pytest.mark.parametrize("method", ["bfl16", "oneshot", "uniform"])
def test_weighted_cost_is_unbiased(method):
    centres = np.array([[0, 1, 0], [4, 4, 4]])
    truth = [len(LOPSIDED), cdist(LOPSIDED, centres, "sqeuclidean").min(axis=1).sum()]
    drawn = coresets.draw(CentredRows(LOPSIDED), 20, method, np.random.default_rng(1))
    estimates = np.array(
        [
            (w.sum(), w @ cdist(p, centres, "sqeuclidean").min(axis=1))
            for p, w in islice(drawn, 4000)
        ]
    )
    error = estimates.std(axis=0) / np.sqrt(len(estimates))
    assert (abs(estimates.mean(axis=0) - truth) <= 4 * error + 1e-9).all()
    assert (error < 0.02 * np.array(truth)).all()


def test_bfl16_probabilities_follow_the_formula():
    rows = CentredRows(LOPSIDED)
    (seeds,) = coresets._seed(rows, np.array([2.0]), np.random.default_rng(2))
    squares = cdist(LOPSIDED, seeds, "sqeuclidean")
    d2, group = squares.min(axis=1), squares.argmin(axis=1)
    q = coresets._sensitivities(rows, "bfl16", np.random.default_rng(2))
    expected = d2 / (2 * d2.sum()) + 1 / (2 * 40 * np.bincount(group)[group])
    np.testing.assert_allclose(q / q.sum(), expected)


def test_seeds_are_drawn_in_proportion_to_a_power_of_the_distance():
    X, powers, rng = np.array([[0.0], [1], [3], [3]]), np.array([1.0, 2]), np.random.default_rng(0)
    rows = CentredRows(X)
    seeds = np.array([coresets._seed(rows, powers, rng)[..., 0] for _ in range(3000)])
    for pairs, p in zip(seeds.transpose(1, 0, 2), powers, strict=True):
        second = pairs[pairs[:, 0] == 3, 1]
        assert (second == 0).mean() == pytest.approx(3**p / (3**p + 2**p), abs=0.04)


@pytest.mark.parametrize("method", ["bfl16", "oneshot", "merged"])
def test_a_far_row_in_a_long_table_is_found(method):
    X = np.random.default_rng(0).normal(size=(40_000, 2))
    X[123] = 1e4
    assert qnb.coreset(X, 800, method=method, random_state=0)[0].max() == 1e4


def test_unit_weights_merge_as_in_scipy():
    points, weights = LOPSIDED.copy(), np.ones(len(LOPSIDED))
    coresets._ward(points, weights, 6)
    labels = fcluster(ward(LOPSIDED), 6, "maxclust")
    expected = pd.DataFrame(LOPSIDED).groupby(labels).mean().to_numpy()
    np.testing.assert_allclose(np.sort(points[weights > 0], axis=0), np.sort(expected, axis=0))


@pytest.mark.parametrize("seed", range(5))
def test_weighted_merging_agrees_with_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(15, 2)), rng.lognormal(0, 2, 15)

    def cost(group):
        mean = np.average(points[group], axis=0, weights=weights[group])
        return weights[group] @ ((points[group] - mean) ** 2).sum(axis=1)

    groups = [[i] for i in range(15)]
    while len(groups) > 4:
        a, b = min(combinations(groups, 2), key=lambda g: cost(g[0] + g[1]) - sum(map(cost, g)))
        groups = [group for group in groups if group not in (a, b)] + [a + b]
    expected = sorted(weights[group].sum() for group in groups)
    coresets._ward(points, weights, 4)
    np.testing.assert_allclose(np.sort(weights[weights > 0]), expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "X",
    [
        np.full((50, 3), 0.1),
        np.ones((1, 2)),
        np.array([[0.0], [1.0]]),
        np.tile(np.eye(3), (30, 1)),
        np.column_stack([np.arange(40), np.full(40, 7)]),
    ],
    ids=["identical", "one row", "two rows", "three distinct", "constant column"],
)
def test_degenerate_tables_are_ordinary(X, method):
    points, weights = qnb.coreset(X, 5, method=method, random_state=0)
    assert 1 <= len(np.unique(points, axis=0)) == len(weights) <= 5
    assert np.isfinite(weights).all() and (weights > 0).all()
    assert (points >= X.min(axis=0)).all() and (points <= X.max(axis=0)).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_frame_gives_the_same_coreset_and_is_left_alone(method):
    frame = pd.DataFrame(LOPSIDED, copy=True)
    first, second = (qnb.coreset(X, 5, method=method, random_state=3) for X in (LOPSIDED, frame))
    np.testing.assert_allclose(np.column_stack(first), np.column_stack(second))
    np.testing.assert_array_equal(frame, LOPSIDED)


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).random((200_000, 64), np.float32))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    qnb.coreset(X[:100], 5)
    tracemalloc.start()
    _, weights = qnb.coreset(X, 500, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert weights.sum() == pytest.approx(len(X), rel=0.1)


@pytest.mark.parametrize(
    ("X", "size", "method", "message"),
    [
        (LOPSIDED, 0, "bfl16", "size"),
        (LOPSIDED, 5, "bfl", "Did you mean 'bfl16'"),
        (LOPSIDED, 10**6, "merged", "at most 2,000"),
        ([[1, np.nan]], 1, "bfl16", "NaN"),
    ],
)
def test_bad_input_is_named(X, size, method, message):
    with pytest.raises(ValueError, match=message):
        qnb.coreset(X, size, method=method)


@pytest.mark.parametrize("shape", [(1, 1), (4501, 3), (700, 200)])
@pytest.mark.parametrize("order", "CF")
def test_nearest_agrees_with_scipy_far_from_the_origin(shape, order):
    rng = np.random.default_rng(0)
    X = np.asarray(1e9 + rng.normal(size=shape), order=order)
    centres = 1e9 + rng.normal(size=(7, shape[1]))
    labels, squares = nearest(CentredRows(X), centres)
    truth = cdist(X, centres, "sqeuclidean")
    np.testing.assert_array_equal(labels, truth.argmin(axis=1))
    np.testing.assert_allclose(squares, truth.min(axis=1))


def test_a_subset_has_its_own_mean():
    X = np.random.default_rng(0).integers(0, 256, (9000, 4), dtype=np.uint8)
    rows = CentredRows(X, np.arange(0, 9000, 3))
    np.testing.assert_allclose(rows.mean, X[::3].mean(axis=0))


def test_values_that_would_overflow_are_refused():
    with pytest.raises(ValueError, match="too large"):
        CentredRows(np.array([[1e200], [0.0]]))


@pytest.mark.parametrize("method", ["bfl16", "oneshot", "uniform"])
def test_cost_is_unbiased_with_sample_weight(method):
    rng = np.random.default_rng(0)
    weights = rng.lognormal(size=300) * (rng.random(300) < 0.8)
    centres = np.array([[0, 1, 0], [4, 4, 4]])
    expected = weights @ cdist(LOPSIDED, centres, "sqeuclidean").min(axis=1)
    points, actual_weights = qnb.coreset(
        LOPSIDED, 1e5, method=method, sample_weight=weights, random_state=0
    )
    actual = actual_weights @ cdist(points, centres, "sqeuclidean").min(axis=1)
    assert actual == pytest.approx(expected, rel=0.02)
    assert actual_weights.sum() == pytest.approx(weights.sum(), rel=0.02)
    assert cdist(points, LOPSIDED[weights == 0]).min() > 0


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1], r"shape \(3,\)"),
        ([1, -1, 1], "non-negative"),
        ([0, 0, 0], "not all zero"),
        ([1, np.nan, 1], "sample_weight contains NaN"),
        ([1e-200] * 3, "from 1e-50"),
    ],
)
def test_invalid_sample_weight_raises(weights, message):
    with pytest.raises(ValueError, match=message):
        qnb.coreset(np.eye(3), 2, sample_weight=weights)
