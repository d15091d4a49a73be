"""The Python blocks of each page run in order, in an empty folder, with no real data."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text(name):
    return PAGES[name].read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [name for name in PAGES if BLOCK.search(text(name))])
def test_the_code_runs(name, no_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text(name)):
        above = "\n" * text(name).count("\n", 0, block.start(1))  # So errors give the page's line.
        exec(compile(above + block[1], PAGES[name], "exec"), namespace)


@pytest.mark.parametrize("name", PAGES)
def test_links_within_the_project_lead_somewhere(name):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", BLOCK.sub("", text(name)))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []
