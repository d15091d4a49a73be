import nbformat
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_notebook

from qnb.cli.main import main


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def notebook(tmp_path):
    """Write a notebook from the source of its parameters cell and of its other cells."""

    def write(name, parameters, *cells):
        first = new_code_cell(parameters, metadata={"tags": ["parameters"]})
        nbformat.write(new_notebook(cells=[first, *map(new_code_cell, cells)]), tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def qnb():
    """Run the command in this process."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
