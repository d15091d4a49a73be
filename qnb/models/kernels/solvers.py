"""What a solver must do, and the basis that it works in: all the training rows, or landmarks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from sklearn.kernel_approximation import Nystroem

from ... import splits
from ...memory import tiles
from ..estimator import Examples, labels_of
from ..mitigation import noise_of, repair
from ..scaling import UnitRange
from .families import Rehearsed, Setting
from .gram import Kernel

NOTICEABLE = 0.02  # The share of predictions, or of their variance, that noise may change.
LEAST_JITTER = 1e-9

type RowIndex = np.ndarray | slice


class Predictor(Protocol):
    """A fitted solver."""

    @property
    def support(self) -> np.ndarray:
        """The columns of a Gram matrix that it needs. The others are not measured."""

    def scores(self, gram: np.ndarray) -> np.ndarray:
        """Each row's score, from its kernel values at the rows that the solver was fitted to.

        The shape is (rows, classes) for more than two classes, and otherwise (rows,).
        """


class Linear(NamedTuple):
    """The predictor ``gram @ weights + intercept``. With many classes, each has a column."""

    weights: np.ndarray
    intercept: float | np.ndarray

    @property
    def support(self) -> np.ndarray:
        return np.arange(len(self.weights))

    def scores(self, gram: np.ndarray) -> np.ndarray:
        return gram @ self.weights + self.intercept


class Solver(ABC):
    """Learns from a Gram matrix. Subclass ``ClassificationSolver`` or ``RegressionSolver``."""

    tries_variants = False  # Whether it is quick enough to score the family's variants too.

    @property
    def penalty(self) -> Setting:
        """Its own parameter, by name: a number, or "auto" to have it tuned."""
        return {}

    def folds(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        """Each row's fold for ``cross_validate``. By default, each group is one."""
        return np.asarray(examples.groups)

    def for_noise(self, setting: Setting, measured: Measured, examples: Examples) -> Setting:
        """The setting to solve with, once the noise of the measured Gram matrix is known."""
        return setting

    @abstractmethod
    def cross_validate(
        self, kernels: Iterable[Rehearsed], examples: Examples, folds: np.ndarray
    ) -> list[Setting]:
        """For each kernel and value of the penalty: its setting, that value, and the ``score``.

        A score is held-out accuracy or R². Ties go to the smallest ``norm``, if that is given too.
        """

    @abstractmethod
    def solve(self, gram: np.ndarray, examples: Examples, setting: Setting) -> Predictor:
        """Fit the examples' Gram matrix. ``setting`` holds the chosen penalty."""

    @abstractmethod
    def solve_features(self, features: np.ndarray, examples: Examples, setting: Setting) -> Linear:
        """The same for the Gram matrix ``features @ features.T``, as weights on the features.

        Landmarks need it. It may overwrite the features.
        """

    @abstractmethod
    def standard_error[T: (float, np.ndarray)](self, score: T, n_rows: int) -> T:
        """The standard error of a held-out score on this many rows."""

    @abstractmethod
    def disagree(self, noisy: np.ndarray, exact: np.ndarray) -> bool:
        """Whether two sets of scores for the same rows give noticeably different predictions."""


class ClassificationSolver(Solver):
    """A solver that is scored by accuracy. Its examples' ``y`` holds class numbers from 0."""

    def standard_error[T: (float, np.ndarray)](self, score: T, n_rows: int) -> T:
        return np.sqrt(abs(score * (1 - score)) / n_rows)

    def disagree(self, noisy: np.ndarray, exact: np.ndarray) -> bool:
        return np.mean(labels_of(noisy) != labels_of(exact)) > NOTICEABLE


class RegressionSolver(Solver):
    """A solver that is scored by R²."""

    def standard_error[T: (float, np.ndarray)](self, score: T, n_rows: int) -> T:
        # Half the usual variance, since the settings that it compares err on the same rows.
        return (1 - score) * np.sqrt(1 / n_rows)

    def disagree(self, noisy: np.ndarray, exact: np.ndarray) -> bool:
        return bool(np.mean((noisy - exact) ** 2) > NOTICEABLE * np.var(exact))


@dataclass(frozen=True, kw_only=True)
class TrainingRows:
    """The training rows, before an angle scale is chosen.

    Attributes:
        scaler: The fitted map of the features to [0, 1].
        preprocessing: The scaler's options, or nothing for plain min-max scaling.
        scaled: Every row, in [0, 1].
        unscaled: Every row as it came, or None if those values may not serve as angles.
        merged: What a solver learns from: the scaled rows, with each set of duplicates as one.
        first_rows: For each merged row, the number of its first occurrence in ``scaled``.
    """

    scaler: UnitRange
    preprocessing: Setting
    scaled: np.ndarray
    unscaled: np.ndarray | None
    merged: Examples
    first_rows: np.ndarray

    def angles(self, scale: float | np.ndarray | None) -> np.ndarray:
        """Every row in [0, scale], or as given for None."""
        if scale is not None:
            return self.scaled * scale
        assert self.unscaled is not None
        return self.unscaled

    def sample(self, size: int, rng: np.random.Generator) -> TrainingRows:
        """About this many of the merged rows, in the classes' proportions."""
        return self.take(splits.sample(splits.strata(self.merged.y), size, rng))

    def take(self, indices: np.ndarray) -> TrainingRows:
        """Return the merged rows at ``indices``."""
        merged = self.merged.take(indices)
        unscaled = None if self.unscaled is None else self.unscaled[self.first_rows[indices]]
        first_rows = np.arange(len(indices))
        return replace(
            self, scaled=merged.X, unscaled=unscaled, merged=merged, first_rows=first_rows
        )

    def to_keep(self, scale: float | np.ndarray | None) -> TrainingRows:
        """The rows for a fitted model to keep: no more than their angles at this scale imply.

        So it holds no raw value, unless those are its angles, and no column whose scale is 0.
        """
        if scale is None:
            return self
        scaled = self.angles(scale) / np.where(scale > 0, scale, 1)
        merged = self.merged._replace(X=scaled[self.first_rows])
        return replace(self, scaled=scaled, unscaled=None, merged=merged)


class Measured(NamedTuple):
    """A kernel, the basis's rows as ``angles``, and their Gram matrix.

    ``noise`` is the size of the eigenvalues that were negative as it was measured.
    With landmarks, ``cross`` holds each merged training row's kernel values at them.
    """

    kernel: Kernel
    angles: np.ndarray
    gram: np.ndarray
    noise: float
    cross: np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class Solution:
    """What turns a row of angles into a score.

    Attributes:
        setting: What the solver was given, which is the choice unless noise needed more penalty.
        angles: The rows of the basis. A new row's kernel values have a column for each.
        solver_rows: The rows of ``angles`` that the solver was fitted to, in its order.
        support_rows: The rows of ``angles`` that have any weight. Only these are measured.
        training_scores: The scores that are known already, by ``row_keys``.
    """

    kernel: Kernel
    setting: Setting
    angles: np.ndarray
    predictor: Predictor
    solver_rows: RowIndex
    support_rows: np.ndarray
    training_scores: dict[bytes, np.ndarray]


def row_keys(angles: np.ndarray, basis_angles: np.ndarray) -> list[bytes]:
    """Return each row's bytes, rounded to 11 digits relative to the largest of ``basis_angles``.

    A batch's size can change the last bits of a product in an earlier step of a pipeline.
    """
    unit = abs(basis_angles).max() or 1.0
    return [row.tobytes() for row in (angles / unit).round(11) + 0.0]


def find_distinct_rows(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the distinct rows, in order, and each row's index among those."""
    inverse = pd.factorize(np.array([row.tobytes() for row in angles + 0.0], object))[0]
    return np.unique(inverse, return_index=True)[1], inverse


class AllRows:
    """The basis of every training row: the whole Gram matrix is measured."""

    landmarks = None

    def size(self, n_rows: int) -> int:
        """The rows in the basis, given this many training rows."""
        return n_rows

    def rows_measured(self, rows: TrainingRows) -> int:
        """How many training rows have their kernel values measured."""
        return len(find_distinct_rows(rows.scaled)[0])

    def choose(self, rows: TrainingRows, rng: np.random.Generator) -> TrainingRows:
        """The rows of the basis."""
        return rows

    def approximate(self, kernel: Rehearsed, examples: Examples) -> Rehearsed:
        """The examples' kernel as a solver will see it through this basis."""
        return kernel

    def cross_gram(
        self, kernel: Kernel, rows: TrainingRows, setting: Setting, basis_angles: np.ndarray
    ) -> None:
        """The training rows' kernel values at the basis, unless its Gram matrix has them."""

    def solve(
        self, solver: Solver, setting: Setting, rows: TrainingRows, measured: Measured
    ) -> tuple[Predictor, RowIndex]:
        """The fitted solver, and the rows of the basis whose kernel values it reads."""
        if np.array_equal(rows.first_rows, np.arange(len(rows.scaled))):  # Spare a large copy.
            return solver.solve(measured.gram, rows.merged, setting), slice(None)
        gram = measured.gram[np.ix_(rows.first_rows, rows.first_rows)]
        return solver.solve(gram, rows.merged, setting), rows.first_rows

    def training_scores(
        self, predictor: Predictor, solver_rows: RowIndex, measured: Measured
    ) -> dict[bytes, np.ndarray]:
        """The scores to remember, by ``row_keys``."""
        scores = predictor.scores(measured.gram[:, solver_rows])
        return dict(zip(row_keys(measured.angles, measured.angles), scores, strict=True))


@dataclass(frozen=True)
class Landmarks:
    """The basis of a Nyström approximation, for more rows than a Gram matrix holds.

    With G the landmarks' Gram matrix, a row's kernel values k at them become the features
    k·G^(−1/2), whose inner products approximate the kernel. The methods are those of ``AllRows``.
    """

    landmarks: int

    def size(self, n_rows: int) -> int:
        return min(self.landmarks, n_rows)

    def rows_measured(self, rows: TrainingRows) -> int:
        return len(rows.first_rows)

    def choose(self, rows: TrainingRows, rng: np.random.Generator) -> TrainingRows:
        return rows.sample(self.landmarks, rng)

    def approximate(self, kernel: Rehearsed, examples: Examples) -> Rehearsed:
        if not kernel.indefinite:  # The approximation is then close enough to tune on the whole.
            return kernel
        chosen = splits.sample(splits.strata(examples.y), self.landmarks, np.random.default_rng(0))
        among = kernel.held_out[np.ix_(chosen, chosen)]
        features = kernel.held_out[:, chosen] @ _inverse_root(repair(among), noise_of(among))
        gram = features @ features.T
        return Rehearsed(kernel.setting, gram=gram, held_out=gram)

    def cross_gram(
        self, kernel: Kernel, rows: TrainingRows, setting: Setting, basis_angles: np.ndarray
    ) -> np.ndarray:
        angles = rows.angles(setting["scale"])[rows.first_rows]
        cross = np.empty((len(angles), len(basis_angles)))
        for tile in _tiles_of(cross):
            cross[tile] = kernel.evaluate(angles[tile], basis_angles)
        return cross

    def solve(
        self, solver: Solver, setting: Setting, rows: TrainingRows, measured: Measured
    ) -> tuple[Predictor, RowIndex]:
        whitening = _inverse_root(measured.gram, measured.noise)
        features = measured.cross  # Overwritten, since a second table might not fit in memory.
        assert features is not None
        for tile in _tiles_of(features):
            features[tile] = features[tile] @ whitening
        weights, intercept = solver.solve_features(features, rows.merged, setting)
        return Linear(weights=whitening @ weights, intercept=intercept), slice(None)

    def training_scores(
        self, predictor: Predictor, solver_rows: RowIndex, measured: Measured
    ) -> dict[bytes, np.ndarray]:
        return {}


type Basis = AllRows | Landmarks


def _tiles_of(table: np.ndarray) -> list[slice]:
    return tiles(len(table), 2**23 // table.shape[1])


def _inverse_root(gram: np.ndarray, noise: float) -> np.ndarray:
    """(gram + jitter·I)^(−1/2). The jitter drowns the eigenvalues that are only ``noise``."""
    jitter = max(2 * noise, LEAST_JITTER)
    identity = np.eye(len(gram))
    nystroem = Nystroem(kernel="precomputed", n_components=len(gram), random_state=0)
    # It shuffles the rows alone, so the columns must be given in the order that it picks.
    order = nystroem.fit(identity).component_indices_
    nystroem.fit(gram[:, order] + jitter * identity[:, order])
    return nystroem.normalization_.T[np.argsort(order)]
