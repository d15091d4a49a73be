import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import DensityMatrix, partial_trace, random_density_matrix
from qiskit_aer import AerSimulator
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import qnb
from qnb.analysis.denoising import bit_flips, ghz_states, overlaps, pure
from qnb.models.autoencoder import _loss

SEEN, UNSEEN = np.arange(8) * np.pi / 4, (np.arange(16) + 0.5) * np.pi / 8
MIXED = np.eye(8)[None] / 8


def mixed(qubits, seed):
    return np.array([random_density_matrix(2**qubits, seed=seed + k).data for k in range(3)])


def barely_trained(layers):
    net = qnb.QuantumAutoencoder(layers, starts=1, max_iter=2, random_state=0)
    return net.fit(mixed(layers[0], 0), mixed(layers[-1], 10))


def lopsided(qubits):
    circuit = QuantumCircuit(qubits)
    for qubit in range(qubits):
        circuit.u(0.4 + qubit, 0.3, 0.2, qubit)
    for qubit in range(1, qubits):
        circuit.cx(qubit - 1, qubit)
    return circuit


@pytest.mark.parametrize(
    ("m", "seed", "bound", "parameters"),
    [(3, 0, 0.948, 304), (3, 1, 0.948, 304), (5, 0, 0.97104, 4176)],
)
def test_one_start_reaches_the_bound_on_unseen_phases(m, seed, bound, parameters):
    seen, unseen = ghz_states(m, SEEN), ghz_states(m, UNSEEN)
    net = qnb.QuantumAutoencoder((m, 1, m), starts=1, random_state=seed)
    net.fit(bit_flips(seen, 0.2), seen)
    assert bound - 0.005 < net.score(bit_flips(unseen, 0.2), unseen) < bound + 1e-9
    assert net.fidelity_ == pytest.approx(net.score(bit_flips(seen, 0.2), seen))
    assert net.n_parameters_ == parameters


def test_noisy_targets_are_enough():
    rng = np.random.default_rng(0)
    clean, unseen = ghz_states(3, np.tile(SEEN, 25)), ghz_states(3, UNSEEN)
    net = qnb.QuantumAutoencoder(starts=1)
    net.fit(bit_flips(clean, 0.2, rng), bit_flips(clean, 0.2, rng))
    assert net.score(bit_flips(unseen, 0.2), unseen) > 0.9


def test_one_target_teaches_the_net_to_ignore_its_input():
    target = ghz_states(3, [0.7])
    net = qnb.QuantumAutoencoder(starts=1).fit(bit_flips(target, 0.2), target)
    assert overlaps(net.transform(ghz_states(3, [0.7 + np.pi])), target) > 0.99


@pytest.mark.parametrize("layers", [(1, 1), (2, 1, 3, 2)])
def test_the_gradient_agrees_with_finite_differences(layers):
    rng = np.random.default_rng(0)
    problem = layers, mixed(layers[0], 0).reshape(3, -1), mixed(layers[-1], 5).reshape(3, -1)
    size = barely_trained(layers).n_parameters_
    for x in rng.normal(size=size), np.zeros(size):  # at zero all eigenvalues are equal
        step = 1e-6 * rng.normal(size=size)
        change = (_loss(x + step, *problem)[0] - _loss(x - step, *problem)[0]) / 2
        assert _loss(x, *problem)[1] @ step == pytest.approx(change, rel=1e-5, abs=1e-14)


@pytest.mark.parametrize("layers", [(3, 1, 3), (2, 3), (3, 2, 1, 2, 2)])
def test_transform_is_what_qiskit_makes_of_the_circuit(layers):
    net, prepare = barely_trained(layers), lopsided(layers[0])
    circuit = net.circuit(prepare)
    outputs = [circuit.find_bit(gate.qubits[0]).index for gate in circuit.data[-layers[-1] :]]
    state = DensityMatrix(circuit.remove_final_measurements(inplace=False))
    expected = partial_trace(state, [q for q in range(circuit.num_qubits) if q not in outputs])
    np.testing.assert_allclose(net.transform([DensityMatrix(prepare)])[0], expected, atol=1e-10)


def test_the_swap_test_on_aer_agrees_within_shot_noise():
    net, prepare, target = barely_trained((3, 1, 3)), lopsided(3), lopsided(3).reverse_bits()
    circuit, aer = net.circuit(prepare, target), AerSimulator(method="density_matrix")
    assert circuit.num_qubits == 8 and "reset" in circuit.count_ops()
    counts = aer.run(transpile(circuit, aer), shots=10**5, seed_simulator=0).result().get_counts()
    expected = net.score([DensityMatrix(prepare)], [DensityMatrix(target)])
    assert 2 * counts["0"] / 10**5 - 1 == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("swap", [True, False])
def test_fresh_qubits_give_the_exact_overlap_on_ideal(swap):
    net, prepare, target = barely_trained((3, 1, 2)), lopsided(3), lopsided(2)
    circuit = net.circuit(prepare, target, swap=swap, resets=False)
    zero = qnb.backend("ideal").probabilities(circuit)[0, 0]
    expected = net.score([DensityMatrix(prepare)], [DensityMatrix(target)])
    assert (2 * zero - 1 if swap else zero) == pytest.approx(expected)


@pytest.mark.parametrize("state", [[0.6, 0, 0.48j, -0.64], "+1", 2])
@pytest.mark.parametrize("method", ["compose", "append"])
def test_target_made_by_initialize_is_inverted(state, method):
    preparation, target = QuantumCircuit(2), QuantumCircuit(2)
    preparation.initialize(state)
    target = target.compose(preparation if method == "compose" else preparation.to_instruction())
    net, prepare = barely_trained((2, 1, 2)), lopsided(2)
    circuit = net.circuit(prepare, target, swap=False, resets=False)
    expected = net.score([DensityMatrix(prepare)], [DensityMatrix(preparation)])
    assert qnb.backend("ideal").probabilities(circuit)[0, 0] == pytest.approx(expected)


def test_target_with_a_later_reset_requires_the_swap_test():
    target = lopsided(2)
    target.reset(0)
    with pytest.raises(ValueError, match="Use swap=True"):
        barely_trained((2, 1, 2)).circuit(lopsided(2), target, swap=False)


def test_whole_floats_are_counts_and_a_failed_refit_keeps_the_model():
    expected = barely_trained((2, 1, 2)).transform(mixed(2, 3))
    net = qnb.QuantumAutoencoder((2.0, 1.0, 2.0), starts=1.0, max_iter=2.0, random_state=0.0)
    net.fit(mixed(2, 0), mixed(2, 10))
    with pytest.raises(ValueError, match="starts"):
        net.set_params(starts=-1).fit(mixed(2, 0), mixed(2, 10))
    np.testing.assert_array_equal(net.transform(mixed(2, 3)), expected)
    np.testing.assert_allclose(net.transform(mixed(2, 3)[:1]), expected[:1], atol=1e-12)


def test_it_clones_and_pickles():
    net = barely_trained((2, 1, 2))
    for copy in pickle.loads(pickle.dumps(net)), clone(net).fit(mixed(2, 0), mixed(2, 10)):
        np.testing.assert_array_equal(copy.transform(mixed(2, 3)), net.transform(mixed(2, 3)))
    with pytest.raises(NotFittedError):
        clone(net).transform(mixed(2, 3))
    with pytest.raises(ValueError, match="prepare must have 2 qubits"):
        net.circuit(lopsided(3))


@pytest.mark.parametrize(
    ("layers", "noisy", "message"),
    [
        ((30, 1, 30), MIXED, "limit of 7"),
        ((6, 5, 6), MIXED, "10 in two"),
        ((3,), MIXED, "two or more"),
        ((3, 0, 3), MIXED, "positive"),
        ((3, 1, 3), MIXED[0], r"shape \(states, 8, 8\)"),
        ((3, 1, 3), MIXED.repeat(2, axis=0), "2 noisy states but 1"),
        ((3, 1, 3), 2 * MIXED, "trace 1"),
        ((3, 1, 3), MIXED * np.nan, "NaN"),
        ((3, 1, 3), np.triu(pure(np.ones(8))) / 8, "not Hermitian"),
        ((3, 1, 3), 2 * MIXED - pure(np.eye(8)[0]), "negative eigenvalue"),
    ],
)
def test_bad_input_is_named(layers, noisy, message):
    with pytest.raises(ValueError, match=message):
        qnb.QuantumAutoencoder(layers).fit(noisy, MIXED)
