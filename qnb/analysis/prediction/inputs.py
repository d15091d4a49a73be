"""What a saved model remembers of its training rows, so as to read new rows in the same way."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ...data.dataset import Dataset
from ...data.features import PictureOptions
from ...data.folders import load_new
from ...data.loading import existing_path
from ...data.tables._dates import DateEncoding, add_date_features, get_date_feature_names
from ...data.tables.reader import Schema, read_table
from ..audit import Audit
from ..audit.missing import masked


@dataclass
class Inputs:
    """How to read new rows as the training rows were read. A saved model stores these fields.

    Attributes:
        columns: The columns that the model needs, of which those in ``text`` are categories.
        identifiers: Columns that name the rows, and are passed on beside the predictions.
        pictures: The options of ``qnb.load`` for a folder, or None for a table.
        reading: The target's name, and what else the reading of a table settled.
    """

    columns: list[str]
    text: list[str]
    identifiers: list[str]
    pictures: dict[str, Any] | None
    reading: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, checked: Audit) -> Self:
        """The inputs of a model that is trained on these rows."""
        reading = dict(checked.reading)
        pictures = None
        if "features" in reading:  # Only pictures have this key.
            options = PictureOptions.__annotations__
            pictures = {name: reading.pop(name) for name in options if name in reading}
        return cls(
            columns=list(checked.X),
            text=list(checked.X.select_dtypes(exclude="number")),
            identifiers=checked.identifiers,
            pictures=pictures,
            reading=reading,
        )

    @property
    def target_codes(self) -> list[float]:
        """The values of a regression target that the audit took for a missing reading."""
        return self.reading.get("codes", {}).get(self.reading.get("target"), [])

    def read(
        self, source: str | os.PathLike | pd.DataFrame, *, sheet: str | None = None
    ) -> Dataset:
        """New rows, indexed by their row numbers or their pictures' names, with any labels."""
        if isinstance(source, pd.DataFrame):
            data = self._read_table(source)
            return replace(data, X=data.X.set_axis(source.index))
        path = existing_path(source)
        if self.pictures is not None:
            return load_new(path, self.reading.get("target"), **self.pictures)
        if path.is_dir():
            raise ValueError(f"{path} is a folder, but the model was trained on a table.")
        data = self._read_table(path, sheet)
        return replace(data, X=data.X.rename_axis("row"))

    def _read_table(self, source: Path | pd.DataFrame, sheet: str | None = None) -> Dataset:
        """The rows, with the codes that the audit found in training as missing values."""
        dates = self.reading.get("dates", {})
        if isinstance(source, pd.DataFrame) and set(self.columns) <= set(source):
            dates = {}  # Rows that were audited or read before have their features already.
        data = read_table(source, self._schema(dates), sheet)
        X = masked(data.X, self.reading.get("codes", {}))
        return replace(data, X=add_date_features(X, X, dates))

    def _schema(self, dates: dict[str, DateEncoding]) -> Schema:
        """A model of format 1 has no ``reading``, so every key may be absent."""
        derived = get_date_feature_names(dates)
        return Schema(
            features=[*(name for name in self.columns if name not in derived), *dates],
            categorical=[*self.text, *dates],
            identifiers=[name for name in self.identifiers if name not in dates],
            target=self.reading.get("target"),
            ignored=self.reading.get("ignored", ()),
            unnamed=self.reading.get("unnamed", ()),
            separator=self.reading.get("form"),
            decimal_mark=self.reading.get("decimal"),
            missing=self.reading.get("missing", ()),
        )
