"""Dates become cyclic features, in training and in a saved model."""

import numpy as np
import pandas as pd
import pytest

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.comparison import compare
from qnb.analysis.prediction import Inputs, SavedModel
from qnb.data.tables._dates import infer_day_first, parse_dates
from tests.models_by_name import candidate


def make_seasonal_table(times, date_format="%Y-%m-%d"):
    rng = np.random.default_rng(0)
    load = 10 * np.cos(2 * np.pi * times.day_of_year / 365.25) + rng.normal(size=len(times))
    dates = times.strftime(date_format)
    return pd.DataFrame({"date": dates, "x": rng.normal(size=len(times)), "y": load})


def score_ridge(checked):
    models = {"ridge": candidate("ridge regression", continuous=True)}
    return compare(models, checked, repeats=1, n_jobs=1).scores["ridge"].mean()


@pytest.mark.parametrize(
    "date_format", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%d %b %Y"]
)
def test_season_is_learned_and_saved(tmp_path, date_format):
    table = make_seasonal_table(pd.date_range("2020-01-01", periods=200, freq="5D"), date_format)
    checked = audit(qnb.load(table, target="y"), related="none")
    assert score_ridge(checked) > 0.95 and not checked.leaking

    fitted = candidate("ridge regression", continuous=True).fit(checked.X, checked.y)
    saved = SavedModel.load(SavedModel.of(fitted, Inputs.of(checked)).save(tmp_path))
    new = make_seasonal_table(pd.to_datetime(["2025-01-07", "2025-07-01"]), date_format)
    np.testing.assert_allclose(saved.predict(new), [10, -10], atol=1)
    np.testing.assert_allclose(saved.predict(checked.X), fitted.predict(checked.X))
    unreadable = saved.predictions(saved.inputs.read(new.assign(date="soon")))
    assert unreadable.caution.str.startswith("missing: date").all()


@pytest.mark.parametrize(
    ("frequency", "keep", "expected"),
    [
        ("min", (), set()),
        ("h", (), {"hour"}),
        ("5h", (), {"weekday", "hour"}),
        ("D", (), {"weekday"}),
        ("D", "date", {"time of year", "weekday"}),
        ("7D", (), {"time of year"}),
    ],
)
def test_only_cycles_that_vary_and_repeat_are_features(frequency, keep, expected):
    table = make_seasonal_table(pd.date_range("2020-01-01", periods=100, freq=frequency), "%F %T")
    checked = audit(qnb.load(table, target="y"), keep=keep, related="none")
    assert {name[6:-6] for name in checked.X if name != "x"} == expected


def test_date_may_be_the_only_feature():
    table = make_seasonal_table(pd.date_range("2020-01-01", periods=200, freq="5D"))
    assert score_ridge(audit(qnb.load(table, target="y", ignore="x"))) > 0.95


def test_date_features_do_not_leak_a_daily_level():
    rng = np.random.default_rng(0)
    table = make_seasonal_table(pd.date_range("2020-01-01", periods=50, freq="17D").repeat(6))
    table["y"] = rng.normal(size=50).repeat(6) + rng.normal(0, 0.1, 300)
    checked = audit(qnb.load(table.sample(frac=1, random_state=0), target="y"))
    assert checked.relation.name == "days of 'date'"


@pytest.mark.parametrize("date_format", ["%d/%m/%Y", "%m/%d/%Y"])
def test_ambiguous_monthly_dates_are_read_as_months(date_format):
    times = pd.date_range("2020-01-01", periods=36, freq="MS")
    column = pd.Series(times.strftime(date_format))
    assert list(parse_dates(column, infer_day_first(column)).dt.month) == list(times.month)


def test_hour_is_local_and_formats_may_be_mixed():
    column = pd.Series(["2024-03-01T08:30:00+02:00", "02/03/2024", "03/03/2024 09:00", None])
    times = parse_dates(column, day_first=True)
    assert list(times[:3].dt.strftime("%m-%d %H")) == ["03-01 08", "03-02 00", "03-03 09"]
    assert pd.isna(times[3])


@pytest.mark.parametrize("option", ["group", "order"])
def test_date_features_are_dropped_if_the_given_split_cuts_across_days(option):
    rng = np.random.default_rng(0)
    table = make_seasonal_table(pd.date_range("2020-01-01", periods=50, freq="17D").repeat(6))
    table["y"] = rng.normal(size=50).repeat(6) + rng.normal(0, 0.1, 300)
    table = table.sample(frac=1, random_state=0)
    if option == "group":
        checked = audit(qnb.load(table.assign(who=np.arange(300) % 15), target="y", group="who"))
    else:
        checked = audit(qnb.load(table, target="y"), order="rows")
    assert list(checked.X) == ["x"] and not checked.reading["dates"]
    assert "would leak the target" in " ".join(checked.findings)


@pytest.mark.parametrize("option", ["group", "order"])
def test_season_is_kept_under_a_given_split(option):
    table = make_seasonal_table(pd.date_range("2020-01-01", periods=300, freq="5D"))
    if option == "group":
        checked = audit(qnb.load(table.assign(who=np.arange(300) % 15), target="y", group="who"))
    else:
        checked = audit(qnb.load(table, target="y"), order="date")
    assert score_ridge(checked) > 0.9


def test_date_that_is_filled_in_for_one_class_is_named_as_leakage():
    rng = np.random.default_rng(0)
    table = make_seasonal_table(pd.date_range("2020-01-01", periods=200, freq="5D"))
    has_failed = rng.random(200) < 0.4
    table = table.assign(date=table.date.where(has_failed), y=np.where(has_failed, "bad", "ok"))
    checked = audit(qnb.load(table, target="y"))
    assert checked.leaking == [name for name in checked.X if name != "x"] != []
    assert "Missing cells: 'date'" in " ".join(checked.findings)


@pytest.mark.parametrize("training_format", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"])
def test_saved_model_reads_dates_in_another_order(training_format):
    times = pd.date_range("2020-01-01", periods=200, freq="5D")
    checked = audit(qnb.load(make_seasonal_table(times, training_format), target="y"))
    inputs = Inputs.of(checked)
    for date_format in "%d.%m.%Y", "%m/%d/%y", "%Y/%m/%d %I:%M %p", "%Y-%m-%d %H:%M:%S UTC":
        actual = inputs.read(make_seasonal_table(times, date_format)).X
        np.testing.assert_allclose(actual[list(checked.X)], checked.X)
    if training_format == "%Y-%m-%d":
        with pytest.raises(ValueError, match="'01/01/2020' in 'date' could have the day or"):
            inputs.read(make_seasonal_table(times[:2], "%d/%m/%Y"))
