"""Numbers that stand for a missing reading, such as a logger's -200, known by their shape."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from ... import splits
from ...data.dataset import Dataset
from ...refusals import listed

MIN_VALUES = 5  # Fewer distinct values are levels, unless a code is very far from them.
VERY_FAR = 20  # In lengths of the rest's range.

type Codes = dict[str, list[float]]


def without_codes(data: Dataset, exempt: list[str]) -> tuple[Dataset, list[str]]:
    """The data with codes as missing values, and without the rows whose target is one."""
    if data.sizes is not None:
        return data, []
    y, target = np.asarray(data.y), data.target or "the target"
    numbers = data.X.select_dtypes("number")
    if splits.is_continuous(y):
        numbers = numbers.assign(**{target: y})
    numbers = numbers.drop(columns=exempt, errors="ignore")
    codes, kept = _classify_extremes(numbers)
    findings = []
    if codes:
        findings.append(
            "Taken for a missing reading, since it repeats far outside the rest and can hardly be "
            f"a measurement: {_format_values(codes)}. If it is real, `keep` the column."
        )
        data = replace(data, X=masked(data.X, codes), reading=data.reading | {"codes": codes})
    is_coded = np.isin(y, codes[target]) if target in codes else np.zeros(len(y), bool)
    if is_coded.any():
        findings.append(f"Left out, since their target is that code: {is_coded.sum():,} rows.")
        data = replace(
            data,
            X=data.X[~is_coded].reset_index(drop=True),
            y=y[~is_coded],
            groups=None if data.groups is None else data.groups[~is_coded],
            rows=data.positions[~is_coded],
            n_left_out=data.n_left_out + int(is_coded.sum()),
        )
    if target in numbers and target not in kept:
        values = np.unique(y[~is_coded])
        kept[target] = _outlying(values, values)  # One outlier in the target can decide R².
    if description := _format_values(kept):
        findings.append(
            f"Kept, though far outside the rest of its column: {description}. If it stands for a "
            "missing reading, give it as `missing`."
        )
    return data, findings


def _classify_extremes(numbers: pd.DataFrame) -> tuple[Codes, Codes]:
    """Split the repeated extremes of each column into missing-value codes and measurements.

    A code is all nines, or is negative in a column that otherwise is not. It is then a code in
    every column in which it is extreme.
    """
    extremes = _find_repeated_extremes(numbers)
    implausible = set()
    for name, values in extremes.items():
        is_signed = (numbers[name][~numbers[name].isin(values)] < 0).any()
        implausible |= {v for v in values if _is_all_nines(v) or (v < 0 and not is_signed)}
    codes: Codes = {}
    measurements: Codes = {}
    for name, values in extremes.items():
        for value in values:
            (codes if value in implausible else measurements).setdefault(name, []).append(value)
    return codes, measurements


def _is_all_nines(value: float) -> bool:
    return re.fullmatch(r"99+(\.9+)?", f"{abs(value):.15g}") is not None


def _format_values(values: Codes) -> str:
    return listed(f"{value:g} in {name!r}" for name in values for value in values[name])


def _find_repeated_extremes(numbers: pd.DataFrame) -> Codes:
    """Return up to two repeated values at either end of each column, far outside the rest.

    A value that is found in one column need not repeat in another. Zero is never returned.
    """
    distinct = {
        name: np.unique(column.dropna(), return_counts=True) for name, column in numbers.items()
    }
    repeated = {name: values[counts > 1] for name, (values, counts) in distinct.items()}
    known = {value for name in distinct for value in _outlying(distinct[name][0], repeated[name])}
    found = {
        name: _outlying(values, np.append(repeated[name], list(known)))
        for name, (values, _) in distinct.items()
    }
    return {name: values for name, values in found.items() if values}


def _outlying(values: np.ndarray, suspects: np.ndarray) -> list[float]:
    """Those suspects at the ends of these sorted values that stand far outside the rest."""
    suspected = set(suspects.tolist()) - {0}
    for low, high in product((2, 1, 0), repeat=2):
        rest = values[low : max(0, len(values) - high)]
        ends = [*values[:low].tolist(), *values[len(values) - high :].tolist()]
        if len(rest) > 1 and suspected.issuperset(ends) and all(_is_far(v, rest) for v in ends):
            return ends
    return []


def _is_far(value: float, rest: np.ndarray) -> bool:
    if value < rest[0]:
        value, rest = -value, -rest[::-1]
    lengths = (value - rest[-1]) / (rest[-1] - rest[0])
    return lengths > (VERY_FAR if len(rest) < MIN_VALUES else 1)


def masked(X: pd.DataFrame, codes: Codes) -> pd.DataFrame:
    """The table with those codes as missing values."""
    X = X.copy()
    for name in codes.keys() & set(X):
        X[name] = X[name].mask(X[name].isin(codes[name]))
    return X
