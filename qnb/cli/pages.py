"""HTML pages that need no network and run no script. Maths becomes MathML."""

import re
from collections.abc import Iterator
from functools import cache
from html import unescape
from typing import Any
from xml.etree.ElementTree import tostring

import jinja2
import mistune
from latex2mathml.converter import convert_to_element
from markupsafe import Markup
from nbconvert.filters import ansi2html
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from papermill.execute import ERROR_MARKER_TAG
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from ..analysis.findings import UNMARKED_TAGS, as_text, where
from . import tables
from .catalogue import tagged


def _mathml(latex: str, display: str) -> str:
    try:
        tree = convert_to_element(latex, display=display)
    except Exception:  # Its errors share no base class, and a bad formula must not lose the page.
        return Markup("<code>{}</code>").format(latex)
    for element in tree.iter():
        element.text = element.text and unescape(element.text)  # Symbols come as "&#x27E9;".
        if element.tag == "mo" and element.text in ("|", "‖", "/"):
            element.attrib |= {"lspace": "0", "rspace": "0"}  # As in TeX, which kets rely on.
    return tostring(tree, encoding="unicode")


class _Renderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _mathml(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, re.sub(r"^(\w+)\.ipynb", r"\1.html", url), title)


class _TagsAsText(mistune.HTMLRenderer):
    def inline_html(self, html: str) -> str:
        return mistune.escape(html)

    def block_html(self, html: str) -> str:
        return self.paragraph(mistune.escape(html))


def _prose(source: str, attachments: dict | None = None) -> Markup:
    """A Markdown cell, as its author wrote it."""
    renderer = _Renderer(escape=False, exclude_anchor_links=True, attachments=attachments)
    return Markup(MarkdownWithMath(renderer).render(source))


def _markdown_output(source: str) -> Markup:
    """Markdown made by code. It may hold a user's labels, so HTML and maths stay as text."""
    renderer = _TagsAsText(escape=False)  # So that what the code has escaped is not escaped twice.
    return Markup(mistune.create_markdown(renderer=renderer, plugins=["table"])(source))


def overwritten(text: str) -> str:
    """Text as a terminal would leave it, without what a progress bar has since overwritten."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def marked(cells: list[NotebookNode]) -> Iterator[list[tuple[NotebookNode, bool]]]:
    """Each cell's outputs, and whether each is to be marked as resting on a stand-in.

    That is every figure, table and result after a stand-in is noted. A result can name the data
    that it rests on, and a cell that uses no stand-in can have the tag "no-stand-in".
    """
    noted = False
    for cell in cells:
        exempt = any(tagged(cell, tag) for tag in UNMARKED_TAGS)
        outputs = []
        for output in cell.get("outputs", ()):
            record = output.get("metadata", {}).get("qnb", {})
            if "data" in record:
                noted = noted or record["data"]["stand_in"]
                mark = False
            elif result := record.get("headline") or record.get("answer"):
                mark = noted if result["stand_in"] is None else result["stand_in"]
            else:
                formats = output.get("data", ())
                is_figure_or_table = "image/png" in formats or "text/html" in formats
                mark = noted and is_figure_or_table and not exempt
            outputs.append((output, mark))
        yield outputs


def main_figure(cells: list[NotebookNode]) -> dict[str, Any] | None:
    """The first picture of the cell that is tagged "main", or else the notebook's first.

    It comes with any ``caption`` in that cell's metadata, and its mark as a ``stand_in``.
    """
    pairs = zip(cells, marked(cells), strict=True)
    for cell, outputs in sorted(pairs, key=lambda pair: not tagged(pair[0], "main")):
        for output, mark in outputs:
            if "image/png" in output.get("data", ()):
                return {**output, "caption": cell.metadata.get("caption"), "stand_in": mark}
    return None


def reached(cells: list[NotebookNode], entry: dict[str, Any]) -> list[NotebookNode]:
    """The cells, without those after a clean early end."""
    ran = [k for k, cell in enumerate(cells) if cell.get("execution_count")]
    if entry["status"] != "ok" or not ran:
        return cells
    end = ran[-1] + 1
    ended_early = any(map(_is_to_run, cells[end:]))
    return cells[:end] if ended_early else cells


def _is_to_run(cell: NotebookNode) -> bool:
    """Whether nbclient would execute this cell on reaching it."""
    has_code = cell.cell_type == "code" and bool(cell.source.strip())
    return has_code and not tagged(cell, "skip-execution")


def body(cells: list[NotebookNode], entry: dict[str, Any]) -> list[dict[str, Any]]:
    """The cells as a page shows them under its header, which has the title and any failure."""
    cells = [cell for cell in reached(cells, entry) if not tagged(cell, ERROR_MARKER_TAG)]
    shown = [
        {**cell, "outputs": _joined(outputs)}
        for cell, outputs in zip(cells, marked(cells), strict=True)
    ]
    if opening := next((cell for cell in shown if cell["cell_type"] == "markdown"), None):
        said = f"# {entry['title']}", f"**{entry['question']}**"
        lines = opening["source"].splitlines()
        opening["source"] = "\n".join(line for line in lines if line not in said)
    return shown


def _joined(outputs: list[tuple[NotebookNode, bool]]) -> list[dict[str, Any]]:
    """Outputs with their marks. Printed text is rejoined, since timing decides where it splits."""
    joined: list[dict[str, Any]] = []
    for output, mark in outputs:
        if "text" in output and joined and joined[-1].get("name") == output.name:
            joined[-1]["text"] += output.text
        else:
            joined.append({**output, "stand_in": mark})
    return joined


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("qnb.cli"), autoescape=True, trim_blocks=True
    )
    templates.filters |= {
        "as_text": as_text,
        "code": lambda source: Markup(highlight(source, PythonLexer(), HtmlFormatter())),
        "fitted": tables.fitted,
        "markdown_output": _markdown_output,
        "prose": _prose,
        "where": where,
        "terminal": lambda text: Markup(ansi2html(overwritten(text).rstrip())),
    }
    templates.globals["code_style"] = Markup(HtmlFormatter().get_style_defs(".highlight"))
    templates.globals["table_widths"] = tables.WIDTHS
    return templates


def render(page: str, /, **values: Any) -> str:
    """Fill in the template ``templates/PAGE.html``."""
    return _templates().get_template(f"{page}.html").render(values)
