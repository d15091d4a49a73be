"""What a chosen model leans on, and whether more rows would help it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.inspection import permutation_importance

from ..parallel.tasks import spread
from ..refusals import Whole, check
from ..splits import hold_out, sample
from .audit import Audit
from .candidates import Candidate
from .comparison import Comparison
from .draws import HELD_OUT
from .learning import learning_curves

TEST_ROWS = 300  # The most that a split's importances are measured on.


def importance(
    result: Comparison, name: str, checked: Audit, *, n_jobs: int | None = None
) -> pd.Series:
    """What shuffling each column takes from a model's score on unseen rows, largest first.

    Pixels mean nothing one by one, so pictures get none.
    """
    if checked.pixels:
        return pd.Series(dtype=float)
    n_splits = np.clip(100 // checked.X.shape[1], 2, 5)  # Fewer for a wide table, to save time.
    tasks = [(result.models[name], checked, test) for test in result.tests[:n_splits]]
    losses = list(spread(_losses, tasks, n_jobs=n_jobs))
    return pd.Series(np.mean(losses, axis=0), checked.X.columns).sort_values(ascending=False)


def _losses(model: Candidate, checked: Audit, test: np.ndarray) -> np.ndarray:
    def score(fitted: Candidate, X: pd.DataFrame, y: np.ndarray) -> float:
        return checked.score(fitted.predict(X), y)

    train = ~test
    fitted = clone(model).fit(checked.X[train], checked.y[train], checked.unit[train])
    rows = np.flatnonzero(test)
    rows = rows[sample(checked.codes[rows], TEST_ROWS, np.random.default_rng(0))]
    X, y = checked.X.iloc[rows], checked.y[rows]
    shuffles = int(np.clip(50 // X.shape[1], 1, 5))
    found = permutation_importance(fitted, X, y, scoring=score, n_repeats=shuffles, random_state=0)
    return found.importances_mean


def growth(
    models: Mapping[str, Candidate],
    checked: Audit,
    *,
    repeats: int,
    n_jobs: int | None = None,
    random_state: int | None = None,
) -> pd.DataFrame:
    """Learning curves that keep related rows together, with each model's ``score``."""
    repeats = check("repeats", repeats, Whole(1))
    sizes = checked.training_sizes()
    if not checked.continuous:
        table = learning_curves(
            models,
            checked.X,
            checked.y,
            sizes=sizes,
            repeats=repeats,
            groups=checked.unit,
            find_duplicates=False,
            n_jobs=n_jobs,
            progress=False,
            random_state=random_state,
        )
        return table.assign(score=table["balanced_accuracy"])

    rng = np.random.default_rng(random_state)
    wanted = np.array([HELD_OUT * len(checked.y)])
    tasks = []
    for _ in range(repeats):
        test = hold_out(checked.codes, checked.unit, wanted, rng, min_train=max(sizes))
        order = rng.permutation(np.flatnonzero(~test))
        for name, model in models.items():
            tasks += [(name, model, checked, order[:size], test) for size in sizes]
    return pd.DataFrame(spread(_point, tasks, n_jobs=n_jobs))


def _point(
    name: str, model: Candidate, checked: Audit, train: np.ndarray, test: np.ndarray
) -> dict[str, str | float]:
    fitted = clone(model).fit(checked.X.iloc[train], checked.y[train], checked.unit[train])
    score = checked.score(fitted.predict(checked.X[test]), checked.y[test])
    return {"model": name, "size": len(train), "score": score}
