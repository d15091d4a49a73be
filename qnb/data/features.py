"""Pictures as rows of features: their pixels, or 13 measurements of a bright spot.

The measurements are those of Monzón-Verona et al., Sensors 25(4):1277, 2025.
"""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd
from skimage.measure import label

from .. import settings
from ..refusals import Whole, check
from . import pictures
from .dataset import Dataset
from .pictures import Picture

COLUMNS = [
    *("area_pixels", "centroid_x", "centroid_y", "centroid_x_roi", "centroid_y_roi"),
    *("mean_coords_x", "mean_coords_y", "side_px", "image_width", "image_height"),
    *("mean_intensity", "std_intensity", "threshold"),
]
# These carry the picture's size, which can leak its class.
SIZE_COLUMNS = ["centroid_x_roi", "centroid_y_roi", "side_px", "image_width", "image_height"]
REGIONS = ("largest", "all", "first")
MAX_VALUES = 500_000_000  # 2 GB of pixels.


class Spot(NamedTuple):
    """What is found in a picture's central square, whose corner is at (top, left)."""

    top: int
    left: int
    square: np.ndarray
    threshold: float
    mask: np.ndarray
    region: np.ndarray


def _check_spot_options(roi: int, region: str) -> tuple[int, str]:
    """Return the validated ``roi`` and ``region``."""
    return check("roi", roi, Whole(1)), check("region", region, *REGIONS)


def find_spot(samples: np.ndarray, roi: int, region: str) -> Spot:
    """The central square, its pixels above mean + 2·std, and the chosen region of those."""
    roi, region = _check_spot_options(roi, region)
    height, width = samples.shape[:2]
    if min(height, width) < roi:
        raise ValueError(f"at {width} × {height} pixels it is too small for roi={roi}")
    top, left = height // 2 - roi // 2, width // 2 - roi // 2
    square = pictures.grey(samples[top : top + roi, left : left + roi])
    threshold = square.mean() + 2 * square.std()
    # The margin keeps rounding, which differs between grey and colour, from deciding a tie.
    mask = square > threshold + 1e-9
    chosen = mask
    if region != "all" and mask.any():
        parts = label(mask, connectivity=2)  # Numbered from 1, in raster order.
        number = 1 if region == "first" else np.bincount(parts[mask]).argmax()
        chosen = parts == number
    return Spot(top=top, left=left, square=square, threshold=threshold, mask=mask, region=chosen)


def centre(mask: np.ndarray) -> tuple[float, float]:
    """The mean (row, column) of a square mask's pixels; the square's centre if it has none."""
    side = len(mask)
    rows, columns = np.divmod(np.flatnonzero(mask), side)
    if not len(rows):
        return (side - 1) / 2, (side - 1) / 2
    return rows.mean(), columns.mean()


def _measure(samples: np.ndarray, roi: int, region: str) -> dict[str, float]:
    """One picture's values of ``COLUMNS``."""
    spot = find_spot(samples, roi, region)
    x, y = centre(spot.region)
    mask_x, mask_y = centre(spot.mask)
    height, width = samples.shape[:2]
    return {
        "area_pixels": np.count_nonzero(spot.region),
        "centroid_x": x,
        "centroid_y": y,
        "centroid_x_roi": x + spot.top,
        "centroid_y_roi": y + spot.left,
        "mean_coords_x": mask_x,
        "mean_coords_y": mask_y,
        "side_px": roi,
        "image_width": width,
        "image_height": height,
        "mean_intensity": spot.square.mean(),
        "std_intensity": spot.square.std(),
        "threshold": spot.threshold,
    }


def image_features(
    images: Picture | Iterable[Picture], *, roi: int = 100, region: str = "largest"
) -> pd.DataFrame:
    """Measure the bright spot at the centre of each picture.

    The mask is the pixels above mean + 2·std in the central square, as grey in [0, 1]. As in the
    paper's tables, x is the row and y the column. An empty mask has area 0 and lies at the centre.

    Args:
        images: A folder (searched at every depth), a file, an array, or several files or arrays.
        roi: The side of the central square, in pixels.
        region: What the area and centroid describe: the ``"largest"`` 8-connected part of the
            mask, ``"all"`` of it, or the ``"first"`` part in raster order.

    Returns:
        A row an image. A folder's rows are indexed by path within it, and others by position.
    """
    roi, region = _check_spot_options(roi, region)
    index = None
    if isinstance(images, str | os.PathLike):
        source = settings.expanded(images)
        if source.is_dir():
            paths, _ = pictures.find(source)
            if not paths:
                raise ValueError(f"{source} holds no PNG, JPEG, TIFF or BMP picture.")
            images = paths
            index = pd.Index([path.relative_to(source).as_posix() for path in paths], name="image")
        else:
            images = [source]
    elif isinstance(images, np.ndarray) and images.dtype.kind in "biuf":
        is_stack = images.ndim >= 3 and images.shape[2:] not in pictures.CHANNELS
        if not is_stack:
            images = [images]
    rows = pictures.each(lambda image: _measure(pictures.read(image)[0], roi, region), images)
    return pd.DataFrame(rows, index=index, columns=COLUMNS)


class PictureOptions(TypedDict, total=False):
    """The options of ``from_pictures``."""

    features: str
    side: int
    colour: bool | str
    roi: int
    region: str


class _Summary(NamedTuple):
    """All that is kept of a decoded picture. The last three are as in ``Dataset``."""

    features: np.ndarray | dict[str, float]
    tints: np.ndarray
    size: tuple[int, int]
    digest: str
    thumbnail: np.ndarray


def from_pictures(
    images: Sequence[Path | np.ndarray],
    *,
    features: str = "pixels",
    side: int = 64,
    colour: bool | str = False,
    roi: int = 100,
    region: str = "largest",
) -> Dataset:
    """Unlabelled rows, one a picture.

    ``features="pixels"`` gives each whole picture as ``side`` × ``side`` grey pixels, and
    ``"discharge"`` gives the columns of ``image_features`` for ``roi`` and ``region``.
    ``colour`` adds two coarse squares of tints to the pixels: for "auto", if their colours vary.
    """
    check("kind of features", features, "pixels", "discharge")
    side = check("side", side, Whole(1))
    colour = check("colour", colour, bool, "auto")
    roi, region = _check_spot_options(roi, region)
    as_pixels = features == "pixels"
    if as_pixels and len(images) * side**2 > MAX_VALUES:
        raise ValueError(
            f"side must give at most {MAX_VALUES:,} pixels in all; "
            f"got side={side} for {len(images):,} pictures."
        )

    def summarise(image: Path | np.ndarray) -> _Summary:
        samples, size = pictures.read(image, at_least=side if as_pixels else None)
        grey = pictures.thumbnail(samples, side)  # The same for any format or depth.
        tints = pictures.tints(samples, max(1, side // 4))
        return _Summary(
            features=grey.ravel() if as_pixels else _measure(samples, roi, region),
            tints=tints.ravel(),
            size=size,
            digest=hashlib.sha256(
                repr(size).encode() + grey.tobytes() + tints.tobytes()
            ).hexdigest(),
            thumbnail=pictures.thumbnail(grey.clip(0, 1), 32),
        )

    summaries = pictures.each(summarise, images)
    rows = [summary.features for summary in summaries]
    if as_pixels:
        tints = np.array([summary.tints for summary in summaries])
        X = _pixel_table(np.array(rows), tints, colour)
        reading = {"features": features, "side": side, "colour": X.shape[1] > side**2}
    else:
        X = pd.DataFrame(rows, columns=COLUMNS)
        reading = {"features": features, "roi": roi, "region": region}
    return Dataset(
        X=X,
        paths=[image for image in images if isinstance(image, Path)] or None,
        frames=[image for image in images if isinstance(image, np.ndarray)] or None,
        sizes=np.array([summary.size for summary in summaries]),
        digests=np.array([summary.digest for summary in summaries]),
        thumbnails=np.array([summary.thumbnail for summary in summaries]),
        reading=reading,
    )


def _pixel_table(grey: np.ndarray, tints: np.ndarray, colour: bool | str) -> pd.DataFrame:
    # A tint stands for 16 pixels, but as a difference of two planes it already has 4 times their
    # variance. Doubling it makes up the rest.
    tints = 2 * tints
    if colour == "auto":
        colour = bool(tints.var(axis=0).sum() > 0.01 * grey.var(axis=0).sum())
    names = [f"pixel_{k}" for k in range(grey.shape[1])]
    if not colour:
        return pd.DataFrame(grey, columns=names, copy=False)
    names += [f"tint_{k}" for k in range(tints.shape[1])]
    return pd.DataFrame(np.hstack([grey, tints]), columns=names, copy=False)
