"""Assignment of samples to their nearest centres, and Lloyd's algorithm."""

import numpy as np

from ...compiling import compiled
from .coresets import CentredRows, make_block_slices

MAX_ITER = 20
TOLERANCE = 1e-4  # The relative decrease of the inertia below which the iteration stops.


def assign_labels(
    X: np.ndarray, centres: np.ndarray, index: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest centre, and the squared distance to it, for ``X`` or ``X[index]``.

    Distances are computed from coordinate differences, so a row's result is independent of the
    other rows, and a distant centre does not reduce the precision of the other distances.
    """
    row_count = len(X if index is None else index)
    labels = np.empty(row_count, np.intp)
    squared_distances = np.empty(row_count)
    centres = np.ascontiguousarray(centres, dtype=float)
    for rows in make_block_slices(row_count, X.shape[1]):
        block = np.ascontiguousarray(X[rows if index is None else index[rows]], dtype=float)
        _assign_block(block, centres, labels[rows], squared_distances[rows])
    if not np.isfinite(squared_distances).all():
        raise ValueError("X holds values too large to square and sum: rescale it.")
    return labels, squared_distances


@compiled(fastmath={"reassoc", "contract"})
def _assign_block(
    block: np.ndarray, centres: np.ndarray, labels: np.ndarray, squared_distances: np.ndarray
) -> None:
    for i in range(len(block)):
        best_label, minimum = 0, np.inf
        for label in range(len(centres)):
            total = 0.0
            for k in range(block.shape[1]):
                total += (block[i, k] - centres[label, k]) ** 2
            best_label += (total < minimum) * (label - best_label)  # A branch is mispredicted.
            minimum = min(total, minimum)
        labels[i], squared_distances[i] = best_label, minimum


def refine_centres(rows: CentredRows, centres: np.ndarray) -> np.ndarray:
    """Return ``centres`` after up to MAX_ITER iterations of weighted Lloyd's algorithm."""
    previous_inertia = np.inf
    for _ in range(MAX_ITER):
        labels, squared_distances = assign_labels(rows.X, centres, rows.index)
        inertia = rows.weights @ squared_distances
        if inertia > previous_inertia * (1 - TOLERANCE):
            break
        previous_inertia = inertia
        # Offsets from each row's own centre keep their precision far from the origin.
        offset_sums = np.zeros_like(centres)
        for block in make_block_slices(rows.count, centres.shape[1]):
            membership = labels[block] == np.arange(len(centres))[:, None]
            offsets = rows.take(block) - centres.take(labels[block], axis=0)
            offset_sums += (membership * rows.weights[block]) @ offsets
        cluster_weights = np.bincount(labels, rows.weights, minlength=len(centres))
        centres = centres + offset_sums / np.where(cluster_weights, cluster_weights, 1)[:, None]
    return centres
