import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import real_amplitudes, z_feature_map
from qiskit.quantum_info import Statevector
from qiskit_machine_learning.utils import algorithm_globals
from sklearn.datasets import load_iris, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

import qnb
from qnb.data.discharge import PAIRS, paper_split
from qnb.models.circuits import PUBLISHED_WEIGHTS
from tests.circuits import states_by_qiskit

X, y = make_moons(80, noise=0.1, random_state=0)


@parametrize_with_checks([qnb.VariationalClassifier(n_starts=2, max_iter=15)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "circuit", ["general", "paper11", z_feature_map(2).compose(real_amplitudes(2))]
)
def test_probabilities_are_the_parities_of_the_trained_circuit(circuit):
    model = qnb.VariationalClassifier(circuit, n_starts=2).fit(X, y)
    angles = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    even = (abs(states_by_qiskit(model.circuit_, angles[:5])[:, [0, 3]]) ** 2).sum(axis=1)
    np.testing.assert_allclose(model.predict_proba(X[:5])[:, 0], even, atol=1e-10)
    assert model.loss_ == pytest.approx(log_loss(y, model.predict_proba(X)))
    assert model.loss_ == pytest.approx(model.loss_function(X, y)(model.weights_))
    assert (np.diff(model.loss_history_) <= 0).all()
    assert (model.input_scales_ != 1).all()


@pytest.mark.parametrize("optimizer", ["cobyla", "spsa"])
@pytest.mark.parametrize("shots", [None, 256])
def test_gradient_free_training_lowers_the_loss_and_repeats(optimizer, shots):
    before = algorithm_globals.random
    options = {"optimizer": optimizer, "shots": shots, "max_iter": 50, "random_state": 0}
    first, again = (qnb.VariationalClassifier(**options).fit(X, y) for _ in "12")
    assert first.loss_ < min(0.6, first.loss_history_[0])
    assert first.loss_history_ == again.loss_history_
    assert algorithm_globals.random is before


def test_cobyla_trains_on_the_backends_counts_and_lbfgs_does_not():
    backend, calls = qnb.backend("aer"), []
    counts = backend._counts
    backend._counts = lambda *a: calls.append(a[2]) or counts(*a)
    options = {"backend": backend, "shots": 32, "max_iter": 15, "n_starts": 1}
    qnb.VariationalClassifier("paper10", **options).fit(X[:6], y[:6])
    assert calls == []
    qnb.VariationalClassifier("paper10", optimizer="cobyla", **options).fit(X[:6], y[:6])
    assert calls == [32] * 15


@pytest.mark.parametrize("backend", ["aer", "fake_brisbane", "runtime:fake_manila"])
def test_a_simulated_fit_predicts_on_another_backend(backend):
    model = qnb.VariationalClassifier(n_starts=2, random_state=0).fit(X, y)
    there = model.with_backend(backend, shots=1024).predict_proba(X[:8])
    assert 1e-6 < abs(there - model.predict_proba(X[:8])).max() < 0.15


def test_with_many_rows_the_winning_start_is_trained_on_them_all():
    rows, labels = make_moons(2500, noise=0.1, random_state=0)
    model = qnb.VariationalClassifier(n_starts=3).fit(rows, labels)
    assert model.loss_ == pytest.approx(log_loss(labels, model.predict_proba(rows)))
    assert model.score(X, y) > 0.9


def test_inputs_are_matched_by_number_outside_a_vector():
    x, circuit = [Parameter(f"x[{k}]") for k in range(12)], QuantumCircuit(1)
    circuit.ry(x[2] + Parameter("w"), 0)
    circuit.rz(sum(x) - x[2], 0)
    rows = np.random.default_rng(0).random((60, 12))
    labels = rows[:, 2] > 0.5
    assert qnb.VariationalClassifier(circuit).fit(rows, labels).score(rows, labels) > 0.95


def test_three_class_iris():
    iris = load_iris()
    labels = iris.target_names[iris.target]
    predicted = (
        qnb.VariationalClassifier().fit(iris.data[::2], labels[::2]).predict(iris.data[1::2])
    )
    assert (predicted == labels[1::2]).mean() >= 0.9
    assert set(predicted) == set(labels)


@pytest.mark.parametrize(
    ("pair", "circuit", "accuracies"),
    [("PD_NOPD", "paper10", (0.8932, 0.9253)), ("PD_BREAK", "paper11", (0.9278, 0.9118))],
)
def test_the_published_weights_give_their_accuracies(real_data, pair, circuit, accuracies):
    train, test, labels, truth = paper_split(qnb.load(pair), 2)
    fixed = {"initial_weights": PUBLISHED_WEIGHTS[pair], "max_iter": 0}
    model = qnb.VariationalClassifier(circuit, scale=None, train_scales=False, **fixed).fit(
        train, labels
    )
    assert (round(model.score(train, labels), 4), round(model.score(test, truth), 4)) == accuracies


def test_defaults_on_the_papers_splits(real_data):
    splits = [paper_split(qnb.load(pair), 2) for pair in PAIRS]
    assert (
        np.mean([qnb.VariationalClassifier().fit(a, c).score(b, d) for a, b, c, d in splits])
        >= 0.96
    )


@pytest.mark.parametrize("width", [4, 10])
def test_the_default_fits_a_plane(width):
    rng = np.random.default_rng(width)
    X = rng.uniform(-1, 1, (600, width))
    y = X @ rng.normal(size=width) > 0
    assert qnb.VariationalClassifier().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.94


@pytest.mark.parametrize("optimizer", ["lbfgs", "cobyla", "spsa"])
def test_the_callback_hears_each_step(optimizer):
    X, heard = np.random.default_rng(0).normal(size=(30, 2)), []
    options = {"optimizer": optimizer, "max_iter": 20, "n_starts": 1}
    model = qnb.VariationalClassifier(callback=lambda *step: heard.append(step), **options)
    model.fit(X, X[:, 0] > 0)
    assert [loss for _, loss in heard] == model.loss_history_[-len(heard) :]
    weights, loss = heard[-1]
    assert model.loss_function(X, X[:, 0] > 0)(weights) == pytest.approx(loss, abs=0.1)


def test_reps_is_refused_where_it_cannot_apply():
    with pytest.raises(ValueError, match="reps"):
        qnb.VariationalClassifier("paper11", reps=3).fit(np.eye(2), [0, 1])


def test_numbered_weights_bind_in_numerical_order():
    inputs, weights = ParameterVector("x", 2), [Parameter(f"w{k}") for k in range(11)]
    circuit = QuantumCircuit(1)
    for k, weight in enumerate(weights):
        circuit.rx(inputs[k % 2], 0)
        circuit.ry(weight, 0)
    values = np.linspace(0.1, 2, 11)
    model = qnb.VariationalClassifier(circuit, initial_weights=values, max_iter=0, scale=None)
    bound = circuit.assign_parameters({inputs: X[0], **dict(zip(weights, values, strict=True))})
    expected = Statevector(bound).probabilities()
    np.testing.assert_allclose(model.fit(X, y).predict_proba(X[:1])[0], expected)


@pytest.mark.parametrize("optimizer", ["lbfgs", "cobyla", "spsa"])
@pytest.mark.parametrize("step_count", [1, 5])
def test_stop_iteration_keeps_a_picklable_fit(optimizer, step_count):
    steps = []

    def stop_early(weights, loss):
        steps.append(weights)
        if len(steps) == step_count:
            raise StopIteration

    model = qnb.VariationalClassifier(optimizer=optimizer, n_starts=1, callback=stop_early)
    model.fit(X, y)
    assert len(steps) == step_count
    assert any(np.array_equal(model.weights_, weights) for weights in steps)
    assert model.loss_ == pytest.approx(log_loss(y, model.predict_proba(X)))
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(restored.predict_proba(X), model.predict_proba(X))
    assert model.callback is model.with_backend("ideal").callback is stop_early


@pytest.mark.parametrize(("before", "after"), [(2, 3), (3, 2), (3, 4)])
def test_initial_weights_for_another_class_count_raise(before, after):
    weights = qnb.VariationalClassifier(max_iter=0).fit(X, np.arange(80) % before).weights_
    with pytest.raises(ValueError, match=f"initial_weights must have shape .* {after} classes"):
        qnb.VariationalClassifier(initial_weights=weights).fit(X, np.arange(80) % after)


@pytest.mark.parametrize("options", [{}, {"train_scales": False}, {"circuit": "paper11"}])
def test_each_class_circuit_reproduces_its_probability(options):
    rows, labels = np.exp(3 * X), np.digitize(X[:, 0], [0, 1])
    model = qnb.VariationalClassifier(n_starts=1, max_iter=10, **options).fit(rows, labels)
    states = [
        states_by_qiskit(circuit, model.scale_inputs(rows[:4])) for circuit in model.circuits_
    ]
    even = (np.abs(states)[:, :, [0, 3]] ** 2).sum(axis=2).T
    expected = even / even.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(rows[:4]), expected, atol=1e-8)


def test_third_positional_argument_raises():
    with pytest.raises(TypeError):
        qnb.VariationalClassifier().fit(X, y, np.ones(80))


def test_failed_fit_leaves_the_previous_model_or_none():
    model = qnb.VariationalClassifier(max_iter=5, callback=lambda *step: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    expected = model.set_params(callback=None).fit(X, y).predict_proba(X)
    with pytest.raises(ValueError, match="max_iter"):
        model.set_params(max_iter=-1).fit(np.c_[X, X], np.arange(80) % 3)
    np.testing.assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("optimizer", ["lbfgs", "cobyla", "spsa"])
def test_whole_floats_and_numpy_booleans_are_accepted(optimizer):
    counts = {"max_iter": 15, "n_starts": 2, "reps": 1, "shots": 64, "random_state": 3}
    floats = {name: float(count) for name, count in counts.items()}
    expected = qnb.VariationalClassifier(optimizer=optimizer, train_scales=False, **counts)
    actual = qnb.VariationalClassifier(optimizer=optimizer, train_scales=np.False_, **floats)
    np.testing.assert_array_equal(*(m.fit(X, y).predict_proba(X) for m in (actual, expected)))


def test_callback_that_raises_when_pickled_is_omitted():
    class Callback:
        def __call__(self, weights, loss):
            pass

        def __reduce__(self):
            raise RuntimeError("As multiprocessing.Queue does.")

    model = qnb.VariationalClassifier(max_iter=2, callback=Callback()).fit(X, y)
    assert model.with_backend("ideal", 100).callback is model.callback
    assert pickle.loads(pickle.dumps(model)).callback is None
