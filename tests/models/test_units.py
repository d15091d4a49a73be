"""The units of amplitudes and of weights, and blanks, in every kind of model."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import real_amplitudes
from qiskit.quantum_info import Statevector
from qiskit_machine_learning.circuit.library import raw_feature_vector
from sklearn.base import clone
from sklearn.datasets import make_moons

import qnb

X = np.random.default_rng(0).normal(size=(40, 4))
y = (X[:, 0] * X[:, 1] > 0).astype(int)
ANSATZ = real_amplitudes(2)


def amplitudes_and_weights(how):
    circuit = QuantumCircuit(2)
    if how == "append":
        circuit.append(raw_feature_vector(4), [0, 1])
    else:
        circuit.compose(raw_feature_vector(4), inplace=True)
    return circuit.compose(ANSATZ)


@pytest.mark.parametrize("how, unit", [("compose", 1e-12), ("compose", 1e12), ("append", 1)])
def test_a_variational_classifier_trains_on_amplitudes(how, unit):
    model = qnb.VariationalClassifier(amplitudes_and_weights(how), scale=None, n_starts=2)
    model.fit(X * unit, y)
    trained = ANSATZ.assign_parameters(model.weights_)
    states = [Statevector(row / np.linalg.norm(row)).evolve(trained) for row in X]
    even = [state.probabilities()[[0, 3]].sum() for state in states]
    np.testing.assert_allclose(model.predict_proba(X * unit)[:, 0], even, atol=1e-6)
    assert model.loss_ < model.loss_history_[0]


@pytest.mark.parametrize("how", ["compose", "append"])
def test_a_variational_classifier_reads_a_row_of_zeros_as_equal_amplitudes(how):
    model = qnb.VariationalClassifier(amplitudes_and_weights(how), scale=None, n_starts=1)
    model.fit(np.r_[X, np.zeros((1, 4))], [*y, 0])
    np.testing.assert_allclose(*model.predict_proba([[0, 0, 0, 0], [1, 1, 1, 1]]), atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        qnb.QuantumSVC(raw_feature_vector(4), scale="learn"),
        qnb.QuantumRegressor(amplitudes_and_weights("append")),
    ],
)
def test_a_kernel_of_amplitudes_refuses_training(model):
    with pytest.raises(ValueError, match="amplitude encoding cannot be trained"):
        model.fit(X, y)


@pytest.mark.parametrize(
    "model", [qnb.QuantumSVC(), qnb.VariationalClassifier(n_starts=1, max_iter=10)]
)
def test_a_common_factor_of_the_class_weights_does_not_matter(model):
    rows, labels = make_moons(60, noise=0.25, random_state=0)
    models = [clone(model).set_params(class_weight={0: u, 1: 2 * u}) for u in (1, 2**-10)]
    scores = [each.fit(rows, labels).decision_function(rows) for each in models]
    np.testing.assert_allclose(*scores, atol=1e-6)


def test_a_blank_in_a_list_of_text_labels_is_no_class():
    with pytest.raises(ValueError, match="1 blank"):
        qnb.RbfSVC().fit(X[:5], ["a", "b", "a", "b", np.nan])
