"""Parsing of written dates, and their position in the year, the week and the day."""

import warnings
from typing import TypedDict

import numpy as np
import pandas as pd

PERIOD_DAYS = {"time of year": 365.25, "weekday": 7, "hour": 1}
MIN_CYCLES = 1.5  # Over a shorter span a phase only identifies the row's position in time.
DAY_AND_MONTH = r"^(\d\d?)[-/. ](\d\d?)[-/. ]"  # In either order.


class DateEncoding(TypedDict):
    """How a column of dates becomes features. It is part of the saved model's format.

    ``day_first`` is None if no training date was written as in 01/02/2024.
    """

    day_first: bool | None
    features: list[str]


def parse_dates(column: pd.Series, day_first: bool | None) -> pd.Series:
    """Return the local time of each cell, or NaT. ``day_first`` applies only to DAY_AND_MONTH."""
    text = column.astype("str").str.replace(
        r"(:\d\d(?:\.\d+)?) ?(?:Z|[+-]\d\d:?\d\d)$", r"\1", regex=True
    )
    # pandas takes `dayfirst` as a hint, and would also apply it to 2024/07/01.
    text = text.str.replace(DAY_AND_MONTH, r"\2/\1/" if day_first else r"\1/\2/", regex=True)
    times = pd.Series(pd.NaT, column.index, "datetime64[us, UTC]")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # None infers one format for the column, which is much faster than "mixed".
        for date_format in "ISO8601", None, "mixed":
            is_pending = (times.isna() & text.notna()).to_numpy()
            parsed = pd.to_datetime(text[is_pending], format=date_format, errors="coerce", utc=True)
            times[is_pending] = parsed.dt.as_unit("us").array
    return times


def _find_proven_order(column: pd.Series) -> bool | None:
    """Return whether the day comes first, or None unless a field above 12 shows it."""
    fields = column.drop_duplicates().astype("str").str.extract(DAY_AND_MONTH).astype(float)
    first_count, second_count = (fields > 12).sum()
    return None if first_count == second_count else bool(first_count > second_count)


def infer_day_first(column: pd.Series) -> bool | None:
    """Return True if dates such as 01/02/2024 have the day first, or None if there are none.

    A field above 12 decides. Otherwise the order that leaves the shorter longest gap is taken.
    """
    dates = column.drop_duplicates()
    proven = _find_proven_order(dates)
    if proven is not None or not dates.str.match(DAY_AND_MONTH).any():
        return proven
    return min(False, True, key=lambda order: parse_dates(dates, order).sort_values().diff().max())


def _resolve_day_first(column: pd.Series, training_order: bool | None) -> bool | None:
    """Return the order that ``column`` proves, or else that of the training dates."""
    day_first = _find_proven_order(column)
    if day_first is not None or training_order is not None:
        return training_order if day_first is None else day_first
    ambiguous = column[column.astype("str").str.match(DAY_AND_MONTH)]
    if len(ambiguous):
        raise ValueError(
            f"The date {ambiguous.iloc[0]!r} in {column.name!r} could have the day or the month "
            "first, and the training dates showed neither order. Write it as YYYY-MM-DD."
        )
    return None


def fit_date_encoding(column: pd.Series, *, keep: bool = False) -> DateEncoding:
    """Select the features that vary and, unless ``keep``, whose cycle repeats in ``column``."""
    day_first = infer_day_first(column)
    times = parse_dates(column, day_first)
    span_days = (times.max() - times.min()) / pd.Timedelta(days=1)
    if _has_no_date(column) and not times.dropna().is_monotonic_increasing:
        span_days = np.inf  # The times of day belong to several days.
    periods = [name for name, days in PERIOD_DAYS.items() if keep or span_days >= MIN_CYCLES * days]
    features = _compute_features(times, periods)
    return {"day_first": day_first, "features": list(features.loc[:, features.nunique() > 1])}


def _has_no_date(column: pd.Series) -> bool:
    return column.dropna().str.match(r"\d\d?:").mean() > 0.5


def _compute_features(times: pd.Series, periods: list[str]) -> pd.DataFrame:
    """Return the sine and the cosine of each time's phase in each of ``periods``."""
    phases = {
        "time of year": (times.dt.day_of_year - 1) / PERIOD_DAYS["time of year"],
        "weekday": times.dt.day_of_week / PERIOD_DAYS["weekday"],
        "hour": times.dt.hour / 24,
    }
    features = {
        f"{period} ({function.__name__})": function(2 * np.pi * phases[period]).round(9)
        for period in periods
        for function in (np.sin, np.cos)
    }
    return pd.DataFrame(features, times.index)


def get_date_feature_names(encodings: dict[str, DateEncoding]) -> list[str]:
    """Return the names of the columns that ``add_date_features`` adds."""
    return [f"{name}: {feature}" for name in encodings for feature in encodings[name]["features"]]


def add_date_features(
    X: pd.DataFrame, source: pd.DataFrame, encodings: dict[str, DateEncoding]
) -> pd.DataFrame:
    """Return ``X`` with the features of the date columns of ``source``, which has the same rows."""
    parts = [X]
    for name, encoding in encodings.items():
        times = parse_dates(source[name], _resolve_day_first(source[name], encoding["day_first"]))
        features = _compute_features(times, list(PERIOD_DAYS))[encoding["features"]]
        parts.append(features.add_prefix(f"{name}: "))
    return pd.concat(parts, axis=1) if encodings else X
