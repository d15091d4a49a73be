from itertools import product

import numpy as np
import pandas as pd
import pytest

import qnb
from qnb import splits
from qnb._duplicates import duplicates, snapped


def test_duplicates_join_groups_however_indirectly():
    X = np.array([[0.0], [-0.0], [1], [2], [3], [4], [5], [6], [7]])
    group = splits.group_numbers(X, np.zeros(9), ["a", "b", "b", "c", None, "", "", " ", " "])
    assert len(set(group[:3])) == 1
    assert len(set(group)) == 7


def discrete(kind, rng):
    bits = rng.integers(2, size=(300, rng.integers(2, 9)))
    return {
        "bits": bits,
        "one column": rng.integers(5, size=(300, 1)),
        "with a total": np.c_[bits, bits.sum(axis=1)],
        "one-hot": np.hstack([np.eye(3)[rng.integers(3, size=300)] for _ in range(3)]),
        "ratings": rng.integers(1, 6, size=(300, 3)),
    }[kind]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["bits", "one column", "with a total", "one-hot", "ratings"])
def test_rows_that_are_equal_by_chance_are_not_duplicates(kind, seed):
    X = discrete(kind, np.random.default_rng(seed))
    assert len(set(duplicates(X, X[:, :2].sum(axis=1) % 2))) == len(X)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("numbers, flags", [(1, 0), (1, 3), (3, 0), (0, 12), (0, 40), (5, 8)])
def test_copied_rows_are_found(numbers, flags, seed):
    rng = np.random.default_rng(seed)
    rows = np.c_[rng.normal(size=(100, numbers)), rng.integers(2, size=(100, flags))]
    source = rng.permutation(np.arange(100).repeat(rng.integers(1, 6, 100)))
    copy = duplicates(rows[source], source % 2)
    assert all(len(set(copy[source == k])) == 1 for k in range(100))


@pytest.mark.parametrize("width", [1, 3, 30])
@pytest.mark.parametrize("twins", [4, 100])
@pytest.mark.parametrize("twin", [np.float32, lambda X: X.round(7)], ids=["float32", "rounded"])
def test_nearly_equal_rows_are_duplicates_in_any_units(width, twins, twin):
    rng = np.random.default_rng(width)
    X = rng.normal(size=(100, width))
    table = pd.DataFrame(np.r_[X, twin(X[:twins])] * 10.0 ** rng.integers(-9, 9, width))
    table["site"], table["blank"] = "north", np.nan
    groups = splits.group_numbers(table, np.zeros(len(table)))
    np.testing.assert_array_equal(groups[100:], groups[:twins])
    assert len(set(groups)) > 85


@pytest.mark.parametrize("width", [1, 2, 5])
def test_independent_rows_and_tight_clusters_are_left_alone(width):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y = np.arange(200) % 2
        for X in rng.lognormal(size=(200, width)), rng.normal(y[:, None], 1e-3, (200, width)):
            assert len(set(splits.group_numbers(X, y))) == 200


def test_the_heart_table_copied_to_1025_rows_is_caught():
    heart = qnb.load("heart")
    source = np.resize(np.arange(303), 1025)
    assert len(set(duplicates(heart.X.iloc[source], heart.y[source]))) == 303


def test_a_row_that_every_group_copies_does_not_chain_them():
    X, groups = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) // 10
    X[::10] = X[0]
    group = splits.group_numbers(X, groups % 2, groups)
    assert len(set(group)) == 20
    assert len(set(group[::10])) == 1


def test_groups_can_be_kept_however_the_rows_are_then_encoded():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(200, 4))
    group = splits.group_numbers(X, y := X.sum(axis=1) % 2)
    rotated = X @ rng.normal(size=(4, 4))
    assert (
        len(set(splits.group_numbers(rotated[:150], y[:150], group[:150], find_duplicates=False)))
        == 150
    )


@pytest.mark.parametrize("groups", [None, "one", "classes"])
@pytest.mark.parametrize("rare", [1, 2, 10])
def test_no_tuning_fold_tests_on_what_it_trained_on(groups, rare):
    rng = np.random.default_rng(rare)
    source = np.arange(30 + rare).repeat(2)
    X, y = rng.normal(size=(30 + rare, 3))[source], (source >= 30).astype(int)
    groups = {None: None, "one": np.zeros(len(y)), "classes": y}[groups]
    groups = splits.group_numbers(X, y, groups)
    trials = splits.trials(splits.tuning_folds(X, y, groups, 5, rng))
    assert len(trials) == 5
    for train, test in trials:
        assert set(source[train]).isdisjoint(source[test])
        assert set(y[train]) == {0, 1}


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_classes_even(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(100, size=200)
    y = (group % 5 == 0).astype(int)
    fold = splits.folds(y, group, 5, rng)
    assert all(len(set(fold[group == k])) <= 1 for k in range(100))
    assert np.ptp(np.bincount(fold[y == 1])) <= 2
    assert np.ptp(np.bincount(fold)) <= 4


def test_a_sample_keeps_a_rare_class():
    y = np.r_[np.zeros(50_000, int), np.ones(12, int)]
    rows = splits.sample(y, 1000, np.random.default_rng(0))
    assert y[rows].sum() == 12
    assert len(rows) < 1020


@pytest.mark.parametrize("seed", range(5))
def test_a_held_out_set_has_whole_groups_and_its_share_of_each_class(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(100, size=300)
    y = (group % 5 == 0).astype(int)
    wanted = np.bincount(y) // 4
    test = splits.hold_out(y, group, wanted, rng)
    assert set(group[test]).isdisjoint(group[~test])
    excess = np.bincount(y[test]) - wanted
    assert excess.min() >= 0 and excess.max() < np.bincount(group).max()


def skewed(kind, rng):
    if kind == "logarithmic grid":
        return np.array(list(product(np.logspace(-5, 2, 8), range(5), range(4))))
    values = rng.normal(size=300)
    column = {
        "outlier": np.r_[99999, values[1:]],
        "missing-value code": np.where(values > 1, -9999, values),
        "heavy tail": np.exp(3 * values),
        "timestamp": 1.7e9 + 10 * values,
    }[kind]
    return np.c_[rng.integers(2, size=(300, 6)), column]


@pytest.mark.parametrize(
    "kind", ["logarithmic grid", "outlier", "missing-value code", "heavy tail", "timestamp"]
)
def test_rows_that_differ_only_in_a_skewed_column_are_left_alone(kind):
    X = skewed(kind, np.random.default_rng(0))
    np.testing.assert_array_equal(snapped(X), X)


def test_nearly_equal_rows_are_found_in_a_large_table():
    X = np.random.default_rng(0).normal(size=(10_000, 8))
    equal = snapped(np.r_[X, X.round(3)]).to_numpy()
    np.testing.assert_array_equal(equal[: len(X)], equal[len(X) :])
    assert len(np.unique(equal, axis=0)) == len(X)
