"""What a column's values show it to be. Its name plays no part."""

import math
import warnings

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif

from ...data.features import SIZE_COLUMNS
from ...data.tables._dates import infer_day_first, parse_dates
from ...refusals import listed
from .probe import Probe

MIN_IDENTIFIERS = 10  # A column with fewer distinct values names kinds, and not rows.
MAX_SWEEP = 500  # Few experiments sweep a setting over more consecutive integers.
_MONTH = r"(?:[A-Za-z]{3}|(?i:jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)[a-z]+)"
_DAY = rf"\d{{1,4}}[-/. ](?:\d\d?|{_MONTH})[-/. ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
DATE = rf"(?:{_DAY})(?:[T ,]+\d\d?:.*)?|\d\d?:\d\d:\d\d\S*"
REASONS = {
    "identifiers": "as row numbers, dates or free text, unless you `keep` them",
    "group": "of the score on new groups, since it says which group a row is in",
    "constant": "as constant",
    "size": "since they carry the picture's size",
    "order": "since it gives the order",
    "asked": "as you asked",
}


def unusable(X: pd.DataFrame, y: np.ndarray) -> dict[str, str]:
    """The reason to leave out each column that no model should learn from."""
    reasons = {}
    repeats = pd.concat([X, pd.Series(y, X.index)], axis=1).duplicated()
    X, y = X[~repeats], y[~repeats]
    for name, column in X.items():
        if column.nunique(dropna=False) < 2:
            reasons[name] = "constant"
        elif name in SIZE_COLUMNS and {"image_width", "image_height"} <= set(X):
            reasons[name] = "size"
        elif is_date(column) or is_free_text(column) or _counts_rows(column, X, y):
            reasons[name] = "identifiers"
    return reasons


def is_numeric(column: pd.Series) -> bool:
    """Whether a column holds numbers."""
    return column.dtype.kind in "iuf"


def is_free_text(column: pd.Series) -> bool:
    """Whether a column holds text, of which most is distinct."""
    if is_numeric(column):
        return False
    n_distinct = column.nunique()
    return n_distinct >= MIN_IDENTIFIERS and n_distinct > column.count() / 2


def is_date(column: pd.Series) -> bool:
    """Whether a column holds written dates or times."""
    if is_numeric(column) or column.nunique() < 5:
        return False
    return column.dropna().head(200).astype("str").str.fullmatch(DATE).mean() > 0.9


def is_numbering(column: pd.Series) -> bool:
    """Whether a column's distinct values count up by one, but for a few gaps."""
    values = np.unique(column.dropna())
    if len(values) < MIN_IDENTIFIERS or (values % 1).any():
        return False
    return bool(np.mean(np.diff(values) == 1) > 0.8)


def may_be_numbering(column: pd.Series) -> bool:
    """Whether a column holds whole numbers with any gaps, and not settings such as 10, 20, 50."""
    values = np.unique(column.dropna())
    return not (values % 1).any() and math.gcd(*map(int, np.diff(values))) == 1


def is_consecutive(column: pd.Series) -> bool:
    """Return True if each row has its own value, and the values are consecutive integers."""
    return is_numeric(column) and column.dropna().is_unique and is_numbering(column)


def _counts_rows(column: pd.Series, X: pd.DataFrame, y: np.ndarray) -> bool:
    """Return True for a row number, and False for consecutive integers that may be a setting.

    A row number follows the file's order, starts as 0, 1 or 1001 do, and may have more values than
    any sweep. With only one of those signs, the target must be independent of it, or the rows must
    have been sorted before they were numbered.
    """
    if not is_consecutive(column):
        return False
    is_in_order = column.dropna().is_monotonic_increasing
    sign_count = sum([is_in_order, column.min() % 1000 in (0, 1), len(column) > MAX_SWEEP])
    if sign_count > 1:
        return True
    order = np.argsort(column.to_numpy())
    target = y[order] if y.dtype.kind == "f" else pd.factorize(y[order])[0]
    measurements = (
        other
        for _, other in X.iloc[order].select_dtypes("number").items()
        if other.nunique() >= MIN_IDENTIFIERS and not is_consecutive(other)
    )
    is_sorted = is_monotonic(pd.Series(target))
    if not sign_count:  # A threshold or two on a setting gives up to three sorted classes.
        return is_sorted and y.dtype.kind != "f" and target.max() >= 3
    if is_sorted or any(map(is_monotonic, measurements)):
        return True
    bins = order.argsort() * 5 // len(order)
    with warnings.catch_warnings(action="ignore"):  # A bin may have a constant target.
        p_values = f_classif(Probe.of(X[[]], y).targets, bins)[1]
    return bool(p_values.min() * len(p_values) > 0.01)


def is_monotonic(values: pd.Series) -> bool:
    """Return True if ``values`` never fall, or never rise."""
    return values.is_monotonic_increasing or values.is_monotonic_decreasing


def settles(column: pd.Series, y: np.ndarray) -> bool:
    """Whether each of a column's values has a single value of the target."""
    values = pd.factorize(column)[0]
    one_of_each = np.empty(values.max() + 2, y.dtype)
    one_of_each[values] = y
    return bool((one_of_each[values] == y)[values >= 0].all())


def as_times(column: pd.Series) -> pd.Series:
    """Parse written dates, with the order of day and month inferred from the column."""
    return parse_dates(column, infer_day_first(column))


def positions(column: pd.Series) -> pd.Series:
    """Each row's rank by a column of numbers, dates or names. Missing cells come last."""
    if is_date(column):
        column = as_times(column)
    elif not is_numeric(column):  # So that img2 comes before img10.
        column = column.str.replace(r"\d+", lambda number: number[0].zfill(20), regex=True)
    return column.rank(method="dense", na_option="bottom")


def describe(left_out: dict[str, str]) -> list[str]:
    """A sentence for each reason."""
    names = {key: [repr(name) for name in left_out if left_out[name] == key] for key in REASONS}
    return [f"Left out {REASONS[key]}: {listed(names[key], 40)}." for key in REASONS if names[key]]
