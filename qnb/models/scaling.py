"""Features as angles."""

from typing import Any, NamedTuple

import numpy as np

MARGIN = 0.5  # How far past the training range min-max scaling goes on, as a share of that range.
STRETCHED = 12  # A normal column spans about 5 times the length of its densest half.
PIECES = 16  # A stretched column is cut into this many pieces, at its quantiles.
UNEVEN = 3  # No piece may be over this many times as long, or as short, as the median piece.
# A binary column spans all of [0, 1], so at full weight it can outweigh the continuous columns.
BINARY_WEIGHTS = (1.0, 0.3, 0.05)

# A column's number, and the knots of a piecewise-linear map for it: its values, and their images.
type Evening = tuple[int, np.ndarray, np.ndarray]


class UnitRange(NamedTuple):
    """Scaling to [0, 1] on the training rows. A constant column stays at 0.

    Its fields are part of the saved model's format.

    Attributes:
        low, gain: A value x becomes (x − low)·gain.
        floor, ceiling: Values are first clipped to these, since a larger angle would wrap around.
        bent: The columns that are evened out before all that.
    """

    low: np.ndarray
    gain: np.ndarray
    floor: np.ndarray
    ceiling: np.ndarray
    bent: list[Evening]

    @classmethod
    def of(
        cls,
        X: np.ndarray,
        common: bool = False,
        robust: bool = False,
        *,
        quantile_transform: bool = True,
        binary_weight: float = 1.0,
    ) -> UnitRange:
        """Fit min-max scaling to ``X``.

        With ``robust``, new rows are clipped to the training range, and skewed columns get the
        ``quantile_transform``. Binary columns span [0, ``binary_weight``].

        With ``common``, the widest column spans [0, 1] and the rest keep their proportions. That is
        for principal components, whose range a few training rows understate, so the margin stays.
        """
        bent = evenings(X, common) if robust and quantile_transform else []
        X = even_out(X, bent)
        low, high = X.min(axis=0), X.max(axis=0)
        spans = high - low
        varies = spans > 1e-12 * abs(X).max(axis=0)
        divisors = np.full_like(spans, spans.max()) if common else spans
        gain = np.divide(1, divisors, out=np.zeros_like(divisors), where=varies)
        gain[find_binary_columns(X)] *= binary_weight
        margin = 0 if robust and not common else MARGIN
        room = (divisors - spans) / 2 + margin * divisors
        return cls(low=low, gain=gain, floor=low - room, ceiling=high + room, bent=bent)

    def angles(self, X: np.ndarray, scale: float | np.ndarray | None) -> np.ndarray:
        """The rows scaled to [0, scale], or as they are for None."""
        if scale is None:
            return X
        clipped = even_out(np.asarray(X, float), self.bent).clip(self.floor, self.ceiling)
        return (clipped - self.low) * self.gain * scale


def list_preprocessing(X: np.ndarray, common: bool) -> list[dict[str, Any]]:
    """Return each combination of robust scaling's options that scales ``X`` differently."""
    transforms = (True, False) if evenings(X, common) else (False,)
    binary_count = find_binary_columns(X).sum()
    # If all columns are binary, a weight is only another scale.
    is_mixed = 0 < binary_count < np.count_nonzero(np.ptp(X, axis=0))
    weights = BINARY_WEIGHTS if is_mixed and not common else (1.0,)
    return [
        {"quantile_transform": transform, "binary_weight": weight}
        for transform in transforms
        for weight in weights
    ]


def find_binary_columns(X: np.ndarray) -> np.ndarray:
    """Return a mask of the columns that have exactly two distinct values."""
    low, high = X.min(axis=0), X.max(axis=0)
    return (low < high) & ((low == X) | (high == X)).all(axis=0)


def evenings(X: np.ndarray, common: bool = False) -> list[Evening]:
    """A map that evens out each column whose range an outlier or a heavy tail has taken over.

    The column is cut at its quantiles, and no piece may be over three times as long, or as short,
    as the median piece. So its bulk keeps its shape and its units, and every value keeps its rank.
    """
    columns = [np.unique(column) for column in X.T]
    halves = np.array([_densest_half(values) for values in columns])
    if common:
        halves[:] = halves.max()
    found = []
    for k, (values, half) in enumerate(zip(columns, halves, strict=True)):
        if values[-1] - values[0] <= STRETCHED * half:
            continue
        cuts = np.quantile(values, np.linspace(0, 1, PIECES + 1), method="nearest")
        median_length = np.quantile(np.diff(np.unique(cuts)), 0.5, method="lower")
        # Cut at the ends of the bulk too, so that an outlier gets a piece of its own.
        bulk = values[abs(values - values[len(values) // 2]) <= STRETCHED / 3 * half]
        cuts = np.unique([*cuts, bulk[0], bulk[-1]])
        lengths = np.diff(cuts).clip(median_length / UNEVEN, median_length * UNEVEN)
        found.append((k, cuts, np.append(0, lengths.cumsum())))
    return found


def even_out(X: np.ndarray, maps: list[Evening]) -> np.ndarray:
    """The rows with those columns evened out."""
    if not maps:
        return X
    X = X.copy()
    for k, values, images in maps:
        X[:, k] = np.interp(X[:, k], values, images)
    return X


def _densest_half(values: np.ndarray) -> float:
    """The shortest span that holds over half of these sorted values."""
    step = len(values) // 2
    return (values[step:] - values[: len(values) - step]).min()
