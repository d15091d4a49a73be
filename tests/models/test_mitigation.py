import numpy as np
import pytest

from qnb.models import mitigation


def valid_gram(rng):
    points = rng.random((20, 2))
    return np.exp(-3 * ((points[:, None] - points) ** 2).sum(axis=2))


def test_depolarising_noise_is_undone_exactly():
    rng = np.random.default_rng(0)
    gram, contrast = valid_gram(rng), rng.uniform(0.7, 0.9, 20)
    kept = np.outer(contrast, contrast)
    noisy = kept * gram + (1 - kept) / 8
    found = mitigation.contrast(noisy.diagonal(), 3, None, "device")
    np.testing.assert_allclose(mitigation.rescale(noisy, found[:, None], found, 3), gram)


@pytest.mark.parametrize("seed", range(5))
def test_repair_keeps_a_valid_matrix_and_moves_a_noisy_one_nearer(seed):
    rng = np.random.default_rng(seed)
    gram = valid_gram(rng)
    np.testing.assert_array_equal(mitigation.repair(gram), gram)
    noisy = gram + rng.normal(0, 0.05, gram.shape)
    repaired = mitigation.repair(noisy)
    np.testing.assert_array_equal(repaired, repaired.T)
    assert np.linalg.eigvalsh(repaired).min() > -1e-10
    assert np.linalg.norm(repaired - gram) < np.linalg.norm(noisy - gram)
