"""Backends that compute exact probabilities, and draw any shots from them."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple, Protocol

import numpy as np

from ..memory import tiles
from ..parallel.threads import one_blas_thread
from ..simulator import gram
from ..simulator.frozen import Frozen
from ..simulator.lowering import connected
from ..simulator.mps import MpsGroup
from ..simulator.statevector import parities_of
from .backend import Backend, Generator, Request, RowNoise

TILE_BYTES = 2**24
JOINT_BITS = 16  # Of a distribution over several groups. Within one it may be as wide as the state.
JOINT_MPS_BITS = 8  # An MPS takes a contraction for each outcome.


class Group(Protocol):
    """Qubits that interact with no others, as a statevector, a density matrix or an MPS."""

    qubits: list[int]

    @property
    def row_bytes(self) -> int:
        """The memory of one row's state."""

    def probabilities(self, values: np.ndarray, measured: Sequence[int]) -> np.ndarray:
        """The distribution of the measured qubits, with shape (outcomes, rows)."""

    def parities(self, values: np.ndarray, subsets: Sequence[Sequence[int]]) -> np.ndarray:
        """⟨Z…Z⟩ on each subset of the measured qubits, with shape (subsets, rows)."""


class Reading(NamedTuple):
    """A group, and those of its qubits that are read."""

    group: Group
    qubits: list[int]


class Linked(NamedTuple):
    """The ``columns`` of parities whose shot noise is correlated, and all that they read."""

    columns: list[int]
    readings: list[Reading]

    @property
    def qubits(self) -> list[int]:
        return [qubit for reading in self.readings for qubit in reading.qubits]

    @property
    def has_distribution(self) -> bool:
        """Whether the probabilities of all their outcomes can be formed at a fair cost."""
        for group, qubits in self.readings:
            if isinstance(group, MpsGroup) and len(qubits) > JOINT_MPS_BITS:
                return False
        return len(self.readings) == 1 or len(self.qubits) <= JOINT_BITS


class Simulated(Backend):
    """A subclass gives a circuit's independent groups, and the two halves of its overlap."""

    draws_jointly = True  # Whether the parities of one run share their shots.

    @abstractmethod
    def _groups(
        self, circuit: Frozen, for_probabilities: bool
    ) -> tuple[Sequence[Group], dict[int, int]]:
        """The groups, and each measured qubit's bit.

        ``for_probabilities`` matters because an MPS gives the distribution of only a few bits.
        """

    @abstractmethod
    def _halves(self, circuit: Frozen) -> gram.Halves:
        """The embeddings of x and of y."""

    def _fade_overlaps(self, exact: np.ndarray, n_qubits: int) -> np.ndarray:
        """The overlaps after any noise that the groups leave out."""
        return exact

    def _fade_parities(self, exact: np.ndarray, request: Request) -> np.ndarray:
        """The parities after any noise that the groups leave out."""
        return exact

    @one_blas_thread()
    def _answer(self, request: Request) -> np.ndarray:
        match request.kind:
            case "probabilities":
                return self._probabilities(request)
            case "parities":
                return self._parities(request)
            case "overlaps":
                return self._overlaps(request)
            case "pair_overlaps":
                return self._pair_overlaps(request)

    def _probabilities(self, request: Request) -> np.ndarray:
        groups, bit_of = self._groups(request.circuit, for_probabilities=True)
        readings = [Reading(group, [q for q in group.qubits if q in bit_of]) for group in groups]
        # The joint distribution lists the groups' qubits in turn. These are its entries' outcomes.
        outcomes = np.zeros(1, int)
        for reading in readings:
            for qubit in reading.qubits:
                outcomes = np.concatenate([outcomes, outcomes + (1 << bit_of[qubit])])
        rng = np.random.default_rng(request.rng)
        result = np.zeros((len(request.X), 1 << request.circuit.measured.circuit.num_clbits))
        for rows in tiles(len(result), TILE_BYTES // max(group.row_bytes for group in groups)):
            joint = _distribution(readings, request.X[rows])
            if request.shots:
                counts = rng.multinomial(request.shots, joint / joint.sum(1, keepdims=True))
                joint = counts / request.shots
            result[rows, outcomes] = joint
        return result

    def _parities(self, request: Request) -> np.ndarray:
        groups, bit_of = self._groups(request.circuit, for_probabilities=False)
        subsets = [[qubit for qubit in bit_of if bit_of[qubit] in bits] for bits in request.bits]
        means = np.empty((len(request.X), len(subsets)))
        alone = np.ones(len(subsets), bool)
        if request.shots and self.draws_jointly and len(subsets) > 1:
            for linked in _linked(groups, subsets):
                if len(linked.columns) > 1 and linked.has_distribution:
                    means[:, linked.columns] = _draw_jointly(linked, subsets, request)
                    alone[linked.columns] = False
        if alone.any():
            exact = _exact_parities(groups, list(compress(subsets, alone)), request.X)
            exact = self._fade_parities(exact, request)
            means[:, alone] = draw_parities(exact, request.shots, request.rng, request.X)
        return means

    def _overlaps(self, request: Request) -> np.ndarray:
        result = gram.gram(self._halves(request.circuit), request.X, request.Y)
        if request.Y is None and not self.noisy:
            np.fill_diagonal(result, 1)
        result = self._fade_overlaps(result, request.circuit.circuit.num_qubits)
        return draw_gram(result, request)

    def _pair_overlaps(self, request: Request) -> np.ndarray:
        result = gram.paired(self._halves(request.circuit), request.X, request.second)
        result = self._fade_overlaps(result, request.circuit.circuit.num_qubits)
        return draw(result, request.shots, request.rng, np.hstack([request.X, request.second]))


def _distribution(readings: list[Reading], values: np.ndarray) -> np.ndarray:
    """The probabilities of what is read, with shape (rows, outcomes). The first qubit is lowest."""
    joint = np.ones((1, len(values)))
    for group, qubits in readings:
        joint = (group.probabilities(values, qubits)[:, None] * joint).reshape(-1, len(values))
    return joint.T.clip(0)


def _exact_parities(
    groups: Sequence[Group], subsets: list[list[int]], values: np.ndarray
) -> np.ndarray:
    """⟨Z…Z⟩ on each subset of the qubits: the product of its part in each group."""
    means = np.ones((len(values), len(subsets)))
    for group in groups:
        parts = [[qubit for qubit in subset if qubit in group.qubits] for subset in subsets]
        used = [k for k, part in enumerate(parts) if part]
        if not used:
            continue
        for rows in tiles(len(means), TILE_BYTES // group.row_bytes):
            means[rows, used] *= group.parities(values[rows], [parts[k] for k in used]).T
    return means


def _linked(groups: Sequence[Group], subsets: list[list[int]]) -> list[Linked]:
    """The parities in sets that are independent of each other, since they share no group."""
    read = set().union(*subsets)
    readings = [Reading(group, [q for q in group.qubits if q in read]) for group in groups]
    found = []
    for qubits in connected(read, [*subsets, *(reading.qubits for reading in readings)]):
        is_apart = set(qubits).isdisjoint
        columns = [k for k, subset in enumerate(subsets) if not is_apart(subset)]
        found.append(Linked(columns, [each for each in readings if not is_apart(each.qubits)]))
    return found


def _draw_jointly(linked: Linked, subsets: list[list[int]], request: Request) -> np.ndarray:
    """The linked parities as one set of shots shows them, with shape (rows, parities)."""
    shots, rng = request.shots, request.rng
    assert shots
    if isinstance(rng, RowNoise):  # Or every linked set of a row would get the same draws.
        rng = RowNoise(rng.seed + ((1 + linked.columns[0]) << 32))
    own_subsets = [subsets[k] for k in linked.columns]
    row_bytes = max(8 << len(linked.qubits), *(group.row_bytes for group, _ in linked.readings))
    parts = []
    for rows in tiles(len(request.X), TILE_BYTES // row_bytes):
        values = request.X[rows]
        chances = _distribution(linked.readings, values).round(12)
        chances /= chances.sum(axis=1, keepdims=True)
        if isinstance(rng, RowNoise):
            pairs = zip(values, chances, strict=True)
            counts = np.array([rng.of(row).multinomial(shots, chance) for row, chance in pairs])
        else:
            counts = rng.multinomial(shots, chances)
        parts.append(parities_of(counts.T, linked.qubits, own_subsets).T / shots)
    return np.concatenate(parts)


def draw(chances: np.ndarray, shots: int | None, rng: Generator, values: np.ndarray) -> np.ndarray:
    """The observed frequency of events with these chances, which have a row for each of values."""
    if not shots:
        return chances
    chances = chances.clip(0, 1)
    if not isinstance(rng, RowNoise):
        return rng.binomial(shots, chances) / shots
    rows = zip(values, chances.round(12), strict=True)
    return np.array([rng.of(row).binomial(shots, chance) for row, chance in rows]) / shots


def draw_parities(
    means: np.ndarray, shots: int | None, rng: Generator, values: np.ndarray
) -> np.ndarray:
    """The observed mean of ±1 outcomes with these means, each drawn on its own."""
    if not shots:
        return means
    return 2 * draw((1 + means) / 2, shots, rng, values) - 1


def draw_gram(matrix: np.ndarray, request: Request) -> np.ndarray:
    """A Gram matrix as it is observed, in place. In a symmetric one each pair is drawn once."""
    if not request.shots:
        return matrix
    symmetric = request.Y is None
    for i in range(len(matrix)):
        row = slice(i, i + 1)
        start = i if symmetric else 0
        matrix[row, start:] = draw(matrix[row, start:], request.shots, request.rng, request.X[row])
        if symmetric:
            matrix[i:, i] = matrix[i, i:]
    return matrix
