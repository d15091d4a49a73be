"""Seeded random circuits, with nested instructions and arbitrary parameter expressions."""

import operator

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping

GATES = [
    gate
    for name, gate in sorted(get_standard_gate_name_mapping().items())
    if name not in ("measure", "reset", "delay") and gate.num_qubits
]


def random_expression(rng, x, depth=3):
    """An expression that is defined wherever the parameters are real."""
    if depth == 0 or rng.random() < 0.2:
        return x[rng.integers(len(x))]
    a, b = random_expression(rng, x, depth - 1), random_expression(rng, x, depth - 1)
    number = float(rng.uniform(0.5, 2))
    binary = [operator.add, operator.sub, operator.mul][rng.integers(3)]
    choices = [
        lambda: binary(a, b),
        lambda: binary(a, number),
        lambda: binary(number, a),
        lambda: a / (2 + b.sin()),
        lambda: number / (2 + a.cos()),
        lambda: a / number,
        lambda: (2 + a.sin()) ** b.cos(),
        lambda: number ** a.sin(),
        lambda: a**2,
        lambda: -a.arctan(),
        lambda: (a.sin() / 2).arcsin() - (b.cos() / 2).arccos(),
        lambda: (2 + a.sin()).log() * b.sin().exp(),
        lambda: a.sin().tan(),
    ]
    return choices[rng.integers(len(choices))]()


def random_circuit(rng, width, gates=20, x=None, nested=True):
    x = x or ParameterVector("x", 3)
    circuit = QuantumCircuit(width, global_phase=rng.random())
    for k, parameter in enumerate(x):
        circuit.ry(parameter, k % width)
    fitting = [gate for gate in GATES if gate.num_qubits <= width]
    for _ in range(gates):
        if nested and rng.random() < 0.1:
            gate = random_circuit(rng, min(width, 2), 3, x, nested=False).to_gate()
        else:
            gate = fitting[rng.integers(len(fitting))]
            if gate.params:
                angles = [
                    random_expression(rng, x) if rng.random() < 0.7 else rng.normal()
                    for _ in gate.params
                ]
                gate = gate.base_class(*angles)
        circuit.append(gate, rng.permutation(width)[: gate.num_qubits].tolist())
    return circuit


def states_by_qiskit(circuit, values):
    from qiskit.quantum_info import Statevector

    return np.array([Statevector(circuit.assign_parameters(row)).data for row in values])


def gram_by_qiskit(circuit, X, Y):
    return abs(states_by_qiskit(circuit, X) @ states_by_qiskit(circuit, Y).conj().T) ** 2
