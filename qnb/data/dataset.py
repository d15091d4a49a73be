"""What every reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..splits import is_continuous


@dataclass(eq=False, repr=False)
class Dataset:
    """Rows of features, with their labels and an account of where they came from.

    Attributes:
        X: The features, a row an example.
        y: A string label for each row, a float for a regression target, or None if unlabelled.
        groups: Rows that share a value must stay on one side of a split. None if all are free.
        synthetic: Whether this is a generated stand-in for the named data.
        name: The data set's name, or its file's or folder's.
        notes: What reading changed or left out, and what a user should know, a sentence each.
        paths: For picture files, each row's file.
        frames: For generated pictures, each row's grey picture.
        sizes: For pictures, each one's (width, height) in pixels.
        digests: For pictures, a hash of each one's pixels, equal for duplicates.
        thumbnails: For pictures, each one in grey at 32 × 32, by which near duplicates are found.
        target: The name of the column that ``y`` came from.
        ignored: The columns that were left out unread.
        reading: What reading settled, so that new rows can be read in the same way.
        held_out: The folder of test pictures that came with these training pictures.
        rows: Each row's position among its table's rows of data, from 0. None if all were kept.
        n_left_out: How many of the table's rows were left out.
    """

    X: pd.DataFrame
    y: np.ndarray | None = None
    groups: np.ndarray | None = None
    synthetic: bool = False
    name: str = ""
    notes: list[str] = field(default_factory=list)
    paths: list[Path] | None = None
    frames: list[np.ndarray] | None = None
    sizes: np.ndarray | None = None
    digests: np.ndarray | None = None
    thumbnails: np.ndarray | None = None
    target: str | None = None
    ignored: list[str] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)
    held_out: Path | None = None
    rows: np.ndarray | None = None
    n_left_out: int = 0

    @property
    def task(self) -> str | None:
        """Either "regression" or "classification", or None if there is no target."""
        if self.y is None:
            return None
        return "regression" if is_continuous(self.y) else "classification"

    @property
    def positions(self) -> np.ndarray:
        """Each row's position among the table's rows of data, from 0."""
        return np.arange(len(self.X)) if self.rows is None else self.rows

    @property
    def n_source_rows(self) -> int:
        """How many rows of data the table has, with those that were left out."""
        return len(self.X) + self.n_left_out

    @property
    def pictures(self) -> Sequence[Path | np.ndarray]:
        """Each row's picture, as a file or an array; empty for a table."""
        return self.paths or self.frames or []

    def __repr__(self) -> str:
        kind = "stand-in for " if self.synthetic else ""
        return f"<Dataset: {kind}{self.name}, {len(self.X):,} rows × {self.X.shape[1]:,} columns>"


def with_duplicates_grouped(X: pd.DataFrame, y: np.ndarray) -> Dataset:
    """A data set in which rows that are equal in every column share a group."""
    return Dataset(X=X, y=y, groups=X.groupby(list(X), sort=False).ngroup().to_numpy())
