from functools import reduce
from itertools import combinations, pairwise

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import real_amplitudes
from qiskit.quantum_info import random_unitary
from qiskit_aer import AerSimulator

import qnb
from qnb.execution import noisy
from qnb.simulator import contraction, mps, program
from qnb.simulator.frozen import Frozen

SHAPES = ["chain", "ring", "brickwork", "second neighbours", "shuffled", "triples"]


def shallow(shape, width, rng):
    x, circuit = ParameterVector("x", width), QuantumCircuit(width)
    order = rng.permutation(width).tolist() if shape == "shuffled" else list(range(width))
    links = [order[k : k + 2] for k in range(width - 1)]
    links = {
        "ring": [*links, [width - 1, 0]],
        "brickwork": links[::2] + links[1::2] + links[::2],
        "second neighbours": links + [[k + 2, k] for k in range(width - 2)],
        "triples": [[k + 2, k, k + 1] for k in range(0, width - 2, 2)],
    }.get(shape, links)
    for k in range(width):
        circuit.u(x[k], 1.0, x[k] * x[k - 1], k)
    for qubits in links:
        gate = rng.choice(["rzz", "rxx", "cry", "cx", "unitary"])
        if gate == "unitary" or len(qubits) > 2:
            circuit.unitary(random_unitary(2 ** len(qubits), seed=rng), qubits)
        else:
            getattr(circuit, gate)(*[x[qubits[0]] - 0.3][: gate != "cx"], *qubits)
        circuit.rx(x[qubits[0]], qubits[1])
    return circuit


def never_mps(group, as_mps):
    return group


def always_mps(group, as_mps):
    return as_mps(group)


def answers(backend, circuit, X):
    bits = [[0], [1, 4], range(circuit.num_qubits)]
    return np.concatenate(
        [
            backend.overlaps(circuit, X).ravel(),
            backend.overlaps(circuit, X[:2], X).ravel(),
            backend.pair_overlaps(circuit, X, X[::-1]),
            backend.parities(circuit, X, bits).ravel(),
            backend.bloch_vectors(circuit, X).ravel(),
        ]
    )


@pytest.mark.parametrize("width", [7, 14])
@pytest.mark.parametrize("shape", SHAPES)
def test_an_mps_equals_the_statevector(shape, width, monkeypatch):
    rng = np.random.default_rng(width)
    circuit, X = shallow(shape, width, rng), 1 + 0.2 * rng.normal(size=(5, width))
    monkeypatch.setattr(mps, "cheaper", never_mps)
    expected = answers(qnb.backend("ideal"), circuit, X)
    monkeypatch.setattr(mps, "cheaper", always_mps)
    np.testing.assert_allclose(answers(qnb.backend("ideal"), circuit, X), expected, atol=1e-8)


@pytest.mark.parametrize("name", ["fake_fez", "fake_brisbane", "depolarizing:0.01"])
@pytest.mark.parametrize("entanglement, width", [("linear", 7), ("circular", 5)])
def test_a_noisy_mps_equals_the_density_matrix(name, entanglement, width, monkeypatch):
    circuit = qnb.feature_map("z_zz", width, entanglement=entanglement)
    X, found = np.random.default_rng(0).uniform(0, 0.2, (4, width)), []
    for choice in never_mps, always_mps:
        monkeypatch.setattr(mps, "cheaper", choice)
        noisy._analyse.cache_clear()
        device = qnb.backend(name)
        found.append([*answers(device, circuit, X), *device.probabilities(circuit, X).ravel()])
    noisy._analyse.cache_clear()
    np.testing.assert_allclose(*found, atol=1e-8)


@pytest.mark.parametrize("blas_from", [1, 99])
@pytest.mark.parametrize("size, kind", [(2, complex), (4, float)])
def test_overlaps_equal_plain_products_at_any_bonds(size, kind, blas_from, monkeypatch):
    monkeypatch.setattr(contraction, "BLAS_FROM", blas_from)
    rng = np.random.default_rng(0)

    def states(rows, bonds):
        shapes = [(rows, a, size, b * (1 + (kind is complex))) for a, b in pairwise(bonds)]
        return mps.Mps([rng.normal(size=shape).view(kind) for shape in shapes])

    def vectors(states):
        joined = reduce(lambda a, b: np.einsum("r...k,rksl->r...sl", a, b), states.tensors)
        return joined.reshape(len(joined), -1)

    first, second = states(20, [1, 2, 5, 3, 1, 1]), states(70, [1, 3, 1, 4, 3, 1])
    products = vectors(first).conj() @ vectors(second).T
    expected = abs(products) ** 2 if kind is complex else products
    np.testing.assert_allclose(contraction.overlaps(first, second, -20), expected)
    for lead in 0, 60:
        found = contraction.overlaps(first, second, lead)
        np.testing.assert_allclose(np.triu(found, lead), np.triu(expected, lead))


def test_sixty_qubits_equal_aer():
    rng = np.random.default_rng(0)
    circuit, X = shallow("ring", 60, rng), 1 + 0.03 * rng.normal(size=(70, 60))
    gram = qnb.QuantumKernel(circuit).evaluate(X)
    np.testing.assert_allclose(
        gram[:66, 66], qnb.QuantumKernel(circuit).evaluate(X[:66], X[66])[:, 0]
    )
    overlap = circuit.assign_parameters(X[1]).compose(circuit.assign_parameters(X[68]).inverse())
    overlap = overlap.decompose(["cry"])
    overlap.save_amplitudes_squared([0])
    aer = AerSimulator(method="matrix_product_state", matrix_product_state_truncation_threshold=0.0)
    expected = aer.run(overlap).result().data()["amplitudes_squared"][0]
    assert 0.01 < expected == pytest.approx(gram[1, 68], abs=1e-8)


def test_a_wide_noisy_chain_needs_no_swap_and_agrees_without_noise():
    circuit, X = (
        qnb.feature_map("z_zz", 40, entanglement="linear"),
        np.random.default_rng(0).random((3, 40)) / 20,
    )
    quiet, ideal = qnb.backend("fake_fez", noise=False), qnb.backend("ideal")
    assert quiet.as_run(Frozen(circuit).overlap).num_nonlocal_gates() == 4 * 39 - 2
    np.testing.assert_allclose(answers(quiet, circuit, X), answers(ideal, circuit, X), atol=1e-8)
    assert (qnb.backend("fake_fez").overlaps(circuit, X).diagonal() < 0.8).all()


@pytest.mark.parametrize("name", ["fake_fez", "fake_brisbane"])
def test_a_ring_borrows_no_more_qubits_than_the_pass_takes(name):
    circuit = qnb.feature_map("z_zz", 8, entanglement="circular")
    assert 0.1 < qnb.backend(name).overlaps(circuit, np.full((1, 8), 0.1)).item() < 0.95


@pytest.mark.parametrize("width", [12, 13, 14, 30, 36])
@pytest.mark.parametrize("name", ["fake_fez", "fake_brisbane"])
@pytest.mark.slow
def test_wide_rings_run_on_a_device(name, width):
    circuit = qnb.feature_map("z_zz", width, entanglement="circular")
    X = np.random.default_rng(0).random((2, width)) / 20
    quiet = qnb.backend(name, noise=False).overlaps(circuit, X)
    np.testing.assert_allclose(quiet, qnb.backend("ideal").overlaps(circuit, X), atol=1e-8)
    noisy_values = qnb.backend(name).overlaps(circuit, X)
    assert (noisy_values > 0).all() and (noisy_values < quiet).all()


def test_a_few_bits_of_a_wide_chain_have_probabilities():
    circuit = QuantumCircuit(50, 2)
    circuit.ry(1, 0)
    circuit.cx(range(49), range(1, 50))
    circuit.measure([3, 49], [0, 1])
    expected = [[np.cos(0.5) ** 2, 0, 0, np.sin(0.5) ** 2]]
    np.testing.assert_allclose(qnb.backend("ideal").probabilities(circuit), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["ideal", "fake_fez", "depolarizing:0.01"])
def test_too_large_a_bond_is_refused_with_what_would_fit(name, monkeypatch):
    device = qnb.backend(name)
    monkeypatch.setattr(type(device), "as_run", None)  # Refused before any transpiling.
    with pytest.raises(ValueError, match=r"bond of up to 2\^20.*s for each pair.*linear"):
        device.overlaps(qnb.feature_map("z_zz", 40), np.zeros((2, 40)))


@pytest.mark.slow
def test_a_chain_longer_than_the_chips_longest_path_is_refused():
    circuit = qnb.feature_map("z_zz", 100, entanglement="linear")
    with pytest.raises(ValueError, match="without swaps has at most 86 qubits, not 100"):
        qnb.backend("fake_torino").overlaps(circuit, np.zeros((2, 100)))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_bound_on_a_bond_holds(shape):
    circuit = Frozen(shallow(shape, 12, np.random.default_rng(0)))
    group = program.as_mps(circuit.program.groups[0], 12)
    assert 2 <= group.forwards.bond <= 2**group.log_bond + 1e-9


def turned(width, angle=lambda x: x):
    x, circuit = ParameterVector("x", width), QuantumCircuit(width)
    for k in range(width):
        circuit.ry(angle(x[k]), k)
    return x, circuit


@pytest.mark.parametrize("gate", ["cx", "cz"])
@pytest.mark.parametrize("shape", ["star", "all pairs"])
def test_fixed_gates_that_entangle_little_run_however_many_cross_a_cut(gate, shape):
    """Gates that read no input leave the kernel that of the turns before them."""
    _, circuit = turned(25)
    for a, b in combinations(range(25), 2):
        if a == 0 or shape == "all pairs":
            getattr(circuit, gate)(a, b)
    X = np.random.default_rng(0).random((3, 25))
    expected = np.cos((X[:, None] - X) / 2).prod(axis=2) ** 2
    np.testing.assert_allclose(qnb.backend("ideal").overlaps(circuit, X), expected, atol=1e-8)


@pytest.mark.parametrize("name", ["ideal", "depolarizing:0"])
@pytest.mark.parametrize("width", [10, 16, 30])
def test_a_map_need_be_defined_only_at_the_rows_given(name, width):
    _, circuit = turned(width, lambda x: (x - 100).log())
    circuit.cx(range(width - 1), range(1, width))
    angles = np.random.default_rng(0).random((3, width))
    expected = np.cos((angles[:, None] - angles) / 2).prod(axis=2) ** 2
    found = qnb.backend(name).overlaps(circuit, 100 + np.exp(angles))
    np.testing.assert_allclose(found, expected, atol=1e-8)
    with pytest.raises(ValueError, match="undefined"):
        qnb.backend(name).overlaps(circuit, angles)


def test_a_narrow_noisy_circuit_with_a_large_bond_stays_on_the_density_pass():
    x, circuit = turned(10)
    for k in [*range(0, 9, 2), *range(1, 9, 2)] * 2:
        for gate in circuit.rxx, circuit.ryy, circuit.rzz:
            gate(x[k], k, k + 1)
    assert qnb.backend("depolarizing:0.001")._halves(Frozen(circuit)).row_bytes == 8 * 4**10


def test_a_wide_chain_trains_without_gradients():
    circuit = qnb.feature_map("z_zz", 20, entanglement="linear").compose(
        real_amplitudes(20, reps=0)
    )
    X, y = np.random.default_rng(0).random((6, 20)), [0, 1] * 3
    options = {"optimizer": "spsa", "max_iter": 2, "n_starts": 1, "random_state": 0}
    ours, noisy_pass = (
        qnb.VariationalClassifier(circuit, backend=name, **options).fit(X, y).loss_history_
        for name in ("ideal", "depolarizing:0")
    )
    np.testing.assert_allclose(ours, noisy_pass, atol=1e-7)


@pytest.mark.parametrize("bits", [[2], [-1], [0, 0]])
def test_a_parity_of_missing_or_repeated_bits_is_refused(bits):
    with pytest.raises(ValueError, match="different bits from 0 to 1"):
        qnb.backend("ideal").parities(QuantumCircuit(2), None, [bits])
