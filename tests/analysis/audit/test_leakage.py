"""Columns that determine the class of some rows are named."""

import numpy as np
import pandas as pd
import pytest

from qnb.analysis.audit import audit
from qnb.analysis.audit.leakage import find_pure_value_columns
from qnb.analysis.comparison import compare
from qnb.data.dataset import Dataset
from tests.models_by_name import candidate


def make_noise(rng, row_count=400):
    X = pd.DataFrame({"reading": rng.normal(size=row_count)})
    return X.assign(level=rng.integers(5, size=row_count), line=rng.choice([*"abc"], row_count))


def test_flags_that_explain_some_failures_are_named_and_scored_without():
    rng = np.random.default_rng(0)
    flags = pd.DataFrame(rng.random((400, 3)) < 0.02, columns=[*"pqr"]).astype(float)
    y = np.where(flags.any(axis=1) | (rng.random(400) < 0.04), "failed", "ok")
    checked = audit(Dataset(make_noise(rng).join(flags), y))
    assert checked.leaking == [*"pqr"]
    result = compare({"linear": candidate("logistic regression")}, checked, repeats=1, n_jobs=1)
    assert result.without_leakage < 0.62 < 0.7 < result.scores["linear"].mean()


@pytest.mark.parametrize("kind", ["text", "zero", "blank"])
def test_value_that_implies_one_class_is_named(kind):
    rng = np.random.default_rng(0)
    y = rng.choice(["ok", "crack", "pore"], 400)
    is_marked = (y == "ok") & (rng.random(400) < 0.9)
    report = {
        "text": np.where(is_marked, "shipped", rng.choice(["held", "open"], 400)),
        "zero": np.where(is_marked, 0, rng.uniform(1, 9, 400)),
        "blank": np.where(is_marked, np.nan, rng.uniform(1, 9, 400)),
    }[kind]
    assert audit(Dataset(make_noise(rng).assign(report=report), y)).leaking == ["report"]


@pytest.mark.parametrize("positive_share", [0.5, 0.05])
def test_chance_alone_names_no_column(positive_share):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.geometric(0.5, (200, 20))).add_prefix("x")
        y = (rng.random(200) < positive_share).astype(int)
        assert not find_pure_value_columns(X, y, np.arange(200))


def test_rows_of_one_group_count_once():
    groups = np.arange(12).repeat(30)
    X = pd.DataFrame({"site": (groups < 2).astype(float)})
    assert not find_pure_value_columns(X, (groups < 6).astype(int), groups)


def test_leakage_is_never_declared_absent():
    rng = np.random.default_rng(0)
    checked = audit(Dataset(make_noise(rng), rng.choice(["ok", "bad"], 400)))
    assert not checked.leaking
    assert "leakage cannot be ruled out" in " ".join(checked.findings)


@pytest.mark.parametrize("usual_value", [0, np.nan])
def test_measurement_that_exists_only_in_one_class_is_named(usual_value):
    rng = np.random.default_rng(0)
    y = rng.choice(["ok", "bad"], 400)
    is_reworked = (y == "bad") & (rng.random(400) < 0.8)
    minutes = np.where(is_reworked, rng.uniform(1, 60, 400), usual_value)
    assert audit(Dataset(make_noise(rng).assign(minutes=minutes), y)).leaking == ["minutes"]
