"""Detection of duplicate rows.

``duplicates`` finds equal rows, and ``snapped`` first makes rounded copies equal. Every split obeys
those two. ``propose_near_duplicates`` is looser, so the audit measures its result before using it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import pdtrc

SHUFFLES = 5  # Shuffled tables from which `duplicates` estimates chance.
NEAR = 0.05  # Nearly equal rows differ by less than this many standard deviations in every column.
NEIGHBOURS = 16  # The most nearly equal versions of one row that are recognised.
GAPS = 10.0 ** np.arange(1, 7)  # How many times nearer they are to each other than to the rest.
SMALL_GAP = 100  # Gaps up to this size must also be commoner than in a shuffled table.
FULL_SEARCH = 10**8  # The most differences that a search for distant neighbours may take.
NORMAL_IQR = 1.35  # The interquartile range of a normal distribution, in standard deviations.
MAX_DUPLICATES = 24
GAP_RATIO = 0.6  # Near duplicates are within this share of the distance to the next row.
TRIAL_ROWS = 300


def duplicates(X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """A number for each row, shared by equal rows unless chance explains them.

    A few discrete columns repeat rows that nobody copied, and new rows will repeat them too.
    Shuffling each column within each class shows how often. Equal rows are duplicates if there are
    over twice as many repeats of each distinct row as that.
    """
    rng = np.random.default_rng(0)
    # Each value gets a random hash, so that the sum of a row's hashes stands for the whole row.
    hashes = np.array([_hashed(column, rng) for _, column in pd.DataFrame(X).items()])
    _, distinct, equal = np.unique(hashes.sum(axis=0), return_index=True, return_inverse=True)
    n_rows = len(equal)
    if len(distinct) == n_rows:
        return np.arange(n_rows)
    repeats = n_rows / len(distinct) - 1
    if repeats <= 2 * _repeats_by_chance(hashes, distinct, y, rng):
        return np.arange(n_rows)
    return pd.factorize(equal)[0]


def _hashed(column: pd.Series, rng: np.random.Generator) -> np.ndarray:
    values = pd.factorize(column, use_na_sentinel=False)[0]
    return rng.integers(2**63, size=values.max() + 1, dtype=np.uint64)[values]


def _repeats_by_chance(
    hashes: np.ndarray, distinct: np.ndarray, y: ArrayLike, rng: np.random.Generator
) -> float:
    """The mean repeats of a distinct row, once each column is shuffled within each class.

    ``hashes`` has a line for each column, and ``distinct`` lists one of each set of equal rows.
    """
    n_rows = hashes.shape[1]
    hashes = hashes[_not_derived(hashes[:, distinct])]
    for column in hashes:  # A measurement that only one distinct row has cannot recur by chance.
        values, counts = np.unique(column[distinct], return_counts=True)
        if len(values) ** 2 > n_rows:
            unique = np.isin(column, values[counts == 1])
            column[unique] = rng.integers(2**63, size=unique.sum(), dtype=np.uint64)
    classes = pd.factorize(np.asarray(y))[0]
    by_class = [hashes[:, classes == k] for k in np.unique(classes)]
    distinct_counts = []
    for _ in range(SHUFFLES):
        shuffled = np.concatenate([rng.permuted(own, axis=1).sum(axis=0) for own in by_class])
        distinct_counts.append(len(pd.unique(shuffled)))
    return float(n_rows / np.mean(distinct_counts) - 1)


def _not_derived(hashes: np.ndarray) -> np.ndarray:
    """Which columns to shuffle: all but the discrete ones that follow from other discrete ones.

    Shuffled, a total or a category's last one-hot column would make rows that cannot exist.
    """
    counts = np.array([len(pd.unique(column)) for column in hashes])
    discrete = np.flatnonzero(counts <= hashes.shape[1] / 2)
    rows = hashes[discrete].sum(axis=0)
    n_distinct = len(pd.unique(rows))
    kept = np.ones(len(hashes), bool)
    for k in discrete[np.argsort(-counts[discrete], kind="stable")]:
        if len(pd.unique(rows - hashes[k])) == n_distinct:
            kept[k] = False
            rows = rows - hashes[k]
    return kept


def find_duplicate_rows(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Apply ``duplicates`` to a table that may have blank rows, or a regression target of floats.

    Blank rows are not duplicates. Nor are runs at the same settings that mostly differ in ``y``.
    """
    has_values = X.notna().any(axis=1).to_numpy()
    if not has_values.any():
        return np.arange(len(X))
    if y.dtype.kind == "f":
        with_target = pd.concat([X, pd.Series(y, X.index)], axis=1)
        if with_target.duplicated().sum() < X.duplicated().sum() / 2:
            return np.arange(len(X))
        X, y = with_target, np.zeros(len(y))
    duplicate = -1 - np.arange(len(X))
    duplicate[has_values] = duplicates(X[has_values], y[has_values])
    return pd.factorize(duplicate)[0]


def snapped(X: ArrayLike) -> pd.DataFrame:
    """The table with nearly equal rows made equal, such as a row and its rounded version.

    Rows are nearly equal if a gap sets them apart from all others. By chance, about one row in g
    has a gap of a factor g, even among points on a line. So the gap that counts is the smallest
    that clearly more rows have. Skewed columns and logarithmic grids have many small gaps of their
    own, which remain when each column is shuffled.
    """
    table = pd.DataFrame(X)
    points = _points(table)
    distinct, equal = _distinct_rows(points)
    points = points[distinct]
    points /= [_spread(column) for column in points.T]
    found = _Neighbours.of(points)
    shuffled = None
    for gap in GAPS:
        pairs = found.pairs(gap)
        if not _beats_chance(pairs, len(points) / gap / 2):
            continue
        if gap <= SMALL_GAP:
            shuffled = shuffled or _Neighbours.of(_shuffled(points))
            if not _beats_chance(pairs, shuffled.pairs(gap)):
                continue
        rows, ranks = np.nonzero(found.distances <= found.radii(gap)[:, None])
        cluster = components(found.rows[rows], found.neighbours[rows, ranks], len(points))
        _, first = np.unique(cluster, return_index=True)
        return table.iloc[distinct[first[cluster[equal]]]]
    return table


class _Neighbours(NamedTuple):
    """The ``rows`` that have another nearby, each with its nearest neighbours in order."""

    rows: np.ndarray
    neighbours: np.ndarray
    distances: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> _Neighbours:
        tree = KDTree(points, balanced_tree=False)
        # A point's first neighbour is itself.
        nearest, _ = tree.query(points, [2], p=np.inf, distance_upper_bound=NEAR)
        rows = np.flatnonzero(nearest < NEAR)
        reach = np.inf
        if len(rows) * points.size > FULL_SEARCH:  # Look only as far as the smallest gap needs.
            reach = max(NEAR, 2 * GAPS[0] * float(np.median(nearest[rows])))
        distances, neighbours = tree.query(
            points[rows], range(2, NEIGHBOURS + 2), p=np.inf, distance_upper_bound=reach
        )
        return cls(rows=rows, neighbours=neighbours, distances=distances.clip(max=reach))

    def radii(self, gap: float) -> np.ndarray:
        """How far each row's last neighbour before such a gap is, or 0 if it has no such gap."""
        inner, outer = self.distances[:, :-1], self.distances[:, 1:]
        return np.where((inner < NEAR) & (outer / gap > inner), inner, 0).max(axis=1)

    def pairs(self, gap: float) -> int:
        """Half the number of rows that have such a gap."""
        return int(np.count_nonzero(self.radii(gap))) // 2


def _distinct_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position of each distinct row, and which of them each row equals."""
    as_bytes = np.ascontiguousarray(points).view(f"V{points[0].nbytes}").ravel()
    return np.unique(as_bytes, return_index=True, return_inverse=True)[1:]


def _shuffled(points: np.ndarray) -> np.ndarray:
    """The distinct rows once each column is shuffled."""
    shuffled = np.random.default_rng(0).permuted(points, axis=0)
    return shuffled[_distinct_rows(shuffled)[0]]


def _spread(column: np.ndarray) -> float:
    """A standard deviation from the quartiles of the distinct values, which no outlier inflates."""
    values = np.unique(column)
    low, high = values[(len(values) - 1) // 4], values[3 * (len(values) - 1) // 4]
    spread = (high - low) / NORMAL_IQR or np.ptp(values)
    if len(values) <= NEIGHBOURS:  # They may all be versions of one value.
        spread = max(spread, 1e-5 * abs(high))
    return float(spread or 1)


def _beats_chance(pairs: int, expected: float) -> bool:
    """Whether these are three times the pairs expected, and unlikely as a Poisson count too."""
    return pairs > 3 * expected and pdtrc(pairs - 1, expected) < 0.001


def _points(table: pd.DataFrame) -> np.ndarray:
    """The rows as finite numbers. A column of text is numbered by its values."""
    numeric = np.array([dtype.kind in "biuf" for dtype in table.dtypes])
    points = np.full(table.shape, np.nan)
    points[:, numeric] = table.iloc[:, numeric].to_numpy(float, na_value=np.nan) + 0.0
    for k in np.flatnonzero(~numeric):
        points[:, k] = pd.factorize(table.iloc[:, k])[0]
    blank = ~np.isfinite(points)
    if blank.any():  # A blank is no value's neighbour.
        points = np.hstack([np.where(blank, 0, points), blank[:, blank.any(axis=0)]])
    return np.ascontiguousarray(points)


def propose_near_duplicates(table: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A number for each row, shared by near duplicates if there are far more than by chance.

    Rows that are quite equal count as one here: ``duplicates`` judges those.
    """
    from sklearn.neighbors import NearestNeighbors  # Slow to import, and reading needs none.

    rng = np.random.default_rng(0)
    distinct, first, which = np.unique(table, axis=0, return_index=True, return_inverse=True)
    shuffled = np.unique(rng.permuted(table, axis=0), axis=0)
    if min(len(distinct), len(shuffled)) <= MAX_DUPLICATES:
        return np.arange(len(table))
    if _share_with_gaps(distinct, rng) < _share_with_gaps(shuffled, rng) + 0.15:
        return np.arange(len(table))
    search = NearestNeighbors(n_neighbors=MAX_DUPLICATES).fit(distinct)
    distances, nearest = search.kneighbors()
    return group_by_gaps(distances, nearest, classes[first])[which]


def _share_with_gaps(rows: np.ndarray, rng: np.random.Generator) -> float:
    """The share of rows whose nearest few end in a clear gap, by a sample."""
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=MAX_DUPLICATES, algorithm="brute")
    rising = search.fit(rows).kneighbors(rng.permutation(rows)[:TRIAL_ROWS])[0][:, 1:]
    return float((rising[:, :-1] < GAP_RATIO * rising[:, 1:]).any(axis=1).mean())


def group_by_gaps(distances: np.ndarray, nearest: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A number for each row, shared by those within each other's last clear gap in distance."""
    rising = np.sort(distances, axis=1)
    gaps = rising[:, :-1] < GAP_RATIO * rising[:, 1:] - 0.01
    # Similar rows that make up over a quarter of a class are a kind, and not one thing.
    counts = np.bincount(classes)[classes, None]
    gaps &= np.arange(2, nearest.shape[1] + 1) <= np.maximum(counts / 4, np.minimum(counts / 2, 6))
    reach = np.where(gaps, rising[:, 1:] * GAP_RATIO, -1).max(axis=1, initial=-1)
    close = distances <= np.minimum(reach[:, None], reach[nearest])
    return components(np.nonzero(close)[0], nearest[close], len(nearest))


def components(starts: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
    """The connected component of each of ``size`` nodes, in a graph with these edges."""
    edges = coo_array((np.ones(len(starts)), (starts, ends)), shape=(size, size))
    return connected_components(edges)[1]
