import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from qnb.models.estimator import Examples
from qnb.models.kernels import race, svm
from qnb.models.kernels.families import Rehearsed
from qnb.models.kernels.gram import gaussian


def search(X, y, gammas):
    """Our table, beside scikit-learn's score for each line on all the folds."""
    fold, grams = np.arange(len(y)) % 5, {gamma: gaussian(X, X, gamma) for gamma in gammas}
    kernels = [Rehearsed({"gamma": gamma}, gram, gram) for gamma, gram in grams.items()]
    examples = Examples(X, y, np.ones(len(y)), np.arange(len(y)))
    table = pd.DataFrame(svm.Svm("auto", "l1").cross_validate(kernels, examples, fold))
    svc = SVC(kernel="precomputed", tol=svm.TUNING_TOLERANCE)
    predicted = [
        cross_val_predict(svc.set_params(C=C), grams[gamma], y, cv=PredefinedSplit(fold))
        for gamma, C in zip(table["gamma"], table["C"], strict=True)
    ]
    return table.assign(expected=np.mean(np.equal(predicted, y), axis=1))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("threads", [1, 2])
def test_the_search_agrees_with_scikit_learn(classes, threads, monkeypatch):
    monkeypatch.setattr("qnb.parallel.threads.LEAST_SECONDS", 0)
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=90)
    with threadpool_limits(threads):
        table = search(rng.normal(y[:, None], 0.7, (90, 2)), y, [1, 4])
    finished = table[table["folds"] == 5]
    assert len(finished) >= 4
    np.testing.assert_allclose(finished["score"], finished["expected"])


@pytest.mark.parametrize("seed", range(3))
def test_the_race_stops_poor_settings_and_keeps_the_best(seed):
    X, y = make_classification(250, 5, n_informative=4, n_redundant=0, random_state=seed)
    table = search(X, y, [1e-4, 0.1, 30])
    stopped = table[table["folds"] < 5]
    assert len(stopped) >= len(table) / 3
    assert stopped["score"].max() < table["score"].max() == pytest.approx(table["expected"].max())


@pytest.mark.parametrize(
    ("groups", "heaviest", "deficit"),
    [(np.arange(20), 1, 0.4), (np.arange(20) // 10, 1, 0), (np.arange(20), 5, 0)],
)
def test_eight_mistakes_stop_a_setting_unless_one_group_or_row_could_undo_them(
    groups, heaviest, deficit
):
    settings = [race.Results({}, right=[np.arange(20) >= mistakes]) for mistakes in (0, 8)]
    rows = Examples(np.zeros((20, 1)), np.zeros(20), np.ones(20), groups)
    race.stop_those_behind(settings, rows, heaviest)
    assert [results.deficit for results in settings] == [0, deficit]
