import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import qnb

PROGRAM = """
import numpy as np
from qnb.models.clustering import coresets
from qnb.simulator import contraction, ising
print(*ising.energies(np.array([[0.0, 3], [3, 0]])))
"""


@pytest.mark.parametrize("has_home", [True, False])
@pytest.mark.slow
def test_a_package_that_cannot_be_written_still_compiles(tmp_path, has_home):
    """A file stands where each cache folder would go, since permissions do not stop root."""
    package, home = tmp_path / "qnb", tmp_path / "home"
    shutil.copytree(Path(qnb.__file__).parent, package, ignore=shutil.ignore_patterns("*cache__"))
    for marker in list(package.rglob("__init__.py")):
        marker.with_name("__pycache__").touch()
    if not has_home:
        home.touch()
    folders = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-c", PROGRAM]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | folders, text=True)
    assert output.split() == ["3.0", "-3.0"]
    assert any(home.rglob("ising.energies*")) == has_home
