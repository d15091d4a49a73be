import numpy as np
import pytest
from qiskit_machine_learning.optimizers import SPSA
from qiskit_machine_learning.utils import algorithm_globals

from qnb.models.spsa import spsa


def test_fixed_rates_match_qiskit_machine_learning():
    def compute_cost(x):
        return np.sin(x) @ np.arange(4)

    algorithm_globals.random_seed = int(np.random.default_rng(0).integers(2**31))
    expected = SPSA(30, learning_rate=0.02, perturbation=0.05).minimize(compute_cost, np.ones(4))
    actual = spsa(compute_cost, np.ones(4), np.random.default_rng(0), steps=30, fixed=(0.02, 0.05))
    np.testing.assert_allclose(actual.x, expected.x)


@pytest.mark.parametrize("factor", [1e-6, 1, 1e6])
def test_converges_from_a_steep_start_at_any_scale_of_the_cost(factor):
    def compute_cost(x):
        return factor * np.cosh(3 * (x - 1)).sum()

    result = spsa(compute_cost, np.full(5, -1.5), np.random.default_rng(0), steps=300)
    np.testing.assert_allclose(result.x, 1, atol=0.05)


def test_constant_cost_leaves_the_start_unchanged():
    assert spsa(lambda x: 1.0, np.ones(3), np.random.default_rng(0)).x.tolist() == [1, 1, 1]
