import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from qnb.analysis.plots import clusters


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


def test_panels_are_titled_in_order():
    panels = clusters.panels(list("abcd"))
    assert [ax.get_title() for ax in panels.values()] == list("abcd")
    plt.close(panels["a"].figure)


@pytest.mark.parametrize("projection", ["PCA", "t-SNE"])
def test_a_mark_lands_in_its_own_cluster(ax, projection):
    labels = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 3)) + 50 * labels[:, None]
    clusters.cluster_map(X, labels, {"a": X[:1], "b": X[1:2]}, projection=projection, ax=ax)
    cloud = ax.collections[0]
    a, b = (((cloud.get_offsets() - m.get_xydata()) ** 2).sum(axis=1).argmin() for m in ax.lines)
    assert (cloud.get_facecolors()[a] != cloud.get_facecolors()[b]).any()


def test_the_graph_draws_each_coupling_by_sign_and_strength(ax):
    J = np.array([[0, 1, -4], [1, 0, 0], [-4, 0, 0]])
    clusters.coupling_graph(J, np.array([True, True, False]), ax)
    weak, strong = (line for line in ax.lines if len(line.get_xdata()))
    assert (weak.get_linestyle(), strong.get_linestyle()) == ("-", "--")
    assert weak.get_linewidth() < strong.get_linewidth()


def test_the_histogram_puts_qubit_0_first_and_keeps_32_strings(ax):
    clusters.histogram({"$a^^$": np.eye(128)[3]}, ax).figure.draw_without_rendering()
    heights = [bar.get_height() for bar in ax.patches]
    assert len(heights) == 32
    assert ax.get_xticklabels()[np.argmax(heights)].get_text() == "1100000"


@pytest.mark.parametrize(("index", "line"), [([5, 7], "-"), (["iris", "wine"], "None")])
def test_scores_are_joined_only_over_numbers(ax, index, line):
    clusters.score_plot(pd.DataFrame({"a": [0.9, 0.8]}, index), "Agreement", ax=ax)
    assert ax.lines[0].get_linestyle() == line and list(ax.lines[0].get_ydata()) == [0.9, 0.8]


def test_three_clusters_have_three_colours(ax):
    X = np.random.default_rng(0).normal(size=(9, 2))
    clusters.cluster_map(X, np.arange(9) % 3, {"a": X[:1]}, ax=ax)
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 3
