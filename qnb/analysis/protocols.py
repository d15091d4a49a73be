"""Repeated test splits that keep groups and duplicates on one side: the "sound protocol"."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_consistent_length

from ..refusals import Number, Whole, check
from ..splits import hold_out, numbered
from .fitting import find_groups, fit_with_groups, split_samples


def sound_split(
    y: ArrayLike,
    groups: ArrayLike | None,
    test_size: float,
    random_state: int | np.random.Generator | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Training and test row numbers. Whole groups are drawn until each class has this share.

    Without ``groups``, as for most data sets, each row is a group of its own.
    """
    check("test_size", test_size, Number(0, 1, ends=False))
    check_consistent_length(y, groups)
    classes = np.unique(y, return_inverse=True)[1]
    groups = np.arange(len(classes)) if groups is None else numbered(groups)
    wanted = np.round(test_size * np.bincount(classes)).clip(1)
    test = hold_out(classes, groups, wanted, np.random.default_rng(random_state))
    return np.flatnonzero(~test), np.flatnonzero(test)


def sound_scores(
    models: Mapping[str, BaseEstimator],
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    test_size: float = 0.2,
    splits: int = 20,
    random_state: int = 0,
) -> pd.DataFrame:
    """Test accuracy on repeated splits, with a row for each split and a column for each model.

    Each group stays on one side, and so do duplicates. For a model such as
    ``SVC(kernel="precomputed")``, ``X`` is the square matrix of all pairs of samples.
    """
    splits = check("splits", splits, Whole(1))
    table = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    y = np.asarray(y)
    check_consistent_length(table, y, groups)
    groups = find_groups(models.values(), table, y, groups)
    rng = np.random.default_rng(random_state)
    scores = []
    for _ in range(splits):
        train, test = sound_split(y, groups, test_size, rng)
        split_scores = []
        for model in models.values():
            X_train, X_test = split_samples(model, table, train, test)
            fitted = fit_with_groups(
                clone(model), X_train, y[train], groups[train], find_duplicates=False
            )
            split_scores.append(fitted.score(X_test, y[test]))
        scores.append(split_scores)
    return pd.DataFrame(scores, columns=list(models)).rename_axis("split")
