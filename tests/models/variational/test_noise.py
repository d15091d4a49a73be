import numpy as np
import pytest
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError
from sklearn.datasets import make_moons

import qnb
from qnb.models.mitigation import NoSignalError

X, y = make_moons(80, noise=0.1, random_state=0)


@pytest.fixture(scope="module")
def model():
    return qnb.VariationalClassifier(n_starts=1, random_state=0).fit(X, y)


@pytest.mark.parametrize("optimizer", ["lbfgs", "cobyla", "spsa"])
@pytest.mark.parametrize("shots", [None, 4096])
@pytest.mark.parametrize("scale", ["auto", None])
def test_fit_raises_on_pure_noise(optimizer, shots, scale):
    options = {"optimizer": optimizer, "shots": shots, "scale": scale, "max_iter": 15}
    with pytest.raises(NoSignalError, match=r"depolarizing:0\.5"):
        qnb.VariationalClassifier(backend="depolarizing:0.5", random_state=0, **options).fit(X, y)


def test_with_backend_raises_on_pure_noise(model):
    with pytest.raises(NoSignalError):
        model.with_backend("depolarizing:0.5", shots=1024)


@pytest.mark.parametrize("backend", ["depolarizing:0.02", "fake_manila", "runtime:fake_manila"])
@pytest.mark.parametrize("shots", [1, 1024])
def test_usable_backend_never_raises(model, backend, shots):
    moved = model.with_backend(backend, shots)
    assert moved.score(X, y) > 0.6
    assert moved.predict(X[:1]).shape == (1,)


def test_uninformative_model_is_not_blamed_on_the_backend():
    model = qnb.VariationalClassifier(backend="fake_manila", shots=64, random_state=0)
    assert model.fit(X, np.arange(80) % 2).predict(X).shape == (80,)


@pytest.mark.parametrize("outcome_probabilities", [[0.5, 0.5], [0.95, 0.05]])
def test_predict_raises_if_a_sampler_ignores_the_state(model, outcome_probabilities):
    noise_model = NoiseModel()
    noise_model.add_all_qubit_readout_error(ReadoutError([outcome_probabilities] * 2))
    with pytest.raises(NoSignalError):
        model.with_backend(AerSimulator(noise_model=noise_model), shots=256).predict(X[:10])
