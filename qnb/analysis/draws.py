"""Nested training sets, each with test rows that share no group with it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import splits
from ..refusals import Whole, check

HELD_OUT = 0.3  # The share of each class that never trains, where the sizes leave that much.


def nested_draws(
    y: ArrayLike,
    groups: ArrayLike,
    sizes: Sequence[int],
    *,
    stratify: bool = True,
    test_size: int | str | None = None,
    random_state: int | np.random.Generator | None = None,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test row numbers for each size. A larger training set holds every smaller one.

    The rows of a group are never on both sides, and every test set has every class. The options
    are those of ``learning_curves``.
    """
    labels, classes = np.unique(y, return_inverse=True)
    groups = np.asarray(groups, None if hasattr(groups, "dtype") else object)  # Keep NaN.
    if groups.dtype.kind != "i":
        groups = splits.numbered(groups)
    sizes = [check("each of sizes", size, Whole(1)) for size in sizes]
    check("test_size", test_size, Whole(len(labels)), "rest", None)
    test_rows = 0 if test_size is None or test_size == "rest" else int(test_size)
    _check_possible(labels, classes, groups, max(sizes), test_rows)
    if stratify and min(sizes) < len(labels):
        raise ValueError(f"A size of {min(sizes)} cannot hold all {len(labels)} classes.")

    rng = np.random.default_rng(random_state)
    totals = np.bincount(classes)
    if test_rows:
        in_proportion = splits.interleave(np.arange(len(classes)), classes, totals)
        wanted = np.bincount(classes[in_proportion[:test_rows]])
    else:
        spare = min(int(HELD_OUT * len(classes)), len(classes) - max(sizes))
        at_random = rng.multivariate_hypergeometric(totals, spare)
        wanted = (totals * spare // len(classes) if stratify else at_random).clip(1)
    held = splits.hold_out(classes, groups, wanted, rng, min_train=max(sizes), min_test=test_rows)
    order = rng.permutation(np.flatnonzero(~held))
    if stratify:
        order = splits.interleave(order, classes, totals)

    def in_other_groups(size: int) -> np.ndarray:
        return np.flatnonzero(~np.isin(groups, groups[order[:size]]))

    if test_size == "rest":
        return [(order[:size], in_other_groups(size)) for size in sizes]
    test = in_other_groups(max(sizes))
    if test_rows:
        test = np.sort(splits.interleave(rng.permutation(test), classes, totals)[:test_rows])
    return [(order[:size], test) for size in sizes]


def _check_possible(
    labels: np.ndarray, classes: np.ndarray, groups: np.ndarray, train_rows: int, test_rows: int
) -> None:
    if len(labels) < 2:
        raise ValueError(f"y holds only one class, '{labels[0]}', so there is nothing to learn.")
    in_one_group = labels[splits.groups_per_class(classes, groups) < 2]
    if len(in_one_group):
        raise ValueError(
            f"Class '{in_one_group[0]}' lies in a single row, group or set of duplicates, so it "
            "cannot be both trained on and tested on."
        )
    most = len(classes) - (test_rows or len(labels))
    if train_rows > most:
        raise ValueError(
            f"A size of {train_rows} leaves too few of the {len(classes)} rows to test on. "
            f"The most is {max(most, 0)}."
        )
