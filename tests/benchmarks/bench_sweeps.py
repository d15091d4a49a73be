"""A sweep of notebook 03 over 12 combinations, in parallel and one after another."""

import subprocess
import tempfile
from pathlib import Path

from .timing import QNB, duration, row, timed

SWEEP = "run 03 --sweep backend ideal,fake_fez --sweep shots 256,1024 --sweep seed 0,1,2"


def sweep(out, *options):
    command = [*QNB, *SWEEP.split(), "--out", out, *options]
    seconds = timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))[0]
    return seconds, (out / "results.csv").read_text()


with tempfile.TemporaryDirectory() as folder:
    parallel, results = sweep(Path(folder, "a"))
    serial, expected = sweep(Path(folder, "b"), "--jobs", "1")
assert results == expected
row("Sweep of 12", duration(parallel), f"{parallel / serial:.2f} of {duration(serial)}", "0.67")
