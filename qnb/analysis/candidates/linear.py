"""The linear candidates: logistic regression, and regressions with a column for a parity.

Trees and smooth kernels cannot guess a parity from the rows nearby, and a circuit can. Without a
classical rival that can, that would pass for a quantum advantage.
"""

import warnings
from itertools import batched
from typing import Self

import numpy as np
from scipy.linalg import hadamard
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from ... import splits
from ...models.kernels import ridge

LOGISTIC_ALPHAS = (1.0, 10.0, 0.1, 100.0, 0.01)  # Ties go to the first.
LOGISTIC = {"class_weight": "balanced", "max_iter": 300}
RIDGE_ALPHAS = [10.0**k for k in range(-3, 5)]
FOLDS = 5
MAX_BITS = 20  # The search for a parity takes 2**bits steps.
BLUR = 0.1  # The share of a binary column's variance that may lie within its two levels.


class TunedLogistic(ClassifierMixin, BaseEstimator):
    """Logistic regression, tuned on the same inner folds as the support vector machines.

    Every class has the same weight.
    """

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Choose alpha on a sample, then train on all the rows.

        ``y`` holds class numbers, and any ``groups`` are an audit's.
        """
        rng = np.random.default_rng(self.random_state)
        rows = splits.sample(y, splits.TUNING_ROWS, rng)
        groups = splits.group_numbers(X, y, groups, find_duplicates=False)
        fold = splits.tuning_folds(X[rows], y[rows], groups[rows], FOLDS, rng)
        with warnings.catch_warnings():  # A weak penalty does not converge on separable rows.
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.alpha_ = _best_alpha(X[rows], y[rows], fold)
            self.regression_ = LogisticRegression(alpha=self.alpha_, **LOGISTIC).fit(X, y)
        self.classes_ = self.regression_.classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The class of each row."""
        return self.regression_.predict(X)


def _best_alpha(X: np.ndarray, y: np.ndarray, fold: np.ndarray) -> float:
    """The alpha with the best balanced accuracy over the folds."""
    weights = compute_sample_weight("balanced", y)
    scores = dict.fromkeys(LOGISTIC_ALPHAS, 0.0)
    # Not LogisticRegressionCV, which balances the classes of all the rows, and not of each fold.
    for train, test in splits.trials(fold):
        model = LogisticRegression(warm_start=True, **LOGISTIC)
        for alpha in sorted(LOGISTIC_ALPHAS, reverse=True):
            predicted = model.set_params(alpha=alpha).fit(X[train], y[train]).predict(X[test])
            scores[alpha] += weights[test] @ (predicted == y[test])
    return max(scores, key=lambda alpha: round(scores[alpha], 9))


class ParityModel(BaseEstimator):
    """A linear model with one more column: whether an odd number of some binary columns is high.

    It takes columns in their own units, since evening one out would close up its two levels.

    Attributes:
        bits_: The binary columns whose parity it uses.
        middles_: The value between the two levels of each.
    """

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Choose the bits, then train on the standardised columns."""
        self.bits_ = _best_parity(X, y)
        self.middles_ = _middles(X[:, self.bits_])
        columns = with_parity(X, self.bits_, self.middles_)
        self.scaler_ = StandardScaler().fit(columns)
        self.linear_ = self._fit_linear(self.scaler_.transform(columns), y, groups)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The class or the value of each row."""
        columns = with_parity(X, self.bits_, self.middles_)
        return self.linear_.predict(self.scaler_.transform(columns))

    def _fit_linear(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> BaseEstimator:
        raise NotImplementedError


class ParityLogistic(ClassifierMixin, ParityModel):
    """For classes."""

    def _fit_linear(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> BaseEstimator:
        return TunedLogistic(self.random_state).fit(X, y, groups)


class ParityRidge(RegressorMixin, ParityModel):
    """For a regression target."""

    def _fit_linear(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> BaseEstimator:
        return RidgeCV(RIDGE_ALPHAS).fit(X, y)


def binary_columns(X: np.ndarray) -> np.ndarray:
    """The first 20 columns that have just two levels, exactly or as a noisy reading gives them."""
    high = _middles(X) < X
    share = high.mean(axis=0)
    # A binary column correlates almost perfectly with the side of its middle that a row is on.
    covariance = ((X - X.mean(axis=0)) * high).mean(axis=0)
    binary = covariance**2 > (1 - BLUR) * X.var(axis=0) * share * (1 - share)
    return np.flatnonzero(binary)[:MAX_BITS]


def with_parity(X: np.ndarray, bits: np.ndarray, middles: np.ndarray) -> np.ndarray:
    """The rows, and then ±1 for the parity of those columns."""
    return np.column_stack([X, 1 - 2 * ((X[:, bits] > middles).sum(axis=1) % 2)])


def _middles(X: np.ndarray) -> np.ndarray:
    return (X.min(axis=0) + X.max(axis=0)) / 2


def _best_parity(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The binary columns whose parity correlates most with the target.

    The Walsh–Hadamard transform gives the correlation of every subset's parity at once.
    """
    bits = binary_columns(X)
    places = np.arange(len(bits))
    patterns = (X[:, bits] > _middles(X[:, bits])) @ 2**places
    strengths = np.zeros(2 ** len(bits))
    for target in ridge.targets(y).T:
        sums = np.bincount(patterns, target, 2 ** len(bits))
        for block in batched(places, 5, strict=False):
            # Transform the lowest bits, and make them the highest, until all are back in place.
            matrix = hadamard(2 ** len(block), float)
            sums = (matrix @ sums.reshape(-1, len(matrix)).T).ravel()
        strengths = np.maximum(strengths, abs(sums))
    best_subset = strengths.round(9).argmax()
    return bits[(best_subset >> places) % 2 == 1]
