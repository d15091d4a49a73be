"""The wording of refusals, and the one way to check a parameter."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Whole:
    """The integers from ``least`` to ``most``, and the floats that equal one."""

    least: int = 1
    most: float = math.inf

    def __contains__(self, value: object) -> bool:
        return value in Number(self.least, self.most) and value % 1 == 0  # type: ignore[operator]

    def __repr__(self) -> str:
        top = "up" if self.most == math.inf else f"to {self.most:,}"
        return f"a whole number from {self.least} {top}"


@dataclass(frozen=True)
class Number:
    """The finite numbers from ``least`` to ``most``, with or without those two ``ends``."""

    least: float = 0
    most: float = math.inf
    ends: bool = True

    def __contains__(self, value: object) -> bool:
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            return False
        if self.ends:
            return self.least <= float(value) <= self.most
        return self.least < float(value) < self.most

    def __repr__(self) -> str:
        if self.most < math.inf:
            span = "from {} to {}" if self.ends else "between {} and {}"
        else:
            span = "from {} up" if self.ends else "above {}"
        return "a finite number " + span.format(self.least, self.most)


POSITIVE = Number(0, ends=False)


def check(name: str, value: object, *allowed: object) -> Any:
    """Validate ``value`` against the ``allowed`` ranges, types and constants, and return it.

    A NumPy boolean is returned as ``bool``, and a member of a ``Whole`` range as ``int``.
    """
    if isinstance(value, np.bool_):
        value = bool(value)
    for option in allowed:
        if _admits(option, value):
            return int(value) if isinstance(option, Whole) else value  # type: ignore[call-overload]
    words = [option for option in allowed if isinstance(option, str)]
    if len(words) == len(allowed):
        raise ValueError(unknown(name, str(value), words))
    *others, last = map(_describe, allowed)
    wanted = f"{', '.join(others)} or {last}" if others else last
    raise ValueError(f"{name} must be {wanted}, not {value!r}.{did_you_mean(str(value), words)}")


def _admits(option: object, value: object) -> bool:
    if isinstance(option, Whole | Number):
        return value in option
    if isinstance(option, type):
        return isinstance(value, option)
    return isinstance(value, type(option)) and value == option


def _describe(option: object) -> str:
    return f"a {option.__name__}" if isinstance(option, type) else repr(option)


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    """A sentence that gives the nearest valid name, if any is near."""
    by_case = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(name.lower(), by_case, n=1, cutoff=0.5)
    return f" Did you mean {by_case[nearest[0]]!r}?" if nearest else ""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that there is no such ``kind`` as ``name``, and what there is."""
    valid = list(valid)
    choices = f" Choose from: {', '.join(valid)}." if valid else ""
    return f"There is no {kind} {name!r}.{did_you_mean(name, valid)}{choices}"


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    separator = "; " if any(", " in name for name in names[:most]) else ", "
    shown = separator.join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
