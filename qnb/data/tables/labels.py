"""A target and groups, from a table's columns or from a pattern over names."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from ...refusals import listed
from ...splits import infer_task
from .cells import (
    MISSING,
    NO_NUMBER,
    NUMBER_LIKE,
    ColumnName,
    as_category,
    as_text,
    find_column,
    folded,
    has_column,
    spelling,
)


def spelling_clash(values: Iterable[str]) -> str | None:
    """Two values that differ only in how they were typed, worded for a message."""
    seen: dict[str, str] = {}
    for value in values:
        first = seen.setdefault(spelling(value), value)
        if first != value:
            return f"{first!r} and {value!r}"
    return None


def read_target(column: pd.Series, notes: list[str], task: str = "auto") -> tuple[pd.Series, bool]:
    """Return the text of each usable label, and whether the task is regression.

    ``task`` is "classification", "regression", or "auto" to infer it from the labels.
    """
    labels = _present_labels(column, notes)
    values = labels[~labels.str.fullmatch(NO_NUMBER)]
    is_numeric = values.str.fullmatch(NUMBER_LIKE).mean() > 0.9
    classes = labels.str.replace(r"^(-?\d+)[.,]00?$", r"\1", regex=True) if is_numeric else labels
    if task == "auto":
        has_fractions = classes.str.contains(r"[.,]\d*[1-9]").any()
        # Labels such as 1, 2, 3a and 3b are codes if each of them repeats.
        are_codes = values.str.contains("[a-zA-Z]").any() and values.duplicated(keep=False).all()
        is_numeric = is_numeric and (has_fractions or not are_codes)
        task = infer_task(classes) if is_numeric else "classification"
        is_obvious = has_fractions if task == "regression" else classes.nunique() <= 2
        if is_numeric and not is_obvious:
            notes.append(
                f"The target {column.name!r} has {classes.nunique():,} distinct numbers, so the "
                f"task is {task}. Set `task` to change that."
            )
    if task == "classification":
        return _select_classes(classes, notes), False
    if not is_numeric:
        example = labels[~labels.str.fullmatch(NUMBER_LIKE)].iloc[0]
        raise ValueError(
            f"task='regression' needs a numeric target, but {column.name!r} has {example!r}."
        )
    is_dash = labels.str.fullmatch(NO_NUMBER)
    if is_dash.any():
        rows = listed(labels.index[is_dash])
        notes.append(f"Left out, since {column.name!r} is no number: row {rows}.")
    return labels[~is_dash], True


def _present_labels(column: pd.Series, notes: list[str]) -> pd.Series:
    name = column.name
    text = as_text(column)
    labels = text.str.strip()
    padded = text[(text != labels) & (labels != "")]
    if not padded.empty:
        notes.append(f"Trimmed the spaces from labels such as {padded.iloc[0]!r}.")

    is_missing = labels.str.fullmatch(MISSING)
    if is_missing.all():
        raise ValueError(f"The target {name!r} is empty.")
    present = labels[~is_missing]
    is_word = ~present.str.fullmatch(NUMBER_LIKE) & ~present.str.fullmatch("(?i)true|false")
    is_na = labels.str.fullmatch("(?i)na")
    if is_word.any() and is_na.sum() > 1:  # North America, or sodium.
        is_missing &= ~is_na
        notes.append(f"In {name!r}, {labels[is_na].iloc[0]!r} is a class. Clear it if it is none.")
    if is_missing.any():
        spellings = listed(map(repr, labels[is_missing].unique()))
        rows = listed(labels.index[is_missing])
        notes.append(f"Left out, since {name!r} is missing ({spellings}): row {rows}.")
    return labels[~is_missing]


def _select_classes(labels: pd.Series, notes: list[str]) -> pd.Series:
    """Validate class labels, and return them without the classes that have a single row."""
    name = labels.name
    counts = labels.value_counts(sort=False)
    if clash := spelling_clash(counts.index):
        raise ValueError(
            f"The labels {clash} in {name!r} differ only by case, spaces or a final point. "
            "Spell each class in one way."
        )
    if len(counts) == 1:
        raise ValueError(f"The target {name!r} has only one class, {labels.iloc[0]!r}.")
    is_singleton = labels.map(counts) == 1
    if not is_singleton.any():
        return labels
    rows = listed(f"{label!r} (row {row})" for row, label in labels[is_singleton].items())
    if (counts > 1).sum() < 2 or is_singleton.mean() > 0.5:
        raise ValueError(
            f"A class of only one row cannot be both learned and tested. In {name!r}: {rows}. "
            "Too little is left without them: check `target` and `task`, or add rows."
        )
    notes.append(f"Left out, since a class of only one row cannot be learned and tested: {rows}.")
    return labels[~is_singleton]


def read_groups(column: pd.Series, notes: list[str]) -> pd.Series:
    """Each row's group, or "" for none."""
    groups = as_category(column)
    if blanks := groups.isna().sum():
        notes.append(f"Rows with no {column.name!r}, each in a group of its own: {blanks:,}.")
    if clash := spelling_clash(groups.dropna().unique()):
        notes.append(f"In {column.name!r}, names such as {clash} count as one group.")
        groups = groups.map(spelling, na_action="ignore")
    return groups.fillna("")


def find_groups(table: pd.DataFrame, group: ColumnName, notes: list[str]) -> tuple[str, pd.Series]:
    """The column that gives the groups, whole or through a pattern, and each row's group."""
    group = str(group)
    looks_like_pattern = re.search(r"[\\(\[*+^$.]", group)
    if has_column(group, table.columns) or not looks_like_pattern:
        name = find_column(group, table.columns)
        return name, read_groups(table[name], notes)

    pattern, columns = _pattern_and_columns(table, group)
    found = {name: matches(pattern, text) for name, text in columns.items()}
    fitting = [name for name in found if (found[name] != "").mean() > 0.5]
    if len(fitting) != 1:
        raise ValueError(
            f"The group {group!r} is no column's name, and as a pattern it fits "
            f"{listed(map(repr, fitting)) or 'no column of text'}. Write COLUMN:PATTERN."
        )
    (name,) = fitting
    notes.append(f"The groups are what {group!r} finds in {name!r}.")
    return name, read_groups(found[name].set_axis(table.index), notes)


def _pattern_and_columns(table: pd.DataFrame, group: str) -> tuple[str, dict[str, pd.Series]]:
    """A pattern and where to try it: COLUMN for COLUMN:PATTERN, or else each column of words."""
    prefix, _, pattern = group.partition(":")
    named = [name for name in table if folded(name) == folded(prefix)]
    if pattern and named:
        return pattern, {name: as_text(table[name]).str.strip() for name in named}
    texts = {name: as_text(column).str.strip() for name, column in table.items()}
    word = r"[^\d\s.,+eE-]"
    return group, {name: text for name, text in texts.items() if text.str.contains(word).any()}


def matches(pattern: str, names: Collection[str]) -> pd.Series:
    """What a pattern, or its brackets, finds in each name: "" where it finds nothing."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"The group {pattern!r} is no column and no pattern: {error}.") from error

    def found_in(name: str) -> str:
        match = compiled.search(name)
        if match is None:
            return ""
        return " ".join(match.groups("")) if compiled.groups else match[0]

    return pd.Series([found_in(name) for name in names], name=pattern, dtype="str")
