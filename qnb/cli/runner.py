"""Execute one notebook with papermill, and describe how it went."""

import base64
import os
import time
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Any

import nbformat
from nbclient.exceptions import DeadKernelError
from papermill.engines import NBClientEngine
from papermill.exceptions import PapermillExecutionError
from papermill.execute import raise_for_execution_errors, remove_error_markers
from papermill.iorw import load_notebook_node

from .. import settings
from ..analysis.findings import recorded
from . import catalogue, kernel, pages, report
from ._declarations import inject_parameters, read_declarations


def execute(
    source: Path,
    folder: Path,
    given: dict[str, Any],
    environment: dict[str, str],
    start: Path | None = None,
    stop: Event | None = None,
) -> report.Entry:
    """Run a notebook into ``folder``, and return its entry for ``results.json``.

    The kernel starts in ``start`` or the current folder, so relative paths keep their meaning.
    Setting ``stop`` interrupts it. The executed copy keeps its output up to any failure.
    """
    began = time.perf_counter()
    notebook = remove_error_markers(load_notebook_node(str(source)))
    defaults, overwritten = read_declarations(notebook, source)
    out = None
    if "out" in defaults.keys() - overwritten:
        given = {"out": str(folder / source.stem), **given}
        out = settings.expanded(str(given["out"]))
    before = _modified_times(out)
    notebook = inject_parameters(notebook, given)

    status, error, figures = "failed", None, []
    running: dict[str, Any] = {}  # The running cell's metadata, which goes with each request.
    try:
        for needed in filter(None, (folder, out)):
            needed.mkdir(parents=True, exist_ok=True)
        # Not papermill.execute_notebook, which changes the whole process's folder as it saves.
        NBClientEngine.execute_notebook(
            notebook,
            "python3",
            kernel_manager_class=kernel.manager(environment, start, stop, running),
            on_cell_execute=lambda cell, **_: running.update(tags=cell.metadata.get("tags", [])),
            progress_bar={"desc": source.stem, "leave": False, "disable": None},
        )
        raise_for_execution_errors(notebook, None)
        status = "ok"
    except PapermillExecutionError as failure:
        message = f"{failure.ename}: {failure.evalue}"
        error = {"cell": failure.exec_count, "source": failure.source, "message": message}
    except DeadKernelError:
        error = report.fault("The kernel died. If memory ran out, try a lower --jobs.")
    except (OSError, RuntimeError) as failure:  # A folder was not made, or no kernel started.
        error = report.fault(failure)
    except kernel.StoppedError:
        status = "interrupted"
    written = sorted(path for path, _ in _modified_times(out).items() - before.items())

    data = recorded(notebook, "data")
    headlines = [_with_stand_in(line, data) for line in recorded(notebook, "headline")]
    answers = recorded(notebook, "answer")
    answer = _with_stand_in(answers[-1], data) if answers else {"text": None, "stand_in": False}
    try:
        figures = _save(notebook, folder, source.stem)
    except OSError as failure:
        status, error = "failed", error or report.fault(failure)
    return {
        "name": source.stem,
        "title": catalogue.title(source),
        "question": catalogue.question(source),
        "answer": answer["text"],
        "answer_stand_in": answer["stand_in"],
        "status": status,
        "seconds": round(time.perf_counter() - began, 1),
        "parameters": defaults | given,
        "data": data,
        "headlines": headlines,
        "files": [Path(os.path.relpath(path, folder)).as_posix() for path in written],
        "figures": figures,
        "error": error,
    }


def _with_stand_in(record: dict[str, Any], data: list[dict[str, Any]]) -> dict[str, Any]:
    """A headline or answer, which rests on all the notebook's ``data`` unless it says otherwise."""
    if record["stand_in"] is None:
        return record | {"stand_in": any(one["stand_in"] for one in data)}
    return record


def _modified_times(folder: Path | None) -> dict[Path, int]:
    files = folder.glob("*") if folder else []
    return {path: path.stat().st_mtime_ns for path in files if path.is_file()}


def _subject(description: str) -> str:
    """What a figure shows, from the words in which it describes itself."""
    if description.startswith("A diagram"):
        return "diagram"
    subject = description.removeprefix("A chart").removeprefix(" of ").partition(", showing")[0]
    return subject.replace("titled", "")


def _is_clean_end(output: nbformat.NotebookNode) -> bool:
    return output.get("ename") == "SystemExit" and output.get("evalue") == "0"


def _save(notebook: nbformat.NotebookNode, folder: Path, name: str) -> list[str]:
    """Write the notebook, with its vector figures as files and no mark of a clean early end."""
    for cell in notebook.cells:
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if not _is_clean_end(output)]
    files: dict[str, str | bytes] = {}
    for output, stand_in in chain.from_iterable(pages.marked(notebook.cells)):
        data = output.get("data", {})
        if "image/png" not in data:
            continue
        subject = _subject(data.get("text/plain", ""))
        stem = f"{name}_figures/{report.figure_name(len(files) + 1, subject, stand_in)}"
        if "application/pdf" in data:
            files[f"{stem}.pdf"] = base64.b64decode(data.pop("application/pdf"))
        elif "image/svg+xml" in data:
            files[f"{stem}.svg"] = data.pop("image/svg+xml")
    report.write(folder / f"{name}.ipynb", nbformat.writes(notebook) + "\n")
    for file, content in files.items():
        report.write(folder / file, content)
    return list(files)
