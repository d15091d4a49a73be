"""The search for a variational classifier's weights, for one class against the rest."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from ... import splits
from ..spsa import spsa
from .ansatz import Ansatz, Differentiable, Parities, Prior

EPSILON = 1e-10
TOLERANCE = 1e-6  # L-BFGS stops when a step lowers the objective by less than this.
# COBYLA's initial radius where input scales are trained. SciPy's 1 doubles them, and overshoots.
SCALED_COBYLA_RADIUS = 0.5


class Rows(NamedTuple):
    """Inputs, the parity (±1) that each should have, and how much each counts."""

    X: np.ndarray
    signs: np.ndarray
    sample_weight: np.ndarray

    def take(self, which: np.ndarray) -> Rows:
        return Rows(self.X[which], self.signs[which], self.sample_weight[which])

    def probabilities(self, parity: np.ndarray) -> np.ndarray:
        """The probability of each row's true class, plus ε."""
        return 0.5 * self.signs * parity + (0.5 + EPSILON)

    def loss(self, parity: np.ndarray) -> float:
        """The weighted mean of −log(P(true class) + ε)."""
        total = self.sample_weight @ np.log(self.probabilities(parity))
        return -float(total / self.sample_weight.sum())


class Descent(NamedTuple):
    """Where a start ended. Its ``objective`` is its loss plus any penalty."""

    weights: np.ndarray
    loss: float
    objective: float
    history: list[float]


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """An optimiser and its settings, most of which are ``VariationalClassifier``'s.

    Attributes:
        measure: Gives some inputs' parities on the backend, as a function of the weights.
        callback: Is given each step's weights and loss. ``StopIteration`` ends that start.
        progress: Is called at each step, those of cross-validation too.
    """

    ansatz: Ansatz
    optimizer: str
    max_iter: int
    n_starts: int
    measure: Callable[[np.ndarray], Parities]
    callback: Callable[[np.ndarray, float], object] | None
    progress: Callable[[], object]
    rng: np.random.Generator
    tolerance: float = TOLERANCE

    def train(self, rows: Rows, prior: Prior, initial: np.ndarray | None) -> Descent:
        """The best of the starts, of which any ``initial`` weights are the first."""
        if initial is not None and self.max_iter == 0 and self.n_starts == 1:
            loss = rows.loss(self._parities(rows.X, initial))
            return Descent(weights=initial, loss=loss, objective=loss, history=[loss])

        starts = [prior.start(self.rng) for _ in range(self.n_starts)]
        if initial is not None:
            starts[0] = prior.point(initial)
        many_rows = len(rows.X) > 2 * splits.TUNING_ROWS
        if self.optimizer == "lbfgs" and len(starts) > 1 and many_rows:
            # The starts compete on a sample, and only the winner goes on with all the rows.
            sample = rows.take(splits.sample(rows.signs, splits.TUNING_ROWS, self.rng))
            winner = self.run_starts(sample, prior, starts)
            starts = [prior.point(winner.weights)]
        return self.run_starts(rows, prior, starts)

    def _parities(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The parities as the optimiser sees them: exact for L-BFGS, and else on the backend."""
        if self.optimizer != "lbfgs":
            return self.measure(X)(weights)
        parity, _ = self.ansatz.differentiable(X)(weights)
        return parity

    def run_starts(self, rows: Rows, prior: Prior, starts: list[np.ndarray]) -> Descent:
        """Optimise from each of ``starts``, and return the result with the lowest objective."""
        if self.optimizer == "lbfgs":
            exact = self.ansatz.differentiable(rows.X)
            descents = [self._by_gradients(exact, rows, prior, start) for start in starts]
        else:
            measured = self.measure(rows.X)
            descents = [self._by_values(measured, rows, prior, start) for start in starts]
        return min(descents, key=lambda descent: descent.objective)

    def _by_gradients(
        self, parities: Differentiable, rows: Rows, prior: Prior, start: np.ndarray
    ) -> Descent:
        """L-BFGS, on exact parities."""
        penalty = prior.penalty / rows.sample_weight.sum()
        signed_shares = rows.signs * rows.sample_weight / rows.sample_weight.sum()

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            parity, pullback = parities(prior.weights(point))
            slopes = -signed_shares / (2 * rows.probabilities(parity))  # ∂loss/∂parity
            gradient = prior.gradient(pullback(slopes))
            return rows.loss(parity) + penalty @ point**2, gradient + 2 * penalty * point

        def step(intermediate_result: OptimizeResult) -> None:  # SciPy goes by this name.
            point = intermediate_result.x
            history.append(float(intermediate_result.fun - penalty @ point**2))
            self._report(prior.weights(point), history[-1])

        result = OptimizeResult(x=start, fun=objective(start)[0])
        history = [float(result.fun - penalty @ start**2)]
        if self.max_iter:
            options = {"maxiter": self.max_iter, "ftol": self.tolerance, "maxcor": 20}
            result = minimize(
                objective, start, jac=True, method="L-BFGS-B", callback=step, options=options
            )
        return _descent(result, prior, penalty, history)

    def _by_values(
        self, parities: Parities, rows: Rows, prior: Prior, start: np.ndarray
    ) -> Descent:
        """COBYLA or SPSA, on measured parities."""
        penalty = prior.penalty / rows.sample_weight.sum()
        history: list[float] = []

        def objective(point: np.ndarray) -> float:
            return rows.loss(parities(prior.weights(point))) + penalty @ point**2

        def step(point: np.ndarray, value: float) -> None:
            history.append(float(value - penalty @ point**2))
            self._report(prior.weights(point), history[-1])

        if self.optimizer == "spsa" and self.max_iter:
            result = spsa(objective, start, self.rng, steps=self.max_iter, callback=step)
            return _descent(result, prior, penalty, history)

        best = OptimizeResult(x=start, fun=np.inf)

        def evaluate_and_report(point: np.ndarray) -> float:
            value = objective(point)
            if value < best.fun:
                best.update(x=point.copy(), fun=value)
            step(point, value)
            return value

        with suppress(StopIteration):
            if self.max_iter == 0:
                evaluate_and_report(start)
            else:  # COBYLA's first linear model needs an evaluation for each weight.
                radius = SCALED_COBYLA_RADIUS if self.ansatz.n_scales else 1.0
                options = {"maxiter": max(self.max_iter, len(start) + 2), "rhobeg": radius}
                minimize(evaluate_and_report, start, method="COBYLA", options=options)
        return _descent(best, prior, penalty, history)

    def _report(self, weights: np.ndarray, loss: float) -> None:
        if self.callback is not None:
            self.callback(weights, loss)
        self.progress()


def _descent(
    result: OptimizeResult, prior: Prior, penalty: np.ndarray, history: list[float]
) -> Descent:
    loss = float(result.fun - penalty @ result.x**2)
    return Descent(
        weights=prior.weights(result.x), loss=loss, objective=result.fun, history=history
    )
