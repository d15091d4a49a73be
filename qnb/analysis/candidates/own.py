"""A user's own estimator, or own feature map, as a candidate."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit import ParameterVector
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from ... import settings
from ...models.circuits import own_map, resolve_parameters
from ...models.kernels.estimators import QuantumRegressor, QuantumSVC
from ...models.variational.classifier import VariationalClassifier
from ...refusals import listed
from ..audit import Audit
from ..fitting import seeded
from .candidate import Candidate, Record, Side
from .encoding import Encoding, Output

OWN_CIRCUIT = "kernel of your circuit"
TABLE_ENCODERS = ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
QUANTUM_MODELS = QuantumSVC, QuantumRegressor, VariationalClassifier


def own_model(
    name: str, model: BaseEstimator, checked: Audit, random_state: int | None = None
) -> Candidate:
    """A user's estimator, with its own settings.

    It gets the table as it is if it encodes tables itself. Otherwise it gets an array of the
    numbers in their own units, with missing values filled, and then any one-hot columns.
    """
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise ValueError(
            f"The model {name!r} must be an estimator with `fit` and `predict`, such as SVC(), "
            f"not {model!r}."
        )
    if isinstance(model, BaseEstimator):  # Some of qiskit-machine-learning's are not.
        is_wrong_kind = is_classifier if checked.continuous else is_regressor
        if is_wrong_kind(model):
            raise ValueError(f"The model {name!r} cannot predict this kind of target.")
        model = seeded(model, random_state or 0)
    return Candidate(
        name=name,
        encoding=Encoding(pixels=checked.pixels, plain=True, output=_input_of(model)),
        model=model,
        entry=Record(side_of(model), own=True),
        random_state=random_state,
    )


def _input_of(model: BaseEstimator) -> Output:
    if _has_part(model, TABLE_ENCODERS):
        return "table"
    if _has_part(model, QUANTUM_MODELS) and _has_part(model, QuantumCircuit):
        return "named columns"  # The circuit's parameters may be named after them.
    return "array"


def side_of(model: BaseEstimator) -> Side:
    """Any part from qiskit-machine-learning, or one of qnb's that runs a circuit, is quantum."""
    if isinstance(model, DummyClassifier | DummyRegressor):
        return "guess"
    modules = {kind.__module__ for part in parts_of(model) for kind in type(part).__mro__}
    from_qiskit = any(module.startswith("qiskit_machine_learning.") for module in modules)
    return "quantum" if from_qiskit or _has_part(model, QUANTUM_MODELS) else "classical"


def parts_of(model: object) -> list[object]:
    """An estimator, and every step, kernel and setting inside it, or in its grid of settings."""
    model = getattr(model, "__self__", model)  # A kernel may be given as its method.
    inner: Iterable[object] = ()
    if isinstance(model, list | tuple):
        inner = model
    elif isinstance(model, dict):
        inner = model.values()
    elif hasattr(model, "get_params") and not isinstance(model, type):
        inner = model.get_params(deep=False).values()
    return [model, *(part for item in inner for part in parts_of(item))]


def _has_part(model: BaseEstimator, kinds: type | tuple[type, ...]) -> bool:
    return any(isinstance(part, kinds) for part in parts_of(model))


def own_circuit(
    circuit: QuantumCircuit | str | os.PathLike, checked: Audit, width: int
) -> Candidate:
    """The kernel of a user's circuit, on a table that is encoded as ``width`` columns."""
    columns = list(checked.X)
    numeric = list(checked.X.select_dtypes("number"))
    if not isinstance(circuit, QuantumCircuit):
        circuit = read_circuit(circuit, columns)

    inputs = [parameter.name for parameter in resolve_parameters(circuit, None, columns)[0]]
    named = inputs if set(inputs) <= set(columns) else []
    text = [repr(column) for column in named if column not in numeric]
    if text:
        raise ValueError(f"The circuit reads {listed(text)}, but angles must be numbers, not text.")
    n_inputs = len(inputs)
    if not 2 <= n_inputs <= width:
        raise ValueError(
            f"The circuit has {n_inputs} inputs, and needs 2 to {width}: one a column."
        )

    if named:
        encoding = Encoding(qubits=n_inputs, plain=True, columns=tuple(named))
    elif n_inputs == len(columns) and numeric == columns and not checked.pixels:
        encoding = Encoding(qubits=n_inputs, plain=True)
    else:
        encoding = Encoding(qubits=n_inputs, pixels=checked.pixels)
    kernel = QuantumRegressor if checked.continuous else QuantumSVC
    model = kernel(own_map(circuit, n_inputs, named).circuit)
    return Candidate(name=OWN_CIRCUIT, encoding=encoding, model=model, entry=Record("quantum"))


def read_circuit(source: str | os.PathLike, columns: Collection[str] = ()) -> QuantumCircuit:
    """The one circuit in a QPY or OpenQASM 3 file. Parameters that name ``columns`` stay so."""
    path = settings.expanded(source)
    content = path.read_bytes()
    try:
        if content.startswith(b"QISKIT"):
            with path.open("rb") as file:
                (circuit,) = qpy.load(file)
        else:
            circuit = qasm3.loads(content.decode("utf-8-sig"))
    except Exception as error:  # The two readers' errors share no base class.
        raise ValueError(f"{path.name} is not one circuit in QPY or OpenQASM 3: {error}") from error
    # OpenQASM has no vectors of parameters, so θ[10] comes back as _θ_10_, which sorts before 2.
    vectors = defaultdict(list)
    for parameter in circuit.parameters:
        name = parameter.name
        match = re.fullmatch(r"_?(x)_?(\d+)_?", name) or re.fullmatch(r"_(.+)_(\d+)_", name)
        if match and name not in columns:
            vectors[match[1]].append((int(match[2]), name))
    for vector, members in vectors.items():
        names = [name for _, name in sorted(members)]
        circuit.assign_parameters(
            dict(zip(names, ParameterVector(vector, len(names)), strict=True)), inplace=True
        )
    return circuit
