import json

import numpy as np
import pandas as pd
import pytest

import qnb
from qnb.data.dataset import Dataset


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr("IPython.display.display", lambda x: bundles.append(x._repr_mimebundle_()))
    return bundles


@pytest.mark.parametrize(
    ("value", "kept", "text"),
    [
        (np.float64(0.971264), 0.971264, "0.9713"),
        (np.int64(168_000), 168_000, "168,000"),
        (168765.7, 168765.7, "168,766"),
        (np.nan, "nan", "nan"),
        (np.True_, "True", "True"),
    ],
)
def test_a_headline_is_rounded_to_show_and_kept_whole_as_json(shown, value, kept, text):
    qnb.headline("Score", value, paper=0.93)
    ((bundle, metadata),) = shown
    assert bundle["text/plain"] == f"Score: {text} (paper: 0.93)"
    assert json.loads(json.dumps(metadata, allow_nan=False))["qnb"]["headline"]["value"] == kept


def test_a_stand_in_and_the_notes_are_shown_as_text(shown):
    qnb.note_data(Dataset(pd.DataFrame({"a": [1]}), synthetic=True, name="<b>", notes=["Lost <i>"]))
    ((bundle, metadata),) = shown
    assert "Stand-in for &lt;b&gt;" in bundle["text/html"] and "Lost &lt;i" in bundle["text/html"]
    assert metadata["qnb"]["data"]["stand_in"] is True


def test_outside_jupyter_a_headline_is_printed(capsys):
    qnb.headline("Score", 0.5)
    assert capsys.readouterr().out == "Score: 0.5\n"
