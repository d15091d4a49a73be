"""A call cut into jobs, each with the key under which the record knows it.

The keys and the cuts are part of the record's format: if they change, users pay again.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..budget import Tariff, equal_parts
from ._migrations import list_legacy_key_options
from .options import UNKEYED, Options
from .record import JobRecord


class Part(NamedTuple):
    """The rows of values of one job."""

    key: str
    values: np.ndarray


@dataclass(frozen=True)
class Call:
    """All that makes two calls the same, but for their values."""

    circuit: str
    shots: int
    backend: str
    options: Options
    layout: list[int] | None
    repeat: int
    calibration_id: str | None

    def key(self, values: np.ndarray, extra_options: Options | None = None) -> str:
        """Return the digest of this call on ``values``, with any ``extra_options`` included."""
        options = {name: value for name, value in self.options.items() if name not in UNKEYED}
        options |= extra_options or {}
        if self.calibration_id is not None:
            options["calibration_id"] = self.calibration_id
        asked = [self.circuit, len(values), self.shots, self.backend, options, self.layout]
        text = json.dumps([*asked, self.repeat], sort_keys=True)
        # Rounded, so that the last bits of another machine's arithmetic do not make a new job.
        table = (values.round(10) + 0.0).astype("<f8").tobytes()
        return hashlib.sha256(text.encode() + table).hexdigest()

    def parts(
        self, values: np.ndarray, record: JobRecord, tariff: Callable[[], Tariff], worst: Tariff
    ) -> list[Part]:
        """The rows cut as the record has them, and otherwise to fit IBM's limits.

        ``tariff`` may need a connection, so it is asked only for rows that the record lacks.
        ``worst`` is dearer than any device's, so no earlier run of this call was cut finer than it
        asks. A smaller job with some of the same rows belongs to another call, and is not used.
        """
        recorded = record.keys(self.circuit)
        legacy_options = list_legacy_key_options(self.options)

        def part(rows: np.ndarray) -> Part:
            key = self.key(rows)
            for old in recorded & {self.key(rows, options) for options in legacy_options}:
                record.rekey(old, key)
                recorded.add(key)
            return Part(key, rows)

        def cut(rows: np.ndarray, count: int) -> list[Part]:
            return [part(rows[piece]) for piece in equal_parts(len(rows), count)]

        def jobs_for(whole: Part) -> list[Part]:
            if whole.key in recorded:
                return [whole]
            rows = whole.values
            for power in range(1, worst.jobs_needed(len(rows), self.shots).bit_length()):
                pieces = cut(rows, 2**power)
                if any(piece.key in recorded for piece in pieces):
                    return [job for piece in pieces for job in jobs_for(piece)]
            return cut(rows, tariff().jobs_needed(len(rows), self.shots))

        return jobs_for(part(values))
