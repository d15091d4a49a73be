import numpy as np
from matplotlib.figure import Figure
from qiskit.transpiler import CouplingMap, Target

from qnb.analysis.plots.devices import chip


def test_a_line_of_qubits_is_evenly_spaced_on_axes_that_have_a_height():
    line = Target.from_configuration(["cx"], coupling_map=CouplingMap.from_line(5))
    ax = chip(line, [list(range(5))], ax=Figure().subplots())
    steps = np.linalg.norm(np.diff(ax.lines[0].get_xydata(), axis=0), axis=1)
    np.testing.assert_allclose(steps, 1, atol=1e-3)
    assert np.ptp(ax.get_ylim()) >= 1
