"""The models that notebook 10 compares, and which of them suit a data set."""

import os
from dataclasses import replace

from qiskit import QuantumCircuit
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import RidgeCV

from ...models.kernels.estimators import QuantumRegressor, QuantumSVC, RbfRegressor, RbfSVC
from ...models.variational.classifier import VariationalClassifier
from ...refusals import Whole, check
from ..audit import Audit
from .candidate import Candidate, Record
from .encoding import PIXEL_COMPONENTS, Encoding
from .linear import RIDGE_ALPHAS, ParityLogistic, ParityRidge, TunedLogistic, binary_columns
from .measured import Results, measured_model
from .own import OWN_CIRCUIT, own_circuit

MAX_QUBITS = 10  # Each qubit more makes the simulation of a device four times as slow.
MAX_CHAIN = 110  # The chain kernel has a qubit for each column.
EXACT_ROWS = 5000  # With more rows, the kernels use landmarks.
LANDMARKS = 500
FOREST = {"min_samples_leaf": 2, "max_leaf_nodes": 2048}
BOOSTING = {"max_depth": 4, "subsample": 0.7, "max_features": 0.5}


def candidates(
    checked: Audit,
    *,
    qubits: int = 8,
    circuit: QuantumCircuit | str | os.PathLike | None = None,
    measured: Results | None = None,
    random_state: int = 0,
) -> dict[str, Candidate]:
    """The unfitted models for this data, by name. Past 5,000 rows the kernels use landmarks.

    ``circuit`` adds a kernel on your own feature map, or on that in a QPY or OpenQASM 3 file.
    Its inputs are x[0], x[1]…, which read the columns in order or else as many principal
    components, or parameters named after columns. Any others are trained.

    ``measured`` adds a kernel on results from any device: an array or a file, in the table's row
    order, with the Gram matrix of all the rows or a line of measured features for each.
    """
    qubits = check("qubits", qubits, Whole(2, MAX_QUBITS))
    models = catalogue(continuous=checked.continuous, qubits=qubits, pixels=checked.pixels)

    width, n_binary = _encoded_columns(checked)
    if width <= qubits:
        del models["RBF ridge, unreduced" if checked.continuous else "RBF SVM, unreduced"]
    if width <= qubits or width > MAX_CHAIN:
        del models["chain kernel"]
    if n_binary < max(3, min(width, 20) / 2):
        del models["parity regression"]
    if circuit is not None:
        models[OWN_CIRCUIT] = own_circuit(circuit, checked, width)
    if measured is not None:
        candidate = measured_model(measured, checked)
        models[candidate.name] = candidate

    landmarks = LANDMARKS if len(checked.y) > EXACT_ROWS else None
    return {name: configured(model, landmarks, random_state) for name, model in models.items()}


def catalogue(*, continuous: bool, qubits: int, pixels: bool) -> dict[str, Candidate]:
    """Every model for classes, or for a ``continuous`` target. A new model is one more line."""
    # qnb's own models scale their inputs, so they get the columns in their own units.
    unreduced = Encoding(pixels=pixels)
    reduced = Encoding(pixels=pixels, qubits=qubits)
    standardised = Encoding(pixels=pixels, standardise=not pixels)
    # A monotonic map changes no split of a tree, and keeps an outlier from exhausting float32.
    monotonic = replace(standardised, quantile_transform=True)
    quantum, classical, guess = Record("quantum"), Record("classical"), Record("guess")
    boosted = Record("classical", max_rows=20_000, weigh_rows=not continuous)

    kernel = QuantumRegressor if continuous else QuantumSVC
    table = [
        ("product kernel", reduced, kernel("z", reps="auto"), quantum),
        ("entangled kernel", reduced, kernel("z_zz", reps="auto"), quantum),
        ("projected kernel", reduced, kernel("z_zz", reps="auto", kernel="projected"), quantum),
        ("chain kernel", unreduced, kernel("z_zz", entanglement="linear"), quantum),
    ]
    if continuous:
        forest = RandomForestRegressor(max_features=0.5, **FOREST)
        boosting = GradientBoostingRegressor(**BOOSTING)
        table += [
            ("mean", monotonic, DummyRegressor(), guess),
            ("parity regression", unreduced, ParityRidge(), classical),
            ("ridge regression", standardised, RidgeCV(RIDGE_ALPHAS), classical),
            ("RBF ridge", reduced, RbfRegressor(), classical),
            ("RBF ridge, unreduced", unreduced, RbfRegressor(), classical),
        ]
    else:
        forest = RandomForestClassifier(**FOREST)
        boosting = GradientBoostingClassifier(init="zero", **BOOSTING)
        variational = VariationalClassifier(n_starts=2, max_iter=60)
        table += [
            ("variational circuit", reduced, variational, Record("quantum", max_rows=1000)),
            ("majority", monotonic, DummyClassifier(), guess),
            ("logistic regression", standardised, TunedLogistic(), classical),
            ("parity regression", unreduced, ParityLogistic(), classical),
            ("RBF SVM", reduced, RbfSVC(), classical),
            ("RBF SVM, unreduced", unreduced, RbfSVC(), classical),
        ]
    table += [
        ("random forest", monotonic, forest, classical),
        ("gradient boosting", monotonic, boosting, boosted),
    ]
    return {
        name: Candidate(name=name, encoding=encoding, model=model, entry=entry)
        for name, encoding, model, entry in table
    }


def configured(model: Candidate, landmarks: int | None, random_state: int | None) -> Candidate:
    """A copy that is seeded, weighs every class the same, and uses any landmarks."""
    model = replace(model, random_state=random_state)
    return model.with_options(
        class_weight="balanced", landmarks=landmarks, random_state=random_state
    )


def _encoded_columns(checked: Audit) -> tuple[int, int]:
    """How many columns an unreduced model sees, and how many of those are binary."""
    if checked.pixels:
        return PIXEL_COMPONENTS, 0
    sample = checked.X.iloc[:: 1 + len(checked.X) // 5000]
    matrix = Encoding().fit(sample)(sample)
    return matrix.shape[1], len(binary_columns(matrix))
