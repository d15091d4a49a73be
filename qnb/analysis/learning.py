"""Learning curves: how classifiers improve with their training rows, over many draws."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ..models.estimator import Classifier
from ..parallel.tasks import spread
from ..refusals import Whole, check, unknown
from .draws import nested_draws
from .fitting import Table, find_groups, fit_with_groups, predict_with_scores, seeded, split_samples


class _Study(NamedTuple):
    """The rows as one model takes them, and the number of the positive class, if there is one."""

    X: Table
    y: np.ndarray
    groups: np.ndarray
    positive: int | None


def learning_curves(
    models: Mapping[Any, BaseEstimator],
    X: ArrayLike,
    y: ArrayLike,
    *,
    sizes: Iterable[int],
    repeats: int = 30,
    positive: Hashable = None,
    groups: ArrayLike | None = None,
    find_duplicates: bool = True,
    stratify: bool = True,
    test_size: int | str | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: int | np.random.RandomState | None = None,
) -> pd.DataFrame:
    """Train and test every model on the same nested draws of each size.

    Args:
        models: Any scikit-learn classifiers, by name. Put scaling and filling in a ``Pipeline``,
            so that they see training rows only. Unseeded models are seeded from ``random_state``.
        X: The samples, or the square matrix of all their pairs for a model such as
            ``SVC(kernel="precomputed")``.
        sizes: Numbers of training rows.
        positive: The class that F1, TPR, FPR and AUC describe. Of two classes the default is the
            greater label if that is 1 or True, and otherwise the rarer. With more, the default is
            the mean of each class against the rest.
        groups: Rows that share a value stay on one side of every split, as duplicates do.
        find_duplicates: False if duplicates share a group already, as they do after an audit.
        stratify: Keep the classes' proportions, with at least one row of each. Otherwise draw
            blindly: a draw of one class then predicts that class, whatever the model.
        test_size: None tests all sizes on the rows that the largest leaves, a number on that many
            of them, and ``"rest"`` each size on all the rows that it leaves.
        n_jobs: Worker processes. The table does not depend on it.

    Returns:
        A row for each ``model``, ``size`` and ``repeat``. ``accuracy``, ``balanced_accuracy``,
        ``f1``, ``tpr``, ``fpr`` and ``auc`` are on the ``test_rows``, and with the prefix
        ``train_`` on the training rows. ``auc`` comes from scores, and is NaN for a model without.
        ``share_CLASS`` is the draw's class balance. With a positive class there are also
        ``positive``, ``positive_share`` and the test counts ``tp``, ``fn``, ``fp`` and ``tn``; with
        three or more classes, ``tpr_CLASS`` and ``fpr_CLASS``.
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError(
            "models must be a dict of one or more classifiers, such as {'SVM': SVC()}."
        )
    sizes = list(sizes) if np.iterable(sizes) else []
    if not sizes or not all(size in Whole(1) for size in sizes):
        raise ValueError("sizes must be a list of whole numbers of rows, such as [6, 20, 60].")
    repeats = check("repeats", repeats, Whole(1))
    sizes = sorted(set(map(int, sizes)))
    table, y = _checked_table(X), _checked_labels(y)
    check_consistent_length(table, y, groups)
    groups = find_groups(models.values(), table, y, groups, find_duplicates=find_duplicates)
    positive_class = _positive_class(y, positive)
    quickest = {name: _quickest_form(model, table) for name, model in models.items()}

    tasks = []
    seeds = check_random_state(random_state).randint(2**31 - 1, size=repeats).tolist()
    for seed in seeds:
        draws = nested_draws(
            y, groups, sizes, stratify=stratify, test_size=test_size, random_state=seed
        )
        for name, (model, rows) in quickest.items():  # Innermost, so a bad model fails at once.
            study = _Study(X=rows, y=y, groups=groups, positive=positive_class)
            tasks.append((name, seeded(model, seed), study, draws))
    label = "Learning curves" if progress else None
    curves = list(spread(_curve, tasks, n_jobs=n_jobs, progress=label))
    return pd.DataFrame(
        [
            {"model": name, "size": size, "repeat": repeat, **curve[point]}
            for k, name in enumerate(models)
            for point, size in enumerate(sizes)
            for repeat, curve in enumerate(curves[k :: len(models)])
        ]
    )


def _checked_table(X: ArrayLike) -> Table:
    table = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    if table.ndim != 2 or 0 in table.shape:
        raise ValueError(
            f"X must be a dense table of rows and columns, not of shape {table.shape}."
        )
    return table


def _checked_labels(y: ArrayLike) -> np.ndarray:
    if y is None or np.asarray(pd.isna(y)).any():
        raise ValueError("Every row needs a label, and y lacks some.")
    labels = column_or_1d(y)
    check_classification_targets(labels)
    return labels


def _positive_class(y: np.ndarray, positive: Hashable) -> int | None:
    """The positive class's number among the sorted labels, or None to average over them all."""
    labels, counts = np.unique(y, return_counts=True)
    names = [str(label) for label in labels]
    if positive is not None:
        for k, label in enumerate(labels.tolist()):
            if positive == label or str(positive) == names[k]:
                return k
        raise ValueError(unknown("positive class", str(positive), names))
    if len(labels) != 2:
        return None
    if names[1] in ("1", "1.0", "True"):
        return 1
    return 0 if counts[0] < counts[1] else 1


def _quickest_form(model: BaseEstimator, X: Table) -> tuple[BaseEstimator, Table]:
    """The model and its rows, recast to share one Gram matrix if that leaks nothing."""
    # A subclass may override any method, so it is fitted as given.
    if not (isinstance(model, Classifier) and type(model).__module__.startswith("qnb.")):
        return model, X
    shared = model.on_shared_gram(X) if hasattr(model, "on_shared_gram") else None
    if shared:
        return shared
    # qnb's models check an array more quickly, but a user's circuit may read columns by name.
    has_circuit = any(isinstance(value, QuantumCircuit) for value in vars(model).values())
    return model, X if has_circuit else np.asarray(X)


def _curve(
    name: Hashable, model: BaseEstimator, study: _Study, draws: list[tuple[np.ndarray, np.ndarray]]
) -> list[dict[str, object]]:
    """One model's measures on each of one repeat's draws."""
    labels, classes = np.unique(study.y, return_inverse=True)
    positive = study.positive
    points = []
    for train, test in draws:
        X_train, X_test = split_samples(model, study.X, train, test)
        shares = np.bincount(classes[train], minlength=len(labels)) / len(train)
        fitted = clone(model) if shares.max() < 1 else DummyClassifier()
        try:
            groups = study.groups[train]
            fit_with_groups(fitted, X_train, study.y[train], groups, find_duplicates=False)
            train_rates, _ = rates(classes[train], *_predict(fitted, X_train, labels), positive)
            test_rates, counts = rates(classes[test], *_predict(fitted, X_test, labels), positive)
        except ValueError as error:
            raise ValueError(f"Model {name!r}, on {len(train)} training rows: {error}") from error

        point: dict[str, object] = dict(test_rates)
        point |= {f"train_{metric}": value for metric, value in train_rates.items()}
        point["test_rows"] = len(test)
        if positive is not None:
            point |= {"positive": labels[positive], "positive_share": shares[positive]}
            point |= dict(zip(("tp", "fn", "fp", "tn"), counts[:, positive], strict=True))
        by_class = {"share": shares}
        if len(labels) > 2:
            tp, fn, fp, tn = counts
            by_class |= {"tpr": tp / (tp + fn), "fpr": fp / (fp + tn)}
        for metric, values in by_class.items():
            point |= {f"{metric}_{label}": values[k] for k, label in enumerate(labels)}
        points.append(point)
    return points


def _predict(model: BaseEstimator, X: Table, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Predicted class numbers, and scores for all classes: 0 for one that the model never saw."""
    predicted, its_scores = predict_with_scores(model, X)
    if not hasattr(model, "classes_"):
        raise ValueError(f"{type(model).__name__} is not a classifier.")
    scores = np.zeros((len(X), len(labels)))
    scores[:, labels.searchsorted(model.classes_)] = np.nan if its_scores is None else its_scores
    return labels.searchsorted(np.ravel(predicted)), scores


def rates(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, positive: int | None
) -> tuple[dict[str, float], np.ndarray]:
    """The summary rates, and each class's TP, FN, FP and TN against the rest, as four rows.

    Classes are numbered as the columns of ``scores``. Without a ``positive`` class, each rate is
    the mean over the classes for which it is defined. A rate that is not defined is NaN. They equal
    those of ``sklearn.metrics``, whose input checks would outlast a study's small fits.
    """
    n_classes = scores.shape[1]
    actual = np.bincount(truth, minlength=n_classes)
    called = np.bincount(predicted, minlength=n_classes)
    others = len(truth) - actual
    tp = np.bincount(truth[truth == predicted], minlength=n_classes)
    fp = called - tp
    chosen = range(n_classes) if positive is None else [positive]
    summary = {
        "accuracy": tp.sum() / len(truth),
        "balanced_accuracy": _mean([(tp[k], actual[k]) for k in range(n_classes)]),
        "f1": _mean([(2 * tp[k], actual[k] + called[k]) for k in chosen]),
        "tpr": _mean([(tp[k], actual[k]) for k in chosen]),
        "fpr": _mean([(fp[k], others[k]) for k in chosen]),
        "auc": _mean([(_wins(scores[:, k], truth == k), actual[k] * others[k]) for k in chosen]),
    }
    return summary, np.array([tp, actual - tp, fp, others - fp])


def _mean(fractions: list[tuple[float, float]]) -> float:
    defined = [top / bottom for top, bottom in fractions if bottom]
    return sum(defined) / len(defined) if defined else np.nan


def _wins(scores: np.ndarray, positive: np.ndarray) -> float:
    """In how many pairs a positive row outscores a negative one. A tie counts a half."""
    if np.isnan(scores).any():
        return np.nan
    negatives = np.sort(scores[~positive])
    below = negatives.searchsorted(scores[positive])
    not_above = negatives.searchsorted(scores[positive], "right")
    return (below + not_above).sum() / 2
