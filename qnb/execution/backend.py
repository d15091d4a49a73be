"""What a model may ask of any backend, and the checks of a request before any work starts."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from ..memory import check_size
from ..refusals import Whole, check, listed
from ..simulator.frozen import BLOCH_AXES, Frozen, freeze
from .budget import Tariff

MAX_CIRCUITS = 2_000_000  # In one call to a backend that runs circuits one by one.
MAX_SAMPLED_SEARCH_WIDTH = 8  # Such a backend may be a dense simulator.

type Circuit = QuantumCircuit | Frozen


class RowNoise(NamedTuple):
    """A seed under which a row's draws follow from its own values, whatever its batch."""

    seed: int

    def of(self, row: np.ndarray) -> np.random.Generator:
        """This row's generator. Rounded, since a batch's size can change a product's last bits."""
        digest = hashlib.blake2b((row.round(9) + 0.0).tobytes(), digest_size=8).digest()
        return np.random.default_rng([self.seed, int.from_bytes(digest)])


type Generator = np.random.Generator | RowNoise
type Seed = int | Generator | None


def generator(rng: Seed) -> Generator:
    """The source of draws for a seed, a generator or a ``RowNoise``."""
    return rng if isinstance(rng, RowNoise) else np.random.default_rng(rng)


class Request(NamedTuple):
    """A call of one of a backend's four methods, with its arguments checked.

    It is one value, so that a backend can pass any call on to another, whole or for some rows.
    """

    kind: Literal["probabilities", "parities", "overlaps", "pair_overlaps"]
    circuit: Frozen
    shots: int | None
    rng: Generator
    X: np.ndarray  # The table of values.
    Y: np.ndarray | None = None  # The second table of an overlap. With none, it is X again.
    bits: Sequence[Sequence[int]] = ()  # Those of each parity.

    @property
    def second(self) -> np.ndarray:
        """The table that X is compared with."""
        return self.X if self.Y is None else self.Y


class Backend(ABC):
    """Runs one parameterised circuit on tables of values, a row for each run.

    Columns follow ``circuit.parameters``, or a DataFrame's names where those are the parameters'.
    Outcomes are over the circuit's classical bits, or over all its qubits if it measures none, in
    Qiskit's order. ``shots=None`` means ``default_shots``, where None is exact. ``rng`` is a seed
    or a NumPy generator.
    """

    name: str
    noisy = False
    simulated = True  # Whether whole tables are computed at once, and not circuit by circuit.
    prefers_single_call = False  # Whether independent runs of a circuit should share one job.
    default_shots: int | None = None
    num_qubits: int | None = None  # The widest circuit, where that is known without connecting.

    def __repr__(self) -> str:
        return f"qnb.backend({self.name!r})"

    def shots(self, shots: int | None) -> int | None:
        """The shots that a request for ``shots`` gets."""
        return check("shots", shots, Whole(1), None) or self.default_shots

    @property
    def max_search_width(self) -> float:
        """The most qubits to which a search may widen a circuit, or 0 if the width is fixed."""
        return min(
            self.num_qubits or np.inf, np.inf if self.simulated else MAX_SAMPLED_SEARCH_WIDTH
        )

    def check_width(self, circuit: Frozen) -> None:
        """Refuse a circuit that is wider than the device, before any work is spent on it."""
        check_width(circuit.circuit.num_qubits, self.name, self.num_qubits)

    def probabilities(
        self,
        circuit: Circuit,
        values: ArrayLike | None = None,
        *,
        shots: int | None = None,
        rng: Seed = None,
    ) -> np.ndarray:
        """The probability of each outcome, with shape (rows, 2**bits)."""
        circuit, values = freeze(circuit), table_for(circuit, values)
        advice = "Use fewer rows, measure fewer qubits, or ask for parities."
        check_size(len(values), 1 << circuit.measured.circuit.num_clbits, "probabilities", advice)
        shots, rng = self.shots(shots), np.random.default_rng(rng)
        return self._answer(Request("probabilities", circuit, shots, rng, X=values))

    def parities(
        self,
        circuit: Circuit,
        values: ArrayLike | None = None,
        bits: Sequence[Sequence[int]] | None = None,
        *,
        shots: int | None = None,
        rng: Seed = None,
    ) -> np.ndarray:
        """The expectation value of Z…Z on each list of bits, or on all: shape (rows, lists)."""
        circuit, values = freeze(circuit), table_for(circuit, values)
        every = range(circuit.measured.circuit.num_clbits)
        bits = [every] if bits is None else [_checked_bits(chosen, every) for chosen in bits]
        shots, rng = self.shots(shots), generator(rng)
        return self._answer(Request("parities", circuit, shots, rng, X=values, bits=bits))

    def overlaps(
        self,
        circuit: Circuit,
        X: ArrayLike,
        Y: ArrayLike | None = None,
        *,
        shots: int | None = None,
        rng: Seed = None,
    ) -> np.ndarray:
        """|⟨0|U†(y)U(x)|0⟩|² for all rows of X and Y. With no Y, each pair of X runs once."""
        given, circuit = circuit, freeze(circuit)
        X = table_for(given, X, "X")
        Y = None if Y is None else table_for(given, Y, "Y")
        advice = "Use fewer rows, or QuantumSVC(landmarks=...)."
        check_size(len(X), len(X if Y is None else Y), "Gram matrix", advice)
        return self._answer(Request("overlaps", circuit, self.shots(shots), generator(rng), X, Y))

    def pair_overlaps(
        self,
        circuit: Circuit,
        X: ArrayLike,
        Y: ArrayLike,
        *,
        shots: int | None = None,
        rng: Seed = None,
    ) -> np.ndarray:
        """The overlap of row i of X with row i of Y."""
        circuit, X, Y = freeze(circuit), table_for(circuit, X, "X"), table_for(circuit, Y, "Y")
        if len(X) != len(Y):
            raise ValueError(f"Pairs need as many rows in X as in Y, not {len(X)} and {len(Y)}.")
        shots, rng = self.shots(shots), generator(rng)
        return self._answer(Request("pair_overlaps", circuit, shots, rng, X, Y))

    def bloch_vectors(
        self, circuit: Circuit, values: ArrayLike, *, shots: int | None = None, rng: Seed = None
    ) -> np.ndarray:
        """⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of each qubit, from three runs a row: shape (rows, 3, qubits)."""
        circuit, values = freeze(circuit), table_for(circuit, values)
        table = np.hstack([values.repeat(3, axis=0), np.tile(BLOCH_AXES, (len(values), 1))])
        each = [[qubit] for qubit in range(circuit.circuit.num_qubits)]
        means = self.parities(self._tomography(circuit), table, each, shots=shots, rng=rng)
        return means.reshape(len(values), 3, -1)

    def _tomography(self, circuit: Frozen) -> Frozen:
        """The circuit that measures Bloch vectors."""
        return circuit.tomography

    def parity_function(
        self, circuit: Frozen, inputs: Mapping[int, np.ndarray], shots: int | None, rng: Generator
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Each row's parity as a function of the parameters whose columns ``inputs`` lacks."""

        def parity(weights: np.ndarray) -> np.ndarray:
            return self.parities(circuit, fill(inputs, weights), shots=shots, rng=rng)[:, 0]

        return parity

    def as_run(self, circuit: Circuit) -> QuantumCircuit:
        """The circuit in this backend's gates, with its measurements."""
        return freeze(circuit).measured.circuit.copy()

    def tariff(self, circuit: Frozen) -> Tariff:
        """What a shot of this circuit costs in device time, and how many copies share it."""
        return Tariff()

    def seconds(self, circuit: Frozen, rows: int, shots: int) -> float:
        """The device time of one call with this many rows of values."""
        return self.tariff(circuit).call(rows, shots)

    def for_plan(self, rows: np.ndarray) -> Backend:
        """This backend, with prices that are the same whenever a fit to these rows is planned."""
        return self

    def filled(self) -> Backend:
        """This backend with as many copies as fit, where it is a chip and that is left open."""
        return self

    @abstractmethod
    def rehearsal(self, circuit: Frozen) -> Backend:
        """A quick, free simulation with about this backend's noise, to tune a feature map on."""

    @abstractmethod
    def _answer(self, request: Request) -> np.ndarray:
        """The result of the method that the request names."""


def _checked_bits(bits: Iterable[int], every: range) -> list[int]:
    """One parity's bits as Python's integers, since a mask of NumPy's would overflow."""
    if not isinstance(bits, Iterable):
        raise ValueError(f"bits takes a list of bits for each parity, such as [[{bits}]].")
    bits = list(bits)
    if len({bit for bit in bits if bit in every}) < len(bits):
        raise ValueError(f"A parity takes different bits from 0 to {len(every) - 1}, not {bits}.")
    return [int(bit) for bit in bits]


def fill(inputs: Mapping[int, np.ndarray], weights: np.ndarray) -> np.ndarray:
    """A table of values: the inputs in their columns, and the weights in the rest of each row."""
    table = np.empty((len(next(iter(inputs.values()))), len(inputs) + len(weights)))
    table[:, list(inputs)] = np.column_stack(list(inputs.values()))
    table[:, [k for k in range(table.shape[1]) if k not in inputs]] = weights
    return table


def check_width(width: int, name: str, size: int | None) -> None:
    """Refuse more qubits than a device has."""
    if size is not None and width > size:
        raise ValueError(f"The circuit has {width} qubits, but {name} has only {size}.")


def check_circuit_count(circuit_count: int, backend_name: str) -> None:
    """Raise ValueError if one call would run more than MAX_CIRCUITS circuits."""
    if circuit_count > MAX_CIRCUITS:
        raise ValueError(
            f"Too many rows: {backend_name} would run {circuit_count:,} circuits one by one, and "
            f"the limit is {MAX_CIRCUITS:,}. Use fewer rows, 'ideal' or a 'fake_*' device."
        )


def table_for(circuit: Circuit, values: ArrayLike | None, name: str = "values") -> np.ndarray:
    """A circuit's checked values. A ``Frozen`` one is a model's, which has settled their order."""
    if isinstance(circuit, Frozen):
        return check_table(values, circuit.names, name)
    names = [parameter.name for parameter in circuit.parameters]
    table = check_table(values, names, name)
    check_order(names, getattr(values, "columns", ()))
    return table


@lru_cache(maxsize=64)
def sort_by_number(names: tuple[str, ...]) -> tuple[str, ...]:
    """Reorder the names that differ only in their numbers, so that w_2 precedes w_10."""
    by_pattern = defaultdict(list)
    for name in sorted(names, key=lambda name: [int(n) for n in re.findall(r"\d+", name)]):
        by_pattern[re.sub(r"\d+", "#", name)].append(name)
    return tuple(by_pattern[re.sub(r"\d+", "#", name)].pop(0) for name in names)


def check_order(parameters: Sequence[str], columns: Iterable[Hashable]) -> None:
    """Raise if columns would bind by position to parameters that are not in numerical order."""
    if set(parameters) <= set(columns):
        return
    for actual, expected in zip(parameters, sort_by_number(tuple(parameters)), strict=True):
        if actual != expected:
            raise ValueError(
                f"Qiskit puts {actual} before {expected}, so columns that are taken in order could "
                "feed the wrong gates. Give a DataFrame whose columns have the parameters' names, "
                "or build the circuit from a ParameterVector."
            )


def check_table(
    values: ArrayLike | None, parameters: Sequence[str], name: str = "values"
) -> np.ndarray:
    """A finite table of real numbers, with a column for each parameter. A vector is one row."""
    table = np.asarray([[]] if values is None else values)
    if np.iscomplexobj(table):
        raise ValueError(f"{name} holds complex numbers, but angles are real.")
    table = np.atleast_2d(table.astype(float, copy=False))
    if table.ndim > 2 or not len(table):
        raise ValueError(f"{name} must be a table of one row or more, not of shape {table.shape}.")
    if table.shape[1] != len(parameters):
        raise ValueError(
            f"{name} has {table.shape[1]} columns, "
            f"but the circuit has {len(parameters)} parameters."
        )
    if not np.isfinite(table).all():
        row, column = np.argwhere(~np.isfinite(table))[0]
        what = "NaN" if np.isnan(table[row, column]) else "infinity"
        raise ValueError(f"{name} holds {what} in row {row}, column {column}.")
    order = matching_columns(getattr(values, "columns", ()), parameters)
    return table if order is None else table[:, order]


def matching_columns(columns: Iterable[Hashable], parameters: Sequence[str]) -> list[int] | None:
    """The column that has each parameter's name, or None if they pair up by position."""
    position = {column: k for k, column in enumerate(columns)}
    if all(position.get(name, k) == k for k, name in enumerate(parameters)):
        return None
    missing = [name for name in parameters if name not in position]
    if missing:
        raise ValueError(
            "Some of the circuit's parameters have a column's name, but no column is named "
            f"{listed(map(repr, missing))}. Name them all alike, or give an array, whose columns "
            f"go in this order: {listed(parameters)}."
        )
    return [position[name] for name in parameters]
