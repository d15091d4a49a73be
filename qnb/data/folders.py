"""A folder of pictures as a data set: which files are photographs, and each one's label."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from .. import settings
from ..refusals import listed
from . import pictures
from .dataset import Dataset
from .features import PictureOptions, from_pictures
from .tables.cells import Cells, ColumnName, as_numbers, as_text, find_column, has_column
from .tables.files import read_cells
from .tables.labels import matches, read_groups, read_target

TRAINING = re.compile(r"(?i)(seg_)?(train(ing)?|val(id(ation)?)?)([_ -]?(set|data|images))?")
TESTING = re.compile(r"(?i)(seg_)?test(ing)?([_ -]?(set|data|images))?")
MASK_FOLDER = re.compile(r"(?i)ground[_ ]?truth|gt|masks?|annotations?|labels?|segmentations?")
MASK_ENDING = re.compile(r"(?i)[_ .-](mask|gt|label|seg)(_\d+)?$")
TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


class Listing(NamedTuple):
    """A table that lists pictures, without its column of file names, and each row's picture."""

    cells: Cells
    paths: pd.Series


class Labelling(NamedTuple):
    """Each picture's label and, where a table gave those, its target's name and any groups."""

    labels: Mapping[Path, str | float]
    target: str | None = None
    groups: np.ndarray | None = None


def load_folder(
    folder: Path,
    *,
    target: ColumnName | None = None,
    group: ColumnName | None = None,
    task: str = "auto",
    **options: Unpack[PictureOptions],
) -> Dataset:
    """Pictures whose classes are their folders, or the ``target`` of a table that lists them."""
    found, notes = _photographs(folder)
    labelling = _training_labels(found, folder, target, group, task, notes)
    paths = list(labelling.labels)
    held_out = _held_out(found, paths, folder)
    if held_out:
        notes.append(f"{held_out.name} is kept apart, as your own test set.")
    unlabelled = [p for p in found if p not in labelling.labels and held_out not in p.parents]
    notes += _left_out(unlabelled, folder, "with no class")
    notes += _left_out(_empty_folders(found, folder), folder, "without pictures")

    groups = labelling.groups
    if group is not None and groups is None:
        groups = _groups_by_pattern(str(group), paths, folder, notes)
    options.setdefault("colour", "auto")
    return replace(
        _read(paths, folder, notes, options),
        y=np.array(list(labelling.labels.values())),
        groups=groups,
        target=labelling.target,
        held_out=held_out,
    )


def load_unlabelled(source: str | os.PathLike, **options: Unpack[PictureOptions]) -> Dataset:
    """Every picture under a folder, or one picture file, with ``from_pictures``' options."""
    source = settings.expanded(source)
    paths, notes = _photographs(source)
    return _read(paths, source, notes, options)


def load_new(source: Path, target: str | None, **options: Unpack[PictureOptions]) -> Dataset:
    """Pictures to predict, indexed by their names, with any labels that come with them."""
    paths, notes = _photographs(source)
    data = _read(paths, source, notes, options)
    root = source if source.is_dir() else source.parent
    names = pd.Index(_relative(paths, root), name="file")
    y = _new_labels(paths, source, target) if source.is_dir() else None
    return replace(data, X=data.X.set_axis(names), y=y)


def load_any(source: str | os.PathLike, **options: Unpack[PictureOptions]) -> Dataset:
    """Pictures, labelled if they lie in two or more class folders, and otherwise unlabelled."""
    source = settings.expanded(source)
    options.setdefault("colour", False)
    if source.is_dir() and len(_top_folders(pictures.find(source)[0], source)) > 1:
        return load_folder(source, **options)
    return load_unlabelled(source, **options)


def _read(paths: list[Path], source: Path, notes: list[str], options: PictureOptions) -> Dataset:
    return replace(from_pictures(paths, **options), name=source.resolve().name, notes=notes)


# Finding the photographs


def _photographs(source: Path) -> tuple[list[Path], list[str]]:
    """The photographs under a folder, and notes on its other files. A file stands for itself."""
    if source.is_file():
        return [source], []
    if not source.is_dir():
        raise FileNotFoundError(f"There is no folder {source.absolute()}.")
    found, others = pictures.find(source)
    if not found:
        contents = f" It has {listed(_relative(others, source), 10)}." if others else ""
        raise ValueError(f"{source} holds no PNG, JPEG, TIFF or BMP picture.{contents}")
    masks = _masks(found, source)
    tables = _tables(source)
    others = [path for path in others if path not in tables]
    notes = _left_out(others, source, "hidden or not PNG, JPEG, TIFF or BMP")
    notes += _left_out(sorted(masks), source, "as masks of photographs")
    return [path for path in found if path not in masks], notes


def _masks(paths: list[Path], folder: Path) -> set[Path]:
    """The pictures that are named after a photograph as masks are, and are nearly all two-toned."""

    def marked_as_mask(path: Path) -> bool:
        folders = path.relative_to(folder).parts[:-1]
        return bool(MASK_ENDING.search(path.stem)) or any(map(MASK_FOLDER.fullmatch, folders))

    by_stem = defaultdict(list)
    for path in paths:
        by_stem[MASK_ENDING.sub("", path.stem)].append(path)
    photograph_of = {}
    for namesakes in by_stem.values():
        unmarked = [path for path in namesakes if not marked_as_mask(path)]
        for path in namesakes:
            others = unmarked
            if not marked_as_mask(path):  # Such as 1.png beside 1.jpg.
                others = [p for p in unmarked if p != path and p.parent == path.parent]
            if others:
                photograph_of[path] = others[0]

    involved = list({*photograph_of, *photograph_of.values()})
    two_toned = dict(zip(involved, pictures.each(_is_two_toned, involved), strict=True))
    return {
        path
        for path, photograph in photograph_of.items()
        if two_toned[path] and (not two_toned[photograph] or MASK_ENDING.search(path.stem))
    }


def _is_two_toned(path: Path) -> bool:
    samples, _ = pictures.read(path, at_least=64)
    step = max(1, min(samples.shape[:2]) // 64)
    _, counts = np.unique(pictures.grey(samples[::step, ::step]), return_counts=True)
    return bool(np.sort(counts)[-2:].sum() > 0.9 * counts.sum())


def _tables(folder: Path) -> list[Path]:
    """The files that could list a folder's pictures, any for training first."""
    found = [f for f in folder.iterdir() if f.suffix.lower() in TABLES and not pictures.hidden(f)]
    return sorted(found, key=lambda file: ("train" not in file.name.lower(), file.name))


def _top_folders(paths: Iterable[Path], folder: Path) -> set[str]:
    """The names of the folders just inside ``folder`` that hold any of the paths."""
    return {path.relative_to(folder).parts[0] for path in paths if path.parent != folder}


def _held_out(found: list[Path], training: list[Path], folder: Path) -> Path | None:
    """The folder of test pictures, if there is one and training uses none of it."""
    for name in sorted(_top_folders(found, folder) - _top_folders(training, folder)):
        if TESTING.fullmatch(name):
            return folder / name
    return None


def _empty_folders(found: list[Path], folder: Path) -> list[Path]:
    in_use = _top_folders(found, folder)
    unused = [
        path for path in sorted(folder.iterdir()) if path.is_dir() and path.name not in in_use
    ]
    return [path for path in unused if not pictures.hidden(path) and not pictures.find(path)[0]]


def _left_out(paths: list[Path], folder: Path, reason: str) -> list[str]:
    if not paths:
        return []
    return [f"Left out {len(paths):,}, {reason}: {listed(_relative(paths, folder), 10)}."]


def _relative(paths: list[Path], folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in paths]


# Labels and groups


def _training_labels(
    paths: list[Path],
    folder: Path,
    target: ColumnName | None,
    group: ColumnName | None,
    task: str,
    notes: list[str],
) -> Labelling:
    """From a table if ``target`` is given or there are no class folders, and else from those."""
    tables = _tables(folder)
    parents = {path.parent for path in paths if not TESTING.fullmatch(path.parent.name)}
    if target is not None or len(parents) < 2:
        listing = _find_listing(paths, tables, target)
        if listing is not None:
            labelling = _labels_from_listing(listing, target, group, task)
            notes.append(f"The labels are {labelling.target!r} in {listing.cells.name}.")
            notes += listing.cells.notes
            return labelling
    if target is not None:
        raise ValueError(
            f"target cannot be used with a folder, unless a table in it lists the pictures and has "
            f"a column {target!r}. Without `target`, the class folders give the labels."
        )
    if task == "regression":
        raise ValueError(
            f"task='regression' needs a table in {folder} that lists each image and its value."
        )
    labels = _labels_from_folders(paths, folder, notes)
    _check_class_folders(labels, folder)
    notes += _left_out(tables, folder, "since the folders give the classes")
    return Labelling(labels)


def _new_labels(paths: list[Path], folder: Path, target: str | None) -> np.ndarray | None:
    """From a table's ``target``, or else from folders. Unchecked, and "" where there is none."""
    tables = _tables(folder)
    if TESTING.fullmatch(folder.name):  # As test.csv lies beside test/.
        tables += [file for file in _tables(folder.parent) if folder.name in file.stem]
    if target is not None and (listing := _find_listing(paths, tables, target)):
        table = listing.cells.table
        column = as_text(table[find_column(target, table.columns)]).str.strip()
        labels = dict(zip(listing.paths, column, strict=True))
    else:
        nesting = {path: _nesting(path, folder) for path in paths}
        if all(names[:1] == [folder.name] for names in nesting.values()):  # As in test/test.
            nesting = {path: names[1:] for path, names in nesting.items()}
        labels = {path: names[0] for path, names in nesting.items() if names}
    return np.array([labels.get(path, "") for path in paths]) if labels else None


def _nesting(path: Path, folder: Path) -> list[str]:
    """The folders between the two. Unzipping often gives train/train, which counts once."""
    return [name for name, _ in groupby(path.relative_to(folder).parts[:-1])]


def _labels_from_folders(paths: list[Path], folder: Path, notes: list[str]) -> dict[Path, str]:
    """Each training picture's class: its top folder, or the one inside a split such as train/."""
    nesting = {path: _nesting(path, folder) for path in paths if path.parent != folder}
    tops = sorted(_top_folders(paths, folder))
    training = [top for top in tops if TRAINING.fullmatch(top)]
    testing = [top for top in tops if TESTING.fullmatch(top)]

    def classes_inside(splits: list[str]) -> dict[Path, str]:
        return {
            path: inner[0] for path, (top, *inner) in nesting.items() if top in splits and inner
        }

    labels = classes_inside(training)
    if not labels:
        if training and testing:
            raise ValueError(
                f"The folders in {folder} ({', '.join(tops)}) look like splits, not classes. Put "
                "class folders inside them, or a table of labels beside them."
            )
        return {path: names[0] for path, names in nesting.items()}
    test_labels = classes_inside(testing)
    if set(test_labels.values()) - set(labels.values()):
        notes.append(
            f"{listed(training)} lacks some classes, so it is pooled with {listed(testing)}."
        )
        return labels | test_labels
    return labels


def _check_class_folders(labels: dict[Path, str], folder: Path) -> None:
    classes = list(dict.fromkeys(labels.values()))
    if len(classes) < 2:
        has = f"only {classes[0]!r}" if classes else "none"
        if len({path.parent for path in labels}) > 1:
            has += f". If the classes are inside that, give {os.path.commonpath(list(labels))}"
        raise ValueError(
            f"{folder} needs a folder of pictures for each of two or more classes, such as "
            f"good/ and defective/, or a table of each picture's label. It has {has}."
        )
    seen: dict[str, str] = {}
    for name in classes:
        first = seen.setdefault("".join(name.casefold().split()), name)
        if first != name:
            raise ValueError(
                f"The class folders {first!r} and {name!r} differ only by case or spaces. "
                "Merge them, or rename one."
            )


def _find_listing(
    paths: list[Path], tables: list[Path], target: ColumnName | None
) -> Listing | None:
    """The first of the tables that lists the pictures, and that has any ``target``."""
    for file in tables:
        try:
            cells = read_cells(file, [] if target is None else [target])
        except ValueError:
            if file.suffix.lower() == ".txt":  # A licence or a read-me.
                continue
            raise
        if target is not None and cells.has_header and not has_column(target, cells.table.columns):
            continue
        by_name = _pictures_by_name(paths, file)
        names = _file_names(cells.table, by_name)
        if names is None:
            continue
        for row, name in names.items():
            count = len(by_name.get(name, []))
            if count != 1:
                fault = f"could be any of {count} pictures" if count else "is not in the folder"
                raise ValueError(f"Row {row} of {file.name} names {name!r}, which {fault}.")
        return Listing(
            cells=replace(cells, table=cells.table.drop(columns=names.name)),
            paths=pd.Series([by_name[name][0] for name in names], index=names.index),
        )
    return None


def _pictures_by_name(paths: list[Path], table: Path) -> dict[str, list[Path]]:
    """The pictures that each name could mean. In train.csv, those under train/ come first."""
    own_split: dict[str, list[Path]] = defaultdict(list)
    others: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        parts = path.relative_to(table.parent).parts
        by_name = own_split if parts[0].lower() in table.stem.lower() else others
        endings = ("/".join(parts[k:]) for k in range(len(parts)))
        for name in {path.stem, *endings}:
            by_name[name].append(path)
    return others | own_split


def _file_names(table: pd.DataFrame, by_name: dict[str, list[Path]]) -> pd.Series | None:
    """The column that names the pictures, if there is one."""
    fitting = []
    for _, column in table.items():
        names = as_text(column).str.strip().str.replace("\\", "/").str.removeprefix("./")
        if names.isin(by_name).mean() > 0.5 and names.nunique() > len(names) / 2:
            fitting.append(names)
    return min(fitting, key=_counts_rows, default=None)


def _counts_rows(names: pd.Series) -> bool:
    """Whether a column is 0, 1, 2 and so on, which fits 0.png, 1.png and 2.png by chance."""
    return bool((pd.to_numeric(names, errors="coerce").diff().iloc[1:] == 1).all())


def _labels_from_listing(
    listing: Listing, target: ColumnName | None, group: ColumnName | None, task: str
) -> Labelling:
    cells, table = listing.cells, listing.cells.table
    group_column = None
    if group is not None and has_column(group, table.columns):
        group_column = find_column(group, table.columns)
    if target is None:
        others = [name for name in table if name != group_column]
        if len(others) != 1:
            raise ValueError(
                f"Set `target` to the labels' column in {cells.name}: {listed(others)}."
            )
        target = others[0]
    target = find_column(target, table.columns)

    labels, continuous = read_target(table[target], cells.notes, task)
    if continuous:
        labels = as_numbers(replace(cells, table=labels.to_frame()))
    paths = listing.paths[labels.index]
    repeated = paths.duplicated()
    if repeated.any():
        raise ValueError(f"Row {repeated.idxmax()} of {cells.name} lists a picture a second time.")
    groups = None
    if group_column is not None:
        groups = read_groups(table.loc[labels.index, group_column], cells.notes).to_numpy(str)
    return Labelling(labels=dict(zip(paths, labels, strict=True)), target=target, groups=groups)


def _groups_by_pattern(
    pattern: str, paths: list[Path], folder: Path, notes: list[str]
) -> np.ndarray:
    """The groups that a pattern finds in the files' names, or else in their paths."""
    for names in [path.name for path in paths], _relative(paths, folder):
        found = matches(pattern, names)
        if found[found != ""].nunique() > 1:
            return read_groups(found, notes).to_numpy(str)
    raise ValueError(
        f"For pictures, `group` is a pattern such as 'part\\d+'. {pattern!r} finds no groups in "
        f"names such as {names[0]!r}."
    )
