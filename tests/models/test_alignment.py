import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit_machine_learning.kernels.algorithms import QuantumKernelTrainer
from qiskit_machine_learning.optimizers import COBYLA
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge

import qnb
from qnb.analysis.diagnostics import alignment
from qnb.models.alignment import alignment_function
from qnb.models.kernels.gram import gaussian_with_gradient


def random_map(rng):
    width, values = rng.integers(1, 5), ParameterVector("v", 4)
    circuit = QuantumCircuit(width + 1)
    circuit.h(range(width))
    for k in range(12):
        a, b = values[k % 4], values[rng.integers(4)]
        angle = [a, a * b, (a - 2 * b).sin(), 3 * a + 1][rng.integers(4)]
        gate = rng.choice(["rx", "ry", "p", "rzz", "cry", "rxx"][: 6 if width > 1 else 3])
        getattr(circuit, gate)(angle, *rng.permutation(width)[: 1 + (len(gate) > 2)].tolist())
    circuit.ry(values[0] + values[1] + values[2] + values[3], width)
    return circuit


def slopes(function, values):
    steps = 1e-6 * np.eye(values.size).reshape(-1, *values.shape)
    found = [(function(values + step) - function(values - step)) / 2e-6 for step in steps]
    return np.reshape(found, values.shape)


@pytest.mark.parametrize("seed", range(10))
def test_gradients_match_finite_differences(seed):
    rng = np.random.default_rng(seed)
    circuit, values, y = random_map(rng), rng.normal(size=(7, 4)), np.arange(7) % 3
    kernel = qnb.QuantumKernel(circuit)
    value, gradient = alignment_function(circuit, y)(values)
    assert value == pytest.approx(alignment(kernel.evaluate(values), y))
    expected = slopes(lambda v: alignment(kernel.evaluate(v), y), values)
    np.testing.assert_allclose(gradient, expected, atol=1e-7)


def test_the_classical_gradient_matches_too():
    rng = np.random.default_rng(0)
    X, pulls = rng.normal(size=(5, 2)), rng.normal(size=(5, 5))
    expected = slopes(lambda v: np.sum(gaussian_with_gradient(v)[0] * pulls), X)
    np.testing.assert_allclose(gaussian_with_gradient(X)[1](pulls), expected, atol=1e-7)


@pytest.mark.parametrize("model", [qnb.QuantumSVC, qnb.RbfSVC])
def test_learned_scales_find_two_columns_among_eight(model):
    X = np.random.default_rng(0).uniform(-1, 1, (900, 8))
    y = np.hypot(X[:, 2], X[:, 5]) > 0.8
    learned = model(scale="learn").fit(X[:300], y[:300])
    two = model().fit(X[:300, [2, 5]], y[:300]).score(X[300:, [2, 5]], y[300:])
    assert learned.score(X[300:], y[300:]) > two - 0.02
    assert set(np.argsort(learned.scale_)[-2:]) == {2, 5}
    again = model(scale=list(learned.scale_), C=learned.C_).fit(X[:300], y[:300])
    assert again.score(X[:300], y[:300]) == learned.score(X[:300], y[:300])


def weighted_map():
    x, w, circuit = ParameterVector("x", 2), ParameterVector("a", 2), QuantumCircuit(1)
    circuit.ry(w[0] * x[0] + w[1] * x[1], 0)
    X = np.random.default_rng(0).uniform(-1, 1, (160, 2))
    return circuit, w, X, np.cos(3 * X[:, 0] - 2 * X[:, 1]) > 0


def test_other_parameters_are_trained():
    circuit, _, X, y = weighted_map()
    model = qnb.QuantumSVC(circuit, scale=None).fit(X[:80], y[:80])
    assert model.weights_[0] / model.weights_[1] == pytest.approx(-1.5, abs=0.2)
    assert model.score(X[80:], y[80:]) > 0.9
    assert model.with_backend("aer", 256).score(X[80:90], y[80:90]) > 0.7


def test_the_kernel_works_in_other_libraries():
    circuit, w, X, y = weighted_map()
    kernel = qnb.QuantumKernel(circuit, training_parameters=w)
    trainer = QuantumKernelTrainer(kernel, optimizer=COBYLA(40), initial_point=[2, -1])
    a, b = trainer.fit(X[:60], y[:60]).optimal_point
    assert a / b == pytest.approx(-1.5, abs=0.3)
    gram = np.cos(np.subtract.outer(*[X @ [a, b]] * 2) / 2) ** 2
    np.testing.assert_allclose(kernel.evaluate(X), gram, atol=1e-12)
    y = y.astype(float)
    ridges = KernelRidge(kernel=kernel).fit(X, y), KernelRidge(kernel="precomputed").fit(gram, y)
    np.testing.assert_allclose(ridges[0].predict(X[:9]), ridges[1].predict(gram[:9]))
    np.testing.assert_allclose(
        KernelPCA(2, kernel=kernel).fit(X).eigenvalues_,
        KernelPCA(2, kernel="precomputed").fit(gram).eigenvalues_,
    )


@pytest.mark.parametrize(
    "labels", [np.arange(30) % 3, np.arange(30) % 3 * 5 - 5, np.arange(30) % 10 + 1]
)
@pytest.mark.parametrize("dtype", [int, float, np.float32, object])
def test_class_labels_align_equally_in_any_dtype(labels, dtype):
    circuit, X = qnb.feature_map("z", 2), np.random.default_rng(0).random((30, 2))
    gram, centring = qnb.QuantumKernel(circuit).evaluate(X), np.eye(30) - 1 / 30
    kernel, target = (centring @ m @ centring for m in (gram, labels == labels[:, None]))
    expected = np.vdot(kernel, target) / np.linalg.norm(kernel) / np.linalg.norm(target)
    assert alignment(gram, labels.astype(dtype)) == pytest.approx(expected)
    assert alignment_function(circuit, labels.astype(dtype))(X)[0] == pytest.approx(expected)


@pytest.mark.parametrize("y", [np.arange(30.0), np.arange(30) % 3 / 2, np.arange(30.0) % 15 * 7])
def test_other_floats_are_a_regression_target(y):
    assert alignment(np.outer(y, y), y) == pytest.approx(1)


@pytest.mark.parametrize("label", [np.nan, np.inf, None])
def test_a_missing_label_raises(label):
    with pytest.raises(ValueError, match="y needs a label"):
        alignment_function(qnb.feature_map("z", 2), [0, 1, label])
