"""Cross-validated selection of a variational classifier's input scaling and penalty."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ... import splits
from .ansatz import Ansatz, Prior
from .training import Rows, Trainer

FOLD_COUNT = 3
# A fold's fit only has to rank the candidates, so it stops early.
TUNING_TOLERANCE = 1e-3
TUNING_MAX_ITER = 100
STRONG_PENALTY_FACTOR = 12


def select_hyperparameters(
    trainer: Trainer, candidates: Sequence[Sequence[Rows]], groups: np.ndarray
) -> tuple[int, list[Prior]]:
    """Return the index of the best input scaling, and each circuit's best prior under it.

    ``candidates[i][k]`` holds the training rows of circuit k under scaling i. The priors are
    compared under the first scaling, and then the scalings under the selected priors. Every fit
    uses L-BFGS in exact simulation, and is hidden from the user's callback.
    """
    trainer = replace(
        trainer,
        optimizer="lbfgs",
        max_iter=min(trainer.max_iter, TUNING_MAX_ITER),
        tolerance=TUNING_TOLERANCE,
        callback=None,
    )
    results = [_search_circuit(trainer, rows, groups) for rows in zip(*candidates, strict=True)]
    best = int(np.argmin(sum(errors for errors, _ in results)))
    return best, [priors[best] for _, priors in results]


def find_training_scaling(
    ansatz: Ansatz, candidates: Sequence[Sequence[Rows]], weights: Sequence[np.ndarray]
) -> int:
    """Return the index of the scaling under which trained ``weights`` have the lowest loss."""

    def compute_loss(rows: Rows, circuit_weights: np.ndarray) -> float:
        parities, _ = ansatz.differentiable(rows.X)(circuit_weights)
        return rows.loss(parities)

    losses = [sum(map(compute_loss, rows, weights, strict=True)) for rows in candidates]
    return int(np.argmin(losses))


def _search_circuit(
    trainer: Trainer, scaled_rows: Sequence[Rows], groups: np.ndarray
) -> tuple[np.ndarray, list[Prior]]:
    """Return one circuit's out-of-fold error and selected prior under each scaling."""
    indices = splits.sample(scaled_rows[0].signs, splits.TUNING_ROWS, trainer.rng)
    first, *others = [rows.take(indices) for rows in scaled_rows]
    classes = (first.signs > 0).astype(int)
    folds = splits.tuning_folds(first.X, classes, groups[indices], FOLD_COUNT, trainer.rng)

    prior_lists = [trainer.ansatz.priors(rows.X) for rows in scaled_rows]
    # Where a few rows carry much of the weight, as a balanced rare class does, every usual penalty
    # overfits them, and their errors are too noisy to show it. A strong penalty is then the
    # default, and another must beat it by a standard error.
    is_concentrated = len(prior_lists[0]) > 1 and _has_concentrated_weights(scaled_rows[0])
    if is_concentrated:
        for priors in prior_lists:
            priors.append(priors[0]._replace(penalty=STRONG_PENALTY_FACTOR * priors[0].penalty))

    errors = _cross_validate(trainer, first, folds, prior_lists[0])
    index = int(errors.sum(axis=1).argmin())
    excess = errors[-1] - errors[index]
    if is_concentrated and excess.mean() <= excess.std() / np.sqrt(len(excess)):
        index = -1
    selected = [priors[index] for priors in prior_lists]
    other_errors = [
        _cross_validate(trainer, rows, folds, [prior]).sum()
        for rows, prior in zip(others, selected[1:], strict=True)
    ]
    return np.array([errors[index].sum(), *other_errors]), selected


def _has_concentrated_weights(rows: Rows) -> bool:
    """Return True if Kish's effective sample size is under half the number of rows."""
    weights = rows.sample_weight
    return bool(weights.sum() ** 2 / (weights @ weights) < len(weights) / 2)


def _cross_validate(
    trainer: Trainer, rows: Rows, folds: np.ndarray, priors: Sequence[Prior]
) -> np.ndarray:
    """Return the weighted squared errors of the out-of-fold parities, as (priors, rows)."""
    errors = np.zeros((len(priors), len(rows.X)))
    for train, test in splits.trials(folds):
        compute_parities = trainer.ansatz.differentiable(rows.X[test])
        for k, prior in enumerate(priors):
            result = trainer.run_starts(rows.take(train), prior, [prior.start(trainer.rng)])
            parities, _ = compute_parities(result.weights)
            errors[k, test] = (parities - rows.signs[test]) ** 2
    return rows.sample_weight * errors
