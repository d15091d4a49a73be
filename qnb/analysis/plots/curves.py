"""Plots of the table that ``learning_curves`` gives."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import cycle, pairwise
from typing import Any

import numpy as np
import pandas as pd
import seaborn
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from ...refusals import check, listed
from . import style

NAMES = {"f1": "F1", "auc": "AUC", "tpr": "true positive rate", "fpr": "false positive rate"}


def learning(
    table: pd.DataFrame,
    metric: str = "accuracy",
    ax: Axes | None = None,
    *,
    train: bool = False,
    legend: bool = True,
) -> Axes:
    """Each model's mean against training size, in a band that holds the middle 80% of draws.

    With ``train``, dashed lines show the same metric on the training rows.
    """
    check("metric", metric, *table.select_dtypes("number"))
    ax = style.axes(ax)
    band = {"errorbar": ("pi", 80), "err_kws": {"alpha": 0.13, "linewidth": 0}}
    lines = {}
    for name, rows, look in _models(table):
        seaborn.lineplot(
            rows, x="size", y=metric, markersize=5, markeredgewidth=0, ax=ax, **band, **look
        )
        lines[name] = ax.lines[-1]
        if train:
            ax.plot(rows.groupby("size")[f"train_{metric}"].mean(), "--", color=look["color"])
    sizes = np.unique(table["size"])
    ticks = sizes[:1].tolist()
    for size in sizes[1:]:  # Only as many as can be read.
        if size / ticks[-1] > (sizes[-1] / sizes[0]) ** 0.1:
            ticks.append(size)
    ax.set(xscale="log", xlabel="training rows", ylabel=_metric(metric))
    if train:
        ax.set_ylabel(f"{_metric(metric)} (dashed: training)")
    ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5)} if len(lines) > 4 else {}
    return _legend(ax, lines, **beside) if legend else ax


def roc_paths(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    points: pd.DataFrame | None = None,
    legend: bool = True,
) -> Axes:
    """Each model's mean (FPR, TPR), with arrows from one size to the next.

    Markers grow with the size. The first and last have bars over the middle half of the draws.
    ``points`` is a second table, such as a device's, whose means are laid over as open markers.
    """
    ax = style.axes(ax)
    lines: dict[Hashable, Artist] = {}
    looks = {}
    sizes = np.unique(table["size"] if points is None else pd.concat([table, points])["size"])
    area = pd.Series(np.linspace(3, 9, len(sizes)) ** 2, sizes)
    ax.add_artist(Line2D([0, 1], [0, 1], color=style.CONTROL, linestyle=":", linewidth=1))
    ax.update_datalim([(0, 1), (0.3, 0.7)])  # The view holds the perfect corner, and the data.
    for name, rows, look in _models(table):
        colour = look["color"]
        rates = rows.groupby("size")[["fpr", "tpr"]]
        path = rates.mean()
        low, high = rates.quantile(0.25), rates.quantile(0.75)
        (lines[name],) = ax.plot(path.fpr, path.tpr, markersize=3, linewidth=1.2, **look)
        ax.scatter(path.fpr, path.tpr, area[path.index], alpha=0.7, linewidths=0, **look)
        looks[name] = look
        for start, end in pairwise(path.to_numpy()):
            if np.hypot(*(end - start)) > 0.03:
                arrow = {"arrowstyle": "-|>", "color": colour, "shrinkB": 0, "linewidth": 0}
                ax.annotate("", 0.35 * start + 0.65 * end, start, arrowprops=arrow)
        for size in path.index[[0, -1]].unique():
            x, y = path.loc[size]
            ax.hlines(y, low.fpr[size], high.fpr[size], colour, alpha=0.35)
            ax.vlines(x, low.tpr[size], high.tpr[size], colour, alpha=0.35)
    if points is not None:
        for name, rows, look in _models(points):
            means = rows.groupby("size")[["fpr", "tpr"]].mean()
            look = looks.get(name, look) | {"facecolors": "none", "zorder": 3}
            markers = ax.scatter(means.fpr, means.tpr, area[means.index] + 40, **look)
            lines.setdefault(name, markers)
    ax.update_datalim([(0, ax.dataLim.y0 - 0.13 * ax.dataLim.height)])  # Room for the key.
    key = "small to large markers:\n" + listed((f"{size:,}" for size in sizes), 6) + " rows"
    ax.text(0.98, 0.03, key, transform=ax.transAxes, ha="right", fontsize="small")
    ax.set(xlabel=NAMES["fpr"], ylabel=NAMES["tpr"])
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.25), "ncols": min(len(lines), 2)}
    return _legend(ax, lines, **below) if legend else ax


def balance(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each model's mean TPR (solid) and FPR (dashed) against the positive share of its draw."""
    ax = style.axes(ax)
    lines = {}
    for name, rows, look in _models(table):
        means = rows.groupby("positive_share")[["tpr", "fpr"]].mean()
        (lines[name],) = ax.plot(means.tpr, markersize=4, **look)
        ax.plot(means.fpr, "--", color=look["color"])
    ax.set(xlabel="positive share of the training rows", ylabel="TPR (solid) and FPR (dashed)")
    return _legend(ax, lines)


def _models(table: pd.DataFrame) -> Iterator[tuple[Hashable, pd.DataFrame, dict[str, Any]]]:
    """Each model's name, rows and look, in the table's order."""
    models = table.groupby("model", sort=False)
    for (name, rows), colour, marker in zip(models, cycle(style.LINES), cycle(style.MARKERS)):
        yield name, rows, {"color": colour, "marker": marker}


def _metric(column: str) -> str:
    return NAMES.get(column, style.plain(column).replace("_", " "))


def _legend(ax: Axes, lines: Mapping[Hashable, Artist], **options: Any) -> Axes:
    ax.legend(lines.values(), [style.plain(name) for name in lines], **options)
    return ax
