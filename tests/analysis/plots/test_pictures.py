import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from qnb.analysis.plots import pictures


def test_the_square_and_the_centroid_are_drawn_where_they_are():
    picture = np.zeros((30, 50))
    picture[10:13, 30:33] = 1
    ax = pictures.spot(picture, "$x_$", roi=20, ax=Figure().subplots())
    ax.figure.draw_without_rendering()  # Fails if the title is read as maths.
    assert ax.lines[0].get_xydata().tolist() == [[31, 11]]
    assert ax.patches[0].get_xy() == (14.5, 4.5)
    assert ax.get_xlim() == (-0.5, 49.5)


def test_a_pair_plot_draws_every_row_and_keeps_labels_as_text():
    table = pd.DataFrame({"a": [1, 2, 3], "$b_$": [4, 6, 5]}, index=["x", "x", "y"])
    ax = pictures.pairs(table.assign(note="no number"), ["$x_$", "_y", "_y"])[1, 0]
    ax.figure.draw_without_rendering()
    plt.close(ax.figure)
    (points,) = ax.collections
    assert points.get_offsets().tolist() == [[1, 4], [2, 6], [3, 5]]
    first, second, third = map(tuple, points.get_facecolors())
    assert first != second == third
    assert [text.get_text() for text in ax.figure.legends[0].texts] == [r"\$x_\$", "_y"]
