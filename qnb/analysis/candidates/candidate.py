"""A candidate: an encoder and a model in one pipeline, which takes a table as it was read."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.class_weight import compute_sample_weight

from ... import splits
from ..fitting import fit_with_groups
from .encoding import Encoder, Encoding

KEPT_ROWS = 200

type Side = Literal["quantum", "classical", "guess"]


@dataclass(frozen=True)
class Record:
    """What a comparison knows of a model, beyond the model's own parameters.

    Attributes:
        side: "quantum", "classical", or "guess" for the model that both must beat.
        own: Whether it is the user's estimator, which keeps its settings and sees the real labels.
        measured: Whether it learns from results that the user measured, and so predicts no new row.
        max_rows: It trains on a sample of about this many rows.
        weigh_rows: It has no ``class_weight``, so row weights must balance the classes.
    """

    side: Side
    own: bool = False
    max_rows: int | None = None
    weigh_rows: bool = False
    measured: bool = False


class GroupFeature(NamedTuple):
    """A group column that improves a model on the groups that occur in training.

    Attributes:
        column: Its name.
        X: The audited rows, with that column added.
        groups: Each row's group number without that grouping, for tuning.
        interval: The interval of the model's cross-validated score on known groups.
    """

    column: str
    X: pd.DataFrame
    groups: np.ndarray
    interval: list[float]


@dataclass(eq=False, repr=False)
class Candidate(ClassifierMixin, BaseEstimator):
    """An unfitted ``model``, the ``encoding`` of a table for it, and its ``entry`` in a comparison.

    Attributes:
        group_feature: Set by ``compare``. It is no parameter, so copies do not inherit it.
        encoder_, model_: The two fitted steps.
        known_group_model_: A copy that was also trained on ``group_feature``, or None.
        known_groups_: The values of that column in the training rows.
        classes_: The labels, or None for a regression target.
        kept_rows_: A few training rows, on which a saved copy is checked.
    """

    name: str
    encoding: Encoding
    model: BaseEstimator
    entry: Record
    random_state: int | None = None
    group_feature: GroupFeature | None = field(default=None, init=False)

    @property
    def qubits(self) -> int | None:
        """The most columns that the model sees, or None if it sees them all."""
        return self.encoding.qubits

    @property
    def landmarks(self) -> int | None:
        """The landmark rows of a kernel's Nyström approximation, if it makes one."""
        return getattr(self.model, "landmarks", None)

    def with_options(self, **options: object) -> Self:
        """An unfitted copy, with those of these parameters that the model has."""
        if self.entry.own:
            raise ValueError(f"The model {self.name!r} is your own, so qnb cannot set its options.")
        known = self.model.get_params().keys() & options.keys()
        model = clone(self.model).set_params(**{name: options[name] for name in known})
        return replace(self, model=model)

    def fit(
        self,
        X: pd.DataFrame,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        encoders: dict[Encoding, Encoder] | None = None,
    ) -> Self:
        """Encode, tune and train on these rows alone.

        ``groups`` is the audit's, in which duplicates share a group. Candidates that are fitted on
        the same rows can share a dictionary of ``encoders``, so that each is fitted once.
        """
        y = np.asarray(y)
        self.classes_ = None if splits.is_continuous(y) else np.unique(y)
        groups = None if groups is None else np.asarray(groups)
        self.encoder_ = self.encoding.fit(X, encoders, y=y, groups=groups)
        self.kept_rows_ = X.iloc[:: 1 + len(X) // KEPT_ROWS]

        classes = splits.strata(y)
        rng = np.random.default_rng(self.random_state)
        rows = splits.sample(classes, self.entry.max_rows or len(y), rng)
        inputs = self.encoding.transform(self.encoder_, X).take(rows, axis=0)
        # Our classifiers get class numbers: a forest's weights fail on labels such as "0" and "1".
        target = y[rows] if self.classes_ is None or self.entry.own else classes[rows]
        groups = None if groups is None else groups[rows]

        model = clone(self.model, safe=False)
        if self.encoder_.axes is not None and hasattr(model, "scaling"):
            model.set_params(scaling="common")  # Principal components keep their proportions.
        if self.entry.weigh_rows:
            self.model_ = model.fit(inputs, target, compute_sample_weight("balanced", target))
        else:
            self.model_ = fit_with_groups(model, inputs, target, groups, find_duplicates=False)
        self._fit_known_groups(X, y)
        return self

    def _fit_known_groups(self, X: pd.DataFrame, y: np.ndarray) -> None:
        """Fit ``known_group_model_`` if ``X`` holds audited rows, whose groups are known."""
        self.known_group_model_ = None
        if (feature := self.group_feature) is None:
            return
        indices = feature.X.index.get_indexer(X.index)
        rows = feature.X.iloc[indices]
        if rows.drop(columns=feature.column).equals(X):
            self.known_group_model_ = clone(self).fit(rows, y, feature.groups[indices])
            self.known_groups_ = rows[feature.column].dropna().unique().tolist()

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """The class or the value of each row."""
        predicted = self.predict_encoded(self.encoding.transform(self.encoder_, X))
        if self.known_group_model_ and (feature := self.group_feature) and feature.column in X:
            is_known = X[feature.column].isin(self.known_groups_).to_numpy()
            if is_known.any():
                predicted[is_known] = self.known_group_model_.predict(X[is_known])
        return predicted

    def predict_encoded(self, inputs: np.ndarray | pd.DataFrame) -> np.ndarray:
        """The same, for rows that are encoded already."""
        predicted = np.ravel(self.model_.predict(inputs))
        if self.classes_ is None or self.entry.own:
            return predicted
        return self.classes_[predicted]

    def score(self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy, or R² for a regression target."""
        measure = r2_score if self.classes_ is None else accuracy_score
        return measure(y, self.predict(X), sample_weight=sample_weight)
