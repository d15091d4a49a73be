"""Circuits side by side, and the plans that use them."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_aer.primitives import SamplerV2
from sklearn.datasets import make_moons

import qnb
from qnb.execution.ibm.devices import fake_backend
from qnb.simulator.frozen import Frozen
from tests.execution.ibm.stand_in import Service

ZZ = qnb.feature_map("z_zz", 2)
X = np.random.default_rng(0).uniform(0, 2, (7, 2))


@pytest.mark.parametrize("name, width, least", [("fez", 2, 35), ("fez", 8, 9), ("brisbane", 3, 20)])
def test_places_are_healthy_paths_with_an_idle_qubit_between(name, width, least):
    places = qnb.backend(f"fake_{name}", copies="auto").places(qnb.feature_map("z", width))
    target = fake_backend(f"fake_{name}").target
    owner = {qubit: k for k, place in enumerate(places) for qubit in place}
    assert len(places) >= least and len(owner) == width * len(places)
    assert all(
        owner.get(a, owner.get(b)) == owner.get(b, owner.get(a))
        for a, b in target.build_coupling_map()
    )
    assert max(target["measure"][qubit,].error for qubit in owner) <= 0.08


def test_a_packed_circuits_marginals_match_aer():
    packed = qnb.backend("fake_guadalupe", copies=3)
    circuit, places = packed.as_run(ZZ), packed.at_layouts(ZZ)
    sampler = SamplerV2.from_backend(places[0].aer_simulator(), seed=0)
    bits = sampler.run([(circuit, X[:3].ravel())], shots=20_000).result()[0].join_data()
    for k, place in enumerate(places):
        seen = np.bincount(bits.slice_bits([2 * k, 2 * k + 1]).array.ravel(), minlength=4) / 20_000
        np.testing.assert_allclose(place.probabilities(ZZ, X[k])[0], seen, atol=0.015)


@pytest.mark.parametrize("name", ["fake_manila", "runtime:fake_manila", "ibm_one", "ibm_fez"])
def test_each_row_gets_its_own_counts_back(tmp_path, name):
    options = {} if name.startswith("fake") else {"service": Service(tmp_path), "qpu_seconds": 99}
    copies = 9 if name == "ibm_fez" else "auto"  # More than the rows, and than fill two bytes.
    backend, circuit = qnb.backend(name, copies=copies, **options), qnb.feature_map("y", 2)
    for method in "probabilities", "overlaps":
        expected = getattr(qnb.backend("ideal"), method)(circuit, X)
        np.testing.assert_allclose(getattr(backend, method)(circuit, X), expected, atol=0.16)
    flipped = QuantumCircuit(2)
    flipped.x(0)
    assert backend.probabilities(flipped).argmax() == 1
    flipped.rz(circuit.parameters[0], 0)  # Transpiling drops it.
    assert backend.probabilities(flipped, X[:, :1]).argmax(axis=1).tolist() == [1] * len(X)
    table = backend.crosstalk(circuit, X[0])
    assert (table["distance"] < 6 * table["by chance"]).all()


def test_copies_are_rehearsed_with_the_noise_of_their_own_layouts():
    packed = qnb.backend("fake_guadalupe", copies=2)
    circuit, row = Frozen(qnb.feature_map("z_zz", 5, reps=1)), np.full(5, 0.3)
    itself = packed.at_layouts(circuit)[1].pair_overlaps(circuit, row, row)
    assert packed.rehearsal(circuit).pair_overlaps(circuit, row, row, rng=0) == pytest.approx(
        itself, abs=0.08
    )


def test_copies_that_cannot_be_had_are_refused():
    with pytest.raises(ValueError, match="layouts for 2 copies"):
        qnb.backend("fake_manila", copies=3).probabilities(ZZ, X)
    with pytest.raises(ValueError, match="needs a chip"):
        qnb.backend("ideal", copies=2)


@pytest.mark.parametrize("name, width", [("z_zz", 3), ("z", 9), ("y_zz", 2)])
def test_measured_states_give_the_fidelity_kernel(name, width):
    circuit, rows = qnb.feature_map(name, width), np.random.default_rng(0).random((9, width)) / 2
    exact = qnb.QuantumKernel(circuit).evaluate(rows)
    for backend, error in ("ideal", 1e-12), ("aer", 0.06), ("fake_fez", 0.06):
        kernel = qnb.QuantumKernel(circuit, measurement="states", backend=backend, random_state=0)
        np.testing.assert_allclose(kernel.evaluate(rows), exact, atol=error)
        np.testing.assert_allclose(
            kernel.evaluate_pairs(rows[1:], rows[:-1]), exact.diagonal(1), atol=error
        )


@pytest.mark.slow
def test_a_plan_costs_what_the_service_counts(tmp_path):
    rows, y = make_moons(300, noise=0.1, random_state=0)
    service = Service(tmp_path)
    backend = qnb.backend("ibm_fez", service=service, qpu_seconds=30)
    model = qnb.QuantumSVC(backend=backend, device_seconds=30).fit(rows[:200], y[:200])
    assert model.score(rows[200:], y[200:]) > 0.93
    plan, (train, test) = model.plan_, (job["seconds"] for job in service.queue)
    assert plan.measurement == "states" and plan.copies > 30 and plan.shots >= 64
    assert plan.seconds + plan.circuits * plan.shots * 1.584e-6 == pytest.approx(train)  # Resets.
    assert 2 + 100 * plan.seconds_per_prediction == pytest.approx(test, rel=0.05)
    again = qnb.QuantumSVC(backend="ibm_fez", device_seconds=30).fit(rows[:200], y[:200])
    assert again.plan_ == plan and len(service.queue) == 2


def test_a_plan_that_cannot_fit_says_what_would():
    with pytest.raises(ValueError, match=r"cheapest plan measures states.* 2\.\d s to train"):
        qnb.QuantumSVC(backend="fake_fez", device_seconds=1).fit(*make_moons(100))
