"""k-means by cutting a coreset: the scikit-learn clusterer."""

import warnings
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ...execution import registry
from ...execution.backend import Backend
from ...parallel.threads import one_blas_thread
from ...refusals import Whole, check
from ..estimator import Estimator, restore_on_error
from ..qaoa import MAX_CUT_POINTS, OPTIMIZERS, MaxCut, by_cut, kmeans_cut, separation, top_cut
from . import coresets
from ._lloyd import assign_labels, refine_centres
from ._signal import check_signal
from .coresets import CentredRows, check_sample_weight, make_weighted_rows

SOLVERS = ("qaoa", "exact", "kmeans", "random")
DINKELBACH_ROUNDS = 6


@dataclass
class Split:
    """One coreset and its cut. Only QAOA has angles, and the probability of each string."""

    points: np.ndarray
    weights: np.ndarray
    problem: MaxCut
    cut: np.ndarray
    angles: np.ndarray | None = None
    probabilities: np.ndarray | None = None

    @property
    def centres(self) -> np.ndarray:
        """The weighted mean of each side of the cut."""
        sides = np.array([~self.cut, self.cut]) * self.weights
        return sides / sides.sum(axis=1, keepdims=True) @ self.points

    @property
    def separation(self) -> float:
        """What the cut takes from the coreset's cost, times its total weight."""
        return separation(self.points, self.weights, self.cut)

    @property
    def best_cut_probability(self) -> float:
        """The chance that one shot gives the cut that brute force finds."""
        if self.probabilities is None:
            raise ValueError("Only the 'qaoa' solver gives probabilities.")
        best = self.problem.best_cut() @ 2 ** np.arange(len(self.cut))
        return float(by_cut(self.probabilities)[best])


class _Cluster(NamedTuple):
    """Some rows, how they would be split next, and what that would take from their cost."""

    rows: CentredRows
    split: Split | None = None
    gain: float = -np.inf


class _Streams(NamedTuple):
    """Separate random generators, so that every solver and backend meets the same coresets."""

    coresets: np.random.Generator
    solver: np.random.Generator
    shots: np.random.Generator


class CoresetKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """k-means whose centres come from a MAX-CUT of a small coreset.

    A split draws ``draws`` coresets, cuts each in two, and keeps the draw whose two weighted means
    cost least on the cluster's rows. With two clusters those are the centres. For more, the cluster
    that gains most is split again, and Lloyd's steps then settle the centres.

    QAOA's angles are optimised, and its draws compared, in ideal simulation. The winner's circuit
    alone runs on ``backend``, and its most frequent cut gives the centres. So a fit sends
    ``n_clusters - 1`` circuits, each of ``coreset_size`` qubits with ``depth`` RZZ gates on every
    pair. A repeated fit sends the same ones. ``fit`` raises ``NoSignalError`` if the backend's
    noise makes a circuit's outcomes indistinguishable from uniform.

    Parameters
    ----------
    n_clusters : how many centres to find.
    coreset_size : points in a coreset, and so qubits: 2 to 20.
    method : "merged", "bfl16", "oneshot" or "uniform"; see :func:`qnb.coreset`.
    solver : "qaoa", "exact" (brute force on the same Hamiltonian), "kmeans" (brute force on the
        coreset's own 2-means cost, the paper's classical method) or "random" (a control).
    draws : coresets tried for each split.
    choose_by : "solver", or "exact" to choose the draw by brute force and let the solver cut
        only that one. The best of several tries then cannot hide a weak solver.
    depth : QAOA layers.
    optimizer : "lbfgs", "nelder-mead", "spsa" or "adam".
    normalise : False keeps the raw coefficients and a random start, as the paper does.
    hamiltonian : "iterated" reaches the true 2-means objective through up to six MAX-CUTs, by
        Dinkelbach's iteration. "paper" is its approximation for clusters of equal weight,
        Σ_{i<j} wᵢwⱼ(xᵢ·xⱼ)ZᵢZⱼ (Tomesh et al., 2020). "auto" is "paper" without ``normalise``.
    backend, shots : where, and how often, the final circuit is sampled.
    random_state : seed for the coresets, the optimiser and simulated shots. None is seed 0, so
        that a repeated fit never pays for new hardware jobs by chance.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_ : as in scikit-learn's ``KMeans``.
    splits_ : the :class:`Split` behind each division, in order.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        coreset_size: int = 5,
        method: str = "merged",
        solver: str = "qaoa",
        draws: int = 10,
        choose_by: str = "solver",
        depth: int = 1,
        optimizer: str = "lbfgs",
        normalise: bool = True,
        hamiltonian: str = "auto",
        backend: registry.BackendLike = "ideal",
        shots: int | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.coreset_size = coreset_size
        self.method = method
        self.solver = solver
        self.draws = draws
        self.choose_by = choose_by
        self.depth = depth
        self.optimizer = optimizer
        self.normalise = normalise
        self.hamiltonian = hamiltonian
        self.backend = backend
        self.shots = shots
        self.random_state = random_state

    @one_blas_thread()
    @restore_on_error
    def fit(self, X: ArrayLike, y: None = None, *, sample_weight: ArrayLike | None = None) -> Self:
        """Split the rows until there are ``n_clusters``, and label each by its nearest centre.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A weight of 2 counts as two equal rows. A row of weight 0 gets a
            label, and has no effect on the centres.
        """
        self._check_parameters()
        n_clusters = int(self.n_clusters)
        backend = registry.backend(self.backend) if self.solver == "qaoa" else None
        samples = validate_data(self, X)
        if len(samples) < n_clusters:
            raise ValueError(f"n_samples={len(samples)} should be >= n_clusters={n_clusters}.")
        weights = check_sample_weight(sample_weight, len(samples))
        rows = make_weighted_rows(samples, weights)
        seeds = np.random.default_rng(self.random_state or 0).integers(2**63, size=3)
        streams = _Streams(*map(np.random.default_rng, seeds))

        centres, self.splits_ = self._bisect(rows, backend, streams)
        if len(centres) > 2:
            centres = refine_centres(rows, centres)
        self.labels_, squared_distances = assign_labels(samples, centres)
        self.inertia_ = float(weights @ squared_distances)

        # Where the rows could not be split often enough, the last centre is repeated.
        missing = n_clusters - len(centres)
        self.cluster_centers_ = np.pad(centres, [(0, missing), (0, 0)], mode="edge")
        self._n_features_out = n_clusters
        found = np.count_nonzero(np.bincount(self.labels_, weights))
        if found < n_clusters:
            warnings.warn(
                f"Only {found} of {n_clusters} clusters hold rows: X, or each coreset drawn "
                "from it, may have too few distinct rows.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest centre."""
        return assign_labels(self._checked(X), self.cluster_centers_)[0]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Each row's distance from each centre."""
        return cdist(self._checked(X), self.cluster_centers_)

    @one_blas_thread()
    def score(
        self, X: ArrayLike, y: None = None, *, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the negative k-means cost of ``X``, with each row weighted by its weight."""
        _, squared_distances = assign_labels(self._checked(X), self.cluster_centers_)
        weights = check_sample_weight(sample_weight, len(squared_distances))
        return -float(weights @ squared_distances)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "cluster_centers_")
        return validate_data(self, X, reset=False)

    def _check_parameters(self) -> None:
        check("n_clusters", self.n_clusters, Whole(1))
        check("draws", self.draws, Whole(1))
        check("depth", self.depth, Whole(1))
        check("shots", self.shots, Whole(1), None)
        check("solver", self.solver, *SOLVERS)
        check("choose_by", self.choose_by, "solver", "exact")
        check("hamiltonian", self.hamiltonian, "auto", "iterated", "paper")
        check("optimizer", self.optimizer, *OPTIMIZERS)
        check("coreset_size", self.coreset_size, Whole(2))
        if self.coreset_size > MAX_CUT_POINTS:
            raise ValueError(
                f"coreset_size={self.coreset_size} needs that many qubits, and the limit is "
                f"{MAX_CUT_POINTS}. For a larger coreset, pass qnb.coreset's output to KMeans."
            )
        coresets.check_method(self.method, self.coreset_size)

    def _bisect(
        self, rows: CentredRows, backend: Backend | None, streams: _Streams
    ) -> tuple[np.ndarray, list[Split]]:
        """Keep splitting the cluster that gains most. Returns the centres and the splits."""
        centres = [rows.mean]
        splits: list[Split] = []
        clusters = [self._plan_split(rows, streams)] if self.n_clusters > 1 else []
        while len(centres) < self.n_clusters:
            k = int(np.argmax([cluster.gain for cluster in clusters]))
            split = clusters[k].split
            if split is None:
                break
            if backend is not None:
                split = _measured(split, backend, self.shots, streams.shots)
            splits.append(split)
            centres[k], new_centre = split.centres
            centres.append(new_centre)
            if len(centres) < self.n_clusters:
                clusters[k], new_cluster = self._halves(clusters[k].rows, split, streams)
                clusters.append(new_cluster)
        return np.array(centres), splits

    def _halves(self, rows: CentredRows, split: Split, streams: _Streams) -> list[_Cluster]:
        """The rows nearer each of the split's two centres, as clusters that may be split next."""
        sides, _ = assign_labels(rows.X, split.centres, rows.index)
        halves = []
        for side in 0, 1:
            members = np.flatnonzero(sides == side)
            if len(members):
                halves.append(self._plan_split(rows.subset(members), streams))
            else:
                halves.append(_Cluster(rows))  # With no split, it is never chosen.
        return halves

    def _plan_split(self, rows: CentredRows, streams: _Streams) -> _Cluster:
        """The rows with the best draw's split, in ideal simulation, if they can be split."""
        if rows.is_constant:
            return _Cluster(rows)
        draws = coresets.draw(rows, int(self.coreset_size), self.method, streams.coresets)
        chooser = self.solver if self.choose_by == "solver" else "exact"
        splits = [
            self._split(points, weights, rows.mean, chooser, streams.solver)
            for points, weights in islice(draws, int(self.draws))
            if len(points) > 1
        ]
        if not splits:
            return _Cluster(rows)
        gains = _gains(splits, rows)
        best = splits[gains.argmax()]
        if chooser != self.solver:
            best = self._split(best.points, best.weights, rows.mean, self.solver, streams.solver)
        return _Cluster(rows=rows, split=best, gain=gains.max())

    def _split(
        self,
        points: np.ndarray,
        weights: np.ndarray,
        mean: np.ndarray,
        solver: str,
        rng: np.random.Generator,
    ) -> Split:
        """Cut a coreset of rows with this ``mean``, through one MAX-CUT or several."""

        def solve(centre: np.ndarray, level: float) -> Split:
            problem = MaxCut.from_coreset(
                points, weights, centre, level=level, normalise=self.normalise
            )
            angles = None
            if solver == "qaoa":
                angles = problem.optimise(self.depth, optimizer=self.optimizer, random_state=rng)
                cut = top_cut(abs(problem.state(angles)) ** 2)
            elif solver == "exact":
                cut = problem.best_cut()
            elif solver == "kmeans":
                cut = kmeans_cut(points, weights)
            else:
                cut = top_cut(rng.random(2 ** len(points)))
            return Split(points=points, weights=weights, problem=problem, cut=cut, angles=angles)

        iterated = self.hamiltonian == "iterated" or (self.hamiltonian == "auto" and self.normalise)
        if not iterated or solver in ("kmeans", "random"):
            return solve(mean, level=0)

        centre = np.average(points, axis=0, weights=weights)
        best = solve(centre, level=0)
        # Dinkelbach's iteration may start at any cut's level. One point against the rest suits a
        # small cluster, which shallow QAOA can miss from below.
        one_against_rest = np.eye(len(points), dtype=bool)
        level = max(best.separation, *(separation(points, weights, c) for c in one_against_rest))
        for _ in range(DINKELBACH_ROUNDS - 1):
            split = solve(centre, level)
            if split.separation > best.separation:
                best = split
            if best.separation <= level:
                break
            level = best.separation
        return best


def _measured(split: Split, backend: Backend, shots: int | None, rng: np.random.Generator) -> Split:
    """QAOA's split, with the cut that its circuit gives most often on the backend."""
    assert split.angles is not None
    circuit = split.problem.circuit(split.angles)
    (probabilities,) = backend.probabilities(circuit, shots=shots, rng=rng)
    if backend.noisy:
        ideal = abs(split.problem.state(split.angles)) ** 2
        check_signal(probabilities, ideal, backend.shots(shots), backend.name)
    return replace(split, cut=top_cut(probabilities), probabilities=probabilities)


def _gains(splits: list[Split], rows: CentredRows) -> np.ndarray:
    """What each split's centres take from the rows' cost, in one pass for them all."""
    centres = np.concatenate([split.centres for split in splits]) - rows.mean
    norms = (centres**2).sum(axis=1, keepdims=True)
    costs = np.zeros(len(splits))
    for block, weights in rows.iter_blocks():
        scores = -2 * centres @ block.T  # each row's own norm is the same for every split
        scores += norms
        costs += np.minimum(scores[::2], scores[1::2]) @ weights
    return -costs
