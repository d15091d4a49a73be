"""Statevectors for many rows at once, from one circuit that is analysed once.

A circuit becomes alternating stages of fixed matrices and of diagonal phases, for each group of
qubits that interact. States are arrays of shape (amplitudes, rows).
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from ..memory import keep_pages, tiles
from ..parallel.threads import in_threads
from .expressions import Columns, Tape, check_defined, columns_of, evaluate
from .lowering import Fixed, Phase, Step, gather_blocks

MAX_ENTANGLED_QUBITS = 24
TILE = 2**18  # Amplitudes in flight, which then stay in the processor's cache.
LOW_BITS = 12  # Of a distribution, in one table of signs.
BLOCK = 4  # Qubits in one fused matrix.
APART_FROM = 8  # From this many qubits on, it pays to simulate each alone for as long as possible.

type Stage = Fixed | Diagonal
# For each diagonal stage that has run, its table and the states just after it.
type Trail = list[tuple[np.ndarray, np.ndarray]]


class Schedule(NamedTuple):
    """The state before the first parameter is read, and the stages from there on."""

    start: np.ndarray
    stages: list[Stage]


class PureGroup:
    """Some qubits that interact with no others. Their ``steps`` number them from 0."""

    site_size = 2
    mps_from = 14
    max_qubits = MAX_ENTANGLED_QUBITS

    def __init__(self, qubits: list[int], steps: list[Step[Tape]]) -> None:
        self.qubits = qubits
        self.row_bytes = 16 << len(qubits)
        index = {qubit: k for k, qubit in enumerate(qubits)}
        self.steps = [s._replace(qubits=tuple([index[q] for q in s.qubits])) for s in steps]

    @cached_property
    def schedule(self) -> Schedule:
        width = len(self.qubits)
        if width > self.max_qubits:
            raise ValueError(
                f"The circuit entangles {width} qubits, and a whole state takes at most "
                f"{self.max_qubits}. Kernels, parities and Bloch vectors need none."
            )
        stages = _stages(self.steps, width)
        opening = list(takewhile(lambda stage: isinstance(stage, Fixed), stages))
        start = run(opening, np.eye(1 << width, 1, dtype=complex), columns=())
        return Schedule(start, stages[len(opening) :])

    def states(self, values: np.ndarray) -> np.ndarray:
        """The state for each row of values."""
        keep_pages()
        start = self.schedule.start
        size = len(start)
        result = np.empty((size, len(values)), complex)
        single_qubits, stages = self._apart
        factors = [qubit.states(values) for qubit in single_qubits]

        def fill(rows: slice) -> None:
            first = _tensor_product([factor[:, rows] for factor in factors]) if factors else start
            result[:, rows] = run(stages, first, values[rows].T.copy())

        with np.errstate(all="ignore"):
            in_threads(fill, tiles(len(values), TILE // size))
        check_defined(result[0])
        return result

    def probabilities(self, values: np.ndarray, measured: Sequence[int]) -> np.ndarray:
        """The distribution of some of the qubits, in their order, with shape (outcomes, rows)."""
        states = self.states(values)
        whole = states.real**2 + states.imag**2
        unread = tuple(k for k, qubit in enumerate(reversed(self.qubits)) if qubit not in measured)
        if not unread:
            return whole
        return whole.reshape((2,) * len(self.qubits) + (-1,)).sum(unread).reshape(-1, len(values))

    def parities(self, values: np.ndarray, subsets: Sequence[Sequence[int]]) -> np.ndarray:
        """⟨Z…Z⟩ on each subset of the qubits, with shape (subsets, rows)."""
        return parities_of(self.probabilities(values, self.qubits), self.qubits, subsets)

    def bloch_vectors(self, values: np.ndarray) -> np.ndarray:
        """⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of each qubit, with shape (rows, 3, qubits)."""
        states = self.states(values)
        conjugates = states.conj()
        vectors = np.empty((len(values), 3, len(self.qubits)))
        for k in range(len(self.qubits)):
            by_bit = (-1, 2, 1 << k, len(values))
            zero, one = conjugates.reshape(by_bit)[:, 0], states.reshape(by_bit)[:, 1]
            coherence = 2 * np.einsum("hlr,hlr->r", zero, one)
            vectors[:, 0, k], vectors[:, 1, k] = coherence.real, coherence.imag
        each = [[qubit] for qubit in self.qubits]
        vectors[:, 2] = parities_of(states.real**2 + states.imag**2, self.qubits, each).T
        return vectors

    @cached_property
    def _apart(self) -> tuple[list[PureGroup], list[Stage]]:
        """Each qubit on its own until it first meets another, and the stages from there on.

        Where that would save no work, there are no single qubits, and the stages are as usual.
        """
        width = len(self.qubits)
        if width < APART_FROM:
            return [], self.schedule.stages
        alone: list[list[Step[Tape]]] = [[] for _ in range(width)]
        rest = []
        met: set[int] = set()
        for step in self.steps:
            if len(step.qubits) > 1:
                met.update(step.qubits)
            if step.qubits[0] in met:
                rest.append(step)
            else:
                alone[step.qubits[0]].append(step)
        saves_work = any(
            isinstance(earlier, Phase) and isinstance(later, Fixed)
            for steps in alone
            for earlier, later in pairwise(steps)
        )
        if not saves_work:
            return [], self.schedule.stages
        single_qubits = [PureGroup([qubit], steps) for qubit, steps in enumerate(alone)]
        return single_qubits, _stages(rest, width)


class Diagonal:
    """A run of phases, as one factor for each amplitude."""

    def __init__(self, phases: list[Phase[Tape]], width: int) -> None:
        self.width = width
        self.tapes = list(dict.fromkeys(phase.angle for phase in phases))
        self.subsets = list(dict.fromkeys(frozenset(phase.qubits) for phase in phases))
        self.columns = set().union(*map(columns_of, self.tapes))
        row = {subset: k for k, subset in enumerate(self.subsets)}
        column = {tape: k for k, tape in enumerate(self.tapes)}
        self.weights = np.zeros((len(row), len(column)))  # Of each angle in each subset's Z…Z.
        for phase in phases:
            self.weights[row[frozenset(phase.qubits)], column[phase.angle]] += phase.weight

    @cached_property
    def slopes(self) -> np.ndarray:
        """The derivative of each amplitude's phase by each angle."""
        return np.array([z_signs(subset, self.width) for subset in self.subsets]).T @ self.weights

    def table(self, columns: Columns) -> np.ndarray:
        """The factors, with shape (amplitudes, rows), or one column if the rows' angles agree."""
        values = [evaluate(tape, columns) for tape in self.tapes]
        rows = max([len(value) if type(value) is np.ndarray else 1 for value in values])
        angles = np.empty((len(values), rows))
        for k, value in enumerate(values):
            angles[k] = value
        # A small table is quicker by one exponential an entry. Each term of `_product` costs
        # about as much as 130 of those.
        terms = len(self.subsets)
        if rows * ((1 << self.width) - terms) < 130 * terms:
            return np.exp(1j * (self.slopes @ angles))
        factors = np.exp(1j * (self.weights @ angles))
        return _product(list(zip(map(sorted, self.subsets), factors, strict=True)), self.width)


def run(
    stages: Sequence[Stage], states: np.ndarray, columns: Columns, trail: Trail | None = None
) -> np.ndarray:
    """The states after some stages. The given states are left as they are.

    A ``trail``, if one is given, gains what a backward pass needs.
    """
    tables: dict[Diagonal, np.ndarray] = {}  # Kept only while they are needed again.
    for k, stage in enumerate(stages):
        if isinstance(stage, Fixed):
            states = apply_matrix(stage.matrix, stage.qubits, states)
            continue
        table = tables.pop(stage) if stage in tables else stage.table(columns)
        if trail is not None or stage in stages[k + 1 :]:
            tables[stage] = table
        is_scratch = k > 0 and trail is None  # Neither the caller nor the trail holds the states.
        if is_scratch and states.shape[1] >= table.shape[1]:
            states *= table
        else:
            states = states * table
        if trail is not None:
            trail.append((table, states))
    return states


def apply_matrix(
    matrix: np.ndarray, qubits: Sequence[int], states: np.ndarray, base: int = 2
) -> np.ndarray:
    """Apply a matrix to some qubits of each column. A qubit is one digit in ``base``."""
    size, lowest = len(matrix), qubits[0]
    if matrix.dtype == float and states.dtype == complex and (lowest > 0 or states.shape[1] > 1):
        # A real matrix treats real and imaginary parts alike, at half the arithmetic.
        return apply_matrix(matrix, qubits, states.view(float), base).view(complex)
    if list(qubits) == list(range(lowest, lowest + len(qubits))):  # Neighbours need no reordering.
        if size == len(states):
            return matrix @ states
        inner = base**lowest * states.shape[1]
        if inner == 1:
            return (states.reshape(-1, size) @ matrix.T).reshape(states.shape)
        return (matrix @ states.reshape(-1, size, inner)).reshape(states.shape)
    digits = round(np.log(len(states)) / np.log(base))
    front = [digits - 1 - qubit for qubit in reversed(qubits)]
    order = front + [axis for axis in range(digits + 1) if axis not in front]
    moved = states.reshape((base,) * digits + (-1,)).transpose(order)
    product = (matrix @ moved.reshape(size, -1)).reshape(moved.shape)
    return np.ascontiguousarray(product.transpose(np.argsort(order))).reshape(states.shape)


def z_signs(qubits: Iterable[int], width: int) -> np.ndarray:
    """The diagonal of Z…Z on some of ``width`` qubits."""
    mask = sum(1 << qubit for qubit in qubits)
    odd = np.bitwise_count(np.arange(1 << width) & mask) % 2
    return 1.0 - 2 * odd


def parities_of(
    probabilities: np.ndarray, qubits: Sequence[int], subsets: Sequence[Sequence[int]]
) -> np.ndarray:
    """⟨Z…Z⟩ on each subset of the ``qubits``, from the distribution of them all.

    The low bits are summed first and then any others, so that no table of signs is large.
    """

    def signs(some: Sequence[int]) -> np.ndarray:
        places = [[k for k, qubit in enumerate(some) if qubit in subset] for subset in subsets]
        return np.array([z_signs(of_subset, len(some)) for of_subset in places])

    low, high = qubits[:LOW_BITS], qubits[LOW_BITS:]
    by_high_bits = signs(low) @ probabilities.reshape(1 << len(high), 1 << len(low), -1)
    return np.einsum("sh,hsr->sr", signs(high), by_high_bits)


def _stages(steps: list[Step[Tape]], width: int) -> list[Stage]:
    """Move each step as early as it can go: fixed gates to even levels, and phases to odd ones."""
    gates: dict[int, list[Fixed]] = defaultdict(list)
    phases: dict[int, list[Phase[Tape]]] = defaultdict(list)
    reached = [0] * width
    for step in steps:
        level = max([reached[qubit] for qubit in step.qubits])
        if isinstance(step, Fixed):
            level += level % 2
            gates[level].append(step)
        else:
            level += 1 - level % 2
            phases[level].append(step)
        for qubit in step.qubits:
            reached[qubit] = level
    stages: list[Stage] = []
    seen: dict[tuple, Diagonal] = {}  # Repetitions of a feature map share their phases.
    for level in sorted([*gates, *phases]):
        if level in gates:
            stages += _fuse(gates[level], width)
        else:
            stages.append(seen.setdefault(tuple(phases[level]), Diagonal(phases[level], width)))
    return stages


def _fuse(gates: list[Fixed], width: int) -> list[Fixed]:
    """Multiply fixed gates into blocks, for BLAS."""
    fused = []
    count = math.ceil(width / BLOCK)
    size = math.ceil(width / count)  # Even blocks: six qubits as 3 + 3, and not 4 + 2.
    for qubits, members in gather_blocks(gates, size):
        if qubits[-1] - qubits[0] < BLOCK:  # With the qubits between, they are neighbours.
            qubits = tuple(range(qubits[0], qubits[-1] + 1))
        identity = np.eye(1 << len(qubits), dtype=complex)
        matrix = identity
        for gate in members:
            matrix = apply_matrix(gate.matrix, [qubits.index(q) for q in gate.qubits], matrix)
        if abs(matrix - identity).max() > 1e-15:
            is_real = abs(matrix.imag).max() < 1e-16
            fused.append(Fixed(qubits, matrix.real.copy() if is_real else matrix))
    return fused


def _product(terms: list[tuple[list[int], np.ndarray]], width: int) -> np.ndarray:
    """For each amplitude, the product of the factors, each inverted if its qubits' parity is odd.

    It doubles the table for each qubit, so it costs a few products an amplitude and no sine.
    """
    table = np.empty((1 << width, len(terms[0][1])), complex)
    if all(len(qubits) < 2 for qubits, _ in terms):  # Then setting a bit has one effect only.
        factors = np.array([factor for _, factor in terms])
        flips = dict(zip((tuple(qubits) for qubits, _ in terms), factors.conj() ** 2, strict=True))
        table[0] = factors.prod(axis=0)
        for qubit in range(width):
            low, high = table[: 1 << qubit], table[1 << qubit : 2 << qubit]
            np.multiply(low, flips.get((qubit,), 1), out=high)
        return table
    table[0] = 1
    by_highest = defaultdict(list)  # Each term under its highest qubit, and without it.
    for qubits, factor in terms:
        if qubits:
            by_highest[qubits[-1]].append((qubits[:-1], factor))
        else:
            table[0] *= factor
    for qubit in range(width):
        low, high = table[: 1 << qubit], table[1 << qubit : 2 << qubit]
        if qubit not in by_highest:
            high[:] = low
            continue
        rest = by_highest[qubit]
        inner = _product(rest, max(qubits[-1] + 1 if qubits else 0 for qubits, _ in rest))
        low, high = low.reshape(-1, *inner.shape), high.reshape(-1, *inner.shape)
        np.multiply(low, inner.conj(), out=high)
        low *= inner
    return table


def _tensor_product(factors: list[np.ndarray]) -> np.ndarray:
    """The joint states of independent qubits, the first of which is the lowest bit."""
    if len(factors) == 1:
        return factors[0]
    middle = len(factors) // 2
    low, high = _tensor_product(factors[:middle]), _tensor_product(factors[middle:])
    return (high[:, None] * low).reshape(-1, low.shape[1])
