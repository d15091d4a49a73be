"""Tables as CSV files in which a spreadsheet will run no cell."""

import csv
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from .. import settings


def as_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 with a byte-order mark, for Excel."""
    cells = table.astype("str").fillna("")
    header = _inert(cells.columns.astype("str").to_series())
    safe = cells.apply(_inert).set_axis(header, axis=1)
    text = safe.to_csv(index=False, quoting=csv.QUOTE_ALL, lineterminator="\n")
    return text.encode("utf-8-sig", errors="replace")


def _inert(cells: pd.Series) -> pd.Series:
    """An apostrophe goes before whatever could start a formula. Plain numbers need none."""
    number = cells.str.fullmatch(r"[-+](\d+\.?\d*(e[-+]\d+)?)?")
    return cells.mask(cells.str.match(r"\s*[=+\-@]") & ~number, "'" + cells)


def write_new(table: pd.DataFrame, folder: str | os.PathLike, name: str) -> Path:
    """Write a table with its index, overwriting nothing."""
    with new_file(folder, name) as file:
        file.write(as_csv(table.reset_index(allow_duplicates=True)))
    return Path(file.name)


@contextmanager
def new_file(folder: str | os.PathLike, name: str) -> Iterator[IO[bytes]]:
    """A file of this name, or with _2 and so on if that is taken. A failed write leaves none."""
    first = settings.expanded(folder) / name
    first.parent.mkdir(parents=True, exist_ok=True)
    path, number = first, 1
    while os.path.lexists(path):
        number += 1
        path = first.with_stem(f"{first.stem}_{number}")
    file = path.open("xb")
    try:
        with file:
            yield file
    except BaseException:
        path.unlink()
        raise
