"""Save a fitted candidate as plain data, and predict a file or a folder of pictures with it."""

import json
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from qiskit import QiskitError
from sklearn.metrics import r2_score

from ... import settings
from ...data.dataset import Dataset
from ...data.tables.cells import MISSING, NUMBER_LIKE, TYPED, Cells, as_numbers, as_text, spelling
from ...memory import tiles
from ...models.scaling import UnitRange, even_out
from ...refusals import listed
from ..candidates import Candidate
from ..candidates.encoding import Encoder
from ..candidates.measured import NO_NEW_ROWS
from ..spreadsheets import new_file, write_new
from . import scorers
from .inputs import Inputs

FORMAT = 4
MAX_BYTES = 2**31
# What a damaged archive, or a header whose parts do not fit together, can raise.
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)
_HEADER_ERRORS = (LookupError, TypeError, ValueError, AttributeError, QiskitError)


class Test(NamedTuple):
    """The balanced accuracy or R² on a user's own labelled rows, and what it means."""

    score: float
    summary: str


@dataclass
class KnownGroups:
    """A ``model`` for the rows whose group ``column`` has one of the training ``values``."""

    column: str
    values: list[str] | list[float]
    model: SavedModel

    def select_rows(self, X: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
        """Return the mask of those rows, and the rows with ``column`` typed as in training."""
        if self.column not in X:
            return np.zeros(len(X), bool), X[:0]
        groups = X[self.column]
        if self.column in self.model.encoder.numbers:
            groups = self._parse_numbers(groups)
            is_known = groups.isin(self.values).to_numpy()
        else:
            names = {spelling(str(value)) for value in self.values}
            is_known = as_text(groups).map(spelling).isin(names).to_numpy()
        return is_known, X.assign(**{self.column: groups})[is_known]

    def _parse_numbers(self, groups: pd.Series) -> pd.Series:
        """Read ``groups`` as the training column was read. Any other text becomes NaN."""
        if pd.api.types.is_numeric_dtype(groups):
            return groups
        text, reading = as_text(groups), self.model.inputs.reading
        numbers = text.where(text.str.fullmatch(NUMBER_LIKE), "").to_frame()
        return as_numbers(Cells(self.column, numbers, TYPED), reading.get("decimal") or ".")


@dataclass(repr=False)
class SavedModel:
    """A trained pipeline that holds no code.

    Attributes:
        classes: The labels. Empty for regression.
        summary: What it is and how well it did.
        inputs, encoder, scorer: How it reads new rows, encodes them and scores them.
        interval: That of its cross-validated score.
        known_groups: The model that replaces it on groups that occur in training, if any.
    """

    name: str
    classes: list[str]
    summary: list[str]
    inputs: Inputs
    encoder: Encoder
    scorer: scorers.State
    interval: list[float] | None = None
    known_groups: KnownGroups | None = None

    @classmethod
    def of(
        cls,
        fitted: Candidate,
        inputs: Inputs,
        summary: list[str] | None = None,
        interval: Iterable[float] | None = None,
    ) -> Self:
        """A fitted candidate as plain data, which predicts in exact simulation.

        A model that would not then predict as it does now is refused.
        """
        if not isinstance(fitted, Candidate):
            raise ValueError(
                f"A bare {type(fitted).__name__} cannot be saved. Fit and give the comparison's "
                "own copy of it, `result.models[name]`, which knows how the table was encoded."
            )
        if fitted.entry.measured:
            raise ValueError(NO_NEW_ROWS)
        classes = [] if fitted.classes_ is None else [str(label) for label in fitted.classes_]
        saved = cls(
            name=fitted.name,
            classes=classes,
            summary=summary or [],
            inputs=inputs,
            encoder=fitted.encoder_,
            scorer=scorers.export(fitted.model_),
            interval=None if interval is None else list(map(float, interval)),
        )
        saved._check_against(fitted)
        if fitted.known_group_model_ is not None and (feature := fitted.group_feature):
            with_group = replace(inputs, columns=list(feature.X))
            model = cls.of(fitted.known_group_model_, with_group, interval=feature.interval)
            saved.known_groups = KnownGroups(feature.column, fitted.known_groups_, model)
        return saved

    def _check_against(self, fitted: Candidate) -> None:
        model = fitted.model_
        if hasattr(model, "with_backend") and (model.backend != "ideal" or model.shots):
            return  # Its noise would differ from any copy's.
        known = self.encoder(fitted.kept_rows_)
        # Add new rows, since a wrong copy can agree on those that it was trained on.
        rows = np.vstack([known, np.random.default_rng(0).permuted(known, axis=0)])
        with warnings.catch_warnings():  # It may have been fitted with the columns' names.
            warnings.simplefilter("ignore", UserWarning)
            expected = fitted.predict_encoded(rows[:, : getattr(model, "n_features_in_", None)])
        predicted, _ = self._predict_encoded(rows)
        if self.classes:
            same = np.mean(predicted == expected.astype(str)) > 0.99
        else:
            errors = predicted - expected
            same = errors.std() + abs(errors.mean()) <= 1e-3 * expected.std() + 1e-9
        if not same:
            raise ValueError(f"The {fitted.name} cannot be saved: it would predict differently.")

    def _predict_encoded(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's prediction, and how far its class's score is ahead of the next."""
        scores = scorers.scores(self.scorer, matrix)
        if not self.classes:
            return scores[:, 0], np.full(len(scores), np.nan)
        if scores.shape[1] == 1:  # It is the second class's lead over the first.
            scores = np.hstack([np.zeros_like(scores), scores])
        second, best = np.sort(scores)[:, -2:].T
        return np.array(self.classes)[scores.argmax(axis=1)], best - second

    def _predict_table(self, X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The same for a table."""
        batches = map(self._predict_encoded, self._encoded(X))
        predicted, leads = map(np.concatenate, zip(*batches, strict=True))
        if self.known_groups is not None:
            is_known, rows = self.known_groups.select_rows(X)
            if is_known.any():
                predicted[is_known], leads[is_known] = self.known_groups.model._predict_table(rows)
        return predicted, leads

    def _encoded(self, X: pd.DataFrame) -> Iterator[np.ndarray]:
        """The table as matrices of a few thousand rows each."""
        return (self.encoder(X.iloc[rows]) for rows in tiles(len(X), 4000))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """The label or the value of each row, whose columns are read as a file's would be."""
        return self._predict_table(X if self.inputs.pictures else self.inputs.read(X).X)[0]

    def predictions(self, new: Dataset) -> pd.DataFrame:
        """Each row's identifiers, its ``prediction``, a class's ``score``, and any ``caution``."""
        predicted, lead = self._predict_table(new.X)
        table = pd.DataFrame({"prediction": predicted}, new.X.index)
        if self.classes:
            table["score"] = lead.round(4)
        table["caution"] = self._cautions(new.X)
        identifiers = new.X[[name for name in self.inputs.identifiers if name in new.X]]
        taken = [*table, new.X.index.name]
        identifiers = identifiers.rename(columns={name: f"your {name}" for name in taken})
        return pd.concat([identifiers, table], axis=1)

    def _cautions(self, X: pd.DataFrame) -> list[str]:
        cautions: list[list[str]] = [[] for _ in X.index]
        clamps = self.scorer["kind"] != "linear"
        for reason, cells in self.encoder.cautions(X, clamps=clamps).items():
            odd = cells.to_numpy(bool)
            allowed = 0.1 * odd.shape[1] if "pixel_0" in cells else 0  # A few pixels may be odd.
            for row in np.flatnonzero(odd.sum(axis=1) > allowed):
                cautions[row].append(f"{reason}: {listed(cells.columns[odd[row]], 3)}")
        for row in np.flatnonzero(self._has_clamped_components(X)):
            cautions[row] = cautions[row] or ["outside the training range: the columns together"]
        if self.known_groups is not None:
            is_known, rows = self.known_groups.select_rows(X)
            known_cautions = iter(self.known_groups.model._cautions(rows) if is_known.any() else ())
            new_group = f"new group: {self.known_groups.column}"
            cautions = [
                [next(known_cautions)] if known else [new_group, *reasons]
                for known, reasons in zip(is_known, cautions, strict=True)
            ]
        return ["; ".join(reasons) for reasons in cautions]

    def _has_clamped_components(self, X: pd.DataFrame) -> np.ndarray:
        """Which rows have a principal component beyond the angles that the model allows."""
        if self.encoder.axes is None or self.scorer.get("scale") is None:
            return np.zeros(len(X), bool)
        limits = UnitRange(**self.scorer["range"])
        evened = even_out(np.vstack(list(self._encoded(X))), limits.bent)
        return ((evened < limits.floor - 1e-9) | (evened > limits.ceiling + 1e-9)).any(axis=1)

    def test(self, new: Dataset) -> Test | None:
        """How the model does on the new rows that carry the target, or None if too few do.

        The score is NaN if the model knows none of their labels.
        """
        if new.y is None:
            return None
        truth, remarks = self._true_values(new)
        labelled = truth.notna().to_numpy()
        if labelled.sum() < (1 if self.classes else 2):
            return Test(np.nan, remarks[0]) if remarks else None
        truth = truth[labelled]
        predicted = self._predict_table(new.X)[0][labelled]
        if self.classes:
            score = (truth == predicted).groupby(truth).mean().mean()
            absent = sorted(set(self.classes) - set(truth))
            if absent:
                remarks.append(f"They have no row of {listed(map(repr, absent))}.")
        else:
            score = r2_score(truth, predicted)

        interval = self.interval
        if self.known_groups is not None:
            is_known = self.known_groups.select_rows(new.X)[0][labelled]
            remarks.append(
                f"Rows with a {self.known_groups.column!r} known from training: {is_known.sum():,}."
            )
            if is_known.any():  # Neither interval holds for a mixture.
                interval = self.known_groups.model.interval if is_known.all() else None

        format_score = "{:.1%}".format if self.classes else "{:.3f}".format
        summary = (
            f"On the {len(truth):,} labelled rows of {new.name}, it scored {format_score(score)}"
        )
        if interval:
            low, high = interval
            where = "within" if low <= score <= high else "outside"
            bounds = f"{format_score(low)} to {format_score(high)}"
            summary += f", {where} the cross-validated interval of {bounds}"
            if score < low:
                remarks.insert(0, "These rows may differ from those of training: trust this score.")
        return Test(float(score), " ".join([f"{summary}.", *remarks]))

    def _true_values(self, new: Dataset) -> tuple[pd.Series, list[str]]:
        """Each row's class or number, which is missing if unknown, and any remark on those."""
        index = new.X.index if new.X.index.is_unique else None
        labels = pd.Series(new.y, index, dtype="str", name="the target")
        if not self.classes:
            cells = Cells(new.name, labels.to_frame(), new.reading.get("form", TYPED))
            values = as_numbers(cells, new.reading.get("decimal"))
            truth = values.mask(values.isin(self.inputs.target_codes))
            return truth, _describe_unlabelled(truth.isna())
        known = {spelling(name): name for name in self.classes}
        truth = labels.map(lambda label: known.get(spelling(label)))
        is_missing = truth.isna() & labels.str.fullmatch(MISSING)
        unseen = labels[truth.isna() & ~is_missing]
        if unseen.empty:
            return truth, _describe_unlabelled(is_missing)
        names = listed(map(repr, unseen.unique()))
        remark = f"{unseen.size:,} rows of classes that it never saw are not scored: {names}."
        return truth, [remark, *_describe_unlabelled(is_missing)]

    def save(self, folder: str | os.PathLike) -> Path:
        """Write ``model.npz`` in the folder, or ``model_2.npz`` and so on if that is taken."""
        arrays: dict[str, Any] = {}

        def as_json(value: object) -> object:
            if isinstance(value, np.ndarray):
                name = f"array_{len(arrays)}"
                arrays[name] = value
                return {"array": name}
            return value.item() if isinstance(value, np.generic) else vars(value)

        header = json.dumps({"format": FORMAT, **vars(self)}, default=as_json)
        with new_file(folder, "model.npz") as file:
            np.savez_compressed(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)
        return Path(file.name)

    @classmethod
    def load(cls, path: str | os.PathLike) -> Self:
        """Open a saved model. Nothing in the file is executed."""
        path = settings.expanded(path)
        if not path.is_file():
            raise FileNotFoundError(f"There is no model file {path.absolute()}.")
        try:
            fields = _read_header(path)
            version = fields.pop("format")
            if version <= FORMAT:
                return cls._from_fields(fields)
        except _ARCHIVE_ERRORS + _HEADER_ERRORS as error:
            raise ValueError(f"{path} is not a whole model saved by qnb: {error}") from error
        raise ValueError(
            f"{path} has format {version}, and this qnb reads 1 to {FORMAT}. Upgrade qnb."
        )

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        """Build a model from its header. A key with a default may be absent."""
        fields["inputs"] = Inputs(**fields["inputs"])
        fields["encoder"] = Encoder(**fields["encoder"])
        if known := fields.get("known_groups"):
            fields["known_groups"] = KnownGroups(
                **known | {"model": cls._from_fields(known["model"])}
            )
        saved = cls(**fields)
        # An empty row shows whether the parts fit together.
        saved._predict_table(pd.DataFrame(np.nan, [0], saved.inputs.columns))
        return saved


def _describe_unlabelled(is_missing: pd.Series) -> list[str]:
    """Return a remark that lists the test rows without a target, unless that is all or none."""
    if is_missing.all() or not is_missing.any():
        return []
    return [
        f"Not scored, since the target is blank or a missing-value code: {is_missing.sum():,} of "
        f"{len(is_missing):,} rows ({listed(is_missing.index[is_missing])})."
    ]


def _read_header(path: Path) -> dict[str, Any]:
    """A saved model's JSON header, with each array in place of its name."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
        archive = zipfile.ZipFile(file)
        if sum(part.file_size for part in archive.filelist) > MAX_BYTES:
            raise ValueError("it would take more than 2 GiB")
        if archive.testzip():
            raise ValueError("it has changed since it was saved")

        def with_array(item: dict) -> dict | np.ndarray:
            return arrays[item["array"]] if isinstance(item.get("array"), str) else item

        return json.loads(arrays["header"].tobytes(), object_hook=with_array)


def write_predictions(table: pd.DataFrame, folder: str | os.PathLike) -> Path:
    """Write ``predictions.csv``, overwriting nothing. A spreadsheet will run none of its cells."""
    return write_new(table, folder, "predictions.csv")
