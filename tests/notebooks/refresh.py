"""Rewrite the committed notebooks with outputs from the real data: `nox -s refresh -- 01 03`."""

import base64
import io
import sys
import tempfile
from pathlib import Path

import nbformat
from PIL import Image

from qnb.cli import catalogue, pages, parameters
from qnb.data import cache, downloads
from tests.notebooks import executing

MAX_BYTES = 410_000
README_FIGURE = Path("docs/noise.png")  # From the cell that is tagged `readme`.


def shrink(png):
    """A base64 PNG with a palette of 256 colours, where that is smaller."""
    file, image = io.BytesIO(), Image.open(io.BytesIO(base64.b64decode(png))).convert("RGBA")
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    image.quantize(256, dither=Image.Dither.NONE).save(file, "png", optimize=True)
    return min(base64.b64encode(file.getvalue()).decode(), png.strip(), key=len)


def tidy(outputs):
    """A cell's outputs without widgets or progress bars, and with smaller figures."""
    kept = []
    for output in outputs:
        data = output.get("data", {})
        if "image/png" in data:
            data["image/png"] = shrink(data["image/png"])
        if (
            "text" in output and kept and "text" in kept[-1]
        ):  # Timing decides where a stream splits.
            kept[-1].text += output.text
        elif "application/vnd.jupyter.widget-view+json" not in data:
            kept.append(output)
    for output in kept:
        if "text" in output:
            output.text = pages.overwritten(output.text)
    return [output for output in kept if output.get("text", "other").strip()]


def refreshed(source, executed):
    """The source with the executed copy's outputs, and nothing else from it."""
    ran = {cell.id: cell for cell in executed.cells}
    for count, cell in enumerate((cell for cell in source.cells if cell.cell_type == "code"), 1):
        cell.outputs, cell.execution_count = tidy(ran[cell.id].outputs), count
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    return source


def refresh(path):
    """Execute one notebook, and write it if its content has changed."""
    # Its own default for `out`, so that no output names the temporary folder.
    given = {name: value for name, value in parameters.defaults(path).items() if name == "out"}
    data = str(cache.folder().resolve())
    with tempfile.TemporaryDirectory() as folder:
        settings = {"QNB_PUBLISH": "1", "QNB_DATA": data, "QNB_JOBS": f"{folder}/jobs"}
        executed, _ = executing.execute(path.resolve(), Path(folder), given, settings)
    notebook = refreshed(catalogue.read(path), executed)
    shown = "".join(map(executing.text, executing.outputs(notebook)))
    for place in (data, str(Path.cwd()), str(Path.home()), tempfile.gettempdir()):
        assert f"{place}/" not in shown, f"an output shows a path on this machine, in {place}"
    content = (nbformat.writes(notebook) + "\n").encode()
    assert len(content) <= MAX_BYTES, f"it would take {len(content) // 1000} kB: shrink a figure"
    if content == path.read_bytes():
        return "unchanged"
    path.write_bytes(content)
    for cell in notebook.cells:
        if "readme" in cell.metadata.get("tags", []):
            README_FIGURE.write_bytes(base64.b64decode(cell.outputs[0].data["image/png"]))
    return f"written, {len(content) // 1000} kB"


def main(names):
    if any(len(downloads.wanting(source)) for source in downloads.SOURCES.values()):
        sys.exit("The committed notebooks show the real data: run `qnb fetch`, or set QNB_DATA.")
    refused = False
    for path in catalogue.choose(names):
        try:
            print(f"{path.name}: {refresh(path)}", flush=True)
        except AssertionError as error:
            print(f"{path.name}: REFUSED: {error}", flush=True)
            refused = True
    sys.exit(refused)


if __name__ == "__main__":
    main(sys.argv[1:])
