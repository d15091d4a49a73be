"""Support vector classifiers and ridge regressors, on quantum kernels and the classical one.

Each is a solver and a family of kernels. They share ``KernelModel.fit``, in ``model.py``.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from ...execution.registry import BackendLike
from ...refusals import POSITIVE, check
from ..estimator import Classifier, RandomState, Regressor
from .families import FidelityFamily, GaussianFamily, KernelFamily, StoredFamily
from .model import KernelModel, QuantumMixin
from .ridge import Ridge
from .solvers import Solver
from .svm import Svm

MAX_SHARED_ROWS = 4096


class KernelSVC(Classifier, KernelModel):
    """A support vector classifier, whatever the kernel."""

    C: float | str
    margin: str

    def _solver(self) -> Solver:
        check("C", self.C, POSITIVE, "auto")
        check("margin", self.margin, "l1", "l2")
        # Landmarks are solved with the L2 margin, so they must be tuned with it.
        return Svm(C=self.C, margin="l2" if self.landmarks else self.margin)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each row's score: for the second class if there are two, or else for each class."""
        rows = self._new_rows(X)
        scores = self.fitted_.scores(rows)
        n_classes = len(self.classes_)
        shape = (len(rows), n_classes) if n_classes > 2 else (len(rows),)
        if scores.shape != shape:
            raise ValueError(
                f"For {len(rows)} rows and {n_classes} classes the scores must have shape {shape}, "
                f"but {type(self.fitted_.solver).__name__}'s predictor gives {scores.shape}."
            )
        return scores.round(12)  # Rounding error must not break ties.

    @property
    def C_(self) -> float:
        """The cost of slack that was chosen."""
        return self.fitted_.solution.setting["C"]


class KernelRegressor(Regressor, KernelModel):
    """Kernel ridge regression, whatever the kernel."""

    alpha: float | str

    def _solver(self) -> Solver:
        check("alpha", self.alpha, POSITIVE, "auto")
        return Ridge(alpha=self.alpha)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The value for each row."""
        rows = self._new_rows(X)
        return self.fitted_.scores(rows)

    @property
    def alpha_(self) -> float:
        """The penalty in use: the one chosen or given, unless the kernel's noise needed more."""
        return self.fitted_.solution.setting["alpha"]


class QuantumSVC(QuantumMixin, KernelSVC):
    """A support vector machine on a quantum kernel (Havlíček et al., Nature 567:209, 2019).

    Parameters
    ----------
    feature_map : a name of ``qnb.feature_map``, a circuit, or "auto": ``z_zz`` for 2 to 10
        features or where ``entanglement`` is given, else ``z``. ``reps`` and ``entanglement``
        shape a named map. A circuit's parameters read the columns of their names, if X has those.
        If it has more than X has columns, the inputs are x[0], x[1]…, or the one vector as long
        as a row, and the rest are trained.
    reps : a number, or "auto" to try two beside one, as ``feature_map="auto"`` does.
    scale : the features are scaled to [0, scale] on the training rows: robustly for "auto", and
        by plain min-max for a number or a list with one for each. "learn" trains such a list, by
        gradients of the exact fidelity kernel, which then competes with "auto". None takes the
        features as angles.
    scaling : "common" keeps the columns' proportions, as suits PCA's. "robust" gives a fixed
        ``scale`` the scaling of "auto".
    C, margin, class_weight : the cost of slack, which "l1" counts and "l2" squares.
    kernel : "fidelity" costs N(N + 1)/2 circuits to train, and one a support vector for each
        prediction. "projected" costs three a row.
    landmarks : train on a Nyström approximation from this many rows, with the L2 margin.
    backend, shots, mitigate : as for ``QuantumKernel``.
    measurement : "pairs" or "states", as there. "auto" is "pairs" unless a plan chooses.
    device_seconds : the device time that training may take. A rehearsal then chooses the
        measurement, copies, shots and any "auto" map, and ``plan_`` says what it chose.

    A ``scale`` or ``C`` of "auto" is chosen by five-fold cross-validation on up to 1,000 training
    rows, in a simulation with the shots and noise of ``backend``, and never on a device. Where
    small angle scales leave room, "auto" also screens scales up to 2π and the values as given, and
    takes one only if it wins by two standard errors. For your own circuit, the values as given
    compete on equal terms. The same search chooses whether skewed columns get a quantile transform,
    and the weight of binary columns. With up to ten features, ``feature_map="auto"`` also screens
    several qubits for each feature.

    Attributes
    ----------
    feature_map_, reps_, scale_, weights_, C_, gamma_, kernel_, cv_results_, support_, angles_
    """

    def __init__(
        self,
        feature_map: str | QuantumCircuit = "auto",
        *,
        scale: ArrayLike | None = "auto",
        C: float | str = "auto",
        margin: str = "l1",
        class_weight: dict | str | None = None,
        kernel: str = "fidelity",
        reps: int | str | None = None,
        entanglement: str | None = None,
        scaling: str = "column",
        landmarks: int | None = None,
        backend: BackendLike = "ideal",
        shots: int | None = None,
        mitigate: bool = True,
        measurement: str = "auto",
        device_seconds: float | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.feature_map = feature_map
        self.scale = scale
        self.C = C
        self.margin = margin
        self.class_weight = class_weight
        self.kernel = kernel
        self.reps = reps
        self.entanglement = entanglement
        self.scaling = scaling
        self.landmarks = landmarks
        self.backend = backend
        self.shots = shots
        self.mitigate = mitigate
        self.measurement = measurement
        self.device_seconds = device_seconds
        self.random_state = random_state

    def on_shared_gram(self, X: ArrayLike) -> tuple[KernelModel, np.ndarray] | None:
        """This model and these rows, recast to share one Gram matrix among all their subsets.

        None where that would leak between the subsets: through fitted scaling, trained weights,
        the projected kernel's width, or the repair of noise.
        """
        if self.scale is not None or self.landmarks or self.device_seconds:
            return None
        angles = np.asarray(X, float)
        family = self._family(angles.shape[1], list(getattr(X, "columns", ())))
        if not isinstance(family, FidelityFamily) or family.n_weights or self.reps == "auto":
            return None
        if not family.is_exact or len(angles) > MAX_SHARED_ROWS:
            return None
        distinct, index = np.unique(angles, axis=0, return_inverse=True)
        gram = family.exact().kernel(distinct, {"scale": None}, seed=0).evaluate(distinct)
        model = StoredSVC(
            StoredFamily(gram),
            C=self.C,
            margin=self.margin,
            class_weight=self.class_weight,
            random_state=self.random_state,
        )
        return model, index[:, None].astype(float)


class RbfSVC(KernelSVC):
    """An SVM with k(x, y) = exp(−‖x − y‖²) on inputs in [0, ``scale``].

    It has the folds, the search and the parameters of ``QuantumSVC``, and as many settings to try,
    so that a difference between the two is the kernel's.
    """

    def __init__(
        self,
        *,
        scale: ArrayLike | None = "auto",
        C: float | str = "auto",
        margin: str = "l1",
        class_weight: dict | str | None = None,
        scaling: str = "column",
        landmarks: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.scale = scale
        self.C = C
        self.margin = margin
        self.class_weight = class_weight
        self.scaling = scaling
        self.landmarks = landmarks
        self.random_state = random_state

    def _family(self, n_features: int, columns: Sequence[str]) -> KernelFamily:
        return GaussianFamily()


class QuantumRegressor(QuantumMixin, KernelRegressor):
    """Kernel ridge regression on a quantum kernel: f(x) = ȳ + k(x, ·)(K + α)⁻¹(y − ȳ).

    ``alpha`` is the penalty. The other parameters, the search and the cost in circuits are those
    of ``QuantumSVC``, but a prediction needs every training row or landmark.

    Attributes
    ----------
    feature_map_, reps_, scale_, weights_, alpha_, gamma_, kernel_, cv_results_, angles_
    """

    def __init__(
        self,
        feature_map: str | QuantumCircuit = "auto",
        *,
        scale: ArrayLike | None = "auto",
        alpha: float | str = "auto",
        kernel: str = "fidelity",
        reps: int | str | None = None,
        entanglement: str | None = None,
        scaling: str = "column",
        landmarks: int | None = None,
        backend: BackendLike = "ideal",
        shots: int | None = None,
        mitigate: bool = True,
        measurement: str = "auto",
        device_seconds: float | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.feature_map = feature_map
        self.scale = scale
        self.alpha = alpha
        self.kernel = kernel
        self.reps = reps
        self.entanglement = entanglement
        self.scaling = scaling
        self.landmarks = landmarks
        self.backend = backend
        self.shots = shots
        self.mitigate = mitigate
        self.measurement = measurement
        self.device_seconds = device_seconds
        self.random_state = random_state


class RbfRegressor(KernelRegressor):
    """Kernel ridge regression with k(x, y) = exp(−‖x − y‖²), tuned as ``QuantumRegressor`` is."""

    def __init__(
        self,
        *,
        scale: ArrayLike | None = "auto",
        alpha: float | str = "auto",
        scaling: str = "column",
        landmarks: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.scale = scale
        self.alpha = alpha
        self.scaling = scaling
        self.landmarks = landmarks
        self.random_state = random_state

    def _family(self, n_features: int, columns: Sequence[str]) -> KernelFamily:
        return GaussianFamily()


class _OnStoredGram:
    """For a model whose rows are indices into the Gram matrix of a ``family``."""

    family: StoredFamily
    scale: ArrayLike | None = None
    scaling = "column"
    landmarks: int | None = None

    def _family(self, n_features: int, columns: Sequence[str]) -> KernelFamily:
        return self.family


class StoredSVC(_OnStoredGram, KernelSVC):
    """An SVM on a Gram matrix that is known already. Each row of X is an index into it."""

    def __init__(
        self,
        family: StoredFamily,
        *,
        C: float | str = "auto",
        margin: str = "l1",
        class_weight: dict | str | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.family = family
        self.C = C
        self.margin = margin
        self.class_weight = class_weight
        self.random_state = random_state


class StoredRegressor(_OnStoredGram, KernelRegressor):
    """Kernel ridge regression on such a matrix."""

    alpha = "auto"

    def __init__(self, family: StoredFamily, *, random_state: RandomState = None) -> None:
        self.family = family
        self.random_state = random_state
