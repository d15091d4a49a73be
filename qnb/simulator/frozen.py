"""A circuit that will not change, so that all that is derived from it is derived once."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    Bit,
    BoxOp,
    CircuitInstruction,
    ControlFlowOp,
    ForLoopOp,
    Parameter,
    ParameterVector,
    SwitchCaseOp,
)
from qiskit.circuit.library import HamiltonianGate, UnitaryGate
from qiskit.quantum_info import Clifford

from . import gram, rewriting
from .expressions import Angle, evaluate, record
from .lowering import circuit_of
from .program import Program

# The values of `Frozen.tomography`'s last parameters that measure X, Y and Z.
BLOCH_AXES = np.array([[0, np.pi / 2], [np.pi / 2, np.pi / 2], [0, 0]])


class Frozen:
    """A private copy of a circuit. Two are equal if their gates are, whatever the names."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        if not isinstance(circuit, QuantumCircuit):
            raise TypeError(f"Expected a QuantumCircuit, not {type(circuit).__name__}.")
        if not circuit.num_qubits:
            raise ValueError("The circuit has no qubits.")
        self.circuit = rewriting.unambiguous(circuit).copy()
        self.columns: dict[Parameter, int] = {p: k for k, p in enumerate(circuit.parameters)}
        self.names = tuple(parameter.name for parameter in self.columns)

    def __reduce__(self) -> tuple:
        return Frozen, (self.circuit,)

    def __deepcopy__(self, memo: dict) -> Frozen:
        return self

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frozen) and self._identity == other._identity

    @cached_property
    def _identity(self) -> str:
        return _digest(self.circuit, lambda angle: record(angle, self.columns))

    @cached_property
    def key(self) -> str:
        """A digest that is the same in every process and release. Job records depend on it.

        Qiskit writes one expression in several ways, so an angle counts by its values at probes.
        """
        probes = np.sin(np.outer(np.arange(len(self.columns)) + 2, [1, 2, 3, 4])) * [1, 1, 3, 9]

        def values(angle: Angle) -> list[str]:
            with np.errstate(all="ignore"):
                found = evaluate(record(angle, self.columns), probes) * np.ones(4)
            return [f"{value:z.7f}" for value in found]

        return _digest(self.portable, values)

    @cached_property
    def portable(self) -> QuantumCircuit:
        """The circuit in gates that every transpiler reads alike."""
        return rewriting.portable(self.circuit)

    @property
    def to_run(self) -> QuantumCircuit:
        """The circuit to hand to a transpiler."""
        return self.portable

    @cached_property
    def _split(self) -> tuple[QuantumCircuit, dict[int, int]]:
        if not self.circuit.num_clbits:
            return self.circuit, {}
        return split_measurements(self.circuit)

    @property
    def readout(self) -> dict[int, int]:
        """The qubit that each bit of an outcome reads: all qubits, if none is measured."""
        return self._split[1] or {k: k for k in range(self.circuit.num_qubits)}

    @cached_property
    def program(self) -> Program:
        """The gates before the final measurements, ready to simulate without noise."""
        return Program(rewriting.without_opening_resets(self._split[0]), self.columns)

    @cached_property
    def constant(self) -> bool:
        """Whether all values give the same state, as far as 16 pairs of random rows can show."""
        if not self.columns:
            return True
        try:
            for pair in np.random.default_rng(0).uniform(-3, 3, (16, 2, len(self.columns))):
                for group in self.program.cheapest:
                    states = group.states(pair)
                    first, second = gram.take(states, slice(1)), gram.take(states, slice(1, 2))
                    if gram.row_by_row(first, second)[0] < 1 - 1e-11:
                        return False
        except ValueError:  # Too wide to simulate, or undefined at these angles.
            return False
        return True

    @cached_property
    def measured(self) -> Frozen:
        """The circuit with its bits in one register, "c", measured in full if it was not at all."""
        width = self.circuit.num_qubits
        if "measure" in self.circuit.count_ops():
            circuit = _in_one_register(self.circuit)
        else:
            circuit = QuantumCircuit(width, width)
            circuit.compose(self.gates(), range(width), inplace=True)
            circuit.measure(range(width), range(width))
        result = Frozen(circuit)
        result.measured = result
        return result

    @cached_property
    def plain(self) -> QuantumCircuit:
        """The circuit in one-qubit gates, CX and CZ, not optimised."""
        others = ["reset", "measure", "delay", "if_else", "for_loop", "while_loop", "switch_case"]
        plain = rewriting.in_basis(self.to_run, *others).copy()
        plain.global_phase = 0
        return plain

    def gates(self, name: str | None = None) -> QuantumCircuit:
        """The gates alone. Given a name, they are standard ones, with a vector of parameters."""
        gates = QuantumCircuit(self.circuit.num_qubits, global_phase=self.circuit.global_phase)
        source = self._split[0]
        if name:
            source = rewriting.portable(rewriting.without_opening_resets(source))
        for item in source.data:
            if item.clbits or (name and item.name == "reset"):
                raise ValueError(f"A feature map must be unitary, but this holds {item.name!r}.")
            gates.append(item.operation, [self.circuit.find_bit(q).index for q in item.qubits])
        if name is None:
            return gates
        # The inverse of a nested or Trotterised gate need not undo the gates that it becomes.
        if not all(item.is_standard_gate() or item.is_directive() for item in gates.data):
            gates = rewriting.in_basis(gates, "delay")
            rewriting.hold_columns(gates, self.columns)
        for vector in (uuid.uuid4().hex, name):  # In one step, old and new names could collide.
            gates.assign_parameters(ParameterVector(vector, len(self.columns)), inplace=True)
        return gates

    @cached_property
    def overlap(self) -> Overlap:
        """The circuit that measures the overlap of two of this one's states."""
        return Overlap(self.gates("x"))

    @cached_property
    def tomography(self) -> Frozen:
        """U(x), then the same rotation of every qubit, by the two parameters that come last."""
        circuit = self.gates("x")
        azimuth, polar = ParameterVector("y", 2)
        circuit.rz(-azimuth, circuit.qubits)
        circuit.ry(-polar, circuit.qubits)
        return Frozen(circuit)

    @cached_property
    def in_any_basis(self) -> Frozen:
        """As ``tomography``, with two last parameters for each qubit."""
        circuit = self.gates("x")
        angles = ParameterVector("y", 2 * circuit.num_qubits)
        for qubit in range(circuit.num_qubits):
            circuit.rz(-angles[2 * qubit], qubit)
            circuit.ry(-angles[2 * qubit + 1], qubit)
        return Frozen(circuit)


class Overlap(Frozen):
    """U(x), a barrier, U†(y) and measurements: all zeros has probability |⟨y|x⟩|².

    Gates that would cancel at the seam are not run. The barrier guards the rest, so that no later
    compiler can cancel U†(x)U(x) whole, and hide the noise that the diagonal is there to measure.
    The ``key`` is that of the whole circuit, under which users' jobs are recorded.
    """

    def __init__(self, half: QuantumCircuit) -> None:
        super().__init__(_there_and_back(half))
        self.half = half
        self.measured = self

    def __reduce__(self) -> tuple:
        return Overlap, (self.half,)

    @cached_property
    def _identity(self) -> str:
        return f"overlap {super()._identity}"  # The same gates from a user run as they are.

    @cached_property
    def to_run(self) -> QuantumCircuit:
        return _there_and_back(_without_fixed_ending(self.half))


def _there_and_back(of_x: QuantumCircuit) -> QuantumCircuit:
    of_y = of_x.assign_parameters(ParameterVector("y", of_x.num_parameters))
    qubits = range(of_x.num_qubits)
    circuit = QuantumCircuit(len(qubits), len(qubits))
    circuit.compose(of_x, qubits, inplace=True)
    circuit.barrier()
    circuit.compose(of_y.inverse(), qubits, inplace=True)
    circuit.measure(qubits, qubits)
    return circuit


def _without_fixed_ending(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit without the gates that hold no parameter, and that no kept gate follows."""
    kept = []
    used_later: set[Bit] = set()
    for item in reversed(circuit.data):
        is_fixed = item.is_standard_gate() and not item.is_parameterized()
        if not (is_fixed and used_later.isdisjoint(item.qubits)):
            kept.append(item)
            used_later.update(item.qubits)
    return _with_instructions(circuit, reversed(kept))


def _in_one_register(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit with all its bits in the register "c".

    Qiskit adds a register for each condition on some of them, and names it by a counter that runs
    on through the process. We count from 0, so that the job's key is the same each time.
    """
    empty = QuantumCircuit(circuit.num_qubits, circuit.num_clbits)
    _, *added = empty.compose(circuit, empty.qubits).cregs
    for number, register in enumerate(added):
        empty.add_register(ClassicalRegister(name=f"c{number}", bits=list(register)))
    return empty.compose(circuit, empty.qubits)


def _with_instructions(
    circuit: QuantumCircuit, instructions: Iterable[CircuitInstruction]
) -> QuantumCircuit:
    result = circuit.copy_empty_like()
    for item in instructions:
        result.append(item, copy=False)
    return result


def _digest(circuit: QuantumCircuit, angle: Callable[[Angle], object]) -> str:
    return hashlib.sha256(repr(list(_describe(circuit, angle))).encode()).hexdigest()


def _describe(circuit: QuantumCircuit, angle: Callable[[Angle], object]) -> Iterator[object]:
    """What a circuit does, in plain values. It must not change: job keys are its digests."""
    yield circuit.num_qubits, circuit.num_clbits, circuit.num_parameters
    for item in circuit.data:
        bits = [circuit.find_bit(bit).index for bit in item.qubits + item.clbits]
        yield item.name.partition("circuit-")[0], bits  # Qiskit numbers unnamed gates.
        if item.is_standard_gate() or item.name in ("barrier", "measure", "reset"):
            yield list(map(angle, item.params))
            continue
        operation = item.operation
        if item.is_control_flow():
            yield _choice(operation)
            yield [list(_describe(block, angle)) for block in _blocks(operation)]
        elif isinstance(operation, UnitaryGate | HamiltonianGate):
            matrix, *time = operation.params
            yield (matrix.round(10) + 0).tolist(), list(map(angle, time))
        elif getattr(operation, "definition", None) is not None:
            yield list(_describe(operation.definition, angle))
        elif isinstance(operation, AnnotatedOperation):  # Its repr holds a memory address.
            plain = rewriting.in_basis(circuit_of(operation))
            yield list(_describe(plain, angle))
        elif isinstance(operation, Clifford) and operation.tableau.size > 1000:
            yield operation.tableau.tolist()  # Its repr would leave the middle out.
        elif type(operation).__module__.startswith("qiskit") or not hasattr(operation, "__array__"):
            yield repr(operation)
        else:
            yield (operation.to_matrix().round(10) + 0).tolist()


def _blocks(operation: ControlFlowOp) -> Iterable[QuantumCircuit]:
    """A control-flow operation's blocks. A loop that reads its index has one for each turn."""
    if isinstance(operation, ForLoopOp):
        turns, index, body = operation.params
        if index in body.parameters:
            return [body.assign_parameters({index: turn}) for turn in turns]
    return operation.blocks


def _choice(operation: ControlFlowOp) -> str:
    """What decides which of a control-flow operation's blocks run, and how often."""
    if isinstance(operation, SwitchCaseOp):
        return repr([operation.target, [values for values, _ in operation.cases_specifier()]])
    if isinstance(operation, BoxOp):
        return repr(operation.duration)
    return repr(getattr(operation, "condition", None) or operation.params[0])


def freeze(circuit: QuantumCircuit | Frozen) -> Frozen:
    """The circuit, frozen unless it already is."""
    return circuit if isinstance(circuit, Frozen) else Frozen(circuit)


def split_measurements(circuit: QuantumCircuit) -> tuple[QuantumCircuit, dict[int, int]]:
    """A circuit without its final measurements, and the qubit that each bit reads."""
    kept = []
    readout = {}
    used_later: set[Bit] = set()
    for item in reversed(circuit.data):
        if item.name == "measure" and used_later.isdisjoint(item.qubits + item.clbits):
            readout[circuit.find_bit(item.clbits[0]).index] = circuit.find_bit(item.qubits[0]).index
        else:
            kept.append(item)
        if item.name != "barrier":
            used_later.update(item.qubits + item.clbits)
    return _with_instructions(circuit, reversed(kept)), readout
