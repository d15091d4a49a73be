"""Which of a file's rows names the columns, if any does."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from ...refusals import listed
from .cells import NO_NUMBER, NUMBER_LIKE, TYPED, Cells, as_text, folded, has_stored_fraction

TOP_ROWS = 50  # The rows in which a header is sought.


def under_header(
    rows: Sequence[Sequence[object]],
    *,
    name: str,
    separator: str,
    notes: list[str],
    expected: set[str],
    header: int | str | None,
) -> Cells:
    """The rows as named columns.

    ``header`` is "auto", the row's number, or None for no header. ``expected`` holds names that
    the header may have, folded.
    """
    lengths = pd.Series(map(len, rows), index=range(1, len(rows) + 1), dtype=int)
    columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
    stored = pd.DataFrame(columns, index=lengths.index, dtype=object)
    grid = stored.apply(as_text)
    filled = grid.apply(lambda column: column.str.strip() != "")
    counts = filled.sum(axis=1)
    counts = counts[counts > 0]  # Empty rows play no part.
    if counts.empty:
        raise ValueError(f"{name} is empty.")

    start, has_header = _first_row(name, grid, counts, expected, header)
    if has_header:
        names = [cell.strip() for cell in grid.loc[start]]
        body = counts.index[counts.index > start]
    else:
        names = [""] * grid.shape[1]
        body = counts.index[counts.index >= start]
        notes.append(f"Row {start} is read as data, so the columns are named 'column 1' and so on.")
    above = counts.index[counts.index < start]
    if not above.empty:
        opening = "The column names are in" if has_header else "The table starts at"
        notes.append(f"{opening} row {start}. Left out above: row {listed(above)}.")

    width = lengths[start]
    one_cell_longer = not body.empty and (lengths[body] == width + 1).all()
    if has_header and one_cell_longer and _starts_with_row_names(grid.loc[body]):
        names = ["row", *names[:-1]]
        width += 1
        notes.append("Each row starts with a name of its own, as R writes them: the column 'row'.")
    too_long = filled.loc[body, width:].any(axis=1)
    if too_long.any():
        row = too_long.idxmax()
        other_fix = ", or add a name for the first column" if too_long.all() else ""
        raise ValueError(
            f"Row {row} of {name} has {lengths[row]} cells, but row {start} has {width}. "
            f"Put quotation marks round a value that holds {separator!r}{other_fix}."
        )

    in_use = filled.loc[body].any()
    if not has_header and separator != TYPED:
        # Columns are then known by position alone, so an empty one before the last still counts.
        in_use = in_use[::-1].cummax()
    kept = {k: names[k] or f"column {k + 1}" for k in grid.columns if names[k] or in_use[k]}
    table = grid.loc[body, list(kept)]
    if separator == TYPED:
        with_fractions = [k for k in kept if has_stored_fraction(stored.loc[body, k])]
        table[with_fractions] = stored.loc[body, with_fractions]
    return Cells(
        name=name,
        table=table.rename(columns=kept),
        separator=separator,
        notes=notes,
        short_rows=list(body[lengths[body] <= max(kept)]),
        has_header=has_header,
    )


def _first_row(
    name: str, grid: pd.DataFrame, counts: pd.Series, expected: set[str], header: int | str | None
) -> tuple[int, bool]:
    """The table's first row, and whether it is a header. ``counts`` are each row's filled cells.

    A header is the first row that is over half full, or the only such row with an expected name.
    """
    if header is not None and header != "auto":
        if header not in counts.index:
            raise ValueError(f"header={header} names an empty row of {name}. Rows count from 1.")
        return int(header), True

    top = counts.head(TOP_ROWS)
    wide = top.index[top > top.quantile(0.9, "higher") / 2]
    if header == "auto":
        naming = [row for row in wide if expected & set(map(folded, grid.loc[row]))]
        row = naming[0] if len(naming) == 1 else wide[0]
        below = counts.index[counts.index > row][:1000]
        if not _is_data(grid.loc[row], grid.loc[below], expected):
            return row, True
    # A row with several gaps is still data, but a title has one cell.
    return min([wide[0], *top.index[top > 1]]), False


def _is_data(row: pd.Series, below: pd.DataFrame, expected: set[str]) -> bool:
    """Whether a row is like those below it: numbers over numbers, and words that recur."""
    numbers = []
    recurring_words = new_words = 0
    for k, cell in row.str.strip().items():
        column = below[k].str.strip()
        column = column[~column.str.fullmatch(NO_NUMBER)]
        if column.empty or _fits(NO_NUMBER, cell):
            continue
        recurs = (column == cell).any()
        if folded(cell) in expected and not recurs:
            return False
        if column.str.fullmatch(NUMBER_LIKE).mean() > 0.9:
            if not _fits(NUMBER_LIKE, cell) or cell[-1].isalpha():
                return False
            numbers.append(pd.to_numeric(cell, errors="coerce"))
        elif recurs:
            recurring_words += 1
        elif column.nunique() < len(column) / 2:
            new_words += 1

    # Wavelengths, years and pandas' 0, 1, 2 are names, though they are numbers.
    if _rise_evenly(numbers) and not recurring_words:
        unlikely_by_chance = new_words > 0 or len(numbers) > 4 or numbers[0] == 0
        if unlikely_by_chance:
            return (below == row).all(axis=1).any()
    return len(numbers) + recurring_words > new_words


def _fits(pattern: str, cell: str) -> bool:
    """Match as a column's cells are matched: Python's own ``re`` takes more signs as digits."""
    return pd.Series([cell], dtype="str").str.fullmatch(pattern)[0]


def _rise_evenly(numbers: list[float]) -> bool:
    steps = np.diff(numbers)
    return len(steps) > 1 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.05)


def _starts_with_row_names(body: pd.DataFrame) -> bool:
    """Whether the first column is distinct words or rising integers, and the last is in use."""
    first, last = body.iloc[:, 0], body.iloc[:, -1]
    numbers = pd.to_numeric(first, errors="coerce")
    words = numbers.isna().all()
    rising_integers = numbers.is_monotonic_increasing and not (numbers % 1).any()
    return first.is_unique and (words or rising_integers) and (last.str.strip() != "").any()
