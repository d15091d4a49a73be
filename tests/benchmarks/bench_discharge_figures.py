"""The discharge study's accuracies under the sound protocol, and on a noisy device."""

import numpy as np
from sklearn.model_selection import cross_val_score

import qnb
from qnb.analysis.protocols import sound_scores
from qnb.data.discharge import FEATURES, PAIRS, paper_split

from .timing import row

tables = {pair: qnb.load(pair) for pair in PAIRS}


def means(models, width, splits):
    """Each model's mean accuracy on each pair."""
    test_size = 0.2 if width == 2 else 0.8
    scores = [
        sound_scores(
            models, t.X[FEATURES[:width]], t.y, t.groups, test_size=test_size, splits=splits
        )
        for t in tables.values()
    ]
    return {name: [f"{table[name].mean():.4f}" for table in scores] for name in models}


row("Model", *PAIRS)
for width in (2, 3, 8):
    for name, cells in means(
        {"QuantumSVC": qnb.QuantumSVC(), "RbfSVC": qnb.RbfSVC()}, width, 20
    ).items():
        row(f"`{name}`, {width} features, 20 splits", *cells)
noisy = qnb.QuantumSVC(backend="fake_brisbane", shots=4096, random_state=0)
for name, cells in means({"ideal": qnb.QuantumSVC(), "fake_brisbane": noisy}, 2, 5).items():
    row(f"`QuantumSVC` on `{name}`, 2 features, 5 splits", *cells)
splits = [paper_split(table, 2) for table in tables.values()]
scores = [qnb.VariationalClassifier().fit(X, y).score(T, t) for X, T, y, t in splits]
row("`VariationalClassifier`, the paper's split", *(f"{score:.4f}" for score in scores))
iris = qnb.load("iris")
score = cross_val_score(qnb.VariationalClassifier(), iris.X, iris.y).mean()
print(f"\nVariationalClassifier on three-class Iris, five folds: {score:.4f}\n")
for width in (2, 3):
    X = paper_split(tables["PD_NOPD"], width)[0][:150]
    circuit = qnb.feature_map("z_zz", width)
    exact = qnb.QuantumKernel(circuit).evaluate(X)
    for device in ("fake_brisbane", "fake_osaka", "fake_bogota"):
        for shots in (None, 4096):
            kernels = (
                qnb.QuantumKernel(circuit, backend=device, shots=shots, mitigate=m, random_state=0)
                for m in (False, True)
            )
            raw, mended = (np.abs(kernel.evaluate(X) - exact).mean() for kernel in kernels)
            row(
                f"{width} qubits, `{device}`, shots={shots}",
                f"{raw:.4f}",
                f"{mended:.4f}",
                f"{raw / mended:.1f}×",
            )
