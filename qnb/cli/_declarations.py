"""Read the parameters that a notebook declares, and inject values for them. Nothing is executed.

Python's parser reads the cells. ``papermill.inspect_notebook`` reads only the first ``parameters``
cell, drops any line with a second "=", even in its comment, and truncates a string at "#".
"""

import ast
import json
import re
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from papermill.translators import translate_parameters

from .catalogue import tagged

INJECTED_TAG = "injected-parameters"


class Declarations(NamedTuple):
    """The parameters of a notebook.

    ``defaults`` has the value that the code reads, or None if it is computed or is not unique.
    ``overwritten`` names the parameters that an untagged cell assigns before any code reads them.
    """

    defaults: dict[str, Any]
    overwritten: set[str]


def read_declarations(notebook: nbformat.NotebookNode, path: Path) -> Declarations:
    """Return the parameters that the ``parameters`` cells, or an earlier run's injection, set."""
    defaults: dict[str, Any] = {}
    overwritten: set[str] = set()
    unread: set[str] = set()
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        is_injected = tagged(cell, INJECTED_TAG)
        is_tagged = is_injected or tagged(cell, "parameters")
        if not (is_tagged or unread):
            continue
        try:
            statements = ast.parse(cell.source).body
        except SyntaxError as error:
            if is_tagged:
                message = f"The parameters cell of {path} is not plain Python: {error}"
                raise ValueError(message) from error
            unread -= set(re.findall(r"\w+", cell.source))  # IPython syntax, such as a magic.
            continue
        for statement in statements:
            unread -= _find_names(statement, ast.Load)
            for name, value in _parse_assignment(statement).items():
                if is_injected or name in unread or (is_tagged and name not in defaults):
                    defaults[name] = value
                    unread.add(name)
                    overwritten = overwritten - {name} if is_tagged else overwritten | {name}
                elif is_tagged and value != defaults[name]:
                    defaults[name] = None
    return Declarations(defaults, overwritten)


def inject_parameters(
    notebook: nbformat.NotebookNode, values: dict[str, Any]
) -> nbformat.NotebookNode:
    """Return ``notebook`` with a cell that assigns ``values`` after each ``parameters`` cell.

    A cell that an earlier run injected is extended, so its other values still apply. A default that
    is computed from one of ``values`` is computed again.
    """
    notebook = nbformat.v4.upgrade(notebook)
    cells = []
    declarations = ""  # The source of a parameters cell, and of the injected cell after it.
    for cell, next_cell in zip_longest(notebook.cells, notebook.cells[1:]):
        cells.append(cell)
        is_injected = tagged(cell, INJECTED_TAG)
        if cell.cell_type != "code" or not (is_injected or tagged(cell, "parameters")):
            continue
        declarations += cell.source + "\n"
        if next_cell is not None and tagged(next_cell, INJECTED_TAG):
            continue
        source, declarations = _make_injected_source(declarations, values), ""
        if source and is_injected:
            cell.source += "\n" + source
        elif source:
            cells.append(nbformat.v4.new_code_cell(source, metadata={"tags": [INJECTED_TAG]}))
    notebook.cells = cells
    notebook.metadata.papermill["parameters"] = values
    return notebook


def parse_literal(text: str, fallback: Any) -> Any:
    """Return the value of the Python literal in ``text``, or ``fallback`` if it is not one."""
    try:
        # Through JSON, which admits only what papermill and results.json can hold.
        return json.loads(json.dumps(ast.literal_eval(text.strip()), allow_nan=False))
    except ValueError, SyntaxError, TypeError:
        return fallback


def _make_injected_source(cell_source: str, values: dict[str, Any]) -> str:
    """Return code that sets those ``values`` that the cell assigns, and what depends on them."""
    module = ast.parse(cell_source)
    assigned = _find_names(module, ast.Store)
    values = {name: value for name, value in values.items() if name in assigned}
    if not values:
        return ""
    assignments = translate_parameters("python3", "python", values, "Parameters")
    changed, dependents = set(values), ""
    for statement in module.body:
        inputs, targets = _find_names(statement, ast.Load), set(_parse_assignment(statement))
        is_affected = targets and (inputs | targets) & changed
        # `items += [shots]` cannot be repeated unless `items` itself was computed again.
        if is_affected and targets.isdisjoint(values) and targets & inputs <= changed:
            dependents += ast.unparse(statement) + "\n"
            changed |= targets
    return assignments + dependents


def _parse_assignment(statement: ast.stmt) -> dict[str, Any]:
    """Return the names that an assignment sets, each with its literal value or None."""
    match statement:
        case ast.Assign(targets, value):
            return {k: v for target in targets for k, v in _bind_target(target, value).items()}
        case ast.AnnAssign(target, _, value):
            return _bind_target(target, value)
        case ast.AugAssign(target):
            return _bind_target(target, None)
    return {}


def _bind_target(target: ast.expr, value: ast.expr | None) -> dict[str, Any]:
    match target, value:
        case ast.Name(name), ast.expr():
            return {name: parse_literal(ast.unparse(value), None)}
        case ast.Tuple(targets), ast.Tuple(items) if len(targets) == len(items):
            bindings = map(_bind_target, targets, items, strict=True)
            return {name: item for binding in bindings for name, item in binding.items()}
    return dict.fromkeys(sorted(_find_names(target, ast.Store)))


def _find_names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    """Return the variables that ``node`` loads or stores. ``x += 1`` does both."""
    names = set()
    for child in ast.walk(node):
        match child:
            case ast.Name(name, ctx) if isinstance(ctx, context):
                names.add(name)
            case ast.AugAssign(ast.Name(name)):
                names.add(name)
    return names
