"""Results that a user measured on any device, as a candidate: a Gram matrix, or features."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ... import settings
from ...data.loading import load
from ...models.kernels.estimators import RbfRegressor, RbfSVC, StoredRegressor, StoredSVC
from ...models.kernels.families import Rehearsed, Seed, Setting, StoredFamily
from ...models.kernels.gram import Kernel, StoredKernel
from ...models.mitigation import noise_of, repair
from ..audit import Audit
from .candidate import Candidate, Record
from .encoding import Encoder, Encoding

NO_NEW_ROWS = (
    "A model of measured results cannot predict new rows: they would have to be measured too."
)

type Results = ArrayLike | str | os.PathLike


def measured_model(results: Results, checked: Audit) -> Candidate:
    """An SVM or ridge regression on a Gram matrix, or on the RBF kernel of measured features."""
    rows, n_rows = checked.rows, checked.n_source_rows
    if isinstance(results, str | os.PathLike):
        results = _read(settings.expanded(results), n_rows)
    values = _numbers(results)
    if len(values) != n_rows:
        raise ValueError(
            f"`measured` has {len(values):,} rows, but the table has {n_rows:,}. It needs a line "
            "for each, in the table's order, even for a row that reading leaves out."
        )
    is_gram = _is_gram(values)
    if is_gram:  # A pair that was measured one way round may be blank the other way.
        values = np.where(np.isnan(values), values.T, values)
    values = values[np.ix_(rows, rows)] if is_gram else values[rows]
    if not np.isfinite(values).all():
        row = rows[np.isfinite(values).sum(axis=1).argmin()]
        raise ValueError(f"Row {row + 1} of `measured` has a missing or infinite value.")

    if is_gram:
        family = _MeasuredFamily(_checked_gram(values))
        model = StoredRegressor(family) if checked.continuous else StoredSVC(family)
        name, inputs = "measured kernel", np.arange(len(rows), dtype=float)[:, None]
    else:
        # They share one unit, so a column that holds only noise must not be stretched.
        model = (RbfRegressor if checked.continuous else RbfSVC)(scaling="common")
        name, inputs = "kernel of measured features", values
    encoding = Lookup(table=checked.X, inputs=inputs)
    entry = Record("quantum", measured=True)
    return Candidate(name=name, encoding=encoding, model=model, entry=entry)


def _read(path: Path, n_rows: int) -> np.ndarray | pd.DataFrame:
    """NumPy's file of one array, or any table with all its lines."""
    if path.suffix.lower() == ".npy":
        return np.load(path)
    if path.suffix.lower() == ".npz":
        with np.load(path) as arrays:
            if len(arrays) != 1:
                raise ValueError(f"`measured` takes one array, but {path.name} has {arrays.files}.")
            return arrays[arrays.files[0]]
    data = load(path)
    table = data.X
    if data.rows is not None:
        table = table.set_axis(data.rows).reindex(range(data.n_source_rows))
    first = table.iloc[0].dropna().infer_objects()
    has_numbered_columns = len(table) == n_rows + 1 and _are_distinct_integers(first)
    return table[1:] if has_numbered_columns else table


def _numbers(results: ArrayLike) -> np.ndarray:
    """The results as a matrix, without a first column of row labels."""
    if not isinstance(results, pd.DataFrame):
        results = np.real_if_close(np.asarray(results))
        if results.ndim == 3:  # As `bloch_vectors` gives them.
            results = results.reshape(len(results), -1)
    if np.ndim(results) not in (1, 2) or not np.size(results) or np.iscomplexobj(results):
        raise ValueError("`measured` must be a table of real numbers, with a line for each row.")
    table = pd.DataFrame(results).infer_objects()
    if table.shape[1] > 1 and _are_row_labels(table.iloc[:, 0], table.iloc[:, 1:]):
        table = table.iloc[:, 1:]
    text = table.select_dtypes(exclude=["number", "bool"]).columns
    if len(text):
        raise ValueError(f"`measured` must hold numbers, but its column {text[0]!r} holds text.")
    return table.to_numpy(float)


def _are_row_labels(first: pd.Series, rest: pd.DataFrame) -> bool:
    """Whether a first column holds names or identifiers. Distinct integers may also be counts."""
    if first.dtype.kind not in "biuf":
        return True
    if not _are_distinct_integers(first):
        return False
    values = rest.select_dtypes("number").to_numpy(float)
    may_be_counts = not np.nan_to_num(values % 1).any()
    return not may_be_counts or _is_gram(values) or first.is_monotonic_increasing


def _are_distinct_integers(line: pd.Series) -> bool:
    return line.dtype.kind in "iuf" and line.is_unique and (line % 1 == 0).all()


def _is_gram(values: np.ndarray) -> bool:
    """Whether it is square by more than chance: symmetric, triangular or high on the diagonal."""
    if values.shape[0] != values.shape[1]:
        return False
    values = np.nan_to_num(values)
    standard_error = values.std() / np.sqrt(len(values))
    stands_out = values.diagonal().mean() > values.mean() + 4 * standard_error
    return stands_out or np.allclose(values, values.T) or _is_triangular(values)


def _is_triangular(gram: np.ndarray) -> bool:
    return np.triu(gram, 1).any() != np.tril(gram, -1).any()


def _checked_gram(gram: np.ndarray) -> np.ndarray:
    """The symmetric matrix, with a mean diagonal of 1, as the penalties that are tried assume."""
    if _is_triangular(gram):  # Each pair was measured once.
        gram = gram + gram.T - np.diag(gram.diagonal())
    diagonal = gram.diagonal().mean()
    if diagonal <= max(gram.mean(), 0):
        raise ValueError(
            "`measured` is square, but no Gram matrix: its diagonal, each row's overlap with "
            "itself, must be above the other entries on average. Put 1 there if it was not "
            "measured."
        )
    return (gram + gram.T) / (2 * diagonal)


@dataclass(frozen=True, kw_only=True)
class Lookup(Encoding):
    """In place of encoding a row of the audited ``table``, finds its line of ``inputs``."""

    table: pd.DataFrame = field(compare=False, repr=False)
    inputs: np.ndarray = field(compare=False, repr=False)

    def __deepcopy__(self, memo: dict) -> Self:  # So that `clone` does not copy the tables.
        return self

    def fit(self, X: pd.DataFrame, *_: object, **__: object) -> Encoder:
        return Encoding().fit(X[[]])  # It reads no column.

    def transform(self, encoder: Encoder, X: pd.DataFrame) -> np.ndarray:
        rows = self.table.index.get_indexer(X.index)
        if (rows < 0).any() or not self.table.iloc[rows].equals(X):
            raise ValueError(NO_NEW_ROWS)
        return self.inputs[rows]


class _MeasuredKernel(StoredKernel):
    """Only a training matrix is repaired, so that no test row has a part in it."""

    def training_matrix(self, X: np.ndarray) -> tuple[np.ndarray, float]:
        gram = self.evaluate(X)
        return repair(gram), noise_of(gram)


class _MeasuredFamily(StoredFamily):
    def kernel(self, angles: np.ndarray, setting: Setting, seed: Seed) -> Kernel:
        return _MeasuredKernel(self.gram)

    def rehearse(
        self, angles: np.ndarray, setting: Setting, rng: np.random.Generator
    ) -> Iterator[Rehearsed]:
        measured = self.kernel(angles, setting, rng).evaluate(angles)
        yield Rehearsed(setting, gram=repair(measured), held_out=measured, indefinite=True)
