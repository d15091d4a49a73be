from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import hypergeom

from qnb.analysis.draws import nested_draws


@pytest.mark.parametrize("stratify", [True, False])
@pytest.mark.parametrize("test_size", [None, "rest", 12])
def test_draws_are_nested_and_keep_units_apart(stratify, test_size):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        y, unit = rng.integers(3, size=90), rng.integers(rng.integers(8, 200), size=90)
        options = {"stratify": stratify, "test_size": test_size, "random_state": seed}
        draws = nested_draws(y, unit, [3, 10, 45], **options)
        assert [len(set(train)) for train, _ in draws] == [3, 10, 45]
        for train, test in draws:
            assert not set(unit[train]) & set(unit[test])
            assert len(set(y[test])) == 3
            assert not stratify or len(set(y[train])) == 3
            assert test_size != 12 or len(set(test)) == 12
        for (small, first), (large, second) in pairwise(draws):
            assert set(small) < set(large)
            assert test_size == "rest" or np.array_equal(first, second)


def test_stratified_draws_keep_the_proportions():
    y = np.arange(400) < 100
    draws = nested_draws(y, np.arange(400) % 15, [4, 20, 40], test_size=120, random_state=0)
    assert [y[train].sum() for train, _ in draws] == [1, 5, 10]
    assert y[draws[0][1]].sum() == 30


def test_free_rows_are_all_used():
    y, rows = np.arange(50) % 2, np.arange(50)
    assert [len(test) for _, test in nested_draws(y, rows, [6, 48])] == [2, 2]
    assert [len(test) for _, test in nested_draws(y, rows, [6, 48], test_size="rest")] == [44, 2]


@pytest.mark.parametrize("size", [6, 48])
def test_blind_draws_are_hypergeometric(size):
    y, rows = np.arange(60) < 25, np.arange(60)
    draws = [nested_draws(y, rows, [size], stratify=False, random_state=s) for s in range(600)]
    counts = [y[train].sum() for [(train, _)] in draws]
    assert np.mean(counts) == pytest.approx(hypergeom.mean(60, 25, size), abs=0.2)
    assert np.var(counts) == pytest.approx(hypergeom.var(60, 25, size), rel=0.2)


def test_rare_classes_reach_both_sides():
    y = np.r_[np.zeros(994, int), 1, 1, 2, 2, 3, 3]
    for seed in range(5):
        for train, test in nested_draws(y, np.arange(1000), [4, 990], random_state=seed):
            assert set(y[train]) == set(y[test]) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("y", "unit", "options", "message"),
    [
        ("aaaaaa", "012345", {}, "only one class"),
        ("aaaaab", "012345", {}, "Class 'b' lies in a single"),
        ("aaabbb", "012333", {}, "Class 'b' lies in a single"),
        ("aaabbb", "012345", {"sizes": [5]}, "The most is 4"),
        ("aaabbb", "012345", {"sizes": [1]}, "cannot hold all 2 classes"),
        ("aaabbb", "012345", {"test_size": 0.3}, "test_size must be"),
        ("aaabbb", "001011", {"sizes": [4]}, "keeps the 2 groups whole"),
    ],
)
def test_impossible_draws_say_why(y, unit, options, message):
    with pytest.raises(ValueError, match=message):
        nested_draws(list(y), list(unit), **{"sizes": [2]} | options)


@pytest.mark.parametrize("blank", ["", None, np.nan])
def test_rows_with_a_blank_group_are_apart(blank):
    y = np.arange(30) % 2
    ((train, test),) = nested_draws(y, [blank] * 30, [4], random_state=0)
    assert sorted([*train, *test]) == list(range(30))
