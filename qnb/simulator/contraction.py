"""Overlaps and expectation values of matrix-product states."""

from collections.abc import Sequence

import numpy as np

from ..compiling import compiled
from ..parallel.threads import in_threads
from . import lanes
from .lanes import LANES
from .mps import Mps

BLAS_FROM = 12  # From this bond on, BLAS is quicker than the compiled loop.
ROWS = 16  # Rows that share each pass over the tensors of a set of lanes.


def overlaps(first: Mps, second: Mps, lead: int) -> np.ndarray:
    """|⟨a|b⟩|² of every two states, or a·b of Pauli coefficients.

    Row i may skip the columns before i + ``lead``, which are then 0.
    """
    if max(first.bonds + second.bonds) >= BLAS_FROM:
        return _overlaps_by_blas(first, second, lead)
    dtype = np.result_type(*{tensor.dtype for tensor in first.tensors + second.tensors})
    bras = _stacked(first, dtype)
    in_bras = bras.any(axis=(0, 2))
    bonds = np.array([first.bonds, second.bonds]).T.copy()
    bra_bond, ket_bond = bonds.max(axis=0)
    result = np.zeros((len(bras), len(second.tensors[0])))

    def fill(start: int) -> None:
        kets = _stacked(second.take(slice(start, start + LANES)), dtype)
        rows = int(np.clip(start + LANES - lead, 0, len(bras)))
        carried = lanes.zeros((rows, bra_bond, ket_bond), dtype)
        carried[:, 0, 0] = lanes.pack(np.ones((LANES, 1), dtype))
        room = lanes.zeros((bra_bond, bras.shape[3], ket_bond), dtype)
        in_kets = kets.any(axis=(0, 2))
        _contract(bras[:rows], lanes.pack(kets), in_bras, in_kets, bonds, carried, room)
        inner = lanes.unpack(carried[:, 0, 0])[:, : len(kets)]
        result[:rows, start : start + LANES] = abs(inner) ** 2 if np.iscomplexobj(inner) else inner

    in_threads(fill, reversed(range(0, result.shape[1], LANES)))
    return result


def _overlaps_by_blas(first: Mps, second: Mps, lead: int) -> np.ndarray:
    """The same, a row at a time. It needs no copy of the tensors."""
    result = np.zeros((len(first.tensors[0]), len(second.tensors[0])))

    def fill(row: int) -> None:
        start = max(0, row + lead)
        if start < result.shape[1]:
            inner = paired(first.take(slice(row, row + 1)), second.take(slice(start, None)))
            result[row, start:] = abs(inner) ** 2 if np.iscomplexobj(inner) else inner

    in_threads(fill, range(len(result)))
    return result


def _stacked(states: Mps, dtype: np.dtype) -> np.ndarray:
    """One array of shape (rows, sites, left bond, site, right bond), padded with zeros."""
    rows, _, size, _ = states.tensors[0].shape
    bond = max(states.bonds)
    stacked = np.zeros((rows, len(states.tensors), bond, size, bond), dtype)
    for site, tensor in enumerate(states.tensors):
        stacked[:, site, : tensor.shape[1], :, : tensor.shape[3]] = tensor
    return stacked


@compiled(nogil=True, fastmath=False)
def _contract(
    A: np.ndarray,
    B: np.ndarray,
    in_A: np.ndarray,
    in_B: np.ndarray,
    bonds: np.ndarray,
    E: np.ndarray,
    T: np.ndarray,
) -> None:
    """Carry the matrix E of each pair of rows through all the sites. T is room to work in.

    At a site, T[a, s, d] = Σ E[a, b]·B[b, s, d], and then E[c, d] = Σ conj(A[a, s, c])·T[a, s, d].
    A's rows are an axis of A and E, and B's rows are the lanes. ``in_A[site, s, c]`` says
    whether any row has a nonzero A[:, s, c], and ``in_B`` the same of B.
    """
    rows, sites, _, size, _ = A.shape
    zero = lanes.repeat(A.dtype.type(0))
    for top in range(0, rows, ROWS):
        for site in range(sites):
            (n_a, n_b), (n_c, n_d) = bonds[site], bonds[site + 1]
            for i in range(top, min(top + ROWS, rows)):
                for s in range(size):
                    for d in range(n_d):
                        if not in_B[site, s, d]:
                            continue
                        for a in range(n_a):
                            total = zero
                            for b in range(n_b):
                                ket = lanes.load(B, (site, b, s, d))
                                total = lanes.multiply_add(lanes.load(E, (i, a, b)), ket, total)
                            lanes.store(T, (a, s, d), total)
                for c in range(n_c):
                    for d in range(n_d):
                        total = zero
                        for s in range(size):
                            if not (in_A[site, s, c] and in_B[site, s, d]):
                                continue
                            for a in range(n_a):
                                bra = lanes.repeat(A[i, site, a, s, c].conjugate())
                                total = lanes.multiply_add(bra, lanes.load(T, (a, s, d)), total)
                        lanes.store(E, (i, c, d), total)


def paired(first: Mps, second: Mps) -> np.ndarray:
    """The inner product of row i of one with row i of the other."""
    carried = np.ones((1, 1, 1))
    for a, b in zip(first.tensors, second.tensors, strict=True):
        carried = _carry(carried, a, b)
    return carried[:, 0, 0]


def _carry(carried: np.ndarray, bra: np.ndarray, ket: np.ndarray) -> np.ndarray:
    """The contraction so far, with one more site."""
    half = (carried @ ket.reshape(*ket.shape[:2], -1)).reshape(len(ket), -1, ket.shape[3])
    return bra.reshape(len(bra), -1, bra.shape[3]).conj().mT @ half


def expectations(
    bras: Mps, kets: Mps, matrices: Sequence[np.ndarray], subsets: Sequence[set[int]]
) -> np.ndarray:
    """⟨bra|ket⟩ with each site's matrix on the bra, on each subset of sites: (subsets, rows)."""
    pairs = list(zip(bras.tensors, kets.tensors, strict=True))
    # The contractions of the first k sites, and of the last k, which all the subsets share.
    before, after = [np.ones((1, 1, 1))], [np.ones((1, 1, 1))]
    for (bra, ket), (last_bra, last_ket) in zip(pairs, pairs[::-1], strict=True):
        before.append(_carry(before[-1], bra, ket))
        after.append(_carry(after[-1], last_bra.swapaxes(1, 3), last_ket.swapaxes(1, 3)))
    found = []
    for sites in subsets:
        first, last = (min(sites), max(sites)) if sites else (0, 0)
        carried = before[first]
        for site in range(first, last + 1):
            bra, ket = pairs[site]
            if site in sites:
                bra = matrices[site] @ bra
            carried = _carry(carried, bra, ket)
        found.append((carried * after[len(pairs) - 1 - last]).sum(axis=(1, 2)).real)
    return np.array(found)
