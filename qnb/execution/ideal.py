"""The `ideal` backend: statevectors or matrix-product states, with no noise but that of shots."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import ParameterVector

from ..memory import check_size, tiles
from ..parallel.threads import one_blas_thread
from ..simulator import gram
from ..simulator.expressions import evaluate, record
from ..simulator.frozen import Frozen, freeze
from ..simulator.gradients import MAX_TRAINED_QUBITS, ExactParity
from ..simulator.program import Program
from ..simulator.rewriting import without_opening_resets
from .backend import Backend, Circuit, Generator, Request, Seed, table_for
from .simulated import TILE_BYTES, Group, Simulated, draw_parities

REMEMBERED_BYTES = 2**25
LIGHT_CONE = 8  # About this many qubits' errors reach the readout of one.


class Ideal(Simulated):
    """A perfect quantum computer."""

    name = "ideal"

    @one_blas_thread()
    def statevectors(self, circuit: Circuit, values: ArrayLike | None = None) -> np.ndarray:
        """The state for each row, global phase included, with shape (rows, 2**qubits)."""
        circuit, values = freeze(circuit), table_for(circuit, values)
        width = circuit.circuit.num_qubits
        check_size(len(values), 2 << width, "states")
        phase = np.zeros(len(values))
        for term in circuit.program.global_phase:
            phase += term.weight * evaluate(record(term.angle, circuit.columns), values.T)
        states = np.exp(1j * phase).reshape((-1,) + (1,) * width)
        for group in circuit.program.groups:
            shape = [2 if qubit in group.qubits else 1 for qubit in reversed(range(width))]
            states = states * group.states(values).T.reshape(-1, *shape)
        return states.reshape(len(values), -1)

    @one_blas_thread()
    def bloch_vectors(
        self, circuit: Circuit, values: ArrayLike, *, shots: int | None = None, rng: Seed = None
    ) -> np.ndarray:
        if self.shots(shots) or self.noisy:
            return super().bloch_vectors(circuit, values, shots=shots, rng=rng)
        # Exact vectors need each row's state once, and not in three bases.
        circuit, values = freeze(circuit), table_for(circuit, values)
        vectors = np.empty((len(values), 3, circuit.circuit.num_qubits))
        for group in circuit.program.cheapest:
            for rows in tiles(len(values), TILE_BYTES // group.row_bytes):
                vectors[rows, :, group.qubits] = group.bloch_vectors(values[rows])
        return vectors

    def parity_function(
        self, circuit: Frozen, inputs: Mapping[int, np.ndarray], shots: int | None, rng: Generator
    ) -> Callable[[np.ndarray], np.ndarray]:
        if circuit.program.widest > MAX_TRAINED_QUBITS:
            return super().parity_function(circuit, inputs, shots, rng)
        exact = ExactParity(circuit, inputs)
        shots = self.shots(shots)
        rows = np.column_stack(list(inputs.values()))
        return lambda weights: draw_parities(exact(weights), shots, rng, rows)

    def rehearsal(self, circuit: Frozen) -> Backend:
        return self

    def _tomography(self, circuit: Frozen) -> Frozen:
        return _whole_tomography(circuit)

    def _groups(
        self, circuit: Frozen, for_probabilities: bool
    ) -> tuple[Sequence[Group], dict[int, int]]:
        bit_of = {qubit: bit for bit, qubit in circuit.readout.items()}
        program = circuit.program
        if not for_probabilities:
            return program.cheapest, bit_of
        groups = [
            dense if len(dense.qubits) <= dense.max_qubits else cheapest
            for dense, cheapest in zip(program.groups, program.cheapest, strict=True)
        ]
        return groups, bit_of

    def _halves(self, circuit: Frozen) -> gram.Halves:
        states = partial(_states, circuit)
        return gram.Halves(left=states, right=states, row_bytes=circuit.program.row_bytes)


class Faded(Ideal):
    """Ideal results that survive with some probability, and are pure noise otherwise.

    It stands in for a device during tuning, where density matrices would be too slow.
    """

    name = "faded"
    noisy = True
    default_shots = 4096  # The scatter stands for what mitigation leaves of a device's noise.
    draws_jointly = False  # Its parities fade one by one, so they have no joint distribution.

    def __init__(self, survival: float) -> None:
        self.survival = survival

    def _fade_overlaps(self, exact: np.ndarray, n_qubits: int) -> np.ndarray:
        floor = 0.5**n_qubits
        return floor + self.survival * (exact - floor)

    def _fade_parities(self, exact: np.ndarray, request: Request) -> np.ndarray:
        """The circuit is half an overlap's, and on a wide one a parity meets only nearby errors."""
        n_qubits = request.circuit.circuit.num_qubits
        shares = [min(1, LIGHT_CONE * len(bits) / n_qubits) for bits in request.bits]
        return exact * self.survival ** (np.array(shares) / 2)


@lru_cache(maxsize=64)
def _whole_tomography(circuit: Frozen) -> Frozen:
    """``Frozen.tomography`` with the gates left whole. In pieces they hide how small a bond is."""
    gates = without_opening_resets(circuit.gates())
    # Qiskit sorts parameters by name, and these two must come last.
    azimuth, polar = ParameterVector(max(circuit.names, default="") + "y", 2)
    gates.rz(-azimuth, gates.qubits)
    gates.ry(-polar, gates.qubits)
    return Frozen(gates)


def _states(circuit: Frozen, values: np.ndarray) -> list[gram.States]:
    if len(values) * circuit.program.row_bytes <= REMEMBERED_BYTES:
        return _recent_states(circuit.program, values.tobytes(), len(values))
    return [group.states(values) for group in circuit.program.cheapest]


@lru_cache(maxsize=2)  # A classifier compares each batch of new rows with the same support vectors.
def _recent_states(program: Program, values: bytes, rows: int) -> list[gram.States]:
    return [group.states(np.frombuffer(values).reshape(rows, -1)) for group in program.cheapest]
