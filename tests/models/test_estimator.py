"""A fitted model is a value."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import qnb

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2))
y = X[:, 0] + rng.normal(0, 0.5, 60) > 0
NOISY = [
    qnb.QuantumSVC(shots=64),
    qnb.QuantumSVC(backend="fake_manila"),
    qnb.QuantumSVC(backend="depolarizing:0.1", shots=64),
    qnb.QuantumSVC(kernel="projected", shots=64),
    qnb.QuantumSVC(landmarks=8, shots=64),
    qnb.QuantumSVC(backend="aer", shots=32, scale=0.3, C=1),
    qnb.VariationalClassifier(shots=16, max_iter=10),
    qnb.VariationalClassifier(backend="aer", shots=16, max_iter=10),
]


@pytest.mark.parametrize("model", NOISY, ids=str)
def test_a_score_does_not_depend_on_the_batch(model):
    model = clone(model).fit(X[:12], y[:12])
    whole, rows = model.decision_function(X[:24]), np.random.default_rng(1).permutation(24)
    for part in rows, rows[:5], rows[:1], np.arange(12), np.r_[20, 20]:
        np.testing.assert_allclose(model.decision_function(X[part]), whole[part], atol=1e-9)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).decision_function(X[:24]), whole)


@pytest.mark.parametrize("circuit", ["auto", "general", "paper11"])
@pytest.mark.parametrize("labels", [y, np.arange(60) % 3], ids=["two", "three"])
def test_weights_restore_a_variational_model(circuit, labels):
    model = qnb.VariationalClassifier(circuit, max_iter=15, n_starts=1).fit(X, labels)
    again = qnb.VariationalClassifier(circuit, initial_weights=model.weights_.tolist(), max_iter=0)
    np.testing.assert_allclose(again.fit(X, labels).predict_proba(X), model.predict_proba(X))
    assert again.loss_ == pytest.approx(model.loss_)


@pytest.mark.parametrize("model", [qnb.QuantumSVC, qnb.RbfSVC, qnb.VariationalClassifier])
def test_a_pickle_holds_no_raw_row_index_or_group_name(model):
    table = pd.DataFrame(X, [f"Patient-{k}" for k in range(60)])
    stored = pickle.dumps(model().fit(table, y, groups=[f"Ward-{k % 9}" for k in range(60)]))
    assert b"Patient-" not in stored and b"Ward-" not in stored
    assert sum(value.tobytes() in stored for value in X.ravel()) <= 4  # The columns' ends.


def test_threads_share_a_kernel():
    kernel = qnb.QuantumKernel(qnb.feature_map("z_zz", 2), backend="fake_manila")
    rows = np.random.default_rng(0).uniform(0, 1, (120, 8, 2))
    others = [rows[k - 1] if k % 2 else None for k in range(120)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(kernel.evaluate, rows, others))
    in_turn = list(map(kernel.evaluate, rows, others, strict=True))
    np.testing.assert_allclose(together, in_turn, atol=1e-9)
