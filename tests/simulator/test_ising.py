import numpy as np
import pytest
from scipy.optimize import approx_fprime

from qnb.simulator import ising


@pytest.mark.parametrize(("n", "depth"), [(2, 1), (3, 2), (6, 3)])
def test_the_gradient_agrees_with_finite_differences(n, depth):
    rng = np.random.default_rng(n)
    J, angles = np.triu(rng.normal(size=(n, n)), 1), rng.normal(size=2 * depth)
    J = np.ascontiguousarray(J + J.T)
    H = ising.energies(J)
    energy, gradient = ising.energy_and_gradient(J, H, angles)
    assert energy == pytest.approx(H @ abs(ising.state(J, angles)) ** 2)
    slopes = approx_fprime(angles, lambda x: ising.energy(J, H, x))
    np.testing.assert_allclose(gradient, slopes, atol=1e-5)


def test_one_edge_has_the_closed_form():
    J = np.array([[0, 0.7], [0.7, 0]])
    energy = ising.energy(J, ising.energies(J), np.array([0.4, 0.25]))
    assert energy == pytest.approx(0.7 * np.sin(4 * 0.25) * np.sin(2 * 0.7 * 0.4))
