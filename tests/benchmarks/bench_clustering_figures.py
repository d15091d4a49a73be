"""The clustering figures of docs/coreset-paper.md, each the mean of 30 seeds."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans

import qnb
from qnb.analysis.clusters import PAPER, compare_clusterers, full_kmeans

from .timing import row

sets = {name: qnb.example(name) for name in PAPER.index}
tables = {name: np.ascontiguousarray(d.X, float) for name, d in sets.items() if not d.synthetic}
if "epilepsy" not in tables:
    print("Epilepsy is left out: `qnb fetch epilepsy` gets it.")
full = {name: full_kmeans(X) for name, X in tables.items()}
small = {name: X for name, X in tables.items() if name != "epilepsy"}
compare = partial(compare_clusterers, references=full, repeats=30)


def show(title, table):
    print()
    row(title, *table.columns)
    row(*["---"] * (1 + table.shape[1]))
    for name, values in table.iterrows():
        row(name, *(f"{value:.3f}" if value < 1 else f"{value:.5g}" for value in values))


classical = partial(qnb.CoresetKMeans, solver="kmeans")
one_try = partial(qnb.CoresetKMeans, method="bfl16", choose_by="exact", hamiltonian="paper")
as_paper = partial(one_try, normalise=False, optimizer="nelder-mead")
runs = compare(
    {
        "BFL16, classical, one draw": classical(method="bfl16", draws=1),
        "BFL16, classical": classical(method="bfl16"),
        "ONESHOT, classical": classical(method="oneshot"),
        "Uniform, classical": classical(method="uniform"),
        "BFL16, the paper's QAOA": as_paper(),
        "ONESHOT, the paper's QAOA": as_paper(method="oneshot"),
        "BFL16, a random cut": one_try(solver="random"),
        "One cluster": KMeans(1),
        "Default": qnb.CoresetKMeans(),
    },
    tables,
)
for score in "agreement", "rand", "cost":
    show(score, runs.pivot_table(score, "model", "data", sort=False))
default = runs[runs.model == "Default"].groupby("data")[["agreement", "cost"]].mean()
assert default.agreement[list(small)].min() >= 0.98 and default.cost.get("epilepsy", 1) <= 1.01

solvers = {
    "BFL16, brute force": partial(one_try, solver="exact"),
    "BFL16, QAOA": one_try,
    "BFL16, the paper's QAOA": as_paper,
    "BFL16, a random cut": partial(one_try, solver="random"),
    "Default, brute force": partial(qnb.CoresetKMeans, solver="exact"),
    "Default": qnb.CoresetKMeans,
}
sizes = 5, 7, 10, 16
sweep = compare({(k, m): make(coreset_size=m) for k, make in solvers.items() for m in sizes}, small)
sweep[["solver", "size"]] = sweep["model"].tolist()
for score in "agreement", "best_cut":
    show(f"{score} by size", sweep.pivot_table(score, "solver", "size", sort=False))
each = sweep.pivot_table("agreement", ["data", "size"], "solver")
for exact, qaoa in ("BFL16, brute force", "BFL16, QAOA"), ("Default, brute force", "Default"):
    gap = abs(each[exact] - each[qaoa]).max()
    print(f"\n{qaoa}: at most {100 * gap:.2f} points from brute force, on any set at any size.")
    assert gap <= 0.01
