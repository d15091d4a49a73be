"""The figures of docs/learning-paper.md. The inspection trial needs `qnb fetch ball_screw`."""

from functools import partial
from itertools import product

import numpy as np
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import qnb

from .timing import row

REPS = {"y": 1, "z": 2, "x_zz": 2, "y_zz": 2, "z_zz": 2}
PAPER = {
    ("wine", 108): [0.986, 0.986, 0.971, 0.371, 0.557, 0.371],
    ("heart", 200): [0.806, 0.835, 0.845, 0.621, 0.767, 0.680],
}
filled = partial(make_pipeline, SimpleImputer())
PROTOCOL = {"RBF": filled(MinMaxScaler(), SVC())} | {
    name: filled(qnb.QuantumSVC(name, reps=reps, scale=1, C=1)) for name, reps in REPS.items()
}


def study(models, name, size, **options):
    data = qnb.load(name)
    options |= {"sizes": [size], "groups": data.groups, "progress": False, "random_state": 0}
    return qnb.learning_curves(models, data.X.to_numpy(), data.y, **options)


def report(label, table, metric="accuracy"):
    """Print each model's mean, and its standard deviation between draws."""
    values = table.groupby("model", sort=False)[metric]
    row(label, *(f"{name} {own.mean():.3f} ± {own.std():.3f}" for name, own in values))
    return values.mean()


def papers_protocol():
    for (name, size), figures in PAPER.items():
        row(f"{name}, paper", *(f"{m} {f:.3f}" for m, f in zip(PROTOCOL, figures, strict=True)))
        table = study(PROTOCOL, name, size, stratify=False)
        report(f"{name}, {size} rows, 30 draws", table)
    report("heart, draws 48% or more diseased", table[table.positive_share >= 0.48])
    report("heart, the other draws", table[table.positive_share < 0.48])
    report("heart, AUC", table, "auc")
    report("heart, training accuracy", table, "train_accuracy")
    table = study({m: PROTOCOL[m] for m in ("RBF", "z")}, "heart", 200, stratify=False, repeats=200)
    right = table.assign(right=table.tp + table.tn).groupby("model").right
    lead = right.get_group("z").to_numpy() - right.get_group("RBF").to_numpy()
    row("heart, 200 draws", f"z leads RBF by the paper's 4 rows or more in {np.sum(lead >= 4)}")


def starts():
    """Six rows of Iris_2, with the scaling fitted on them, or beforehand on all 100."""
    iris = qnb.load("iris_2")
    fixed = {"RBF": SVC(), "y": qnb.QuantumSVC("y", scale=None, C=1)}
    options = {"sizes": [6], "repeats": 200, "stratify": False, "progress": False}
    for scaled, models, X in (
        ("the draw", {name: PROTOCOL[name] for name in fixed}, iris.X.to_numpy()),
        ("all rows", fixed, MinMaxScaler().fit_transform(iris.X)),
    ):
        table = qnb.learning_curves(models, X, iris.y, random_state=0, **options)
        report(f"iris_2, 6 rows, scaled on {scaled}, 200 draws", table)
        for count, rate in product((2, 3, 4), ("tpr", "fpr")):
            report(f"{count} positive: {rate}", table[table.positive_share == count / 6], rate)


def sound_protocol():
    tuned = {name: qnb.QuantumSVC(name, reps=2) for name in REPS if "_" in name}
    assert report("wine, tuned, 108 rows", study(tuned, "wine", 108)).min() >= 0.95
    defaults = {"QuantumSVC": filled(qnb.QuantumSVC()), "RbfSVC": filled(qnb.RbfSVC())}
    for name, size in {"iris_2": 60, "iris": 90, "heart": 182, "wine": 107}.items():
        quantum, classical = report(f"{name}, defaults, {size} rows", study(defaults, name, size))
        assert quantum > classical - 0.02
    pairs = {"z": qnb.QuantumSVC("z"), "RbfSVC": qnb.RbfSVC()}
    report("iris_2, tuned, 6 stratified rows, 200 draws", study(pairs, "iris_2", 6, repeats=200))


def inspection():
    if qnb.example("ball_screw").synthetic:
        print("Skipped the inspection trial: `qnb fetch ball_screw` gets its pictures.")
        return
    options = {"class_weight": "balanced", "scaling": "common"}
    models = {name: qnb.QuantumSVC(name, **options) for name in ("z", "z_zz")}
    models["RbfSVC"] = qnb.RbfSVC(**options)
    models = {name: make_pipeline(PCA(10, svd_solver="full"), m) for name, m in models.items()}
    table = study(models, "ball_screw", 40, test_size=120, repeats=60)
    assert report("ball screws, balanced accuracy", table, "balanced_accuracy").min() >= 0.85


if __name__ == "__main__":
    for part in papers_protocol, starts, sound_protocol, inspection:
        part()
