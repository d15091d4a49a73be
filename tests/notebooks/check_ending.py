"""How notebook 10 ends in JupyterLab: `nox -s notebooks -- -k ending`."""

from pathlib import Path

from playwright.sync_api import expect

from tests.notebooks import check_browser
from tests.notebooks.check_browser import TOUR, command

pytestmark, page, lab = check_browser.pytestmark, check_browser.page, check_browser.lab

STORED = Path(__file__).parents[1] / "analysis/models_format_2"
APPEND = """text => {
    const cell = jupyterapp.shell.currentWidget.content.model.cells.get(1).sharedModel;
    cell.setSource(cell.getSource() + '\\n' + text);
}"""

TO_THE_END = """() => {
    const notebook = jupyterapp.shell.currentWidget.content;
    return notebook.scrollToItem(notebook.widgets.length - 1, 'center').then(() => null);
}"""


def run_all(page, **parameters):
    """Run all cells with these parameters too, and return the errors that are shown."""
    page.evaluate(APPEND, "\n".join(f"{name} = {value!r}" for name, value in parameters.items()))
    command(page, "notebook:run-all-cells")
    cells = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return [output["evalue"] for output in outputs if output["output_type"] == "error"]


def test_a_prediction_ends_with_no_error_and_a_refusal_shows_its_own(page, lab):
    page.goto(lab.replace(TOUR, "10_your_data"))
    session = "window.jupyterapp?.shell.currentWidget?.sessionContext"
    page.wait_for_function(f"{session}?.isReady && {session}.kernelDisplayStatus === 'idle'")
    model, rows = str(STORED / "logistic.npz"), str(STORED / "rows.csv")
    assert run_all(page, model=model, predict=rows) == []
    # On a busy machine, Run All does not always leave the view at the last cell.
    page.evaluate(TO_THE_END)
    link = page.get_by_role("link", name="The answer", exact=True).last
    expect(link).to_be_in_viewport()
    link.click()
    expect(page.get_by_text("Nothing was trained. The saved logistic").first).to_be_in_viewport()

    (refusal,) = run_all(page, model="", predict="", data=rows, target="no such column")
    assert "There is no column" in refusal
    expect(page.get_by_text("Nothing was trained. The saved logistic")).to_have_count(0)
