"""The ways to measure a kernel on a backend: by pairs, by states, or by Bloch vectors."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np

from ...execution.backend import Backend, RowNoise, check_circuit_count
from ...execution.ideal import Ideal
from ...memory import check_size, tiles
from ...simulator.frozen import BLOCH_AXES, Frozen
from ...simulator.lowering import PAULIS
from .. import mitigation

MAX_STATE_QUBITS = 6
TILE = 2**23  # Numbers in a table that is only a step on the way.
COMPARED_ROWS = 8  # On which Bloch vectors are compared with exact ones.


class Call(NamedTuple):
    """One call of a backend: a circuit, and how many rows of values it runs on."""

    circuit: Frozen
    runs: int


@dataclass
class Memory:
    """What was measured on the training rows, by the backend's name, the shots and the row."""

    values: dict[tuple[str, int | None, bytes], np.ndarray] = field(default_factory=dict)
    diagonal_was_perfect: bool = False  # Then rescaling by it did nothing.


@dataclass(frozen=True, kw_only=True)
class Measurement(ABC):
    """A way to measure a feature map. It remembers the training rows, to measure them only once."""

    name: ClassVar[str]
    by_row: ClassVar[bool]  # Whether each row is measured alone, and the kernel then computed.

    circuit: Frozen
    backend: Backend
    shots: int | None = None
    mitigate: bool = True
    rng: np.random.Generator | RowNoise | None = None
    memory: Memory = field(default_factory=Memory)

    @abstractmethod
    def calls(self, n_rows: int, n_columns: int | None) -> list[Call]:
        """The calls to train on these rows, or to compare them with ``n_columns`` training rows."""

    def adopt(self, memory: Memory) -> None:
        """Keep the rows that another backend measured, so that a prediction measures only one."""
        if self.by_row:
            self.memory.values = {
                (self.backend.name, self.shots, row): value
                for (_, _, row), value in memory.values.items()
            }

    def _keys(self, rows: np.ndarray) -> list[tuple[str, int | None, bytes]]:
        return [(self.backend.name, self.shots, row.tobytes()) for row in rows]

    def _remember(self, rows: np.ndarray, values: np.ndarray) -> None:
        self.memory.values = dict(zip(self._keys(rows), values, strict=True))

    def _recall(self, rows: np.ndarray, measure: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A value for each row, measured unless it is remembered."""
        known = self.memory.values  # Read once, since another thread may replace it.
        keys = self._keys(rows)
        new = [k for k, key in enumerate(keys) if key not in known]
        if len(new) == len(rows):
            return measure(rows)
        fresh = dict(zip(new, measure(rows[new]), strict=True)) if new else {}
        return np.array([fresh[k] if k in fresh else known[key] for k, key in enumerate(keys)])

    def _no_signal(self, finding: str) -> mitigation.NoSignalError:
        return mitigation.NoSignalError(
            f"No signal is left on {self.backend.name}: {finding}, so the kernel would be only "
            "noise. Use fewer qubits, linear entanglement or more shots."
        )


class Overlaps(Measurement):
    """A way to measure the fidelity kernel."""

    semidefinite: ClassVar[bool]  # Whether a training matrix is valid, whatever the noise.

    @abstractmethod
    def gram(self, X: np.ndarray, Y: np.ndarray | None) -> np.ndarray:
        """The Gram matrix of X with Y. With no Y, X holds the training rows."""

    @abstractmethod
    def paired(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        """The kernel of row i of X with row i of Y."""


class Pairs(Overlaps):
    """Run U(x) and then U†(y) for each pair of rows, and count the outcomes of all zeros.

    Mitigation divides out each row's contrast, which its overlap with itself shows.
    """

    name = "pairs"
    by_row = False
    semidefinite = False

    def calls(self, n_rows: int, n_columns: int | None) -> list[Call]:
        overlap = self.circuit.overlap
        if n_columns is None:
            return [Call(overlap, n_rows * (n_rows + 1) // 2)]
        if not self._rescales:
            return [Call(overlap, n_rows * n_columns)]
        if self.backend.prefers_single_call:
            return [Call(overlap, n_rows * (n_columns + 1))]
        return [Call(overlap, n_rows * n_columns), Call(overlap, n_rows)]

    def gram(self, X: np.ndarray, Y: np.ndarray | None) -> np.ndarray:
        if Y is not None and self._rescales and self.backend.prefers_single_call:
            check_circuit_count(len(X) * len(Y), self.backend.name)
            values = self.paired(X.repeat(len(Y), axis=0), np.tile(Y, (len(X), 1)))
            return values.reshape(len(X), len(Y))
        gram = self.backend.overlaps(self.circuit, X, Y, shots=self.shots, rng=self.rng)
        if not self._rescales:
            return gram
        if Y is None:
            of_x = of_y = self._contrast(gram.diagonal())
            self._remember(X, gram.diagonal().copy())
        else:
            of_x, of_y = self._contrasts(X, Y, lambda rows: self._raw_pairs(rows, rows))
        return mitigation.rescale(gram, of_x[:, None], of_y, self._n_qubits)

    def paired(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        if not self._rescales:
            return self._raw_pairs(X, Y)
        values = None if self.backend.prefers_single_call else self._raw_pairs(X, Y)

        def measure_self_overlaps(rows: np.ndarray) -> np.ndarray:
            """Measure `rows` against themselves, and any unmeasured pairs in the same call."""
            nonlocal values
            if values is not None:
                return self._raw_pairs(rows, rows)
            overlaps = self._raw_pairs(np.vstack([X, rows]), np.vstack([Y, rows]))
            values, self_overlaps = np.split(overlaps, [len(X)])
            return self_overlaps

        of_x, of_y = self._contrasts(X, Y, measure_self_overlaps)
        if values is None:  # Every self-overlap was cached.
            values = self._raw_pairs(X, Y)
        return mitigation.rescale(values, of_x, of_y, self._n_qubits)

    @property
    def _rescales(self) -> bool:
        return self.mitigate and self.backend.noisy

    @property
    def _n_qubits(self) -> int:
        return self.circuit.circuit.num_qubits

    def _raw_pairs(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return self.backend.pair_overlaps(self.circuit, X, Y, shots=self.shots, rng=self.rng)

    def _contrast(self, diagonal: np.ndarray, usual: np.ndarray | None = None) -> np.ndarray:
        self._check_diagonal(diagonal if usual is None else usual)
        return mitigation.contrast(diagonal, self._n_qubits, self.shots, self.backend.name, usual)

    def _check_diagonal(self, diagonal: np.ndarray) -> None:
        """Say so if a sampler hides its noise there. Our own simulators never cancel U†U."""
        is_perfect = not self.backend.simulated and diagonal.mean() > mitigation.PERFECT
        self.memory.diagonal_was_perfect = bool(is_perfect)
        if is_perfect:
            warnings.warn(
                f"The kernel is not mitigated: on {self.backend.name} a row's overlap with itself "
                "shows no noise, so there was nothing to rescale by. If the sampler has noise, its "
                "compiler has probably cancelled U†U, and the other values still hold that noise. "
                "measurement='states' needs no diagonal. If it has none, pass mitigate=False.",
                stacklevel=2,
            )

    def _contrasts(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        measure_self_overlaps: Callable[[np.ndarray], np.ndarray],
    ) -> list[np.ndarray]:
        """The contrasts of the rows of X, and of those of Y."""
        distinct, index = np.unique(np.vstack([X, Y]), axis=0, return_inverse=True)
        diagonal = self._recall(distinct, measure_self_overlaps)
        usual = diagonal[np.unique(index[len(X) :])]  # Only Y's, so no row of X affects another.
        return np.split(self._contrast(diagonal, usual)[index], [len(X)])


class BlochVectors(Measurement):
    """Measure ⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of every qubit, in three circuits a row."""

    name = "Bloch vectors"
    by_row = True

    def calls(self, n_rows: int, n_columns: int | None) -> list[Call]:
        return [Call(self.circuit.tomography, 3 * n_rows)]

    def of_training_rows(self, rows: np.ndarray) -> np.ndarray:
        """Each row's vectors, end to end. They are remembered."""
        vectors = self._measure(rows)
        if self.backend.noisy:
            self._check_signal(rows, vectors)
        self._remember(rows, vectors)
        return vectors

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        """The same for any rows, of which only the new ones are measured."""
        return self._recall(rows, self._measure)

    def _measure(self, rows: np.ndarray) -> np.ndarray:
        vectors = self.backend.bloch_vectors(self.circuit, rows, shots=self.shots, rng=self.rng)
        return vectors.reshape(len(rows), -1)

    def _check_signal(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        n_qubits = self.circuit.circuit.num_qubits
        signal, shot_noise = np.divide(mitigation.squared_length(vectors, self.shots), n_qubits)
        if mitigation.has_signal(signal, shot_noise):
            return
        # Entanglement shortens the vectors too, and that is no loss of signal.
        try:
            exact = Ideal().bloch_vectors(self.circuit, rows[:COMPARED_ROWS])
            ideal = np.sum(exact**2, axis=1).mean()
        except ValueError:  # Too entangled to simulate.
            ideal = 0.0
        if not mitigation.has_signal(signal, shot_noise, ideal):
            length = np.sqrt(max(signal, 0))
            raise self._no_signal(f"the Bloch vectors have a length of {length:.2g}")


def count_bases(circuit: Frozen) -> int:
    """The circuits for a row's state. Groups of qubits that never interact are measured at once."""
    return 3**circuit.program.widest


@dataclass(frozen=True, kw_only=True)
class States(Overlaps):
    """State tomography: measure each row in every Pauli basis, and compute the overlaps.

    A state is held as its Pauli coefficients, for each group of interacting qubits in turn. They
    are scaled so that a·b is a group's overlap, and the kernel is the product over the groups.
    Mitigation keeps only each state's top eigenvector, which removes most of the noise.
    """

    name = "states"
    by_row = True
    semidefinite = True

    def __post_init__(self) -> None:
        bases = count_bases(self.circuit)
        if bases > 3**MAX_STATE_QUBITS:
            raise ValueError(
                f"measurement='states' takes at most {MAX_STATE_QUBITS} entangled qubits, since "
                f"this circuit would need {bases:,} bases a row. Use the 'z' map, or "
                "kernel='projected'."
            )

    def calls(self, n_rows: int, n_columns: int | None) -> list[Call]:
        return [Call(self.circuit.in_any_basis, n_rows * count_bases(self.circuit))]

    def gram(self, X: np.ndarray, Y: np.ndarray | None) -> np.ndarray:
        check_size(len(X), len(X if Y is None else Y), "Gram matrix")
        if Y is not None and self.backend.simulated:  # Only Y's states need be held at once.
            of_y = self._recall(Y, self._measure)
            gram = np.empty((len(X), len(Y)))
            for rows in tiles(len(X), TILE // max(of_y.shape)):
                gram[rows] = self._overlaps(self._recall(X[rows], self._measure), of_y)
            return gram
        return self._overlaps(*self._states(X, Y))

    def paired(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        of_x, of_y = self._states(X, Y)
        return np.prod([part.sum(axis=1) for part in self._by_group(of_x * of_y)], axis=0)

    def _states(self, X: np.ndarray, Y: np.ndarray | None) -> list[np.ndarray]:
        """The coefficients of the rows of X and of those of Y, from one call at most."""
        if Y is not None:
            return np.split(self._recall(np.vstack([X, Y]), self._measure), [len(X)])
        # Duplicates share one measurement: a prediction must meet the states that were trained on.
        keys = self._keys(X)
        last = {key: k for k, key in enumerate(keys)}
        states = self._measure(X)[[last[key] for key in keys]]
        self._remember(X, states)
        return [states, states]

    def _overlaps(self, of_x: np.ndarray, of_y: np.ndarray) -> np.ndarray:
        """The product over the groups, with no second array as large as the result."""
        (a, b), *others = zip(self._by_group(of_x), self._by_group(of_y), strict=True)
        gram = a @ b.T
        for a, b in others:
            for rows in tiles(len(a), TILE // len(b)):
                gram[rows] *= a[rows] @ b.T
        return gram

    def _by_group(self, states: np.ndarray) -> list[np.ndarray]:
        return np.hsplit(states, np.cumsum(self._sizes)[:-1])

    @property
    def _sizes(self) -> list[int]:
        """The number of each group's coefficients."""
        return [4 ** len(group.qubits) for group in self.circuit.program.groups]

    def _measure(self, rows: np.ndarray) -> np.ndarray:
        """Each row's coefficients. Its runs hold far more numbers, so they come in tiles."""
        check_size(len(rows), sum(self._sizes), "states")
        n_values = len(self.circuit.in_any_basis.columns)
        n_parities = sum(2 ** len(group.qubits) for group in self.circuit.program.groups)
        row_size = count_bases(self.circuit) * (n_values + n_parities)
        tile = TILE // row_size
        if not self.backend.simulated:  # A device's budget must see the whole call at once.
            check_size(len(rows), row_size, "results of tomography")
            tile = len(rows)
        states = np.empty((len(rows), sum(self._sizes)))
        for part in tiles(len(rows), tile):
            states[part] = self._reconstruct(rows[part])
        return states

    def _reconstruct(self, rows: np.ndarray) -> np.ndarray:
        groups = [group.qubits for group in self.circuit.program.groups]
        # A basis gives an axis (0, 1 or 2, for X, Y or Z) to the k-th qubit of every group.
        bases = np.array(list(product(range(3), repeat=self.circuit.program.widest)))
        rotations = np.empty((len(bases), self.circuit.circuit.num_qubits, 2))
        for qubits in groups:
            rotations[:, qubits] = BLOCH_AXES[bases[:, : len(qubits)]]
        rotations = rotations.reshape(len(bases), -1)
        table = np.hstack([rows.repeat(len(bases), axis=0), np.tile(rotations, (len(rows), 1))])

        # Each run gives the parity of every subset of each group, but for the empty one.
        subsets = [np.array(list(product((0, 1), repeat=len(qubits)))[1:]) for qubits in groups]
        bits = [
            np.compress(mask, qubits).tolist()
            for qubits, masks in zip(groups, subsets, strict=True)
            for mask in masks
        ]
        parities = self.backend.parities(
            self.circuit.in_any_basis, table, bits, shots=self.shots, rng=self.rng
        ).reshape(len(rows), len(bases), -1)

        ends = np.cumsum([len(masks) for masks in subsets])
        by_group = zip(np.split(parities, ends[:-1], axis=2), subsets, strict=True)
        states = [_pauli_coefficients(of_group, masks, bases) for of_group, masks in by_group]
        if self.mitigate:
            if self.backend.noisy:
                self._check_signal(states)
            states = [_nearest_pure(state) for state in states]
        # Tr(ρσ) is a·b / 2ⁿ, for 4ⁿ columns.
        return np.hstack([state / state.shape[1] ** 0.25 for state in states])

    def _check_signal(self, states: list[np.ndarray]) -> None:
        """A state's overlap with itself, Tr ρ², shows the signal as the diagonal of pairs does."""
        signals, shot_noises = [], []
        for group, state in zip(self.circuit.program.groups, states, strict=True):
            width = len(group.qubits)
            # A Pauli string shows in a third of the bases for each letter that is not I.
            letters = np.count_nonzero(list(product(range(4), repeat=width))[1:], axis=1)
            shots = self.shots * count_bases(self.circuit) / 3**letters if self.shots else None
            length, scatter = mitigation.squared_length(state[:, 1:], shots)
            signals.append(length / (2**width - 1))  # 1 for a pure state.
            shot_noises.append(scatter / (2**width - 1))
        signal = np.mean(signals)
        if not mitigation.has_signal(signal, np.linalg.norm(shot_noises) / len(signals)):
            raise self._no_signal(f"the states keep {max(signal, 0):.2%} of their purity")


MEASUREMENTS: dict[str, type[Overlaps]] = {Pairs.name: Pairs, States.name: States}


def _pauli_coefficients(parities: np.ndarray, masks: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """Each Pauli string's mean over all the bases that show it.

    ``parities`` has shape (rows, bases, masks). A string's column is its letters I, X, Y and Z as
    the digits of a number in base 4.
    """
    n_qubits = masks.shape[1]
    letters = (bases[:, None, :n_qubits] + 1) * masks
    strings = (letters @ 4 ** np.arange(n_qubits)[::-1]).ravel()
    sums = np.zeros((4**n_qubits, len(parities)))
    np.add.at(sums, strings, parities.reshape(len(parities), -1).T)
    sums[0] = 1  # The identity, which is not measured.
    return sums.T / np.bincount(strings).clip(1)


def _nearest_pure(coefficients: np.ndarray) -> np.ndarray:
    """The Pauli coefficients of the top eigenvector of each row's density matrix."""
    n_qubits = round(np.log2(coefficients.shape[1]) / 2)
    to_entries = PAULIS.reshape(4, 4)  # From one qubit's coefficients to its 2 × 2 entries.
    # A tensor has a row index and a column index for each qubit. A matrix has all the rows first.
    tensor_shape = (-1,) + (2, 2) * n_qubits
    rows_first = [0, *range(1, 2 * n_qubits, 2), *range(2, 2 * n_qubits + 1, 2)]

    def on_each_qubit(matrix: np.ndarray, tensor: np.ndarray) -> np.ndarray:
        tensor = tensor.reshape((-1,) + (4,) * n_qubits)
        for _ in range(n_qubits):
            tensor = np.tensordot(tensor, matrix, (1, 0))
        return tensor

    rho = on_each_qubit(to_entries, coefficients).reshape(tensor_shape).transpose(rows_first)
    top = np.linalg.eigh(rho.reshape(-1, 2**n_qubits, 2**n_qubits)).eigenvectors[:, :, -1]
    pure = top[:, :, None] * top[:, None].conj()
    pure = pure.reshape(tensor_shape).transpose(np.argsort(rows_first))
    return on_each_qubit(to_entries.conj().T, pure).real.reshape(len(top), -1)
