import time

from nbclient.output_widget import OutputWidget
from papermill import execute_notebook

from qnb.cli import kernel


def test_a_cell_that_draws_in_a_widget_does_not_hang(notebook, monkeypatch):
    def send_after_the_reply_has_come(self, *arguments, send=OutputWidget.send):
        time.sleep(0.1)
        send(self, *arguments)

    monkeypatch.setattr(OutputWidget, "send", send_after_the_reply_has_come)
    cells = ["with ipywidgets.Output(): print(1)"] * 4
    path = notebook("a.ipynb", "import ipywidgets", *cells)
    options = {"kernel_name": "python3", "kernel_manager_class": kernel.manager({})}
    done = execute_notebook(path, None, progress_bar=False, **options)
    assert [cell.execution_count for cell in done.cells] == [1, 2, 3, 4, 5]
