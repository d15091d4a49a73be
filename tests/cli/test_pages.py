import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from qnb.cli import pages

TEXT = "<b>$x_$ & $y$"
ENTRY = {"name": "a", "title": "A", "status": "ok", "data": [], "files": [], "error": None}
ENTRY["question"] = None


def page(*cells):
    return BeautifulSoup(
        pages.render("notebook", entry=ENTRY, cells=pages.body(cells, ENTRY)), "html.parser"
    )


def test_maths_becomes_mathml_and_links_go_to_pages():
    soup = page(new_markdown_cell(r"$a<\mu$, $$\frac{1}{2}$$ $\text{<b>}$ $x_$ [b](02_qvm.ipynb)"))
    assert [math.text for math in soup("math")] == ["a<μ", "12", "<b>"]
    assert soup.code.text == "x_" and soup("a")[1]["href"] == "02_qvm.html"


@pytest.mark.parametrize("source", ["<div><b>a</b></div>", "| a |\n|-|\n| <b>a |", "<b a", "`<b>`"])
def test_a_markdown_output_lets_no_tag_through(source):
    output = new_output("display_data", {"text/markdown": source})
    shown = page(new_code_cell(outputs=[output])).select_one(".output")
    assert "<b" in shown.text and not shown("b")


@pytest.mark.parametrize(
    "output",
    [
        new_output("stream", text=TEXT),
        new_output("display_data", {"text/plain": TEXT}),
        new_output("display_data", {"text/markdown": TEXT}),
        new_output("display_data", {"text/markdown": r"&lt;b&gt;\$x\_\$ &amp; \$y\$"}),
        new_output("error", ename="E", evalue="", traceback=[f"\x1b[31m{TEXT}\x1b[0m"]),
    ],
)
def test_text_in_an_output_stays_text(output):
    soup = page(new_code_cell(repr(TEXT), outputs=[output]))
    assert soup.select_one(".output").text.strip() == TEXT
    assert not soup("b") and not soup("math")


def test_a_progress_bar_leaves_no_trace():
    output = new_output("stream", text="\r 10%|#\r 90%|###\r       \rdone\r\n")
    assert page(new_code_cell(outputs=[output])).select_one(".output").text.strip() == "done"


def test_text_in_the_index_stays_text():
    entry = ENTRY | {
        "title": TEXT,
        "status": "failed",
        "error": {"cell": 1, "message": TEXT},
        "parameters": {"target": TEXT},
        "headlines": [{"label": TEXT, "value": TEXT, "paper": 0.0}],
        "data": [{"name": TEXT, "stand_in": True, "rows": 1}],
        "files": ["a/<b>#1.csv"],
        "figures": [],
    }
    html = pages.render("index", started="2027", versions={}, notebooks=[entry], figures={})
    soup = BeautifulSoup(html, "html.parser")
    assert [cell.text for cell in soup("td")] == [TEXT, TEXT, "0"]
    assert not soup("b") and soup.find("a", href="a/%3Cb%3E%231.csv")


def test_the_main_figure_has_its_caption_as_text():
    def cell(png, **metadata):
        output = new_output("display_data", {"image/png": png})
        return new_code_cell(outputs=[output], metadata=metadata)

    figure = pages.main_figure([cell("AAAA"), cell("BBBB", tags=["main"], caption=TEXT)])
    html = pages.render("notebook", entry=ENTRY | {"answer": "Yes."}, cells=[], figure=figure)
    shown = BeautifulSoup(html, "html.parser").figure
    assert shown.img["src"].endswith("BBBB") and shown.figcaption.text == TEXT


def test_the_title_comes_first_and_once():
    cells = [new_markdown_cell("# A\n\n**Why?**\n\nBecause.")]
    entry = ENTRY | {"question": "Why?", "answer": "Yes."}
    html = pages.render("notebook", entry=entry, cells=pages.body(cells, entry))
    words = BeautifulSoup(html, "html.parser").body.text.split()
    assert words[words.index("code") + 1 :] == ["A", "Why?", "Yes.", "Because."]


def test_what_follows_a_stand_in_is_marked_unless_it_says_otherwise():
    def cell(kind, tags=(), **record):
        output = new_output("display_data", {kind: "AAAA"}, metadata={"qnb": record})
        return new_code_cell(outputs=[output], metadata={"tags": list(tags)})

    cases = [
        (cell("image/png"), False),
        (cell("text/html", data={"stand_in": True}), False),
        (cell("image/png"), True),
        (cell("text/html"), True),
        (cell("image/png", ["no-stand-in"]), False),
        (cell("text/html", headline={"stand_in": None}), True),
        (cell("text/html", headline={"stand_in": False}), False),
    ]
    cells, expected = zip(*cases, strict=True)
    assert tuple(bool(output.mark) for output in page(*cells).select(".output")) == expected


@pytest.mark.parametrize("source", [" \n", "slow()"])
def test_a_page_stops_at_an_early_end_but_not_at_a_cell_that_never_runs(source):
    skipped = new_code_cell(source, metadata={"tags": ["skip-execution"] if source.strip() else []})
    first, second = (new_code_cell("a = 1", execution_count=count) for count in (1, 2))
    cells = [first, skipped, second, skipped, new_markdown_cell("Findings")]
    assert pages.reached(cells, ENTRY) == cells
    assert pages.reached([*cells, new_code_cell("b = 2")], ENTRY) == cells[:3]
