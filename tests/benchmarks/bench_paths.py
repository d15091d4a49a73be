"""Every public name on small and large inputs, to find the slowest paths."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.denoising import bit_flips, ghz_states

from .timing import duration, row, timed

rng = np.random.default_rng(7)


def report(name, job, small, large):
    """Time `job(size)()` at two sizes, after one call that pays for imports."""
    job(small)()
    row(name, *(f"{size:,}: {duration(timed(job(size))[0])}" for size in (small, large)))


def table(rows, width):
    informative = {"n_informative": min(width, 4), "n_redundant": 0, "n_clusters_per_class": 2}
    return make_classification(rows, width, random_state=rng.integers(99), **informative)


def gram(name="z_zz", width=4, rows=50, entanglement="full", reps=3, **options):
    circuit = qnb.feature_map(name, width, reps=reps, entanglement=entanglement)
    X = rng.uniform(0, 0.2, (rows, width))
    return lambda: qnb.QuantumKernel(circuit, **options).evaluate(X)


def fit(model, rows, width=6):
    X, y = table(rows, width)
    return lambda: model.fit(X, y)


def predict(model, rows):
    X = table(max(rows, 10), 6)[0][:rows]
    return lambda: model.predict(X)


def load(rows):
    X, y = table(rows, 20)
    path = Path(folder, f"{rows}.csv")
    np.savetxt(
        path,
        np.c_[X, y],
        "%.6g",
        ",",
        header=",".join("abcdefghijklmnopqrsty"[:20]) + ",y",
        comments="",
    )
    return lambda: qnb.load(path, target="y")


def audited(rows):
    X, y = table(rows, 20)
    data = qnb.load(pd.DataFrame(X).add_prefix("x").assign(y=y), target="y")
    return lambda: audit(data)


def features(pictures):
    frames = list(rng.random((pictures, 200, 200)))
    return lambda: qnb.image_features(frames)


def curves(rows):
    X, y = table(2 * rows, 6)
    options = {"sizes": [rows // 2, rows], "repeats": 5, "progress": False}
    return lambda: qnb.learning_curves({"quantum": qnb.QuantumSVC()}, X, y, **options)


def coreset(rows):
    X = table(rows, 16)[0]
    return lambda: qnb.coreset(X, 5, method="oneshot")


def autoencoder(width):
    clean = ghz_states(width, rng.uniform(0, 6, 8))
    return lambda: qnb.QuantumAutoencoder((width, 1, width)).fit(bit_flips(clean, 0.1), clean)


row("Job, and the size that varies", "Small", "Large")
report("`feature_map`, `z_zz`: qubits", lambda n: lambda: qnb.feature_map("z_zz", n), 2, 100)
report("Gram, `z`, 1,000 rows: qubits", lambda n: gram("z", n, 1000), 1, 100)
report("Gram, `z_zz`, 10 rows: qubits", lambda n: gram("z_zz", n, 10), 2, 20)
report("Gram, `y_zz`, circular, 10 rows: qubits", lambda n: gram("y_zz", n, 10, "circular"), 3, 20)
report("Gram, `x_zz`, linear, 6 qubits: rows", lambda n: gram("x_zz", 6, n, "linear"), 10, 10_000)
report("Gram, 4 qubits, 1,024 shots: rows", lambda n: gram(rows=n, shots=1024), 10, 2000)
for backend, large in [
    ("fake_fez", 2000),
    ("depolarizing:0.01", 2000),
    ("aer", 30),
    ("runtime:fake_manila", 15),
]:
    with tempfile.TemporaryDirectory() as folder:
        where = qnb.backend(
            backend, **{"record": Path(folder, "jobs")} if "runtime" in backend else {}
        )
        report(
            f"Gram, 4 qubits, `{backend}`: rows", lambda n: gram(rows=n, backend=where), 10, large
        )
report(
    "Gram, linear, 10 rows, `fake_fez`: qubits",
    lambda n: gram("z_zz", n, 10, "linear", backend="fake_fez"),
    2,
    10,
)
models = {
    "`QuantumSVC`": qnb.QuantumSVC(),
    "`QuantumSVC`, projected": qnb.QuantumSVC(kernel="projected"),
    "`RbfSVC`": qnb.RbfSVC(),
    "`QuantumSVC`, learned scales": qnb.QuantumSVC(scale="learn"),
    "`QuantumRegressor`": qnb.QuantumRegressor(),
    "`VariationalClassifier`": qnb.VariationalClassifier(),
    "`CoresetKMeans`": qnb.CoresetKMeans(),
}
for name, model in models.items():
    report(f"{name}, fit on 6 features: rows", lambda n: fit(model, n), 10, 10_000)
    report(f"{name}, predict after that: rows", lambda n: predict(model, n), 1, 10_000)
noisy = qnb.QuantumSVC(backend="fake_fez", shots=4096)
report("`QuantumSVC` on `fake_fez`, fit on 6 features: rows", lambda n: fit(noisy, n), 10, 1000)
report("`QuantumSVC` on `fake_fez`, predict after that: rows", lambda n: predict(noisy, n), 1, 1000)
report(
    "`VariationalClassifier`, fit on 200 rows: features",
    lambda n: fit(qnb.VariationalClassifier(), 200, n),
    2,
    100,
)
planned = qnb.QuantumSVC(backend="fake_fez", device_seconds=600)
report("`QuantumSVC` with a plan, fit on 3 features: rows", lambda n: fit(planned, n, 3), 20, 2000)
report(
    "Gram by states, 4 qubits: rows",
    lambda n: gram(rows=n, measurement="states", shots=256),
    10,
    2000,
)
report("Gram, `z_zz`, linear, 100 rows: qubits", lambda n: gram("z_zz", n, 100, "linear"), 20, 200)
for shape in "linear", "circular":
    report(
        f"Gram, {shape}, one repetition, 100 rows, `fake_fez`: qubits",
        lambda n: gram("z_zz", n, 100, shape, 1, backend="fake_fez", mitigate=False),
        13,
        100,
    )
packed = qnb.backend("fake_fez", copies="auto")
report(
    "Gram, 4 qubits, packed on `fake_fez`: rows", lambda n: gram(rows=n, backend=packed), 10, 1000
)
report("`audit`, 20 columns: rows", audited, 5000, 50_000)
report("`learning_curves`, 10 tuned fits: rows", curves, 10, 1000)
report("`coreset`, ONESHOT, 16 features: rows", coreset, 10, 1_000_000)
report("`QuantumAutoencoder`, fit: qubits", autoencoder, 2, 4)
report("`image_features`, 200 × 200: pictures", features, 1, 1000)
with tempfile.TemporaryDirectory() as folder:
    report("`load`, CSV of 21 columns: rows", load, 10, 100_000)
