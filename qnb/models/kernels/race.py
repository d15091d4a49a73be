"""Cross-validation as a race: a setting that clearly trails is spared the remaining folds.

Each setting is compared with the leader on the same rows, so only those on which they differ count.
"""

from dataclasses import dataclass, field

import numpy as np

from ..estimator import Examples
from .families import Setting

STANDARD_ERRORS = 2  # By how much a setting must trail the leader to be stopped.


@dataclass(eq=False)
class Results:
    """A classifier's setting, and its results on each fold so far.

    Attributes:
        right: Which of the fold's test rows it got right.
        fitted: Its accuracy on the rows that no fold can hold out.
        norms: The length of its dual coefficients.
        deficit: The accuracy by which it trailed when it was stopped, or 0 while it runs.
    """

    setting: Setting
    right: list[np.ndarray] = field(default_factory=list)
    fitted: list[float] = field(default_factory=list)
    norms: list[float] = field(default_factory=list)
    deficit: float = 0.0


def stop_those_behind(settings: list[Results], tested: Examples, heaviest: float) -> None:
    """Give a deficit to each setting that clearly trails on the rows that are tested so far.

    We add the variance of one mistake on the ``heaviest`` row, since a rare class may come later.
    """
    running = [results for results in settings if not results.deficit]
    earned = [tested.weights * np.concatenate(results.right) for results in running]
    leader = max(earned, key=np.sum)
    for results, own in zip(running, earned, strict=True):
        by_group = np.bincount(np.asarray(tested.groups), leader - own)  # A group errs as one.
        error = np.hypot(np.linalg.norm(by_group), heaviest)
        if by_group.sum() > STANDARD_ERRORS * error * (1 + 1e-9):
            results.deficit = by_group.sum() / tested.weights.sum()


def table(settings: list[Results], tested: Examples) -> list[Setting]:
    """A line for each setting. One that was stopped scores the winner's, less its deficit."""
    total = tested.weights.sum() or 1
    scores = {
        results: tested.weights @ np.concatenate(results.right) / total
        for results in settings
        if not results.deficit
    }
    best = max(scores.values())
    return [
        results.setting
        | {
            "score": scores.get(results, max(0.0, best - results.deficit)),
            "folds": len(results.right),
            "fitted": np.mean(results.fitted),
            "norm": np.mean(results.norms),
        }
        for results in settings
    ]
