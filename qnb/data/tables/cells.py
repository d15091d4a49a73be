"""A table's cells, and their reading as numbers or categories. What is ambiguous is refused."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import cast

import numpy as np
import pandas as pd

from ...refusals import listed, unknown

type Code = str | float
type ColumnName = str | int
type ColumnNames = ColumnName | Iterable[ColumnName] | None
# A column's numbers under each decimal mark that fits all its cells.
type Readings = dict[str, pd.Series]

TYPED = "typed"  # In place of a separator, where the source stores numbers as numbers.
MISSING = r"(?i)|n/?a|n\.a\.|nan|null|\?|#[a-z/0]+[!?]|#n/a|##+"
NO_NUMBER = MISSING + r"|none|-+|–|—|\."
_LIST = r"\d{1,2}(?:, ?\d{1,2})*"  # The answers to a multiple choice, such as "1,3".
_THOUSANDS_MARK = {".": ",", ",": "."}


def _number_pattern(decimal_mark: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{_THOUSANDS_MARK[decimal_mark]} '’]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)(?:[eE][-+]?\d+)?"
    return rf"(?:[-+]?(?:[$€£] ?)?{digits}(?: ?[%$€£])?)"


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
# Also with a unit, a bound or an accountant's minus: meant as a number, but not safe to read.
NUMBER_LIKE = rf"[(<>~]?(?:{_NUMBER['.']}|{_NUMBER[',']})(?:[)-]| ?[a-zA-Zμ°/]{{1,4}})?"


@dataclass(frozen=True)
class Cells:
    """A table before its values are parsed.

    Attributes:
        name: What messages call it.
        table: Its named columns, indexed by the row numbers that a spreadsheet shows. Each is
            text, unless it ``stores_numbers``.
        separator: That of a text file, or else ``TYPED``.
        notes: What has been guessed or left out so far. Each step of reading adds to them.
        short_rows: The numbers of the rows that end before the header does.
        has_header: False if the columns' names were made up.
        from_file: False for a DataFrame.
    """

    name: str
    table: pd.DataFrame
    separator: str = TYPED
    notes: list[str] = field(default_factory=list)
    short_rows: Sequence[int] = ()
    has_header: bool = True
    from_file: bool = True


def folded(name: object) -> str:
    """A name without its letter case and spaces."""
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def spelling(value: str) -> str:
    """A value without its letter case, its spaces or a final point."""
    return re.sub(r"\.0*$", "", folded(value))


def has_column(name: ColumnName, columns: pd.Index) -> bool:
    """Whether a column has this name, whatever its letter case and spaces."""
    return name in columns or folded(name) in map(folded, columns)


def find_column(name: ColumnName, columns: pd.Index) -> str:
    """The column of this name, whatever its letter case and spaces."""
    if name in columns:
        return cast(str, name)
    matches = [column for column in columns if folded(column) == folded(name)]
    if not matches:
        raise ValueError(unknown("column", str(name), map(str, columns)))
    if len(matches) > 1:
        raise ValueError(f"{name!r} could be the column {matches[0]!r} or {matches[1]!r}.")
    return matches[0]


def find_columns(names: ColumnNames, columns: pd.Index) -> list[str]:
    """The columns of a list of names, of one name, or of one text of names with commas."""
    if names is None:
        return []
    if isinstance(names, str) and not has_column(names, columns):
        names = [name for name in names.split(",") if name.strip()]
    elif isinstance(names, str | int):
        names = [names]
    return [find_column(name, columns) for name in names]


def as_text(column: pd.Series) -> pd.Series:
    """Cells as text in one Unicode form, with 12 for 12.0, and "" where there is none."""
    text = column.astype("str").fillna("")
    if not pd.api.types.is_string_dtype(column):
        text = text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    return text if text.str.isascii().all() else text.str.normalize("NFC")


def has_stored_fraction(column: pd.Series) -> bool:
    """Whether a column of objects holds a number that as text would have a decimal point."""
    return column.dtype == object and any(map(_is_fraction, column))


def _is_fraction(cell: object) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell) and not cell.is_integer()
    return isinstance(cell, Decimal) and "." in str(cell)


def stores_numbers(column: pd.Series) -> bool:
    """Whether a column of ``Cells`` is numbers, or has stored fractions among other cells.

    As text they have a decimal point, whichever mark the table's written numbers have.
    """
    return column.dtype.kind in "iuf" or column.dtype == object


def as_category(column: pd.Series) -> pd.Series:
    """Trimmed text, with true and false in lower case, and NaN for an empty cell."""
    text = as_text(column).str.strip()
    text = text.mask(text.str.fullmatch("(?i)true|false"), text.str.lower())
    return text.where(text != "")


def as_codes(missing: Code | Iterable[Code] | None) -> list[str]:
    """The codes of a list, of one number, or of one text of codes with commas, as text."""
    if isinstance(missing, str):
        missing = missing.split(",")
    elif not isinstance(missing, Iterable):
        missing = [] if missing is None else [missing]
    return [code for code in (str(code).strip() for code in missing) if code]


def without_codes(cells: Cells, codes: Sequence[str], usual_mark: str | None) -> Cells:
    """The cells with these codes cleared. A number is matched by value, so -200 fits -200,0."""
    if not codes:
        return cells
    written = _plain_text(pd.Series(codes))
    numbers = pd.to_numeric(written, errors="coerce").dropna().to_numpy(float)
    mark = _commoner_mark(cells, usual_mark)
    table, counts = cells.table.copy(), []
    for name, column in cells.table.items():
        if column.dtype.kind in "iuf":
            is_code = column.isin(numbers)
        else:
            text = _plain_text(column)
            values = _any_numbers(text, "." if stores_numbers(column) else mark)
            is_code = text.isin(written) | values.isin(numbers)
        if is_code.any():
            table[name] = column.mask(is_code, np.nan if column.dtype.kind in "iuf" else "")
            counts.append(f"{name!r} {is_code.sum():,}")
    cells.notes.append(f"Cells of {listed(codes)} count as missing: {listed(counts) or 'none'}.")
    return replace(cells, table=table)


def _commoner_mark(cells: Cells, usual_mark: str | None) -> str:
    """The decimal mark that fits more of the written cells, or else the one to be expected."""
    texts = [_plain_text(column) for _, column in cells.table.items() if not stores_numbers(column)]
    expected = usual_mark or ("," if cells.separator == ";" else ".")

    def evidence(mark: str) -> tuple[int, bool]:
        return sum(text.str.fullmatch(_NUMBER[mark]).sum() for text in texts), mark == expected

    return max(".,", key=evidence)


def _any_numbers(text: pd.Series, mark: str) -> pd.Series:
    """Each cell's number under this decimal mark, or else under the other, or else NaN."""
    first, second = (
        _floats(text[text.str.fullmatch(_NUMBER[own])], own).reindex(text.index)
        for own in (mark, _THOUSANDS_MARK[mark])
    )
    return first.fillna(second)


def as_numbers(cells: Cells, usual_mark: str | None = None) -> pd.Series:
    """The floats in a table of one column, which must hold nothing else."""
    table, _ = parse_columns(cells, categorical=(), usual_mark=usual_mark)
    return table.iloc[:, 0]


def parse_columns(
    cells: Cells,
    *,
    categorical: Collection[str] | None = None,
    decimal: str = "auto",
    usual_mark: str | None = None,
) -> tuple[pd.DataFrame, str | None]:
    """Each column as floats or as categories, and the decimal mark if the cells prove one.

    Args:
        categorical: The columns of categories, if they are known. The rest must then be numbers.
        decimal: The decimal mark, or "auto" to infer it.
        usual_mark: The decimal mark to assume where no cell proves one.
    """
    written_marks = ".," if decimal == "auto" else decimal
    parsed: dict[str, pd.Series] = {}
    readings: dict[str, Readings] = {}
    for name, column in cells.table.items():
        marks = "." if stores_numbers(column) else written_marks
        if categorical is not None and name in categorical:
            parsed[name] = as_category(column)
        elif column.dtype.kind in "iuf":
            parsed[name] = column.astype(float)
        elif found := _readings(column, marks, cells.notes, known_numeric=categorical is not None):
            readings[name] = found
        else:
            parsed[name] = as_category(column)

    lists = []
    if categorical is None and decimal == "auto":
        lists = _possible_lists(cells.table, readings)
    if cells.separator == ",":  # Such a file is unlikely to have decimal commas.
        for name in lists:
            parsed[name] = as_category(cells.table[name])
            cells.notes.append(f"{name!r} holds lists of numbers, and is read as categories.")
            del readings[name]

    proven = {mark for found in readings.values() if len(found) == 1 for mark in found}
    parsed |= _settle_marks(cells, readings, _likely_marks(cells, proven, usual_mark), lists)
    if "," in proven:
        cells.notes.append("Read commas in numbers, such as 12,5, as decimal marks.")

    table = pd.DataFrame({name: parsed[name] for name in cells.table}, cells.table.index)
    for name, column in table.select_dtypes("number").items():
        huge = column.abs() > 1e37
        if huge.any():
            raise _bad_cell(cells.table[name], huge.idxmax(), "is too large to use")
    return table, proven.pop() if len(proven) == 1 else None


def _readings(column: pd.Series, marks: str, notes: list[str], *, known_numeric: bool) -> Readings:
    """The column's numbers under each of the marks that fits. A column of categories has none."""
    text = _plain_text(column)
    is_missing = text.str.fullmatch(NO_NUMBER)
    placeholders = text[is_missing & (text != "")]
    values = text[~is_missing]

    if not known_numeric:
        if values.empty and not placeholders.empty:  # Only words such as "NA" and "None".
            return {}
        if _differ_by_leading_zeros(values):
            notes.append(f"{column.name!r} is read as codes, since some differ by leading zeros.")
            return {}

    fits = {mark: values.str.fullmatch(_NUMBER[mark]) for mark in marks}
    readings = {mark: _floats(values, mark) for mark in marks if fits[mark].all()}
    commas_in_doubt = set(readings) == {","} and len(marks) > 1 and not known_numeric
    if commas_in_doubt and _are_lists(values, readings[","], notes):
        return {}
    if readings:
        if not placeholders.empty:
            spellings = listed(map(repr, placeholders.unique()))
            notes.append(f"In {column.name!r}, {spellings} counts as a missing number.")
        return readings
    if not known_numeric and _are_categories(values, marks, notes):
        return {}
    best_fit = max(fits.values(), key=pd.Series.sum)
    raise _bad_cell(column, best_fit.idxmin(), "should hold numbers, all written in one way")


def _plain_text(column: pd.Series) -> pd.Series:
    """Trimmed text, with the usual digits, spaces and minus sign."""
    text = (as_text(column) if stores_numbers(column) else column).str.strip()
    if text.str.isascii().all():
        return text
    return text.str.normalize("NFKC").str.replace("−", "-")


def _floats(values: pd.Series, mark: str) -> pd.Series:
    digits = values.str.replace(f"[{_THOUSANDS_MARK[mark]} '’%$€£]", "", regex=True)
    numbers = digits.str.replace(mark, ".").astype("double[pyarrow]").astype(float)
    return numbers / np.where(values.str.endswith("%"), 100, 1)


def _are_lists(values: pd.Series, decimals: pd.Series, notes: list[str]) -> bool:
    """Whether cells such as "1,1" and "1,10" are answers, which decimal commas would merge."""
    distinct = values[values.str.contains(",")].drop_duplicates()
    merged = distinct[decimals[distinct.index].duplicated()]
    if merged.empty or not values.str.fullmatch(_LIST).all():
        return False
    if values.nunique() > len(values) / 2:
        reason = "could be a list or a number: set `decimal` to '.' or ','"
        raise _bad_cell(values, merged.index[0], reason)
    notes.append(
        f"{values.name!r} holds lists such as {merged.iloc[0]!r}, and is read as categories. "
        "If they are numbers, set `decimal` to ','."
    )
    return True


def _differ_by_leading_zeros(values: pd.Series) -> bool:
    if not values.str.fullmatch(r"\d+").all():
        return False
    return values.str.lstrip("0").nunique() < values.nunique()


def _are_categories(values: pd.Series, marks: str, notes: list[str]) -> bool:
    """Whether values that are not all numbers are categories, rather than mistyped numbers."""
    number_like = values.str.fullmatch(NUMBER_LIKE)
    if number_like.mean() <= 0.5:
        return True

    is_code = ~number_like & values.str.contains(r"\d")
    all_lists = values.str.fullmatch(_LIST).all() and (is_code.any() or marks == ".")
    many_codes = values[is_code].nunique() > 2 and is_code.mean() > 0.1
    if all_lists or (many_codes and values.str.fullmatch(_NUMBER[marks[0]]).any()):
        examples = values[values.str.contains(",")] if all_lists else values[is_code]
        notes.append(f"{values.name!r} is read as codes, such as {examples.iloc[0]!r}.")
        return True

    has_fractions = values.str.contains(r"\d[.,]\d").any()
    if not has_fractions and values.nunique() <= min(10, len(values) / 2):  # As 2, 3, 4 and 5+.
        categories = listed(map(repr, values.unique()), 10)
        notes.append(f"{values.name!r} is read as the categories {categories}, not as numbers.")
        return True
    return False


def _has_point(column: pd.Series) -> bool:
    return stores_numbers(column) or column.str.contains(".", regex=False).any()


def _needing_commas(readings: dict[str, Readings]) -> list[str]:
    """The columns that are numbers only if the comma is the decimal mark."""
    return [name for name, found in readings.items() if set(found) == {","}]


def _possible_lists(table: pd.DataFrame, readings: dict[str, Readings]) -> list[str]:
    """Columns of cells such as "1,3", in a table whose other numbers have points."""
    if not any("." in found and _has_point(table[name]) for name, found in readings.items()):
        return []
    return [
        name
        for name in _needing_commas(readings)
        if table[name].str.strip().str.fullmatch(f"{NO_NUMBER}|{_LIST}").all()
    ]


def _likely_marks(cells: Cells, proven: set[str], usual_mark: str | None) -> set[str]:
    if proven:
        return proven
    if usual_mark:
        return {usual_mark}
    return {"."} if cells.separator == TYPED else set()


def _settle_marks(
    cells: Cells, readings: dict[str, Readings], likely: set[str], lists: list[str]
) -> dict[str, pd.Series]:
    """One reading for each column, on all the table's rows."""
    # Commas that may only be those of lists do not show that a point marks thousands.
    commas = set(_needing_commas(readings))
    weak_evidence = bool(commas) and commas <= set(lists) and cells.separator != ";"
    settled = {}
    for name, found in readings.items():
        marks = {".", ","} if weak_evidence and _has_point(cells.table[name]) else likely
        settled[name] = _one_reading(cells, name, found, marks).reindex(cells.table.index)
    return settled


def _one_reading(cells: Cells, name: str, readings: Readings, likely: set[str]) -> pd.Series:
    """1,234 and 1.234 mean what the table's other numbers show them to mean."""
    if len(readings) == 1 or readings["."].equals(readings[","]):
        return next(iter(readings.values()))
    row = (readings["."] != readings[","]).idxmax()
    cell = cells.table.at[row, name]
    if not likely and cells.separator != ";" and "," not in cell:
        likely = {"."}
    if len(likely) != 1:
        either = f"could mean {readings['.'][row]:g} or {readings[','][row]:g}"
        raise _bad_cell(cells.table[name], row, f"{either}: to train, set `decimal` to '.' or ','")
    (mark,) = likely
    if mark not in cell:
        cells.notes.append(f"In {name!r}, {cell} is read as {readings[mark][row]:g}.")
    return readings[mark]


def _bad_cell(column: pd.Series, row: int, reason: str) -> ValueError:
    return ValueError(
        f"Row {row} has {str(column[row])[:60]!r} in the column {column.name!r}, which {reason}. "
        "Write a plain number such as -1234.5, clear the cell, or `ignore` the column."
    )
