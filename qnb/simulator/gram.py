"""Gram matrices from simulated states, by BLAS, in tiles of bounded memory."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..memory import tiles
from ..parallel.tasks import has_workers, spread
from ..parallel.threads import LEAST_SECONDS, in_threads
from .mps import Mps

TILE_BYTES = 2**28  # For the states of each side.
TILE_ROWS = 4096  # On each side of one task.
STRIP_ROWS = 104  # In one matrix product.
AMPLITUDES = 1024  # Of each long state in one product, so that they stay in the processor's cache.

# One group's states: an array (entries, rows), or an MPS. Complex entries are amplitudes, whose
# inner product is squared. Real ones are Pauli coefficients, whose inner product is not.
type States = np.ndarray | Mps
type Embedding = Callable[[np.ndarray], list[States]]  # From rows of values to each group's states.


class Halves(NamedTuple):
    """An overlap circuit as the embeddings of x and of y, and the memory that one row takes."""

    left: Embedding
    right: Embedding
    row_bytes: int


def gram(halves: Halves, X: np.ndarray, Y: np.ndarray | None) -> np.ndarray:
    """The overlap of every row of X with every row of Y. With no Y, the upper triangle of X with
    itself, mirrored."""
    symmetric = Y is None
    other = X if Y is None else Y
    blocks = [
        (rows, columns)
        for rows in tiles(len(X), TILE_ROWS)
        for columns in tiles(len(other), TILE_ROWS)
        if not symmetric or columns.start >= rows.start
    ]
    size = max(1, TILE_BYTES // halves.row_bytes)
    if len(blocks) == 1:
        return _tile(halves, X, Y, size)

    result = np.empty((len(X), len(other)))
    tasks = []
    for rows, columns in blocks:
        on_diagonal = symmetric and rows == columns
        # Fresh memory doubles a tile's time, so only another process's tiles get any.
        out = None if has_workers() else result[rows, columns]
        tasks.append((halves, X[rows], None if on_diagonal else other[columns], size, out))
    for block, tile in zip(blocks, spread(_tile, tasks), strict=True):
        result[block] = tile  # NumPy skips this if the tile is in place.
    if symmetric:
        _mirror(result)
    return result


def paired(halves: Halves, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """The overlap of row i of X with row i of Y."""
    result = np.ones(len(X))
    for rows in tiles(len(X), TILE_BYTES // 8 // halves.row_bytes):
        for a, b in zip(halves.left(X[rows]), halves.right(Y[rows]), strict=True):
            result[rows] *= row_by_row(a, b)
    return result


def row_by_row(a: States, b: States) -> np.ndarray:
    """The overlap of state i of ``a`` with state i of ``b``, which are of one kind."""
    if isinstance(a, Mps) and isinstance(b, Mps):
        from . import contraction  # Numba is slow to import.

        product = contraction.paired(a, b)
    else:
        product = np.einsum("ij,ij->j", np.asarray(a).conj(), b)
    return abs(product) ** 2 if np.iscomplexobj(product) else product


def take(states: States, rows: slice) -> States:
    """The states of some of the rows."""
    return states.take(rows) if isinstance(states, Mps) else states[:, rows]


class _Factors(NamedTuple):
    """Some rows' states, sorted by kind. An overlap is the product of those of all the factors."""

    arrays: list[np.ndarray]
    mps: list[Mps]


def _tile(
    halves: Halves, X: np.ndarray, Y: np.ndarray | None, size: int, out: np.ndarray | None = None
) -> np.ndarray:
    """A tile's overlaps. Some rows' states stay in memory while ``size`` columns' go by."""
    symmetric = Y is None
    other = X if Y is None else Y
    one_embedding = halves.right is halves.left
    result = np.empty((len(X), len(other))) if out is None else out
    # Noisy states cost far more than their products, so more of them are kept.
    for rows in tiles(len(X), size if one_embedding else 3 * size):
        first = _factors(halves.left(X[rows]))
        start = rows.start if symmetric else 0  # The first column that these rows need.
        if symmetric and one_embedding:  # The block on the diagonal needs no other states.
            is_one_array = len(first.arrays) == 1 and not first.mps
            if is_one_array and _are_few(first.arrays[0]) and rows == slice(0, len(X)):
                # BLAS sees that this is symmetric, and fills both triangles.
                return np.matmul(first.arrays[0].T, first.arrays[0], out=result)
            if is_one_array and _are_long(first.arrays[0]):
                result[rows, rows] = _of_long_states(first.arrays[0])
            else:
                _multiply(first, first, result[rows, rows], lead=0)
            start = rows.stop
        if start < len(other):
            for part in tiles(len(other) - start, size):
                columns = slice(start + part.start, start + part.stop)
                lead = rows.start - columns.start if symmetric else -len(X)
                _multiply(
                    first, _factors(halves.right(other[columns])), result[rows, columns], lead
                )
        del first  # Before the next rows' states are made.
    if symmetric:
        _mirror(result)
    return result


def _are_few(states: np.ndarray) -> bool:
    """Whether they are real, and their products too few to share among threads."""
    return np.isrealobj(states) and _seconds([states], states.shape[1] ** 2) < LEAST_SECONDS


def _seconds(arrays: list[np.ndarray], pairs: int) -> float:
    """Roughly how long one core takes to form this many overlaps."""
    return pairs * sum(20 + len(a) * (4 if np.iscomplexobj(a) else 1) for a in arrays) / 3e10


def _are_long(states: np.ndarray) -> bool:
    """Whether they are statevectors with over twice as many amplitudes as there are rows."""
    entries, rows = states.shape
    return np.iscomplexobj(states) and entries > 2 * rows


def _of_long_states(states: np.ndarray) -> np.ndarray:
    """The overlaps of some states with each other, at three eighths of a complex product's cost.

    For states A + iB and C = AᵀB, the products are (A + B)ᵀ(A + B) − C − Cᵀ + i·(C − Cᵀ).
    """
    count = states.shape[1]

    def products(share: slice) -> np.ndarray:
        result = np.zeros((2, count, count))
        for part in tiles(share.stop - share.start, AMPLITUDES):
            real, imaginary = states[share][part].real.copy(), states[share][part].imag.copy()
            result[1] += real.T @ imaginary
            real += imaginary
            result[0] += real.T @ real
        return result

    # A share has at least as many amplitudes as rows, so the results need no more than the states.
    shares = tiles(len(states), max(2 * count, AMPLITUDES))
    sums, cross = reduce(np.add, in_threads(products, shares, seconds=_seconds([states], count**2)))
    return (sums - (cross + cross.T)) ** 2 + (cross - cross.T) ** 2


def _mirror(matrix: np.ndarray) -> None:
    """Copy the upper triangle onto the lower, a strip at a time."""
    for rows in tiles(len(matrix), STRIP_ROWS):
        corner = matrix[rows, rows]
        np.copyto(corner, corner.T.copy(), where=np.tri(len(corner), k=-1, dtype=bool))
        matrix[rows.stop :, rows] = matrix[rows, rows.stop :].T


def _multiply(first: _Factors, second: _Factors, out: np.ndarray, lead: int) -> None:
    """Fill ``out`` a strip at a time. Row i may skip the columns before i + ``lead``."""
    arrays = list(zip(first.arrays, second.arrays, strict=True))
    if not arrays:
        out[:] = 1

    def fill(rows: slice) -> None:
        start = max(0, rows.start + lead)
        strip = out[rows, start:]
        for k, (a, b) in enumerate(arrays):
            into = strip if k == 0 else None  # Later groups' overlaps multiply the first's.
            if np.iscomplexobj(a):
                squares = (a[:, rows].conj().T @ b[:, start:]).view(float)
                squares *= squares
                product = np.add(squares[:, ::2], squares[:, 1::2], out=into)
            else:
                product = np.matmul(a[:, rows].T, b[:, start:], out=into)
            if k > 0:
                strip *= product

    in_threads(fill, tiles(len(out), STRIP_ROWS), seconds=_seconds(first.arrays, out.size))
    for bras, kets in zip(first.mps, second.mps, strict=True):
        from . import contraction  # Numba is slow to import.

        with np.errstate(all="ignore"):  # Skipped entries hold whatever was in the memory.
            out *= contraction.overlaps(bras, kets, lead)


def _factors(groups: list[States]) -> _Factors:
    """Small groups are joined: one product of 16 entries is quicker than four of two."""
    joined: list[np.ndarray] = []
    for states in groups:
        if isinstance(states, Mps):
            continue
        if joined and len(joined[-1]) * len(states) <= 16:
            joined[-1] = (joined[-1][:, None] * states).reshape(-1, states.shape[1])
        else:
            joined.append(states)
    return _Factors(
        arrays=[_density(a) if np.iscomplexobj(a) and len(a) <= 8 else a for a in joined],
        mps=[states for states in groups if isinstance(states, Mps)],
    )


def _density(states: np.ndarray) -> np.ndarray:
    """Real vectors whose plain inner products are the overlaps, which spares small states the
    squaring of every entry. Of each |ψ⟩⟨ψ|, the real and imaginary parts are orthogonal."""
    matrices = (states[:, None] * states.conj()).reshape(-1, states.shape[1])
    guard = np.full(states.shape[1], 3e-8)  # Adds 1e-15, so that rounding leaves nothing below 0.
    return np.vstack([matrices.real + matrices.imag, guard])
