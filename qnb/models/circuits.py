"""Feature maps, and the circuits of the variational classifier."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction, Parameter, ParameterVector, ParameterVectorElement
from qiskit.circuit.library import pauli_feature_map

from ..execution.backend import check_order, matching_columns, sort_by_number
from ..refusals import Whole, check
from ..simulator.frozen import Frozen
from ..simulator.rewriting import hold_columns, is_amplitude_encoding, offset_amplitudes

MAPS = ("x", "y", "z", "x_zz", "y_zz", "z_zz")
ANSATZES = ("general", "paper10", "paper11")
ENTANGLEMENTS = ("full", "linear", "reverse_linear", "circular", "pairwise", "sca")
MAX_ENTANGLED_FEATURES = 200
AUTO_ENTANGLED_FEATURES = Whole(2, 10)  # The widths at which the "auto" map entangles.
# The trained weights of Monzón-Verona et al., for `paper10` and for `paper11`.
PUBLISHED_WEIGHTS = {
    "PD_NOPD": (
        *(-1.36465941, 0.72901008, 0.46274449, -0.22550087, 0.71628267),
        *(-5.0369175, 0.25267942, 3.20192607, 2.22427876, 2.87675972),
    ),
    "PD_BREAK": (
        *(-0.45369495, 3.01307608, 0.34955593, -0.42861045, -3.038998, -5.66827399),
        *(1.69208433, 6.0084911, 5.83775323, 2.25658061, 1.55460149),
    ),
}


def feature_map(
    name: str, n_features: int, *, reps: int | None = None, entanglement: str = "full"
) -> QuantumCircuit:
    """Qiskit's Pauli feature map ``x``, ``y``, ``z``, ``x_zz``, ``y_zz`` or ``z_zz``.

    It has a qubit for each feature, and the ``_zz`` maps entangle them. ``reps`` is 1 by default,
    and 2 for ``x``, which encodes nothing in one.
    """
    check("feature map", name, *MAPS)
    n_features = check("n_features", n_features, Whole(1))
    reps = check("reps", reps, Whole(1), None)
    check("entanglement", entanglement, *ENTANGLEMENTS)
    if reps is None:
        reps = _usual_reps(name)
    entangles = name.endswith("_zz")
    if entangles and n_features not in Whole(2, MAX_ENTANGLED_FEATURES):
        raise ValueError(
            f"The {name!r} map entangles 2 to {MAX_ENTANGLED_FEATURES} features, not "
            f"{n_features} feature(s). The {name[0]!r} map takes any number."
        )
    if not entangles and entanglement != "full":
        raise ValueError(
            f"The {name!r} map entangles nothing, so entanglement={entanglement!r} cannot apply. "
            f"Did you mean the '{name}_zz' map?"
        )
    paulis = name.upper().split("_")
    label = f"{name!r} map with reps={reps}"
    return pauli_feature_map(n_features, reps, entanglement, paulis=paulis, name=label)


def _usual_reps(name: str) -> int:
    return 2 if name == "x" else 1


@lru_cache(maxsize=64)
def frozen_map(name: str, n_features: int, reps: int | None, entanglement: str) -> Frozen:
    """A feature map that every fit shares, so that it is analysed once."""
    return Frozen(feature_map(name, n_features, reps=reps, entanglement=entanglement))


def feature_maps(
    choice: str | QuantumCircuit,
    n_features: int,
    columns: Sequence[str],
    *,
    reps: int | str | None,
    entanglement: str | None,
) -> tuple[str | QuantumCircuit, dict[int, Frozen]]:
    """An estimator's map, with "auto" settled, and its circuit at each number of repetitions."""
    check("feature_map", choice, "auto", *MAPS, QuantumCircuit)
    reps = check("reps", reps, Whole(1), "auto", None)
    if isinstance(choice, QuantumCircuit):
        if reps not in (None, 1) or entanglement not in (None, "full"):
            raise ValueError(
                "reps and entanglement shape a named map. Build them into your own circuit."
            )
        return choice, {1: own_map(choice, n_features, columns)}

    name = choice
    if choice == "auto":
        name = "z_zz" if entanglement or n_features in AUTO_ENTANGLED_FEATURES else "z"
        reps = reps or "auto"
    # The kernel of "x" is constant with one repetition, and that of "y" with two.
    if reps == "auto" and name not in ("x", "y"):
        counts = [1, 2]
    elif reps is None or isinstance(reps, str):
        counts = [_usual_reps(name)]
    else:
        counts = [reps]
    return name, {n: frozen_map(name, n_features, n, entanglement or "full") for n in counts}


def resolve_parameters(
    circuit: QuantumCircuit, n_features: int | None, columns: Sequence[str] = ()
) -> tuple[list[Parameter], list[Parameter]]:
    """Split a circuit's parameters into inputs, in column order, and trainable weights.

    The inputs are given by the first rule that applies:

    1. The parameters that have the names in ``columns``.
    2. All the parameters, if there are ``n_features`` of them.
    3. The parameters ``x[0]``, ``x[1]``, and so on.
    4. The only ``ParameterVector`` of length ``n_features``.

    With ``n_features=None`` the circuit sets the input count: rule 1 also accepts a subset of two
    or more columns, and rule 3 precedes rule 2. The weights are in Qiskit's order, except that
    names which differ only in their numbers are in numerical order.
    """
    by_name = {parameter.name: parameter for parameter in circuit.parameters}
    names = sort_by_number(tuple(by_name))
    named = [column for column in columns if column in by_name]
    indexed = [name for name in names if name.startswith("x[")]
    reads_subset = n_features is None and len(named) >= 2 and set(indexed) <= set(named)
    if n_features is None:
        n_features = len(indexed) or len(names)

    if reads_subset or (named and len(named) == len(columns)):
        inputs = named
    elif len(indexed) == n_features:
        inputs = indexed
    elif len(names) == n_features:
        # A partial match of the column names, or an ambiguous order, is an error.
        matching_columns(columns if len(columns) == n_features else (), names)
        check_order(list(by_name), columns)
        inputs = list(names)
    elif indexed or not (inputs := _find_vector_names(circuit, n_features)):
        raise ValueError(
            f"X has {n_features} columns, but the circuit has {len(names)} parameters, of which "
            f"{len(indexed)} are inputs: those named x[0], x[1] and so on, or as X's columns are, "
            f"or else the only ParameterVector of length {n_features}."
        )
    weights = [name for name in names if name not in inputs]
    return [by_name[name] for name in inputs], [by_name[name] for name in weights]


def _find_vector_names(circuit: QuantumCircuit, length: int) -> list[str]:
    """Return the element names of the only vector of ``length``, or [] if it is not unique."""
    vectors: dict[str | None, list[str]] = {}  # Parameters outside any vector are under None.
    for parameter in circuit.parameters:
        vector = parameter.vector.name if isinstance(parameter, ParameterVectorElement) else None
        vectors.setdefault(vector, []).append(parameter.name)
    matches = [vector for vector, names in vectors.items() if len(names) == length]
    if len(matches) != 1 or matches == [None]:
        return []
    return vectors[matches[0]]


def own_map(circuit: QuantumCircuit, width: int, columns: Sequence[str]) -> Frozen:
    """A user's feature map, whose parameters are in the columns' order, and then any weights."""
    inputs, weights = resolve_parameters(circuit, width, columns)
    names = tuple(parameter.name for parameter in inputs + weights)
    if inputs + weights != list(circuit.parameters) or sort_by_number(names) != names:
        # Rename them, so that Qiskit sorts them this way. In one step, the names could collide.
        interim = ParameterVector("renamed", len(names))
        circuit = circuit.assign_parameters(dict(zip(inputs + weights, interim, strict=True)))
        renamed = [*ParameterVector("x", len(inputs)), *ParameterVector("θ", len(weights))]
        circuit = circuit.assign_parameters(renamed)
    return Frozen(offset_amplitudes(circuit))


def encodes_amplitudes(circuit: QuantumCircuit) -> bool:
    """Whether it holds amplitude encoding, whose angles are too intricate to differentiate."""
    for item in circuit.data:
        operation = item.operation
        appended = operation.definition if type(operation) is Instruction else None
        if is_amplitude_encoding(operation) or (appended and encodes_amplitudes(appended)):
            return True
    return False


def unentangled(circuit: Frozen) -> Frozen | None:
    """A feature map without its gates on two qubits or more, or None if it has none."""
    gates = circuit.gates("x")
    if not gates.num_nonlocal_gates():
        return None
    product = gates.copy_empty_like()
    for item in gates.data:
        if len(item.qubits) == 1:
            product.append(item)
    hold_columns(product, gates.parameters)
    return Frozen(product)


def mixing_circuit(reps: int) -> QuantumCircuit:
    """Two qubits and ``reps`` layers of rotations, with a parameter for each one's whole angle."""
    angles = iter(ParameterVector("a", 4 * reps - 2))
    circuit = QuantumCircuit(2, name="mixing")
    for layer in range(reps):
        if layer:
            circuit.cz(0, 1)
        for qubit in 0, 1:
            if layer:
                circuit.rz(next(angles), qubit)
            circuit.ry(next(angles), qubit)
    return circuit


def variational_circuit(name: str, n_features: int = 2, *, reps: int = 2) -> QuantumCircuit:
    """A classifier's circuit, with inputs ``x`` and weights ``θ``.

    ``paper10`` and ``paper11`` are the two-feature circuits of Monzón-Verona et al., with 10 and
    11 weights. ``general`` takes any number of features on two to four qubits: each layer rotates
    every qubit by a feature plus a weight, and the features are read ``reps`` times over.
    """
    check("circuit", name, *ANSATZES)
    n_features = check("n_features", n_features, Whole(1))
    reps = check("reps", reps, Whole(1))
    if name == "general":
        return _general(n_features, reps)
    if n_features != 2:
        raise ValueError(f"The {name!r} circuit takes 2 features, not {n_features} feature(s).")
    x = ParameterVector("x", 2)
    if name == "paper10":
        theta = ParameterVector("θ", 10)
        gain = 2
        joint = 2 * (np.pi - 0.49609634 * x[0]) * (np.pi - 1.06324998 * x[1])
    else:
        theta = ParameterVector("θ", 11)
        gain = 1
        joint = theta[10] * x[0] * x[1]
    circuit = QuantumCircuit(2, name=name)
    circuit.h([0, 1])
    circuit.p(gain * x[0], 0)
    circuit.p(gain * x[1], 1)
    circuit.cx(0, 1)
    circuit.p(joint, 1)
    circuit.cx(0, 1)
    for layer in range(5):
        circuit.ry(theta[2 * layer], 0)
        circuit.ry(theta[2 * layer + 1], 1)
        if name == "paper11" or layer != 2:  # `paper10` has no CX after its third layer.
            circuit.cx(0, 1)
    return circuit


def _general(n_features: int, reps: int) -> QuantumCircuit:
    width = min(max(n_features, 2), 4)
    layers = math.ceil(n_features * reps / width)
    inputs = cycle(ParameterVector("x", n_features))
    weights = iter(ParameterVector("θ", width * (2 * layers + 1)))
    circuit = QuantumCircuit(width, name="general")
    for _ in range(layers):
        for qubit in range(width):
            circuit.ry(next(inputs) + next(weights), qubit)
            circuit.rz(next(weights), qubit)
        for qubit in range(width - 1):
            circuit.cz(qubit, qubit + 1)
    for qubit in range(width):
        circuit.ry(next(weights), qubit)
    return circuit
