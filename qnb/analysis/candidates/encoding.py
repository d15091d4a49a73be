"""A table with categories and missing cells as a matrix of numbers.

An ``Encoding`` says what a model needs, and fitting it on training rows gives an ``Encoder``.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from ...data.tables.cells import as_category, spelling
from ...models.scaling import Evening, even_out, evenings
from ._selection import select_encoding

MAX_CATEGORIES = 30
PIXEL_COMPONENTS = 50
# A picture's traits, and the least margin around each one's range. The last three are logarithms.
TRAITS = {"brightness": 0.03, "contrast": 0.25, "texture": 0.25, "content": 0.25}
STORED_CODES = [sign * (10**digits - 1) for sign in (1, -1) for digits in range(3, 10)]
STORED_CODES += [-99, -999.9, 999.9, -99.9, -9999.9, 9999.9, -32768]

type Output = Literal["array", "named columns", "table"]


@dataclass(frozen=True)
class Encoding:
    """How a table is prepared for one model.

    Attributes:
        qubits: A wider table is standardised, and reduced to this many principal components.
        standardise: Whether a table that is not reduced is standardised too. Otherwise its numbers
            keep their units, for a model that scales them itself.
        quantile_transform: Whether skewed columns get a quantile transform before they are
            standardised. "auto" chooses by cross-validation on the training rows.
        pixels: The columns are pixels. Unless ``plain``, they are reduced to 50 components, or
            to ``qubits``.
        plain: Add no missing-value indicators and reduce nothing, so that each number stays in
            its column, for a user's model or circuit.
        columns: Use only these.
        output: What a plain encoding hands on: an "array", a DataFrame of "named columns" if all
            are numbers, or the "table" as it was read.
    """

    qubits: int | None = None
    standardise: bool = False
    quantile_transform: bool | Literal["auto"] = "auto"
    pixels: bool = False
    plain: bool = False
    columns: tuple[str, ...] | None = None
    output: Output = "array"

    def fit(
        self,
        X: pd.DataFrame,
        fitted: dict[Encoding, Encoder] | None = None,
        *,
        y: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> Encoder:
        """Return the encoder of the training rows ``X``.

        ``fitted`` caches the encoders of the same rows. ``y`` and ``groups`` are used to
        cross-validate the quantile transform; without ``y``, "auto" applies it.
        """
        if fitted is not None and self in fitted:
            return fitted[self]
        if not self.pixels or self.plain:
            max_width = None if self.plain else self.qubits
            encoder = self._fit(X, max_width)
            if encoder.bent and self.quantile_transform == "auto" and y is not None:
                untransformed = replace(self, quantile_transform=False)
                fits = [partial(each._fit, max_width=max_width) for each in (untransformed, self)]
                if select_encoding(fits, X, y, groups, nonlinear=encoder.axes is not None) == 0:
                    encoder = untransformed._fit(X, max_width)
        elif self.qubits is None:
            # Only a saved model gives cautions, so the fits of a comparison skip what those need.
            usual = _usual_pictures(X) if fitted is None else None
            encoder = replace(self._fit(X, PIXEL_COMPONENTS), usual=usual)
        else:  # One PCA of the pixels serves every model.
            widest = replace(self, qubits=None).fit(X, fitted)
            axes = None if widest.axes is None else widest.axes[: self.qubits]
            encoder = replace(widest, axes=axes)
        if fitted is None:
            return encoder
        return fitted.setdefault(self, _SharedEncoder(**vars(encoder)))

    def transform(self, encoder: Encoder, X: pd.DataFrame) -> np.ndarray | pd.DataFrame:
        """The rows as the model takes them."""
        if self.output == "table":
            return X
        matrix = encoder(X)
        if not self.plain or encoder.categories:
            return matrix
        matrix = matrix[:, : len(encoder.numbers)]  # The encoder doubles a lone column.
        if self.output == "named columns":
            return pd.DataFrame(matrix, columns=encoder.numbers)
        return matrix

    def _fit(self, X: pd.DataFrame, max_width: int | None) -> Encoder:
        if self.columns:
            X = X[list(self.columns)]
        numbers = X.select_dtypes("number")
        values = numbers.to_numpy(float)
        n_numbers = values.shape[1]
        has_missing = np.isnan(values).any(axis=0)
        median = np.zeros(n_numbers)
        if n_numbers and not self.pixels:
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            values = imputer.fit_transform(values)
            median = imputer.statistics_
        encoder = Encoder(
            numbers=list(numbers),
            categories={name: _commonest(X[name]) for name in X if name not in numbers},
            median=median,
            mean=np.zeros(n_numbers),
            deviation=np.ones(n_numbers),
            low=values.min(axis=0),
            high=values.max(axis=0),
            gaps=np.zeros(n_numbers, bool) if self.plain else has_missing,
            halfway=True,
        )

        if max_width is None or (encoder.width <= max_width and not self.pixels):
            return self._standardised(encoder, values) if self.standardise else encoder
        encoder = self._standardised(encoder, values)
        return replace(
            encoder, axes=_pca(encoder(X), min(max_width, len(X), encoder.width)).components_
        )

    def _standardised(self, encoder: Encoder, values: np.ndarray) -> Encoder:
        if not encoder.numbers:
            return encoder
        if self.pixels:  # They share one unit, so they are only centred.
            return replace(encoder, mean=StandardScaler(with_std=False).fit(values).mean_)
        bent = evenings(values) if self.quantile_transform else []
        scaler = StandardScaler().fit(even_out(values, bent))
        return replace(encoder, bent=bent, mean=scaler.mean_, deviation=scaler.scale_)


@dataclass
class Encoder:
    """A fitted encoding: the numbers, then missing-value indicators, then one-hot columns.

    Its fields are part of the saved model's format, so they are plain lists and arrays.

    Attributes:
        numbers, categories: The numeric columns, and the categories of each other column.
        median: What fills a missing number.
        mean, deviation: What standardises each number: 0 and 1 if it keeps its units.
        low, high: Each number's range in training.
        gaps: Which numbers get a missing-value indicator.
        axes: The principal axes to project on, if any.
        codes: Whether a far value among ``STORED_CODES`` counts as missing, as it does in models
            that were saved before the audit came to find each column's own codes.
        bent: The columns that are evened out before they are standardised.
        usual: What the training pictures were like.
        halfway: Whether a cell that is neither of a column's two categories lies between them.
    """

    numbers: list[str]
    categories: dict[str, list[str]]
    median: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    low: np.ndarray
    high: np.ndarray
    gaps: np.ndarray
    axes: np.ndarray | None = None
    codes: bool = False
    bent: list[Evening] = field(default_factory=list)
    usual: dict[str, np.ndarray] | None = None
    halfway: bool = False

    @property
    def width(self) -> int:
        """The number of columns before any projection."""
        one_hot = sum(map(_one_hot_width, self.categories.values()))
        return len(self.numbers) + int(self.gaps.sum()) + one_hot

    def __call__(self, X: pd.DataFrame) -> np.ndarray:
        values = self._numbers(X)
        missing = np.isnan(values)
        filled = even_out(np.where(missing, self.median, values), self.bent)
        parts = [(filled - self.mean) / self.deviation, missing[:, self.gaps]]
        for name, categories in self.categories.items():
            numbers = self._category_numbers(X, name)[:, None]
            one_hot = numbers == np.arange(_one_hot_width(categories))
            is_between = self.halfway and len(categories) == 2  # The two share one column.
            parts.append(np.where(numbers < 0, 0.5, one_hot) if is_between else one_hot)
        matrix = np.hstack(parts)
        if self.axes is not None:
            matrix = matrix @ self.axes.T
        if matrix.shape[1] == 1:  # An entangling map needs two qubits.
            matrix = matrix.repeat(2, axis=1)
        return matrix

    def cautions(self, X: pd.DataFrame, *, clamps: bool = False) -> dict[str, pd.DataFrame]:
        """For each reason to doubt a prediction, which cells give that reason.

        A model that ``clamps`` answers for a value past the training range as it does at its end.
        """
        if self.usual is not None:
            traits = _traits(X, self.usual["mean"], self.usual["axes"])
            unusual = (traits < self.usual["low"]) | (traits > self.usual["high"])
            return {"unlike any training picture": pd.DataFrame(unusual, X.index, list(TRAITS))}
        numbers = pd.DataFrame(self._numbers(X), X.index, self.numbers)
        margin = (self.high - self.low) / 2
        far = (numbers < self.low - margin) | (numbers > self.high + margin)
        is_clamped = np.full(len(self.numbers), clamps)
        is_clamped[[column for column, *_ in self.bent]] = True
        outside = ((numbers < self.low) | (numbers > self.high)) & is_clamped & ~far
        unknown = {
            name: (self._category_numbers(X, name) < 0) & X[name].notna()
            for name in self.categories
        }
        return {
            "missing": pd.concat([numbers.isna(), X[list(self.categories)].isna()], axis=1),
            "new or rare category": pd.DataFrame(unknown, X.index, dtype=bool),
            "far outside the training range": far,
            "outside the training range": outside,
        }

    def _numbers(self, X: pd.DataFrame) -> np.ndarray:
        values = X[self.numbers].to_numpy(float)
        if not self.codes:
            return values
        span = self.high - self.low
        is_far = (values < self.low - span) | (values > self.high + span)
        return np.where(np.isin(values, STORED_CODES) & is_far, np.nan, values)

    def _category_numbers(self, X: pd.DataFrame, name: str) -> np.ndarray:
        """Each cell's category, by its exact spelling or else its loose one, or -1."""
        exact = {category: k for k, category in enumerate(self.categories[name])}
        loose = {spelling(category): k for category, k in reversed(exact.items()) if category}
        which, cells = pd.factorize(as_category(X[name]).fillna(""))
        found = (exact.get(cell, loose.get(spelling(cell), -1)) for cell in cells)
        return np.fromiter(found, int)[which]


class _SharedEncoder(Encoder):
    """The encoder of several models in one split, which encodes each table once."""

    __slots__ = ("_seen",)  # Out of ``vars``, which is what a saved model holds.

    def __call__(self, X: pd.DataFrame) -> np.ndarray:
        # Each entry keeps its table alive, so that no other table can take its ``id``.
        self._seen: dict[int, tuple[pd.DataFrame, np.ndarray]] = getattr(self, "_seen", {})
        if id(X) not in self._seen:
            self._seen[id(X)] = X, super().__call__(X)
        return self._seen[id(X)][1].copy(order="K")  # A model may write on its input.


def _commonest(column: pd.Series) -> list[str]:
    counts = as_category(column).fillna("").value_counts().sort_index()
    return list(counts.nlargest(MAX_CATEGORIES).index)


def _one_hot_width(categories: list[str]) -> int:
    return 1 if len(categories) == 2 else len(categories)


def _pca(matrix: np.ndarray, n_components: int) -> PCA:
    with np.errstate(invalid="ignore"):  # Rows that are all equal have no variance.
        return PCA(n_components, random_state=0).fit(matrix)


def _usual_pictures(X: pd.DataFrame) -> dict[str, np.ndarray]:
    """These pictures' main patterns, and the range of each trait, widened by half."""
    sample = X.iloc[:: 1 + len(X) // 1000].to_numpy(float)
    patterns = _pca(sample, max(1, min(8, len(sample) // 8)))
    traits = _traits(X, patterns.mean_, patterns.components_)
    margin = np.maximum(np.ptp(traits, axis=0) / 2, list(TRAITS.values()))
    return {
        "mean": patterns.mean_,
        "axes": patterns.components_,
        "low": traits.min(axis=0) - margin,
        "high": traits.max(axis=0) + margin,
    }


def _traits(X: pd.DataFrame, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Each picture's ``TRAITS``. Its content is what the usual patterns leave unexplained."""
    grey = X.filter(like="pixel_").to_numpy()
    offsets = X.filter(regex="^(pixel|tint)_").to_numpy() - mean
    unexplained = offsets - offsets @ axes.T @ axes
    contrast = grey.std(axis=1)
    texture = abs(np.diff(grey)).mean(axis=1)
    content = np.sqrt(np.mean(unexplained**2, axis=1))
    logarithms = np.log(np.array([contrast, texture, content]) + 0.002)
    return np.column_stack([grey.mean(axis=1), *logarithms])
