"""How a variational classifier's weights and inputs become a circuit's angles."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from ...execution.backend import Backend, fill
from ...simulator.frozen import Frozen
from ...simulator.gradients import ExactParity
from ...simulator.rewriting import offset_amplitudes
from ..circuits import mixing_circuit, resolve_parameters

# From weights to each row's parity.
type Parities = Callable[[np.ndarray], np.ndarray]
# From a loss's slope by each row's parity to its gradient by the weights.
type Pullback = Callable[[np.ndarray], np.ndarray]
# From weights to the parities there, and their pullback.
type Differentiable = Callable[[np.ndarray], tuple[np.ndarray, Pullback]]

# The strength of each penalty on the mixing weights, and the variance below which it stops
# favouring a direction of the standardised columns. The first prefers the principal directions,
# and the last none.
PENALTIES = ((4.0, 100.0), (0.5, 0.3), (1.0, 0.001))


class Prior(NamedTuple):
    """The coordinates in which an optimiser moves, with their penalty and their random start.

    Attributes:
        basis: Each block of a point's coordinates, times this matrix, is a block of weights.
        penalty: Each coordinate's square, times this, is added to the loss's sum over the rows.
        centre, spread: A start is uniform within ``spread`` of ``centre``.
    """

    basis: np.ndarray
    penalty: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    def start(self, rng: np.random.Generator) -> np.ndarray:
        start = self.centre.copy()
        drawn = self.spread > 0
        start[drawn] += rng.uniform(-self.spread[drawn], self.spread[drawn])
        return start

    def weights(self, point: np.ndarray) -> np.ndarray:
        return (point.reshape(-1, len(self.basis)) @ self.basis).ravel()

    def point(self, weights: np.ndarray) -> np.ndarray:
        """The inverse of ``weights``."""
        blocks = weights.reshape(-1, len(self.basis))
        return np.linalg.solve(self.basis.T, blocks.T).T.ravel()

    def gradient(self, by_weight: np.ndarray) -> np.ndarray:
        """The gradient by the coordinates, from that by the weights."""
        return (by_weight.reshape(-1, len(self.basis)) @ self.basis.T).ravel()


class Ansatz(ABC):
    """A circuit with ``n_weights`` weights, of which the last ``n_scales`` scale an input each."""

    circuit: Frozen
    n_weights: int
    n_scales = 0

    @abstractmethod
    def table(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The circuit's values for each row."""

    @abstractmethod
    def bound(self, weights: np.ndarray) -> QuantumCircuit:
        """The circuit with only its inputs left free."""

    @abstractmethod
    def differentiable(self, X: np.ndarray) -> Differentiable:
        """These rows' exact parities as a function of the weights."""

    @abstractmethod
    def priors(self, X: np.ndarray) -> list[Prior]:
        """The ways to search for weights, among which cross-validation chooses."""

    def measured(
        self, X: np.ndarray, backend: Backend, shots: int | None, rng: np.random.Generator
    ) -> Parities:
        """These rows' parities on a backend as a function of the weights."""

        def parity(weights: np.ndarray) -> np.ndarray:
            table = self.table(X, weights)
            return backend.parities(self.circuit, table, shots=shots, rng=rng)[:, 0]

        return parity


class GivenCircuit(Ansatz):
    """A circuit whose inputs and weights are those that ``resolve_parameters`` finds."""

    def __init__(
        self, circuit: QuantumCircuit, n_features: int, columns: Sequence[str], scaled: bool
    ) -> None:
        inputs, weights = resolve_parameters(circuit, n_features, columns)
        scales = list(ParameterVector("_input_scale", n_features if scaled else 0))
        self.weights = weights + scales
        if not self.weights:
            raise ValueError("The circuit has only inputs, and no weights to train.")
        self.n_weights = len(self.weights)
        self.n_scales = len(scales)
        scaled_inputs = {x: scale * x for x, scale in zip(inputs, scales, strict=False)}
        self.circuit = Frozen(offset_amplitudes(circuit.assign_parameters(scaled_inputs)))
        self.input_columns = [self.circuit.columns[x] for x in inputs]
        # This puts the weights in the order of the circuit's parameters.
        self.order = np.argsort([self.circuit.columns[p] for p in self.weights])

    def _inputs(self, X: np.ndarray) -> dict[int, np.ndarray]:
        return dict(zip(self.input_columns, X.T.copy(), strict=True))

    def table(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return fill(self._inputs(X), weights[self.order])

    def bound(self, weights: np.ndarray) -> QuantumCircuit:
        return self.circuit.circuit.assign_parameters(dict(zip(self.weights, weights, strict=True)))

    def differentiable(self, X: np.ndarray) -> Differentiable:
        exact = ExactParity(self.circuit, self._inputs(X))
        inverse_order = np.argsort(self.order)

        def parities(weights: np.ndarray) -> tuple[np.ndarray, Pullback]:
            parity, gradient = exact.with_gradient(weights[self.order])
            return parity, lambda slopes: (gradient @ slopes)[inverse_order]

        return parities

    def priors(self, X: np.ndarray) -> list[Prior]:
        """No penalty. Input scales start at 1, and angles anywhere."""
        is_scale = self.order >= self.n_weights - self.n_scales
        prior = Prior(
            basis=np.eye(self.n_weights)[self.order],
            penalty=np.zeros(self.n_weights),
            centre=np.where(is_scale, 1.0, 0.0),
            spread=np.where(is_scale, 0.0, np.pi),
        )
        return [prior]

    def measured(
        self, X: np.ndarray, backend: Backend, shots: int | None, rng: np.random.Generator
    ) -> Parities:
        parity = backend.parity_function(self.circuit, self._inputs(X), shots, rng)
        return lambda weights: parity(weights[self.order])


class Mixing(Ansatz):
    """Every angle is w·x + b, with weights of its own (Pérez-Salinas et al., Quantum 4:226, 2020).

    The weights are each angle's w and then its b, angle by angle.
    """

    def __init__(self, n_features: int, reps: int) -> None:
        self.circuit = Frozen(mixing_circuit(reps))
        self.n_features = n_features
        self.n_angles = len(self.circuit.columns)
        self.n_weights = self.n_angles * (n_features + 1)

    def table(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        mixes = weights.reshape(-1, self.n_features + 1)
        return X @ mixes[:, :-1].T + mixes[:, -1]

    def bound(self, weights: np.ndarray) -> QuantumCircuit:
        inputs = np.array([list(ParameterVector("x", self.n_features))])
        return self.circuit.circuit.assign_parameters(list(self.table(inputs, weights)[0]))

    def differentiable(self, X: np.ndarray) -> Differentiable:
        exact = ExactParity(self.circuit, {}, len(X))
        with_ones = np.c_[X, np.ones(len(X))]

        def parities(weights: np.ndarray) -> tuple[np.ndarray, Pullback]:
            angles = weights.reshape(self.n_angles, -1) @ with_ones.T
            parity, by_angle = exact.with_gradient(angles)
            return parity, lambda slopes: ((by_angle * slopes) @ with_ones).ravel()

        return parities

    def priors(self, X: np.ndarray) -> list[Prior]:
        """One for each of ``PENALTIES``, on columns that are standardised and partly whitened."""
        mean = X.mean(axis=0)
        deviation = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
        standard = (X - mean) / deviation
        variances, directions = np.linalg.eigh(standard.T @ standard / len(X))
        spread = self._for_each_angle(w=0.5 / self.n_features**0.5, b=np.pi)
        priors = []
        for strength, floor in PENALTIES:
            # The symmetric root, which does not depend on the signs that `eigh` happens to give.
            whiten = directions * np.sqrt((1 + floor) / (variances + floor)) @ directions.T
            basis = np.eye(self.n_features + 1)
            basis[:-1, :-1] = whiten / deviation
            basis[:-1, -1] = -basis[:-1, :-1] @ mean
            penalty = self._for_each_angle(w=strength, b=0)
            centre = np.zeros(self.n_weights)
            priors.append(Prior(basis=basis, penalty=penalty, centre=centre, spread=spread))
        return priors

    def _for_each_angle(self, *, w: float, b: float) -> np.ndarray:
        """An array like the weights, with one value for every w and another for every b."""
        return np.tile(np.append(np.full(self.n_features, w), b), self.n_angles)
