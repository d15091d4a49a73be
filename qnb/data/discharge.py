"""The tables, split and device counts of Monzón-Verona et al., Sensors 25(4):1277, 2025."""

import ast

import numpy as np
import pandas as pd

from .. import settings
from ..refusals import Whole, check
from . import cache
from .dataset import Dataset, with_duplicates_grouped

# The paper trains on the first two, three or eight.
FEATURES = [
    *("area_pixels", "mean_coords_x", "mean_coords_y", "centroid_x", "centroid_y"),
    *("mean_intensity", "std_intensity", "threshold"),
]
# What each table's class codes mean.
_CODES = {
    "PD_NOPD": {0: "PD", 1: "NOPD"},
    "PD_BREAK": {0: "PD", 1: "BREAK"},
    "PD_ARC": {0: "PD", 2: "ARC"},
    "BREAK_NOPD": {2: "BREAK", 1: "NOPD"},
}
PAIRS = list(_CODES)


def read_table(pair: str) -> Dataset:
    """The authors' feature table for a pair of classes, in its published row order."""
    (path,) = cache.files(f"discharge/features/{pair}.csv", pair)
    table = pd.read_csv(path, skipinitialspace=True).rename(columns={"lado_px": "side_px"})
    labels = table.pop("class").map(_CODES[pair]).to_numpy(str)
    return with_duplicates_grouped(table, labels)


def published_rows() -> pd.DataFrame:
    """The rows of PD_NOPD whose photographs are known, indexed by the photograph's file.

    The two ``_roi`` columns are as published, with their offsets swapped.
    """
    cache.files("discharge/images/", "discharge_images")  # Refuses if they are missing.
    known = pd.read_csv(settings.SHIPPED_DATA / "image_rows.csv")
    rows = read_table("PD_NOPD").X.iloc[known["row"]]
    return rows.set_axis([cache.folder() / image for image in known["image"]])


def paper_split(data: Dataset, n_features: int) -> list[np.ndarray]:
    """``X_train, X_test, y_train, y_test`` by the paper's protocol.

    All rows are scaled to [0, 2π] before the split, and duplicates fall on both sides of it. The
    test share is 0.2 for two features, and 0.8 for more.
    """
    from sklearn.model_selection import train_test_split  # Slow to import, and rarely needed.
    from sklearn.preprocessing import minmax_scale
    from sklearn.utils import shuffle

    n_features = check("n_features", n_features, Whole(2, len(FEATURES)))
    X, y = shuffle(data.X[FEATURES[:n_features]].to_numpy(float), data.y, random_state=42)
    angles = minmax_scale(X, feature_range=(0, 2 * np.pi))
    return train_test_split(angles, y, test_size=0.2 if n_features == 2 else 0.8, random_state=42)


def device_counts(kind: str, pair: str) -> tuple[str, np.ndarray] | None:
    """The device's name and the counts that the authors recorded on it, or None if there are none.

    ``kind`` is ``"kernel_row"``, for K[39, 0:25] of the two-feature training Gram matrix, or
    ``"qvm_test"``, for the first 136 test rows. The counts have a row a circuit, and columns for
    the bitstrings 00, 01, 10 and 11, with qubit 0 on the right.
    """
    check("kind of counts", kind, "kernel_row", "qvm_test")
    check("pair", pair, *PAIRS)
    try:
        paths = cache.files(f"discharge/device_counts/{kind}_{pair}_", pair)
    except cache.NotFetchedError:
        return None
    if not paths:
        return None
    lines = paths[0].read_text(encoding="utf-8").splitlines()
    circuits = [ast.literal_eval(line.partition(": ")[2]) for line in lines]
    counts = [[circuit.get(f"{bits:02b}", 0) for bits in range(4)] for circuit in circuits]
    device = paths[0].stem.rpartition("_")[2]
    return device, np.array(counts)
