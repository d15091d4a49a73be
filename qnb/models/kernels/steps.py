"""The steps of a kernel model's fit. None of them asks which solver or kernel it is given."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np

from ... import splits
from ...execution.budget import BudgetError
from ..estimator import Examples
from ..scaling import UnitRange, list_preprocessing
from . import planning, training
from .families import CircuitFamily, KernelFamily, Setting
from .search import Choice, Grid, Scale, SearchSpace, search_settings
from .solvers import Basis, Measured, Solution, Solver, TrainingRows, find_distinct_rows

PLANNING_ROWS = 300


def needs_tuning(family: KernelFamily, scale: Scale, solver: Solver) -> bool:
    """Whether the parameters leave anything but the preprocessing to tune."""
    open_penalty = "auto" in solver.penalty.values()
    return isinstance(scale, str) or open_penalty or family.variants_were_asked_for


# Step 1: scale.


def scale_rows(examples: Examples, scale: Scale, scaling: str) -> list[TrainingRows]:
    """Return the rows in [0, 1] under each candidate preprocessing, or as given with no scale."""
    X = examples.X.copy()
    common = scaling == "common"
    robust = isinstance(scale, str) or (scaling == "robust" and scale is not None)
    # "common" is for principal components, whose values mean nothing as angles.
    unscaled = X if scale is None or not common else None
    candidates = []
    for preprocessing in list_preprocessing(X, common) if robust else [{}]:
        scaler = UnitRange.of(X, common, robust, **preprocessing)
        scaled = scaler.angles(X, None if scale is None else 1)
        rows = TrainingRows(
            scaler=scaler,
            preprocessing=preprocessing,
            scaled=scaled,
            unscaled=unscaled,
            # Until duplicates are merged, each row is a group. No group's name is ever kept.
            merged=examples._replace(X=scaled, groups=np.arange(len(X))),
            first_rows=np.arange(len(X)),
        )
        candidates.append(rows)
        unscaled = None  # The values as given do not depend on preprocessing: try them once.
    return candidates


def merge_duplicates(
    candidates: list[TrainingRows], examples: Examples, *, weighted: bool, find: bool
) -> list[TrainingRows]:
    """Number the groups, and merge each set of duplicates into one row with their total weight."""
    first_rows, merged = examples.merged(weighted, find)
    return [
        replace(rows, merged=merged._replace(X=rows.scaled[first_rows]), first_rows=first_rows)
        for rows in candidates
    ]


# Step 2: list.


def list_search_spaces(
    family: KernelFamily, candidates: list[TrainingRows], scale: Scale, rng: np.random.Generator
) -> list[SearchSpace]:
    """Return a space for each preprocessing. With "learn", all those of "auto" compete too."""
    spaces = []
    if isinstance(scale, str) and scale == "learn":
        spaces = [
            SearchSpace(rows, _train_grid(family, rows, scale, rng))
            for rows in candidates
            if rows.preprocessing["binary_weight"] == 1  # A learned scale is a weight already.
        ]
        scale = "auto"
    return spaces + [
        SearchSpace(rows, _train_grid(family, rows, scale, rng)) for rows in candidates
    ]


def _train_grid(
    family: KernelFamily, rows: TrainingRows, scale: Scale, rng: np.random.Generator
) -> Grid:
    """The family's kernels, after training any weights in its circuit and any "learn" scales."""
    none = np.empty(0)
    grid = Grid(family=family, scale=scale, learned=None, weights=none, unscaled_weights=none)
    learns_scales = isinstance(scale, str) and scale == "learn"
    if not (family.n_weights or learns_scales):
        return grid

    sample = rows.sample(training.TRAINING_ROWS, rng)
    same_starts = copy.deepcopy(rng)
    scales, weights = training.train(family, sample.merged, scale, rng)
    unscaled_weights = weights
    if grid.tries_unscaled(sample):
        unscaled = sample.merged._replace(X=sample.angles(None))
        # The circuit may be undefined there, and then step 3 passes that setting by.
        with suppress(ValueError), np.errstate(all="ignore"):
            _, unscaled_weights = training.train(family, unscaled, None, same_starts)
    return replace(
        grid,
        family=family.bind(weights, unscaled_weights),
        learned=scales if scales.any() else None,
        weights=weights,
        unscaled_weights=unscaled_weights,
    )


# Step 3: score.


def plan(
    spaces: list[SearchSpace], solver: Solver, basis: Basis, seconds: float
) -> list[SearchSpace]:
    """Return the spaces with the best map, measurement, copies and shots within ``seconds``."""
    rows, grid = spaces[0]
    row_count = max(basis.rows_measured(space.rows) for space in spaces)

    def apply_plan(planned: CircuitFamily) -> list[SearchSpace]:
        return [
            SearchSpace(rows, replace(grid, family=_keep_weights(planned, grid)))
            for rows, grid in spaces
        ]

    def price(family: CircuitFamily) -> planning.Plan:
        return planning.price(family, {"reps": max(family.circuits)}, row_count, basis.landmarks)

    def rehearse(family: CircuitFamily) -> tuple[float, float]:
        rng = np.random.default_rng(0)
        best = search_settings(apply_plan(family), solver, basis, PLANNING_ROWS, rng).setting[
            "score"
        ]
        return best, solver.standard_error(best, min(len(rows.first_rows), PLANNING_ROWS))

    asked = cast(CircuitFamily, grid.family)
    asked = replace(asked, backend=asked.backend.for_plan(rows.scaled))
    return apply_plan(planning.choose(asked.alternatives(), price, rehearse, seconds))


def _keep_weights(planned: CircuitFamily, grid: Grid) -> CircuitFamily:
    """Return ``planned`` with the circuits of ``grid``, if trained weights are bound into those."""
    if not len(grid.weights):
        return planned
    trained = cast(CircuitFamily, grid.family)
    return replace(planned, circuits=trained.circuits, unscaled_circuit=trained.unscaled_circuit)


def score(
    spaces: Sequence[SearchSpace], solver: Solver, basis: Basis, rng: np.random.Generator
) -> Choice:
    """The setting that cross-validates best, or the only one that the parameters allow."""
    grid = spaces[0].grid
    if len(spaces) == 1 and not needs_tuning(grid.family, grid.scale, solver):
        return Choice({"scale": grid.scale, **solver.penalty}, space_index=0, cv_results=None)
    return search_settings(spaces, solver, basis, splits.TUNING_ROWS, rng)


# Step 4: measure.


def measure(
    family: KernelFamily,
    setting: Setting,
    rows: TrainingRows,
    basis: Basis,
    shot_seed: int,
    rng: np.random.Generator,
) -> Measured:
    """The chosen kernel on the backend: among the rows of the basis, and from the others to them.

    This is the only step that spends device time. Rows with equal angles are measured once.
    """
    angles = basis.choose(rows, rng).angles(setting["scale"])
    distinct, inverse = find_distinct_rows(angles)
    try:
        kernel = family.kernel(angles[distinct], setting, shot_seed)
        gram, noise = kernel.training_matrix(angles[distinct])
        cross = basis.cross_gram(kernel, rows, setting, angles)
    except BudgetError as refusal:
        if basis.landmarks is None:  # One call was the whole fit, and its refusal gives the cost.
            raise
        assert isinstance(family, CircuitFamily)
        cost = planning.price(family, setting, basis.rows_measured(rows), basis.landmarks)
        raise BudgetError(f"{refusal} The whole fit would measure {cost}.") from None
    if len(distinct) < len(angles):
        gram = gram[np.ix_(inverse, inverse)]
    return Measured(kernel=kernel, angles=angles, gram=gram, noise=noise, cross=cross)


# Step 5: solve.


def solve(
    solver: Solver, setting: Setting, rows: TrainingRows, basis: Basis, measured: Measured
) -> Solution:
    """Fit the solver to the merged rows, on the Gram matrix or on the landmarks' features."""
    setting = solver.for_noise(setting, measured, rows.merged)
    predictor, solver_rows = basis.solve(solver, setting, rows, measured)
    row_numbers = np.arange(len(measured.angles))[solver_rows]
    return Solution(
        kernel=measured.kernel,
        setting=setting,
        angles=measured.angles,
        predictor=predictor,
        solver_rows=solver_rows,
        support_rows=np.sort(row_numbers[predictor.support]),
        training_scores=basis.training_scores(predictor, solver_rows, measured),
    )
