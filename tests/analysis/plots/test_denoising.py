from matplotlib.figure import Figure

from qnb.analysis.plots import denoising


def test_training_draws_each_start_and_the_bound():
    ax = denoising.training([[0.1, 0.5], [0.2, 0.7, 0.9]], 0.95, Figure().subplots())
    assert [line.get_ydata()[-1] for line in ax.lines] == [0.5, 0.9, 0.95]


def test_fidelities_read_from_the_top_down():
    ax = denoising.fidelities({"net": 0.9, "noisy input": 0.5}, 0.95, Figure().subplots())
    top = max(ax.patches, key=lambda bar: bar.get_y())
    assert top.get_width() == 0.9 and "0.950" in ax.get_title()
