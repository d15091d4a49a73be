"""JupyterLab and a run's pages in headless Chromium: `nox -s notebooks -- -k browser`."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from qnb.cli import report, sweep_page
from tests.notebooks.clipping import clipped

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on PATH")

TOUR = "00_start_here"
QNB = [sys.executable, "-m", "qnb"]
ANSWER = """([i, text]) => {
    const notebook = jupyterapp.shell.currentWidget.content;
    notebook.model.cells.get(i).sharedModel.setSource(text);
    notebook.activeCellIndex = i;
    return notebook.scrollToItem(i + 1, 'center').then(() => null);
}"""
WHOLE = """cells => cells.every(cell => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return range.getClientRects().length <= 1 && range.getBoundingClientRect().right <= innerWidth;
})"""


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1200, "height": 1000}) as page:
        page.set_default_timeout(90_000)
        yield page


@pytest.fixture
def lab(tmp_path):
    """The address of the tour in a JupyterLab with settings of its own and no call home."""
    subprocess.run([*QNB, "copy", tmp_path / "course", "--student"], check=True)
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"]
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *("--port=0", "--expose-app-in-browser", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.news_url=None",
    ]
    environment = os.environ | dict.fromkeys(names, str(tmp_path))
    with subprocess.Popen(command, cwd=tmp_path / "course", env=environment) as server:
        try:
            while not list(tmp_path.glob("jpserver-*.html")):  # Written after the JSON file.
                assert server.poll() is None, "JupyterLab did not start"
                time.sleep(0.1)
            info = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())
            yield f"{info['url']}lab/tree/{TOUR}.ipynb?token={info['token']}"
        finally:
            server.terminate()


def command(page, name):
    """Run one of Lab's commands to its end. Awaiting its promise would have no time limit."""
    page.evaluate(
        "id => { window.done = false; jupyterapp.commands.execute(id).then(() => done = true) }",
        name,
    )
    page.wait_for_function("window.done")


def test_lab_runs_the_tour_with_its_controls_and_exercises(page, lab):
    page.goto(lab)
    session = "window.jupyterapp?.shell.currentWidget?.sessionContext"
    page.wait_for_function(f"{session}?.isReady && {session}.kernelDisplayStatus === 'idle'")
    command(page, "notebook:clear-all-cell-outputs")
    command(page, "notebook:run-all-cells")
    cells = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert all(cell["execution_count"] for cell in code)
    assert "error" not in [output["output_type"] for cell in code for output in cell["outputs"]]

    control = next(i for i, cell in enumerate(cells) if "widget-view" in str(cell.get("outputs")))
    page.evaluate(
        "i => { jupyterapp.shell.currentWidget.content.scrollToItem(i, 'center') }", control
    )
    figure = "document.querySelector('.widget-output img')?.src"
    page.wait_for_function(figure)  # Before any slider moves.
    for name in ("scale", "shots"):
        slider = page.locator(".widget-slider", has=page.locator("label", has_text=name))
        track, handle = slider.locator(".noUi-base"), slider.locator(".noUi-handle")
        box = track.bounding_box()
        share = 0.1 if handle.bounding_box()["x"] > box["x"] + box["width"] / 2 else 0.9
        before = page.evaluate(figure)
        track.click(position={"x": share * box["width"], "y": 1})  # The end far from the handle.
        page.wait_for_function(f"old => ({figure} ?? old) !== old", arg=before)

    blank = next(i for i, cell in enumerate(cells) if cell["source"] == "answer_2 = ...")
    for answer, said in ("...", "Not answered yet."), ("640", "Not right."), ("6400", "Right."):
        page.evaluate(ANSWER, [blank, f"answer_2 = {answer}"])
        for _ in range(2):
            command(page, "notebook:run-cell-and-select-next")
        expect(page.locator(".jp-OutputArea strong").last).to_have_text(said)


def test_lab_renders_a_traceback_without_escape_codes(page, lab):
    page.goto(lab)
    session = "window.jupyterapp?.shell.currentWidget?.sessionContext"
    page.wait_for_function(f"{session}?.isReady && {session}.kernelDisplayStatus === 'idle'")
    page.evaluate(ANSWER, [1, "def invert(value):\n    return 1 / value\n\ninvert(0)"])
    command(page, "notebook:run-cell")
    traceback = page.locator(".jp-OutputArea-output", has_text="ZeroDivisionError")
    expect(traceback).to_contain_text("def invert(value):")
    expect(traceback).to_contain_text("return 1 / value")
    expect(traceback).not_to_contain_text(re.compile(r"\[[\d;]+m"))


def test_a_runs_pages_show_figures_and_maths_with_no_network(page, tmp_path):
    subprocess.run([*QNB, "run", TOUR, "--out", tmp_path / "run"], check=True, timeout=300)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.context.set_offline(True)
    page.goto((tmp_path / "run/index.html").as_uri())
    for width in 390, 1200:
        page.set_viewport_size({"width": width, "height": 844})
        for part in ".question", ".answer", "img":
            expect(page.locator(part)).to_be_in_viewport()
        assert page.locator("td.number").count() and page.eval_on_selector_all("td.number", WHOLE)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.set_viewport_size({"width": 390, "height": 844})
    page.locator("img").click()
    assert page.locator("img").bounding_box()["width"] > 900
    assert "feature 1" in page.locator("img").get_attribute("alt")
    page.locator("h2 a").click()
    page.wait_for_load_state()

    widths = page.eval_on_selector_all("img", "all => all.map(img => img.naturalWidth)")
    assert widths and min(widths) > 0
    drawn = "all => all.map(math => math instanceof MathMLElement && math.clientHeight > 0)"
    assert set(page.eval_on_selector_all("math", drawn)) == {True}
    assert all(url.startswith(("file:", "data:")) for url in asked)
    page.get_by_label("Hide the code").check()
    expect(page.locator(".input").first).to_be_hidden()


def test_clipped_words_are_found(page, tmp_path):
    file = tmp_path / "a.html"
    file.write_text(f'<pre style="overflow-x: auto">{"seen " * 2}{" " * 60}0.245</pre>')
    assert clipped(page, file) == {390: ["0.245"]}


def test_a_long_word_in_a_result_or_an_error_is_not_clipped(tmp_path, browser):
    word, runs = "w" * 90, {"1": {"a": 1}, "2": {"a": 2}}
    headlines = [{"label": "File", "value": word, "stand_in": False}]
    entry = {"name": "n", "data": [], "headlines": headlines, "error": {"message": word}}
    notebooks = [
        entry | {"folder": folder, "swept": runs[folder], "status": status}
        for folder, status in zip(runs, ["ok", "failed"], strict=True)
    ]
    request = {"notebooks": notebooks, "sweep": {"a": [1, 2]}, "request": [[{}, {"n": {}}]]}
    html = sweep_page.render(report.heading({}) | request, runs, tmp_path, None)
    report.write(tmp_path / "index.html", html)
    with browser.new_page() as page:
        assert clipped(page, tmp_path / "index.html") == {}
