from itertools import product

import numpy as np
import pytest
from qiskit.circuit.library import qaoa_ansatz
from qiskit.quantum_info import Statevector
from scipy.sparse import csr_array

from qnb.models.qaoa import OPTIMIZERS, MaxCut, kmeans_cut, top_cut


def lopsided(seed, n=6):
    rng = np.random.default_rng(seed)
    return rng.normal(2, 1, (n, 3)), rng.lognormal(0, 1, n), rng.normal(2, 0.2, 3)


def cuts(n):
    """Every real cut, with the last point on the False side."""
    return [np.array([*bits, False]) for bits in product([False, True], repeat=n - 1) if any(bits)]


def test_the_papers_example_peaks_at_01011():
    J = np.zeros((5, 5))
    J[0, 1:] = -9887.5, 5135.7, -1855.3, -15242.2
    J[1, 2:] = -20656.1, 7462.0, 61305.0
    J[2, 3:] = -3875.9, -31842.8
    J[3, 4] = 11503.2
    problem = MaxCut(J, normalise=False)
    assert problem.best_cut().tolist() == [True, False, True, False, False]
    assert problem.energies().max() == pytest.approx(168765.7)
    state = Statevector.from_label("01011"[::-1])
    assert state.expectation_value(problem.hamiltonian()) == pytest.approx(168765.7)
    scaled = MaxCut(J)
    assert (top_cut(abs(scaled.state(scaled.optimise())) ** 2) == problem.best_cut()).all()


@pytest.mark.parametrize("seed", range(8))
def test_cuts_agree_with_brute_force(seed):
    points, weights, centre = lopsided(seed)

    def energy(cut):
        pulls = (weights * np.where(cut, -1, 1))[:, None] * (points - centre)
        return np.triu(pulls @ pulls.T, 1).sum()

    def cost(cut):
        means = [np.average(points[side], axis=0, weights=weights[side]) for side in (~cut, cut)]
        return weights @ ((points - np.array(means)[cut.astype(int)]) ** 2).sum(axis=1)

    problem = MaxCut.from_coreset(points, weights, centre, normalise=False)
    expected = [energy(np.array(bits[::-1])) for bits in product([False, True], repeat=6)]
    np.testing.assert_allclose(problem.energies(), expected)
    np.testing.assert_allclose(problem.hamiltonian().to_matrix().diagonal(), expected)
    np.testing.assert_array_equal(problem.best_cut(), max(cuts(6), key=energy))
    np.testing.assert_array_equal(kmeans_cut(points, weights), min(cuts(6), key=cost))


@pytest.mark.parametrize(("n", "depth"), [(2, 1), (3, 3), (5, 2), (9, 2)])
def test_the_fast_state_is_qiskits(n, depth):
    problem = MaxCut.from_coreset(*lopsided(n, n))
    angles = np.random.default_rng(n).uniform(-2, 2, 2 * depth)
    ansatz = qaoa_ansatz(problem.hamiltonian(), reps=depth)  # takes the βs first
    for circuit in problem.circuit(angles), ansatz.assign_parameters(np.roll(angles, depth)):
        np.testing.assert_allclose(problem.state(angles), Statevector(circuit), atol=1e-10, rtol=0)


def test_normalising_gives_unit_spread_in_any_units():
    points, weights, centre = lopsided(0)
    problem = MaxCut.from_coreset(points, weights, centre)
    assert problem.energies().std() == pytest.approx(1)
    huge = MaxCut.from_coreset(points * 1e100, weights, centre * 1e100)
    np.testing.assert_array_equal(huge.couplings, problem.couplings)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_optimiser_reaches_the_best_of_a_grid(optimizer):
    problem = MaxCut.from_coreset(*lopsided(1))

    def energy(angles):
        return problem.energies() @ abs(problem.state(angles)) ** 2

    grid = max(map(energy, product(np.linspace(0, 1.5, 30), np.linspace(-0.8, 0.8, 30))))
    assert energy(problem.optimise(optimizer=optimizer, random_state=0)) > grid - 0.01
    assert energy(problem.optimise(3, optimizer=optimizer, random_state=0)) > grid


def test_an_all_equal_string_is_never_the_cut():
    assert MaxCut(np.ones((4, 4))).best_cut().any()
    assert MaxCut(np.zeros((3, 3))).best_cut().any()
    assert top_cut(np.array([0.9, 0, 0, 0, 0, 0.1, 0, 0])).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MaxCut(np.ones((21, 21))), "2 to 20"),
        (lambda: MaxCut.from_coreset(np.ones((10**6, 1)), np.ones(10**6), 0), "2 to 20"),
        (lambda: MaxCut.from_coreset([1, 2, 5], [1, 1, 1], 2), "a row for each point"),
        (lambda: MaxCut.from_coreset(np.eye(3), [1], 0), "a number for each"),
        (lambda: MaxCut(np.ones((2, 3))), "square"),
        (lambda: MaxCut(np.ones((2, 2))).state([0.1]), "a γ for each layer"),
        (lambda: MaxCut(np.ones((2, 2))).optimise(optimizer="adan"), "Did you mean 'adam'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def make_adjacency(seed, minimum_weight=1):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.uniform(minimum_weight, 9, (6, 6)) * (rng.random((6, 6)) < 0.7), 1)
    return upper + upper.T


@pytest.mark.parametrize("convert", [np.asarray, np.triu, np.tril, csr_array])
@pytest.mark.parametrize("minimum_weight", [1, -9])
@pytest.mark.parametrize("seed", range(4))
def test_from_adjacency_agrees_with_brute_force(seed, minimum_weight, convert):
    adjacency = make_adjacency(seed, minimum_weight)

    def compute_cut_weight(cut):
        return adjacency[np.not_equal.outer(cut, cut)].sum() / 2

    problem = MaxCut.from_adjacency(convert(adjacency + np.eye(6)), normalise=False)
    cut_weights = np.array([compute_cut_weight(bits[::-1]) for bits in product([0, 1], repeat=6)])
    np.testing.assert_allclose(problem.energies(), 2 * cut_weights - adjacency.sum() / 2)
    assert compute_cut_weight(problem.best_cut()) == pytest.approx(cut_weights[1:-1].max())


def test_qaoa_finds_the_maximum_cut_of_a_ring():
    problem = MaxCut.from_adjacency(np.roll(np.eye(6, dtype=bool), 1, axis=1))
    cut = top_cut(abs(problem.state(problem.optimise(2.0))) ** 2)
    assert cut.tolist() == [True, False] * 3


def test_from_adjacency_accepts_negative_weights_and_rejects_directed_graphs():
    assert MaxCut.from_adjacency(-make_adjacency(0)).couplings.min() == 0
    with pytest.raises(ValueError, match=r"weights\[0, 1\] is 1 and weights\[1, 0\] is 2"):
        MaxCut.from_adjacency([[0, 1], [2, 0]])


@pytest.mark.parametrize(
    "matrix",
    [
        make_adjacency(0),
        np.triu(make_adjacency(1)),
        np.tril(make_adjacency(2)),
        np.tril(make_adjacency(3, minimum_weight=-9)),
        make_adjacency(4) + np.eye(6),
        make_adjacency(5) > 0,
        1 - np.eye(4),
        [[0, 1], [1, 0]],
    ],
)
def test_the_constructor_rejects_an_adjacency_matrix(matrix):
    with pytest.raises(ValueError, match="from_adjacency"):
        MaxCut(matrix)


@pytest.mark.parametrize("seed", range(5))
def test_non_negative_couplings_of_a_coreset_are_accepted(seed):
    points, weights, _ = lopsided(seed)
    problem = MaxCut.from_coreset(abs(points), weights, 0)
    assert problem.couplings.min() == 0
    # Notebook 09 passes a problem's couplings to the constructor, with one qubit flipped.
    np.testing.assert_allclose(MaxCut(problem.couplings).couplings, problem.couplings, atol=1e-8)
