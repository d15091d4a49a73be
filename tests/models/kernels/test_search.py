"""The search chooses the preprocessing and the feature map's width by cross-validation."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit_aer.noise import NoiseModel, depolarizing_error
from sklearn.linear_model import LinearRegression

import qnb
from qnb.analysis.prediction import scorers

REGRESSORS = [qnb.QuantumRegressor, qnb.RbfRegressor]
CLASSIFIERS = [qnb.QuantumSVC, qnb.RbfSVC]


def fit_and_score(model, X, y, train_size=120):
    return model.fit(X[:train_size], y[:train_size]).score(X[train_size:], y[train_size:])


def make_sine(cycle_count, seed=0):
    X = np.random.default_rng(seed).random((400, 1))
    return X, np.sin(2 * np.pi * cycle_count * X[:, 0])


@pytest.mark.parametrize("estimator", REGRESSORS)
@pytest.mark.parametrize("scale", ["auto", "learn"])
@pytest.mark.parametrize("distribution", ["lognormal", "left tail", "gamma"])
def test_regressor_fits_linear_target_on_skewed_columns(distribution, scale, estimator):
    rng = np.random.default_rng(5)
    X = {
        "lognormal": rng.lognormal(size=(600, 3)),
        "left tail": 50 - rng.lognormal(size=(600, 3)),
        "gamma": rng.gamma(0.3, size=(600, 3)),
    }[distribution]
    y = X @ [2, -1, 3] + 0.3 * rng.normal(size=600)
    expected = fit_and_score(LinearRegression(), X, y)
    assert fit_and_score(estimator(scale=scale), X, y) > expected - 0.05


@pytest.mark.parametrize("estimator", REGRESSORS)
def test_regressor_keeps_quantile_transform_for_logarithmic_target(estimator):
    normal = np.random.default_rng(0).normal(size=(600, 3))
    assert fit_and_score(estimator(), np.exp(1.5 * normal), normal.sum(axis=1)) > 0.9


@pytest.mark.parametrize("estimator", REGRESSORS)
@pytest.mark.parametrize("seed", range(4))
def test_regressor_does_not_diverge_on_saturating_noiseless_target(estimator, seed):
    X = np.random.default_rng(seed).lognormal(sigma=0.7, size=(1000, 2))
    model = estimator()
    assert fit_and_score(model, X, np.tanh(X).sum(axis=1)) > 0.9
    np.testing.assert_allclose(model.predict([[1e6, 1], [1, 1e6]]), 1 + np.tanh(1), atol=0.5)


@pytest.mark.parametrize("estimator", CLASSIFIERS + REGRESSORS)
@pytest.mark.parametrize("binary_values", [(0, 1), (-3.5, 20)])
def test_binary_noise_columns_do_not_hide_continuous_signal(estimator, binary_values):
    rng = np.random.default_rng(1)
    signal = rng.normal(size=(500, 2))
    X = np.c_[rng.choice(binary_values, (500, 14)), signal]
    radius = np.hypot(*signal.T)
    assert (
        fit_and_score(estimator(), X, radius > 1.2 if estimator in CLASSIFIERS else radius) > 0.85
    )


def test_quantum_and_rbf_searches_have_equal_preprocessing_candidates():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(sigma=2, size=60), rng.integers(2, size=60)]
    quantum, rbf = (
        estimator().fit(X, X[:, 0] > 1).cv_results_[["quantile_transform", "binary_weight"]]
        for estimator in CLASSIFIERS
    )
    candidates = set(quantum.itertuples(index=False))
    assert len(candidates) == 6 and candidates == set(rbf.itertuples(index=False))


def test_ordinary_columns_have_one_preprocessing_candidate():
    X = np.random.default_rng(0).normal(size=(60, 3))
    results = qnb.RbfSVC().fit(X, X[:, 0] > 0).cv_results_
    assert not results["quantile_transform"].any() and (results["binary_weight"] == 1).all()


@pytest.mark.parametrize("cycle_count", [2, 4, 8])
def test_auto_map_fits_sine_on_one_feature(cycle_count):
    assert fit_and_score(qnb.QuantumRegressor(), *make_sine(cycle_count)) > 0.98


@pytest.mark.parametrize("feature_count", [3, 4])
def test_auto_map_matches_rbf_on_sine_of_one_of_several_features(feature_count):
    X = np.random.default_rng(1).random((600, feature_count))
    y = np.cos(3 * np.pi * X[:, 1]) + X[:, 0]
    quantum, rbf = (fit_and_score(estimator(), X, y, 200) for estimator in REGRESSORS)
    assert quantum > rbf - 0.05


@pytest.mark.parametrize("feature_count", [5, 7])
def test_auto_map_matches_rbf_on_radial_peak(feature_count):
    X = np.random.default_rng(2).uniform(-1, 1, (700, feature_count))
    y = np.exp(-1.5 * np.sum(X**2, axis=1))
    quantum, rbf = (fit_and_score(estimator(), X, y, 250) for estimator in REGRESSORS)
    assert quantum > rbf - 0.05


def test_auto_map_separates_concentric_rings():
    rng = np.random.default_rng(0)
    ring = rng.integers(6, size=500)
    points = (1 + ring + 0.1 * rng.normal(size=500)) * np.exp(2j * np.pi * rng.random(500))
    X = np.c_[points.real, points.imag]
    assert fit_and_score(qnb.QuantumSVC(), X, ring % 2, train_size=300) > 0.9


def test_replicated_map_is_not_kept_without_clear_gain():
    rng = np.random.default_rng(0)
    for _ in range(5):
        X = rng.normal(size=(100, 2))
        model = qnb.QuantumSVC().fit(X, X.sum(axis=1) + rng.normal(size=100) > 0)
        assert model.feature_map_ == "z_zz"


def test_replicated_map_has_the_closed_form_kernel_and_is_saved():
    X, y = make_sine(4)
    model = qnb.QuantumRegressor().fit(X[:100], y[:100])
    angles, qubit_count = model.angles_, model.feature_map_.num_qubits
    expected = np.cos(angles - angles.T) ** (2 * qubit_count)
    assert qubit_count > 1
    np.testing.assert_allclose(model.kernel_.evaluate(angles), expected, atol=1e-12)
    saved_scores = scorers.scores(scorers.export(model), X[100:])
    np.testing.assert_allclose(saved_scores[:, 0], model.predict(X[100:]), atol=1e-6)


def test_replicated_map_stays_within_the_backend_width():
    X, y = make_sine(3)
    model = qnb.QuantumRegressor(random_state=0).fit(X[:100], y[:100])
    assert model.feature_map_.num_qubits > 5
    moved = model.with_backend("fake_manila")
    refitted = model.set_params(backend="fake_manila").fit(X[:100], y[:100])
    for narrow in moved, refitted:
        assert narrow.feature_map_.num_qubits == 4 and narrow.score(X[100:], y[100:]) > 0.9


@pytest.mark.parametrize("options", [{"layout": [3]}, {"copies": 20}], ids=str)
def test_model_with_replicated_map_moves_to_backend_of_fixed_width(options):
    X, y = make_sine(2)
    model = qnb.QuantumRegressor(random_state=0).fit(X[:60], y[:60])
    assert model.feature_map_.num_qubits > 1
    moved = model.with_backend(qnb.backend("fake_fez", **options), 1024)
    assert moved.feature_map_ == "z" and np.isfinite(moved.predict(X[60:65])).all()


def test_replicated_map_uses_no_qubit_that_a_noise_model_omits():
    noise_model = NoiseModel()
    for qubit in range(5):
        noise_model.add_quantum_error(depolarizing_error(0.01, 1), "sx", [qubit])
    X, y = make_sine(3)
    model = qnb.QuantumRegressor(backend=noise_model).fit(X[:60], y[:60])
    assert model.feature_map_.num_qubits == 4


@pytest.mark.parametrize("options", [{"shots": 1024}, {"backend": "depolarizing:0.01"}], ids=str)
def test_learned_scales_compete_with_auto_under_noise(options):
    X = np.random.default_rng(4).random((400, 4))
    y = np.cos(4 * X[:, 0] * X[:, 1]) + X[:, 2] + 0.5 * X[:, 3]
    options = {"shots": 4096, "random_state": 0} | options
    learned, auto = (qnb.QuantumRegressor("z", scale=s, **options) for s in ("learn", "auto"))
    expected = fit_and_score(auto, X, y)
    assert fit_and_score(learned, X, y) > expected - 0.03
    assert learned.scale_.shape == (4,)
    exact = qnb.QuantumRegressor("z", scale="learn", random_state=0).fit(X[:120], y[:120])
    assert exact.with_backend(auto.backend, auto.shots).score(X[120:], y[120:]) > expected - 0.03


def test_plan_keeps_the_weights_trained_for_the_chosen_preprocessing():
    inputs, weights = ParameterVector("x", 2), ParameterVector("w", 2)
    circuit = QuantumCircuit(2)
    for qubit in range(2):
        circuit.ry(weights[qubit] * inputs[qubit], qubit)
    X = np.random.default_rng(0).lognormal(sigma=1.5, size=(50, 2))
    model = qnb.QuantumRegressor(circuit, device_seconds=600, random_state=0).fit(X, X.sum(axis=1))
    bound = circuit.assign_parameters(dict(zip(weights, model.weights_, strict=True)))
    np.testing.assert_allclose(
        qnb.QuantumKernel(model.kernel_.feature_map).evaluate(model.angles_),
        qnb.QuantumKernel(bound).evaluate(model.angles_),
        atol=1e-12,
    )
