"""Figures for coresets, their graphs and their cuts."""

import math
from collections.abc import Mapping
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from ...refusals import check
from . import style

CLUSTER_SHADES = ["#BBBBBB", *(style.PALETTE[k] for k in (5, 1, 2, 4, 0))]


def panels(names: list[str]) -> dict[str, Axes]:
    """A new figure with a titled panel for each name, three to a row."""
    lines = math.ceil(len(names) / 3)
    figure = plt.figure(figsize=(8, 2.3 * lines + 0.3))
    return {
        name: figure.add_subplot(lines, 3, k, title=style.plain(name))
        for k, name in enumerate(names, 1)
    }


def cluster_map(
    X: ArrayLike,
    labels: np.ndarray,
    marks: Mapping[str, np.ndarray],
    *,
    projection: str = "PCA",
    rows: int = 200,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """A sample of the rows in two dimensions, by "PCA" or "t-SNE", under named sets of points."""
    check("projection", projection, "PCA", "t-SNE")
    ax = style.axes(ax)
    X = np.asarray(X)
    shown = np.random.default_rng(seed).permutation(len(X))[:rows]
    together = np.concatenate([X[shown], *marks.values()])
    if projection == "PCA":
        projector = PCA(2, random_state=seed)
    else:
        projector = TSNE(perplexity=min(30, len(together) / 4), max_iter=400, random_state=seed)
    ends = np.cumsum([len(shown), *map(len, marks.values())])
    cloud, *marked = np.split(projector.fit_transform(together), ends[:-1])
    shades = np.take(CLUSTER_SHADES, labels[shown], mode="wrap")
    ax.scatter(cloud[:, 0], cloud[:, 1], s=7, lw=0, c=shades)
    looks = cycle([("o", style.PAPER), ("^", style.NOISY)])
    for name, points, (shape, colour) in zip(marks, marked, looks, strict=False):
        ax.plot(*points.T, shape, ms=9, mfc="none", mec=colour, mew=1.5, label=style.plain(name))
    ax.set(xticks=[], yticks=[], xlabel=f"{projection} 1", ylabel=f"{projection} 2")
    if not ax.figure.legends:
        ax.figure.legend(loc="outside lower center", ncols=len(marks))
    return ax


def coupling_graph(couplings: np.ndarray, cut: np.ndarray, ax: Axes | None = None) -> Axes:
    """The complete graph of a coreset: edges as thick as their couplings, nodes shaded by side."""
    ax = style.axes(ax)
    turns = 2 * np.pi * np.arange(len(cut)) / len(cut)
    nodes = np.column_stack([np.sin(turns), np.cos(turns)])
    strongest = abs(couplings).max()
    kinds = (1, "-", style.QUANTUM, "J > 0: together"), (-1, "--", style.NOISY, "J < 0: apart")
    for sign, line, colour, label in kinds:
        ax.plot([], [], line, color=colour, label=label)
        for pair in np.argwhere(np.triu(sign * couplings) > 0):
            width = 0.4 + 4 * abs(couplings[*pair]) / strongest
            ax.plot(*nodes[pair].T, line, color=colour, lw=width)
    ax.scatter(
        nodes[:, 0], nodes[:, 1], s=450, c=np.where(cut, "black", "white"), ec="black", zorder=3
    )
    for point, (x, y) in enumerate(nodes):
        ax.text(x, y, str(point), ha="center", va="center", c="white" if cut[point] else "black")
    ax.set(aspect="equal", xlim=(-1.2, 1.2), ylim=(-1.2, 1.2))
    ax.set_axis_off()
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def histogram(distributions: Mapping[str, np.ndarray], ax: Axes | None = None) -> Axes:
    """Distributions over bitstrings, side by side, with qubit 0 leftmost as in the paper.

    Past five qubits, only the first distribution's 32 likeliest strings are drawn.
    """
    table = pd.DataFrame(distributions).rename(columns=style.plain)
    total = len(table)
    qubits = total.bit_length() - 1
    table.index = pd.Index([f"{k:0{qubits}b}"[::-1] for k in range(total)])
    table = table.nlargest(32, table.columns[0]).sort_index()
    ax = table.plot.bar(ax=style.axes(ax), width=0.8, rot=90 if total > 8 else 0)
    ax.axhline(1 / total, color=style.CONTROL, ls=":", label="uniform")
    ax.set(xlabel="bitstring, qubit 0 first", ylabel="probability")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def score_plot(
    table: pd.DataFrame, ylabel: str, *, log: bool = False, ax: Axes | None = None
) -> Axes:
    """A series for each column: a line over a numeric index, or dots over named rows."""
    ax = style.axes(ax)
    if pd.api.types.is_numeric_dtype(table.index):
        x = table.index.to_numpy()
        line = "-"
        dodges = np.zeros(table.shape[1])
    else:
        x = np.arange(len(table))
        line = ""
        dodges = np.linspace(-0.25, 0.25, table.shape[1] + 2)[1:-1]
    for name, dodge, marker in zip(table, dodges, cycle("os^Dvx"), strict=False):
        ax.plot(x + dodge, table[name], marker + line, mfc="none", label=style.plain(name))
    ax.set_xticks(x, [style.plain(name) for name in table.index])
    ax.set(xlabel=style.plain(table.index.name or ""), ylabel=ylabel)
    if log:
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:g}")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
