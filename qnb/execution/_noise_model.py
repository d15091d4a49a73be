"""An Aer ``NoiseModel`` in the terms of the density-matrix simulator."""

import copy
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CONTROL_FLOW_OP_NAMES
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import PTM
from qiskit.transpiler import TranspilerError
from qiskit.transpiler.passes import BasisTranslator
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.errors.base_quantum_error import BaseQuantumError

from ..simulator.frozen import Frozen
from ..simulator.rewriting import in_basis
from .transpiling import gates_of

STANDARD_INSTRUCTIONS = get_standard_gate_name_mapping()
NON_GATE_NAMES = frozenset({"measure", "reset", "delay", *CONTROL_FLOW_OP_NAMES})

# An instruction's name and qubits. None stands for all qubits that have no error of their own.
type ErrorLocation = tuple[str, tuple[int, ...] | None]


class ErrorTable:
    """An immutable copy of a noise model, whose errors are converted to matrices on first use."""

    def __init__(self, noise_model: NoiseModel) -> None:
        self._errors = dict(_iterate_quantum_errors(noise_model))
        _validate_errors(noise_model, self._errors)
        # Aer never mutates an error, so the copy shares them: a device's model has thousands.
        shared_errors = {id(error): error for error in self._errors.values()}
        self.noise_model = copy.deepcopy(noise_model, shared_errors)
        self.basis_gates = frozenset(noise_model.basis_gates).intersection(STANDARD_INSTRUCTIONS)
        self._transfer_matrices: dict[ErrorLocation, np.ndarray] = {}

    def __deepcopy__(self, memo: dict) -> ErrorTable:
        return self

    @property
    def described_width(self) -> float:
        """The qubit count up to the last with an error of its own, or infinity if none has one."""
        return max(self.noise_model.noise_qubits, default=np.inf) + 1

    def get_transfer_matrix(self, name: str, qubits: tuple[int, ...]) -> np.ndarray | None:
        """Return the Pauli transfer matrix of the error on an instruction, or None."""
        location = (name, qubits) if (name, qubits) in self._errors else (name, None)
        if location not in self._errors:
            return None
        if location not in self._transfer_matrices:
            channel = self._errors[location].to_quantumchannel()
            self._transfer_matrices[location] = PTM(channel).data.real
        return self._transfer_matrices[location]

    def get_assignment_matrix(self, qubit: int) -> np.ndarray:
        """Return the matrix of P(recorded outcome | true outcome), one row per true outcome."""
        model = self.noise_model
        error = model._local_readout_errors.get((qubit,), model._default_readout_error)
        return np.eye(2) if error is None else error.probabilities


def _iterate_quantum_errors(
    noise_model: NoiseModel,
) -> Iterator[tuple[ErrorLocation, BaseQuantumError]]:
    for name, error in noise_model._default_quantum_errors.items():
        yield (name, None), error
    for name, errors_by_qubits in noise_model._local_quantum_errors.items():
        for qubits, error in errors_by_qubits.items():
            yield (name, qubits), error


def _validate_errors(
    noise_model: NoiseModel, errors: dict[ErrorLocation, BaseQuantumError]
) -> None:
    """Raise ValueError for an error that the simulation would otherwise drop."""
    for (name, _), error in errors.items():
        if name in STANDARD_INSTRUCTIONS:
            qubit_count = STANDARD_INSTRUCTIONS[name].num_qubits
            if error.num_qubits != qubit_count:
                raise ValueError(
                    f"The noise model has a {error.num_qubits}-qubit error on {name!r}, which acts "
                    f"on {qubit_count} qubit(s). The two sizes must be equal."
                )
        # A device's own instruction, such as "measure_2", is unknown to Aer and never runs.
        elif name not in noise_model.basis_gates or name in AerSimulator().operation_names:
            raise ValueError(
                f"The noise model has an error on {name!r}, which is not a standard Qiskit "
                "instruction. Circuits are translated to standard gates without labels, so it "
                "would never apply. Add the error to a gate name, such as 'sx' or 'cx'."
            )
    for qubits in noise_model._local_readout_errors:
        if len(qubits) > 1:
            raise ValueError(
                f"The noise model has a correlated readout error on qubits {qubits}. Qubits are "
                "measured one at a time, so it would never apply. Add one readout error per qubit."
            )


class Translation(NamedTuple):
    """A circuit in a noise model's basis, and the distinct (name, qubits) of its instructions."""

    circuit: QuantumCircuit
    locations: list[tuple[str, tuple[int, ...]]]


@lru_cache(maxsize=512)
def translate_circuit(
    circuit: Frozen, parameter_names: tuple[str, ...], basis_gates: frozenset[str]
) -> Translation:
    """Translate `circuit` to `basis_gates` without optimization. Do not mutate the result.

    `parameter_names` is part of the cache key, because equal circuits can differ in them.
    """
    instruction_names = sorted(basis_gates | NON_GATE_NAMES)
    translated = in_basis(circuit.to_run, *instruction_names)
    try:
        translated = BasisTranslator(SessionEquivalenceLibrary, instruction_names)(translated)
    except TranspilerError as error:
        raise ValueError(
            f"The circuit cannot be written in the noise model's basis_gates, "
            f"{sorted(basis_gates)}. Extend them with NoiseModel.add_basis_gates."
        ) from error
    translated.global_phase = 0
    _remove_labels(translated)
    return Translation(translated, list(dict.fromkeys(gates_of(translated))))


def _remove_labels(circuit: QuantumCircuit) -> None:
    """Remove gate labels in place. Aer would apply no error to a labelled gate."""
    for index, instruction in enumerate(circuit.data):
        if instruction.label and instruction.is_standard_gate():
            gate = instruction.operation.to_mutable()
            gate.label = None
            circuit.data[index] = instruction.replace(operation=gate)
