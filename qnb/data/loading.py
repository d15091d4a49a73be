"""The ways in to any data set: by name, from a table file or from a folder of pictures."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import pandas as pd

from .. import settings
from ..refusals import check, unknown
from .cache import NotFetchedError
from .dataset import Dataset
from .features import PictureOptions
from .folders import load_folder
from .named_sets import MAKERS, READERS, stand_in
from .tables.cells import Code, ColumnName, ColumnNames, as_codes, find_columns
from .tables.reader import Options, read_table


def load(
    source: str | os.PathLike | pd.DataFrame,
    *,
    target: ColumnName | None = None,
    group: ColumnName | None = None,
    ignore: ColumnNames = (),
    sheet: str | None = None,
    header: int | str | None = "auto",
    decimal: str = "auto",
    missing: Code | Iterable[Code] = (),
    task: str = "auto",
    **picture_options: Unpack[PictureOptions],
) -> Dataset:
    """Read real data. This never downloads, and never gives a stand-in.

    Args:
        source: A data set's name, a table file, a DataFrame, or a folder of pictures.
        target: The column to predict. For pictures, that of a table of labels in their folder.
        group: A column whose rows stay on one side of every split, or a regular expression that
            finds the group in an identifier or in a picture's file name.
        ignore: Columns to leave out. They are never parsed.
        sheet, header, decimal: A workbook's sheet, the row of the column names (counted from 1,
            or None for no header), and the decimal mark, where the guess is wrong.
        missing: A table's own codes for a missing value, such as ``[-200]``.
        task: "classification" or "regression". With "auto", a numeric target with more than ten
            distinct values is regression. The result's ``task`` is the one that was chosen.
        picture_options: For a folder, ``features="pixels"`` (the default) with ``side=64`` and
            ``colour="auto"``, or ``features="discharge"`` with ``image_features``' options.
    """
    check("task", task, "auto", "classification", "regression")
    codes = as_codes(missing)
    table_options = {
        "sheet": sheet is not None,
        "header": header != "auto",
        "decimal": decimal != "auto",
        "missing": bool(codes),
    }
    folder_options = {name: value is not None for name, value in picture_options.items()}

    if isinstance(source, str) and source in READERS:
        if Path(source).exists():
            raise ValueError(
                f"{source!r} is both a data set's name and a path here. Write './{source}' for "
                f"the path, or call qnb.example({source!r}) for the data set."
            )
        label_options = {"target": target is not None, "group": group is not None}
        label_options["task='regression'"] = task == "regression"
        _refuse_given(label_options | table_options | folder_options, "a named data set")
        return _without(_named(source), ignore)

    if not isinstance(group, str | int | None):
        raise ValueError(f"`group` takes one column's name or one pattern; got {group!r}.")
    if not isinstance(source, pd.DataFrame):
        _refuse_unknown_name(source)
        source = existing_path(source)
        if source.is_dir():
            _refuse_given(table_options, "a folder of pictures")
            data = load_folder(source, target=target, group=group, task=task, **picture_options)
            return _without(data, ignore)

    _refuse_given(folder_options, "a table")
    options = Options(
        target=target,
        group=group,
        ignore=ignore,
        header=header,
        decimal=decimal,
        missing=codes,
        task=task,
    )
    return read_table(source, options, sheet)


def _refuse_unknown_name(source: str | os.PathLike) -> None:
    """A bare word that is no path may be a data set's name, misspelt."""
    if not isinstance(source, str):
        return
    path = settings.expanded(source)
    if source == "" or (source == path.stem and not path.exists()):
        raise FileNotFoundError(unknown("file, folder or data set", source, READERS))


def existing_path(source: str | os.PathLike) -> Path:
    """The path that a source names, where it is not a DataFrame."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError(
            f"Rows must come from a file, a folder or a DataFrame, not {type(source).__name__}. "
            "Name an array's columns with `pandas.DataFrame(X, columns=[...])`."
        )
    path = settings.expanded(source)
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path.absolute()}.")
    return path


def _without(data: Dataset, ignore: ColumnNames) -> Dataset:
    ignored = find_columns(ignore, data.X.columns)
    return replace(data, X=data.X.drop(columns=ignored), ignored=ignored) if ignored else data


def example(name: str, seed: int | None = 0) -> Dataset:
    """A named data set, or its seeded stand-in (``.synthetic``) if it has not been downloaded."""
    check("data set", name, *READERS)
    try:
        return _named(name)
    except NotFetchedError:
        return stand_in(name, seed)


def for_display(data: Dataset) -> Dataset:
    """The data set to take pictures from for a figure: as a rule, ``data`` itself.

    The downloaded photographs are not ours to pass on, so their stand-in takes their place where
    ``QNB_PUBLISH`` is set, as it is for the notebooks that qnb ships.
    """
    if settings.publishing() and data.name in MAKERS and not data.synthetic:
        return stand_in(data.name)
    return data


def _named(name: str) -> Dataset:
    return replace(READERS[name](), name=name)


def _refuse_given(is_given: dict[str, bool], kind: str) -> None:
    if names := [name for name in is_given if is_given[name]]:
        raise ValueError(f"{' and '.join(names)} cannot be used with {kind}.")
