"""A unitary circuit as independent groups of qubits, each a statevector or else an MPS."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterExpression

from . import mps
from .expressions import Angle, Angles, Tape, record
from .lowering import Fixed, Phase, Step, absorb_cx_pairs, independent_groups, lower_circuit
from .statevector import PureGroup

_Z = np.diag([1.0, -1])
# One site of an operator whose bond carries a parity: it adds this site's bit, and leaves the bit.
_ADD_BIT = np.einsum("asb,st->astb", [np.eye(2), np.eye(2)[::-1]], np.eye(2))


class Program:
    """``groups`` has each group as a statevector, and ``cheapest`` as an MPS where that pays."""

    def __init__(self, circuit: QuantumCircuit, columns: Mapping[Parameter, int]) -> None:
        qubits = range(circuit.num_qubits)
        self.expressions: dict[Tape, ParameterExpression] = {}  # What each tape was recorded from.
        self.global_phase: list[Phase[Angle]] = []
        steps: list[Step[Tape]] = []
        for step in lower_circuit(circuit, qubits):
            if isinstance(step, Fixed):
                steps.append(step)
            elif step.qubits:
                tape = record(step.angle, columns)
                self.expressions[tape] = step.angle
                steps.append(Phase(step.qubits, step.weight, tape))
            else:
                self.global_phase.append(step)
        self.groups = [
            PureGroup(group_qubits, group_steps)
            for group_qubits, group_steps in independent_groups(qubits, absorb_cx_pairs(steps))
        ]
        self.widest = max(len(group.qubits) for group in self.groups)
        self.cheapest = [
            mps.cheaper(group, partial(as_mps, columns=len(columns))) for group in self.groups
        ]
        self.row_bytes = sum(group.row_bytes for group in self.cheapest)


def as_mps(group: PureGroup, columns: int) -> mps.MpsGroup:
    """The same group as a matrix-product state, in a circuit of ``columns`` parameters."""
    width = len(group.qubits)
    sites = mps.assign_sites(range(width), [step.qubits for step in group.steps])
    steps = [step._replace(qubits=tuple(sites[k] for k in step.qubits)) for step in group.steps]
    gates = [_gate(step) for step in steps]
    return mps.MpsGroup(
        qubits=group.qubits,
        sites={qubit: sites[k] for k, qubit in enumerate(group.qubits)},
        log_bond=_log_bond(steps, width),
        z=[_Z] * width,
        forwards=mps.Evolution([np.array([1, 0j])] * width, gates, columns),
    )


def _gate(step: Step[Tape]) -> mps.Gate:
    if isinstance(step, Fixed):
        return partial(_fixed_operator, mps.as_operator(step.matrix[None], step.qubits))
    return partial(_phase_operator, step)


def _fixed_operator(operator: mps.Operator, angles: Angles) -> mps.Operator:
    return operator


def _phase_operator(phase: Phase[Tape], angles: Angles) -> mps.Operator:
    """exp(iφZ…Z). The bond carries the parity to the last site, which applies exp(±iφ).

    Half of each tensor is then zero, which a contraction skips.
    """
    first, last = min(phase.qubits), max(phase.qubits)
    angle = np.atleast_1d(phase.weight * angles(phase.angle))
    by_parity = np.exp(1j * np.outer(angle, [1, -1]))
    operator = dict.fromkeys(phase.qubits, _ADD_BIT[None])
    operator[last] = (by_parity @ _ADD_BIT.reshape(-1, 2).T).reshape(-1, 2, 2, 2, 1)
    operator[first] = operator[first][:, :1]  # The parity starts even.
    return operator


def _log_bond(steps: list[Step[Tape]], width: int) -> float:
    """log₂ of a bound on the bond, for steps whose qubits are numbered by site.

    The two sides of a cut are entangled only through the bits that gates across it read on one
    side, so the side with fewer such bits bounds the bond. A phase reads one bit, the parity of
    its qubits on that side. A fixed gate reads each of its qubits there, and reads it again if it
    can flip it. A bit that is read twice with no flip between counts once.
    """
    flips = [0] * width  # How many gates so far could flip each site.
    # A bit is some (site, flips) pairs. Each maps to the sites round the cuts that it is read over.
    left_bits: dict[tuple, list[int]] = defaultdict(list)
    right_bits: dict[tuple, list[int]] = defaultdict(list)
    for step in steps:
        sites = sorted(step.qubits)
        before = tuple((site, flips[site]) for site in sites)
        if isinstance(step, Phase):
            for k in range(1, len(sites)):
                left_bits[before[:k]] += sites[k - 1 : k + 1]
                right_bits[before[k:]] += sites[k - 1 : k + 1]
            continue
        for site in _flipped(step):
            flips[site] += 1
        after = tuple((site, flips[site]) for site in sites)
        for site, count in {*before, *after}:
            bit = ((site, count),)
            left_bits[bit] += [site, sites[-1]]
            right_bits[bit] += [sites[0], site]
    from_left = mps.crossings(left_bits.values(), width)
    from_right = mps.crossings(right_bits.values(), width)
    shorter_side = np.minimum(range(1, width), range(width - 1, 0, -1))
    bits = np.minimum(from_left, from_right)
    return np.minimum(bits, shorter_side).max(initial=0)


def _flipped(gate: Fixed) -> list[int]:
    """The qubits whose bit a gate can change."""
    outputs, inputs = np.nonzero(gate.matrix)
    changed = np.bitwise_or.reduce(outputs ^ inputs)
    return [qubit for k, qubit in enumerate(gate.qubits) if changed >> k & 1]
