"""The one reader of tables, for training rows and for a saved model's new rows.

The two differ only in what gives each column its role: the user's ``Options``, or the ``Schema``
that training settled.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...refusals import check, listed
from ..dataset import Dataset
from .cells import (
    MISSING,
    NUMBER_LIKE,
    Cells,
    ColumnName,
    ColumnNames,
    as_text,
    find_column,
    find_columns,
    folded,
    has_column,
    parse_columns,
    stores_numbers,
    without_codes,
)
from .files import read_cells
from .labels import find_groups, read_target, spelling_clash

TOTAL = r"(?i)\W*(grand )?(totals?|sum|all|summe|gesamt|somme|suma)\W*"


def read_table(
    source: Path | pd.DataFrame, roles: Options | Schema, sheet: str | None = None
) -> Dataset:
    """A table's rows, indexed by their numbers. Its notes say all that was left out or changed."""
    cells = read_cells(source, roles.expected_names, sheet, roles.header, roles.unique_names)
    cells = without_codes(cells, roles.missing, roles.decimal_mark)
    parts = roles.divide(cells)
    X, decimal_mark = parse_columns(
        replace(cells, table=parts.values),
        categorical=parts.categorical,
        decimal=parts.decimal,
        usual_mark=parts.usual_mark,
    )
    if parts.screened:
        X = X.drop(index=_rows_without_data(X[parts.screened], cells))

    y = _on_rows(parts.labels, X.index)
    if parts.continuous:
        y = X.pop(parts.target).to_numpy()
        if y.dtype != float:
            raise ValueError(
                f"The target {parts.target!r} has some words among its numbers. Correct them, or "
                "set `task` to 'classification'."
            )
    n_left_out = len(cells.table) - len(X)
    data = Dataset(
        X=X,
        y=y,
        groups=_on_rows(parts.groups, X.index),
        name=cells.name,
        notes=cells.notes,
        target=parts.target,
        ignored=parts.ignored,
        rows=cells.table.index.get_indexer(X.index) if n_left_out else None,
        n_left_out=n_left_out,
        reading={  # These keys are stored in saved models.
            "decimal": decimal_mark,
            "form": cells.separator,
            "unnamed": [] if cells.has_header else list(cells.table),
            "missing": list(roles.missing),
        },
    )
    return roles.finish(data, cells)


@dataclass(frozen=True, kw_only=True)
class Parts:
    """A table's cells, divided by role.

    Attributes:
        values: The cells to parse. A ``continuous`` target is among them, to share their format.
        screened: Those columns by which to find rows of units or totals, if any are sought.
        categorical, decimal, usual_mark: As in ``parse_columns``.
    """

    values: pd.DataFrame
    screened: list[str]
    labels: pd.Series | None
    continuous: bool = False
    groups: pd.Series | None = None
    target: str | None = None
    ignored: list[str] = field(default_factory=list)
    categorical: Collection[str] | None = None
    decimal: str = "auto"
    usual_mark: str | None = None


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of ``qnb.load``. Every column that they do not name is a feature."""

    target: ColumnName | None = None
    group: ColumnName | None = None
    ignore: ColumnNames = ()
    header: int | str | None = "auto"
    decimal: str = "auto"
    missing: Sequence[str] = ()
    task: str = "auto"

    def __post_init__(self) -> None:
        check("decimal", self.decimal, "auto", ".", ",")

    @property
    def expected_names(self) -> Sequence[ColumnName]:
        return [] if self.target is None else [self.target]

    @property
    def unique_names(self) -> Sequence[ColumnName | None]:
        return [self.group, str(self.group).partition(":")[0]] if self.group else []

    @property
    def decimal_mark(self) -> str | None:
        return None if self.decimal == "auto" else self.decimal

    def divide(self, cells: Cells) -> Parts:
        """Rows without a label are left out."""
        if self.header == "auto" and cells.from_file:
            _note_doubtful_header(cells)
        table = cells.table
        ignored = find_columns(self.ignore, table.columns)
        unparsed = list(ignored)

        target = labels = None
        continuous = False
        if self.target is not None:
            target = _target_column(cells, self.target)
            if target in ignored:
                raise ValueError(f"{target!r} is the target, so it cannot be ignored.")
            labels, continuous = read_target(table[target], cells.notes, self.task)
            table = table.loc[labels.index]
            if not continuous:
                unparsed.append(target)
        _refuse_short_rows(cells, table.index)

        groups = None
        if self.group is not None:
            column, groups = find_groups(table, self.group, cells.notes)
            if column == target:
                raise ValueError(f"{target!r} cannot be both the target and the group.")
            unparsed.append(column)

        values = table.drop(columns=unparsed)
        has_classes = target is not None and not continuous
        return Parts(
            values=values,
            # A row of units or totals has no class, so it has been left out already.
            screened=[] if has_classes else list(values),
            labels=labels,
            continuous=continuous,
            groups=groups,
            target=target,
            ignored=ignored,
            decimal=self.decimal,
        )

    def finish(self, data: Dataset, cells: Cells) -> Dataset:
        """Check that there is something to learn from, and number the rows from 0."""
        if data.X.columns.empty:
            raise ValueError(
                f"{data.name} has no column to learn from, only {listed(cells.table)}."
            )
        for name, column in data.X.select_dtypes(exclude="number").items():
            if clash := spelling_clash(column.dropna().unique()):
                data.notes.append(f"In {name!r}, {clash} count as two categories.")
        return replace(data, X=data.X.reset_index(drop=True))


@dataclass(frozen=True, kw_only=True)
class Schema:
    """What the training table settled, by which new rows are read.

    Attributes:
        features: The columns that the model needs. All but the ``categorical`` are numbers.
        identifiers: Columns that follow those as text, if the new table has them.
        target: The column whose text is ``y``, if the new table has it.
        ignored: Columns that are known not to be needed.
        unnamed: All the training table's columns, if it had no header.
        separator, decimal_mark, missing: Those of the training table.
    """

    features: list[str]
    categorical: Collection[str] = ()
    identifiers: Sequence[str] = ()
    target: str | None = None
    ignored: Sequence[str] = ()
    unnamed: Sequence[str] = ()
    separator: str | None = None
    decimal_mark: str | None = None
    missing: Sequence[str] = ()

    @property
    def expected_names(self) -> Sequence[ColumnName]:
        return self.features

    @property
    def unique_names(self) -> Sequence[ColumnName | None]:
        return [self.target]

    @property
    def header(self) -> str | None:
        return None if self.unnamed else "auto"

    def divide(self, cells: Cells) -> Parts:
        """Columns are matched by name, and take the training table's spelling."""
        _refuse_short_rows(cells, cells.table.index)
        table = self._named(cells)
        present = set(map(folded, table.columns))
        absent = [name for name in self.features if folded(name) not in present]
        if absent:
            raise ValueError(
                f"{cells.name} lacks columns that the model needs: {listed(map(repr, absent))}. "
                f"It has: {listed(table, 40)}."
            )
        identifiers = [name for name in self.identifiers if folded(name) in present]
        wanted = self.features + identifiers
        found = [find_column(name, table.columns) for name in wanted]
        if len(set(found)) < len(found):
            raise ValueError(f"{cells.name} lacks one of the columns {spelling_clash(wanted)}.")

        known = [*found, *self.ignored]
        labels = None
        if target := self._target_in(table):
            labels = as_text(table[target]).str.strip()
            known.append(target)
        spare = table.columns.difference(known, sort=False)
        if not spare.empty:
            cells.notes.append(f"Columns that the model does not use: {listed(map(repr, spare))}.")

        return Parts(
            values=table[found].set_axis(wanted, axis=1),
            screened=self.features if cells.from_file else [],  # A DataFrame keeps every row.
            labels=labels,
            categorical={*self.categorical, *identifiers},
            usual_mark=self._usual_mark(cells),
        )

    def finish(self, data: Dataset, cells: Cells) -> Dataset:
        """Check that there is something to predict, and settle how to read any numbers in ``y``."""
        if data.X.empty:
            raise ValueError(f"{data.name} has no values in the columns that the model needs.")
        decimal_mark = data.reading["decimal"] or self._usual_mark(cells)
        table = self._named(cells)
        if (target := self._target_in(table)) and stores_numbers(table[target]):
            decimal_mark = "."
        return replace(data, reading={"decimal": decimal_mark, "form": cells.separator})

    def _target_in(self, table: pd.DataFrame) -> str | None:
        """The table's name for the target, if it has that column."""
        if self.target and has_column(self.target, table.columns):
            return find_column(self.target, table.columns)
        return None

    def _named(self, cells: Cells) -> pd.DataFrame:
        """The table, with its columns named by position if the training table had no header."""
        table = cells.table
        has_our_names = cells.has_header and set(self.features) <= set(table.columns)
        if not self.unnamed or has_our_names:
            return table
        without_target = [name for name in self.unnamed if name != self.target]
        for names in self.unnamed, without_target:
            if len(names) == table.shape[1]:
                return table.set_axis(names, axis=1)
        raise ValueError(
            f"The training rows had no header, so {cells.name} needs the same {len(self.unnamed)} "
            f"columns, with or without the target. It has {table.shape[1]}."
        )

    def _usual_mark(self, cells: Cells) -> str | None:
        """The training table's decimal mark, unless the new table puts it in doubt.

        Semicolons hint at decimal commas, so a change to them does that to a decimal point.
        """
        changed_to_semicolons = cells.separator == ";" and self.separator != ";"
        if changed_to_semicolons and self.decimal_mark == ".":
            return None
        return self.decimal_mark


def _on_rows(column: pd.Series | None, rows: pd.Index) -> np.ndarray | None:
    return None if column is None else column.loc[rows].to_numpy(str)


def _note_doubtful_header(cells: Cells) -> None:
    """Say how to overrule the guess, where a first row could be either names or data."""
    if not cells.has_header:
        first_row = cells.table.index[0]
        cells.notes.append(f"If it holds the columns' names, set `header` to {first_row}.")
    elif cells.table.columns.str.fullmatch(NUMBER_LIKE).all():
        cells.notes.append(
            "The columns' names are numbers. If they are a row of data, set `header` to None."
        )


def _target_column(cells: Cells, target: ColumnName) -> str:
    """Without a header, the target may also be given as its column's first value."""
    if not cells.has_header:
        first_row = cells.table.iloc[0]
        columns = first_row.index[as_text(first_row).str.strip() == str(target)]
        if len(columns) == 1:
            cells.notes.append(f"The target is {columns[0]!r}, which starts with {target}.")
            return columns[0]
    try:
        return find_column(target, cells.table.columns)
    except ValueError as error:  # A wrong guess of the header or the sheet may be the cause.
        raise ValueError(" ".join([str(error), *cells.notes])) from None


def _refuse_short_rows(cells: Cells, rows: pd.Index) -> None:
    short = rows.intersection(cells.short_rows)
    if not short.empty:
        raise ValueError(
            f"Row {listed(short)} has fewer cells than the header, so its values may be in the "
            f"wrong columns. Remove it, or give each empty cell its {cells.separator!r}."
        )


def _rows_without_data(X: pd.DataFrame, cells: Cells) -> list[int]:
    """The rows that have no values, and a last row of totals."""
    numbers = X.select_dtypes("number")
    text = X.select_dtypes(exclude="number")
    placeholder = "" if numbers.columns.empty else f"{MISSING}|-"
    is_placeholder = text.apply(lambda column: column.str.fullmatch(placeholder))
    is_blank = X.isna() | is_placeholder.reindex_like(X).eq(True)
    rows = list(X.index[is_blank.all(axis=1)])
    if rows:
        cells.notes.append(f"Left out, since it has no values: row {listed(rows)}.")

    last_row = X.index[-1]
    last = numbers.iloc[-1].dropna()
    sums = numbers.iloc[:-1].sum()[last.index]
    if len(X) > 2 and last.any() and np.allclose(last, sums, rtol=1e-4):
        if as_text(cells.table.loc[last_row]).str.fullmatch(TOTAL).any():
            cells.notes.append(f"Left out, since it holds the columns' totals: row {last_row}.")
            rows.append(last_row)
        elif (last != 0).sum() > 1:
            cells.notes.append(f"Row {last_row} equals the sums of those above it, and is kept.")
    return rows
