"""A text file, a workbook, a Parquet file or a DataFrame as cells."""

import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from compression import bz2, gzip, lzma, zstd
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
from pyarrow import ArrowException
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ...refusals import Whole, check, listed, unknown
from .cells import NUMBER_LIKE, TYPED, Cells, ColumnName, as_text, folded, has_stored_fraction
from .header import TOP_ROWS, under_header

MAX_BYTES = 250_000_000  # Of text or of a workbook, once it is unzipped.
MAX_CELLS = 50_000_000
SPARSE_CELLS = 2_000_000  # A sheet is read as one block, however few of its cells are filled.
ENCODINGS = [  # Those that spreadsheets write.
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1250"),
    *("cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5"),
]
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
OPENERS: dict[str, Callable] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
SEPARATORS = ",;\t|"
_UNREADABLE = (
    *(CalamineError, ArrowException, UnicodeError, ElementTree.ParseError, KeyError),
    *(zipfile.BadZipFile, OSError, lzma.LZMAError, zstd.ZstdError, zlib.error, EOFError),
)
# It holds no separator, but for one comma as in "1,5" or "Smith, J".
_WHOLE_CELL = re.compile(rf"[^{SEPARATORS}]*+(?:(?:(?<=\d),\d|, )[^{SEPARATORS}]*+)?")
_SEVERAL_NUMBERS = re.compile(r"[-+]?[\d.]+(?: +(?:[-+]?[\d.]+|\?))+")
# The column's letters and the row's number of each cell that has a value, in a sheet's XML.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)(\d+)"[^>]*(?<!/)><(?!/)')


def read_cells(
    source: Path | pd.DataFrame,
    expected_names: Sequence[ColumnName] = (),
    sheet: str | None = None,
    header: int | str | None = "auto",
    unique_names: Sequence[ColumnName | None] = (),
) -> Cells:
    """Read a table. The column names that are expected help to find its sheet and its header.

    Columns that share a name are numbered, unless it is in ``expected_names`` or ``unique_names``.
    """
    header = _header_option(header)
    is_workbook = isinstance(source, Path) and source.suffix.lower() in WORKBOOKS
    if sheet is not None and not is_workbook:
        raise ValueError("`sheet` can only be used with a workbook.")
    if isinstance(source, pd.DataFrame):
        cells = Cells("the table", _frame_cells(source), from_file=False)
    else:
        try:
            cells = _read_file(source, set(map(folded, expected_names)), sheet, header)
        except _UNREADABLE as error:
            raise ValueError(f"{source.name} cannot be read as a table: {error}") from error
    required_names = [name for name in (*expected_names, *unique_names) if name is not None]
    cells = _number_repeated_names(cells, set(map(folded, required_names)))
    if cells.table.empty:
        raise ValueError(f"{cells.name} has no rows of data.")
    return cells


def _number_repeated_names(cells: Cells, unique_names: set[str]) -> Cells:
    """Rename two columns "a" to "a (1)" and "a (2)". Raise if "a" is in ``unique_names``."""
    names = cells.table.columns
    new_names = names.to_numpy(object, copy=True)
    for name in names[names.duplicated()].unique():
        if folded(name) in unique_names:
            message = f"{cells.name} has two columns named {name!r}."
            raise ValueError(" ".join([message, *cells.notes]))  # The sheet or header may be wrong.
        is_repeated = names == name
        numbered = (f"{name} ({number})" for number in count(1))
        unused = list(islice((new for new in numbered if new not in names), is_repeated.sum()))
        new_names[is_repeated] = unused
        cells.notes.append(f"The columns named {name!r} are read as {listed(map(repr, unused))}.")
    return replace(cells, table=cells.table.set_axis(list(new_names), axis=1))


def _header_option(header: int | str | None) -> int | str | None:
    """A row's number, "auto" or None, from any way in which a command or pandas spells them."""
    if isinstance(header, str) and header.isdecimal():
        header = int(header)
    if header is False or str(header).lower() == "none":
        return None
    if header is True or header == 0:  # To pandas, 0 is the first row.
        return 1
    return check("header", header, Whole(1), "auto", None)


def _read_file(
    path: Path, expected: set[str], sheet: str | None, header: int | str | None
) -> Cells:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return Cells(path.name, _frame_cells(_read_parquet(path)))
    notes: list[str] = []
    if suffix in WORKBOOKS:
        separator = TYPED
        rows = _read_sheet(path, expected, sheet, notes)
    else:
        rows, separator = _split(path.name, _read_text(path, notes))
        if _are_quoted_lines(rows):
            rows, separator = _split(path.name, "\n".join(map("".join, rows)))
            notes.append("Each line is in quotation marks, so it was split inside them.")
    _check_size(path, len(rows) * max(map(len, rows), default=0), MAX_CELLS, "cells")
    return under_header(
        rows, name=path.name, separator=separator, notes=notes, expected=expected, header=header
    )


def _check_size(path: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(
            f"{path.name} holds {size:,} {unit}, and the limit is {limit:,}. Give a sample of it."
        )


# DataFrames and Parquet


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile  # Slow to import.

    with ParquetFile(path) as file:
        _check_size(path, file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
        return file.read().to_pandas(ignore_metadata=True)


def _frame_cells(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its rows numbered from 1, and all but its numbers as text."""
    names = [str(column).strip() for column in table.columns]
    table = table.set_axis(range(1, len(table) + 1))
    columns = {k: _column_cells(column) for k, (_, column) in enumerate(table.items())}
    return pd.DataFrame(columns).set_axis(names, axis=1)


def _column_cells(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iuf":
        return column
    # Even a column of bytes must be read, though it may only be there to be ignored.
    if pd.api.types.infer_dtype(column) in ("bytes", "mixed"):
        column = column.map(lambda v: v.decode(errors="replace") if isinstance(v, bytes) else v)
    return column if has_stored_fraction(column) else as_text(column)


# Text


def _read_text(path: Path, notes: list[str]) -> str:
    import chardet  # Slow to import.

    _check_size(path, path.stat().st_size, MAX_BYTES, "bytes")
    with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        raw = file.read(MAX_BYTES + 1)
    _check_size(path, len(raw), MAX_BYTES, "bytes or more")
    encoding = chardet.detect(raw, max_bytes=MAX_BYTES, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError(f"{path.name} is not a CSV, TSV, Excel or Parquet file.")
    text = raw.decode(encoding).replace("\0", "")
    if re.search(r"(?i)[\r\n] *@attribute\s", text[:200_000]):
        raise ValueError(f"{path.name} is in Weka's ARFF format. Export it as CSV.")
    if not encoding.lower().startswith(("utf", "ascii")):
        notes.append(
            f"The text's encoding was guessed to be {encoding}. If letters look wrong, "
            "save the file as CSV UTF-8."
        )
    return text


def _split(name: str, text: str) -> tuple[list[list[str]], str]:
    """The rows of cells, and their separator. That is " " for any white space."""
    lines = io.StringIO(text, newline=None)
    sample = [line for line in islice(lines, TOP_ROWS) if line.strip()]
    sample = [line for line in sample if line.split()[0] != "#"] or sample
    lines.seek(0)
    separator = _likeliest_separator(sample)
    if _is_spaced(sample, separator):
        separator = " "

    rows: list[list[str]] = []
    try:
        rows.extend(_csv_rows(lines, separator, strict=True))
    except csv.Error as error:
        raise ValueError(
            f"Row {len(rows) + 1} of {name} has a stray or unclosed quotation mark, or a cell "
            f"that is too long ({error})."
        ) from error
    if separator == " ":
        width = max(map(len, _trial_rows(sample, " ")))
        rows = [_comment_cells(row, width) if row[:1] == ["#"] else row for row in rows]
    return rows, separator


def _are_quoted_lines(rows: list[list[str]]) -> bool:
    """Whether each row is a whole line in one cell, as Excel saves a CSV that it misread."""
    if any(len(row) > 1 for row in rows):
        return False
    lines = [row[0] for row in rows[:TOP_ROWS] if row]
    has_separators = any(all(mark in line for line in lines) for mark in SEPARATORS)
    return has_separators and not all(re.fullmatch(NUMBER_LIKE, line) for line in lines)


def _csv_rows(lines: Iterable[str], separator: str, *, strict: bool) -> Iterable[list[str]]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _trial_rows(sample: list[str], separator: str) -> list[list[str]]:
    """The cells that a separator would give, though it may be the wrong one."""
    try:
        return list(_csv_rows(sample, separator, strict=False))
    except csv.Error:  # The wrong one leaves a wide row as one cell, which is too long for csv.
        return []


def _likeliest_separator(sample: list[str]) -> str:
    """The one that splits the most rows into whole cells, or else splits them most evenly.

    Commas split "1,5;2,5" as evenly as semicolons do, but leave "5;2", which is no whole cell.
    """
    # A separator splits nothing inside quotation marks, or at the end of a line.
    unquoted = re.sub(r'"[^"]*"', "text", "".join(sample))
    lines = [line.rstrip(SEPARATORS) for line in unquoted.split("\n")]

    def evidence(separator: str) -> tuple[int, int, int]:
        rows = [line.split(separator) for line in lines if separator in line]
        is_whole = [[bool(_WHOLE_CELL.fullmatch(cell)) for cell in row] for row in rows]
        splits_in_whole_rows = sum(len(row) - 1 for row in is_whole if all(row))
        rows_of_one_width = max(Counter(map(len, rows)).values(), default=0)
        whole_cells = sum(map(sum, is_whole))
        return splits_in_whole_rows, rows_of_one_width, whole_cells

    return max(SEPARATORS, key=evidence)


def _is_spaced(sample: list[str], separator: str) -> bool:
    """Whether white space splits the lines evenly, and the likeliest separator does not."""
    rows = _trial_rows(sample, separator)
    widths = set(map(len, rows))
    spaced_widths = set(map(len, _trial_rows(sample, " ")))
    if not spaced_widths or min(spaced_widths) < 2:
        return False
    if widths == {1}:  # The separator is absent. R's header is one name short.
        return max(spaced_widths) - min(spaced_widths) <= 1
    if len(spaced_widths) > 1:
        return False
    if all(any(map(_holds_several_numbers, row)) for row in rows):
        return True
    return len(widths) > 1 and (separator == "\t" or 1 in widths)


def _holds_several_numbers(cell: str) -> bool:
    return bool(_SEVERAL_NUMBERS.fullmatch(cell.strip())) and not re.fullmatch(NUMBER_LIKE, cell)


def _comment_cells(words: list[str], width: int) -> list[str]:
    """A word for each column is a header, as NumPy writes it. Any other comment is a title."""
    return words[-width:] if len(words) in (width, width + 1) else [" ".join(words)]


# Workbooks


def _read_sheet(path: Path, expected: set[str], sheet: str | None, notes: list[str]) -> list[list]:
    """The rows of the named sheet, or of the visible one that is likeliest to hold the table."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(part.file_size for part in archive.filelist), MAX_BYTES, "bytes")
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        names = _sheet_names(book, sheet)
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            _refuse_stray_cells(path, names)
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        names = [name for name in names if sheets[name].height] or names
        tops = {
            name: [list(map(folded, row)) for row in sheets[name].to_python(nrows=TOP_ROWS)]
            for name in names
        }
        chosen = _likeliest_sheet(tops, expected)
        rows = sheets[chosen].to_python(skip_empty_area=False)
    if others := [name for name in names if name != chosen]:
        notes.append(
            f"Read the sheet {chosen!r}, and not {listed(map(repr, others))}. "
            f'Choose another as in `sheet="{others[0]}"`.'
        )
    return rows


def _sheet_names(book: CalamineWorkbook, sheet: str | None) -> list[str]:
    if sheet is None:
        visible = SheetVisibleEnum.Visible
        return [about.name for about in book.sheets_metadata if about.visible == visible]
    names = [name for name in book.sheet_names if folded(name) == folded(sheet)]
    if not names:
        raise ValueError(unknown("sheet", str(sheet), book.sheet_names))
    return names


def _likeliest_sheet(tops: dict[str, list[list[str]]], expected: set[str]) -> str:
    """The sheet that describes no other, then has the most expected names, then has numbers."""

    def evidence(name: str) -> tuple[bool, int, bool]:
        rows = tops[name]
        describes_another = any(_describes(rows, tops[other]) for other in tops if other != name)
        expected_names = max((len(expected & set(row)) for row in rows), default=0)
        has_numbers = any(re.fullmatch(NUMBER_LIKE, cell) for row in rows for cell in row)
        return not describes_another, expected_names, has_numbers

    return max(tops, key=evidence)


def _describes(rows: list[list[str]], other: list[list[str]]) -> bool:
    """Whether one of a sheet's columns lists most of another's column names."""
    header = max(other, key=lambda row: sum(map(bool, row)), default=[])
    names = {name for name in header if name and not name[0].isdigit()}
    half = max(1, min(len(names), TOP_ROWS) / 2)
    return any(len(names & set(column)) > half for column in zip(*rows, strict=True))


def _refuse_stray_cells(path: Path, names: list[str]) -> None:
    """Refuse an Excel sheet that one far cell would make take gigabytes."""
    with zipfile.ZipFile(path) as archive:
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.get("Id"): link.get("Target", "").rpartition("xl/")[2] for link in links}
        workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        for sheet in workbook.iterfind(".//{*}sheet"):
            if sheet.get("name") not in names:
                continue
            link = next(value for key, value in sheet.items() if key.endswith("}id"))
            if far := _far_cells(archive.read(f"xl/{parts[link]}")):
                raise ValueError(
                    f"The sheet {sheet.get('name')!r} of {path.name} is nearly empty, but reaches "
                    f"as far as {listed(far)}. Clear any stray cell there, or name another `sheet`."
                )


def _far_cells(sheet_xml: bytes) -> list[str]:
    """The addresses of the lowest and the rightmost cell, if they span a huge, empty area."""
    cells = _FILLED_CELL.findall(sheet_xml)
    if not cells:
        return []
    lowest = max(cells, key=lambda cell: int(cell[1]))
    rightmost = max(cells, key=lambda cell: (len(cell[0]), cell[0]))
    width = 0
    for letter in rightmost[0]:
        width = 26 * width + letter - ord("A") + 1
    if width * int(lowest[1]) <= max(SPARSE_CELLS, 20 * len(cells)):
        return []
    return list(dict.fromkeys(b"".join(cell).decode() for cell in (lowest, rightmost)))
