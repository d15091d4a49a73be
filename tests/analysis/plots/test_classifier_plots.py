import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qnb
from qnb.analysis.plots import classifiers

X = pd.DataFrame(np.random.default_rng(0).random((12, 2)), columns=["a", "b"])


def regions(model, y):
    return classifiers.regions(model, X, y, list(X), ax=Figure().subplots())


@pytest.mark.filterwarnings("error")
def test_the_regions_of_a_wrapped_model_are_drawn_in_ideal_simulation():
    y = X.a > X.a.median()
    svm = qnb.QuantumSVC("z", scale=1, C=10, shots=4, random_state=0)
    search = GridSearchCV(make_pipeline(StandardScaler(), svm), {}, cv=2).fit(X, y)
    scaler, noisy = search.best_estimator_
    exact = make_pipeline(scaler, noisy.with_backend("ideal"))
    drawn, expected = (regions(model, y).collections[0].get_array() for model in (search, exact))
    np.testing.assert_array_equal(drawn, expected)


@pytest.mark.filterwarnings("error")
def test_every_class_is_drawn_although_the_palette_is_shorter():
    y = np.arange(12) % 10
    _, *dots = regions(KNeighborsClassifier(1).fit(X, y), y).collections
    assert sum(len(rows.get_offsets()) for rows in dots) == 12
