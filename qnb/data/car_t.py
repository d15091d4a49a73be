"""The data of IBM's tutorial on projected quantum kernels, with what 60 real qubits measured."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from . import cache
from .dataset import Dataset, with_duplicates_grouped

TRAINING_ROWS = 172  # The tutorial trains on this many, which come first, and tests on the rest.
HIGH_CYTOTOXICITY = 0.62


def read_constructs() -> Dataset:
    """The CAR T-cell constructs of Daniels et al., Science, 2022: four motifs each, as categories.

    Constructs with the same four motifs share a group.
    """
    # Each whole line is in quotation marks.
    tables = [pd.read_csv(path, quoting=csv.QUOTE_NONE) for path in _both_sides("{}_data.csv")]
    table = pd.concat(tables, ignore_index=True)
    motifs = table.iloc[:, 1:5].replace(17, 14)  # The tutorial numbers them from 0 to 14.
    X = motifs.astype(str).set_axis([f"motif_{k}" for k in range(1, 5)], axis=1)
    cytotoxicity = table.iloc[:, -1].str.rstrip('"').astype(float)
    y = np.where(cytotoxicity > HIGH_CYTOTOXICITY, "high", "low")
    return with_duplicates_grouped(X, y)


def projections() -> np.ndarray | None:
    """A line for each construct: 60 values of ⟨X⟩, of ⟨Y⟩ and of ⟨Z⟩. None until it is fetched.

    They are from an IBM Heron device, with zero-noise extrapolation and readout mitigation.
    """
    try:
        paths = _both_sides("projections_{}.csv")
    except cache.NotFetchedError:
        return None
    return np.vstack([np.loadtxt(path, encoding="utf-8-sig") for path in paths])


def _both_sides(pattern: str) -> list[Path]:
    by_name = {path.name: path for path in cache.files("car_t/", "car_t")}
    return [by_name[pattern.format(side)] for side in ("train", "test")]
