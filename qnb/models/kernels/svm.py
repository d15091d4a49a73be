"""The support vector machine, as a solver."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge

# `_libsvm` is `SVC`'s own solver. `SVC`'s checks of the input take five times a small fit's time.
from sklearn.svm import SVC, _libsvm

from ... import splits
from ...parallel.threads import in_threads
from ..estimator import Examples
from . import race
from .families import Rehearsed, Setting
from .solvers import ClassificationSolver, Linear

C_GRID = (0.1, 1.0, 10.0, 100.0, 1000.0, 10000.0)
FOLDS = 5
HARD_MARGIN = 1e8
# By how much a fold's fit may miss a margin of 1. That halves its time, beside the final fit's
# 0.001, and changes about one prediction in 250.
TUNING_TOLERANCE = 0.1
NEWTON_STEPS = 100
STEP_LENGTHS = 2.0 ** np.arange(1, -12, -0.5)


class SupportVectors(NamedTuple):
    """A fitted ``SVC``, as a predictor."""

    svc: SVC

    @property
    def support(self) -> np.ndarray:
        return self.svc.support_

    def scores(self, gram: np.ndarray) -> np.ndarray:
        return self.svc.decision_function(gram)


@dataclass(frozen=True)
class Svm(ClassificationSolver):
    """``C`` is the cost of slack, which the "l1" margin counts and the "l2" margin squares."""

    C: float | str
    margin: str

    @property
    def penalty(self) -> Setting:
        return {"C": self.C}

    def folds(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        groups = np.asarray(examples.groups)
        return splits.tuning_folds(examples.X, examples.y, groups, FOLDS, rng)

    def cross_validate(
        self, kernels: Iterable[Rehearsed], examples: Examples, folds: np.ndarray
    ) -> list[Setting]:
        """The weighted accuracy of each kernel with each C, in a race over the folds."""
        kernels = list(kernels)
        if not kernels:
            return []
        Cs = [C / examples.unit_weight for C in C_GRID] if isinstance(self.C, str) else [self.C]
        entrants = [
            _Entrant(kernel, [race.Results(kernel.setting | {"C": C}) for C in Cs])
            for kernel in kernels
        ]
        untested = np.flatnonzero(folds < 0)
        trials = splits.trials(folds) or [(untested, untested[:0])]
        tested = np.empty(0, int)
        _libsvm.set_verbosity_wrap(0)
        for number, (train, test) in enumerate(trials, 1):
            fold = _Fold(examples, self.margin, train=train, test=test, untested=untested)
            entrants = in_threads(fold.run, entrants, seconds=len(train) ** 2 / 2e7)
            tested = np.r_[tested, test]
            so_far = [results for entrant in entrants for results in entrant.by_C]
            if number < len(trials):
                race.stop_those_behind(so_far, examples.take(tested), examples.weights.max())
        return race.table(so_far, examples.take(tested))

    def solve(self, gram: np.ndarray, examples: Examples, setting: Setting) -> SupportVectors:
        matrix, bound, weights = _margin_problem(gram, examples.weights, setting["C"], self.margin)
        svc = SVC(kernel="precomputed", C=bound, random_state=0)
        return SupportVectors(svc.fit(matrix, examples.y, weights))

    def solve_features(self, features: np.ndarray, examples: Examples, setting: Setting) -> Linear:
        """The L2 margin, for the second of two classes, or for each class against the rest."""
        costs = setting["C"] * examples.weights
        n_classes = examples.y.max() + 1
        if n_classes == 2:
            plane = _l2_margin(features, 2.0 * examples.y - 1, costs)
            return Linear(weights=plane[:-1], intercept=plane[-1])
        planes = np.array(
            [_l2_margin(features, 2.0 * (examples.y == k) - 1, costs) for k in range(n_classes)]
        )
        return Linear(weights=planes[:, :-1].T, intercept=planes[:, -1])


def _margin_problem(
    gram: np.ndarray, weights: np.ndarray, C: float, margin: str
) -> tuple[np.ndarray, float, np.ndarray]:
    """The matrix, bound and row weights that make an ordinary solver fit this margin.

    The L2 margin is a hard margin on K + diag(1 / (2·C·w)).
    """
    if margin == "l1":
        return gram, C, weights
    ridged = gram.copy()
    ridged[np.diag_indices(len(gram))] += 1 / (2 * C * weights)
    return ridged, HARD_MARGIN, np.ones(len(gram))


class _Entrant(NamedTuple):
    """A kernel in the race, and its results at each C, in rising order."""

    kernel: Rehearsed
    by_C: list[race.Results]


class _Fold(NamedTuple):
    """The rows that one fold trains on and tests, and those that no fold can hold out."""

    examples: Examples
    margin: str
    train: np.ndarray
    test: np.ndarray
    untested: np.ndarray

    def run(self, entrant: _Entrant) -> _Entrant:
        """Add this fold to a kernel's results at each C. Drop any C that converges too slowly."""
        kernel, by_C = entrant
        running = [results for results in by_C if not results.deficit]
        if not running:
            return entrant
        train, test, untested = self.train, self.test, self.untested
        y, weights = self.examples.y, self.examples.weights
        gram = kernel.gram[train].take(train, axis=1)
        held_out = kernel.held_out[np.r_[test, untested]].take(train, axis=1)
        Cs = [results.setting["C"] for results in running]
        fits = _fit_each_C(gram, held_out, y[train], weights[train], Cs, self.margin)
        for results, fit in zip(running, fits, strict=False):
            on_test, on_untested = np.split(fit.predicted, [len(test)])
            results.right.append(on_test == y[test])
            results.fitted.append(np.sum(on_untested == y[untested]) / max(1, len(untested)))
            results.norms.append(fit.norm)
        too_slow = running[len(fits) :]
        return _Entrant(kernel, [results for results in by_C if results not in too_slow])


class _FoldFit(NamedTuple):
    """The classes predicted for held-out rows, and the length of the dual coefficients."""

    predicted: np.ndarray
    norm: float


def _fit_each_C(
    gram: np.ndarray,
    held_out: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    Cs: Sequence[float],
    margin: str,
) -> list[_FoldFit]:
    """A fit for each C, in rising order, up to the first that does not converge quickly."""
    fits: list[_FoldFit] = []
    for C in Cs:
        matrix, bound, row_weights = _margin_problem(gram, weights, C, margin)
        *model, unfinished, _ = _libsvm.fit(
            matrix,
            y.astype(float),
            kernel="precomputed",
            C=bound,
            sample_weight=row_weights,
            tol=TUNING_TOLERANCE,
            max_iter=5_000 + 5 * len(y) if fits else -1,  # The first C has no limit.
        )
        if unfinished:
            break
        support, dual = model[0], model[3]
        predicted = _libsvm.predict(held_out, *model, kernel="precomputed")
        fits.append(_FoldFit(predicted=predicted, norm=float(np.linalg.norm(dual))))
        if margin == "l1" and (abs(dual) < C * weights[support]).all():
            # No coefficient has reached its bound, so every larger C gives this same fit.
            return fits + [fits[-1]] * (len(Cs) - len(fits))
    return fits


def _l2_margin(features: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The weights w, and then the intercept, that minimise ‖w‖²/2 + Σ cost·slack².

    Each step of Newton's method is a ridge fit on the rows with slack. ``LinearSVC`` solves the
    same problem, but needs minutes on features this ill-conditioned.
    """

    def objective(plane: np.ndarray, slack: np.ndarray) -> float:
        return plane[:-1] @ plane[:-1] / 2 + costs @ slack.clip(0) ** 2

    plane = np.zeros(features.shape[1] + 1)
    slack = np.ones(len(signs))
    for _ in range(NEWTON_STEPS):
        active = slack > 0
        ridge = Ridge(alpha=0.5, solver="cholesky", copy_X=False)
        ridge.fit(features[active], signs[active], costs[active])
        step = np.r_[ridge.coef_, ridge.intercept_] - plane
        gain = signs * (features @ step[:-1] + step[-1])  # In each row's margin, for a whole step.
        before = objective(plane, slack)
        after = [objective(plane + t * step, slack - t * gain) for t in STEP_LENGTHS]
        length = STEP_LENGTHS[np.argmin(after)]
        plane = plane + length * step
        slack = slack - length * gain
        if min(after) > before * (1 - 1e-6) or not (slack > 0).any():
            break
    return plane
