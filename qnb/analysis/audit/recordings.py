"""Classes that are each one recording: a single run of smoothly drifting rows.

No split can part such a run, and any two such recordings differ, whatever their classes.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from . import columns, groupings
from .groupings import Grouping

SMOOTH = 0.85  # The correlation of neighbouring rows in a recording that drifts.
UNBROKEN = 0.5  # The same from one subject's last row to the next's first, where 0 is usual.


def lone(
    X: pd.DataFrame, classes: np.ndarray, clocks: list[pd.Series], proposed: Iterable[Grouping]
) -> list[int]:
    """The classes that are one such run, in the file or by one of the clocks.

    Subjects that are listed in turn are smooth too, but the rows jump from each to the next. Any
    proposed grouping by a label may name them. Stretches may not, since they are cut at jumps.
    """
    numbers = X.select_dtypes("number")
    measurements = numbers.columns[numbers.nunique() >= groupings.MIN_VALUES]
    if not classes.any() or measurements.empty:
        return []
    labels = [one.groups for one in proposed if one.kind in ("label", "number")]
    orders = [np.arange(len(X))]
    orders += [np.argsort(columns.positions(clock).to_numpy(), kind="stable") for clock in clocks]
    found = set()
    for order in orders:
        table, ordered = X.iloc[order], classes[order]
        if measurements.isin(groupings.sort_keys(table, ordered)).any():
            continue  # Sorting makes neighbours alike too.
        for k, rows in pd.Series(ordered).groupby(ordered).indices.items():
            if len(rows) < groupings.MIN_TICKS or np.ptp(rows) >= len(rows):
                continue  # Too short, or broken by other classes.
            if _drifts(table[measurements].iloc[rows], [label[order[rows]] for label in labels]):
                found.add(int(k))
    return sorted(found)


def _drifts(numbers: pd.DataFrame, labels: list[np.ndarray]) -> bool:
    """Whether most columns change little from row to row, even where a label changes."""
    ranks = numbers.rank()
    # Between rows whose correlation is r, a squared step is 2(1 − r) times the rows' variance.
    correlations = 1 - ranks.diff().iloc[1:] ** 2 / ranks.var() / 2

    def jumps_with(label: np.ndarray) -> bool:
        return correlations[np.diff(label) != 0].mean().median() < UNBROKEN

    return correlations.mean().median() > SMOOTH and not any(map(jumps_with, labels))
