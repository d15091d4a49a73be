"""The look that every notebook shares."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from cycler import cycler
from IPython import get_ipython
from IPython.core.pylabtools import print_figure
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from matplotlib_inline.backend_inline import set_matplotlib_formats

from ... import settings
from ...refusals import check, listed
from .. import findings

# Okabe and Ito's colour-blind-safe palette.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#000000"]
QUANTUM, CLASSICAL, MITIGATED, NOISY = PALETTE[:4]
LINES = [colour for colour in PALETTE if colour != "#F0E442"]  # Yellow is too pale for a line.
CONTROL = "#777777"
PAPER = "#000000"
MARKERS = "os^Dv"
MIME = {"png": "image/png", "pdf": "application/pdf", "svg": "image/svg+xml"}
# For labels that DejaVu cannot draw: those of Linux, then Windows, then macOS.
CJK_FONTS = [
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Hiragino Sans", "Arial Unicode MS"),
]


def use() -> None:
    """Set Matplotlib's defaults for a notebook, and have each figure describe itself."""
    installed = {font.name for font in fontManager.ttflist}
    if shell := get_ipython():
        if vector := settings.figure_format():
            check("figure format", vector, *MIME)
            set_matplotlib_formats()  # None of IPython's own.
            both = partial(_in_formats, ["png", vector])
            shell.display_formatter.mimebundle_formatter.for_type(Figure, both)
        shell.display_formatter.formatters["text/plain"].for_type(
            Figure, lambda figure, printer, _: printer.text(described(figure))
        )
    plt.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": "medium",
            "figure.constrained_layout.use": True,
            "figure.dpi": 80,
            "figure.figsize": (6, 3.4),
            "font.family": ["DejaVu Sans", *(name for name in CJK_FONTS if name in installed)],
            "legend.fontsize": "small",
            "legend.frameon": False,
            "pdf.fonttype": 42,  # TrueType. Journals refuse the default, Type 3.
        }
    )


def _in_formats(formats: list[str], figure: Figure) -> dict[str, str]:
    """A figure's outputs. IPython would lay it out for each, which takes longer than drawing it."""
    if not figure.axes:
        return {}
    with plt.rc_context({"figure.constrained_layout.use": False}), ExitStack() as undo:
        if _after_a_stand_in():
            undo.callback(mark_stand_in(figure).remove)
        figure.draw_without_rendering()
        box = figure.get_tightbbox().padded(plt.rcParams["savefig.pad_inches"])
        undo.callback(figure.set_layout_engine, figure.get_layout_engine())
        figure.set_layout_engine(None)
        return {MIME[kind]: print_figure(figure, kind, box, base64=True) for kind in formats}


def _after_a_stand_in() -> bool:
    """Whether the running cell's figures are to be marked, as ``cli.pages.marked`` decides it.

    The cell's tags come with the request to run it.
    """
    tags = getattr(get_ipython(), "parent_header", {}).get("metadata", {}).get("tags", [])
    return bool(findings.noted_stand_ins) and findings.UNMARKED_TAGS.isdisjoint(tags)


def mark_stand_in(figure: Figure) -> Text:
    """Write under a figure that it rests on a stand-in, so that a copy of it still says so."""
    words = "Uses stand-in data: generated, not measured"
    return figure.text(0.5, 0, words, ha="center", va="top", size="small", color=NOISY)


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    return plt.subplots()[1] if ax is None else ax


def plain(text: object) -> str:
    """A user's text, escaped so that Matplotlib does not read it as maths."""
    return str(text).replace("$", r"\$")


def shortened(text: object, most: int) -> str:
    """``plain`` text, cut to ``most`` letters. It keeps both ends, which tell names apart."""
    letters = str(text)
    if len(letters) > most:
        tail = (most - 1) // 2
        letters = f"{letters[: most - 1 - tail]}…{letters[-tail:]}"
    return plain(letters)


def rounded_rows(counts: np.ndarray, decimals: int) -> np.ndarray:
    """Mean counts, rounded so that each row keeps its sum. Alone, 2.5 and 4.5 would make 6."""
    return np.diff(counts.cumsum(axis=1).round(decimals), prepend=0)


def described(figure: Figure) -> str:
    """A figure in words, for readers who cannot see it."""

    def distinct(texts: Iterable[str]) -> str:
        return listed(dict.fromkeys(" ".join(text.split()) for text in texts if text), 6)

    if not any(ax.axison for ax in figure.axes):
        words = (text.get_text() for ax in figure.axes for text in ax.texts)
        return f"A diagram with the labels {distinct(map(_unformatted, words))}"

    # What a heat map shows is on its colour bar.
    colour_bars = [im.colorbar.ax for ax in figure.axes for im in ax.images if im.colorbar]
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    ylabels = distinct(ax.get_ylabel() for ax in colour_bars or figure.axes)
    xlabels = distinct(ax.get_xlabel() for ax in figure.axes)
    titles = distinct(ax.get_title() for ax in figure.axes)
    series = distinct(text.get_text() for legend in legends for text in legend.get_texts())

    phrases = [f"of {ylabels or xlabels}"] if ylabels or xlabels else []
    if ylabels and xlabels:
        phrases.append(f"by {xlabels}" if colour_bars else f"against {xlabels}")
    if titles:
        phrases.append(f"titled {titles}")
    if series:
        phrases.append(f"showing {series}")
    return f"A chart {', '.join(phrases)}".strip()


def _unformatted(label: str) -> str:
    return re.sub(r"\\mathrm|[${}\\]", "", label)
