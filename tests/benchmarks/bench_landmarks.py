"""The Nyström approximation: time and memory at 100,000 rows, and accuracy at 5,000."""

import resource

from sklearn.datasets import make_classification

import qnb

from .timing import duration, row, timed

for seed in range(3):
    X, y = make_classification(
        110_000, 8, n_informative=6, n_clusters_per_class=3, random_state=seed
    )
    test = X[100_000:], y[100_000:]
    if not seed:
        model = qnb.QuantumSVC(landmarks=500, random_state=0)
        seconds, _ = timed(lambda: model.fit(X[:100_000], y[:100_000]))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        result = f"{duration(seconds)}, {peak:.2f} GB, accuracy {model.score(*test):.4f}"
        row("500 landmarks, 100,000 × 8, tuning included", result, "60 s, 2 GB")
    near, exact = (
        qnb.QuantumSVC(landmarks=m, random_state=0).fit(X[:5000], y[:5000]).score(*test)
        for m in (500, None)
    )
    row(f"5,000 × 8, data set {seed}", f"{near:.4f}, exact kernel {exact:.4f}", "within 0.01")
