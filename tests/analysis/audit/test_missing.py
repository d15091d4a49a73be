"""Only a value that can hardly be a measurement is taken for a missing-value code."""

import numpy as np
import pandas as pd
import pytest

import qnb
from qnb.analysis.audit import audit


def audit_with_extreme(column, value):
    """Audit a table in which every fifth cell of ``column`` is ``value``."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(1, 4, 100), "signed": rng.normal(size=100)})
    table["y"] = rng.uniform(1, 4, 100)
    table.loc[::5, column] = value
    return audit(qnb.load(table, target="y"), related="none")


@pytest.mark.parametrize(
    ("column", "value"), [("y", 1000), ("x", 10), ("x", 65535), ("signed", -50)]
)
def test_plausible_extreme_is_named_and_kept(column, value):
    checked = audit_with_extreme(column, value)
    assert len(checked.y) == 100
    assert checked.X.notna().all(axis=None)
    assert f"rest of its column: {value} in {column!r}" in " ".join(checked.findings)


@pytest.mark.parametrize(
    ("column", "value"), [("x", 99), ("x", -200), ("signed", -9999), ("signed", 999.9)]
)
def test_implausible_extreme_is_missing(column, value):
    checked = audit_with_extreme(column, value)
    assert checked.reading["codes"] == {column: [value]}
    assert checked.X[column].isna().sum() == 20


def test_code_in_one_column_applies_to_a_signed_column():
    checked = audit_with_extreme(["x", "signed"], -200)
    assert checked.reading["codes"] == {"x": [-200], "signed": [-200]}


def test_negative_level_of_a_designed_experiment_is_kept():
    table = pd.DataFrame({"celsius": np.resize([-40, 25, 85], 60), "y": np.sqrt(np.arange(60))})
    assert audit(qnb.load(table, target="y"), related="none").X.celsius.notna().all()
