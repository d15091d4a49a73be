"""The default classifiers on 30 sets of Bowles, Ahmed and Schuld, 2024, beside their scores."""

import sys
import time

import pandas as pd

import qnb
from qnb import settings

folder = settings.data_folder() / "bowles"
if not (folder / "published.csv").exists():
    print(f"Skipped: the sets are not in {folder}, and `qnb fetch` does not download them.")
    sys.exit()
published = pd.read_csv(folder / "published.csv", index_col="set")


def accuracy(model, name):
    table = pd.read_csv(folder / f"{name}.csv")
    train, y = table.pop("split") == "train", table.pop(table.columns[-1])
    return model.fit(table[train], y[train]).score(table[~train], y[~train])


print("| Model | Sets | Mean test accuracy | Seconds |")
for model in qnb.VariationalClassifier(), qnb.QuantumSVC(), qnb.RbfSVC():
    start = time.perf_counter()
    scores = pd.Series({name: accuracy(model, name) for name in published.index})
    seconds = time.perf_counter() - start
    print(f"| `{type(model).__name__}` | {len(scores)} | {scores.mean():.3f} | {seconds:.1f} |")
for name, scores in published.items():
    print(f"| Published: {name} | {scores.count()} | {scores.mean():.3f} | |")
