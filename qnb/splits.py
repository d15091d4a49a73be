"""Which rows belong together, and splits that keep them on one side.

Rows that belong together form a *group*: rows that share a group label, and duplicates, which are
equal or nearly so. Here ``classes`` is each row's class and ``groups`` is each row's group, both as
numbers from 0.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ._duplicates import components, duplicates, snapped

TUNING_ROWS = 1000  # A model is tuned on a sample of at most about this many rows.
RARE_CLASS_ROWS = 20  # A sample keeps this many rows of a rare class, if it has them.
ATTEMPTS = 100  # Random orders of the groups that `hold_out` tries.
MAX_NUMERIC_CLASSES = 10  # A numeric target with more distinct values is a regression target.


def infer_task(values: ArrayLike) -> str:
    """Return "regression" or "classification" for the values of a numeric target.

    It is regression with more than ``MAX_NUMERIC_CLASSES`` distinct values, or with more than three
    and fewer than two rows for each. The dtype plays no part.
    """
    values = np.asarray(values)
    max_class_count = min(MAX_NUMERIC_CLASSES, max(3, len(values) / 2))
    return "regression" if len(pd.unique(values)) > max_class_count else "classification"


def is_continuous(y: ArrayLike) -> bool:
    """Return True for a regression target, which is stored as floats once the task is decided."""
    return np.asarray(y).dtype.kind == "f"


def strata(y: ArrayLike) -> np.ndarray:
    """Each row's class number. A regression target counts as one class."""
    y = np.asarray(y)
    if is_continuous(y):
        return np.zeros(len(y), int)
    return np.unique(y, return_inverse=True)[1]


def group_numbers(
    X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, *, find_duplicates: bool = True
) -> np.ndarray:
    """A number for each row, shared by the rows of one of ``groups`` and by duplicates.

    Pass ``find_duplicates=False`` if ``groups`` holds the duplicates together already. A study
    finds them once, in the whole table as it was read, and its models must not look again: in a
    few rows, or after PCA, rows that are equal by chance would pass for duplicates.
    """
    if groups is None or find_duplicates:
        return join_duplicates(duplicates(snapped(X), y), groups)
    groups = np.asarray(groups)
    return groups if groups.dtype.kind == "i" else numbered(groups)


def join_duplicates(duplicate: np.ndarray, groups: ArrayLike | None) -> np.ndarray:
    """Merge the groups that hold duplicates of one row. Duplicates share a ``duplicate`` number.

    If that would merge most groups into one, which no split could use, each duplicate moves to the
    group of its first occurrence instead.
    """
    if groups is None:
        return duplicate
    given = numbered(groups)
    _, first_row, duplicate = np.unique(duplicate, return_index=True, return_inverse=True)
    merged = merge_groups(duplicate, given)
    largest_given = int(np.bincount(given).max())
    if np.bincount(merged).max() > max(len(merged) / 2, 2 * largest_given):
        return pd.factorize(given[first_row[duplicate]])[0]
    return merged


def merge_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest groups that split no group of either grouping."""
    # Each row is an edge, from its group in one grouping to its group in the other.
    second = first.max() + 1 + second
    return pd.factorize(components(first, second, second.max() + 1)[first])[0]


def numbered(names: ArrayLike) -> np.ndarray:
    """Each row's group as a number. A missing or blank name makes a group of that row alone."""
    cells = pd.Series(np.asarray(names, object)).replace(r"^\s*$", None, regex=True)
    groups = pd.factorize(cells, sort=True)[0]
    blank = groups < 0
    groups[blank] = groups.max() + 1 + np.arange(blank.sum())
    return groups


def groups_per_class(classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How many groups hold a row of each class."""
    return np.count_nonzero(_class_counts(classes, groups)[1], axis=0)


def _class_counts(classes: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The groups renumbered without gaps, and a table of each group's rows in each class."""
    groups = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, classes.max() + 1), int)
    np.add.at(counts, (groups, classes), 1)
    return groups, counts


def folds(
    classes: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Each row's fold: groups stay whole, and every class is spread as evenly as they allow.

    It is the rule of ``StratifiedGroupKFold``, which would take longer than the search itself.
    """
    groups, counts = _class_counts(classes, groups)
    shares = counts / counts.sum(axis=0).clip(1)
    shuffled = rng.permutation(len(counts))
    largest_first = shuffled[np.argsort(-counts.sum(axis=1)[shuffled], kind="stable")]
    filled = np.zeros((count, counts.shape[1]))
    fold = np.empty(len(counts), int)
    for group in largest_first:  # Each goes to the fold that has least of its classes.
        fold[group] = (filled @ (shares[group] + 1e-9)).argmin()
        filled[fold[group]] += shares[group]
    return fold[groups]


def tuning_folds(
    X: ArrayLike, classes: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Each row's fold for choosing a setting, or -1 for a row that must always train.

    ``groups`` comes from ``group_numbers``. A class that lies in one group is split by its rows, as
    nothing else could test it. A class of one row and its duplicates cannot be held out at all.
    """
    groups = np.array(groups)
    in_one_group = (groups_per_class(classes, groups) == 1)[classes]
    if in_one_group.any():
        groups[in_one_group] = groups.max() + 1 + duplicates(snapped(X), classes)[in_one_group]
    fold = folds(classes, groups, count, rng)
    in_one_fold = (groups_per_class(classes, fold) == 1)[classes]
    return np.where(np.isin(groups, groups[in_one_fold]), -1, fold)


def trials(fold: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The training rows and the test rows of each fold."""
    numbers = np.unique(fold[fold >= 0])
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in numbers]


def sample(classes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """About ``size`` rows in the classes' proportions, with 20 of a rare class if it has them."""
    if len(classes) <= size:
        return np.arange(len(classes))
    by_class = [rng.permutation(np.flatnonzero(classes == k)) for k in np.unique(classes)]
    least = min(RARE_CLASS_ROWS, max(1, size // len(by_class)))
    taken = [rows[: max(least, size * len(rows) // len(classes))] for rows in by_class]
    return np.sort(np.concatenate(taken))


def interleave(rows: np.ndarray, classes: np.ndarray, proportions: np.ndarray) -> np.ndarray:
    """The rows reordered: one of each class, then so that every prefix has these proportions."""
    turn = np.empty(len(rows))
    for k, proportion in enumerate(proportions):
        own = np.flatnonzero(classes[rows] == k)
        turn[own] = (np.arange(len(own)) + 0.5) / proportion
        turn[own[:1]] = 0
    return rows[np.argsort(turn, kind="stable")]


def hold_out(
    classes: np.ndarray,
    groups: np.ndarray,
    wanted: np.ndarray,
    rng: np.random.Generator,
    *,
    min_train: int = 1,
    min_test: int = 1,
) -> np.ndarray:
    """Which rows to test on: random whole groups, until each class has the rows ``wanted``.

    Every class is on both sides, which have at least ``min_train`` and ``min_test`` rows.
    """
    groups, counts = _class_counts(classes, groups)
    for _ in range(ATTEMPTS):
        taken = _take_groups(counts, wanted, len(classes) - min_train, rng)
        held = counts[taken].sum(axis=0)
        if held.all() and held.sum() >= min_test:
            return taken[groups]
    training = min_train if min_train > 1 else "some"
    test = min_test if min_test > 1 else "some"
    advice = "Use smaller sizes." if min_train > 1 else "Every class needs two groups or more."
    raise ValueError(
        f"Found no split with {training} training rows, {test} test rows and every class on both "
        f"sides that keeps the {len(counts)} groups whole. {advice}"
    )


def _take_groups(
    counts: np.ndarray, wanted: np.ndarray, max_rows: int, rng: np.random.Generator
) -> np.ndarray:
    """Go through the groups in a random order, and take each that is needed and fits."""
    totals = counts.sum(axis=0)
    order = rng.permutation(len(counts))
    # One group of each class goes first, the rarest class's ahead, so that it finds room.
    first_of_class = order[(counts[order] > 0).argmax(axis=0)]
    order = pd.unique(np.concatenate([first_of_class[np.argsort(totals)], order]))

    # For speed, take at once all the groups before the first that would overshoot.
    running = counts[order].cumsum(axis=0)
    within_wanted = (running <= np.minimum(wanted, totals - 1)).all(axis=1)
    start = np.count_nonzero(within_wanted & (running.sum(axis=1) <= max_rows))
    taken = np.zeros(len(counts), bool)
    taken[order[:start]] = True

    held = counts[taken].sum(axis=0)
    for group in order[start:]:
        if (held >= wanted).all():
            break
        needed = counts[group] @ (held < wanted) > 0
        with_group = held + counts[group]
        if needed and (with_group < totals).all() and with_group.sum() <= max_rows:
            taken[group] = True
            held = with_group
    return taken
