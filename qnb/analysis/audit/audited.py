"""What an audit hands on: the rows to learn from, their groups, and the findings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ... import splits
from .relations import Relation


@dataclass(repr=False)
class Audit:
    """The rows to learn from, and what was found in them.

    Attributes:
        X, y: The columns that are safe to use, and the labels or the numbers to predict.
        rows: Each row's position among the ``n_source_rows`` rows of data in the table, from 0.
        unit: Each row's group, as a number. A group stays on one side of every split, and
            duplicates share one.
        pixels: Whether the columns are a picture's pixels.
        duplicates: How many rows repeat an earlier one.
        left_out: The reason for each column that is not in ``X``.
        giveaways: The score of each column that leaks the target alone.
        findings: All of it in words.
        together: The other columns that may leak the target, between them or for some rows.
        relation: The grouping that the audit chose to hold out, if any.
        unrelated: The same rows as they would be without that choice.
        group_determines_class: Whether each value of that grouping's column has one class.
        lone_recordings: The numbers of the classes that are one run of drifting rows.
        names: For picture files, each one's path.
        reading: How the rows were read, for a saved model.
    """

    X: pd.DataFrame
    y: np.ndarray
    rows: np.ndarray
    n_source_rows: int
    unit: np.ndarray
    pixels: bool
    duplicates: int
    left_out: dict[str, str]
    giveaways: dict[str, float]
    findings: list[str]
    together: list[str] = field(default_factory=list)
    relation: Relation | None = None
    unrelated: Audit | None = None
    group_determines_class: bool = False
    lone_recordings: list[int] = field(default_factory=list)
    names: list[str] | None = None
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def continuous(self) -> bool:
        """Whether it is a regression target."""
        return splits.is_continuous(self.y)

    @property
    def codes(self) -> np.ndarray:
        """Each row's class number, which is 0 throughout for a regression target."""
        return splits.strata(self.y)

    @property
    def identifiers(self) -> list[str]:
        """The columns that were left out because they name rows."""
        naming = "identifiers", "order", "group"
        return [name for name, why in self.left_out.items() if why in naming]

    @property
    def group_column(self) -> str | None:
        """The column whose values are the held-out groups, unless it is in use or leaks."""
        if self.relation is None or not self.relation.is_by_value:
            return None
        column = self.relation.column
        return None if column in self.X or self.group_determines_class else column

    @property
    def leaking(self) -> list[str]:
        """The columns in use that may leak the target, alone or together."""
        return [name for name in self.X if name in self.giveaways or name in self.together]

    @property
    def independent(self) -> np.ndarray:
        """How many independent rows each class has."""
        counts = splits.groups_per_class(self.codes, self.unit)
        counts[self.lone_recordings] = 1
        return counts

    def score(self, predicted: np.ndarray, y: np.ndarray) -> float:
        """The balanced accuracy on some of the rows, or R² against the spread of them all."""
        if self.continuous:
            return float(1 - np.mean((predicted - y) ** 2) / self.y.var())
        return float(pd.Series(predicted == y).groupby(y).mean().mean())

    def training_sizes(self, most: int = 1000) -> list[int]:
        """Up to four sizes for a learning curve, which leave a group of every class to test."""
        groups = pd.Series(self.unit)
        smallest_groups = groups.map(groups.value_counts()).groupby(self.codes).min()
        room = len(self.y) - smallest_groups.sum()
        least = max(2, len(smallest_groups))
        top = max(least, min(most, int(0.7 * len(self.y)), room))
        return sorted({max(min(3 * least, top), int(top / 2.5**k)) for k in range(4)})
