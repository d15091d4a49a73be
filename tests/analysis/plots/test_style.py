import numpy as np
from matplotlib.figure import Figure

from qnb.analysis.plots import style


def test_rounded_rows_keep_the_class_sizes_and_stay_near_the_means():
    repeats = np.random.default_rng(0).multinomial(41, [0.5, 0.3, 0.2, 0], (2, 50))
    means = repeats.mean(axis=0)
    rounded = style.rounded_rows(means, 0)
    assert (means.round().sum(axis=1) != 41).any() and (rounded.sum(axis=1) == 41).all()
    assert abs(rounded - means).max() <= 1 and not rounded[:, -1].any()


def test_shortened_names_keep_their_ends_and_stay_text():
    names = [style.shortened(f"surface scratch ${side}", 14) for side in "LR"]
    assert names == [r"surface…tch \$L", r"surface…tch \$R"]


def test_a_figure_without_axis_labels_is_described_in_a_whole_phrase():
    figure = Figure()
    ax = figure.subplots()
    assert style.described(figure) == "A chart"
    ax.set_title("Wine")
    assert style.described(figure) == "A chart titled Wine"
