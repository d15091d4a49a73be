"""A run's folder, with its ``results.json``, ``results.csv`` and ``index.html``."""

import json
import platform
import re
import textwrap
from datetime import datetime
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from nbformat import NotebookNode

from ..analysis.spreadsheets import as_csv
from . import catalogue, pages

FORMAT = 1
PACKAGES = [
    *("qnb", "qiskit", "qiskit-aer", "qiskit-ibm-runtime", "qiskit-machine-learning"),
    *("numpy", "scipy", "pandas", "scikit-learn", "scikit-image", "pillow", "papermill"),
]
type Entry = dict[str, Any]  # How a notebook went, as results.json holds it.


def read(folder: Path) -> dict[str, Any]:
    """The results that a folder holds so far, if any."""
    try:
        return json.loads((folder / "results.json").read_text(encoding="utf-8"))
    except FileNotFoundError, NotADirectoryError, ValueError:
        return {}


def heading(options: dict[str, Any]) -> dict[str, Any]:
    """The results of a run that starts now."""
    return {
        "format": FORMAT,
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "options": options,
        "versions": _versions(),
        "notebooks": [],
    }


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def fault(cause: object) -> dict[str, Any]:
    """An entry's error, where no cell is to blame."""
    return {"cell": None, "source": "", "message": str(cause)}


def tidy(results: dict[str, Any]) -> pd.DataFrame:
    """A line for each headline of a finished notebook, with a column for each swept parameter."""
    swept = list(results.get("sweep", ()))
    lines = [
        [
            *(entry["name"], line["label"], line["value"]),
            *(entry["swept"][name] for name in swept),
            *(line[key] for key in ("paper", "backend", "shots", "stand_in")),
        ]
        for entry in results["notebooks"]
        if entry["status"] == "ok"
        for line in entry["headlines"]
    ]
    columns = [
        "notebook",
        "label",
        "value",
        *swept,
        "paper",
        "measured_on",
        "measured_shots",
        "stand_in",
    ]
    return pd.DataFrame(lines, columns=columns, dtype=object)


def save(folder: Path, results: dict[str, Any], index: str) -> None:
    """Write the results for programs, for spreadsheets and as a page."""
    write(folder / "results.json", json.dumps(results, indent=2) + "\n")
    write(folder / "results.csv", as_csv(tidy(results)))
    write(folder / "index.html", index)


def figure_name(number: int, subject: str, stand_in: bool) -> str:
    """The name of a figure's file, without its suffix."""
    words = textwrap.shorten(
        " ".join(re.findall(r"[a-z0-9]+", subject.lower())), 64, placeholder=""
    )
    name = "_".join([f"{number:02}", *words.split()])
    return f"{name}_stand_in" if stand_in else name


def write(path: Path, content: str | bytes) -> None:
    """Write a file whole or not at all."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}")
    try:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(f"{path} could not be written: {error.strerror or error}") from error


class Report:
    """The results of one combination. It goes on from any finished notebooks in its folder.

    ``names`` are its notebooks, in order, and ``swept`` its values, if it is part of a sweep.
    """

    def __init__(
        self, folder: Path, options: dict[str, Any], names: list[str], swept: dict[str, Any]
    ) -> None:
        self.folder = folder
        self.names = names
        self.swept = swept
        self.heading = heading(options)
        earlier = read(folder).get("notebooks", [])
        self.entries = {entry["name"]: entry for entry in earlier if entry["status"] == "ok"}
        self.figures: dict[str, dict[str, Any] | None] = {}

    def add(self, entry: Entry) -> None:
        """Record a notebook's entry, and write its page. A failed write fails that notebook."""
        entries = self.entries | {entry["name"]: entry}
        self.entries = {name: entries[name] for name in self.names if name in entries}
        for step in partial(self._write_page, entry), self.save:
            try:
                step()
            except OSError as error:
                entry |= {"status": "failed", "error": entry["error"] or fault(error)}

    def save(self) -> None:
        """Write the results so far."""
        for name in self.entries.keys() - self.figures.keys():
            self.figures[name] = pages.main_figure(self._cells(name))
        results = self.heading | {"notebooks": list(self.entries.values())}
        page = pages.render("index", figures=self.figures, swept=self.swept, **results)
        save(self.folder, results, page)

    def _cells(self, name: str) -> list[NotebookNode]:
        executed = self.folder / f"{name}.ipynb"
        return catalogue.read(executed).cells if executed.is_file() else []

    def _write_page(self, entry: Entry) -> None:
        cells = self._cells(entry["name"])
        self.figures[entry["name"]] = figure = pages.main_figure(cells)
        body = pages.body(cells, entry)
        page = pages.render("notebook", entry=entry, cells=body, figure=figure, swept=self.swept)
        write(self.folder / f"{entry['name']}.html", page)
