"""A whole Wine study, 7 models × 10 sizes × 30 repeats, against qiskit-machine-learning."""

import numpy as np
from qiskit_machine_learning.algorithms import QSVC
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, minmax_scale
from sklearn.svm import SVC

import qnb
from qnb.analysis.draws import nested_draws

from .timing import duration, race, row, timed

REPS = {"x": 2, "y": 1, "z": 2, "x_zz": 2, "y_zz": 2, "z_zz": 2}
SIZES, REPEATS = [9, 12, 18, 27, 36, 54, 72, 90, 108, 142], 30
wine = qnb.load("wine")


angles = minmax_scale(wine.X)


def quantum(name, scale):
    return qnb.QuantumSVC(name, reps=REPS[name], scale=scale, C=1)


def study(scale, X, n_jobs=None):
    """Seconds for the study, with its training and test metrics."""
    models = {name: quantum(name, scale) for name in REPS}
    models["RBF"] = SVC() if scale is None else make_pipeline(MinMaxScaler(), SVC())
    options = {"sizes": SIZES, "repeats": REPEATS, "progress": False, "random_state": 0}
    return timed(lambda: qnb.learning_curves(models, X, wine.y, n_jobs=n_jobs, **options))[0]


def peer(name):
    """Seconds for one fit and one test, by default and with every state already cached.

    The size is just under the mean and the cost is convex in it, so scaling up flatters the peer.
    """
    train, test = nested_draws(wine.y, range(len(angles)), [54, SIZES[-1]], random_state=0)[0]
    kernel = FidelityStatevectorKernel(feature_map=qnb.feature_map(name, 13, reps=REPS[name]))

    def scores(model):
        return model.fit(angles[train], wine.y[train]).decision_function(angles[test])

    default, theirs = timed(lambda: scores(QSVC(quantum_kernel=kernel)))
    assert np.allclose(theirs, scores(quantum(name, None)), atol=1e-3)
    kernel._auto_clear_cache = False
    return default, timed(lambda: scores(QSVC(quantum_kernel=kernel)))[0]


if __name__ == "__main__":
    default, cached = np.sum([peer(name) for name in REPS], axis=0) * len(SIZES) * REPEATS
    fixed, refitted = study(None, angles), study(1, wine.X.to_numpy(), n_jobs=2)
    for job, ours in {
        "angles fixed beforehand": fixed,
        "min-max on each draw, 2 workers": refitted,
    }.items():
        race(f"Wine study, {job}", ours, "QSVC, scaled up", default, 100)
        row(f"Wine study, {job}: time limit", duration(ours), "", "", "20 s")
    race("Wine study, angles fixed beforehand", fixed, "QSVC with cached states, scaled up", cached)
