"""Coresets: a few weighted points whose clustering cost stands for that of all the rows.

Every pass over the rows goes a block at a time, so a memory-mapped table is never copied whole.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ...compiling import compiled
from ...parallel.threads import one_blas_thread
from ...refusals import Number, Whole, check

METHODS = ("bfl16", "oneshot", "uniform", "merged")
SEEDS = 40  # the paper's number of rough centres
SEED_POOL = 2**14  # a longer table is seeded from a uniform sample of this many rows
MERGED_FROM = 200
MAX_MERGED = 2000
BLOCK_CELLS = 64_000  # stays in the processor's cache; a power of two would collide there
MIN_DUPLICATE_FRACTION = 0.1  # Duplicates that make up this much of a small table are merged.
WEIGHT_RANGE = Number(1e-50, 1e50)  # For the largest weight: the couplings are products of weights.


@one_blas_thread()
def coreset(
    X: ArrayLike,
    size: int,
    *,
    method: str = "bfl16",
    sample_weight: ArrayLike | None = None,
    random_state: int | np.random.Generator | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Summarise the rows of ``X`` by at most ``size`` distinct points and their weights.

    The sampling methods draw ``size`` rows with probability q and weigh each by w/(size·q),
    where w is its ``sample_weight``, so the weighted cost of any centres is unbiased for their
    cost on all the rows. A point drawn twice is returned once, with both weights. Time is linear
    in the rows, and a memory-mapped array is read a block at a time.

    - ``"bfl16"`` favours rows far from, or in small clusters round, 40 rough centres (Braverman,
      Feldman and Lang, 2016).
    - ``"oneshot"`` sums such scores over powers of the distance from 1 to 2 (Bachem, Lucic and
      Lattanzi, 2018).
    - ``"uniform"`` favours none.
    - ``"merged"`` draws max(200, 4·size) rows by BFL16 and merges them to ``size`` centroids, at
      most 2,000, by Ward's rule. Its cost leaves out the scatter within each centroid.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The samples.
    size : int
        The maximum number of points.
    method : {"bfl16", "oneshot", "uniform", "merged"}, default="bfl16"
        The sampling method.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. A weight of 2 counts as two equal rows. None weights each row by 1.
    random_state : int or numpy.random.Generator, default=None
        The seed of the draws.

    Returns
    -------
    points : ndarray of shape (n_points, n_features)
    weights : ndarray of shape (n_points,)

    Examples
    --------
    >>> coreset([[0.0], [5.0]], 4, sample_weight=[0, 3])
    (array([[5.]]), array([3.]))
    """
    size = check("size", size, Whole(1))
    check_method(method, size)
    samples = check_array(X, input_name="X")
    rows = make_weighted_rows(samples, check_sample_weight(sample_weight, len(samples)))
    return next(draw(rows, size, method, np.random.default_rng(random_state)))


def check_sample_weight(sample_weight: ArrayLike | None, row_count: int) -> np.ndarray:
    """Return the validated weights as floats, or ones if ``sample_weight`` is None."""
    if sample_weight is None:
        return np.ones(row_count)
    if (shape := np.asarray(sample_weight).shape) != (row_count,):
        raise ValueError(f"sample_weight must have shape ({row_count},); got {shape}.")
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.min() < 0 or not weights.any():
        raise ValueError(
            "sample_weight must be non-negative and not all zero; got values from "
            f"{weights.min():g} to {weights.max():g}."
        )
    check("max(sample_weight)", float(weights.max()), WEIGHT_RANGE)
    return weights


def make_weighted_rows(X: np.ndarray, weights: np.ndarray) -> CentredRows:
    """Return the rows of ``X`` that have a positive weight.

    A table of up to BLOCK_CELLS values with unequal weights, or with many duplicates, is reduced to
    its distinct rows in a canonical order. Integer weights and repeated rows then give identical
    draws for a seed. In other tables they give draws with the same expected cost.
    """
    index = None if weights.all() else np.flatnonzero(weights)
    rows = CentredRows(X, index, weights if index is None else weights[index])
    if rows.count * X.shape[1] <= BLOCK_CELLS:
        points, totals = _merge_duplicates(rows.take(slice(None)), rows.weights)
        if rows.has_unequal_weights or len(points) <= (1 - MIN_DUPLICATE_FRACTION) * rows.count:
            return CentredRows(points, weights=totals)
    return rows


def check_method(method: str, size: int) -> None:
    check("method", method, *METHODS)
    if method == "merged" and size > MAX_MERGED:
        raise ValueError(f"A merged coreset has at most {MAX_MERGED:,} points, not {size:,}.")


def draw(
    rows: CentredRows, size: int, method: str, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """An endless run of coresets, which share one seeding."""
    q = _sensitivities(rows, method, rng)
    running = np.cumsum(q)
    count = max(MERGED_FROM, 4 * size) if method == "merged" else size
    while True:
        picks = running.searchsorted(rng.random(count) * running[-1])
        weights = rows.weights[picks] * running[-1] / (count * q[picks])
        points, weights = _merge_duplicates(rows.take(picks), weights)
        if method == "merged":
            _ward(points, weights, size)
        yield points[weights > 0], weights[weights > 0]


def _merge_duplicates(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct point once, with all its weight."""
    points = np.ascontiguousarray(points + 0.0)  # Adding 0 turns -0.0 into 0.0.
    as_bytes = points.view(f"V{points[0].nbytes}").ravel()  # Faster than np.unique by rows.
    _, first, distinct = np.unique(as_bytes, return_index=True, return_inverse=True)
    return points[first], np.bincount(distinct, weights)


def _sensitivities(rows: CentredRows, method: str, rng: np.random.Generator) -> np.ndarray:
    """Each row's chance of being drawn, up to a common factor."""
    n = rows.count
    weights = rows.weights / rows.weights.mean()  # They sum to n.
    if method == "uniform" or n == 1:
        return weights
    powers = np.array([2.0])
    if method == "oneshot":
        step = 1 + 1 / np.log(n)
        powers = np.append(step ** np.arange(np.log(2) / np.log(step)), 2)
    q = np.zeros(n)
    for p, seeds in zip(powers, _seed(rows, powers, rng), strict=True):
        labels, cost = nearest(rows, seeds)
        cost **= p / 2  # from the squared distance to its power p
        cost /= (weights * cost).mean() or 1  # every row may lie on a seed
        sizes = np.bincount(labels, weights)
        n_clusters = np.count_nonzero(sizes)
        sizes[sizes == 0] = 1
        if method == "oneshot":
            alpha = 2 ** (p + 2) * (np.log2(n_clusters) + 2)
            by_cluster = 4 ** (p - 1) * (alpha * np.bincount(labels, weights * cost) + n) / sizes
            q += alpha * 2 ** (p - 1) * cost + by_cluster[labels]
        else:
            q += cost + (n / (n_clusters * sizes))[labels]
    return weights * q


def _seed(rows: CentredRows, powers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rough centres by Dᵖ-sampling: a set for each power, grown side by side."""
    n = rows.count
    which = np.arange(n) if n <= SEED_POOL else np.sort(rng.choice(n, SEED_POOL, replace=False))
    pool = rows.take(which)
    pool -= rows.mean
    norms = np.einsum("ij,ij->i", pool, pool)
    weights = rows.weights[which]
    if rows.has_unequal_weights:
        picks = [rng.choice(len(pool), size=len(powers), p=weights / weights.sum())]
    else:
        picks = [rng.integers(len(pool), size=len(powers))]
    squares = np.full((len(powers), len(pool)), np.inf)
    for _ in range(min(SEEDS, n // 2) - 1):
        to_last = norms - 2 * pool[picks[-1]] @ pool.T + norms[picks[-1], None]
        np.minimum(squares, np.maximum(to_last, 0), out=squares)
        odds = squares if len(powers) == 1 else squares ** (powers[:, None] / 2)
        running = np.cumsum(weights * odds, axis=1)
        picks.append(np.array([line.searchsorted(rng.random() * line[-1]) for line in running]))
    return np.array([rows.take(which[chosen]) for chosen in np.transpose(picks)])


@compiled(fastmath={"reassoc", "contract"})
def _ward(points: np.ndarray, weights: np.ndarray, size: int) -> None:
    """Merge, in place, the pair that adds least to the cost until ``size`` points have weight.

    SciPy's and scikit-learn's Ward take no weights. Each point remembers its cheapest partner
    among the later points. A merge never makes a partner cheaper, so an outdated price is a
    lower bound, and is renewed only when it is the lowest.
    """
    n = len(points)
    price = np.full(n, -1.0)
    partner = np.full(n, -1)  # -1 where the price is outdated
    for _ in range(n - size):
        a = np.argmin(price)
        while partner[a] < 0:
            price[a] = np.inf
            for b in range(a + 1, n):
                if weights[b] > 0:
                    gap = 0.0
                    for k in range(points.shape[1]):
                        gap += (points[a, k] - points[b, k]) ** 2
                    gap *= weights[a] * weights[b] / (weights[a] + weights[b])
                    if gap < price[a]:
                        price[a], partner[a] = gap, b
            a = np.argmin(price)
        b = partner[a]
        weights[a] += weights[b]
        for k in range(points.shape[1]):
            points[a, k] += weights[b] / weights[a] * (points[b, k] - points[a, k])
        weights[b] = 0
        price[b] = np.inf
        for c in range(b):
            if partner[c] == a or partner[c] == b:
                partner[c] = -1


def make_block_slices(row_count: int, feature_count: int) -> list[slice]:
    """Return consecutive slices of rows, each with about BLOCK_CELLS values at most."""
    step = max(1, BLOCK_CELLS // max(feature_count, 32))
    return [slice(start, min(start + step, row_count)) for start in range(0, row_count, step)]


class CentredRows:
    """All rows of ``X``, or those in ``index``, measured from their weighted mean.

    ``weights`` has a positive value for each of those rows, and defaults to ones. Centring keeps
    distances exact for data far from the origin, such as timestamps.
    """

    def __init__(
        self, X: np.ndarray, index: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> None:
        self.X = X
        self.index = index
        self.count = len(X) if index is None else len(index)
        self.weights = np.ones(self.count) if weights is None else weights
        self.has_unequal_weights = bool(np.ptp(self.weights))
        # Summing offsets from one row makes a constant column's mean exact.
        self.mean = self.take(self.weights.argmax(keepdims=True))[0]
        shift = np.zeros(X.shape[1])
        squares = 0.0
        for block, block_weights in self.iter_blocks():
            shift += block_weights @ block
            squares += np.vdot(block, block)
        if not squares < 1e250:
            raise ValueError("X holds values too large to square and sum: rescale it.")
        self.mean = self.mean + shift / self.weights.sum()
        self.is_constant = not squares

    def take(self, which: np.ndarray | slice) -> np.ndarray:
        """Some of the rows, not centred."""
        if self.index is not None:
            which = self.index[which]
        return np.asarray(self.X[which], dtype=float)

    def subset(self, which: np.ndarray) -> CentredRows:
        """Some of the rows, measured from their own mean."""
        index = which if self.index is None else self.index[which]
        return CentredRows(self.X, index, self.weights[which])

    def iter_blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield consecutive blocks of the centred rows, each with its weights."""
        slices = make_block_slices(self.count, self.X.shape[1])
        means = np.tile(self.mean, (slices[0].stop, 1))  # broadcasting short rows is slow
        for rows in slices:
            block = self.take(rows)
            yield np.subtract(block, means[: len(block)], order="C"), self.weights[rows]


@one_blas_thread()
def nearest(rows: CentredRows, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest centre and squared distance, from one matrix product per block.

    Rounding depends on ``rows.mean``, so this is for sampling probabilities and not for labels.
    """
    centres = np.subtract(centres, rows.mean, order="C")
    half_norms = (centres**2).sum(axis=1) / 2
    labels = np.zeros(rows.count, np.intp)
    squares = np.empty(rows.count)
    done = 0
    for block, _ in rows.iter_blocks():
        _assign(block, centres, centres @ block.T, half_norms, labels[done:], squares[done:])
        done += len(block)
    return labels, squares


@compiled(fastmath=True)
def _assign(
    block: np.ndarray,
    centres: np.ndarray,
    dots: np.ndarray,
    half_norms: np.ndarray,
    labels: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Fill in a block's labels and squares. NumPy's argmin along a short axis is far slower.

    The nearest centre c has the lowest ‖c‖²/2 − c·x, which ``squares`` holds until the last loop.
    """
    for i in range(len(block)):
        squares[i] = half_norms[0] - dots[0, i]
    for c in range(1, len(centres)):
        half_norm = half_norms[c]
        line = dots[c]
        for i in range(len(block)):
            score = half_norm - line[i]
            lowest = squares[i]
            labels[i] += (score < lowest) * (c - labels[i])  # no branch, so that it vectorises
            squares[i] = min(score, lowest)
    for i in range(len(block)):
        centre = centres[labels[i]]
        total = 0.0
        for k in range(len(centre)):
            total += (block[i, k] - centre[k]) ** 2
        squares[i] = total
