"""Turn the text of ``-p NAME VALUE`` into checked values for each notebook."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from ..refusals import Whole, check
from . import catalogue
from ._declarations import parse_literal, read_declarations

_KINDS = {bool: "True or False", int: "a whole number", float: "a number", dict: "a dictionary"}


class Combination(NamedTuple):
    """A value of each swept parameter, and the parameters that each notebook is then given."""

    swept: dict[str, Any]
    given: dict[Path, dict[str, Any]]


def defaults(path: Path) -> dict[str, Any]:
    """Return each parameter's value in a run that sets none, or None if that is not one literal."""
    return read_declarations(catalogue.read(path), path).defaults


def convert(name: str, text: str, default: Any) -> Any:
    """A parameter's value, of its default's type. A default of None admits any plain value."""
    if isinstance(default, str):
        return text
    if isinstance(default, list):
        if not default:
            return _items(text)
        of_one_type = len({type(item) for item in default}) == 1
        example = default[0] if of_one_type else None
        return [convert(name, str(item), example) for item in _items(text)]
    value = {"true": True, "false": False, "none": None}.get(
        text.lower(), parse_literal(text, text)
    )
    if name == "shots":
        return check("shots", value, Whole(1), None)
    if type(default) is float and type(value) is int:
        return float(value)
    if type(default) is int and type(value) is float and value.is_integer():
        return int(value)
    if default is not None and type(value) is not type(default):
        raise ValueError(f"{name} must be {_KINDS[type(default)]}, like {default!r}; got {text!r}.")
    return value


def _items(text: str) -> list[Any]:
    """The items of a Python list, or else the texts between commas."""
    text = text.strip()
    # Python would read 1.10,1.20 as numbers too, and lose how they were written.
    if text.startswith(("[", "(", "'", '"')):
        items = parse_literal(text, None)
        if isinstance(items, list):
            return items
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return [item.strip() for item in text.split(",") if item.strip()]


def swept_values(text: str) -> list[str]:
    """The values between commas. A list's own commas stand in square brackets."""
    return [value.strip() for value in re.split(r",(?![^\[]*\])", text)]


def assign(paths: list[Path], given: list[tuple[str, str]]) -> dict[Path, dict[str, Any]]:
    """Each notebook's share of the given parameters. Every name must be in some notebook."""
    texts: dict[str, str] = {}
    declarations = {path: read_declarations(catalogue.read(path), path) for path in paths}
    known = {path: declared.defaults for path, declared in declarations.items()}
    names = sorted({name for values in known.values() for name in values})
    for name, text in given:
        check("parameter", name, *names)
        if texts.setdefault(name, text) != text:
            raise ValueError(f"{name} is given twice, as {texts[name]!r} and as {text!r}.")
        for path, declared in declarations.items():
            if name in declared.overwritten:
                raise ValueError(
                    f"{path} assigns {name} again before it reads it, so the value {text!r} would "
                    "have no effect. Remove that assignment, or tag its cell `parameters`."
                )
    return {
        path: {name: convert(name, texts[name], values[name]) for name in texts if name in values}
        for path, values in known.items()
    }
