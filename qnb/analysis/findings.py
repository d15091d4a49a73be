"""Show what a notebook used and found, and record it for the report of a run.

The record rides in the metadata of the displayed output, so it stays with the notebook.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from ..data.dataset import Dataset

if TYPE_CHECKING:  # The command imports this module, and should start without Qiskit.
    from nbformat import NotebookNode

    from ..execution.backend import Backend

type Value = int | float | str

# The tags of cells whose outputs are never marked as resting on a stand-in.
UNMARKED_TAGS = frozenset({"no-stand-in", "solution", "answer", "check"})
noted_stand_ins: set[str] = set()


@dataclass(repr=False)
class _Finding:
    title: str
    detail: str
    record: dict[str, Any]

    def __repr__(self) -> str:
        return f"{self.title}: {self.detail}"

    def _repr_mimebundle_(self, **_: object) -> tuple[dict, dict]:
        # The classes keep Jupyter from reading a user's dollar signs as maths.
        html = (
            '<p class="tex2jax_ignore mathjax_ignore">'
            f"<strong>{escape(self.title)}:</strong> {escape(self.detail)}</p>"
        )
        return {"text/plain": repr(self), "text/html": html}, {"qnb": self.record}

    def show(self) -> None:
        from IPython.display import display

        display(self)


def _as_json(value: object) -> Value:
    """A value as JSON can hold it."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    return str(value)


def as_text(value: Value) -> str:
    """A headline's value as it is shown: a fraction has four significant figures."""
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return value if isinstance(value, str) else f"{value:,}"


def where(record: dict[str, Any]) -> str:
    """Where a recorded headline was measured, or "" if no circuit ran."""
    if not record.get("backend"):
        return ""
    shots = f"{record['shots']:,} shots" if record.get("shots") else "exact"
    return f"{record['backend']}, {shots}"


def describe(record: dict[str, Any]) -> str:
    """A recorded headline's value, with where it was measured and any figure of the paper's."""
    text = as_text(record["value"])
    if record["paper"] is not None:
        text += f" (paper: {as_text(record['paper'])})"
    if where(record):
        text += f" [{where(record)}]"
    return text


def headline(
    label: str,
    value: float | str,
    paper: float | str | None = None,
    *,
    backend: str | Backend | None = None,
    shots: int | None = None,
    data: Iterable[Dataset] | None = None,
) -> None:
    """Show and record a headline result.

    ``paper`` is the published figure to show beside it. Leave that out if the data is a stand-in.
    ``backend`` and ``shots`` say where its circuits ran, if any did. ``data`` is what it rests on,
    by default all that the notebook has noted.
    """
    if backend is not None:
        from ..execution import registry

        device = registry.backend(backend)
        backend = device.name
        shots = device.shots(shots)
    record = {
        "label": str(label),
        "value": _as_json(value),
        "paper": None if paper is None else _as_json(paper),
        "backend": backend,
        "shots": shots,
        "stand_in": _stand_in(data),
    }
    _Finding(str(label), describe(record), {"headline": record}).show()


def conclude(sentence: str, *, data: Iterable[Dataset] | None = None) -> None:
    """Show and record the answer to the notebook's question, with which its report opens.

    ``data`` is what it rests on, as for a headline.
    """
    _Finding("Answer", sentence, {"answer": {"text": sentence, "stand_in": _stand_in(data)}}).show()


def _stand_in(data: Iterable[Dataset] | None) -> bool | None:
    return None if data is None else any(one.synthetic for one in data)


def note_data(*datasets: Dataset) -> None:
    """Show and record each data set that is used, and whether it is a stand-in."""
    for data in datasets:
        rows, columns = data.X.shape
        detail = [f"{rows:,} rows × {columns:,} columns.", *data.notes]
        if data.synthetic:
            noted_stand_ins.add(data.name)
            detail.append(f"Generated, not measured: `qnb fetch {data.name}` gets the real data.")
        record = {"name": data.name, "stand_in": data.synthetic, "rows": rows, "columns": columns}
        title = f"Stand-in for {data.name}" if data.synthetic else data.name
        _Finding(title, " ".join(detail), {"data": record}).show()


def recorded(notebook: NotebookNode, kind: str) -> list[dict[str, Any]]:
    """The distinct records of a kind, "headline", "data" or "answer", in an executed notebook."""
    records = []
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            record = output.get("metadata", {}).get("qnb", {}).get(kind)
            if record and record not in records:
                records.append(record)
    return records
