"""Find what would make a score untrustworthy, before any training."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from ... import splits
from ..._duplicates import find_duplicate_rows
from ...data.dataset import Dataset
from ...data.tables._dates import (
    DateEncoding,
    add_date_features,
    fit_date_encoding,
    get_date_feature_names,
)
from ...data.tables.cells import find_column, find_columns, folded
from ...parallel.threads import one_blas_thread
from ...refusals import check, listed
from . import _images, columns, leakage, missing, recordings, relations
from .audited import Audit
from .groupings import Grouping, by_date, is_clock, is_file_order
from .probe import Probe

MAX_CLASSES = 30
MIN_GROUPS = 10
COMPONENTS = 12  # Of pictures, for the quick model.

type Names = str | Iterable[str]
MIN_HELD_OUT_FRACTION = 0.75  # Of the rows that are related to a row by date, on average.


@one_blas_thread()
def audit(
    data: Dataset,
    *,
    ignore: Names = (),
    keep: Names = (),
    order: str | None = None,
    related: str = "auto",
) -> Audit:
    """Check labelled data for related rows, useless columns, target leakage and imbalance.

    Args:
        data: The rows, with their target and any groups.
        ignore: Columns to leave out.
        keep: Columns to use as they are, though they look like row numbers, free text or a group,
            or seem to hold a code for a missing value. The target may be one. A column of dates
            gives all the features that vary, however short its span.
        order: A column by which the rows were made one after another, or "rows" for the file's
            own order. Whole stretches of it are held out.
        related: "auto" holds out any grouping that is measured to inflate the score. "none" holds
            out nothing but duplicates and any given group or order.
    """
    check("related", related, "auto", "none")
    if data.y is None:
        raise ValueError(
            f"Name the column of {data.name} to predict as the target: set `target`. "
            f"Its columns are: {listed(data.X, 60)}."
        )
    if order not in (None, relations.IN_THE_FILE):
        _refuse_ignored("order", [order], data)
        order = find_column(order, data.X.columns)
    every = pd.Index([*data.X, *data.ignored, *filter(None, [data.target])], dtype="str").unique()
    keep = find_columns(keep, every)
    _refuse_ignored("keep", keep, data)
    asked = [name for name in find_columns(ignore, every) if name in data.X]

    data = _with_inferred_task(data)
    data, findings = missing.without_codes(data, [*keep, *asked])
    dates = _fit_date_encodings(data.X.drop(columns=asked), keep)
    checked = _as_given(data, _left_out(data, asked, keep, order, dates), dates, findings)
    probe = _probe(data, checked)
    may_be_recordings = data.sizes is None and data.groups is None
    kinds = {}
    if related == "auto" and (order is None or may_be_recordings):
        usable = replace(data, X=data.X.drop(columns=asked), y=checked.y)
        kinds = relations.proposals(usable, checked.X, probe)
    if order is not None:
        checked = _hold_out_order(checked, relations.in_order(data, order, probe, checked.unit))
    elif related == "auto":
        relation, finding = relations.find(kinds, checked.X, checked.y, probe, checked.unit)
        checked.findings.append(finding)
        if relation is not None:
            checked = _hold_out(checked, relation, keep)
    else:
        checked.findings.append("As you asked, no related rows were looked for.")
    if related == "auto" and (order or data.groups is not None or checked.relation):
        for name in [name for name in dates if name not in keep]:
            checked = _drop_leaking_dates(checked, data.X[name], probe)
    checked.findings += _describe_dates(checked.reading["dates"])
    if related == "auto" and may_be_recordings:
        checked = _with_lone_recordings(checked, _clocks(data, checked, order), kinds)
    return _with_leakage(checked, data)


def _with_inferred_task(data: Dataset) -> Dataset:
    """Set the dtype of a whole-number target that no reader has seen: float for regression."""
    y = np.asarray(data.y)
    if data.target is not None or y.dtype.kind not in "iuf" or (y % 1).any():
        return data
    return replace(data, y=y.astype(float if splits.infer_task(y) == "regression" else int))


def _has_pixels(data: Dataset) -> bool:
    return data.sizes is not None and data.X.columns[0] == "pixel_0"


def _fit_date_encodings(X: pd.DataFrame, keep: list[str]) -> dict[str, DateEncoding]:
    """Return the encoding of each column of dates that gives any feature."""
    encodings = {
        name: fit_date_encoding(column, keep=name in keep or X.shape[1] == 1)
        for name, column in X.select_dtypes(exclude="number").items()
        if columns.is_date(column)
    }
    return {name: encoding for name, encoding in encodings.items() if encoding["features"]}


def _describe_dates(dates: dict[str, DateEncoding]) -> list[str]:
    findings = []
    for name, encoding in dates.items():
        periods = dict.fromkeys(feature.partition(" (")[0] for feature in encoding["features"])
        findings.append(f"The dates in {name!r} are used as features: {listed(periods)}.")
        if encoding["day_first"] is not None:
            findings[-1] += f" The {'day' if encoding['day_first'] else 'month'} is read first."
    return findings


def _as_given(
    data: Dataset, left_out: dict[str, str], dates: dict[str, DateEncoding], findings: list[str]
) -> Audit:
    """The usable columns, with no groups but the user's own and duplicates."""
    X, y, pixels = data.X, np.asarray(data.y), _has_pixels(data)
    kept = X.drop(columns=list(left_out))
    if kept.columns.empty and not dates:
        raise ValueError(f"No column is left to learn from. {' '.join(columns.describe(left_out))}")

    consecutive = [] if pixels else [name for name in kept if columns.is_consecutive(kept[name])]
    if consecutive:
        findings = [
            f"Kept, though each row has its own consecutive integer: {listed(consecutive)}. If "
            "that only numbers the rows, leave it out with `ignore`.",
            *findings,
        ]
    if data.digests is None:
        identifiers = [name for name, why in left_out.items() if why in ("identifiers", "order")]
        if kept.shape[1] > len(consecutive) + 1:  # Copies of a row may have been numbered anew.
            identifiers += consecutive
        duplicate = find_duplicate_rows(X.drop(columns=identifiers), y)
        n_duplicates, on_duplicates = _describe_duplicates(duplicate, y, "rows")
    else:
        duplicate = splits.numbered(data.digests)
        n_duplicates, on_duplicates = _describe_duplicates(duplicate, y, "pictures")
    unused = {name: why for name, why in left_out.items() if name not in dates}
    findings = [*on_duplicates, *columns.describe(unused), *findings]
    if not pixels:
        findings += _describe_missing(X[[*kept, *dates]])
        # Rows that differ only in columns that were left out are the same to a model.
        duplicate = splits.merge_groups(find_duplicate_rows(kept, y), duplicate)
    groups = splits.join_duplicates(pd.factorize(duplicate)[0], data.groups)
    _check_enough(y, groups)
    return Audit(
        X=add_date_features(kept, X, dates),
        y=y,
        rows=data.positions,
        n_source_rows=data.n_source_rows,
        unit=groups,
        pixels=pixels,
        duplicates=n_duplicates,
        left_out=left_out,
        giveaways={},
        findings=findings,
        names=[str(path) for path in data.paths] if data.paths else None,
        reading=data.reading | {"target": data.target, "ignored": data.ignored, "dates": dates},
    )


def _probe(data: Dataset, checked: Audit) -> Probe:
    """The quick model. It sees pixels by their components, as they are and evenly exposed."""
    if not checked.pixels or data.thumbnails is None:
        return Probe.of(checked.X, checked.y)
    even = _images.evened(data.thumbnails).reshape(len(checked.y), -1)
    views = checked.X.to_numpy(), even
    table = np.hstack([_images.principal_components(view, COMPONENTS) for view in views])
    return Probe.of(pd.DataFrame(table).add_prefix("component "), checked.y)


def _hold_out_order(checked: Audit, stretches: np.ndarray | None) -> Audit:
    if stretches is None:
        finding = "The order that you gave is not used: the groups cut across it."
        return replace(checked, findings=[*checked.findings, finding])
    finding = (
        f"The order that you gave is cut into {stretches.max() + 1} stretches, held out whole."
    )
    return replace(checked, unit=stretches, findings=[*checked.findings, finding])


def _hold_out(checked: Audit, relation: relations.Relation, keep: list[str]) -> Audit:
    """The audit with this grouping held out, and without its labels unless nothing else is left."""
    labels = {name: "group" for name in relation.labels if name not in keep}
    if len(labels) == checked.X.shape[1]:
        labels = {}
    return replace(
        checked,
        X=checked.X.drop(columns=list(labels)),
        unit=relation.groups,
        left_out=checked.left_out | labels,
        findings=[*checked.findings, *columns.describe(labels)],
        relation=relation,
        unrelated=checked,
    )


def _drop_leaking_dates(checked: Audit, column: pd.Series, probe: Probe) -> Audit:
    """Drop the features of a date column if it relates rows that the split does not hold out."""
    name, all_rows = str(column.name), checked.unrelated or checked
    proposed = {name: list(by_date(column, probe.classes))}
    relation, _ = relations.find(proposed, all_rows.X, checked.y, probe, np.arange(len(column)))
    if relation is None:
        return checked
    units = pd.DataFrame({"date": relation.groups, "unit": checked.unit})
    same_unit_counts = units.groupby(["date", "unit"]).transform("size")
    if (same_unit_counts / units.groupby("date").transform("size")).mean() > MIN_HELD_OUT_FRACTION:
        return checked
    dates = dict(checked.reading["dates"])
    X = checked.X.drop(columns=get_date_feature_names({name: dates.pop(name)}))
    cause = (
        f"Rows are related through {relation.name}, which the other groups cut across, so the "
        f"dates in {name!r} would leak the target."
    )
    if X.columns.empty:
        raise ValueError(f"{cause} No other column is left: make it the `order`, or `keep` it.")
    finding = f"{cause} They are left out, unless you `keep` them."
    reading = checked.reading | {"dates": dates}
    return replace(checked, X=X, reading=reading, findings=[*checked.findings, finding])


def _clocks(data: Dataset, checked: Audit, order: str | None) -> list[pd.Series]:
    """The columns that may give the order in which the rows were recorded."""

    def tells_order(column: pd.Series) -> bool:
        why = checked.left_out.get(str(column.name))
        if column.name == order:
            return True
        if not columns.is_numeric(column):
            return why != "asked" and columns.is_date(column)
        return why == "identifiers" or (why == "group" and is_clock(column, checked.codes))

    return [column for _, column in data.X.items() if tells_order(column)]


def _with_lone_recordings(
    checked: Audit, clocks: list[pd.Series], kinds: dict[str, list[Grouping]]
) -> Audit:
    X = checked.X.drop(columns=get_date_feature_names(checked.reading["dates"]))
    lone = recordings.lone(X, checked.codes, clocks, chain.from_iterable(kinds.values()))
    if not lone:
        return checked
    finding = (
        "These classes are each one run of drifting rows, and count as one independent row: "
        f"{listed(map(repr, np.unique(checked.y)[lone].tolist()))}. Any two such recordings "
        "differ, so record each class several times. If a run already holds several subjects or "
        'recordings, name them with `group`. `related="none"` turns this check off.'
    )
    return replace(checked, lone_recordings=lone, findings=[*checked.findings, finding])


def _with_leakage(checked: Audit, data: Dataset) -> Audit:
    """The audit with what nearly settles the target, and the balance of its classes."""
    X, y, groups = checked.X, checked.y, checked.unit
    if checked.continuous:  # A target that follows the season is not computed from the date.
        X = X.drop(columns=get_date_feature_names(checked.reading["dates"]))
    sizes = [name for name, why in checked.left_out.items() if why == "size"]
    suspects = X[[]] if checked.pixels else pd.concat([X, data.X[sizes]], axis=1)
    if data.sizes is not None:
        suspects = suspects.assign(image_width=data.sizes[:, 0], image_height=data.sizes[:, 1])
    giveaways = leakage.alone(suspects, y, groups)
    together = []
    if not (checked.pixels or X.columns.empty or any(name in X for name in giveaways)):
        together = leakage.together(X, y, groups)
    pure = [] if checked.pixels else leakage.find_pure_value_columns(X, y, groups)
    findings = leakage.describe(giveaways, together, pure, X.columns)
    # The order of the rows leaks through a serial number, which looks just like a sweep in order.
    serial = [name for name in X if not checked.pixels and is_file_order(X[name])]
    together = [name for name in X if name in {*together, *pure, *serial} - set(giveaways)]
    column, mixed = checked.group_column, checked.unrelated
    if (
        column
        and mixed
        and not checked.continuous
        and leakage.alone(mixed.X[[column]], y, mixed.unit)
    ):
        checked = replace(checked, group_determines_class=True)
        findings.append(
            f"Each value of {column!r} nearly always means one class. It names a subject, or is "
            "target leakage, and no model uses it."
        )
    findings = [*checked.findings, *findings, _describe_balance(y)]
    return replace(checked, giveaways=giveaways, together=together, findings=findings)


def _left_out(
    data: Dataset, asked: list[str], keep: list[str], order: str | None, dates: Iterable[str]
) -> dict[str, str]:
    X = data.X
    reasons = {} if _has_pixels(data) else columns.unusable(X, np.asarray(data.y))
    reasons |= dict.fromkeys(_saved_index(data), "identifiers")
    if order is not None and order in X:
        reasons[order] = "order"
    reasons = {name: why for name, why in reasons.items() if name not in keep}
    reasons = dict.fromkeys(dates, "identifiers") | reasons | dict.fromkeys(asked, "asked")
    if len(reasons) == X.shape[1] and not dates:  # The last feature is never dropped on a guess.
        guessed = [name for name in reasons if reasons[name] == "identifiers"]
        numeric = [name for name in guessed if columns.is_numeric(X[name])]
        reasons = {name: why for name, why in reasons.items() if name not in (numeric or guessed)}
    return reasons


def _saved_index(data: Dataset) -> list[str]:
    """The columns in which R or pandas wrote the rows' numbers. A subset's have gaps."""
    names = [name for name in data.X if name == "__index_level_0__"]  # As Parquet names it.
    first = data.X.iloc[:, 0]
    has_no_name = first.name in ("column 1", "Unnamed: 0") and not data.reading.get("unnamed")
    if has_no_name and first.is_unique and columns.is_numeric(first) and not (first % 1).any():
        names.append(str(first.name))
    return names


def _refuse_ignored(option: str, names: list[str], data: Dataset) -> None:
    both = [name for name in data.ignored if folded(name) in map(folded, names)]
    if both:
        raise ValueError(f"{both[0]!r} was never read, so take it out of `ignore` or `{option}`.")


def _describe_duplicates(duplicate: np.ndarray, y: np.ndarray, what: str) -> tuple[int, list[str]]:
    """How many rows repeat an earlier one, and the findings."""
    n_labels = pd.Series(y).groupby(duplicate).nunique()
    count = len(y) - len(n_labels)
    if not count:
        return 0, [f"The {what} were compared for exact duplicates. None repeats beyond chance."]
    findings = [
        f"Duplicates: {count:,} {what} repeat an earlier one. They stay on one side of "
        "every split, so that no model is tested on what it has memorised."
    ]
    clashes = (n_labels > 1).sum()
    if clashes:
        findings.append(f"Sets of duplicates whose labels disagree: {clashes:,}. Check them.")
    return count, findings


def _describe_missing(X: pd.DataFrame) -> list[str]:
    counts = [f"{name!r} {count:,}" for name, count in X.isna().sum().items() if count]
    return [f"Missing cells: {listed(counts)}. Their rows are kept, and marked."] if counts else []


def _check_enough(y: np.ndarray, groups: np.ndarray) -> None:
    if not splits.is_continuous(y):
        counts = pd.Series(groups).groupby(y).nunique()
        if not 2 <= len(counts) <= MAX_CLASSES:
            raise ValueError(
                f"The comparison takes 2 to {MAX_CLASSES} classes, not {len(counts):,}."
            )
        if counts.min() < 2:
            raise ValueError(
                f"The class {str(counts.idxmin())!r} is only one row, one group or one set of "
                "duplicates, so it cannot be both learned and tested."
            )
    count = len(np.unique(groups))
    if count < MIN_GROUPS:
        raise ValueError(
            f"There are only {count} independent rows, once duplicates and groups count as one. "
            f"A comparison needs at least {MIN_GROUPS}."
        )


def _describe_balance(y: np.ndarray) -> str:
    if splits.is_continuous(y):
        return (
            f"The task is regression. The target runs from {y.min():g} to {y.max():g}, and scores "
            "are R²."
        )
    counts = pd.Series(y).value_counts()
    shown = listed((f"{str(label)!r} {n:,}" for label, n in counts.items()), MAX_CLASSES)
    if counts.max() < 1.5 * counts.min():
        return f"The task is classification. The classes are about level: {shown}."
    return (
        f"The task is classification. The classes are imbalanced: {shown}. Always answering "
        f"{str(counts.idxmax())!r} would be right {counts.max() / len(y):.0%} of the time, so "
        "training and scores weigh every class equally."
    )
