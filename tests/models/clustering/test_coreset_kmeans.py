import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import qnb
from qnb.analysis.clusters import agreement, compare_clusterers, full_kmeans
from qnb.execution.ibm.record import JobRecord
from qnb.models.clustering import kmeans as coreset_kmeans
from qnb.models.clustering._signal import check_signal
from qnb.models.mitigation import NoSignalError

WINE = load_wine(as_frame=True).data


@parametrize_with_checks([qnb.CoresetKMeans(draws=3)])
def test_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["linnerud", "iris", "wine", "boston", "breast_cancer"])
def test_the_default_agrees_with_full_kmeans(name):
    X = qnb.load(name).X
    runs = compare_clusterers({0: qnb.CoresetKMeans()}, {0: X}, {0: full_kmeans(X)}, repeats=10)
    assert runs.agreement.mean() >= 0.98


@pytest.mark.parametrize("solver", coreset_kmeans.SOLVERS)
def test_centres_are_the_weighted_means_of_the_cut(solver):
    model = qnb.CoresetKMeans(solver=solver, method="bfl16", random_state=0).fit(WINE)
    (split,) = model.splits_
    for centre, side in zip(model.cluster_centers_, (~split.cut, split.cut), strict=True):
        np.testing.assert_allclose(centre, np.average(split.points[side], 0, split.weights[side]))
    distances = model.transform(WINE)
    np.testing.assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert model.inertia_ == pytest.approx((distances.min(axis=1) ** 2).sum())
    assert model.score(WINE) == pytest.approx(-model.inertia_)


def test_more_draws_never_cost_more():
    model = qnb.CoresetKMeans(method="bfl16", solver="exact", random_state=0)
    costs = [model.set_params(draws=draws).fit(WINE).inertia_ for draws in range(1, 12)]
    assert costs == sorted(costs, reverse=True) and costs[-1] < costs[0]


def test_choosing_by_brute_force_gives_every_solver_the_same_coreset():
    model = qnb.CoresetKMeans(choose_by="exact", random_state=0)
    chosen = [
        model.set_params(solver=s).fit(WINE).splits_[0].points for s in coreset_kmeans.SOLVERS
    ]
    assert all(np.array_equal(points, chosen[0]) for points in chosen)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_repeated_splits_find_separate_blobs(offset):
    X, truth = make_blobs(500, centers=[[0, 0], [20, 0], [100, 0], [100, 30]], random_state=0)
    model = qnb.CoresetKMeans(4, random_state=0).fit(X + offset)
    assert agreement(model.labels_, truth) == 1 and len(model.splits_) == 3


class Stubborn:
    """A device that always measures 00001, and remembers what it was sent."""

    noisy = False

    def __init__(self):
        self.sent = []

    def probabilities(self, circuit, **_):
        self.sent.append([(gate.name, gate.params) for gate in circuit.data])
        return np.eye(2**circuit.num_qubits)[[1]]


def test_one_circuit_a_split_is_sent_and_its_outcome_decides(monkeypatch):
    monkeypatch.setattr(coreset_kmeans.registry, "backend", lambda _: device)
    model, device = qnb.CoresetKMeans(3), Stubborn()
    model.fit(WINE)
    assert len(device.sent) == 2
    assert all(split.cut.tolist() == [True] + [False] * 4 for split in model.splits_)
    model.fit(np.ascontiguousarray(WINE))
    assert device.sent[2:] == device.sent[:2]


@pytest.mark.parametrize("backend", ["aer", "fake_manila", "depolarizing:0.02"])
def test_other_backends_give_the_ideal_cut(backend):
    ideal = qnb.CoresetKMeans(coreset_size=4, random_state=0).fit(WINE)
    other = clone(ideal).set_params(backend=backend, shots=4000).fit(WINE)
    np.testing.assert_array_equal(other.labels_, ideal.labels_)
    counts = 4000 * other.splits_[0].probabilities
    np.testing.assert_allclose(counts, counts.round())


def test_a_repeated_fit_finds_its_hardware_job():
    for _ in range(2):
        qnb.CoresetKMeans(backend="runtime:fake_manila", shots=64).fit(WINE)
    assert len(JobRecord().table()) == 1


def test_frames_pipelines_and_pickles():
    pipeline = make_pipeline(StandardScaler(), qnb.CoresetKMeans(3, random_state=0))
    labels = pipeline.set_output(transform="pandas").fit_predict(WINE)
    assert list(pipeline[-1].feature_names_in_) == list(WINE)
    assert isinstance(pipeline.transform(WINE), pd.DataFrame)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(WINE), labels)


@pytest.mark.parametrize("distinct", [1, 2])
def test_too_few_distinct_rows_warn_as_kmeans_does(distinct):
    X = np.tile(0.1 * np.eye(2)[:distinct], (21, 1))
    with pytest.warns(ConvergenceWarning, match=f"Only {distinct} of 3"):
        model = qnb.CoresetKMeans(3, random_state=0).fit(X)
    assert model.cluster_centers_.shape == (3, 2) and model.inertia_ == pytest.approx(0)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coreset_size": 40}, "limit is 20"),
        ({"coreset_size": 1}, "coreset_size"),
        ({"solver": "qoao"}, "Did you mean 'qaoa'"),
        ({"backend": "idael"}, "ideal"),
        ({"shots": 0}, "shots"),
        ({"n_clusters": 500}, "n_samples=178"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        qnb.CoresetKMeans(**options).fit(WINE)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "sizes", [[500, 500], [950, 50], [990, 10], [330] * 3, [800, 150, 50], [980, 10, 10]], ids=str
)
def test_unequal_clusters_cost_what_full_kmeans_costs(sizes, seed):
    centres = np.random.default_rng(seed).uniform(-20, 20, (len(sizes), 3))
    X = make_blobs(sizes, centers=centres, random_state=seed)[0]
    best = KMeans(len(sizes), n_init=10, random_state=0).fit(X).inertia_
    assert qnb.CoresetKMeans(len(sizes), random_state=seed).fit(X).inertia_ < 1.02 * best


@pytest.mark.parametrize("seed", range(10))
def test_the_iteration_reaches_the_true_objective(seed):
    X = np.random.default_rng(seed).lognormal(size=(300, 2))
    options = {"coreset_size": 7, "method": "bfl16", "draws": 1, "random_state": seed}
    iterated, brute = (qnb.CoresetKMeans(solver=s, **options).fit(X) for s in ("exact", "kmeans"))
    assert iterated.splits_[0].separation == pytest.approx(brute.splits_[0].separation)


@pytest.mark.parametrize("method", ["merged", "bfl16", "oneshot", "uniform"])
@pytest.mark.parametrize("n_clusters", [2, 4])
def test_integer_weights_equal_repeated_rows(method, n_clusters):
    X, weights = WINE.to_numpy(), np.random.default_rng(0).integers(0, 4, len(WINE))
    model = qnb.CoresetKMeans(n_clusters, method=method, draws=3)
    repeated = clone(model).fit(X.repeat(weights, axis=0))
    model.fit(X[::-1], sample_weight=weights[::-1])
    np.testing.assert_allclose(model.cluster_centers_, repeated.cluster_centers_)
    np.testing.assert_array_equal(model.labels_, repeated.predict(X[::-1]))
    assert model.inertia_ == pytest.approx(repeated.inertia_)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("weight", [1, 0.25, 1e-20])
def test_equal_weights_scale_only_the_inertia(weight):
    expected = qnb.CoresetKMeans(3).fit(WINE)
    actual = qnb.CoresetKMeans(3).fit(WINE, sample_weight=np.full(len(WINE), weight))
    np.testing.assert_allclose(actual.cluster_centers_, expected.cluster_centers_)
    assert actual.inertia_ / weight == pytest.approx(expected.inertia_)


@pytest.mark.parametrize("row_count", [600, 40_000])
@pytest.mark.parametrize("n_clusters", [1, 2, 3])
def test_weighted_inertia_matches_kmeans(row_count, n_clusters):
    centres = [[0, 0], [10, 0], [0, 20], [90, 90], [-500, 0]]
    X, blob = make_blobs(row_count, centers=centres, random_state=0)
    weights = np.array([1, 1, 0.5, 1e-4, 0])[blob] * np.random.default_rng(0).lognormal(size=len(X))
    expected = KMeans(n_clusters, n_init=10, random_state=0).fit(X, sample_weight=weights)
    actual = qnb.CoresetKMeans(n_clusters).fit(X, sample_weight=weights)
    assert actual.inertia_ == pytest.approx(expected.inertia_, rel=0.02)


@pytest.mark.parametrize("outlier", [1e9, 1e12, -1e30])
def test_results_are_independent_of_the_batch(outlier):
    X = make_blobs(300, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)[0]
    model = qnb.CoresetKMeans(3).fit(X)
    batch = np.r_[[[outlier, 0]], X]
    np.testing.assert_array_equal(model.predict(batch)[1:], model.labels_)
    np.testing.assert_array_equal(model.transform(batch)[1:], model.transform(X))
    weights = np.r_[0, np.ones(len(X))]
    assert model.score(batch, sample_weight=weights) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("outlier", [1e12, 1e18])
@pytest.mark.parametrize("position", [0, 300])
def test_a_training_outlier_leaves_the_other_clusters_intact(outlier, position):
    X = make_blobs(300, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)[0]
    model = qnb.CoresetKMeans(4).fit(np.insert(X, position, [outlier, 0], axis=0))
    assert model.inertia_ == pytest.approx(full_kmeans(X, 3).inertia_, rel=0.01)


@pytest.mark.parametrize("shots", [None, 1024])
@pytest.mark.parametrize("backend", ["depolarizing:0.6", "bit_flip:0.5"])
def test_pure_noise_raises_and_restores_the_estimator(backend, shots):
    model = qnb.CoresetKMeans(3, draws=2, backend=backend, shots=shots)
    with pytest.raises(NoSignalError, match=backend):
        model.fit(WINE)
    with pytest.raises(NotFittedError):
        model.predict(WINE)
    labels = model.set_params(backend="ideal").fit_predict(WINE)
    with pytest.raises(NoSignalError):
        model.set_params(backend=backend).fit(WINE.iloc[:, :4])
    np.testing.assert_array_equal(model.predict(WINE), labels)


@pytest.mark.parametrize(
    "options",
    [
        {"backend": "fake_manila", "shots": 16},
        {"backend": "fake_manila", "shots": 256, "normalise": False},
        {"backend": "depolarizing:0.05", "shots": 4096},
        {"backend": "depolarizing:0.2", "coreset_size": 7},  # The noisiest fit of notebook 08.
        {"shots": 1},
    ],
    ids=str,
)
def test_a_usable_backend_does_not_raise(options):
    for seed in range(3):
        assert (
            len(qnb.CoresetKMeans(3, draws=2, random_state=seed, **options).fit(WINE).splits_) == 2
        )


@pytest.mark.parametrize(
    ("signal", "shots", "expected_rate"),
    [(0, 256, 1), (0, 4096, 1), (0.1, 4096, 0), (0.6, 4, 0), (0.6, 32, 0), (0.6, 256, 0)],
)
def test_error_rates_of_the_signal_check(signal, shots, expected_rate):
    ideal = qnb.CoresetKMeans().fit(WINE).splits_[0].probabilities
    noisy = signal * ideal + (1 - signal) / len(ideal)
    error_count = 0
    for counts in np.random.default_rng(0).multinomial(shots, noisy, size=500):
        try:
            check_signal(counts / shots, ideal, shots, "mock")
        except NoSignalError:
            error_count += 1
    assert error_count / 500 == pytest.approx(expected_rate, abs=0.01)


def test_whole_floats_and_numpy_booleans_are_accepted():
    counts = {"n_clusters": 3, "coreset_size": 4, "draws": 2, "depth": 2, "shots": 64}
    floats = {name: float(count) for name, count in counts.items()}
    actual = qnb.CoresetKMeans(**floats, normalise=np.True_).fit(WINE)
    np.testing.assert_array_equal(actual.labels_, qnb.CoresetKMeans(**counts).fit(WINE).labels_)
    assert len(actual.get_feature_names_out()) == 3
