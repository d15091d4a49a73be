import base64
import io

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from PIL import Image

from qnb.cli import catalogue, parameters
from tests.notebooks import executing, refresh


@pytest.mark.parametrize("path", catalogue.choose([]), ids=lambda path: path.stem)
def test_a_committed_notebook_is_small_and_clean(path):
    notebook = catalogue.read(path)
    assert path.stat().st_size <= refresh.MAX_BYTES
    assert {"backend", "shots", "seed"} <= parameters.defaults(path).keys()
    assert sum(catalogue.tagged(cell, "parameters") for cell in notebook.cells) == 1
    assert not {"papermill", "widgets"} & notebook.metadata.keys()
    assert not list(executing.complaints(notebook))


def test_tidying_keeps_results_and_drops_progress_bars_and_widgets():
    Image.effect_mandelbrot((99, 99), (-2, -1, 1, 1), 50).convert("RGBA").save(
        file := io.BytesIO(), "png"
    )
    png = base64.b64encode(file.getvalue()).decode()
    text, figure = refresh.tidy(
        [
            new_output("stream", text="\r 10%|#"),
            new_output("stream", text="\r       \rdone\n"),
            new_output("display_data", {"application/vnd.jupyter.widget-view+json": {}}),
            new_output("display_data", {"image/png": png}),
            new_output("stream", text="\r 50%|##\r       \r"),
        ]
    )
    assert text.text == "done\n" and len(figure.data["image/png"]) < len(png)


def test_a_notebook_is_written_only_when_it_changes_and_is_fit_to_publish(tmp_path):
    path = tmp_path / "a.ipynb"
    cells = [new_code_cell("out = 'here'", metadata={"tags": ["parameters"]}), new_code_cell("out")]
    nbformat.write(new_notebook(cells=cells), path)
    assert refresh.refresh(path).startswith("written") and refresh.refresh(path) == "unchanged"
    assert [executing.text(o) for o in executing.outputs(catalogue.read(path))] == ["'here'"]
    assert "papermill" not in path.read_text()

    nbformat.write(new_notebook(cells=[new_code_cell("import warnings; warnings.warn('a')")]), path)
    before = path.read_bytes()
    with pytest.raises(AssertionError, match="UserWarning"):
        refresh.refresh(path)
    assert path.read_bytes() == before
