"""Find the notebooks that a user names, and hand out copies of those that qnb ships."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import nbformat

from .. import settings
from ..refusals import unknown

USUAL_SECONDS = 20
RUN_ALL_FIRST = (
    "**Run all cells first**, with Run ▸ Run All Cells. The outputs that you see were saved with "
    "the notebook, and the exercises need the variables that its cells make."
)


def in_folder(folder: Path) -> list[Path]:
    """A folder's notebooks, in order."""
    return sorted(folder.glob("[!.]*.ipynb"))


def _known() -> list[Path]:
    """The shipped notebooks. In a folder that `qnb copy` made, its own take their numbers."""
    ours = in_folder(settings.SHIPPED_NOTEBOOKS)
    if not any(Path(path.name).is_file() for path in ours):
        return ours
    here = [path for path in in_folder(Path()) if _number(path).isdigit()]
    taken = set(map(_number, here))
    known = here + [path for path in ours if _number(path) not in taken]
    return sorted(known, key=lambda path: path.name)


def _number(path: Path) -> str:
    return path.stem.partition("_")[0].zfill(2)


def choose(names: Iterable[str]) -> list[Path]:
    """The notebooks with these numbers, names or paths; all that are known if none is given."""
    chosen: dict[str, Path] = {}
    for path in [path for name in names for path in _match(name)] or _known():
        if not chosen.setdefault(path.stem, path).samefile(path):
            raise ValueError(f"Two of the notebooks are called {path.name}. Run them separately.")
    if "index" in map(str.lower, chosen):
        raise ValueError("Rename index.ipynb: its page would replace the run's index.html.")
    return list(chosen.values())


def _match(name: str) -> list[Path]:
    given = settings.expanded(name)
    if given.suffix == ".ipynb" and given.is_file():
        return [given]
    known = _known()
    found = [
        path
        for path in known
        if name.zfill(2) in (_number(path), path.stem.partition("_")[2], path.stem, path.name)
    ]
    if len(found) > 1:
        raise ValueError(f"{name} could be {' or '.join(map(str, found))}. Give the file's name.")
    if found:
        return found
    if given.is_dir() and (inside := in_folder(given)):
        return inside
    raise ValueError(unknown("notebook", name, [path.stem for path in known]))


def read(path: Path) -> nbformat.NotebookNode:
    """A notebook's contents."""
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a notebook that Jupyter can read: {error}") from error


def _opening(path: Path) -> str:
    return next((cell.source for cell in read(path).cells if cell.cell_type == "markdown"), "")


def title(path: Path) -> str:
    """The heading that a notebook opens with, or else its file's name."""
    first = _opening(path)
    return first.splitlines()[0][2:] if first.startswith("# ") else path.stem


def question(path: Path) -> str | None:
    """The bold line under a notebook's heading."""
    found = re.search(r"^\*\*(.+?)\*\*$", _opening(path), re.MULTILINE)
    return found[1] if found else None


def run_time(path: Path) -> int:
    """The seconds that a notebook's opening says it takes."""
    found = re.search(r"Run time: about ([1-9]\d*) (second|minute)", _opening(path))
    if not found:
        return USUAL_SECONDS
    return int(found[1]) * (60 if found[2] == "minute" else 1)


def for_students(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """The notebook with a blank for each solution, and no output from any exercise."""
    for cell in notebook.cells:
        if cell is notebook.cells[0] or cell.source.rstrip().endswith("## Exercises"):
            cell.source += f"\n\n{RUN_ALL_FIRST}"
        if tagged(cell, "solution") or tagged(cell, "check"):
            cell.outputs, cell.execution_count = [], None
        if tagged(cell, "solution"):
            cell.source = cell.metadata.pop("blank")
            cell.metadata.tags = ["answer"]
    return notebook


def tagged(cell: nbformat.NotebookNode, tag: str) -> bool:
    """Whether a cell has a tag."""
    return tag in cell.metadata.get("tags", [])


def copy(folder: Path, *, student: bool = False) -> Iterator[tuple[Path, bool]]:
    """Copy each shipped notebook, and yield its new path and whether that was free to write."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in in_folder(settings.SHIPPED_NOTEBOOKS):
        notebook, target = read(source), folder / source.name
        try:
            with target.open("x", encoding="utf-8") as file:
                nbformat.write(for_students(notebook) if student else notebook, file)
        except FileExistsError:
            yield target, False
        except OSError as error:
            target.unlink(missing_ok=True)  # The next copy would keep a partial one as the user's.
            raise OSError(f"{target} could not be written: {error.strerror or error}") from error
        else:
            yield target, True
