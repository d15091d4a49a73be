"""What a study asks of any scikit-learn classifier: a seed, a fit with groups, and scores."""

from collections.abc import Iterable
from inspect import Parameter, signature

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from ..models.estimator import Classifier
from ..parallel.threads import one_blas_thread
from ..splits import group_numbers, join_duplicates

type Table = np.ndarray | pd.DataFrame

DUPLICATE_TOLERANCE = 1e-6  # In a precomputed matrix, relative to the median distance.


def seeded(model: BaseEstimator, seed: int) -> BaseEstimator:
    """An unfitted copy in which every ``random_state`` of None, however nested, is ``seed``."""
    model = clone(model)
    for name, value in model.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            model.set_params(**{name: seed})
        elif hasattr(value, "split") and getattr(value, "random_state", seed) is None:
            value.random_state = seed  # A splitter has no `set_params`.
    return model


@one_blas_thread()
def fit_with_groups(
    model: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    find_duplicates: bool = True,
) -> BaseEstimator:
    """Fit the model, and hand it ``groups`` if it, or a pipeline's last step, can use them.

    ``find_duplicates=False`` tells qnb's own models that duplicates share a group already.
    """
    last, prefix = _last_step(model)
    if groups is None or not (_accepts_fit_parameter(last, "groups") or _splits_by_group(last)):
        return model.fit(X, y)
    options = {f"{prefix}groups": groups}
    if _accepts_fit_parameter(last, "find_duplicates"):
        options[f"{prefix}find_duplicates"] = find_duplicates
    with config_context(enable_metadata_routing=False):
        return model.fit(X, y, **options)


def predict_with_scores(model: BaseEstimator, X: ArrayLike) -> tuple[np.ndarray, np.ndarray | None]:
    """The predictions, and a column of scores for each of ``model.classes_`` if it has any."""
    if not hasattr(model, "decision_function"):
        return model.predict(X), model.predict_proba(X) if hasattr(model, "predict_proba") else None
    last, _ = _last_step(model)
    scorer, _ = _last_step(getattr(last, "best_estimator_", last))
    scores = np.asarray(model.decision_function(X))
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    elif getattr(scorer, "decision_function_shape", None) == "ovo":
        return model.predict(X), None  # The columns are pairs of classes.
    if type(last).predict is Classifier.predict:  # Spares a device a second measurement.
        return model.classes_[scores.argmax(axis=1)], scores
    return model.predict(X), scores


def find_groups(
    models: Iterable[BaseEstimator],
    X: Table,
    y: np.ndarray,
    groups: ArrayLike | None,
    *,
    find_duplicates: bool = True,
) -> np.ndarray:
    """Return each sample's group number, with duplicates in one group.

    If any of ``models`` has scikit-learn's pairwise tag, ``X`` must be a square matrix.
    """
    is_precomputed = any(map(_is_pairwise, models))
    if is_precomputed and X.shape != (len(X), len(X)):
        raise ValueError(
            f"X must be square for a precomputed kernel or distance matrix; got shape {X.shape}."
        )
    if is_precomputed and (find_duplicates or groups is None):
        matrix = check_array(X, dtype=float, input_name="X")
        # The squared distance in a kernel's feature space, or twice a precomputed distance.
        distances = abs(matrix.diagonal() + matrix.diagonal()[:, None] - matrix - matrix.T)
        is_duplicate = distances <= DUPLICATE_TOLERANCE * np.median(distances)
        return join_duplicates(pd.factorize(is_duplicate.argmax(axis=1))[0], groups)
    classes = np.unique(y, return_inverse=True)[1]  # Float labels are not a regression target.
    return group_numbers(X, classes, groups, find_duplicates=find_duplicates)


def split_samples(
    model: BaseEstimator, X: Table, train: np.ndarray, test: np.ndarray
) -> tuple[Table, Table]:
    """Return the ``train`` and ``test`` rows of ``X``.

    For a model with scikit-learn's pairwise tag, ``X`` is a precomputed kernel or distance matrix,
    and both results have only the ``train`` columns.
    """
    if not _is_pairwise(model):
        return X.take(train, axis=0), X.take(test, axis=0)
    matrix = np.asarray(X)
    return matrix[np.ix_(train, train)], matrix[np.ix_(test, train)]


def _is_pairwise(model: BaseEstimator) -> bool:
    return isinstance(model, BaseEstimator) and get_tags(model).input_tags.pairwise


def _accepts_fit_parameter(model: BaseEstimator, name: str) -> bool:
    """Return True if ``fit`` names the parameter, or forwards ``**kwargs`` to a base that does."""
    for base in type(model).__mro__:
        if "fit" in vars(base):
            parameters = signature(base.fit).parameters  # type: ignore[attr-defined]
            if name in parameters:
                return True
            if all(p.kind is not Parameter.VAR_KEYWORD for p in parameters.values()):
                break
    return False


def _last_step(model: BaseEstimator) -> tuple[BaseEstimator, str]:
    """The estimator that ends any nested pipelines, and the prefix of its parameters."""
    prefix = ""
    while isinstance(model, Pipeline):
        name, model = model.steps[-1]
        prefix += f"{name}__"
    return model, prefix


def _splits_by_group(model: BaseEstimator) -> bool:
    splitter = getattr(model, "cv", None)
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))
