"""Serialization of a job's circuit and values for the job record, without pickle."""

import io

import numpy as np
from qiskit import QuantumCircuit, qpy

from ...simulator.frozen import Frozen
from ...simulator.rewriting import hold_columns
from .keys import Part
from .record import JobInputs


def serialize_inputs(circuit: Frozen, part: Part) -> JobInputs:
    """Return ``circuit`` as QPY, and ``part.values`` as NPY with a column for each parameter."""
    try:
        circuit_qpy = _dump_qpy(circuit.portable)
        qpy.load(io.BytesIO(circuit_qpy))
    except Exception:  # QPY writes some gates that it cannot read, such as Isometry and UCGate.
        decomposed = circuit.plain.copy()
        hold_columns(decomposed, circuit.columns)
        circuit_qpy = _dump_qpy(decomposed)
    values_npy = io.BytesIO()
    np.save(values_npy, part.values, allow_pickle=False)
    return JobInputs(part.key, circuit.circuit.num_clbits, circuit_qpy, values_npy.getvalue())


def _dump_qpy(circuit: QuantumCircuit) -> bytes:
    buffer = io.BytesIO()
    qpy.dump(circuit, buffer)
    return buffer.getvalue()
