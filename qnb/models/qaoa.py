"""Two-way clustering of a coreset as a weighted MAX-CUT, and its QAOA circuit."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from scipy.optimize import minimize
from scipy.sparse import issparse

from ..parallel.threads import one_blas_thread
from ..refusals import Whole, check
from ..simulator import ising
from .spsa import spsa

MAX_CUT_POINTS = 20
OPTIMIZERS = ("lbfgs", "nelder-mead", "spsa", "adam")


class MaxCut:
    """The problem of maximising H = Σ_{i<j} J_ij Z_i Z_j over 2 to 20 qubits.

    A positive coupling favours the same side for its two qubits, and a negative one opposite sides.
    For the maximum cut of a graph, use :meth:`from_adjacency`.

    Qubit i is point i. Arrays over strings are in Qiskit's order, where qubit 0 is the lowest bit
    of the index. A cut has a boolean for each point, and the last point's is ``False``. Angles
    are γ_1 … γ_p, then β_1 … β_p.

    Parameters
    ----------
    couplings : array-like of shape (n_qubits, n_qubits)
        J, which is read above the diagonal. A coupling given only below the diagonal raises
        ``ValueError``, and so does an adjacency matrix, whose minimum cut would maximise H.
    normalise : bool, default=True
        Whether to divide H by its standard deviation over all strings, after which similar angles
        suit every problem.
    """

    def __init__(self, couplings: ArrayLike, *, normalise: bool = True) -> None:
        matrix = _check_square_matrix("couplings", couplings)
        if _is_adjacency_matrix(matrix):
            raise ValueError(
                "couplings has no negative value, so H is largest when nothing is cut, and "
                "best_cut would return the minimum cut. For the maximum cut of a graph, use "
                "MaxCut.from_adjacency(weights)."
            )
        if len(ignored := np.argwhere((np.tril(matrix, -1) != 0) & (matrix.T == 0))):
            i, j = ignored[0]
            raise ValueError(
                f"couplings is read above the diagonal, but couplings[{i}, {j}] is "
                f"{matrix[i, j]:g} and couplings[{j}, {i}] is 0. Pass a symmetric or upper "
                "triangular matrix, or use MaxCut.from_adjacency(weights) for a graph."
            )
        self.n_qubits = len(matrix)
        self.normalise = normalise
        self.couplings = _make_couplings(matrix, normalise)

    @classmethod
    def from_adjacency(cls, weights: ArrayLike, *, normalise: bool = True) -> Self:
        """Return the problem whose best cut is the maximum cut of an undirected graph.

        J is −``weights``. Before normalisation, H = 2·(weight of the cut) − (total weight).

        Parameters
        ----------
        weights : array-like or sparse matrix of shape (n_nodes, n_nodes)
            The edge weights, which may be negative. An edge is given at ``[i, j]``, at ``[j, i]``,
            or equally at both. The diagonal is ignored, since no cut contains a self-loop.
        normalise : bool, default=True
            As for the constructor.

        Examples
        --------
        >>> MaxCut.from_adjacency([[0, 1, 0], [1, 0, 1], [0, 1, 0]]).best_cut()
        array([False,  True, False])
        """
        matrix = _check_square_matrix("weights", weights)
        matrix = np.where(matrix == 0, matrix.T, matrix)
        if len(conflicts := np.argwhere(~np.isclose(matrix, matrix.T, atol=0))):
            i, j = conflicts[0]
            raise ValueError(
                f"weights must describe an undirected graph, but weights[{i}, {j}] is "
                f"{matrix[i, j]:g} and weights[{j}, {i}] is {matrix[j, i]:g}."
            )
        # Negative weights give positive couplings, which the constructor would reject.
        problem = cls(np.zeros_like(matrix), normalise=normalise)
        problem.couplings = _make_couplings(-matrix, normalise)
        return problem

    @classmethod
    def from_coreset(
        cls,
        points: ArrayLike,
        weights: ArrayLike,
        centre: ArrayLike,
        *,
        level: float = 0.0,
        normalise: bool = True,
    ) -> Self:
        """J_ij = w_i·w_j·((x_i − centre)·(x_j − centre) + level/W²), where W is the total weight.

        The paper's Hamiltonian has the full data's mean as ``centre``, and no ``level``. About the
        points' own weighted mean, the best cut has a ``separation`` above ``level`` if any has.
        """
        points = np.asarray(points, dtype=float)
        weights = np.asarray(weights)
        if points.ndim != 2 or weights.shape != (len(points),):
            raise ValueError(
                "points must have a row for each point, and weights a number for each, but their "
                f"shapes are {points.shape} and {weights.shape}."
            )
        _check_qubits(len(points))
        moments = weights[:, None] * (points - np.asarray(centre))
        shares = weights / weights.sum()
        return cls(moments @ moments.T + level * np.outer(shares, shares), normalise=normalise)

    def hamiltonian(self) -> SparsePauliOp:
        """H as a Qiskit operator."""
        terms = [("ZZ", [i, j], J) for i, j, J in self._edges()]
        return SparsePauliOp.from_sparse_list(terms, self.n_qubits)

    def energies(self) -> np.ndarray:
        """H on every string."""
        half = ising.energies(self.couplings)
        return np.concatenate([half, half[::-1]])

    def best_cut(self) -> np.ndarray:
        """The cut of highest energy, by brute force."""
        return top_cut(self.energies())

    def circuit(self, angles: ArrayLike) -> QuantumCircuit:
        """The QAOA circuit, without measurements."""
        circuit = QuantumCircuit(self.n_qubits, name="qaoa")
        circuit.h(circuit.qubits)
        for gamma, beta in _check_angles(angles).reshape(2, -1).T:
            for i, j, J in self._edges():
                circuit.rzz(2 * gamma * J, i, j)
            circuit.rx(2 * beta, circuit.qubits)
        return circuit

    def state(self, angles: ArrayLike) -> np.ndarray:
        """The statevector of ``circuit(angles)``, by fast simulation."""
        half = ising.state(self.couplings, _check_angles(angles))
        return np.concatenate([half, half[::-1]]) / np.sqrt(2)

    @one_blas_thread()
    def optimise(
        self,
        depth: int = 1,
        *,
        optimizer: str = "lbfgs",
        random_state: int | np.random.Generator | None = None,
    ) -> np.ndarray:
        """Angles that maximise ⟨H⟩ in ideal simulation.

        A normalised problem starts from a linear annealing schedule, which is (0.3, 0.3) at
        depth 1. A raw one has no natural scale, and starts at random, as in the paper.
        """
        depth = check("depth", depth, Whole(1))
        check("optimizer", optimizer, *OPTIMIZERS)
        rng = np.random.default_rng(random_state)
        J = self.couplings
        H = ising.energies(J)
        if self.normalise:
            ramp = 0.6 * (np.arange(depth) + 0.5) / depth
            start = np.append(ramp, ramp[::-1])
        else:
            start = rng.uniform(0, np.pi, 2 * depth)

        def loss(angles: np.ndarray) -> float:
            return -ising.energy(J, H, angles)

        def loss_and_gradient(angles: np.ndarray) -> tuple[float, np.ndarray]:
            energy, gradient = ising.energy_and_gradient(J, H, angles)
            return -energy, -gradient

        match optimizer:
            case "lbfgs":
                return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-5).x
            case "nelder-mead":
                return minimize(loss, start, method="Nelder-Mead").x
            case "spsa":
                return spsa(loss, start, rng, fixed=(0.02, 0.05)).x
            case _:
                from qiskit_machine_learning.optimizers import ADAM  # slow to import

                adam: Any = ADAM(maxiter=100, lr=0.05)  # It is typed for scalar points too.
                return adam.minimize(loss, start, lambda angles: loss_and_gradient(angles)[1]).x

    def _edges(self) -> Iterator[tuple[int, int, float]]:
        for i, j in np.argwhere(np.triu(self.couplings)).tolist():
            yield i, j, self.couplings[i, j]


def separation(points: np.ndarray, weights: np.ndarray, cut: np.ndarray) -> float:
    """W₊W₋‖μ₊ − μ₋‖², which is highest for the cut of least weighted 2-means cost."""
    first, second = (np.average(points[side], 0, weights[side]) for side in (cut, ~cut))
    return float(weights[cut].sum() * weights[~cut].sum() * np.sum((first - second) ** 2))


def kmeans_cut(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The cut of least weighted 2-means cost, by brute force.

    It maximises ‖Σ wᵢzᵢxᵢ‖²/(W₊W₋), with the points measured from their own weighted mean. The
    paper's Hamiltonian takes that denominator to be constant.
    """
    moments = weights[:, None] * (points - np.average(points, axis=0, weights=weights))
    squares = 2 * MaxCut(moments @ moments.T, normalise=False).energies() + (moments**2).sum()
    weight_of_ones = np.zeros(1)  # For each string, the weight of the points on side 1.
    for weight in weights:
        weight_of_ones = np.append(weight_of_ones, weight_of_ones + weight)
    products = weight_of_ones * weight_of_ones[::-1]
    scores = squares[1:-1] / products[1:-1]  # The first and last strings cut nothing.
    return top_cut(np.pad(scores, 1))


def by_cut(values: np.ndarray) -> np.ndarray:
    """Add each string's value to its complement's: both name one cut. Entry 0 cuts nothing."""
    return (values + values[::-1])[: len(values) // 2]


def top_cut(values: np.ndarray) -> np.ndarray:
    """The cut whose two strings have the most probability or energy. It is never all one side."""
    index = 1 + by_cut(values)[1:].argmax()
    n_qubits = len(values).bit_length() - 1
    bits = (index >> np.arange(n_qubits)) & 1
    return bits.astype(bool)


def _check_square_matrix(name: str, matrix: Any) -> np.ndarray:
    shape = np.shape(matrix)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"{name} must be a square matrix; got shape {shape}.")
    _check_qubits(shape[0])
    return np.asarray_chkfinite(matrix.toarray() if issparse(matrix) else matrix, dtype=float)


def _is_adjacency_matrix(matrix: np.ndarray) -> bool:
    """Return True if ``matrix`` is non-negative and has no other interpretation as couplings.

    There are two others. The Gram matrix of a coreset is positive semidefinite. The ``couplings``
    of a coreset's problem, with any qubits flipped, are dense and have unit norm.
    """
    if (matrix < 0).any():
        return False
    eigenvalues = np.linalg.eigvalsh(matrix, UPLO="U")
    if eigenvalues[0] >= -1e-9 * eigenvalues[-1]:
        return False
    upper = matrix[np.triu_indices(len(matrix), 1)]
    return not (len(upper) > 1 and upper.all() and abs(math.hypot(*upper) - 1) < 1e-8)


def _make_couplings(matrix: np.ndarray, normalise: bool) -> np.ndarray:
    """Return the symmetric matrix with a zero diagonal and the upper triangle of ``matrix``."""
    upper = np.triu(matrix, 1)
    if normalise and upper.any():
        upper /= abs(upper).max()
        # Rounded, so that the last bits of a BLAS sum cannot turn a repeat into a new job.
        upper = np.round(upper / np.linalg.norm(upper), 9)
        upper += 0.0  # This turns -0.0 into 0.0.
    return np.ascontiguousarray(upper + upper.T)


def _check_qubits(n: int) -> None:
    if not 2 <= n <= MAX_CUT_POINTS:
        raise ValueError(f"A cut takes 2 to {MAX_CUT_POINTS} points, one per qubit, not {n:,}.")


def _check_angles(angles: ArrayLike) -> np.ndarray:
    angles = np.array(angles, dtype=float).ravel()
    if len(angles) % 2 or not np.isfinite(angles).all():
        raise ValueError("The angles must be finite: a γ for each layer, then a β for each.")
    return angles
