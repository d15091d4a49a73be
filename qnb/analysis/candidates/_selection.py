"""Cross-validated choice between alternative encodings of the training rows."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from ... import splits
from .linear import FOLDS, LOGISTIC, RIDGE_ALPHAS

type Transform = Callable[[pd.DataFrame], np.ndarray]


def select_encoding(
    fit_functions: Sequence[Callable[[pd.DataFrame], Transform]],
    X: pd.DataFrame,
    y: np.ndarray,
    groups: np.ndarray | None,
    *,
    nonlinear: bool,
) -> int:
    """Return the index of the encoding with the best cross-validated score, the first of a tie.

    Each of ``fit_functions`` fits an encoding to the training rows of a fold. Its score is that of
    a linear model or, if ``nonlinear``, the better of that and an RBF support vector machine.
    """
    rng = np.random.default_rng(0)
    classes = splits.strata(y)
    groups = splits.group_numbers(X, y, groups, find_duplicates=False)
    sample = splits.sample(classes, splits.TUNING_ROWS, rng)
    X, classes = X.iloc[sample], classes[sample]
    is_regression = splits.is_continuous(y)
    y = scale(y[sample]) if is_regression else classes
    folds = splits.trials(splits.tuning_folds(X, classes, groups[sample], FOLDS, rng))
    if not folds:
        return 0

    models: list[BaseEstimator] = [RidgeCV(RIDGE_ALPHAS), SVR()]
    if not is_regression:
        models = [LogisticRegression(**LOGISTIC), SVC(class_weight="balanced")]
    models = models if nonlinear else models[:1]
    metric = r2_score if is_regression else balanced_accuracy_score
    y_true = np.concatenate([y[test] for _, test in folds])

    scores = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", UserWarning)  # A class may be absent from every test fold.
        for fit_encoding in fit_functions:
            predictions = []
            for train, test in folds:
                matrix = fit_encoding(X.iloc[train])(X)
                predictions.append(
                    [model.fit(matrix[train], y[train]).predict(matrix[test]) for model in models]
                )
            scores.append(max(metric(y_true, y_pred) for y_pred in np.hstack(predictions)))
    return int(np.argmax(np.round(scores, 9)))
