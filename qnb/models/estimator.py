"""What the estimators share: checked rows and weights, seeds and safe pickles."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import splits
from .._duplicates import snapped
from ..execution import registry
from ..refusals import Whole, check

type RandomState = int | np.random.RandomState | np.random.Generator | None

MAX_MEAN_COUNT = 10  # Weights that average more than this many times the least are no counts.


class Seeds(NamedTuple):
    """A fit's seeds: one for simulated ``shots``, and one for the ``search``'s folds and starts."""

    shots: int
    search: int

    @classmethod
    def of(cls, random_state: RandomState) -> Seeds:
        generators = np.random.RandomState, np.random.Generator
        random_state = check("random_state", random_state, Whole(0), *generators, None)
        seed = int(np.random.default_rng(random_state).integers(2**31))
        # Folds and starts never vary by chance, so that a repeated fit finds its hardware jobs.
        return cls(shots=seed, search=0 if random_state is None else seed)


class Examples(NamedTuple):
    """Training rows, their class numbers or target values, their weights and any groups.

    ``unit_weight`` is the weight that counts as one row, wherever a penalty is searched.
    """

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None
    unit_weight: float = 1.0

    def take(self, rows: np.ndarray) -> Examples:
        groups = None if self.groups is None else self.groups[rows]
        return self._replace(
            X=self.X[rows], y=self.y[rows], weights=self.weights[rows], groups=groups
        )

    def merged(self, weighted: bool, find_duplicates: bool) -> tuple[np.ndarray, Examples]:
        """The positions of the distinct rows, and those rows, with their groups numbered.

        Duplicates become one row with all their weight, in an order that follows from the values.
        ``weighted`` rows take that order too, so that a weight of two and a duplicate give the
        same model.
        """
        classes = splits.strata(self.y)
        groups = splits.group_numbers(self.X, classes, self.groups, find_duplicates=find_duplicates)
        positions = np.arange(len(groups))
        weights = self.weights
        if weighted or len(np.unique(groups)) < len(groups):
            if splits.is_continuous(self.y):  # The target may have been rounded too.
                table = np.c_[snapped(np.c_[self.X, self.y]), groups]
            else:
                table = np.c_[snapped(self.X), self.y, groups]
            _, first, same = np.unique(table, axis=0, return_index=True, return_inverse=True)
            if weighted or len(first) < len(positions):
                positions = first
                weights = np.bincount(same, weights)
        groups = pd.factorize(groups[positions])[0]
        return positions, self.take(positions)._replace(weights=weights, groups=groups)


def unit_weight(weights: np.ndarray) -> float:
    """The weight that counts as one row: the mean, or the least if the others are counts of it.

    So a common factor does not matter, and a weight of two is still the same as a duplicate.
    """
    counts = weights / weights.min()
    are_counts = counts.mean() <= MAX_MEAN_COUNT and np.allclose(counts, counts.round())
    return float(weights.min() if are_counts else weights.mean())


def are_uneven(sample_weight: ArrayLike | None) -> bool:
    """Whether these weights favour any row over another."""
    return sample_weight is not None and len(np.unique(np.asarray(sample_weight))) > 1


def restore_on_error[**P, T](fit: Callable[P, T]) -> Callable[P, T]:
    """Decorate ``fit`` so that an exception leaves the estimator's attributes as they were."""

    @wraps(fit)
    def fit_or_restore(*args: P.args, **kwargs: P.kwargs) -> T:
        attributes = vars(args[0])
        previous = attributes.copy()
        try:
            return fit(*args, **kwargs)
        except BaseException:  # Including KeyboardInterrupt.
            attributes.clear()
            attributes.update(previous)
            raise

    return fit_or_restore


class Estimator(BaseEstimator):
    """An estimator whose pickle holds no IBM credentials."""

    def __sklearn_clone__(self) -> Self:
        model = super().__sklearn_clone__()
        backend = getattr(self, "backend", None)
        if type(backend).__module__.startswith("qiskit_ibm_runtime"):
            model.backend = backend  # IBMBackend.__deepcopy__ drops calibration_id.
        return model

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if not isinstance(state.get("backend", ""), str):
            # IBM's own objects hold the account's token, and our wrapper leaves it out.
            state["backend"] = registry.backend(state["backend"])
        return state


class Supervised(Estimator):
    """An estimator that learns from a target. Mix in ``Classifier`` or ``Regressor``."""

    random_state: RandomState

    def _examples(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None,
        sample_weight: ArrayLike | None = None,
    ) -> Examples:
        """The checked rows that have any weight, with the target as numbers."""
        cells = np.asarray(y, None if hasattr(y, "dtype") else object)  # Keep NaN among text.
        if cells.ndim and cells.dtype == object and pd.isna(cells).any():
            raise ValueError(f"y has {pd.isna(cells).sum():,} blank(s). Leave those rows out.")
        X, y = validate_data(self, X, y, dtype=np.float64)
        X, y = np.asarray(X), np.asarray(y)
        weights = np.ones(len(X))
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, dtype=float, copy=True)
        if groups is not None:
            groups = np.asarray(groups, None if hasattr(groups, "dtype") else object)  # Keep NaN.
        for name, values in ("groups", groups), ("sample_weight", weights):
            if values is not None and values.shape != (len(X),):
                raise ValueError(f"{name} needs one entry for each of the {len(X)} rows.")
        if (weights < 0).any() or not weights.any():
            raise ValueError(
                "sample_weight must not be negative, and must not be all zero weights."
            )
        unit = unit_weight(weights[weights > 0])
        examples = Examples(X=X, y=y, weights=weights, groups=groups, unit_weight=unit)
        if not weights.all():
            examples = examples.take(np.flatnonzero(weights))
        return self._encode_target(examples)

    def _encode_target(self, examples: Examples) -> Examples:
        raise NotImplementedError

    def _new_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    @property
    def _column_names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", ()))


class Regressor(RegressorMixin):
    """The part of a ``Supervised`` estimator that has one regression target."""

    def _encode_target(self, examples: Examples) -> Examples:
        y = np.asarray(pd.to_numeric(examples.y, errors="coerce"), float)
        bad = examples.y[~np.isfinite(y)].tolist()
        if bad:
            raise ValueError(
                f"y must hold a finite number for each row, but {len(bad):,} are blank or "
                f"something else, such as {bad[0]!r}. Leave those rows out."
            )
        return examples._replace(y=y)


class Classifier(ClassifierMixin):
    """The part of a ``Supervised`` estimator that predicts the class with the highest score."""

    class_weight: dict | str | None

    def _encode_target(self, examples: Examples) -> Examples:
        """Number the classes from 0, set ``classes_``, and apply ``class_weight``."""
        check("class_weight", self.class_weight, "balanced", dict, None)
        y, weights = examples.y, examples.weights
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y holds only one class, '{y[0]}', so there is nothing to learn.")
        if self.class_weight == "balanced":
            class_totals = np.bincount(codes, weights)
            weights = weights * (weights.sum() / len(self.classes_) / class_totals)[codes]
        elif self.class_weight is not None:
            weights = weights * compute_sample_weight(self.class_weight, y)
            if not (weights > 0).all():
                raise ValueError(f"Class weights must be positive, not {self.class_weight}.")
            examples = examples._replace(unit_weight=unit_weight(weights))
        return examples._replace(y=codes, weights=weights)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row."""
        labels = labels_of(self.decision_function(X))  # First, since it refuses an unfitted model.
        return self.classes_[labels]


def labels_of(scores: np.ndarray) -> np.ndarray:
    """The class numbers that a decision function's values stand for."""
    return scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(int)
