"""The fit that every kernel model shares, and what a quantum one adds to it."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from sklearn.utils import resample
from sklearn.utils.validation import check_is_fitted

from ...execution import registry
from ...execution.backend import RowNoise
from ...memory import check_size, tiles
from ...parallel.threads import one_blas_thread
from ...refusals import POSITIVE, Whole, check
from ..circuits import feature_maps
from ..estimator import Seeds, Supervised, are_uneven, restore_on_error
from ..scaling import UnitRange
from . import planning, steps
from .extrapolation import select_clipping_range
from .families import (
    MAX_REPLICATED_FEATURES,
    REPLICATED_WIDTHS,
    CircuitFamily,
    FidelityFamily,
    KernelFamily,
    ProjectedFamily,
)
from .gram import CircuitKernel, Kernel
from .measurement import MEASUREMENTS
from .search import Choice, Grid, Scale, SearchSpace
from .solvers import (
    AllRows,
    Basis,
    Landmarks,
    Solution,
    Solver,
    TrainingRows,
    find_distinct_rows,
    row_keys,
)

COMPARED_ROWS = 200  # The training rows on which `with_backend` looks for an effect of noise.


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """All that a fit leaves behind. Only a quantum model keeps ``rows``, for ``with_backend``."""

    scaler: UnitRange
    grid: Grid
    choice: Choice
    solution: Solution
    solver: Solver
    basis: Basis
    seeds: Seeds
    n_rows: int  # The training rows whose kernel values were measured.
    rows: TrainingRows | None
    learns_scales: bool

    @property
    def circuit_family(self) -> CircuitFamily:
        """The family, for the callers that only a quantum model has."""
        return cast(CircuitFamily, self.grid.family)

    def scores(self, X: np.ndarray) -> np.ndarray:
        """The solver's score for each new row."""
        return self.scores_of_angles(self.scaler.angles(X, self.choice.setting["scale"]))

    @one_blas_thread()
    def scores_of_angles(self, angles: np.ndarray) -> np.ndarray:
        """The same for rows that are scaled already."""
        # A training row keeps the score from its fit, and each distinct new row is measured once.
        keys = row_keys(angles, self.solution.angles)
        scores = [self.solution.training_scores.get(key) for key in keys]
        new_indices = [index for index, score in enumerate(scores) if score is None]
        if new_indices:
            new_angles = angles[new_indices]
            distinct, inverse = find_distinct_rows(new_angles)
            new_scores = self._measure_scores(new_angles[distinct])[inverse]
            for index, score in zip(new_indices, new_scores, strict=True):
                scores[index] = score
        return np.array(scores)

    def _measure_scores(self, angles: np.ndarray) -> np.ndarray:
        """Measure the kernel against the distinct support rows, and apply the predictor."""
        solution = self.solution
        kernel = solution.kernel.drawing_from(RowNoise(self.seeds.shots))
        support_angles = solution.angles[solution.support_rows]
        distinct, inverse = find_distinct_rows(support_angles)
        parts = []
        for tile in tiles(len(angles), 2**24 // len(solution.angles)):
            values = kernel.evaluate(angles[tile], support_angles[distinct])
            gram = np.zeros((len(values), len(solution.angles)))
            gram[:, solution.support_rows] = values.take(inverse, axis=1)
            parts.append(solution.predictor.scores(gram[:, solution.solver_rows]))
        return np.concatenate(parts)


class KernelModel(Supervised):
    """An estimator made of a solver and a family of kernels, which a subclass names."""

    scale: ArrayLike | None
    scaling: str
    landmarks: int | None
    device_seconds: float | None = None

    def _solver(self) -> Solver:
        """The solver that the parameters ask for."""
        raise NotImplementedError

    def _family(self, n_features: int, columns: Sequence[str]) -> KernelFamily:
        """The kernels that the parameters ask for. ``columns`` are X's names, if it has any."""
        raise NotImplementedError

    def _check_family(self, family: KernelFamily) -> None:
        if isinstance(self, QuantumMixin) and not isinstance(family, CircuitFamily):
            raise TypeError(
                f"{type(family).__name__} is not a CircuitFamily, so it has no use for a quantum "
                f"model's backend. Derive {type(self).__name__} from RbfSVC or RbfRegressor."
            )

    @restore_on_error
    @one_blas_thread()
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        find_duplicates: bool = True,
    ) -> Self:
        """Tune the parameters that are "auto" by cross-validation, and fit the model.

        If an exception is raised, the estimator keeps its previous fit.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training features.
        y : array-like of shape (n_samples,)
            Class labels or regression targets.
        groups : array-like of shape (n_samples,), default=None
            Group labels. The inner folds keep each group, and each set of duplicates, together.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weight of each sample.
        find_duplicates : bool, default=True
            Pass False if duplicate rows already share one of the ``groups``.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check("scaling", self.scaling, "column", "common", "robust")
        landmark_count = check("landmarks", self.landmarks, Whole(2), None)
        solver = self._solver()
        basis = Landmarks(landmark_count) if landmark_count else AllRows()
        examples = self._examples(X, y, groups, sample_weight)
        n_rows, n_features = examples.X.shape
        scale = _checked_scale(self.scale, n_features)
        advice = "Use fewer rows, or a few hundred landmarks."
        check_size(n_rows, basis.size(n_rows), "Gram matrix", advice)
        family = self._family(n_features, self._column_names)
        self._check_family(family)
        seeds = Seeds.of(self.random_state)
        rng = np.random.default_rng(seeds.search)

        # 1. Scale the rows. If anything is to be chosen from them, merge duplicates for the solver.
        candidates = steps.scale_rows(examples, scale, self.scaling)
        tunes = len(candidates) > 1 or steps.needs_tuning(family, scale, solver)
        if tunes or family.n_weights or self.device_seconds:
            candidates = steps.merge_duplicates(
                candidates, examples, weighted=are_uneven(sample_weight), find=find_duplicates
            )

        # 2. List the kernels worth trying, trained ones included.
        spaces = steps.list_search_spaces(family, candidates, scale, rng)

        # 3. Score each on the surrogate backend. A plan first picks a way that it can pay for.
        if self.device_seconds:
            spaces = steps.plan(spaces, solver, basis, self.device_seconds)
        choice = steps.score(spaces, solver, basis, rng)
        rows, grid = space = spaces[choice.space_index]
        scaler = select_clipping_range(space, choice.setting, solver)

        # 4. Measure the winner on the backend.
        measured = steps.measure(grid.family, choice.setting, rows, basis, seeds.shots, rng)

        # 5. Solve, and keep one record.
        solution = steps.solve(solver, choice.setting, rows, basis, measured)
        may_move = isinstance(family, CircuitFamily)
        self._fitted = Fitted(
            scaler=scaler,
            grid=grid,
            choice=choice,
            solution=solution,
            solver=solver,
            basis=basis,
            seeds=seeds,
            n_rows=basis.rows_measured(rows),
            rows=rows.to_keep(choice.setting["scale"]) if may_move else None,
            learns_scales=isinstance(scale, str) and scale == "learn",
        )
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def fitted_(self) -> Fitted:
        """The record that every fitted attribute reads. Before ``fit``, a ``NotFittedError``."""
        check_is_fitted(self)
        return self._fitted

    @property
    def range_(self) -> UnitRange:
        """The scaling of the features to [0, 1]."""
        return self.fitted_.scaler

    @property
    def scale_(self) -> float | np.ndarray | None:
        """The range of the angles, or None if the features are taken as angles."""
        scale = self.fitted_.choice.setting["scale"]
        if self.fitted_.learns_scales and scale is not None:  # Also where a common scale won.
            return np.full(self.n_features_in_, scale)
        return scale

    @property
    def weights_(self) -> np.ndarray:
        """The trained weights of the feature map."""
        grid = self.fitted_.grid
        return grid.unscaled_weights if self.scale_ is None else grid.weights

    @property
    def cv_results_(self) -> pd.DataFrame | None:
        """The score of each setting that was tried, or None if none was open."""
        return self.fitted_.choice.cv_results

    @property
    def kernel_(self) -> Kernel:
        """The chosen kernel, on the backend."""
        return self.fitted_.solution.kernel

    @property
    def angles_(self) -> np.ndarray:
        """The training rows, or the landmarks, as angles."""
        return self.fitted_.solution.angles

    @property
    def support_(self) -> np.ndarray:
        """The rows of ``angles_`` at which a prediction needs the kernel."""
        return self.fitted_.solution.support_rows


def _checked_scale(scale: ArrayLike | None, n_features: int) -> Scale:
    if scale is None or np.ndim(scale) == 0:
        check("scale", scale, POSITIVE, "auto", "learn", None)
        return scale  # type: ignore[return-value]
    scales = np.array(scale, float)
    valid = np.isfinite(scales).all() and (scales >= 0).all() and scales.any()
    if scales.shape != (n_features,) or not valid:
        raise ValueError(f"A list of scales needs {n_features} numbers from 0 up, not all 0.")
    return scales


class QuantumMixin:
    """Gives a ``KernelModel`` the kernels of a circuit on a backend."""

    feature_map: str | QuantumCircuit
    reps: int | str | None
    entanglement: str | None
    kernel: str
    backend: registry.BackendLike
    shots: int | None
    mitigate: bool
    measurement: str
    device_seconds: float | None
    fitted_: Fitted
    _fitted: Fitted
    set_params: Callable[..., Self]

    def _family(self, n_features: int, columns: Sequence[str]) -> CircuitFamily:
        feature_map, circuits = feature_maps(
            self.feature_map, n_features, columns, reps=self.reps, entanglement=self.entanglement
        )
        check("kernel", self.kernel, "fidelity", "projected")
        check("measurement", self.measurement, "auto", *MEASUREMENTS)
        check("mitigate", self.mitigate, True, False)
        check("device_seconds", self.device_seconds, POSITIVE, None)
        if self.kernel == "projected" and self.measurement != "auto":
            raise ValueError("`measurement` is for the fidelity kernel, and not the projected one.")
        backend = registry.backend(self.backend)
        backend.check_width(next(iter(circuits.values())))
        common: dict[str, Any] = {
            "feature_map": feature_map,
            "circuits": circuits,
            "n_features": n_features,
            "backend": backend,
            "shots": self.shots,
            "mitigate": self.mitigate,
            "map_is_open": self.feature_map == "auto" and not self.entanglement,
            "variants_were_asked_for": self.reps == "auto" and len(circuits) > 1,
        }
        if isinstance(feature_map, QuantumCircuit):
            common["unscaled_circuit"] = circuits[1]
        if self.kernel == "projected":
            return ProjectedFamily(**common)
        if self.measurement == "auto":
            common["measurement_is_open"] = True
        else:
            common["measurement"] = MEASUREMENTS[self.measurement]
        # A plan is priced before the search, so its circuit's width must be known.
        may_replicate = common["map_is_open"] and not self.device_seconds
        if may_replicate and n_features <= MAX_REPLICATED_FEATURES:
            widths = REPLICATED_WIDTHS if n_features <= 2 else REPLICATED_WIDTHS[-2:]
            common["qubits_per_feature"] = [width // n_features for width in widths]
        return FidelityFamily(**common).on_backend(backend, self.shots)

    @one_blas_thread()
    def with_backend(
        self, backend: registry.BackendLike, shots: int | None = None, *, retune: bool = True
    ) -> Self:
        """A fitted copy that predicts on another backend, and trains nothing there.

        A model may lean on differences that the new backend's noise would drown. If a simulation of
        the move changes over 2% of its predictions on training rows, the copy is trained again in
        that simulation, after tuning whatever is "auto". So is a model whose replicated feature map
        is too wide for the backend. ``retune=False`` keeps the coefficients.
        """
        check("retune", retune, True, False)
        fitted = self.fitted_
        family = fitted.circuit_family
        target = family.on_backend(registry.backend(backend), shots)
        copy_count = fitted.choice.setting.get("qubits_per_feature")
        is_too_wide = retune and copy_count and copy_count not in target.qubits_per_feature
        target.backend.check_width(target.circuit({}) if is_too_wide else self.kernel_.circuit)
        # Losing the noise cannot harm pairs, but it replaces the states that were trained on.
        replaces_states = family.measurement.by_row and not family.is_exact
        may_change = retune and (replaces_states or not target.is_exact)
        if is_too_wide:
            fitted = _refit(fitted, target.in_rehearsal({}))
        elif may_change and _changes_predictions(fitted, target):
            fitted = _refit(fitted, target.in_rehearsal(fitted.choice.setting))
        moved = copy.copy(self).set_params(backend=backend, shots=shots, device_seconds=None)
        moved._fitted = _moved(fitted, target, self.fitted_.seeds)
        return moved

    def plan_for(self, rows: int, landmarks: int | None = None) -> planning.Plan:
        """The same plan, priced for this many training rows."""
        family = self.fitted_.circuit_family
        return planning.price(family, self.fitted_.choice.setting, rows, landmarks)

    @property
    def plan_(self) -> planning.Plan:
        """How the kernel was measured, and what that takes on a device."""
        return self.plan_for(self.fitted_.n_rows, self.fitted_.basis.landmarks)

    @property
    def kernel_(self) -> CircuitKernel:
        """The chosen kernel, on the backend."""
        return cast(CircuitKernel, self.fitted_.solution.kernel)

    @property
    def feature_map_(self) -> str | QuantumCircuit:
        """The feature map's name, or its circuit if that was given or replicated."""
        if self.fitted_.choice.setting.get("qubits_per_feature"):
            return self.kernel_.feature_map
        return self.fitted_.circuit_family.feature_map

    @property
    def reps_(self) -> int:
        """The feature map's repetitions."""
        return self.fitted_.circuit_family.reps(self.fitted_.choice.setting)

    @property
    def gamma_(self) -> float | None:
        """The projected kernel's γ."""
        return getattr(self.kernel_, "gamma", None)


def _changes_predictions(fitted: Fitted, target: CircuitFamily) -> bool:
    """Whether a simulated move to ``target`` noticeably changes the training rows' predictions."""
    rows, setting = fitted.rows, fitted.choice.setting
    assert rows is not None
    seed = fitted.seeds.search  # The surrogate backend's results must be reproducible.
    seeds = Seeds(shots=seed, search=seed)
    before = _moved(fitted, fitted.circuit_family.in_rehearsal(setting), seeds)
    after = _moved(fitted, target.in_rehearsal(setting), seeds)
    angles = rows.angles(setting["scale"])
    count = min(len(angles), COMPARED_ROWS)
    angles = resample(angles, replace=False, n_samples=count, random_state=0)
    angles = np.nextafter(angles, np.inf)  # As new rows, or a kernel would recall their states.
    return fitted.solver.disagree(after.scores_of_angles(angles), before.scores_of_angles(angles))


def _refit(fitted: Fitted, surrogate: CircuitFamily) -> Fitted:
    """Repeat steps 3 to 5 on the ``surrogate`` backend, with the preprocessing that was chosen."""
    rows, solver, basis, seed = fitted.rows, fitted.solver, fitted.basis, fitted.seeds.search
    assert rows is not None
    grid = replace(fitted.grid, family=surrogate)
    spaces = [SearchSpace(rows, grid)]
    if isinstance(grid.scale, str) and grid.scale == "learn":
        spaces.append(SearchSpace(rows, replace(grid, scale="auto", learned=None)))
    rng = np.random.default_rng(seed)
    choice = steps.score(spaces, solver, basis, rng)
    space = spaces[choice.space_index]
    measured = steps.measure(surrogate, choice.setting, rows, basis, seed, rng)
    return replace(
        fitted,
        scaler=select_clipping_range(space, choice.setting, solver),
        grid=space.grid,
        choice=choice,
        solution=steps.solve(solver, choice.setting, rows, basis, measured),
    )


def _moved(fitted: Fitted, family: CircuitFamily, seeds: Seeds) -> Fitted:
    """The same coefficients, with the kernel on this family's backend."""
    solution = fitted.solution
    assert isinstance(solution.kernel, CircuitKernel)
    kernel = solution.kernel.moved(family.backend, family.shots, seeds.shots, solution.angles)
    return replace(
        fitted,
        grid=replace(fitted.grid, family=family),
        solution=replace(solution, kernel=kernel, training_scores={}),
        seeds=seeds,
    )
