"""Copies of a circuit side by side on one chip, each with a row of values of its own."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.primitives import PrimitiveResult, SamplerPubLike

from ..refusals import Whole, check
from ..simulator.frozen import Frozen
from .sampled import Counts, bits_of, tallies
from .transpiling import columns_kept

CHECKED_LAYOUTS = 3


def check_copies(copies: int | str, layout: Sequence[int] | None) -> None:
    """Refuse a bad number of copies, or copies beside a layout."""
    check("copies", copies, Whole(1), "auto")
    if copies != 1 and layout is not None:
        raise ValueError("`copies` chooses its own qubits, so it cannot be given with `layout`.")


def together(copies: Sequence[QuantumCircuit]) -> QuantumCircuit:
    """Transpiled circuits on different qubits as one, with their bits and parameters in turn."""
    bits = copies[0].num_clbits
    packed = QuantumCircuit(copies[0].num_qubits, bits * len(copies))
    parameters = iter(ParameterVector("value", sum(copy.num_parameters for copy in copies)))
    for k, copy in enumerate(copies):
        renamed = copy.assign_parameters([next(parameters) for _ in copy.parameters])
        packed.compose(renamed, clbits=range(k * bits, (k + 1) * bits), inplace=True)
    return packed


def assign_rows(rows: int, copies: int) -> np.ndarray:
    """The row that runs in each circuit and copy, with some rows twice to fill the last circuit.

    Layouts differ in their noise, so the rows are shuffled: a layout must not follow a class.
    """
    order = np.random.default_rng(0).permutation(rows)
    return np.resize(order, (math.ceil(rows / copies), copies))


def pubs(
    copies: Sequence[QuantumCircuit], circuit: Frozen, values: np.ndarray, at_once: int
) -> list[SamplerPubLike]:
    """A sampler's input, with ``at_once`` of the transpiled copies in each circuit."""
    rows = assign_rows(len(values), len(copies))
    found = []
    for start in range(0, len(copies), at_once):
        chosen = range(start, min(start + at_once, len(copies)))
        table = [values[rows[:, k]][:, columns_kept(copies[k], circuit)] for k in chosen]
        packed = together([copies[k] for k in chosen])
        if not packed.parameters:
            # The sampler would run it once for all the rows. A turn about Z on |0⟩ does nothing.
            turn = QuantumCircuit(1)
            turn.rz(Parameter("unused"), 0)
            packed.compose(turn, [packed.data[0].qubits[0]], front=True, inplace=True)
            table = [np.zeros((len(rows), 1))]
        found.append((packed, np.hstack(table)))
    return found


def counts_of(result: PrimitiveResult, rows: int, bits: int) -> list[Counts]:
    """The counts for each row of values, from the result of ``pubs``. Each copy has ``bits``."""
    by_copy = []
    for pub in result:
        data = bits_of(pub)
        read = data.to_bool_array("little").reshape(-1, data.num_shots, data.num_bits)
        for start in range(0, data.num_bits, bits):
            as_bytes = np.packbits(read[..., start : start + bits], axis=-1, bitorder="little")
            by_copy.append(tallies(as_bytes[..., ::-1]))
    as_run = [counts for circuit in zip(*by_copy, strict=True) for counts in circuit]
    order = assign_rows(rows, len(by_copy)).ravel()[:rows]
    return [as_run[k] for k in np.argsort(order)]


def require_packed(layouts: list[list[int]]) -> list[list[int]]:
    """The layouts of a circuit's copies, unless it runs alone."""
    if not layouts:
        raise ValueError("Only one copy of this circuit runs, so there is no crosstalk to check.")
    return layouts


def crosstalk_table(
    layouts: list[list[int]], alone: ArrayLike, packed: ArrayLike, shots: int
) -> pd.DataFrame:
    """For the first few layouts, the total variation distance between outcomes alone and packed.

    ``by chance`` is the distance that shots alone would give on average.
    """
    first, second = np.array(alone), np.array(packed)
    mean = (first + second) / 2
    chance = np.sqrt(mean * (1 - mean) / (np.pi * shots)).sum(axis=1)
    columns = {"distance": abs(first - second).sum(axis=1) / 2, "by chance": chance}
    return pd.DataFrame(columns, pd.Index(map(str, layouts[: len(mean)]), name="qubits"))
