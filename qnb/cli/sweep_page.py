"""A sweep's page: for each result a table of the combinations, and a chart of it."""

import base64
import io
import math
import textwrap
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from ..analysis.findings import as_text
from . import pages, report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LINES = 12
MAX_NUMERIC_TICKS = 12
NOT_FINITE = {"nan", "inf", "-inf"}  # JSON holds these as text.


class Row(NamedTuple):
    """What one combination gave for a result: its headline, or else None and the reason."""

    folder: str
    swept: dict[str, Any]
    headline: dict[str, Any] | None
    status: str


def render(
    results: dict[str, Any], runs: dict[str, dict[str, Any]], folder: Path, vector: str | None
) -> str:
    """The page, where ``runs`` has the values of each combination by its folder's name.

    Charts are drawn only if a ``vector`` format is given, and are saved in it under ``folder``.
    """
    sections = []
    for number, ((notebook, label), rows) in enumerate(tables(results, runs).items(), 1):
        found = [row.headline for row in rows if row.headline]
        stand_in = any(line["stand_in"] for line in found)
        section = {"notebook": notebook, "label": label, "rows": rows, "stand_in": stand_in}
        if vector and (figure := chart(label, rows, results["sweep"])):
            file = f"figures/{report.figure_name(number, label, stand_in)}.{vector}"
            report.write(folder / file, _drawn(figure, vector))
            png = base64.b64encode(_drawn(figure, "png")).decode()
            text = f"{label} against {figure.axes[0].get_xlabel()}"
            picture = {"data": {"image/png": png, "text/plain": text}, "metadata": {}}
            section |= {"file": file, "picture": picture | {"stand_in": stand_in}}
        sections.append(section)
    _, notebooks = results["request"][0]  # Every combination runs the same notebooks.
    planned = len(runs) * len(notebooks)
    return pages.render("sweep", sections=sections, planned=planned, **results)


def tables(
    results: dict[str, Any], runs: dict[str, dict[str, Any]]
) -> dict[tuple[str, str], list[Row]]:
    """For each notebook and label of a headline, a row for every combination."""
    status = {(entry["name"], entry["folder"]): entry["status"] for entry in results["notebooks"]}
    found: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for entry in results["notebooks"]:
        for line in entry["headlines"] if entry["status"] == "ok" else ():
            found[entry["name"], line["label"]][entry["folder"]] = line
    return {
        (notebook, label): [
            Row(name, swept, lines.get(name), status.get((notebook, name), "not run"))
            for name, swept in runs.items()
        ]
        for (notebook, label), lines in sorted(found.items(), key=lambda item: item[0][0])
    }


def chart(label: str, rows: list[Row], sweep: dict[str, list[Any]]) -> Figure | None:
    """A result against one parameter, with a line for each combination of the others.

    Seeds are repeats, drawn as dots around their mean. Nothing else is averaged, and a mean that
    lacks a seed is left out, so a failed run or a NaN leaves a gap and moves no point.
    """
    found = {row.headline["value"] for row in rows if row.headline} - NOT_FINITE
    if any(isinstance(value, str) for value in found) or len(found) < 2:
        return None
    across, others = _roles(sweep)
    numeric = _are_numbers(sweep[across])
    ticks = sorted(sweep[across]) if numeric else sweep[across]
    positions = ticks if numeric else list(range(len(ticks)))
    # For each line's name, the repeats at each tick.
    lines: dict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in ticks])
    for row in rows:
        name = ", ".join(f"{other} {row.swept[other]}" for other in others)
        lines[name][ticks.index(row.swept[across])].append(_plotted(row))
    if len(lines) > MAX_LINES:
        return None

    # Matplotlib is slow to import, and a plain run needs none of it.
    from matplotlib.figure import Figure

    from ..analysis.plots import style

    style.use()
    figure = Figure((5.6, 3.2))
    ax = figure.subplots()
    handles = []
    for repeats, colour, marker in zip(lines.values(), cycle(style.LINES), cycle(style.MARKERS)):
        handles += ax.plot(positions, list(map(fmean, repeats)), marker=marker, color=colour)
        for position, own in zip(positions, repeats, strict=True):
            ax.plot([position] * len(own), own, ".", color=colour, alpha=0.4)
    if numeric and ticks[0] > 0 and ticks[-1] >= 10 * ticks[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
    if not numeric or len(ticks) <= MAX_NUMERIC_TICKS:
        names = [style.plain(as_text(tick) if numeric else tick) for tick in ticks]
        crowded = sum(map(len, names)) > 40
        ax.set_xticks(positions, names, rotation=30 if crowded else 0)
    ax.set(xlabel=style.plain(across), ylabel=style.plain(textwrap.fill(label, 34)))
    ax.ticklabel_format(axis="y", useOffset=False)
    if any(row.headline and row.headline["stand_in"] for row in rows):
        style.mark_stand_in(figure)
    if len(lines) > 1:
        figure.legend(handles, map(style.plain, lines), loc="outside upper center", ncols=2)
    return figure


def _roles(sweep: dict[str, list[Any]]) -> tuple[str, list[str]]:
    """The parameter that goes across a chart, and those that tell its lines apart.

    The one across is numeric if any is, and has the most values. It is the seed only if nothing
    else varies.
    """
    varied = [name for name in sweep if len(sweep[name]) > 1] or list(sweep)
    varied = [name for name in varied if name != "seed"] or varied
    across = max(varied, key=lambda name: (_are_numbers(sweep[name]), len(sweep[name])))
    return across, [name for name in varied if name != across]


def _plotted(row: Row) -> float:
    """A row's value, or NaN to leave a gap."""
    if row.headline is None or row.headline["value"] in NOT_FINITE:
        return math.nan
    return float(row.headline["value"])


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _drawn(figure: Figure, kind: str) -> bytes:
    figure.savefig(file := io.BytesIO(), format=kind, bbox_inches="tight")
    return file.getvalue()
