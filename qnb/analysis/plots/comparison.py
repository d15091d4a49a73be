"""The scores of a comparison, and the gap on which its verdict rests."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import ConfusionMatrixDisplay

from ..audit import Audit
from ..comparison import Comparison, Gap
from . import style


def scores(result: Comparison, ax: Axes | None = None) -> Axes:
    """Each model's score with its 95% interval, best at the top."""
    ax = style.axes(ax)
    table = result.table().drop(index=result.on_side("guess"))[::-1]
    table["position"] = range(len(table))
    quantum = table.index.isin(result.on_side("quantum"))
    for label, rows, colour, marker in (
        ("quantum", table[quantum], style.QUANTUM, "o"),
        ("classical", table[~quantum], style.CLASSICAL, "s"),
    ):
        reach = [rows.score - rows.low, rows.high - rows.score]
        ax.errorbar(rows.score, rows.position, xerr=reach, fmt=marker, color=colour, label=label)
    ax.axvline(result.chance, color=style.CONTROL, linestyle=":", label="guessing")
    ticks = [f"{style.plain(name)}  {result.text(score)}" for name, score in table.score.items()]
    ax.set_yticks(table.position, ticks)
    if len(result.recalls):
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_xlabel(f"{result.measure} on unseen rows")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return ax


def lead(gap: Gap, ax: Axes | None = None) -> Axes:
    """The best quantum model's lead over the best classical one, with its 95% interval."""
    ax = style.axes(ax)
    middle, low, high = 100 * np.clip(gap, -1, 1)
    edge = 1.25 * max(abs(low), abs(high))
    for side, colour, name in (-1, style.CLASSICAL, "classical"), (1, style.QUANTUM, "quantum"):
        ax.axvspan(0, side * edge, color=colour, alpha=0.12, linewidth=0)
        ax.text(side * edge / 2, 0.7, f"{name}\nis better", ha="center", va="center")
    ax.errorbar(middle, 0, xerr=[[middle - low], [high - middle]], fmt="ko", capsize=5)
    ax.axvline(0, color=style.CONTROL, linewidth=1)
    ax.set(xlim=(-edge, edge), ylim=(-1, 1), yticks=[], xlabel="quantum's lead, in points")
    ax.spines["left"].set_visible(False)
    return ax


def mistakes(result: Comparison, name: str, checked: Audit, ax: Axes | None = None) -> Axes:
    """A model's confusion matrix with each answer's precision, or its values against the truth."""
    ax = style.axes(ax)
    if checked.continuous:
        step = 1 + len(checked.y) // 1000
        ax.scatter(checked.y[::step], result.predictions[name][0, ::step], 10, alpha=0.5)
        ax.axline((checked.y.mean(),) * 2, slope=1, color=style.CONTROL, linestyle=":")
        ax.set(title=style.plain(name), xlabel="true value", ylabel="predicted")
        return ax
    counts = result.confusion(name, checked.y)
    labels = [style.shortened(label, 16) for label in counts.index]
    counts_fit = len(counts) <= 10
    shown = ConfusionMatrixDisplay(style.rounded_rows(counts.to_numpy(), 0), display_labels=labels)
    shown.plot(ax=ax, cmap="Blues", colorbar=False, values_format=".0f", include_values=counts_fit)
    precision = (np.diag(counts) / counts.sum()).map("{:.0%}".format).replace("nan%", "–")
    labels_fit = len(counts) <= 3
    joint = "\n" if labels_fit else ", "
    ticks = [f"{label}{joint}{share}" for label, share in zip(labels, precision, strict=True)]
    ax.set_xticks(range(len(ticks)), ticks, rotation=0 if labels_fit else 90)
    ax.set(title=style.plain(name), xlabel="predicted, and how often rightly", ylabel="true")
    return ax


def leaning(importance: pd.Series, ax: Axes | None = None, *, most: int = 10) -> Axes:
    """The columns whose shuffling costs a model most."""
    ax = style.axes(ax)
    top = importance[:most][::-1]
    if top.empty:
        ax.set_axis_off()
        return ax
    ax.barh(range(len(top)), 100 * top, color=style.PALETTE[5])
    ax.set_yticks(range(len(top)), [style.shortened(name, 24) for name in top.index])
    ax.set(xlabel="points lost when the column is shuffled")
    return ax
