"""A count may be a whole float, and may not be negative or fractional."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

import qnb
from qnb.analysis.clusters import compare_clusterers, full_kmeans
from qnb.analysis.denoising import ghz_bound, ghz_states
from qnb.analysis.draws import nested_draws
from qnb.execution.budget import estimate_seconds

X = np.random.default_rng(0).normal(size=(20, 2))
y = np.arange(20) % 2
CALLS = {
    "circuits": lambda count: estimate_seconds(count, 256),
    "shots": lambda count: estimate_seconds(180, count),
    "size": lambda count: qnb.coreset(X, count, method="merged", random_state=0),
    "n_clusters": lambda count: full_kmeans(X, count).labels_,
    "repeats": lambda count: compare_clusterers(
        {0: KMeans(2)}, {0: X}, {0: full_kmeans(X)}, repeats=count
    ).to_numpy(),
    "qubits": lambda count: (ghz_states(count, [1.0]), ghz_bound(count, 0.1)),
    "sizes": lambda count: nested_draws(y, np.arange(20), [count], random_state=0),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_whole_float_equals_the_integer(name):
    np.testing.assert_equal(CALLS[name](4.0), CALLS[name](4))


@pytest.mark.parametrize("count", [-4, 4.5])
@pytest.mark.parametrize("name", CALLS)
def test_an_invalid_count_raises(name, count):
    with pytest.raises(ValueError, match=f"{name} must be a whole number"):
        CALLS[name](count)


def test_estimate_seconds_follows_the_documented_rule():
    assert estimate_seconds(180.0, 256) == pytest.approx(2 + 180 * 256 * 0.00035)
