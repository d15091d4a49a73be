"""Density-matrix backends: their base class, Aer noise models, and the named noises."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error, pauli_error
from qiskit_aer.primitives import SamplerV2

from ..simulator import density, gram, mps
from ..simulator.frozen import Frozen, freeze
from ..simulator.lowering import BASIS
from ._noise_model import ErrorTable, Translation, translate_circuit
from .backend import Backend, Circuit, Request
from .ideal import Faded
from .sampled import Counts, Local
from .simulated import Group, Simulated
from .transpiling import active_qubits, columns_kept, gates_of

REHEARSAL_QUBITS = 4
MAX_AER_UPDATES = 10**11  # Of amplitudes, in one call: several minutes.


class Noisy(Simulated):
    """Density matrices, whole or as an MPS, or Aer at 4,096 shots for a circuit that needs it.

    The base of ``NoiseModelBackend`` and of the device snapshots. To add noise, pass an Aer
    ``NoiseModel`` to ``qnb.backend``.
    """

    noisy = True

    @abstractmethod
    def after(self, name: str, qubits: tuple[int, ...]) -> np.ndarray | None:
        """The Pauli transfer matrix of the error after a gate."""

    @abstractmethod
    def readout(self, qubit: int) -> float:
        """The chance that a qubit is misread."""

    def get_readout_effects(self, qubit: int) -> np.ndarray:
        """Return the Pauli coefficients of recording 0 and 1 on `qubit`, with shape (2, 4)."""
        flip_probability = self.readout(qubit)
        return (1 - flip_probability) * density.OUTCOMES + flip_probability * density.OUTCOMES[::-1]

    def survival(self, circuit: Frozen) -> float:
        """The chance that a shot meets no error."""
        chance = 1.0
        for (name, qubits), count in Counter(gates_of(self.as_run(circuit))).items():
            if name == "measure":
                chance *= (1 - self.readout(qubits[0])) ** count
            elif (error := self.after(name, qubits)) is not None:
                chance *= self._fidelity(error) ** count
        return chance

    def _fidelity(self, error: np.ndarray) -> float:
        """The chance that a channel does nothing: its process fidelity."""
        return np.trace(error) / len(error)

    @abstractmethod
    def aer_simulator(self) -> AerSimulator:
        """Aer with the same noise, for the circuits that a density matrix cannot take."""

    def rehearsal(self, circuit: Frozen) -> Backend:
        if circuit.program.widest <= REHEARSAL_QUBITS:
            return self
        return Faded(self.survival(circuit.overlap))

    def _answer(self, request: Request) -> np.ndarray:
        _check_without_noise(request.circuit)
        try:
            return super()._answer(request)
        except density.Unsupported:
            return _OnAer(self)._answer(request)

    def _groups(
        self, circuit: Frozen, for_probabilities: bool
    ) -> tuple[Sequence[Group], dict[int, int]]:
        groups, bit_of = self._analysis(circuit.measured, middle=len(circuit.columns))
        for group in groups:
            is_mps = isinstance(group, mps.MpsGroup)
            if for_probabilities and is_mps and len(bit_of.keys() & group.qubits) > mps.MAX_BITS:
                raise density.Unsupported
        return groups, bit_of

    def _halves(self, circuit: Frozen) -> gram.Halves:
        analysis = self._analysis(circuit.overlap, middle=len(circuit.columns))
        return gram.Halves(
            left=partial(_states, analysis),
            right=partial(_zeros_effects, analysis),
            row_bytes=sum(group.row_bytes for group in analysis.groups),
        )

    def _analysis(self, circuit: Frozen, middle: int) -> density.Analysis:
        return _analyse(_Task(self, self._noise_key(circuit), circuit, middle))

    @abstractmethod
    def _noise_key(self, circuit: Frozen) -> Hashable:
        """All that decides a circuit's gates and errors here. Equal keys share one analysis."""


@dataclass(frozen=True)
class _Task:
    """A circuit to analyse. The backend counts by its key, so clones share the result."""

    backend: Noisy = field(compare=False)
    noise_key: Hashable
    circuit: Frozen
    middle: int


@lru_cache(maxsize=512)
def _analyse(task: _Task) -> density.Analysis:
    transpiled = task.backend.as_run(task.circuit)
    columns = dict(zip(transpiled.parameters, columns_kept(transpiled, task.circuit), strict=True))
    return density.analyse(transpiled, columns, task.backend, task.middle)


def _states(analysis: density.Analysis, values: np.ndarray) -> list[gram.States]:
    return [group.states(values) for group in analysis.groups]


def _zeros_effects(analysis: density.Analysis, values: np.ndarray) -> list[gram.States]:
    return [group.zeros_effects(values) for group in analysis.groups]


def _check_without_noise(circuit: Frozen) -> None:
    """Refuse what is too entangled even for `ideal`, since transpiling it can take minutes."""
    if circuit.circuit.num_qubits > density.MAX_AER_QUBITS:
        try:
            _ = circuit.program
        except mps.TooEntangled:
            raise
        except ValueError:  # It is not unitary, which only `ideal` needs.
            pass


class _OnAer(Local):
    """A noisy backend's circuits, shot by shot on its ``aer_simulator``."""

    noisy = True

    def __init__(self, backend: Noisy) -> None:
        self.backend = backend
        self.name = backend.name

    def as_run(self, circuit: Circuit) -> QuantumCircuit:
        return self.backend.as_run(circuit)

    def _counts(
        self, circuit: Frozen, values: np.ndarray, shots: int, rng: np.random.Generator
    ) -> Iterable[Counts]:
        transpiled = self.as_run(circuit)
        gates, active = gates_of(transpiled), active_qubits(transpiled)
        if len(values) * len(gates) * 2**active * min(shots, 2**active) > MAX_AER_UPDATES:
            raise ValueError(
                f"Too many qubits or rows: on {self.name} this circuit uses {active} qubits, so "
                f"Aer would have to follow the noise in {len(values):,} circuit(s) of "
                f"{len(gates):,} gates, shot by shot. Keep to {density.MAX_NOISY_QUBITS} qubits "
                "after routing, with fewer features or linear entanglement, or use fewer shots."
            )
        return super()._counts(circuit, values, shots, rng)

    def _sampler(self, seed: int) -> SamplerV2:
        return SamplerV2.from_backend(self.backend.aer_simulator(), seed=seed)


class NoiseModelBackend(Noisy):
    """An Aer noise model on qnb's simulator, with all-to-all connectivity.

    Circuits are translated to the model's ``basis_gates`` without optimization. The model is
    copied, so later changes to it have no effect.
    """

    name = "noise_model"

    def __init__(self, noise_model: NoiseModel) -> None:
        self._errors = ErrorTable(noise_model)

    def __repr__(self) -> str:
        return f"qnb.backend({self._errors.noise_model!r})"

    @property
    def max_search_width(self) -> float:
        return self._errors.described_width

    def as_run(self, circuit: Circuit) -> QuantumCircuit:
        return self._translate_circuit(freeze(circuit).measured).circuit.copy()

    def after(self, name: str, qubits: tuple[int, ...]) -> np.ndarray | None:
        return self._errors.get_transfer_matrix(name, qubits)

    def readout(self, qubit: int) -> float:
        return 1 - float(np.sum(self.get_readout_effects(qubit) * density.OUTCOMES))

    def get_readout_effects(self, qubit: int) -> np.ndarray:
        effects = self._errors.get_assignment_matrix(qubit).T @ density.OUTCOMES
        # Aer applies a quantum error on "measure" before the measurement.
        error = self._errors.get_transfer_matrix("measure", (qubit,))
        return effects if error is None else effects @ error

    def aer_simulator(self) -> AerSimulator:
        return AerSimulator(noise_model=self._errors.noise_model)

    def _translate_circuit(self, circuit: Frozen) -> Translation:
        return translate_circuit(circuit, circuit.names, self._errors.basis_gates)

    def _noise_key(self, circuit: Frozen) -> Hashable:
        matrices = (
            self.get_readout_effects(*qubits) if name == "measure" else self.after(name, qubits)
            for name, qubits in self._translate_circuit(circuit).locations
        )
        contents = tuple(None if matrix is None else matrix.tobytes() for matrix in matrices)
        return self._errors.basis_gates, contents


class RateNoise(NoiseModelBackend):
    """The noise model that a name such as "depolarizing:0.02" or "bit_flip:0.2" stands for."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._kind, _, rate = name.partition(":")
        self._rate = float(rate)
        self._errors = _build_error_table(self._kind, self._rate)

    def __repr__(self) -> str:
        return f"qnb.backend({self.name!r})"

    def survival(self, circuit: Frozen) -> float:
        widths = [len(qubits) for name, qubits in gates_of(self.as_run(circuit)) if name in BASIS]
        trials = sum(widths) if self._kind == "bit_flip" else len(widths)
        return (1 - self._rate) ** trials

    def _noise_key(self, circuit: Frozen) -> Hashable:
        return self._kind, self._rate


@lru_cache(maxsize=64)
def _build_error_table(kind: str, rate: float) -> ErrorTable:
    """Put a depolarizing error, or a bit flip on each qubit, after every gate of ``BASIS``."""
    if kind == "depolarizing":
        one_qubit_error, two_qubit_error = depolarizing_error(rate, 1), depolarizing_error(rate, 2)
    else:
        one_qubit_error = pauli_error([("X", rate), ("I", 1 - rate)])
        two_qubit_error = one_qubit_error.tensor(one_qubit_error)
    two_qubit_gates = ["cx", "cz"]
    one_qubit_gates = [name for name in BASIS if name not in two_qubit_gates]
    noise_model = NoiseModel(basis_gates=BASIS)
    noise_model.add_all_qubit_quantum_error(one_qubit_error, one_qubit_gates)
    noise_model.add_all_qubit_quantum_error(two_qubit_error, two_qubit_gates)
    return ErrorTable(noise_model)
