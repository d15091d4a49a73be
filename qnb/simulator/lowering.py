"""Any unitary instruction as two kinds of step, fixed matrices and parameterised phases, and
the sorting of steps by the qubits that they share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import CircuitInstruction, Operation, ParameterExpression
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate, UnitaryGate
from qiskit.quantum_info import Operator, SparsePauliOp
from scipy.linalg import hadamard

from .expressions import Angle, Tape

BASIS = ["u", "p", "rx", "ry", "rz", "h", "sx", "x", "cx", "cz"]
PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
_H = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
_EIGENVECTORS = {"rx": _H, "ry": np.diag([1, 1j]) @ _H}


class Fixed(NamedTuple):
    """A matrix with no parameters. Its first qubit is the lowest bit."""

    qubits: tuple[int, ...]
    matrix: np.ndarray
    name: str = ""


class Phase[A](NamedTuple):
    """exp(i·weight·angle·Z…Z) on the qubits. With no qubits it is a global phase."""

    qubits: tuple[int, ...]
    weight: float
    angle: A  # As Qiskit has it, or later as a tape.


type Step[A] = Fixed | Phase[A]


class OnQubits(Protocol):
    """A step, or a noisy channel."""

    @property
    def qubits(self) -> tuple[int, ...]: ...


def lower_circuit(circuit: QuantumCircuit, qubits: Sequence[int]) -> Iterator[Step[Angle]]:
    """The steps of a circuit on the given qubits."""
    if circuit.global_phase != 0:
        yield Phase((), 1.0, circuit.global_phase)
    index = dict(zip(circuit.qubits, qubits, strict=True))
    for instruction in circuit.data:
        yield from lower(instruction, tuple([index[qubit] for qubit in instruction.qubits]))


def lower(instruction: CircuitInstruction, qubits: tuple[int, ...]) -> Iterator[Step[Angle]]:
    """The steps of one instruction."""
    name, angles = instruction.name, instruction.params
    if not instruction.is_standard_gate():
        if not instruction.is_directive() and name != "delay":
            yield from lower_custom(instruction.operation, qubits)
    elif not angles:
        yield Fixed(qubits, instruction.matrix, name)
    elif not qubits:
        yield Phase((), 1.0, angles[0])
    elif not instruction.is_parameterized():
        yield Fixed(qubits, instruction.matrix)
    elif name == "rz":
        yield Phase(qubits, -0.5, angles[0])
    elif name in ("p", "u1"):
        yield Phase(qubits, -0.5, angles[0])
        yield Phase((), 0.5, angles[0])
    elif name in _EIGENVECTORS:
        yield from _in_basis(_EIGENVECTORS[name], qubits, [Phase(qubits, -0.5, angles[0])])
    elif name == "u":
        theta, phi, lam = angles
        rotations = QuantumCircuit(1)
        rotations.p(lam, 0)
        rotations.ry(theta, 0)
        rotations.p(phi, 0)
        yield from lower_circuit(rotations, qubits)
    else:
        yield from lower_circuit(instruction.operation.definition, qubits)


def lower_custom(operation: Operation, qubits: tuple[int, ...]) -> Iterator[Step[Angle]]:
    """The steps of an operation that is not a standard gate."""
    if isinstance(operation, UnitaryGate):
        yield Fixed(qubits, operation.to_matrix())
    elif isinstance(operation, HamiltonianGate):
        yield from _evolve(operation.params[0], operation.params[1], qubits)
    elif is_exact_evolution(operation):
        yield from _evolve(_generator(operation).to_matrix(), operation.time, qubits)
    elif getattr(operation, "definition", None) is not None:
        yield from lower_circuit(operation.definition, qubits)
    elif operation.num_clbits or operation.name == "reset" or hasattr(operation, "blocks"):
        raise ValueError(
            f"The circuit is not unitary: it holds {operation.name!r}. "
            "The 'aer' backend runs resets and mid-circuit measurements."
        )
    elif any(isinstance(p, ParameterExpression) for p in getattr(operation, "params", ())):
        plain = transpile(circuit_of(operation), basis_gates=BASIS, optimization_level=0)
        yield from lower_circuit(plain, qubits)
    else:
        yield Fixed(qubits, Operator(operation).data)


def circuit_of(operation: Operation) -> QuantumCircuit:
    """A circuit that holds only this operation."""
    circuit = QuantumCircuit(operation.num_qubits)
    circuit.append(operation, circuit.qubits)
    return circuit


def is_exact_evolution(operation: Operation) -> bool:
    """Whether it is an evolution whose definition is only a Trotter approximation."""
    if not isinstance(operation, PauliEvolutionGate):
        return False
    paulis = _generator(operation).paulis
    return not all(paulis.commutes(pauli).all() for pauli in paulis)


def _generator(operation: PauliEvolutionGate) -> SparsePauliOp:
    parts = operation.operator if isinstance(operation.operator, list) else [operation.operator]
    return SparsePauliOp.sum(
        [
            p if isinstance(p, SparsePauliOp) else SparsePauliOp.from_sparse_observable(p)
            for p in parts
        ]
    )


def _evolve(hamiltonian: np.ndarray, time: Angle, qubits: tuple[int, ...]) -> Iterator[Step[Angle]]:
    """exp(−iHt): in the eigenbasis, H is a sum of Z…Z terms, by a Walsh–Hadamard transform."""
    energies, vectors = np.linalg.eigh(hamiltonian)
    weights = -hadamard(len(energies)) @ energies / len(energies)
    phases = [
        Phase(tuple(q for bit, q in enumerate(qubits) if mask >> bit & 1), weight, time)
        for mask, weight in enumerate(weights)
    ]
    return _in_basis(vectors, qubits, phases)


def _in_basis(
    vectors: np.ndarray, qubits: tuple[int, ...], phases: list[Phase[Angle]]
) -> Iterator[Step[Angle]]:
    yield Fixed(qubits, vectors.conj().T)
    yield from phases
    yield Fixed(qubits, vectors)


def absorb_cx_pairs(steps: Iterable[Step[Tape]]) -> list[Step[Tape]]:
    """Rewrite each CX · phases · CX as phases alone: Z on the target becomes ZZ on the pair."""
    done: list[Step[Tape] | None] = []
    gates_on: dict[int, list[int]] = defaultdict(list)  # Where each qubit's fixed gates are in it.

    def closes_pair(cx: Fixed) -> bool:
        """Whether the last fixed gate on both its qubits is the same CX."""
        on_control, on_target = (gates_on[qubit] for qubit in cx.qubits)
        if not on_control or not on_target or on_control[-1] != on_target[-1]:
            return False
        last = done[on_target[-1]]
        return isinstance(last, Fixed) and last.name == "cx" and last.qubits == cx.qubits

    for step in steps:
        if isinstance(step, Phase):
            done.append(step)
        elif step.name == "cx" and closes_pair(step):
            control, target = step.qubits
            gates_on[control].pop()
            opening = gates_on[target].pop()
            done[opening] = None
            for k, between in enumerate(done[opening:], opening):
                if between is not None and target in between.qubits:
                    done[k] = between._replace(qubits=tuple({*between.qubits} ^ {control}))
        else:
            for qubit in step.qubits:
                gates_on[qubit].append(len(done))
            done.append(step)
    return [step for step in done if step is not None]


def connected(qubits: Iterable[int], gates: Iterable[Sequence[int]]) -> list[list[int]]:
    """The groups of qubits that some gates join, each sorted. A gate is given by its qubits."""
    group_of = {qubit: frozenset([qubit]) for qubit in qubits}
    for gate in {tuple(gate) for gate in gates if len(gate) > 1}:
        joined = frozenset().union(*(group_of[qubit] for qubit in gate))
        group_of.update(dict.fromkeys(joined, joined))
    return sorted(map(sorted, set(group_of.values())))


def independent_groups[S: OnQubits](
    qubits: Iterable[int], steps: Sequence[S]
) -> list[tuple[list[int], list[S]]]:
    """Each group of qubits that interact with no others, and its own steps."""
    groups = connected(qubits, (step.qubits for step in steps))
    index = {qubit: k for k, group in enumerate(groups) for qubit in group}
    steps_of: list[list[S]] = [[] for _ in groups]
    for step in steps:
        steps_of[index[step.qubits[0]]].append(step)
    return list(zip(groups, steps_of, strict=True))


def gather_blocks[S: OnQubits](
    steps: Iterable[S], width: int
) -> list[tuple[tuple[int, ...], list[S]]]:
    """Gather steps into blocks on at most ``width`` qubits, without changing their effect."""
    blocks: list[tuple[set[int], list[S]]] = []
    last_block: dict[int, int] = {}
    for step in steps:
        # The first block with room, from the last that holds any of the step's qubits.
        k = max(last_block.get(qubit, 0) for qubit in step.qubits)
        while k < len(blocks) and len(blocks[k][0].union(step.qubits)) > width:
            k += 1
        if k == len(blocks):
            blocks.append((set(), []))
        qubits, members = blocks[k]
        qubits.update(step.qubits)
        members.append(step)
        last_block.update(dict.fromkeys(step.qubits, k))
    return [(tuple(sorted(qubits)), members) for qubits, members in blocks]
