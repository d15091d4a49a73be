"""The command's start-up, and two whole runs on the stand-ins, which must agree."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .timing import best, duration, row, timed

QNB = Path(sys.executable).with_name("qnb")


def run(out):
    """The seconds of a whole run, those of each notebook, and its results without them."""
    command, env = [QNB, "run", "--out", out], os.environ | {"QNB_DATA": str(out.parent / "none")}
    seconds, _ = timed(lambda: subprocess.run(command, env=env, check=True, capture_output=True))
    notebooks = json.loads((out / "results.json").read_text(encoding="utf-8"))["notebooks"]
    each = {notebook["name"]: notebook["seconds"] for notebook in notebooks}
    return seconds, each, [(notebook["data"], notebook["headlines"]) for notebook in notebooks]


row("`qnb --help`", duration(best(lambda: subprocess.check_output([QNB, "--help"]))), "0.3 s")
with tempfile.TemporaryDirectory() as folder:
    (first, _, results), (second, each, again) = (run(Path(folder, name)) for name in "ab")
assert results == again, "Two runs with one seed gave different results."
for name, seconds in each.items():
    row(f"`{name}`", duration(seconds), "")
row("`qnb run`, twice", f"{duration(first)}, {duration(second)}", "240 s")
