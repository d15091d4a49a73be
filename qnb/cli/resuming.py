"""Claim a folder for a run: a new one, or that of the same sweep, to go on where it stopped."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from .. import settings
from . import catalogue, parameters, report
from .parameters import Combination

LOCK = ".lock"


def claim(
    combinations: list[Combination], out: Path | None, options: dict[str, Any]
) -> tuple[Path, BaseFileLock, dict[str, Any]]:
    """The folder, the lock that keeps others from it, and what a sweep's results need to resume."""
    first = combinations[0]
    # As results.json holds it: the combinations, then --repeat, then a hash of each notebook.
    request: list[Any] = [
        [one.swept, {path.stem: own for path, own in one.given.items()}] for one in combinations
    ]
    request += [options["repeat"], *map(_code_digest, first.given)]
    earlier = report.read(out) if out and first.swept else {}
    if out and "request" in earlier:
        _check_same(out, earlier, request)
        folder = out
    else:
        folder, earlier = new_folder(out), {}

    lock = FileLock(folder / LOCK, blocking=False)
    try:
        if first.swept:  # No other run can go on from a plain one.
            lock.acquire()
    except Timeout:
        raise ValueError(f"Another run is still writing into {folder}.") from None
    swept = {name: _distinct([one.swept[name] for one in combinations]) for name in first.swept}
    record = {"sweep": swept, "request": request, "budget": earlier.get("budget", uuid.uuid4().hex)}
    if swept:  # A file that was missing at first is watched from when it appears.
        known = earlier.get("inputs", {})
        new = [name for name in _inputs(combinations) if name not in known]
        record["inputs"] = known | {name: _digest(name, folder) for name in new}
    return folder, lock, record


def new_folder(out: Path | None) -> Path:
    """Claim a folder that no run has used: ``out``, or one under ``runs`` named by the time."""
    stamp = datetime.now().strftime("%Y-%m-%d_%H%M%S")
    dated = (Path("runs", f"{stamp}_{n}" if n > 1 else stamp) for n in count(1))
    for folder in [out] if out else dated:
        folder.mkdir(parents=True, exist_ok=True)
        if all(path.name == LOCK for path in folder.iterdir()):
            try:
                (folder / "results.json").touch(exist_ok=False)
            except FileExistsError:  # Another run has just taken it.
                continue
            return folder
    raise ValueError(f"{out} is not empty, and a run overwrites nothing. Give a new --out folder.")


def release(folder: Path, lock: BaseFileLock) -> None:
    """Let another run have the folder: to resume, or to begin if this one wrote nothing."""
    if not report.read(folder):
        (folder / "results.json").unlink(missing_ok=True)
    lock.release()


def _check_same(folder: Path, earlier: dict[str, Any], request: list[Any]) -> None:
    """Refuse to mix the results of two requests, or of two versions of a notebook or its data."""
    if earlier["request"] != request:
        raise ValueError(
            f"{folder} is not empty: it holds a sweep with other notebooks, code, parameters or "
            "--repeat. Give a new --out folder."
        )
    if name := next(_changed(folder, earlier), None):
        raise ValueError(
            f"{name} has changed since the sweep in {folder} began, so its results would be "
            "of two versions of the data. Give a new --out folder."
        )


def _changed(folder: Path, earlier: dict[str, Any]) -> Iterator[str]:
    """The inputs that have been edited, and the stand-ins whose real data has been fetched."""
    from ..data import downloads  # Slow to import, and only a resumed sweep needs it.

    for name, digest in earlier.get("inputs", {}).items():
        if _digest(name, folder) != digest:
            yield name
    kept = [entry for entry in earlier["notebooks"] if entry["status"] == "ok"]
    for name in {data["name"] for entry in kept for data in entry["data"] if data["stand_in"]}:
        with suppress(ValueError):  # A user's own generated data has no download.
            (source,) = downloads.select([name]).values()
            if downloads.wanting(source).empty:
                yield f"The downloaded data for {name}"


def _distinct(values: list[Any]) -> list[Any]:
    return [value for k, value in enumerate(values) if value not in values[:k]]


def _code_digest(path: Path) -> str:
    code = [cell.source for cell in catalogue.read(path).cells if cell.cell_type == "code"]
    return hashlib.sha256(repr(code).encode()).hexdigest()


def _inputs(combinations: list[Combination]) -> list[str]:
    """The files and folders that the parameters name, defaults included."""
    defaults = {path: parameters.defaults(path) for path in combinations[0].given}
    texts = {
        text
        for one in combinations
        for path, given in one.given.items()
        for name, value in (defaults[path] | given).items()
        if name != "out"
        for text in _texts(value)
    }
    # A mark such as "." or "/" is far likelier to be a separator than a folder.
    names = [text for text in texts if any(map(str.isalnum, text))]
    return sorted(name for name in names if settings.expanded(name).exists())


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _digest(name: str, run: Path) -> str:
    """A hash of a file, or of a folder's files except for hidden ones and the run's own."""
    path, run = settings.expanded(name).absolute(), run.absolute()
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        inner = file.relative_to(path)
        hidden = any(part.startswith(".") for part in inner.parts)
        if file.is_file() and not hidden and not file.is_relative_to(run):
            with file.open("rb") as content:
                digest.update(os.fsencode(inner) + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()
