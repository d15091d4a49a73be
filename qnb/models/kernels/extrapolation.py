"""Decide by validation whether a regressor extrapolates along the tails of skewed columns."""

import numpy as np

from ... import splits
from ..scaling import UnitRange
from .families import Setting
from .search import SearchSpace
from .solvers import Solver

TAIL_FRACTION = 0.1
# A column has a long tail if its outer TAIL_FRACTION of values multiplies its range by this much.
MIN_RANGE_RATIO = 1.5
MAX_RANGE_RATIO = 3.0  # The limit on the growth of the range for new rows.


def select_clipping_range(space: SearchSpace, setting: Setting, solver: Solver) -> UnitRange:
    """Return the space's scaler, with wider limits on long tails if extrapolation is validated.

    New rows often exceed the training range of a long-tailed column. Clipping them truncates a
    target that keeps growing, while extrapolation can diverge for one that saturates. So the
    chosen kernel is fitted without the most extreme rows, and predicts those rows both ways.
    """
    rows, grid = space
    scaler, scale = rows.scaler, setting["scale"]
    if not rows.preprocessing or scale is None or not splits.is_continuous(rows.merged.y):
        return scaler
    margins = _compute_tail_margins(rows.merged.X)
    # Larger angles than these would wrap around, or leave the reach of the kernel.
    max_margins = grid.family.scales[-2] / np.maximum(scale, 1e-12) - 1
    margins = np.minimum(margins, max_margins).clip(0)
    margins[:, [column for column, *_ in scaler.bent]] = 0
    has_tail = margins.any(axis=0)
    if not has_tail.any():
        return scaler

    examples = rows.sample(splits.TUNING_ROWS, np.random.default_rng(0)).merged
    tails = examples.X[:, has_tail]
    distances = abs(tails - np.median(tails, axis=0)).max(axis=1)
    is_extreme = distances > np.quantile(distances, 1 - TAIL_FRACTION)
    if not is_extreme.any():
        return scaler
    train, test = examples.take(~is_extreme), examples.take(is_extreme)
    # The remaining rows span the whole angle range, so the test rows lie as far out as new ones.
    inner = UnitRange.of(train.X[:, has_tail], robust=True, quantile_transform=False)
    unbounded = inner._replace(floor=np.array(-np.inf), ceiling=np.array(np.inf))

    def compute_angles(X: np.ndarray, tail_scaler: UnitRange) -> np.ndarray:
        X = X.copy()
        X[:, has_tail] = tail_scaler.angles(X[:, has_tail], 1)
        return X * scale

    train_angles = compute_angles(train.X, inner)
    kernel = grid.family.exact().kernel(train_angles, setting, 0)
    predictor = solver.solve(kernel.evaluate(train_angles), train, setting)

    def compute_test_error(tail_scaler: UnitRange) -> float:
        gram = kernel.evaluate(compute_angles(test.X, tail_scaler), train_angles)
        return test.weights @ (predictor.scores(gram) - test.y) ** 2

    if compute_test_error(unbounded) >= compute_test_error(inner):
        return scaler
    below, above = margins / np.where(has_tail, scaler.gain, 1)
    return scaler._replace(floor=scaler.floor - below, ceiling=scaler.ceiling + above)


def _compute_tail_margins(X: np.ndarray) -> np.ndarray:
    """Return the margin below and above each column, with shape (2, n_features).

    A long tail gets the margin that extends the range by the same ratio as the tail itself does.
    Any other end gets 0.
    """
    margins = np.zeros((2, X.shape[1]))
    for index, column in enumerate(X.T):
        low, inner_low, inner_high, high = np.quantile(
            np.unique(column), [0, TAIL_FRACTION, 1 - TAIL_FRACTION, 1]
        )
        if low < high:
            ratios = (high - low) / np.array([high - inner_low, inner_high - low])
            growth = np.minimum(ratios, MAX_RANGE_RATIO) - 1
            margins[:, index] = np.where(ratios > MIN_RANGE_RATIO, growth * (high - low), 0)
    return margins
