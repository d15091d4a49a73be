"""The variational classifier."""

import copy
import pickle
import zlib
from collections.abc import Callable
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from sklearn.utils.validation import check_is_fitted

from ...execution import registry
from ...execution.backend import RowNoise
from ...parallel.tasks import progress_bar
from ...parallel.threads import one_blas_thread
from ...refusals import POSITIVE, Whole, check
from ..circuits import ANSATZES, encodes_amplitudes, variational_circuit
from ..estimator import Classifier, RandomState, Seeds, Supervised, are_uneven, restore_on_error
from ..scaling import UnitRange
from .ansatz import Ansatz, GivenCircuit, Mixing, Parities, Prior
from .noise import PROBE_ROW_COUNT, check_measured_signal, check_simulated_signal
from .selection import find_training_scaling, select_hyperparameters
from .training import EPSILON, Descent, Rows, Trainer

DEFAULT_MAX_ITER = {"lbfgs": 100, "cobyla": 300, "spsa": 300}
FIXED_SCALES = (1.0, 2.0, 3.0)  # The candidates for inputs that have no trained scale.


class VariationalClassifier(Classifier, Supervised):
    """A trained circuit, read by the parity of its bitstrings (Havlíček et al., 2019).

    The first class's probability is the total of the even bitstrings, and training minimises the
    mean of −log(P(true class) + ε). More classes are taken one against the rest. A prediction
    costs one circuit for each row, or for each row and class.

    Parameters
    ----------
    circuit : {"auto", "mixing", "general", "paper10", "paper11"} or QuantumCircuit, default="auto"
        "mixing" rotates two qubits by trained linear combinations of the features, under a
        cross-validated penalty. The other names are those of ``variational_circuit``. "auto" is
        "mixing" with L-BFGS and ``train_scales``, and otherwise "general". A ``QuantumCircuit`` is
        split into inputs and weights by the same rules as a feature map.
    optimizer : {"lbfgs", "cobyla", "spsa"}, default="lbfgs"
        "lbfgs" trains on exact gradients in simulation. The others train on ``backend``, where
        an evaluation of the loss runs one circuit per row. An SPSA step is two evaluations.
    max_iter : int, default=None
        The maximum number of steps per start. None is 100 for "lbfgs", and otherwise 300.
    n_starts : int, default=None
        The number of random starts, of which the best on the training rows is kept. None is 3 for
        "mixing" and 6 for other circuits with "lbfgs", and 1 with the other optimisers. Above 2,000
        rows, L-BFGS compares the starts on 1,000, and continues the best on all.
    initial_weights : array-like of shape (n_weights,) or (n_classes, n_weights), default=None
        The first start, with a row per class if there are more than two. Omitted input scales
        start at 1. With ``max_iter=0``, a model's ``weights_`` and training rows restore it.
    reps : int, default=None
        The layers of "mixing" (4), or how often "general" reads each feature (2).
    scale : float, "auto" or None, default="auto"
        A number scales the features to [0, scale] by min-max, and None uses them as angles.
        "auto" scales them to [0, 1]. Cross-validation then decides on a quantile transform of
        skewed columns and, if no input scale is trained, on [0, 2] or [0, 3] instead.
    train_scales : bool, default=True
        Whether a circuit other than "mixing" multiplies each input by a trained factor.
    class_weight : dict or "balanced", default=None
        The weight of each class in the loss.
    backend : str or backend, default="ideal"
        Where predictions run, and training by "cobyla" or "spsa".
    shots : int, default=None
        The shots per circuit. None is the backend's default, which is exact on a simulator.
    callback : callable, default=None
        Called as ``callback(weights, loss)`` at each step. Raising ``StopIteration`` ends the
        current start and keeps its weights. A fitted model's pickle omits an unpicklable callback.
    random_state : int, Generator or RandomState, default=None
        The seed of the starts, the folds and simulated shots.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    weights_ : ndarray of shape (n_weights,) or (n_classes, n_weights)
        The trained weights, which end with any trained input scales.
    input_scales_ : ndarray of shape (n_features,) or (n_classes, n_features)
        The trained factor of each input, or ones.
    scale_ : float or None
        The upper end of the range to which the features are scaled.
    circuits_ : list of QuantumCircuit
        The trained circuit of each class, or a single one for two classes. Their free parameters
        take the values of ``scale_inputs(X)``.
    circuit_ : QuantumCircuit
        The first of ``circuits_``.
    loss_ : float
        The final training loss, averaged over the circuits.
    loss_history_ : list
        The loss at each step of the best start, with a list per class if there are more than two.
    n_iter_ : int
        The length of the longest history.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> len(VariationalClassifier().fit(X, y).circuits_)
    3
    """

    def __init__(
        self,
        circuit: str | QuantumCircuit = "auto",
        *,
        optimizer: str = "lbfgs",
        max_iter: int | None = None,
        n_starts: int | None = None,
        initial_weights: ArrayLike | None = None,
        reps: int | None = None,
        scale: float | str | None = "auto",
        train_scales: bool = True,
        class_weight: dict | str | None = None,
        backend: registry.BackendLike = "ideal",
        shots: int | None = None,
        callback: Callable[[np.ndarray, float], object] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.circuit = circuit
        self.optimizer = optimizer
        self.max_iter = max_iter
        self.n_starts = n_starts
        self.initial_weights = initial_weights
        self.reps = reps
        self.scale = scale
        self.train_scales = train_scales
        self.class_weight = class_weight
        self.backend = backend
        self.shots = shots
        self.callback = callback
        self.random_state = random_state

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
        """Train on all the rows. Inner folds keep groups and duplicates together."""
        check("scale", self.scale, POSITIVE, "auto", None)
        examples = self._examples(X, y, groups, sample_weight)
        self._seeds = Seeds.of(self.random_state)
        self.ansatz_ = self._build_ansatz()
        self._set_backend()
        if isinstance(self.ansatz_, Mixing) or self.scale == "auto":  # Folds need the groups.
            _, examples = examples.merged(are_uneven(sample_weight), find_duplicates)

        # Each class has a circuit whose even parity stands for it, but two classes need only one.
        n_circuits = 1 if len(self.classes_) == 2 else len(self.classes_)
        initial_weights = self._validate_initial_weights(n_circuits)
        signs = [np.where(examples.y == k, 1.0, -1.0) for k in range(n_circuits)]
        counts = examples.weights / examples.unit_weight  # The penalty is weighed against rows.
        scalings = self._list_scalings(examples.X)
        inputs = (scaler.angles(examples.X, scale) for scaler, scale in scalings)
        candidates = [[Rows(angles, sign, counts) for sign in signs] for angles in inputs]

        with progress_bar("Training steps") as bar:
            trainer = self._build_trainer(progress=bar.update)
            best, priors = self._select_candidate(
                trainer, candidates, examples.groups, initial_weights
            )
            results = list(
                map(trainer.train, candidates[best], priors, initial_weights, strict=True)
            )
        self.range_, self.scale_ = scalings[best]
        self._keep(results)
        self._check_simulated_signal()
        return self

    def _build_ansatz(self) -> Ansatz:
        circuit = check("circuit", self.circuit, "auto", "mixing", *ANSATZES, QuantumCircuit)
        uses_gradients = check("optimizer", self.optimizer, *DEFAULT_MAX_ITER) == "lbfgs"
        reps = check("reps", self.reps, Whole(1), None)
        train_scales = check("train_scales", self.train_scales, True, False)
        if circuit == "auto":
            circuit = "mixing" if uses_gradients and train_scales else "general"
        if reps and circuit not in ("mixing", "general"):
            raise ValueError("reps shapes only the 'mixing' and 'general' circuits.")
        n_features = self.n_features_in_
        if circuit == "mixing":
            return Mixing(n_features, reps=reps or 4)
        if isinstance(circuit, str):
            named = variational_circuit(circuit, n_features, reps=reps or 2)
            return GivenCircuit(named, n_features, columns=(), scaled=train_scales)
        if uses_gradients and encodes_amplitudes(circuit):
            train_scales = False  # Their symbolic derivatives are too large.
        return GivenCircuit(circuit, n_features, self._column_names, scaled=train_scales)

    def _set_backend(self) -> None:
        """Resolve ``backend``, and validate the circuit's width and ``shots`` against it."""
        self._backend = registry.backend(self.backend)
        self._backend.check_width(self.ansatz_.circuit)
        self._backend.shots(self.shots)

    def _validate_initial_weights(self, n_circuits: int) -> list[Any]:
        """Return each circuit's initial weights, with omitted input scales set to 1, or None."""
        if self.initial_weights is None:
            return [None] * n_circuits
        n_scales = self.ansatz_.n_scales
        n_angles = self.ansatz_.n_weights - n_scales
        weights = np.array(self.initial_weights, float, ndmin=2)
        if weights.shape == (n_circuits, n_angles):
            weights = np.hstack([weights, np.ones((n_circuits, n_scales))])
        if weights.shape != (n_circuits, n_angles + n_scales):
            expected = (n_angles,) if n_circuits == 1 else (n_circuits, n_angles)
            scales = f", with {n_scales} optional input scales after each row" if n_scales else ""
            raise ValueError(
                f"initial_weights must have shape {expected} for {len(self.classes_)} classes"
                f"{scales}; got {np.shape(self.initial_weights)}."
            )
        if not np.isfinite(weights).all():
            raise ValueError("initial_weights must be finite; got NaN or infinity.")
        return list(weights)

    def _list_scalings(self, X: np.ndarray) -> list[tuple[UnitRange, float | None]]:
        """Return the candidate pairs of a fitted scaler and the upper end of its range."""
        if not isinstance(self.scale, str):
            return [(UnitRange.of(X), self.scale)]
        scalers = [UnitRange.of(X, robust=True)]
        if scalers[0].bent:
            scalers.append(UnitRange.of(X, robust=True, quantile_transform=False))
        has_trained_scales = self.train_scales or isinstance(self.ansatz_, Mixing)
        return list(product(scalers, [1.0] if has_trained_scales else FIXED_SCALES))

    def _build_trainer(self, progress: Callable[[], object]) -> Trainer:
        max_iter = check("max_iter", self.max_iter, Whole(0), None)
        n_starts = check("n_starts", self.n_starts, Whole(1), None)
        if n_starts is None and self.optimizer == "lbfgs" and max_iter != 0:
            n_starts = 3 if isinstance(self.ansatz_, Mixing) else 6
        return Trainer(
            ansatz=self.ansatz_,
            optimizer=self.optimizer,
            max_iter=DEFAULT_MAX_ITER[self.optimizer] if max_iter is None else max_iter,
            n_starts=n_starts or 1,
            measure=self._measure,
            callback=check("callback", self.callback, Callable, None),
            progress=progress,
            rng=np.random.default_rng(self._seeds.search),
        )

    def _select_candidate(
        self,
        trainer: Trainer,
        candidates: list[list[Rows]],
        groups: np.ndarray | None,
        initial_weights: list[Any],
    ) -> tuple[int, list[Prior]]:
        """Return the index of the scaling to use, and each circuit's prior."""
        best = 0
        has_choices = len(candidates) > 1 or isinstance(self.ansatz_, Mixing)
        if has_choices and self._is_differentiable(candidates[0][0].X):
            if trainer.max_iter:
                assert groups is not None
                return select_hyperparameters(trainer, candidates, groups)
            if self.initial_weights is not None:
                best = find_training_scaling(self.ansatz_, candidates, initial_weights)
        return best, self.ansatz_.priors(candidates[best][0].X)[:1] * len(initial_weights)

    def _is_differentiable(self, angles: np.ndarray) -> bool:
        """Return True if the simulator has fast exact gradients, which the search requires."""
        if isinstance(self.circuit, QuantumCircuit) and encodes_amplitudes(self.circuit):
            return False
        try:
            self.ansatz_.differentiable(angles)
        except ValueError:  # The circuit is too wide, or not unitary.
            return False
        return True

    def _keep(self, descents: list[Descent]) -> None:
        """Set the fitted attributes. They have an entry a class only for more than two classes."""
        weights = np.array([descent.weights for descent in descents])
        histories = [descent.history for descent in descents]
        if self.ansatz_.n_scales:
            scales = weights[:, -self.ansatz_.n_scales :]
        else:
            scales = np.ones((len(descents), self.n_features_in_))
        binary = len(self.classes_) == 2
        self.weights_ = weights[0] if binary else weights
        self.input_scales_ = scales[0] if binary else scales
        self.loss_history_ = histories[0] if binary else histories
        self.loss_ = float(np.mean([descent.loss for descent in descents]))
        self.n_iter_ = max(map(len, histories))

    def _measure(self, angles: np.ndarray) -> Parities:
        """These rows' parities on ``backend``. Their shots are seeded by the rows themselves."""
        rng = np.random.default_rng([self._seeds.shots, zlib.crc32(angles.tobytes())])
        return self.ansatz_.measured(angles, self._backend, self.shots, rng)

    def _check_simulated_signal(self) -> None:
        """Raise NoSignalError if a noisy simulator gives no signal across the training range."""
        if not (self._backend.noisy and self._backend.simulated):
            return
        unit_rows = np.random.default_rng(0).random((PROBE_ROW_COUNT, self.n_features_in_))
        if self.scale_ is None:
            floor, ceiling = self.range_.floor, self.range_.ceiling
            angles = floor + unit_rows * (ceiling - floor)
        else:
            angles = unit_rows * self.scale_
        values = self.ansatz_.table(angles, np.atleast_2d(self.weights_)[0])
        shots = self._backend.shots(self.shots)
        check_simulated_signal(self._backend, self.ansatz_.circuit, values, shots)

    def scale_inputs(self, X: ArrayLike) -> np.ndarray:
        """Return the values that ``circuits_`` take for ``X``, with shape (rows, n_features)."""
        rows = self._new_rows(X)
        return self.range_.angles(rows, self.scale_)

    def loss_function(self, X: ArrayLike, y: ArrayLike) -> Callable[[np.ndarray], float]:
        """The two-class loss on these rows and on ``backend``, as a function of ``weights_``."""
        angles = self.scale_inputs(X)
        if len(self.classes_) > 2:
            raise ValueError("There is one loss for each class when there are more than two.")
        signs = np.where(np.asarray(y) == self.classes_[0], 1.0, -1.0)
        rows = Rows(X=angles, signs=signs, sample_weight=np.ones(len(signs)))
        parities = self._measure(angles)

        def loss(weights: np.ndarray) -> float:
            # Input scales that are left off the end keep their trained values.
            return rows.loss(parities(np.append(weights, self.weights_[len(weights) :])))

        return loss

    @property
    def circuits_(self) -> list[QuantumCircuit]:
        """Each class's trained circuit, with only its inputs free. Two classes share one."""
        check_is_fitted(self)
        return [self.ansatz_.bound(weights) for weights in np.atleast_2d(self.weights_)]

    @property
    def circuit_(self) -> QuantumCircuit:
        """The trained circuit of the first class."""
        return self.circuits_[0]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class, from the parities measured on ``backend``."""
        angles = self.scale_inputs(X)
        table = np.vstack([self.ansatz_.table(angles, w) for w in np.atleast_2d(self.weights_)])
        noise = RowNoise(self._seeds.shots)
        backend, circuit = self._backend, self.ansatz_.circuit
        parities = backend.parities(circuit, table, shots=self.shots, rng=noise)[:, 0]
        if backend.noisy and not backend.simulated:  # A check in `fit` would cost a job.
            check_measured_signal(backend, circuit, table, parities, backend.shots(self.shots))
        even = ((1 + parities.reshape(-1, len(angles)).T) / 2).clip(0, 1)
        if len(self.classes_) == 2:
            return np.hstack([even, 1 - even])
        return (even + EPSILON) / (even + EPSILON).sum(axis=1, keepdims=True)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """P(odd) − P(even) for two classes, or else the probability of each."""
        probabilities = self.predict_proba(X)
        if len(self.classes_) == 2:
            return probabilities[:, 1] - probabilities[:, 0]
        return probabilities

    def with_backend(self, backend: registry.BackendLike, shots: int | None = None) -> Self:
        """A copy with the same trained weights, which predicts on another backend."""
        check_is_fitted(self)
        moved = copy.copy(self).set_params(backend=backend, shots=shots, callback=self.callback)
        moved._set_backend()
        moved._check_simulated_signal()
        return moved

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if hasattr(self, "weights_"):  # An unfitted model needs its callback in a worker process.
            try:
                pickle.dumps(self.callback)
            except Exception:  # An object's __reduce__ may raise any error.
                state["callback"] = None
        return state
