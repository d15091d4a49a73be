"""A device's qubits, the layouts of circuits on them, and the sizes of its errors."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import seaborn
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike
from qiskit.transpiler import Target
from scipy.sparse.csgraph import shortest_path

from . import style


def chip(
    target: Target, layouts: list[list[int]], title: object = "", ax: Axes | None = None
) -> Axes:
    """A Qiskit target's qubits and links in grey, with each layout in a colour."""
    ax = style.axes(ax)
    edges = np.array(list(target.build_coupling_map()))
    points = _flattened(edges, target.num_qubits)
    ax.update_datalim(points.mean(axis=0) + np.array([[0, -0.5], [0, 0.5]]))  # A line is flat.
    ax.add_collection(LineCollection(list(points[edges]), colors="#cccccc", zorder=0))
    ax.scatter(points[:, 0], points[:, 1], s=14, color="#cccccc")
    for k, layout in enumerate(layouts):
        ax.plot(*points[layout].T, "o-", color=style.PALETTE[k % 6], markersize=5, linewidth=2.5)
    ax.set(title=style.plain(title), aspect="equal", xticks=[], yticks=[], frame_on=False)
    ax.set_xlabel("qubits, and the links between them")
    return ax


def error_sizes(errors: Mapping[str, ArrayLike], ax: Axes | None = None) -> Axes:
    """A histogram of each source's absolute errors, on a logarithmic axis, with their RMS."""
    ax = style.axes(ax)
    bins = {"bins": 20, "binrange": (-5, 0), "log_scale": True, "stat": "probability"}
    for (name, values), colour in zip(errors.items(), cycle([style.QUANTUM, style.NOISY])):
        sizes = np.abs(values).ravel()
        label = f"{style.plain(name)}: RMS {np.sqrt(np.mean(sizes**2)):.3f}"
        seaborn.histplot(
            x=sizes.clip(1e-5, 1),
            element="step",
            alpha=0.6,
            color=colour,
            label=label,
            ax=ax,
            **bins,
        )
    ax.set(xscale="log", xlabel="size of the error", ylabel="share of the values")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def _flattened(edges: np.ndarray, count: int) -> np.ndarray:
    """Points in the plane whose distances are about the numbers of links between the qubits."""
    links = np.zeros((count, count))
    links[tuple(edges.T)] = 1
    steps = np.minimum(shortest_path(links, directed=False), count)
    # Start from classical multidimensional scaling: the two leading eigenvectors.
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ steps**2 @ centring / 2)
    points = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(0))
    weights = 1 / np.maximum(steps, 1) ** 2
    for _ in range(200):  # Stress majorisation, in which near qubits count most.
        offsets = points[:, None] - points
        wanted = points + offsets * (steps / np.linalg.norm(offsets, axis=2).clip(1e-9))[..., None]
        points = (weights[..., None] * wanted).sum(axis=1) / weights.sum(axis=1, keepdims=True)
    return points
