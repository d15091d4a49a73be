"""Test every candidate on the same repeated splits, and bound the gaps between them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import BaseEstimator, clone

from .. import splits
from ..parallel.tasks import spread
from ..refusals import Whole, check
from .audit import Audit
from .candidates import Candidate
from .candidates.candidate import GroupFeature
from .candidates.catalogue import catalogue, configured
from .candidates.encoding import Encoder, Encoding
from .candidates.own import own_model
from .spreadsheets import write_new

FOLDS = 5
LEVEL = 0.95
MIN_GROUP_GAIN = 0.01  # What a group column must add on known groups to be saved with a model.
RARE = 8  # A class with fewer independent rows leaves every interval wide.


class Gap(NamedTuple):
    """A difference in score, with its 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(repr=False)
class Comparison:
    """How each model did on rows that it had not seen.

    Attributes:
        scores: Balanced accuracy or R², with a row for each split and a column for each model.
        recalls: The share of each class that each model got right. Empty for regression.
        step: What one more mistake in the rarest class would take from a mean score.
        models: The unfitted models, each as a candidate.
        tests: Each split's test rows.
        predictions: Each model's predictions, with a row for each repeat.
        common: The same comparison on the classes that are not rare, if some are.
        shuffled: The best classical score on shuffled splits, where the audit found related rows.
        known_groups: The classical models on those splits, if a group column helps any of them.
        without_leakage: The best classical score without the columns that may leak the target.
    """

    scores: pd.DataFrame
    recalls: pd.DataFrame
    step: float
    models: dict[str, Candidate] = field(default_factory=dict)
    tests: list[np.ndarray] = field(default_factory=list)
    predictions: dict[str, np.ndarray] = field(default_factory=dict)
    common: Comparison | None = None
    shuffled: float | None = None
    known_groups: Comparison | None = None
    without_leakage: float | None = None

    @property
    def chance(self) -> float:
        """The score of guessing."""
        return 1 / len(self.recalls) if len(self.recalls) else 0.0

    @property
    def measure(self) -> str:
        """What the scores are."""
        return "balanced accuracy" if len(self.recalls) else "R²"

    def on_side(self, *sides: str) -> list[str]:
        """The models that are "quantum", "classical" or a "guess"."""
        return [name for name, model in self.models.items() if model.entry.side in sides]

    def text(self, score: float) -> str:
        """A score as it is shown."""
        return f"{score:.1%}" if len(self.recalls) else f"{score:.3f}"

    def beats_guessing(self) -> bool:
        """Whether any model measurably does, on all the classes or on the common ones."""
        scores = self.scores[self.on_side("quantum", "classical")].to_numpy()
        lowest = scores.mean(axis=0) - self.margin(scores, scores.shape[1])
        if lowest.max() > self.chance:
            return True
        return self.common is not None and self.common.beats_guessing()

    def confusion(self, name: str, y: np.ndarray) -> pd.DataFrame:
        """How many rows of each class a model put in each, as a mean over the repeats."""
        predicted = self.predictions[name]
        classes = self.recalls.index
        counts = pd.crosstab(np.tile(y, len(predicted)), predicted.ravel()) / len(predicted)
        return counts.reindex(classes, columns=classes, fill_value=0)

    def best(self, names: Sequence[str]) -> str:
        """The model with the highest mean, of those named. Ties go to the first."""
        return self.scores[self._present(names)].mean().round(12).idxmax()

    def margin(self, values: np.ndarray, choices: int = 1) -> np.ndarray:
        """Half the interval of each mean along axis 0, corrected for picking among ``choices``.

        Splits overlap, so the variance is that of Nadeau and Bengio, Machine Learning 52:239,
        2003. We add the variance that one more mistake would cause, so that the interval stays
        open where every split happens to agree.
        """
        variance = values.var(axis=0, ddof=1) * (1 / len(values) + 1 / (FOLDS - 1))
        quantile = stats.t.isf((1 - LEVEL) / 2 / choices, len(values) - 1)
        return quantile * np.sqrt(variance + self.step**2)

    def gap(self, first: Sequence[str], second: Sequence[str]) -> Gap:
        """The best of the ``first`` models less the best of the ``second``.

        The lower end needs some first model to beat every second one, with Bonferroni's allowance
        for having chosen it. The upper end is its mirror image.
        """
        a, b = (self.scores[self._present(names)].to_numpy() for names in (first, second))
        paired = a[:, :, None] - b[:, None, :]
        mean = paired.mean(axis=0)
        low = (mean - self.margin(paired, a.shape[1])).min(axis=1).max()
        high = (mean + self.margin(paired, b.shape[1])).max(axis=0).min()
        return Gap(float(mean.min(axis=1).max()), float(low), float(high))

    def table(self) -> pd.DataFrame:
        """Each model's mean score and its interval, best first."""
        mean = self.scores.mean()
        margin = self.margin(self.scores.to_numpy())
        table = pd.DataFrame({"score": mean, "low": mean - margin, "high": mean + margin})
        lowest = 0 if len(self.recalls) else None  # R² can be negative.
        return table.clip(lowest, 1).sort_values("score", ascending=False, kind="stable")

    def save(self, folder: str | os.PathLike) -> Path:
        """Write ``scores.csv``, with a line for each model and split. Nothing is overwritten."""
        tidy = self.scores.rename_axis(index="split", columns="model").unstack()
        return write_new(tidy.to_frame("score"), folder, "scores.csv")

    def save_splits(self, checked: Audit, folder: str | os.PathLike) -> Path:
        """Write ``splits.csv``: each row, from 1, its group, and the split that tests it.

        There is a column of splits for each repeat. A row that was left out has blanks.
        """
        table = pd.DataFrame({"group": checked.unit}, checked.rows + 1, dtype="Int64")
        split_numbers = np.nonzero(np.transpose(self.tests))[1].reshape(len(table), -1)
        for repeat, numbers in enumerate(split_numbers.T, 1):
            table[f"split in repeat {repeat}"] = pd.array(numbers, "Int64")
        if checked.names is not None:
            table.insert(0, "file", checked.names)
        every_row = pd.RangeIndex(1, checked.n_source_rows + 1, name="row")
        return write_new(table.reindex(every_row), folder, "splits.csv")

    def _present(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in self.scores]


def compare(
    models: Mapping[str, BaseEstimator],
    checked: Audit,
    *,
    repeats: int = 2,
    n_jobs: int | None = None,
    progress: bool = False,
    random_state: int | None = 0,
) -> Comparison:
    """Repeated five-fold cross-validation, with all fitting inside it.

    ``models`` holds ``candidates``, and any scikit-learn estimators or pipelines of your own.
    """
    repeats = check("repeats", repeats, Whole(1))
    if not isinstance(models, Mapping) or not models:
        raise ValueError("`models` must be a dictionary of one or more models, by name.")
    candidates = {}
    for name, model in models.items():
        is_candidate = isinstance(model, Candidate)
        candidates[name] = model if is_candidate else own_model(name, model, checked, random_state)
    rng = np.random.default_rng(random_state)
    tests = [test for _ in range(repeats) for test in _test_sets(checked, rng)]
    result = _cross_validate(candidates, checked, tests, n_jobs, "Splits" if progress else None)

    classical = {name: candidates[name] for name in result.on_side("classical")}
    classical = {name: model for name, model in classical.items() if not model.entry.own}
    if not classical:  # Only qnb's models suit any set of columns.
        usual = catalogue(continuous=checked.continuous, qubits=8, pixels=checked.pixels)
        classical = {"forest": configured(usual["random forest"], None, random_state)}

    if checked.unrelated is not None:
        _score_known_groups(result, classical, checked, _test_sets(checked.unrelated, rng), n_jobs)
    if checked.leaking:
        rows = replace(checked, X=checked.X.drop(columns=checked.leaking))
        result.without_leakage = result.chance
        if not rows.X.columns.empty:
            scores = _cross_validate(classical, rows, _test_sets(rows, rng), n_jobs).scores
            result.without_leakage = scores.mean().max()
    return result


def _score_known_groups(
    result: Comparison,
    models: dict[str, Candidate],
    checked: Audit,
    tests: list[np.ndarray],
    n_jobs: int | None,
) -> None:
    """Add the scores on splits that mix the groups to ``result``.

    Each model that the group column improves on those splits gets it as its ``group_feature``.
    """
    rows, column = cast(Audit, checked.unrelated), checked.group_column
    if column is not None:
        rows = replace(rows, X=checked.X.assign(**{column: rows.X[column]}))
    mixed = _cross_validate(models, rows, tests, n_jobs)
    result.shuffled = mixed.scores.mean().max()
    if column is None:
        return
    without_column = _cross_validate(models, replace(rows, X=checked.X), tests, n_jobs)
    gains = (mixed.scores - without_column.scores).mean()
    for name in gains.index[gains > MIN_GROUP_GAIN]:
        interval = mixed.table().loc[name, ["low", "high"]].tolist()
        if result.models.get(name) is models[name] and interval[0] > result.chance:
            result.models[name] = replace(models[name])
            result.models[name].group_feature = GroupFeature(column, rows.X, rows.unit, interval)
            result.known_groups = mixed


def _test_sets(checked: Audit, rng: np.random.Generator) -> list[np.ndarray]:
    fold = splits.folds(checked.codes, checked.unit, FOLDS, rng)
    return [fold == k for k in np.unique(fold)]


def _cross_validate(
    models: dict[str, Candidate],
    checked: Audit,
    tests: list[np.ndarray],
    n_jobs: int | None,
    progress: str | None = None,
) -> Comparison:
    """The comparison on these splits, which test every row equally often."""
    names = list(models)
    tasks = [(models, checked, test) for test in tests]
    predicted = list(spread(_predict_split, tasks, n_jobs=n_jobs, progress=progress))

    tested_rows = np.concatenate([np.flatnonzero(test) for test in tests])
    in_row_order = np.vstack(predicted)[np.argsort(tested_rows, kind="stable")]
    by_row = in_row_order.reshape(len(checked.y), -1, len(names))  # By row, repeat and model.
    predictions = {name: by_row[:, :, k].T for k, name in enumerate(names)}

    by_split, overall = _class_scores(predicted, checked, tests)
    independent = checked.independent

    def on_classes(chosen: np.ndarray) -> Comparison:
        if checked.continuous:
            recalls = pd.DataFrame(columns=names)
        else:
            recalls = pd.DataFrame(overall[chosen], np.unique(checked.y)[chosen], names)
        return Comparison(
            scores=pd.DataFrame(by_split[:, chosen].mean(axis=1), columns=names),
            recalls=recalls,
            step=1 / (chosen.sum() * independent[chosen].min()),
            models=models,
            tests=tests,
            predictions=predictions,
        )

    result = on_classes(np.ones(len(independent), bool))
    common = independent >= RARE
    if common.sum() >= 2 and not common.all():
        result.common = on_classes(common)
    return result


def _predict_split(models: dict[str, Candidate], checked: Audit, test: np.ndarray) -> np.ndarray:
    """The predictions for the test rows, with a column for each model."""
    train = ~test
    X, y, groups = checked.X[train], checked.y[train], checked.unit[train]
    if len(np.unique(y)) < 2:
        raise ValueError("The groups leave a split with one class to train on. Add more groups.")
    encoders: dict[Encoding, Encoder] = {}
    fitted = (clone(model).fit(X, y, groups, encoders) for model in models.values())
    unseen = checked.X[test]
    return np.column_stack([model.predict(unseen) for model in fitted])


def _class_scores(
    predicted: list[np.ndarray], checked: Audit, tests: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Recall, or R² for regression: by split, class and model, and then by class and model."""
    counts = np.bincount(checked.codes)
    weights = np.eye(len(counts))[checked.codes] / counts  # Each row's share of each class.
    # What each split scored on each class, and could have, as shares of the whole class.
    scored, possible = [], []
    for test, answers in zip(tests, predicted, strict=True):
        truth = checked.y[test, None]
        if checked.continuous:
            row_scores = 1 - (answers - truth) ** 2 / checked.y.var()
        else:
            row_scores = answers == truth
        scored.append(weights[test].T @ row_scores)
        possible.append(weights[test].sum(axis=0)[:, None])
    overall = np.sum(scored, axis=0) / np.sum(possible, axis=0)
    # A split's own recall, in a form that still holds when it lacks a rare class.
    by_split = overall + FOLDS * (np.array(scored) - np.array(possible) * overall)
    return by_split, overall
