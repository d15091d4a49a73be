"""Bounded memory: a limit on any one result, and rows cut into tiles."""

import math
from functools import cache

import numpy as np

MAX_ENTRIES = 2**29  # 4 GiB of doubles: a Gram matrix of 23,170 rows.


def check_size(rows: int, columns: int, what: str, advice: str = "Use fewer rows.") -> None:
    """Refuse a result of more than ``MAX_ENTRIES`` numbers."""
    if rows * columns > MAX_ENTRIES:
        raise ValueError(
            f"Too many rows or qubits: the {what} would hold {rows:,} × {columns:,} numbers, "
            f"and the limit is {MAX_ENTRIES:,} (4 GiB). {advice}"
        )


def tiles(rows: int, size: int) -> list[slice]:
    """Cut rows into the fewest near-equal tiles of at most ``size``."""
    count = max(1, math.ceil(rows / max(1, size)))
    return [slice(rows * k // count, rows * (k + 1) // count) for k in range(count)]


@cache
def keep_pages() -> None:
    """Spare each tile the cost of fresh pages, which is nearly as much again as its arithmetic.

    glibc hands freed memory back to the system, unless it has once freed a much larger block. So
    this leaves the process as any use of a 30 MB array would, and changes no setting.
    """
    np.empty(30 * 2**20, np.uint8)
