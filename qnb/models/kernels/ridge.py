"""Kernel ridge regression, as a solver, with its held-out error in closed form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ... import splits
from ...parallel.threads import in_threads
from ..estimator import Examples
from ..mitigation import noise_of
from .families import Rehearsed, Setting
from .solvers import Linear, Measured, RegressionSolver

PENALTIES = tuple(10 ** np.arange(1, -9.1, -0.5))
# The least searched penalty, as a fraction of the kernel's variance. A smaller one gains little,
# and can make the fit diverge where the data are sparse, which held-out rows seldom show.
MIN_RELATIVE_PENALTY = 1e-4
DIRECT_ROWS = 3000  # On more, conjugate gradients are tried before elimination.


@dataclass(frozen=True)
class Ridge(RegressionSolver):
    """f(x) = ȳ + k(x, ·)(K + α)⁻¹(y − ȳ), where each row's α is divided by its weight."""

    alpha: float | str
    tries_variants = True  # The closed form is quick, and a second repetition often fits better.

    @property
    def penalty(self) -> Setting:
        return {"alpha": self.alpha}

    def for_noise(self, setting: Setting, measured: Measured, examples: Examples) -> Setting:
        if not measured.noise:
            return setting
        least = _least_penalty(measured.noise, unrepaired=noise_of(measured.gram))
        return setting | {"alpha": max(setting["alpha"], least * examples.weights.mean())}

    def cross_validate(
        self, kernels: Iterable[Rehearsed], examples: Examples, folds: np.ndarray
    ) -> list[Setting]:
        # With these factors on the matrix and the target, a plain ridge fit is the weighted one.
        roots = np.sqrt(examples.weights)[:, None]
        Y = roots * targets(examples.y, examples.weights)

        def lines(kernel: Rehearsed) -> list[Setting]:
            alphas = self._list_alphas(kernel.gram, examples.unit_weight)
            measured = roots * kernel.held_out * roots.T if kernel.indefinite else None
            scores = held_out(roots * kernel.gram * roots.T, Y, folds, alphas, measured)
            return [
                kernel.setting | {"alpha": alpha, "score": r2, "error": error, "norm": 1 / alpha}
                for alpha, r2, error in scores
            ]

        return list(chain.from_iterable(in_threads(lines, kernels, seconds=len(Y) ** 3 / 1e9)))

    def _list_alphas(self, gram: np.ndarray, unit_weight: float) -> list[float]:
        if not isinstance(self.alpha, str):
            return [self.alpha]
        variance = min(gram.diagonal().mean() - gram.mean(), 1.0)
        minimum = MIN_RELATIVE_PENALTY * variance
        return [penalty * unit_weight for penalty in PENALTIES if penalty > minimum]

    def solve(self, gram: np.ndarray, examples: Examples, setting: Setting) -> Linear:
        mean = np.average(examples.y, weights=examples.weights)
        penalties = setting["alpha"] / examples.weights
        weights = None
        if len(gram) > DIRECT_ROWS:
            weights = _by_iteration(gram, examples.y - mean, penalties)
        if weights is None:
            ridged = gram.copy()
            ridged[np.diag_indices(len(gram))] += penalties
            weights = np.linalg.solve(ridged, examples.y - mean)
        return Linear(weights=weights, intercept=mean)

    def solve_features(self, features: np.ndarray, examples: Examples, setting: Setting) -> Linear:
        mean = np.average(examples.y, weights=examples.weights)
        roots = np.sqrt(examples.weights)
        features *= roots[:, None]
        normal = features.T @ features + setting["alpha"] * np.eye(features.shape[1])
        weights = np.linalg.solve(normal, features.T @ (roots * (examples.y - mean)))
        return Linear(weights=weights, intercept=mean)


def targets(y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Centred columns: one for a regression target, or a one-hot column for each class."""
    if splits.is_continuous(y):
        columns = y[:, None]
    else:
        classes = splits.strata(y)
        columns = np.eye(classes.max() + 1)[classes]
    return columns - np.average(columns, axis=0, weights=weights)


def held_out(
    gram: np.ndarray,
    Y: np.ndarray,
    groups: np.ndarray,
    penalties: Sequence[float] = PENALTIES,
    measured: np.ndarray | None = None,
) -> list[tuple[float, float, float]]:
    """Return each penalty, its R² with each group of Y held out, and that R²'s standard error.

    Y is centred. The error has half the usual variance, since the settings that it compares err on
    the same rows. It is large where a few rows dominate, as those of a heavy-tailed target do.

    With H = (K + λ)⁻¹, the errors on the rows I of one group are E = H[I, I]⁻¹ (H·Y)[I], and the
    coefficients without them are H·Y − H[:, I]·E. If K is a repaired matrix, those coefficients are
    tested on the ``measured`` one, and a penalty that its noise would outweigh is not tried.
    """
    values, vectors = np.linalg.eigh((gram + gram.T) / 2)
    least = _least_penalty(0 if measured is None else noise_of(measured), unrepaired=-values[0])
    usable = [penalty for penalty in penalties if penalty > least] or [least]
    if len(np.unique(groups)) == 1:  # Leave out each row instead.
        groups = np.arange(len(groups))

    # Groups of one size are solved together. A batch has a line of row numbers for each.
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups]
    batches = [order[sizes[order] == size].reshape(-1, size) for size in np.unique(sizes)]
    blocks = [vectors[rows] for rows in batches]
    projected = vectors.T @ Y
    tested = None if measured is None else measured @ vectors
    total_squares = np.sum(Y**2) or 1

    scores = []
    for penalty in usable:
        inverse = 1 / (values + penalty)
        dual = vectors @ (inverse[:, None] * projected)
        squares = np.empty(len(Y))
        for rows, block in zip(batches, blocks, strict=True):
            errors = np.linalg.solve((block * inverse) @ block.mT, dual[rows])
            if tested is not None:
                scaled = tested[rows] * inverse
                errors = Y[rows] - scaled @ projected + scaled @ block.mT @ errors
            squares[rows] = np.sum(errors**2, axis=-1) / total_squares
        scores.append((penalty, 1 - float(squares.sum()), np.sqrt(squares.var() * len(Y) / 2)))
    return scores


def _least_penalty(noise: float, unrepaired: float) -> float:
    """The penalty below which noise takes over, for these sizes of negative eigenvalue.

    Errors of σ in N × N values give a ``noise`` of 2σ√N, and with a penalty under σ√N those of a
    new row swamp its prediction. Any that are left ``unrepaired`` must also be well outweighed.
    """
    return max(noise / 2, 2 * unrepaired)


def _by_iteration(gram: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> np.ndarray | None:
    """(K + λ)⁻¹·y by conjugate gradients, or None if they converge too slowly to pay.

    A smooth kernel is nearly F·Fᵀ, where F comes from a tenth of its columns. With the inverse of
    F·Fᵀ + λ as the preconditioner, a few steps suffice.
    """
    values, vectors = np.linalg.eigh(gram[::10, ::10])
    kept = values > 1e-14 * values[-1]
    roots = np.sqrt(penalties)
    factor = gram[::10].T @ (vectors[:, kept] / np.sqrt(values[kept])) / roots[:, None]
    sizes, axes = np.linalg.eigh(factor.T @ factor)
    directions = factor @ (axes / np.sqrt(1 + abs(sizes)))

    def precondition(residual: np.ndarray) -> np.ndarray:
        scaled = residual / roots
        return (scaled - directions @ (scaled @ directions)) / roots

    ridged = LinearOperator(gram.shape, lambda v: gram @ v + penalties * v, dtype=float)
    preconditioner = LinearOperator(gram.shape, precondition, dtype=float)
    steps = len(gram) // 150  # About half the time of elimination.
    weights, unfinished = cg(ridged, y, M=preconditioner, rtol=1e-9, maxiter=steps)
    return None if unfinished else weights
