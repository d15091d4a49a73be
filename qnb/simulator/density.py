"""Density matrices for many rows at once, over the qubits that a transpiled circuit uses.

A state is its real vector of Pauli coefficients tr(Pρ), and a gate with its noise is a Pauli
transfer matrix. Gates are fused into two-qubit blocks, one matrix product each.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial, reduce
from typing import NamedTuple, Protocol

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import pauli_basis

from ..memory import keep_pages, tiles
from ..parallel.threads import in_threads
from . import mps
from .expressions import Angle, Angles, Tape, check_defined, columns_of, evaluate, record
from .frozen import split_measurements
from .lowering import Fixed, Step, gather_blocks, independent_groups, lower
from .statevector import apply_matrix, parities_of, z_signs

MAX_NOISY_QUBITS = 11
MAX_AER_QUBITS = 28
TILE = 2**18  # Coefficients in flight, which then stay in the processor's cache.
# In Pauli coefficients: the state 0, the trace, and the effects of reading 0 and of reading 1.
ZERO = np.array([1.0, 0, 0, 1])
TRACE = np.array([1.0, 0, 0, 0])
OUTCOMES = np.array([[0.5, 0, 0, 0.5], [0.5, 0, 0, -0.5]])


class Noise(Protocol):
    """Errors that are local to each gate and each readout."""

    def after(self, name: str, qubits: tuple[int, ...]) -> np.ndarray | None:
        """The Pauli transfer matrix of the error after a gate."""

    def get_readout_effects(self, qubit: int) -> np.ndarray:
        """Return the Pauli coefficients of recording 0 and 1 on `qubit`, with shape (2, 4)."""


class Unsupported(Exception):
    """The circuit is too wide for a density matrix, or needs what only Aer has."""


class Channel(NamedTuple):
    """One transfer matrix or, with an angle φ, three: A + B·cos φ + C·sin φ."""

    qubits: tuple[int, ...]
    matrices: np.ndarray
    angle: Tape = ()

    def at(self, angles: Angles) -> np.ndarray:
        """The matrix for each row, or one for all of them."""
        if not self.angle:
            return self.matrices
        angle = np.atleast_1d(angles(self.angle))
        mix = np.stack([np.ones_like(angle), np.cos(angle), np.sin(angle)], axis=1)
        return (mix @ self.matrices.reshape(3, -1)).reshape(-1, *self.matrices.shape[1:])


class Block(NamedTuple):
    """Channels that act in turn on the same one or two qubits."""

    qubits: tuple[int, ...]
    channels: list[Channel]

    def at(self, angles: Angles, backwards: bool) -> np.ndarray:
        """Their product for each row. It is transposed to take an effect ``backwards``."""
        product = reduce(np.matmul, [channel.at(angles) for channel in reversed(self.channels)])
        return product.mT if backwards else product


class NoisyGroup:
    """Qubits that interact with no others, and their channels.

    An overlap circuit is U(x) and then U†(y), and ``middle`` is the column of y's first parameter.
    The ``first`` half runs forwards from the initial state, and the ``second`` backwards from the
    readout. Any other circuit is all first half. ``effects`` holds, for each measured qubit, the
    Pauli coefficients of reading 0 and 1.
    """

    site_size = 4
    mps_from = 9
    max_qubits = MAX_NOISY_QUBITS

    def __init__(
        self,
        qubits: list[int],
        channels: list[Channel],
        effects: dict[int, np.ndarray],
        middle: int,
    ) -> None:
        self.qubits, self.effects, self.middle = qubits, effects, middle
        self.row_bytes = 8 * 4 ** len(qubits)
        self.coupled = {tuple(sorted(channel.qubits)) for channel in channels}
        first, second = _halves(channels, middle)
        self.first, self.second = _fuse(first), _fuse(second)

    def zero_effect(self, qubit: int) -> np.ndarray:
        """A qubit's factor in the effect of reading all zeros."""
        return self.effects[qubit][0] if qubit in self.effects else TRACE

    def states(self, values: np.ndarray) -> np.ndarray:
        """The state after the first half, with shape (coefficients, rows)."""
        return self._run(self.first, [ZERO] * len(self.qubits), values, backwards=False)

    def zeros_effects(self, values: np.ndarray) -> np.ndarray:
        """The effect of reading all zeros, taken backwards through the second half."""
        end = [self.zero_effect(qubit) for qubit in self.qubits]
        return self._run(self.second[::-1], end, np.hstack([values, values]), backwards=True)

    def probabilities(self, values: np.ndarray, measured: Sequence[int]) -> np.ndarray:
        """The distribution of what some measured qubits read, with shape (outcomes, rows)."""
        result = self.states(values).T
        for qubit in reversed(self.qubits):
            effect = self.effects[qubit] if qubit in measured else TRACE[None]
            result = (effect @ result.reshape(len(values), 4, -1)).transpose(0, 2, 1)
        return result.reshape(len(values), -1).T

    def parities(self, values: np.ndarray, subsets: Sequence[Sequence[int]]) -> np.ndarray:
        """⟨Z…Z⟩ as it is read on each subset of the measured qubits: shape (subsets, rows)."""
        measured = [qubit for qubit in self.qubits if qubit in self.effects]
        return parities_of(self.probabilities(values, measured), measured, subsets)

    def _run(
        self, blocks: list[Block], factors: list[np.ndarray], values: np.ndarray, backwards: bool
    ) -> np.ndarray:
        keep_pages()
        start = reduce(np.kron, reversed(factors))
        highest_first = self.qubits[::-1]
        result = np.empty((len(values),) + (4,) * len(self.qubits))

        def fill(rows: slice) -> None:
            angles = partial(evaluate, columns=values[rows].T)
            states = start[None]
            order = highest_first
            for block in blocks:
                with np.errstate(all="ignore"):
                    matrix = block.at(angles, backwards)
                # The block's qubits move to the front, and stay there until another needs it.
                front = list(reversed(block.qubits))
                wanted = front + [qubit for qubit in order if qubit not in front]
                states = _reorder(states, order, wanted).reshape(len(states), matrix.shape[1], -1)
                states = matrix @ states
                order = wanted
            result[rows] = _reorder(states, order, highest_first)

        in_threads(fill, tiles(len(values), min(512, TILE // len(start))))
        flat = result.reshape(len(values), -1).T
        check_defined(flat[0])
        return flat


class Analysis(NamedTuple):
    """The groups of a circuit that reach a measurement, and the bit of each measured qubit."""

    groups: list[NoisyGroup | mps.MpsGroup]
    bit_of: dict[int, int]


def analyse(
    transpiled: QuantumCircuit, columns: Mapping[Parameter, int], noise: Noise, middle: int
) -> Analysis:
    """A transpiled circuit with its noise, ready to run. ``middle`` is as in ``NoisyGroup``."""
    gates, readout = split_measurements(transpiled)
    bit_of = {qubit: bit for bit, qubit in readout.items()}
    effects = {qubit: noise.get_readout_effects(qubit) for qubit in bit_of}
    channels = list(_channels(gates, columns, noise))
    used = set(bit_of).union(*(channel.qubits for channel in channels))
    groups = []
    for qubits, group_channels in independent_groups(used, channels):
        if bit_of.keys().isdisjoint(qubits):
            continue
        try:
            groups.append(mps.cheaper(NoisyGroup(qubits, group_channels, effects, middle), as_mps))
        except mps.TooEntangled:
            if len(qubits) <= MAX_AER_QUBITS:
                raise Unsupported from None
            raise
    return Analysis(groups, bit_of)


def as_mps(group: NoisyGroup) -> mps.MpsGroup:
    """The same group as a matrix-product state."""
    width = len(group.qubits)
    # A block may also hold single gates of two qubits that never meet, which entangle nothing.
    first = [block.qubits for block in group.first if block.qubits in group.coupled]
    second = [block.qubits for block in group.second if block.qubits in group.coupled]
    sites = mps.assign_sites(group.qubits, first + second)
    by_site = sorted(group.qubits, key=lambda qubit: sites[qubit])

    def most_crossings(blocks: list[tuple[int, ...]]) -> float:
        spans = [[sites[qubit] for qubit in qubits] for qubits in blocks]
        return mps.crossings(spans, width).max()

    def gate(block: Block, backwards: bool) -> mps.Gate:
        return partial(_operator, block, [sites[qubit] for qubit in block.qubits], backwards)

    effects = [group.effects.get(qubit, OUTCOMES) for qubit in by_site]
    return mps.MpsGroup(
        qubits=group.qubits,
        sites=sites,
        # An estimate: a block that crosses a bond has a rank of about 4.
        log_bond=2 * max(most_crossings(first), most_crossings(second)),
        z=[np.outer(zero - one, TRACE) for zero, one in effects],
        forwards=mps.Evolution(
            start=[ZERO] * width,
            gates=[gate(block, backwards=False) for block in group.first],
            columns=group.middle,
        ),
        backwards=mps.Evolution(
            start=[group.zero_effect(qubit) for qubit in by_site],
            gates=[gate(block, backwards=True) for block in reversed(group.second)],
            columns=2 * group.middle,
        ),
        trace=mps.Mps([TRACE.reshape(1, 1, 4, 1)] * width),
    )


def _operator(block: Block, sites: list[int], backwards: bool, angles: Angles) -> mps.Operator:
    matrices = block.at(angles, backwards)
    check_defined(matrices)
    return mps.as_operator(matrices, sites)


def _channels(
    gates: QuantumCircuit, columns: Mapping[Parameter, int], noise: Noise
) -> Iterator[Channel]:
    """Each gate, and then its error."""
    index = {qubit: k for k, qubit in enumerate(gates.qubits)}
    for item in gates.data:
        qubits = tuple(index[qubit] for qubit in item.qubits)
        if item.name == "barrier":
            continue
        if item.name == "reset":
            yield Channel(qubits, np.outer(ZERO, TRACE)[None])
        elif item.is_standard_gate():
            # A global phase, which has no qubits, leaves a density matrix as it is.
            yield from (_channel(step, columns) for step in lower(item, qubits) if step.qubits)
        else:
            raise Unsupported
        error = noise.after(item.name, qubits)
        if error is not None:
            yield Channel(qubits, error[None])


def _channel(step: Step[Angle], columns: Mapping[Parameter, int]) -> Channel:
    if isinstance(step, Fixed):
        return Channel(step.qubits, _transfer(step.matrix)[None])
    # A, B and C follow from the transfer matrices at φ = 0, π/2 and π.
    signs = z_signs(range(len(step.qubits)), len(step.qubits))
    none, quarter, half = (_transfer(np.diag(np.exp(0.25j * np.pi * k * signs))) for k in (0, 1, 2))
    constant = (none + half) / 2
    parts = np.array([constant, (none - half) / 2, quarter - constant])
    return Channel(step.qubits, parts, (*record(step.angle, columns), 2 * step.weight, "MUL"))


def _transfer(unitary: np.ndarray) -> np.ndarray:
    """tr(P·U·Q·U†) / 2ⁿ for every two Pauli operators. Qiskit's ``PTM`` is far slower."""
    paulis = _paulis(len(unitary).bit_length() - 1)
    conjugated = (unitary @ paulis @ unitary.conj().T).reshape(len(paulis), -1)
    return (paulis.reshape(len(paulis), -1).conj() @ conjugated.T).real / len(unitary)


@cache
def _paulis(width: int) -> np.ndarray:
    return pauli_basis(width).to_matrix(array=True)


def _halves(channels: list[Channel], middle: int) -> tuple[list[Channel], list[Channel]]:
    """The channels before y's parameters have any effect, and the rest."""
    first, second = [], []
    reached_by_y: set[int] = set()
    for channel in channels:
        read = columns_of(channel.angle)
        reads_y = any(column >= middle for column in read)
        if not reads_y and reached_by_y.isdisjoint(channel.qubits):
            first.append(channel)
        elif any(column < middle for column in read):
            raise Unsupported  # The transpiler has mixed the two halves.
        else:
            reached_by_y.update(channel.qubits)
            second.append(channel)
    return first, second


def _fuse(channels: list[Channel]) -> list[Block]:
    """Blocks on two qubits. In each, channels are multiplied into runs of at most one angle."""
    blocks = []
    for qubits, members in gather_blocks(channels, 2):
        identity = Channel(qubits, np.eye(4 ** len(qubits))[None])
        fused = [identity]
        for member in members:
            if member.angle and fused[-1].angle:
                fused.append(identity)
            local = [qubits.index(qubit) for qubit in member.qubits]
            products = [
                apply_matrix(later, local, earlier, base=4)
                for later in member.matrices
                for earlier in fused[-1].matrices
            ]
            fused[-1] = Channel(qubits, np.array(products), member.angle or fused[-1].angle)
        blocks.append(Block(qubits, fused))
    return blocks


def _reorder(states: np.ndarray, order: list[int], wanted: list[int]) -> np.ndarray:
    axes = [0] + [1 + order.index(qubit) for qubit in wanted]
    return states.reshape((-1,) + (4,) * len(order)).transpose(axes)
