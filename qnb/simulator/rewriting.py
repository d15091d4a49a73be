"""Rewrites that give a circuit one meaning, whoever reads it."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import (
    CONTROL_FLOW_OP_NAMES,
    AnnotatedOperation,
    ControlFlowOp,
    ControlledGate,
    Gate,
    Instruction,
    Operation,
    Parameter,
    ParameterExpression,
    Qubit,
)
from qiskit.circuit.library import (
    HamiltonianGate,
    Initialize,
    UnitaryGate,
    get_standard_gate_name_mapping,
)
from scipy.linalg import hadamard

from .expressions import Angle
from .lowering import BASIS, Fixed, circuit_of, is_exact_evolution, lower_custom

MAX_EVOLVED_QUBITS = 7  # Some 15,000 CX gates.
MAX_AMPLITUDES = 256
NUDGE = 1e-12  # A pair of zero amplitudes has no angle. Added to each, this gives it one.
GAIN = 1e18  # The amplitudes are enlarged first, since Qiskit would drop a smaller nudge.
# Qiskit's transpiler takes anything with one of these names for its own instruction.
RESERVED = {*get_standard_gate_name_mapping(), *CONTROL_FLOW_OP_NAMES, "barrier", "permutation"}

# Gives the gates to put in an operation's place, or None to keep it.
type Rule = Callable[[Operation], QuantumCircuit | None]


def unambiguous(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit with blocks that are named like gates opened, and amplitudes as rotations."""

    def rule(operation: Operation) -> QuantumCircuit | None:
        if is_amplitude_encoding(operation):
            return _prepare_amplitudes(operation.params)
        if isinstance(operation, AnnotatedOperation):  # Only a transpiler can open these.
            alone = circuit_of(operation)
            exact = portable(alone)
            if exact is not alone:
                return exact
        if _is_block(operation) and operation.name in RESERVED:
            return operation.definition
        return None

    return _rewrite(circuit, rule)


def offset_amplitudes(circuit: QuantumCircuit) -> QuantumCircuit:
    """Rewrite amplitude encoding, at any depth, so that a row of zeros gets equal amplitudes."""

    def rule(operation: Operation) -> QuantumCircuit | None:
        if not is_amplitude_encoding(operation):
            return None
        # Qiskit drops an offset that is negligible in any units, so the values are scaled up
        # instead. A common factor does not change the normalised state.
        return _prepare_amplitudes([1e30 * value + 1e-6 for value in operation.params])

    return _rewrite(circuit, rule)


def portable(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit with exact gates for what a transpiler would approximate or refuse."""

    def rule(operation: Operation) -> QuantumCircuit | None:
        matrix_only = _is_block(operation) and operation.definition is None
        if matrix_only and hasattr(operation, "__array__"):
            return _from_steps(operation)
        timed = isinstance(operation, HamiltonianGate) and operation.is_parameterized()
        if not (timed or is_exact_evolution(operation)):
            return None
        if operation.num_qubits > MAX_EVOLVED_QUBITS:
            raise ValueError(
                f"An evolution whose terms do not commute takes at most {MAX_EVOLVED_QUBITS} "
                f"qubits on this backend, not {operation.num_qubits}. `circuit.decompose()` gives "
                "its product formula, which is an approximation that runs anywhere."
            )
        return _from_steps(operation)

    return _rewrite(circuit, rule)


def in_basis(circuit: QuantumCircuit, *others: str) -> QuantumCircuit:
    """The circuit in ``BASIS`` and these other instructions, as the same gates every time."""

    def rule(operation: Operation) -> QuantumCircuit | None:
        if not (isinstance(operation, UnitaryGate) and operation.num_qubits == 2):
            return None
        # Offered both CX and CZ, Qiskit would pick one by chance, and so change a job's key.
        with_cx = [name for name in BASIS if name != "cz"]
        return transpile(circuit_of(operation), basis_gates=with_cx, optimization_level=0)

    return transpile(_rewrite(circuit, rule), basis_gates=[*BASIS, *others], optimization_level=0)


def without_opening_resets(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit without resets of untouched qubits, such as those of an opening initialize."""
    opened = _rewrite(circuit, lambda op: op.definition if isinstance(op, Initialize) else None)
    if "reset" not in opened.count_ops():
        return opened
    result = opened.copy_empty_like()
    touched: set[Qubit] = set()
    for item in opened.data:
        if item.name == "reset" and item.qubits[0] not in touched:
            continue
        result.append(item)
        if item.name != "barrier":
            touched.update(item.qubits)
    return result


def hold_columns(circuit: QuantumCircuit, parameters: Iterable[Parameter]) -> None:
    """Put the parameters that no gate reads in the global phase, so that each keeps its column."""
    circuit.global_phase += sum(p for p in parameters if p not in circuit.parameters)


def _is_block(operation: Operation) -> bool:
    """Whether a user defined it, so that its name promises nothing."""
    if not isinstance(operation, Instruction):
        return False
    kind = operation.base_class
    return kind in (Gate, Instruction, ControlledGate) or not kind.__module__.startswith("qiskit.")


def _rewrite(circuit: QuantumCircuit, rule: Rule) -> QuantumCircuit:
    """Apply a rule at every depth. A circuit that it leaves alone comes back as it is."""
    replacements = {
        k: _replacement(item.operation, rule)
        for k, item in enumerate(circuit.data)
        if not item.is_standard_gate()
    }
    if all(gates is None for gates in replacements.values()):
        return circuit
    result = circuit.copy_empty_like()
    for k, item in enumerate(circuit.data):
        gates = replacements.get(k)
        if gates is None:
            result.append(item)
        elif isinstance(gates, QuantumCircuit):
            result.compose(gates, item.qubits, item.clbits, inplace=True)
        else:
            result.append(gates, item.qubits, item.clbits)
    hold_columns(result, circuit.parameters)
    return result


def _replacement(operation: Operation, rule: Rule) -> QuantumCircuit | Operation | None:
    """A circuit or an operation to put in this one's place, or None."""
    gates = rule(operation)
    if gates is not None:
        return _rewrite(gates, rule)
    if isinstance(operation, AnnotatedOperation):
        base = _replacement(operation.base_op, rule)
        if isinstance(base, QuantumCircuit):
            base = base.copy("block").to_gate()
        return None if base is None else AnnotatedOperation(base, operation.modifiers)
    if isinstance(operation, ControlFlowOp):
        blocks = [_rewrite(block, rule) for block in operation.blocks]
        same = all(new is old for new, old in zip(blocks, operation.blocks, strict=True))
        return None if same else operation.replace_blocks(blocks)
    if _is_block(operation) and operation.definition is not None:
        definition = operation.definition
        gates = _rewrite(definition, rule)
        return None if gates is definition else gates
    return None


def _from_steps(operation: Operation) -> QuantumCircuit:
    """The steps that the simulator takes for an operation, as gates."""
    gates = QuantumCircuit(operation.num_qubits)
    for step in lower_custom(operation, tuple(range(operation.num_qubits))):
        if isinstance(step, Fixed):
            gates.unitary(step.matrix, list(step.qubits))
        elif not step.qubits:
            gates.global_phase += step.weight * step.angle
        elif abs(step.weight) > 1e-14:
            *others, last = step.qubits
            for qubit in others:
                gates.cx(qubit, last)
            gates.rz(-2 * step.weight * step.angle, last)
            for qubit in others:
                gates.cx(qubit, last)
    return gates


def is_amplitude_encoding(operation: Operation) -> bool:
    """Whether it is the instruction of qiskit-machine-learning's ``raw_feature_vector``."""
    return type(operation).__name__ == "ParameterizedInitialize" and operation.is_parameterized()


def _prepare_amplitudes(amplitudes: Sequence[Angle]) -> QuantumCircuit:
    """Resets, and the gates that then give these real amplitudes, normalised.

    The gates are rotations whose angles are formulae of the amplitudes (Möttönen et al., 2005).
    """
    if len(amplitudes) > MAX_AMPLITUDES:
        raise ValueError(
            f"Amplitude encoding takes at most {MAX_AMPLITUDES} features, not {len(amplitudes):,}."
        )
    width = len(amplitudes).bit_length() - 1
    circuit = QuantumCircuit(width)
    circuit.reset(circuit.qubits)
    whole = _norm(amplitudes)  # Dividing by it refuses a row of zeros, which has no direction.
    for target in reversed(range(width)):  # Each qubit splits the runs that those above it chose.
        size = 1 << target
        runs = [amplitudes[start : start + size] for start in range(0, len(amplitudes), size)]
        sides = [run[0] if size == 1 else _norm(run) for run in runs]
        if len(sides) == 2:
            sides = [side / whole for side in sides]
        pairs = zip(sides[::2], sides[1::2], strict=True)
        _multiplexed_ry(circuit, target, [_angle(zero, one) for zero, one in pairs])
    return circuit


def _norm(run: Sequence[Angle]) -> Angle:
    return sum(value * value for value in run) ** 0.5


def _angle(zero: Angle, one: Angle) -> Angle:
    """2·atan2(one, zero), by the half-angle formula, since Qiskit has no atan2."""
    slope = (GAIN * one + NUDGE) / (GAIN * (_norm([zero, one]) + zero) + NUDGE**2)
    return 4 * (slope.arctan() if isinstance(slope, ParameterExpression) else np.arctan(slope))


def _multiplexed_ry(circuit: QuantumCircuit, target: int, angles: list[Angle]) -> None:
    """RY by the angle that the qubits above the target pick, as rotations between CX gates."""
    count = len(angles)
    gray = [k ^ (k >> 1) for k in range(count)]
    shares = hadamard(count) / count
    for code, following in zip(gray, gray[1:] + gray[:1], strict=True):
        terms = zip(shares[code].tolist(), angles, strict=True)
        circuit.ry(sum(share * angle for share, angle in terms), target)
        if count > 1:
            circuit.cx(target + (code ^ following).bit_length(), target)
