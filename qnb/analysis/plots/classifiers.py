"""Gram matrices, decision regions, and measured values beside exact ones."""

from collections.abc import Mapping
from itertools import cycle, islice

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from . import style


def gram(
    matrix: np.ndarray, title: object = "", ax: Axes | None = None, *, key: bool = True
) -> Axes:
    """A Gram matrix as a heat map from 0 to 1. ``key`` adds the colour bar."""
    ax = style.axes(ax)
    image = ax.imshow(matrix, vmin=0, vmax=1, cmap="cividis", interpolation="nearest")
    ax.set(title=style.plain(title), xlabel="row", ylabel="row")
    if key:
        ax.figure.colorbar(image, ax.inset_axes((1.04, 0, 0.05, 1)), label="kernel value")
    return ax


def regions(
    model: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    names: list[str],
    title: object = "",
    ax: Axes | None = None,
) -> Axes:
    """The class that a two-feature model predicts everywhere, under the rows' true classes.

    It predicts 6,400 points, so always in ideal simulation, whatever the model's backend.
    """
    ax = style.axes(ax)
    X, y = np.asarray(X), np.asarray(y)
    margin = np.ptp(X, axis=0) / 30
    steps = np.linspace(X.min(axis=0) - margin, X.max(axis=0) + margin, 80)
    across, up = np.meshgrid(steps[:, 0], steps[:, 1])
    grid = np.c_[across.ravel(), up.ravel()]
    if hasattr(model, "feature_names_in_"):
        grid = pd.DataFrame(grid, columns=model.feature_names_in_)
    predicted = np.searchsorted(model.classes_, _on_ideal(model).predict(grid))
    colours = list(islice(cycle(style.PALETTE), len(model.classes_)))
    shades = ListedColormap([colour + "40" for colour in colours])
    ax.pcolormesh(
        across,
        up,
        predicted.reshape(up.shape),
        cmap=shades,
        vmin=0,
        vmax=shades.N - 1,
        rasterized=True,
    )
    dots = []
    for label, colour, marker in zip(model.classes_, colours, cycle("o^sDv")):
        rows = X[y == label]
        dots.append(ax.scatter(rows[:, 0], rows[:, 1], 9, color=colour, marker=marker, lw=0))
    ax.legend(
        dots, map(style.plain, model.classes_), markerscale=1.8, frameon=True, handletextpad=0
    )
    ax.set(title=style.plain(title), xlabel=style.plain(names[0]), ylabel=style.plain(names[1]))
    return ax


def _on_ideal(model: BaseEstimator) -> BaseEstimator:
    """A fitted model, even one in a pipeline or a search, moved to ideal simulation."""
    if hasattr(model, "best_estimator_"):
        return _on_ideal(model.best_estimator_)
    if isinstance(model, Pipeline):
        *earlier, (name, last) = model.steps
        return Pipeline([*earlier, (name, _on_ideal(last))])
    return model.with_backend("ideal") if hasattr(model, "with_backend") else model


def parities(even: np.ndarray, y: ArrayLike, title: object = "", ax: Axes | None = None) -> Axes:
    """For each true class, a histogram of the rows' probability of even parity."""
    ax = style.axes(ax)
    labels = np.unique(y)
    by_class = [even.clip(0, 1)[np.asarray(y) == label] for label in labels]
    ax.hist(by_class, 20, range=(0, 1), label=[style.plain(label) for label in labels])
    ax.margins(y=0.3)  # Room for the legend.
    ax.axvline(0.5, ymax=0.8, color=style.CONTROL, linestyle="--", linewidth=1)
    ax.set(title=style.plain(title), xlabel="probability of even parity", ylabel="rows")
    ax.legend(loc="upper center", ncols=2)
    return ax


def agreement(
    exact: np.ndarray,
    measured: Mapping[str, np.ndarray],
    what: str,
    title: object = "",
    ax: Axes | None = None,
) -> Axes:
    """Measured values against exact ones. A perfect device lies on the diagonal."""
    ax = style.axes(ax)
    ax.axline((0, 0), slope=1, color=style.CONTROL, linewidth=1, zorder=0)
    known = {"as measured": style.NOISY, "mitigated": style.MITIGATED, "recorded": style.PAPER}
    for (name, values), marker in zip(measured.items(), cycle("ox+")):
        colour = known.get(name.partition(" on ")[0], style.QUANTUM)
        ax.plot(exact, values, marker, color=colour, markersize=4, label=style.plain(name))
    ax.set(title=style.plain(title), xlabel=f"exact {what}", ylabel=f"measured {what}")
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    ax.legend(loc="upper left")
    return ax


def series(
    curves: Mapping[str, ArrayLike],
    xlabel: str,
    ylabel: str,
    title: object = "",
    ax: Axes | None = None,
) -> Axes:
    """A line for each sequence, against its positions, or against its index if it has one."""
    ax = style.axes(ax)
    for (name, values), dashes in zip(curves.items(), cycle(["-", "--", "-.", ":"])):
        ax.plot(values, linestyle=dashes, label=style.plain(name))
    ax.set(title=style.plain(title), xlabel=xlabel, ylabel=ylabel)
    ax.legend()
    return ax


def diagram(circuit: QuantumCircuit, *, fold: int = 12) -> Figure:
    """A circuit in lines short enough, and type large enough, for its angles to be read."""
    look = {"fontsize": 13, "subfontsize": 11}
    return circuit.draw("mpl", style=look, fold=fold, scale=0.9, idle_wires=False)
