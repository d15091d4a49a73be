"""Balanced accuracy of VariationalClassifier's defaults on varied tables, beside two baselines."""

import time

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qnb

ROW_COUNT = 2000


def make_tables(seed):
    """Return {name: (X, y, train_size)}."""
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(ROW_COUNT, 10))
    uniform = rng.random((ROW_COUNT, 4))
    lognormal = np.exp(normal[:, :3])
    is_rare = rng.random(ROW_COUNT) < 0.05
    radius = (normal[:, :2] ** 2).sum(axis=1)
    shifted = normal + np.outer(is_rare, [1.2, 1.2, 1.2] + [0] * 7)
    centers = [[0, 0], [3, 3], [6, 6], [9, 9]]
    return {
        "moons": (*datasets.make_moons(ROW_COUNT, noise=0.2, random_state=seed), 150),
        "circles": (*datasets.make_circles(ROW_COUNT, noise=0.08, random_state=seed), 150),
        "xor": (uniform[:, :2], (uniform[:, 0] > 0.5) ^ (uniform[:, 1] > 0.5), 150),
        "band": (uniform, abs(uniform[:, 0] - 0.5) < 0.22, 150),
        "four blobs": (*datasets.make_blobs(ROW_COUNT, centers=centers, random_state=seed), 80),
        "noisy plane": (normal[:, :6], normal[:, :7].sum(axis=1) > 0, 100),
        "lognormal, linear": (lognormal, lognormal @ [3, -2, -1] > 0, 150),
        "lognormal, log-linear": (lognormal**2, normal[:, :3] @ [3, -2, -1] > 0, 150),
        "rare, 3 columns": (shifted[:, :3], is_rare, 200),
        "rare, 10 columns": (shifted, is_rare, 300),
        "rare, ring": (normal[:, :3], radius > 5.5, 300),
        "iris": (*datasets.load_iris(return_X_y=True), 75),
        "wine": (*datasets.load_wine(return_X_y=True), 90),
        "breast cancer": (*datasets.load_breast_cancer(return_X_y=True), 150),
    }


def score_models(models, seeds):
    """Return each model's mean balanced accuracy on each table, and its total CPU seconds."""
    records = []
    for seed in seeds:
        for table, (X, y, train_size) in make_tables(seed).items():
            X_train, X_test, y_train, y_test = train_test_split(
                X, y, train_size=train_size, stratify=y, random_state=seed
            )
            for name, model in models.items():
                start = time.process_time()
                predicted = clone(model).fit(X_train, y_train).predict(X_test)
                seconds = time.process_time() - start
                records.append((table, name, balanced_accuracy_score(y_test, predicted), seconds))
    results = pd.DataFrame(records, columns=["table", "model", "score", "seconds"])
    scores = results.pivot_table("score", "table", "model", sort=False)
    scores.loc["mean"] = scores.mean()
    scores.loc["CPU seconds"] = results.groupby("model").seconds.sum()
    return scores.round(3)


if __name__ == "__main__":
    balanced = {"class_weight": "balanced"}
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(**balanced)),
        "SVC": make_pipeline(StandardScaler(), SVC(**balanced)),
        "default": qnb.VariationalClassifier(**balanced),
        "fixed scales": qnb.VariationalClassifier(train_scales=False, **balanced),
        "SPSA": qnb.VariationalClassifier(optimizer="spsa", **balanced),
        "COBYLA": qnb.VariationalClassifier(optimizer="cobyla", **balanced),
    }
    print(score_models(models, seeds=[10, 11]).to_string())
