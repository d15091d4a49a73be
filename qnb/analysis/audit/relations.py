"""One measured rule for related rows: hold out the grouping that costs a quick model most.

Rows are related if a model predicts them better once it has seen their relatives. Names, values
and likeness only propose groupings, and none is used unless holding it out lowers that score.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from ... import splits
from ..._duplicates import propose_near_duplicates
from ...data.dataset import Dataset
from ...refusals import listed
from . import _images, columns, groupings
from .groupings import THRESHOLDS, Grouping
from .probe import Probe

IN_THE_FILE = "rows"  # The `order` that means the file's own.
MEASURED = 6  # Of one kind of grouping, those that explain most of the target are measured.
FINALISTS = 4  # These many are measured again, with more rounds of folds.
ROUNDS = 3
FEW_GROUPS = 15
MANY_SUBJECTS = 100  # Few experiments have this many settings, counted from 0 or 1.
STANDARD_ERRORS = 3  # A cost must be this far above zero, since many groupings are tried.


@dataclass(frozen=True, kw_only=True)
class Relation:
    """A grouping, and the quick model's mean squared errors, of which guessing's is 1.

    Attributes:
        name: What the groups are, in the plural.
        groups: Each row's group, within which any known groups stay whole.
        column: The column that the groups come from, if any.
        is_by_value: Whether the groups are that column's values, and not ranges of them.
        labels: The columns that only say which group a row is in.
        mixed, held_out: The error with a group's rows on both sides of a split, and on one.
        kind: The key of the threshold that the difference must exceed.
        is_clear: Whether it is beyond chance.
    """

    name: str
    groups: np.ndarray
    column: str | None
    is_by_value: bool
    labels: list[str]
    mixed: float
    held_out: float
    kind: str
    is_clear: bool

    @property
    def margin(self) -> float:
        """By how much the cost of holding the groups out exceeds its threshold."""
        return self.held_out - self.mixed - THRESHOLDS[self.kind]

    @property
    def in_words(self) -> str:
        """The two scores."""
        return (
            f"A quick model explains {1 - self.mixed:.0%} of the target when it has seen others of "
            f"a row's group, and {1 - self.held_out:.0%} when it has not."
        )


def find(
    kinds: dict[str, list[Grouping]],
    X: pd.DataFrame,
    y: np.ndarray,
    probe: Probe,
    known: np.ndarray,
) -> tuple[Relation | None, str]:
    """The grouping to hold out beyond the ``known`` groups, if any, and the finding in words."""
    measure = _Measurer(X, y, probe, known)
    tried = [one for kind in kinds.values() for one in _promising(kind, probe, known)]
    first_round = sorted(tried, key=lambda grouping: -measure(grouping).margin)
    finalists = [one for one in first_round[:FINALISTS] if measure(one).margin > -one.threshold / 2]
    measured = [measure(grouping, ROUNDS) for grouping in finalists]
    clear = [relation for relation in measured if relation.is_clear]
    if costly := [relation for relation in clear if relation.margin > 0]:
        best = _chosen(costly)
        is_clock = best.kind == "blocks" and probe.classes.any()
        if is_clock and best.column is not None and best.column in X:
            best = replace(best, labels=[best.column])  # A clock would only tell whose turn it is.
        return best, (
            f"Rows are related through {best.name}. {best.in_words} So each of these groups stays "
            "on one side of every split."
        )
    found = "None cost a quick model much when held out."
    if clear:
        nearest = max(clear, key=lambda relation: relation.margin)
        found = (
            f"The nearest to count were {nearest.name}. {nearest.in_words} That is too small a "
            "fall to act on."
        )
    return None, (
        f"Tried as signs of related rows: {listed(kinds)}. {found} If you know of batches or an "
        "order, give `group` or `order`."
    )


def _chosen(costly: list[Relation]) -> Relation:
    """The grouping that costs most, or the finest label that amounts to it.

    An age, or a range of subjects' numbers, covers several subjects, and so costs a little more.
    """
    most = max(costly, key=lambda relation: relation.margin)
    labels = []
    for relation in costly:
        is_within = splits.merge_groups(relation.groups, most.groups).max() == most.groups.max()
        share = 0.5 if is_within and most.column else 0.9
        if relation.kind == "label" and relation.margin >= share * most.margin:
            labels.append(relation)
    if labels:
        return max(labels, key=lambda relation: relation.groups.max())
    # The values of a drifting measurement are only a proxy for blocks, which then cost more.
    return most if most.labels else max(costly, key=lambda one: one.held_out - one.mixed)


def in_order(data: Dataset, order: str, probe: Probe, known: np.ndarray) -> np.ndarray | None:
    """The longest stretches of an order that the user gave, or None if no split can keep any."""
    if order == IN_THE_FILE:
        positions = pd.Series(np.arange(len(known), dtype=float))
    else:
        positions = columns.positions(data.X[order])
    ways = [way.groups for way in groupings.along(positions, order, probe.classes)]
    merged = (splits.merge_groups(known, groups) for groups in reversed(ways))
    return next((groups for groups in merged if _can_split(groups, probe.classes)), None)


def proposals(data: Dataset, X: pd.DataFrame, probe: Probe) -> dict[str, list[Grouping]]:
    """Groupings of each kind that this data allows. A group that the user gave has no rival."""
    classes = probe.classes
    is_table = data.thumbnails is None
    kinds: dict[str, list[Grouping]] = {}
    is_sorted = not classes.any() and columns.is_monotonic(pd.Series(data.y))

    def add(kind: str, found: Iterable[Grouping]) -> None:
        kinds.setdefault(kind, [])
        for grouping in found:
            # Sorting by the target makes every stretch of the file look like a batch.
            is_stretches = np.count_nonzero(np.diff(grouping.groups)) == grouping.groups.max()
            if is_sorted and is_stretches and grouping.kind not in ("label", "number"):
                continue
            if not is_table and grouping.kind != "label":
                grouping = replace(grouping, kind="image blocks")
            kinds[kind].append(grouping)

    for name, column in data.X.items() if is_table else ():
        if columns.is_date(column):
            add("stretches of time", groupings.by_date(column, classes))
            continue
        if name not in X and groupings.is_file_order(column):
            continue
        if columns.is_numeric(column) and groupings.is_clock(column, classes):
            stretches = groupings.along(column, repr(name), classes)
            add("stretches of time", (replace(one, column=name) for one in stretches))
        if data.groups is None and name in X:
            add("values that repeat in a column", groupings.by_value(column, classes))
        if data.groups is None and columns.is_free_text(column):
            add("parts of names", groupings.by_name(column, repr(name), classes))
    if data.groups is None and data.paths:
        add("parts of names", groupings.by_name(_file_names(data), "file names", classes))
    add("near duplicates", _near_duplicates(data, probe))
    table = X if is_table else probe.table
    add("stretches of the file", groupings.in_the_file(table, probe.table, classes))
    return kinds


def _near_duplicates(data: Dataset, probe: Probe) -> Iterator[Grouping]:
    if data.thumbnails is None:
        name, kind = "sets of nearly equal rows", "near duplicates"
        groups = propose_near_duplicates(probe.table.to_numpy(), probe.classes)
    else:
        name, kind = "sets of nearly equal pictures", "label"
        groups = _images.among_pictures(data.thumbnails, probe.classes)
    yield Grouping(name=name, groups=groups, kind=kind)


def _file_names(data: Dataset) -> pd.Series:
    """Each picture's name, after any folders that lie inside its class's."""
    found = []
    for path, label in zip(data.paths or [], np.asarray(data.y), strict=True):
        folders = path.parent.parts
        inner = folders[len(folders) - folders[::-1].index(label) :] if label in folders else ()
        found.append("/".join([*inner, path.stem]))
    return pd.Series(found, dtype="str")


def _promising(proposed: list[Grouping], probe: Probe, known: np.ndarray) -> list[Grouping]:
    """A few distinct groupings that could cost much: relatives must have similar targets."""
    shares = {grouping: probe.explained_by(grouping.groups) for grouping in proposed}
    seen = {pd.factorize(known)[0].tobytes()}
    found: list[Grouping] = []
    for grouping in sorted(proposed, key=lambda one: (one.threshold, -shares[one])):
        is_promising = grouping.skips_screen or shares[grouping] >= grouping.threshold
        if not is_promising or len(found) == MEASURED:
            continue
        groups = splits.merge_groups(known, grouping.groups)
        if groups.tobytes() not in seen and _can_split(groups, probe.classes):
            seen.add(groups.tobytes())
            found.append(grouping)
    return found


def _can_split(groups: np.ndarray, classes: np.ndarray) -> bool:
    largest = np.bincount(groups).max()
    fewest = splits.groups_per_class(classes, groups).min()
    return bool(fewest >= 2 and largest <= 0.75 * len(groups))


class _Measurer:
    """Measures groupings, and runs no cross-validation twice."""

    def __init__(self, X: pd.DataFrame, y: np.ndarray, probe: Probe, known: np.ndarray) -> None:
        self.X, self.y, self.probe, self.known = X, y, probe, known
        self.values = {name: pd.factorize(column)[0].tobytes() for name, column in X.items()}
        self.done: dict[tuple, np.ndarray] = {}

    def __call__(self, grouping: Grouping, rounds: int = 1) -> Relation:
        groups = splits.merge_groups(self.known, grouping.groups)
        rows = self.probe.sample(groups)

        def residuals_of(whole: np.ndarray, without: Iterable[str]) -> np.ndarray:
            unseen = frozenset([*grouping.unseen, *without])
            key = rows.tobytes(), whole[rows].tobytes(), unseen, rounds
            if key not in self.done:
                self.done[key] = self.probe.residuals(rows, whole, unseen, rounds)
            return self.done[key]

        def errors(whole: np.ndarray, without: Iterable[str] = ()) -> np.ndarray:
            return self.probe.errors(rows, residuals_of(whole, without))

        labels = self._labels(grouping)
        mixing = self._mixing(groups)
        mixed, held_out = errors(mixing), errors(groups, labels)
        if labels:
            column = self.X[labels[0]].iloc[rows]
            residuals = residuals_of(groups, labels)
            # Trees are slow to learn many labels, but a model with one-hot columns is not.
            recalled = self.probe.errors(rows, _less_own_group(residuals, groups[rows]))
            with_label = min(mixed, recalled, key=np.mean)
            cost = held_out.mean() - with_label.mean()
            if cost > grouping.threshold / 2 and self._may_be_measured(labels[0]):
                # A measurement helps with values that were never seen. A subject's number cannot.
                between = self.probe.errors(rows, _less_next_values(residuals, column))
                gains = held_out - min(between, errors(groups), key=np.mean)
                by_group = pd.Series(gains).groupby(groups[rows]).sum()
                if gains.mean() > cost / 2 and by_group.mean() > 2 * by_group.sem():
                    with_label = errors(mixing, labels)
                    # Subjects may be numbered by size. A count from 1 is no measurement to keep.
                    whole = self.X[labels[0]]
                    labels = labels if columns.is_numbering(whole) and whole.min() <= 1 else []
            mixed = with_label
        costs = held_out - mixed
        return Relation(
            name=grouping.name,
            groups=groups,
            column=grouping.column,
            is_by_value=grouping.is_by_value,
            labels=labels,
            mixed=float(mixed.mean()),
            held_out=float(held_out.mean()),
            kind=grouping.kind,
            is_clear=costs.mean() > STANDARD_ERRORS * stats.sem(costs),
        )

    def _mixing(self, groups: np.ndarray) -> np.ndarray:
        """Groups that ignore these. If those are few, they are as few and of the same classes.

        A few large groups leave each fold short of the class that it tests, and that is no leak.
        """
        classes = self.probe.classes
        if groups.max() >= FEW_GROUPS or not classes.any():
            return self.known
        rng = np.random.default_rng(0)
        shuffled = pd.Series(groups).groupby(classes).transform(rng.permutation)
        return shuffled.groupby(self.known).transform("first").to_numpy()

    def _labels(self, grouping: Grouping) -> list[str]:
        """The grouping's column, and any other names or numbers for the same groups."""
        if grouping.column is None or not grouping.is_by_value:
            return []
        twins = [
            name
            for name, values in self.values.items()
            if name != grouping.column
            and values == self.values[grouping.column]
            and (not columns.is_numeric(self.X[name]) or columns.is_numbering(self.X[name]))
        ]
        return [grouping.column, *twins]

    def _may_be_measured(self, name: str) -> bool:
        """Subjects that are numbered by class or by outcome would pass for a measurement."""
        column = self.X[name]
        if not columns.is_numeric(column):
            return False
        is_long_count = column.min() <= 1 and column.nunique() >= MANY_SUBJECTS
        is_suspect = columns.may_be_numbering(column) and (
            is_long_count or columns.settles(column, self.y)
        )
        return not (is_suspect and self._has_subjects(column))

    def _has_subjects(self, column: pd.Series) -> bool:
        """Whether some other column treats the rows of one value as a set.

        It may differ from one value to the next by more than chance, as a subject's age does, or
        by less, as when every subject has the same visits. Either shows in an F test of each
        value's mean against the middle of its two neighbours'.
        """
        others = self.probe.table.drop(columns=column.name).astype(float)
        by_value = others.groupby(column.to_numpy())
        means, shares = by_value.mean().to_numpy(), 1 / by_value.size().to_numpy()[:, None]
        bends = np.diff(means, 2, axis=0) ** 2 / (shares[:-2] + 4 * shares[1:-1] + shares[2:])
        freedom = column.count() - len(means)
        within = ((others - by_value.transform("mean")) ** 2).sum().to_numpy() / freedom
        # Neighbouring bends share means, which halves their degrees of freedom.
        below = stats.f.cdf(bends.mean(axis=0) / within.clip(1e-12), len(bends) / 2, freedom)
        return bool((np.minimum(below, 1 - below) < 0.001 / max(len(below), 1)).any())


def _less_own_group(residuals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """What is left once each row is corrected by the rest of its group."""
    by_group = pd.DataFrame(residuals).groupby(groups)
    others = by_group.transform("sum").to_numpy() - residuals
    return residuals - others / by_group.transform("count").to_numpy()


def _less_next_values(residuals: np.ndarray, column: pd.Series) -> np.ndarray:
    """What is left once each row is corrected by the two values on each side of its own."""
    values = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
    by_value = pd.DataFrame(residuals).groupby(values)
    sums, counts = (
        own.rolling(5, center=True, min_periods=1).sum() - own
        for own in (by_value.sum(), by_value.count())
    )
    return residuals - (sums / (counts + 1)).to_numpy()[values]
