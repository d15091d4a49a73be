"""Consecutive integers are a feature unless they count the rows."""

import numpy as np
import pandas as pd
import pytest

from qnb.analysis.audit import audit
from qnb.data.dataset import Dataset


def make_table(start, *, shuffle):
    rng = np.random.default_rng(0)
    numbers = start + (rng.permutation(80) if shuffle else np.arange(80))
    return pd.DataFrame({"n": numbers, "a": rng.normal(size=80), "b": rng.normal(size=80)})


@pytest.mark.parametrize(("start", "shuffle"), [(20, True), (20, False), (0, True), (1, True)])
@pytest.mark.parametrize("is_regression", [True, False])
def test_swept_setting_is_a_feature(start, shuffle, is_regression):
    X = make_table(start, shuffle=shuffle)
    y = (np.sin((X.n - start) / 25) + 0.1 * X.a).to_numpy()
    checked = audit(Dataset(X, y if is_regression else np.where(y > 0.7, "high", "low")))
    assert "n" in checked.X
    assert "consecutive integer: n" in " ".join(checked.findings)


@pytest.mark.parametrize(("start", "shuffle"), [(1, False), (1001, False), (1, True)])
@pytest.mark.parametrize("is_sorted_by_class", [True, False])
def test_row_number_is_left_out(start, shuffle, is_sorted_by_class):
    X = make_table(start, shuffle=shuffle)
    y = np.where(X.n < start + 40 if is_sorted_by_class else X.a > 0, "ok", "bad")
    assert audit(Dataset(X, y)).identifiers == ["n"]


def test_shuffled_numbers_that_were_given_class_by_class_are_left_out():
    X = make_table(21, shuffle=True)
    assert audit(Dataset(X, ((X.n - 21) // 16).to_numpy(str))).identifiers == ["n"]


def test_last_feature_is_kept():
    X = pd.DataFrame({"n": range(40), "line": "A", "name": [f"part {k}" for k in range(40)]})
    assert list(audit(Dataset(X, np.sqrt(np.arange(40)))).X) == ["n"]


def test_copies_are_found_under_a_kept_number():
    X = make_table(500, shuffle=True)
    X.loc[40:, ["a", "b"]] = X.loc[:39, ["a", "b"]].to_numpy()
    checked = audit(Dataset(X, np.resize(["ok", "bad"], 80)))
    assert "n" in checked.X
    np.testing.assert_array_equal(checked.unit[:40], checked.unit[40:])


@pytest.mark.parametrize(
    "numbers", [range(1, 51), range(101, 151), [f"T{k:02}" for k in range(50)]]
)
def test_numbering_a_sorted_table_relates_no_rows(numbers):
    rng = np.random.default_rng(0)
    speed = np.sort(rng.integers(5, 26, 50))
    X = pd.DataFrame({"no": numbers, "speed": speed})
    checked = audit(Dataset(X, 4 * speed + rng.normal(0, 14, 50)))
    assert list(checked.X) == ["speed"]
    assert checked.relation is None


@pytest.mark.parametrize("start", [1001, 4711])
def test_serial_number_in_order_is_dropped_or_scored_without(start):
    X = make_table(start, shuffle=False)
    checked = audit(Dataset(X, np.random.default_rng(1).normal(size=80).cumsum() + np.arange(80)))
    assert (checked.identifiers if start == 1001 else checked.leaking) == ["n"]
