"""Every two options together, on an easy task, come close to the plain model's score."""

import pickle
from itertools import combinations, product

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from sklearn.metrics import accuracy_score, r2_score

import qnb
from qnb.analysis.prediction import scorers

TOLERANCE = 0.05  # In accuracy or R².
EITHER = False, True
# The first value of each is the plain model's.
KERNEL_OPTIONS = {
    "regression": EITHER,
    "kernel": ("fidelity", "projected", "rbf"),
    "circuit": ("named", "own", "own with weights"),
    "scale": ("auto", 0.3, "learn"),
    "fixed_penalty": EITHER,
    "landmarks": (None, 20),
    "measurement": ("auto", "pairs", "states"),
    "backend": ("exact", "shots", "noisy", "packed"),
    "plan": EITHER,
    "moved": (None, "shots", "noisy"),
    "weights": EITHER,
    "groups": EITHER,
    "pickled": EITHER,
    "saved": EITHER,
}
ONLY_QUANTUM = "circuit", "measurement", "backend", "plan", "moved"
VARIATIONAL_OPTIONS = {
    "circuit": ("mixing", "general", "own"),
    "optimizer": ("lbfgs", "cobyla", "spsa"),
    "scale": ("auto", 2.0, None),
    "train_scales": (True, False),
    "classes": (2, 3),
    "class_weight": (None, "balanced"),
    "backend": ("exact", "shots", "noisy", "packed"),
    "moved": (None, "noisy"),
    "weights": EITHER,
    "groups": EITHER,
    "pickled": EITHER,
    "saved": EITHER,
}
BACKENDS = {
    "exact": {"backend": "ideal"},
    "shots": {"backend": "ideal", "shots": 4096},
    "noisy": {"backend": "fake_manila", "shots": 4096},
    "packed": {"backend": qnb.backend("fake_manila", copies=2), "shots": 4096},
}


def can_be_asked(case):
    """The RBF models have no quantum parameters, and the projected kernel no ``measurement``."""
    lacks = {"rbf": ONLY_QUANTUM, "projected": ["measurement"]}.get(case.get("kernel"), [])
    return all(case[name] == KERNEL_OPTIONS[name][0] for name in lacks if name in case)


def covering(options, seed=0):
    """A few cases, in which each value of each option meets each value of every other."""
    rng = np.random.default_rng(seed)
    values = [(name, value) for name in options for value in options[name]]
    pairs = [pair for pair in combinations(values, 2) if len(dict(pair)) == 2]
    unmet = [frozenset(pair) for pair in pairs if can_be_asked(dict(pair))]
    cases = []
    while unmet:
        case = dict(unmet[0])
        for name in rng.permutation([name for name in options if name not in case]).tolist():
            grown = filter(can_be_asked, [case | {name: value} for value in options[name]])
            case = max(grown, key=lambda each: sum(map(set(each.items()).issuperset, unmet)))
        cases.append({name: case[name] for name in options})
        unmet = [pair for pair in unmet if not pair <= case.items()]
    return cases


def task(rows, seed, classes):
    """A smooth target of two features, or else classes with a gap between them."""
    rng = np.random.default_rng(seed)
    X = rng.random((4 * rows, 2))
    if not classes:
        return X[:rows], np.sin(2 * X[:rows, 0]) + X[:rows, 1]
    level = classes * (0.8 * X[:, 0] + 0.2 * X[:, 1])
    clear = abs(level % 1 - 0.5) < 0.25
    return X[clear][:rows], level[clear][:rows].astype(int)


def own_circuit(with_weights):
    v, w, circuit = ParameterVector("v", 2), ParameterVector("w", 3), QuantumCircuit(2)
    for qubit in 0, 1:
        circuit.ry(2 * v[qubit] + (w[qubit] if with_weights else 0.7), qubit)
    circuit.cz(0, 1)
    circuit.ry(w[2] if with_weights else 0.3, 0)
    return circuit


def kernel_model(case):
    options = {"scale": case["scale"], "landmarks": case["landmarks"]}
    if case["fixed_penalty"]:
        size = 1 / 60 if case["weights"] else 1  # A fixed penalty is weighed against the weights.
        options |= {"alpha": 1e-3 * size} if case["regression"] else {"C": 100 / size}
    if case["kernel"] == "rbf":
        return (qnb.RbfRegressor if case["regression"] else qnb.RbfSVC)(**options)
    if case["circuit"] != "named":
        options["feature_map"] = own_circuit(case["circuit"] == "own with weights")
    return (qnb.QuantumRegressor if case["regression"] else qnb.QuantumSVC)(
        kernel=case["kernel"],
        measurement=case["measurement"],
        device_seconds=4000 if case["plan"] else None,
        **BACKENDS[case["backend"]],
        **options,
    )


def variational_model(case):
    options = {name: case[name] for name in ("optimizer", "scale", "train_scales", "class_weight")}
    circuit = case["circuit"]
    if circuit == "own":
        circuit = own_circuit(with_weights=True)
        circuit.measure_all()
    return qnb.VariationalClassifier(circuit, **options, **BACKENDS[case["backend"]])


def score_of(model, case, classes, seed=0):
    """Fit it, put it through what the case asks for, and test it."""
    X, y = task(60, seed, classes)
    weights = groups = None
    if case["weights"]:  # They sum to about 1, and a tenth of the rows are wrong and hardly count.
        weights = np.random.default_rng(seed).uniform(0.5, 1.5, len(y)) / len(y)
        weights[:6] /= 1e4
        y[:6] = (y[:6] + 1) % classes if classes else y[:6] + 3
    if case["groups"]:
        groups = [f"Ward-{k % 12}" for k in range(len(y))]
    model.set_params(random_state=seed).fit(X, y, groups=groups, sample_weight=weights)
    if case["moved"]:
        model = model.with_backend(**BACKENDS[case["moved"]])
    if case["pickled"]:
        stored = pickle.dumps(model)
        assert b"Ward-" not in stored
        model = pickle.loads(stored)

    X, y = task(100, seed + 1000, classes)
    if not case["saved"]:
        return model.score(X, y)
    scores = scorers.scores(scorers.export(model), X)
    if not classes:
        return r2_score(y, scores)
    return accuracy_score(y, scores.argmax(axis=1) if classes > 2 else scores > 0)


def label(case):
    return ",".join(name if value is True else str(value) for name, value in case.items() if value)


@pytest.mark.parametrize("options", [KERNEL_OPTIONS, VARIATIONAL_OPTIONS])
def test_the_cases_hold_every_pair(options):
    cases = covering(options)
    for first, second in combinations(options, 2):
        met = {(case[first], case[second]) for case in cases}
        for pair in set(product(options[first], options[second])) - met:
            assert not can_be_asked(dict(zip((first, second), pair, strict=True)))


@pytest.fixture(scope="module")
def plain():
    """The scores of the default models."""
    nothing = dict.fromkeys(["weights", "groups", "moved", "pickled", "saved"])
    return {
        "regressor": score_of(qnb.QuantumRegressor(), nothing, classes=0),
        "classifier": score_of(qnb.QuantumSVC(), nothing, classes=2),
        "variational": score_of(qnb.VariationalClassifier(), nothing, classes=3),
    }


@pytest.mark.parametrize("case", covering(KERNEL_OPTIONS) + covering(KERNEL_OPTIONS, 1), ids=label)
def test_a_kernel_model(case, plain):
    score = score_of(kernel_model(case), case, classes=0 if case["regression"] else 2)
    assert score >= plain["regressor" if case["regression"] else "classifier"] - TOLERANCE


@pytest.mark.parametrize("case", covering(VARIATIONAL_OPTIONS), ids=label)
def test_a_variational_classifier(case, plain):
    model = variational_model(case)
    if case["saved"] and case["circuit"] != "mixing":
        with pytest.raises(ValueError, match="Only circuit='mixing' can"):
            score_of(model, case, case["classes"])
    else:
        assert score_of(model, case, case["classes"]) >= plain["variational"] - TOLERANCE


def test_the_projected_kernel_refuses_a_measurement():
    with pytest.raises(ValueError, match="`measurement` is for the fidelity kernel"):
        qnb.QuantumSVC(kernel="projected", measurement="states").fit(*task(20, 0, 2))
