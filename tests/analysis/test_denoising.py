import numpy as np
import pytest
from qiskit.quantum_info import DensityMatrix, Kraus, random_density_matrix, random_statevector

import qnb
from qnb.analysis import denoising
from qnb.models.qaoa import MaxCut

PHASES = np.arange(16) * np.pi / 8


def test_bit_flips_agree_with_qiskit_and_draws_average_to_them():
    state = random_density_matrix(8, seed=0)
    flip, expected = Kraus([np.sqrt(0.8) * np.eye(2), np.sqrt(0.2) * np.eye(2)[::-1]]), state
    for qubit in range(3):
        expected = expected.evolve(flip, [qubit])
    np.testing.assert_allclose(denoising.bit_flips(state.data[None], 0.2)[0], expected)
    draws = denoising.bit_flips(state.data[None].repeat(4000, 0), 0.2, np.random.default_rng(0))
    np.testing.assert_allclose(draws.mean(axis=0), expected, atol=0.005)
    with pytest.raises(ValueError, match="from 0 to 1"):
        denoising.bit_flips(draws, 20)


def test_depolarised_states_match_the_backend():
    circuit = MaxCut(np.random.default_rng(0).normal(size=(3, 3))).circuit([0.5, 0.4])
    np.testing.assert_allclose(
        denoising.depolarised(circuit, 0)[0], DensityMatrix(circuit), atol=1e-10
    )
    expected = qnb.backend("depolarizing:0.05").probabilities(circuit)[0]
    np.testing.assert_allclose(denoising.depolarised(circuit, 0.05)[0].diagonal(), expected)


def test_pure_states_and_overlaps_agree_with_qiskit():
    a, b = random_statevector(4, seed=0), random_statevector(4, seed=1)
    np.testing.assert_allclose(denoising.pure(a)[0], DensityMatrix(a))
    overlap = denoising.overlaps(denoising.pure(a), denoising.pure(b))
    assert overlap == pytest.approx(abs(a.inner(b)) ** 2)


def test_ghz_controls_have_their_closed_forms():
    clean = denoising.ghz_states(3, PHASES)
    assert denoising.best_constant(clean) == pytest.approx(0.5)
    noisy = denoising.overlaps(denoising.bit_flips(clean, 0.2), clean)
    assert noisy.mean() == pytest.approx(0.8**3 + 0.2**3 / 2)
    assert denoising.ghz_bound(3, 0.2) == pytest.approx(1 - (3 * 0.2**2 * 0.8 + 0.2**3) / 2)


@pytest.mark.parametrize(("m", "rate"), [(2, 0.2), (3, 0.9)])
def test_the_bound_is_met_for_ties_and_for_likely_flips(m, rate):
    clean = denoising.ghz_states(m, PHASES)
    net = qnb.QuantumAutoencoder((m, 1, m), starts=1, random_state=0)
    net.fit(denoising.bit_flips(clean, rate), clean)
    assert net.fidelity_ == pytest.approx(denoising.ghz_bound(m, rate), abs=1e-4)


def test_the_bottleneck_caps_a_four_qubit_target():
    vector = random_statevector(16, seed=0).data
    net = qnb.QuantumAutoencoder((1, 4), random_state=0)
    net.fit(denoising.pure([1, 0]), denoising.pure(vector))
    assert net.fidelity_ == pytest.approx(denoising.bottleneck_bound(vector), abs=1e-4)
    assert net.fidelity_ < 0.99
