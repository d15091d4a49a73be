import numpy as np
import pytest
from scipy.linalg import sqrtm
from sklearn.metrics.pairwise import rbf_kernel

import qnb
from qnb.analysis.diagnostics import alignment, diagnose, geometric_difference, shots_needed

X = np.random.default_rng(0).random((40, 3))
y = np.where(X[:, 0] > 0.4, "high", "low")
QUANTUM = qnb.QuantumKernel(qnb.feature_map("z_zz", 3)).evaluate(X)
CLASSICAL = rbf_kernel(X, gamma=5)


def test_alignment_has_its_closed_forms():
    assert alignment(y == y[:, None], y) == pytest.approx(1)
    assert alignment(np.eye(40), y) == pytest.approx(1 / np.sqrt(39))
    assert alignment(np.ones((40, 40)), y) == 0


def test_alignment_equals_its_definition_on_three_classes():
    labels, centre = np.arange(40) % 3, np.eye(40) - 1 / 40
    a, b = centre @ QUANTUM @ centre, centre @ (labels == labels[:, None]) @ centre
    assert alignment(QUANTUM, labels) == pytest.approx(
        np.sum(a * b) / np.sqrt(np.sum(a * a) * np.sum(b * b))
    )


def test_geometric_difference_equals_the_papers_formula():
    root = sqrtm(QUANTUM)
    expected = np.sqrt(np.linalg.norm(root @ np.linalg.inv(CLASSICAL) @ root, 2))
    assert geometric_difference(2 * QUANTUM, 3 * CLASSICAL, 1e-12) == pytest.approx(expected)
    assert geometric_difference(CLASSICAL, CLASSICAL) == pytest.approx(1, abs=1e-3)
    assert np.isfinite(geometric_difference(QUANTUM, np.ones((40, 40))))


def test_the_shots_needed_give_the_promised_noise():
    circuit, pairs = qnb.feature_map("z_zz", 3), np.triu_indices(40, 1)
    options = {"shots": int(shots_needed(QUANTUM)), "mitigate": False, "random_state": 0}
    noise = (qnb.QuantumKernel(circuit, **options).evaluate(X) - QUANTUM)[pairs]
    assert QUANTUM[pairs].std() / noise.std() == pytest.approx(10, rel=0.1)
    assert shots_needed(np.eye(5)) == shots_needed(np.ones((5, 5))) == np.inf


def test_random_states_concentrate_as_theory_says():
    states = np.random.default_rng(0).normal(size=(200, 128)).view(complex)
    states /= np.linalg.norm(states, axis=1, keepdims=True)
    report = diagnose(abs(states.conj() @ states.T) ** 2, np.eye(200), np.arange(200) % 2)
    assert list(report[["mean_overlap", "spread"]]) == pytest.approx([1 / 64] * 2, rel=0.05)


def test_duplicate_rows_do_not_hide_concentration():
    rows = np.r_[0:40, 0:10]
    twice = diagnose(QUANTUM[rows][:, rows], CLASSICAL[rows][:, rows], y[rows])
    same = ["mean_overlap", "spread", "shots_needed"]
    assert np.allclose(twice[same], diagnose(QUANTUM, CLASSICAL, y)[same])


@pytest.mark.parametrize(
    ("quantum", "labels", "message"),
    [
        (X, y, "square"),
        (QUANTUM[:9, :9], y, "9 and 40 rows"),
        (QUANTUM * np.nan, y, "finite"),
        (QUANTUM, y[:9], "label for each"),
        (QUANTUM, np.zeros(40), "two classes"),
        (np.broadcast_to(1.0, (10**5, 10**5)), y, "4,096 rows"),
    ],
)
def test_bad_input_says_why(quantum, labels, message):
    with pytest.raises(ValueError, match=message):
        diagnose(quantum, CLASSICAL, labels)
