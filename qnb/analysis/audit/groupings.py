"""Ways in which rows might belong together. They are only proposed: ``relations`` measures them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from . import columns

MIN_VALUES = 10  # A column with fewer names kinds, and not subjects.
MIN_TICKS = 30  # A clock has this many values.
MIN_SUBJECTS = 4  # So few values may be subjects, if each has a single class.
TURNS = 0.1  # What many ranges of a clock must add to the balanced accuracy.
MAX_NAME_PARTS = 12
STRETCHES = (25, 10)  # An order is cut into about this many.
CLASS_STRETCHES = 5  # A class that lies in one run gets this many.
# The share of the target's variance that holding out each kind of grouping must cost. Blocks cost
# a little even among independent rows, and more if a measurement sorts them. Images that are taken
# in sequence always share some lighting.
THRESHOLDS = {
    "label": 0.03,
    "number": 0.06,
    "near duplicates": 0.1,
    "blocks": 0.1,
    "sorted blocks": 0.2,
    "image blocks": 0.3,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Grouping:
    """Each row's group, by one account of how the rows were made.

    Attributes:
        name: What the groups are, in the plural.
        kind: A key of ``THRESHOLDS``.
        column: The column that they come from, if any.
        is_by_value: Whether they are its values, and not ranges of them.
        skips_screen: Whether it may be costly although the groups' mean targets differ little.
        unseen: Columns that must play no part in measuring that cost.
    """

    name: str
    groups: np.ndarray
    kind: str
    column: str | None = None
    is_by_value: bool = False
    skips_screen: bool = False
    unseen: tuple[str, ...] = ()

    @property
    def threshold(self) -> float:
        """What holding the groups out must cost."""
        return THRESHOLDS[self.kind]


def by_value(column: pd.Series, classes: np.ndarray) -> Iterator[Grouping]:
    """Rows that share a column's value."""
    fewest = MIN_SUBJECTS if classes.any() and columns.settles(column, classes) else MIN_VALUES
    groups = _shared(column, fewest)
    if groups is not None:
        is_label = not columns.is_numeric(column) or columns.is_numbering(column)
        yield Grouping(
            name=f"values of {column.name!r}",
            groups=groups,
            kind="label" if is_label else "number",
            column=str(column.name),
            is_by_value=True,
            # A label's own effect can hide behind a larger one, as a subject's does behind growth.
            skips_screen=is_label,
        )


def _shared(column: pd.Series, fewest: int = MIN_VALUES) -> np.ndarray | None:
    """The groups of equal values, if enough repeat. A blank or a very common value is no group."""
    values = pd.factorize(column, sort=True)[0]
    counts = np.bincount(values + 1)[values + 1]
    has_group = (values >= 0) & (counts > 1) & (counts <= len(values) / 4)
    if len(np.unique(values[has_group])) < fewest or has_group.mean() < 0.2:
        return None
    return pd.factorize(np.where(has_group, values, -1 - np.arange(len(values))))[0]


def by_name(names: pd.Series, what: str, classes: np.ndarray) -> Iterator[Grouping]:
    """Rows that share part of an identifier, or that are close by a number in it."""
    words = [re.findall(r"[^\W\d_]+|\d+", name) for name in names.fillna("")]
    longest = min(MAX_NAME_PARTS, max(map(len, words)))
    cuts = [slice(k, k + 1) for k in range(longest)]
    for k in range(1, min(longest, 5)):
        cuts += [slice(None, -k), slice(k, None)]
    for cut in [slice(None), *cuts]:
        part = pd.Series(["_".join(own[cut]) or None for own in words], dtype="str")
        example = f"{what} like {next(iter(part.dropna()), '')!r}"
        # A name that over a quarter of a class shares spells a kind, and not one thing.
        shares = part.groupby([classes, part]).transform("size") / np.bincount(classes)[classes]
        if (groups := _shared(part.where(shares <= 0.25))) is not None:
            yield Grouping(name=f"parts of {example}", groups=groups, kind="label")
        if part.str.fullmatch("[0-9]{1,18}").all() and part.nunique() >= MIN_TICKS:
            numbers = part.astype(float)
            if not is_file_order(numbers):
                yield from along(numbers, f"numbers in {example}", classes)


def is_file_order(column: pd.Series) -> bool:
    """Return True for row numbers in order, whose blocks ``in_the_file`` already proposes."""
    return columns.is_consecutive(column) and column.is_monotonic_increasing


def by_date(column: pd.Series, classes: np.ndarray) -> Iterator[Grouping]:
    """Rows of one day, and stretches of time."""
    times = columns.as_times(column)
    if (days := _shared(times.dt.normalize())) is not None:
        yield Grouping(name=f"days of {column.name!r}", groups=days, kind="label")
    yield from along((times - times.min()).dt.total_seconds(), repr(column.name), classes)


def is_clock(column: pd.Series, classes: np.ndarray) -> bool:
    """Whether numbers may tell the time, as a sweep or a threshold on a measurement does not.

    A clock ticks evenly, it started long before the first row, and classes take turns by it.
    Classes need two such signs, since they lose the column.
    """
    values = np.unique(column.dropna())
    if len(values) < MIN_TICKS:
        return False
    ticks = _ticks_evenly(column)
    is_late = np.ptp(values) < values[0] / 10
    if not classes.any():
        return bool(ticks or is_late)
    if ticks and is_late:
        return True
    return (ticks or is_late or column.is_monotonic_increasing) and _take_turns(column, classes)


def _ticks_evenly(column: pd.Series) -> bool:
    """Whether a column's values are more regular than independent draws could be."""
    if not columns.is_numeric(column):
        return False
    values, counts = np.unique(column.dropna(), return_counts=True)
    steps = np.diff(values) / np.median(np.diff(values))
    is_even = np.mean((steps > 0.4) & (steps < 2.5)) > 0.85
    return bool(is_even and counts.var() <= (counts.mean() - 1) / 4)


def _take_turns(column: pd.Series, classes: np.ndarray) -> bool:
    """Whether a column's ranges tell the class far better than thresholds or a band do."""
    ranks = column.rank(pct=True).fillna(0).to_numpy()[:, None]
    count = classes.max() + 1
    trials = KFold(3, shuffle=True, random_state=0)

    def score(ranges: int) -> float:
        tree = DecisionTreeClassifier(max_leaf_nodes=ranges, class_weight="balanced")
        return balanced_accuracy_score(classes, cross_val_predict(tree, ranks, classes, cv=trials))

    many = score(count * STRETCHES[0])
    return many > 1 / count + TURNS and many > score(count + 1) + TURNS


def in_the_file(X: pd.DataFrame, ranks: pd.DataFrame, classes: np.ndarray) -> Iterator[Grouping]:
    """Stretches of the file, cut where a row is least like the one before.

    Sorting makes neighbours alike too, so a column that sorts the file is kept out of the
    measurement. For classes its blocks would only test extrapolation, unless it ticks like a clock.
    """
    keys = sort_keys(X, classes)
    measurements = [X[name] for name in keys if X[name].nunique() >= MIN_VALUES]
    if classes.any() and not all(map(_ticks_evenly, measurements)):
        return
    steps = np.linalg.norm(np.diff(ranks.to_numpy(), axis=0), axis=1)
    for groups in stretches(classes, steps):
        yield Grouping(
            name="stretches of the file",
            groups=groups,
            kind="sorted blocks" if measurements else "blocks",
            skips_screen=_has_class_runs(classes),
            unseen=tuple(keys),
        )


def sort_keys(X: pd.DataFrame, classes: np.ndarray) -> list[str]:
    """The columns that only rise, or only fall, within each class or its runs of some category."""
    table = X.select_dtypes("number").join(X.select_dtypes(exclude="number").rank())
    filled = table.fillna(0)
    changes = filled.ne(filled.shift())
    is_slow = (changes.sum() <= len(table) / 20) & (filled.nunique() < MIN_VALUES)
    runs = changes.loc[:, is_slow].any(axis=1).cumsum()
    found = np.zeros(table.shape[1], bool)
    for steps in table.groupby(classes).diff(), table.groupby([classes, runs]).diff():
        found |= ((steps > 0).any() != (steps < 0).any()).to_numpy()
    return list(table.columns[found])


def along(values: pd.Series, what: str, classes: np.ndarray) -> Iterator[Grouping]:
    """Stretches in the order of these numbers, cut at the widest gaps between them."""
    order = np.argsort(values.to_numpy(), kind="stable")
    steps = np.nan_to_num(np.diff(values.to_numpy(float)[order]))
    for groups in stretches(classes[order], steps):
        yield Grouping(
            name=f"stretches of {what}",
            groups=groups[np.argsort(order)],
            kind="blocks",
            skips_screen=_has_class_runs(classes[order]),
        )


def _has_class_runs(classes: np.ndarray) -> bool:
    """Return True if the class changes from row to row under half as often as by chance."""
    counts = np.bincount(classes)
    expected_changes = len(classes) - counts @ counts / len(classes)
    return bool(np.count_nonzero(np.diff(classes)) < expected_changes / 2)


def stretches(classes: np.ndarray, steps: np.ndarray) -> Iterator[np.ndarray]:
    """Ways to cut rows that are in order, finest first. ``steps`` lie between neighbours.

    The cuts ignore the labels unless the class runs are few and long. Then blocks end with the
    runs, and the last way is the whole runs. Cutting at short runs would leave each test block
    between training blocks of other classes, and the score too low.
    """
    counts = np.bincount(classes)
    changes = np.flatnonzero(np.diff(classes)) + 1
    has_runs = _has_class_runs(classes) and len(changes) < STRETCHES[0] + len(counts)
    runs = list(pairwise([0, *(changes if has_runs else []), len(classes)]))
    for count in STRETCHES:
        starts = []
        for start, end in runs:
            length = len(classes) / count
            if end - start == counts[classes[start]]:
                length = min(length, (end - start) / CLASS_STRETCHES)
            starts += [start, *_cuts(steps, start, end, round((end - start) / max(length, 2)))]
        yield np.searchsorted(starts, np.arange(len(classes)), side="right") - 1
    if has_runs:
        yield np.searchsorted(changes, np.arange(len(classes)), side="right")


def _cuts(steps: np.ndarray, start: int, end: int, pieces: int) -> list[int]:
    """Where to cut a run into about equal pieces: at the largest step near each even cut."""
    length = (end - start) / max(pieces, 1)
    cuts = []
    for k in range(1, pieces):
        low, high = (round(start + (k + side) * length) for side in (-0.5, 0.5))
        low = max(low, start + 1)
        near = steps[low - 1 : max(low, high - 1)]
        if near.max() > 0:  # Rows of one moment are never parted.
            cuts.append(low + int(near.argmax()))
    return cuts
