"""Pictures, what is measured in them, and how the measurements fall by class."""

from collections.abc import Sequence
from itertools import cycle, islice

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ... import splits
from ...data import features, pictures
from ...data.dataset import Dataset
from . import style


def frame(picture: pictures.Picture, title: object = "", ax: Axes | None = None) -> Axes:
    """A picture in grey, on axes of rows and columns."""
    ax = style.axes(ax)
    ax.imshow(pictures.grey(pictures.read(picture)[0]), cmap="gray", vmin=0, vmax=1)
    ax.set(title=style.plain(title), xlabel="column (y)", ylabel="row (x)")
    return ax


def samples(data: Dataset, count: int = 6, classes: int = 8) -> Figure | None:
    """A row of pictures for each class, spread over its files, or None for a table."""
    if not data.pictures:
        return None
    y = np.asarray(data.y)
    codes = splits.strata(y)
    lines = min(classes, codes.max() + 1)
    figure, axes = plt.subplots(lines, count, figsize=(8, 1.3 * lines), squeeze=False)
    for code, line in enumerate(axes):
        members = np.flatnonzero(codes == code)
        for ax in line:
            ax.set(xticks=[], yticks=[], frame_on=False)
        for ax, part in zip(line, np.array_split(members, min(count, len(members))), strict=False):
            picture = pictures.read(data.pictures[part[0]], at_least=128)[0]
            planes = np.moveaxis(np.atleast_3d(picture), 2, 0)[:3]
            small = [pictures.thumbnail(plane, 96) for plane in planes]
            ax.imshow(np.dstack(small).clip(0, 1), cmap="gray", vmin=0, vmax=1)
        if not splits.is_continuous(y):
            line[0].set_ylabel(style.shortened(y[members[0]], 14))
    return figure


def spot(
    picture: pictures.Picture,
    title: object = "",
    *,
    roi: int = 100,
    region: str = "largest",
    ax: Axes | None = None,
) -> Axes:
    """A picture with its square (green), mask (blue), region (orange) and centroid (a cross)."""
    samples = pictures.read(picture)[0]
    ax = frame(samples, title, ax)
    found = features.find_spot(samples, roi, region)
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    left, top = found.left - 0.5, found.top - 0.5
    ax.imshow(
        np.ma.masked_array(found.region, ~found.mask),
        cmap=ListedColormap([style.PALETTE[5], style.PALETTE[1]]),
        vmin=0,
        vmax=1,
        extent=(left, left + roi, top + roi, top),
        interpolation="nearest",
    )
    ax.add_patch(Rectangle((left, top), roi, roi, fill=False, color=style.PALETTE[2], linewidth=2))
    row, column = features.centre(found.region)
    ax.plot(found.left + column, found.top + row, "P", color="black", markeredgecolor="white")
    ax.set(**limits)
    return ax


def pairs(table: pd.DataFrame, labels: Sequence | np.ndarray) -> np.ndarray:
    """A grid of axes: each pair of columns as a scatter, and each column's histogram, by class."""
    numeric = table.select_dtypes(["number", "bool"]).astype(float).rename(columns=style.plain)
    # Integer codes, since a legend omits any label that starts with "_".
    codes, classes = pd.factorize(np.asarray(labels))
    with plt.rc_context({"figure.constrained_layout.use": False}):  # seaborn has its own layout.
        grid = seaborn.pairplot(
            numeric.reset_index(drop=True).assign(**{" ": pd.Categorical(codes)}),
            hue=" ",
            markers=list(islice(cycle(style.MARKERS), len(classes))),
            corner=True,
            height=1.9,
            diag_kind="hist",
            diag_kws={"bins": 20, "element": "step"},
            plot_kws={"s": 18, "linewidth": 0, "alpha": 0.6},
        )
    grid.legend.set_title("class")
    for text, label in zip(grid.legend.texts, classes, strict=True):
        text.set_text(style.plain(label))
    return grid.axes
