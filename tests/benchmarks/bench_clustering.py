"""CoresetKMeans against scikit-learn's k-means, on two overlapping clouds."""

import numpy as np
from sklearn.cluster import KMeans, MiniBatchKMeans

import qnb

from .timing import race, row, timed


def clouds(rows, columns):
    """Unit Gaussians whose means lie two standard deviations apart."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    X[rng.random(rows) < 0.5] += 2 / np.sqrt(columns)
    return X


def measure(model, X):
    """The median time and cost over three seeds."""
    runs = [timed(lambda s=s: model.set_params(random_state=s).fit(X).inertia_) for s in range(3)]
    return np.median(runs, axis=0)


qnb.CoresetKMeans().fit(clouds(100, 2))  # loads the compiled kernels
for shape, target in ((1_000_000, 16), 5), ((100_000, 100), None), ((1_000, 16), None):
    X, job = clouds(*shape), "CoresetKMeans, {:,} × {}".format(*shape)
    ours, cost = measure(qnb.CoresetKMeans(), X)
    for name, peer, goal in (
        ("KMeans, 10 starts", KMeans(2, n_init=10), target),
        ("KMeans, 1 start", KMeans(2, n_init=1), None),
        ("MiniBatchKMeans", MiniBatchKMeans(2, batch_size=8192), None),
    ):
        theirs, their_cost = measure(peer, X)
        race(job, ours, name, theirs, goal)
        row(f"{job}: cost", f"{cost:.4g}", f"{their_cost:.4g}", f"{cost / their_cost - 1:+.1%}", "")
        assert not goal or cost < 1.02 * their_cost
