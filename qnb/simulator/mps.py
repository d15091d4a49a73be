"""Matrix-product states (MPS) for many rows at once: many qubits with little entanglement.

An MPS is a tensor for each site, of shape (rows, left bond, site, right bond). A site holds a
qubit's two amplitudes or, with noise, its four Pauli coefficients. A gate is a matrix-product
operator, and multiplies the bonds that it crosses by its rank.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import hadamard
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..memory import tiles
from .expressions import Angles, Tape, check_defined, evaluate
from .lowering import PAULIS

MAX_BOND = 64
MAX_BITS = 12  # Of a distribution, which takes a contraction for each subset of the bits.
COMPRESS_FROM = 16  # Below this bond, gates cost less than finding out whether it is needed.
# The share of a state's length that may be lost in all. A kernel then moves by at most 1e-8.
LOSS = 2.5e-9

# For each site that a gate acts on, a tensor of shape (rows or 1, left, out, in, right).
type Operator = dict[int, np.ndarray]
type Gate = Callable[[Angles], Operator]


class TooEntangled(ValueError):
    """The bond of a matrix-product state would pass the limit."""


class Mps(NamedTuple):
    """A matrix-product state for each row."""

    tensors: list[np.ndarray]

    @property
    def bonds(self) -> list[int]:
        return [tensor.shape[1] for tensor in self.tensors] + [1]

    def take(self, rows: slice) -> Mps:
        return Mps([tensor[rows] for tensor in self.tensors])


class Evolution:
    """A vector for each site, and the gates that then act. A row has ``columns`` values."""

    def __init__(self, start: list[np.ndarray], gates: list[Gate], columns: int) -> None:
        self.start, self.gates, self.columns = start, gates, columns

    @cached_property
    def bond(self) -> int:
        """The bond of typical rows."""
        return self._trial(MAX_BOND)

    @property
    def row_bytes(self) -> int:
        return len(self.start) * self.bond**2 * 2 * 16

    def fits(self, max_bond: float) -> bool:
        """Whether typical rows keep within this bond."""
        try:
            self.bond = self._trial(max_bond)
        except TooEntangled:
            return False
        return self.bond <= max_bond

    def run(self, values: np.ndarray) -> Mps:
        """The state for each row of values."""
        parts = []
        for rows in tiles(len(values), 2**26 // self.row_bytes):
            angles = partial(evaluate, columns=values[rows].T.copy())
            states = self._evolve(angles, len(values[rows]), MAX_BOND)
            # Compressing is slow, so a few rows first show whether there is anything to gain.
            sample = _compress(states.take(slice(4)), times=1)
            if sum(sample.bonds) < 0.9 * sum(states.bonds):
                states = _compress(states, times=1)
            parts.append(states)
        return parts[0] if len(parts) == 1 else _concatenate(parts)

    def _trial(self, max_bond: float) -> int:
        """The largest bond that two random rows need. ``TooEntangled`` past ``max_bond``."""
        columns = np.random.default_rng(0).uniform(0.1, 0.9, (2, self.columns)).T

        def angles(tape: Tape) -> np.ndarray:  # The circuit need not be defined at these values.
            return np.nan_to_num(evaluate(tape, columns), nan=1.0, posinf=1.0, neginf=1.0)

        return max(_compress(self._evolve(angles, 2, max_bond), len(self.gates)).bonds)

    def _evolve(self, angles: Angles, rows: int, max_bond: float) -> Mps:
        """Apply the gates, and compress before any that would take a bond past a rising limit."""
        limit = min(COMPRESS_FROM, 2 * max_bond)
        tensors = [site.reshape(1, 1, -1, 1) for site in self.start]
        for gate in self.gates:
            with np.errstate(all="ignore"):
                operator = gate(angles)
            rank = max(factor.shape[4] for factor in operator.values())
            crossed = range(min(operator), max(operator))
            if any(tensors[site].shape[3] * rank > limit for site in crossed):
                compressed = _compress(_for_each_row(tensors, rows), len(self.gates))
                tensors = compressed.tensors
                bond = max(compressed.bonds)
                if bond > max_bond:
                    raise TooEntangled(
                        f"Some of these rows need a bond of {bond}, past {max_bond}, though values "
                        "from 0 to 1 do not. Scale the largest values down, or use fewer gates."
                    )
                limit = min(max(limit, bond * rank), 4 * max_bond)
            _apply(operator, tensors)
        return _for_each_row(tensors, rows)


@dataclass(eq=False)
class MpsGroup:
    """A ``PureGroup`` or a ``NoisyGroup`` as a matrix-product state, with the same methods."""

    qubits: list[int]
    sites: dict[int, int]  # Of each qubit.
    log_bond: float  # log₂ of the bond that the gates allow.
    z: list[np.ndarray]  # For each site, the matrix on the bra that measures Z.
    forwards: Evolution
    # With noise, the second half of an overlap circuit runs backwards from the readout, and an
    # expectation value is a product with the trace. A pure state serves as both.
    backwards: Evolution | None = None
    trace: Mps | None = None

    @property
    def _halves(self) -> list[Evolution]:
        return [self.forwards, self.backwards] if self.backwards else [self.forwards]

    @property
    def row_bytes(self) -> int:
        return max(half.row_bytes for half in self._halves)

    def fits(self, max_bond: float) -> bool:
        return all(half.fits(max_bond) for half in self._halves)

    def states(self, values: np.ndarray) -> Mps:
        return self.forwards.run(values)

    def zeros_effects(self, values: np.ndarray) -> Mps:
        if self.backwards is None:
            return self.states(values)
        return self.backwards.run(np.hstack([values, values]))

    def parities(self, values: np.ndarray, subsets: Sequence[Sequence[int]]) -> np.ndarray:
        from .contraction import expectations  # Numba is slow to import.

        kets = self.states(values)
        bras = kets if self.trace is None else self.trace
        sites = [{self.sites[qubit] for qubit in subset} for subset in subsets]
        return expectations(bras, kets, self.z, sites)

    def bloch_vectors(self, values: np.ndarray) -> np.ndarray:
        """As ``PureGroup.bloch_vectors``, for a group without noise."""
        from .contraction import expectations  # Numba is slow to import.

        states = self.states(values)
        each = [{self.sites[qubit]} for qubit in self.qubits]
        means = [expectations(states, states, [pauli] * len(each), each) for pauli in PAULIS[1:]]
        return np.transpose(means, (2, 0, 1))

    def probabilities(self, values: np.ndarray, measured: Sequence[int]) -> np.ndarray:
        """The Walsh–Hadamard transform of the parities of every subset of the measured qubits."""
        if len(measured) > MAX_BITS:
            raise ValueError(
                f"A matrix-product state gives the probabilities of at most {MAX_BITS} bits, not "
                f"{len(measured)}. Measure fewer, or ask for parities."
            )
        outcomes = 1 << len(measured)
        subsets = [
            [qubit for k, qubit in enumerate(measured) if mask >> k & 1] for mask in range(outcomes)
        ]
        return hadamard(outcomes) @ self.parities(values, subsets) / outcomes


class DenseGroup(Protocol):
    """Qubits whose whole state is one vector: a ``PureGroup`` or a ``NoisyGroup``."""

    qubits: list[int]
    site_size: int  # The entries of one qubit's state.
    mps_from: int  # Fewer qubits do not repay loading the compiled contraction.
    max_qubits: int


def cheaper[G: DenseGroup](dense: G, as_mps: Callable[[G], MpsGroup]) -> G | MpsGroup:
    """The group as it is, or as an MPS where that is cheaper. ``TooEntangled`` if neither fits."""
    width = len(dense.qubits)
    if width < dense.mps_from:
        return dense
    group = as_mps(dense)
    if width > dense.max_qubits:
        if not group.fits(_trial_bond(group.log_bond)):
            raise _refusal(width, min(group.log_bond, width))  # No bond outgrows half the sites.
        return group
    # An overlap costs a product for each entry of the vectors, or about 8·n·bond³ as an MPS.
    break_even_cubed = dense.site_size**width / (8 * width)
    if 8**group.log_bond < break_even_cubed and group.fits(break_even_cubed ** (1 / 3)):
        return group
    return dense


def _trial_bond(log_bond: float) -> int:
    """The bond to allow in a trial.

    A trial is slow to fail. So where the gates allow a bond far past the limit, it looks only for
    a very small one, as when they nearly cancel.
    """
    return MAX_BOND if log_bond <= 10 else 4


def _refusal(width: int, log_bond: float) -> TooEntangled:
    """Why the bond is refused, and what would fit."""
    log_seconds = math.log10(width * 32 / 1e10) + 3 * log_bond * math.log10(2)  # At 10 GFLOP/s.
    reps = round(math.log2(MAX_BOND))  # Each doubles the bond, and noise squares it.
    return TooEntangled(
        f"The circuit entangles {width} qubits with a bond of up to 2^{log_bond:.0f}, at about "
        f"{10 ** min(log_seconds, 300):.1g} s for each pair of rows. Wide circuits may have a bond "
        f"of up to {MAX_BOND}: linear entanglement with up to {reps} repetitions fits, or "
        f"{reps // 2} with noise, as does a map without any, or one on fewer features."
    )


def assign_sites(qubits: Sequence[int], gates: Iterable[Sequence[int]]) -> dict[int, int]:
    """Each qubit's site: in their own order, or in one that fewer gates cross, if there is one."""
    width = len(qubits)
    index = {qubit: k for k, qubit in enumerate(qubits)}
    pairs = [(index[a], index[b]) for gate in gates for a, b in itertools.pairwise(gate)]
    ends = np.array(pairs, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs)), tuple(ends)), shape=(width, width)).tocsr()
    banded = np.argsort(reverse_cuthill_mckee(graph + graph.T, symmetric_mode=True))

    def cost(sites: np.ndarray) -> tuple[float, int]:  # Ties go to short gates, which folds a ring.
        longest = np.ptp(sites[ends], axis=0).max(initial=0)
        return np.sum(crossings(sites[ends].T, width) ** 3), longest

    best = min(np.arange(width), banded, key=cost)
    return {qubit: int(best[k]) for qubit, k in index.items()}


def crossings(gates: Iterable[Sequence[int]], width: int) -> np.ndarray:
    """How many gates cross each bond, given the sites of each gate."""
    counts = np.zeros(width - 1)
    for sites in gates:
        counts[min(sites) : max(sites)] += 1
    return counts


def as_operator(matrices: np.ndarray, sites: Sequence[int]) -> Operator:
    """A stack of matrices, split by singular values. The first site is their lowest digit."""
    rows, count = len(matrices), len(sites)
    size = round(matrices.shape[1] ** (1 / count))
    order = np.argsort(sites)
    digits = matrices.reshape((rows,) + (size,) * 2 * count)
    axes = [axis for k in order for axis in (count - k, 2 * count - k)]  # Out and in, site by site.
    rest = digits.transpose(0, *axes).reshape(rows, 1, -1)
    operator = {}
    for k in order[:-1]:
        left = rest.shape[1]
        u, singular, vh = np.linalg.svd(rest.reshape(rows, left * size**2, -1), full_matrices=False)
        rank = _rank(singular > 1e-14 * singular[:, :1])
        operator[sites[k]] = u[:, :, :rank].reshape(rows, left, size, size, rank)
        rest = singular[:, :rank, None] * vh[:, :rank]
    operator[sites[order[-1]]] = rest.reshape(rows, -1, size, size, 1)
    return operator


def _rank(needed: np.ndarray) -> int:
    """How many singular values any row needs."""
    return max(1, int(needed.any(axis=0).sum()))


def _for_each_row(tensors: list[np.ndarray], rows: int) -> Mps:
    """The states, where a tensor that has met no parameter stands for every row."""
    for tensor in tensors:
        check_defined(tensor)
    return Mps([np.broadcast_to(tensor, (rows, *tensor.shape[1:])) for tensor in tensors])


def _apply(operator: Operator, tensors: list[np.ndarray]) -> None:
    rank = 1
    for site in range(min(operator), max(operator) + 1):
        tensor = tensors[site]
        size, right = tensor.shape[2:]
        factor = operator.get(site)
        if factor is None:  # The gate only passes over this site.
            factor = np.einsum("ab,st->astb", np.eye(rank), np.eye(size))[None]
        # The axes are: row, both left bonds, site, both right bonds.
        terms = (
            factor[:, None, :, :, k, None, :] * tensor[:, :, None, None, k, :, None]
            for k in range(size)
        )
        product = reduce(np.add, terms)
        rank = factor.shape[4]
        tensors[site] = product.reshape(len(product), -1, size, right * rank)


def _compress(states: Mps, times: int) -> Mps:
    """The same states on the least bonds. They are compressed at most ``times`` in all."""
    tensors = list(states.tensors)
    rows = len(tensors[0])
    for site in range(len(tensors) - 1):  # Orthonormal on the left, so that each cut is the best.
        _, left, size, right = tensors[site].shape
        q, r = np.linalg.qr(tensors[site].reshape(rows, -1, right))
        tensors[site] = q.reshape(rows, left, size, -1)
        after = tensors[site + 1]
        tensors[site + 1] = (r @ after.reshape(rows, right, -1)).reshape(rows, -1, *after.shape[2:])
    # The losses at different cuts are orthogonal, and those at different times may add up.
    allowed = (LOSS / 2 / max(1, times)) ** 2 / len(tensors)
    for site in range(len(tensors) - 1, 0, -1):
        _, left, size, right = tensors[site].shape
        u, singular, vh = np.linalg.svd(tensors[site].reshape(rows, left, -1), full_matrices=False)
        tails = np.cumsum(singular[:, ::-1] ** 2, axis=1)
        rank = _rank(tails > allowed * tails[:, -1:])
        tensors[site] = vh[:, :rank].reshape(rows, rank, size, right)
        before = tensors[site - 1]
        kept = u[:, :, :rank] * singular[:, None, :rank]
        tensors[site - 1] = (before.reshape(rows, -1, left) @ kept).reshape(*before.shape[:3], rank)
    return Mps(tensors)


def _concatenate(parts: list[Mps]) -> Mps:
    """The rows of all the parts, with each bond padded by zeros to the largest."""
    bonds = np.max([part.bonds for part in parts], axis=0)
    tensors = []
    for site, (left, right) in enumerate(itertools.pairwise(bonds)):
        padded = []
        for part in parts:
            tensor = part.tensors[site]
            padding = (0, 0), (0, left - tensor.shape[1]), (0, 0), (0, right - tensor.shape[3])
            padded.append(np.pad(tensor, padding))
        tensors.append(np.concatenate(padded))
    return Mps(tensors)
