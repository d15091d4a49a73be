"""Cross-validated search over preprocessing, kernel settings and the solver's penalty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ... import splits
from . import ridge
from .families import KernelFamily, Rehearsed, Setting
from .solvers import Basis, Solver, TrainingRows

SCREENED_ROWS = 300
SCREENING_PENALTIES = (10, 1, 0.1, 0.01, 0.001)
# A screened setting is kept only if it beats the best small scale by this many standard errors.
LARGE_SCALE_LEAD = 2.0
# The same for a reduced weight of the binary columns. With no margin, one of those many settings
# would often win by chance.
BINARY_WEIGHT_LEAD = 0.5
TIE = 1e-9  # Scores this close are equal.

# "auto", "learn", a number, a number for each feature, or None for the values as given.
type Scale = str | float | np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The kernels worth trying: a family, at some settings.

    ``scale`` is the estimator's parameter, and ``learned`` holds any scales that training found.
    The trained ``weights`` are bound into the family's circuit already. The values as given, a
    scale of None, have ``unscaled_weights`` of their own.
    """

    family: KernelFamily
    scale: Scale
    learned: np.ndarray | None
    weights: np.ndarray
    unscaled_weights: np.ndarray

    def list_settings(self) -> list[Setting]:
        """Return a setting for each usual scale, and for the magnitude of the learned scales."""
        if not isinstance(self.scale, str):
            return [{"scale": self.scale}]
        if self.learned is None:
            return [{"scale": size} for size in self.family.scales]
        learned_size = self.learned.max()
        shape = self.learned / learned_size if self.scale == "learn" else 1.0
        return [{"scale": size * shape} for size in sorted({*self.family.scales, learned_size})]

    @property
    def tries_large_scales(self) -> bool:
        """Whether the family's ``large_settings``, and the values as given, may compete too."""
        return isinstance(self.scale, str) and self.scale == "auto"

    def tries_unscaled(self, rows: TrainingRows) -> bool:
        """Whether the values as given compete with the usual scales, on equal terms."""
        return self.tries_large_scales and self.family.suits_unscaled and rows.unscaled is not None


class SearchSpace(NamedTuple):
    """The training rows after one choice of preprocessing, and the kernels to try on them."""

    rows: TrainingRows
    grid: Grid


class Choice(NamedTuple):
    """The best setting, the index of its search space, and the results of all settings."""

    setting: Setting
    space_index: int
    cv_results: pd.DataFrame | None


def search_settings(
    spaces: Sequence[SearchSpace],
    solver: Solver,
    basis: Basis,
    sample_size: int,
    rng: np.random.Generator,
) -> Choice:
    """Cross-validate all spaces on the same ``sample_size`` rows and folds, and return the best.

    The Gram matrices come from the surrogate backend, and never from a device.
    """
    spaces = _sample_spaces(spaces, sample_size, rng)
    examples = spaces[0].rows.merged
    folds = solver.folds(examples, rng)
    row_count = len(folds)

    def generate_kernels(settings: list[Setting], lead: float) -> Iterator[Rehearsed]:
        for setting in settings:
            rows, grid = spaces[setting["space_index"]]
            is_reweighted = rows.preprocessing.get("binary_weight", 1) < 1
            margin = max(lead, BINARY_WEIGHT_LEAD if is_reweighted else 0.0)
            setting = rows.preprocessing | setting | {"must_win_by": margin}
            for kernel in grid.family.rehearse(rows.angles(setting["scale"]), setting, rng):
                yield basis.approximate(kernel, examples)

    def cross_validate(settings: list[Setting], lead: float = 0.0) -> list[Setting]:
        results = solver.cross_validate(generate_kernels(settings, lead), examples, folds)
        for result in results:
            _check_result(result, solver)
        return results

    def try_cross_validate(settings: list[Setting], lead: float = 0.0) -> list[Setting]:
        try:
            return cross_validate(settings, lead)
        except ValueError:  # Too deep for this device, or too entangled or undefined there.
            return []

    usual, unscaled, variants = [], [], []
    for index, (rows, grid) in enumerate(spaces):
        settings = [setting | {"space_index": index} for setting in grid.list_settings()]
        usual += settings
        if grid.tries_unscaled(rows):
            unscaled.append({"scale": None, "space_index": index})
        is_requested = grid.family.variants_were_asked_for and not grid.tries_large_scales
        if solver.tries_variants or is_requested:  # Otherwise only the screen tries them.
            variants += [each | extra for extra in grid.family.variants() for each in settings]
    # An exact tie goes to the earliest result.
    results = try_cross_validate(unscaled) + cross_validate(usual) + try_cross_validate(variants)

    best = max(results, key=lambda result: result["score"])
    if best["score"] + LARGE_SCALE_LEAD * solver.standard_error(best["score"], row_count) < 1:
        for setting in _screen_settings(spaces, best, rng):
            results += try_cross_validate([setting], LARGE_SCALE_LEAD)

    cv_results = pd.DataFrame(results)
    setting = _select_best(cv_results, solver, row_count)
    space_index = int(setting.pop("space_index"))
    return Choice(setting, space_index, cv_results.drop(columns="space_index"))


def _sample_spaces(
    spaces: Sequence[SearchSpace], size: int, rng: np.random.Generator
) -> list[SearchSpace]:
    """Restrict every space to one stratified sample of about ``size`` merged rows."""
    indices = splits.sample(splits.strata(spaces[0].rows.merged.y), size, rng)
    return [SearchSpace(rows.take(indices), grid) for rows, grid in spaces]


def _check_result(result: Setting, solver: Solver) -> None:
    """Raise if a result of ``cross_validate`` lacks a key that the selection needs."""
    for name in "scale", "score", *solver.penalty:
        if name not in result:
            raise ValueError(
                f"Each dictionary from {type(solver).__name__}.cross_validate must hold {name!r}."
            )


def _screen_settings(
    spaces: Sequence[SearchSpace], incumbent: Setting, rng: np.random.Generator
) -> list[Setting]:
    """Return the best large scale, and the best replicated map if it beats that and ``incumbent``.

    Both are then cross-validated, because the screen can misrank two maps.
    """
    spaces = _sample_spaces(spaces, SCREENED_ROWS, rng)
    family = spaces[0].grid.family
    large, large_score = _find_best_by_ridge(spaces, family.large_settings(), rng)
    replicated, score = _find_best_by_ridge(spaces, family.list_replicated_settings(), rng)
    if score <= large_score:
        return large
    _, incumbent_score = _find_best_by_ridge([spaces[incumbent["space_index"]]], [incumbent], rng)
    return large + replicated if score > incumbent_score else large


def _find_best_by_ridge(
    spaces: Sequence[SearchSpace], settings: list[Setting], rng: np.random.Generator
) -> tuple[list[Setting], float]:
    """Return the best of ``settings``, if any, and its held-out R² in exact kernel ridge."""
    examples = spaces[0].rows.merged
    targets = ridge.targets(examples.y)
    groups = np.asarray(examples.groups)
    best, best_score = [], -np.inf
    for index, (rows, grid) in enumerate(spaces):
        exact = grid.family.exact()
        for setting in settings if grid.tries_large_scales else []:
            if setting["scale"] is None and rows.unscaled is None:
                continue
            for kernel in exact.rehearse(rows.angles(setting["scale"]), setting, rng):
                for _, r2, _ in ridge.held_out(kernel.gram, targets, groups, SCREENING_PENALTIES):
                    if r2 > best_score:
                        best, best_score = [setting | {"space_index": index}], r2
    return best, best_score


def _select_best(cv_results: pd.DataFrame, solver: Solver, row_count: int) -> Setting:
    """Return the result with the best score, among those that lead by their ``must_win_by``.

    Ties go to the best fit of the untested rows, then to learned scales, and then to the smallest
    norm of the coefficients, which shot noise disturbs least.
    """
    scores = cv_results["score"]
    lead = cv_results["must_win_by"]
    errors = cv_results.get("error", solver.standard_error(scores, row_count))
    reference = scores[lead == 0].idxmax()
    margins = lead * np.hypot(errors[reference], errors)
    best = cv_results[(lead == 0) | (scores > scores[reference] + margins + TIE)]
    for column in "score", "fitted":
        if column in best:
            best = best[best[column] >= best[column].max() - TIE]
    scale_ndim = best["scale"].map(np.ndim)
    best = best[scale_ndim == scale_ndim.max()]
    result = best.loc[best["norm"].idxmin()] if "norm" in best else best.iloc[0]
    # The table holds NaN for a scale of None, and for keys that only other results have.
    return {
        name: None if np.ndim(value) == 0 and pd.isna(value) else value
        for name, value in result.to_dict().items()
    }
