import numpy as np
import pytest
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import qnb
from qnb import splits
from qnb.analysis.fitting import find_groups, fit_with_groups, predict_with_scores, seeded

X, y = load_iris(return_X_y=True)
GROUPS = np.arange(150) % 10


class Listener(GaussianNB):
    def fit(self, X, y, groups=None):
        self.groups_ = groups
        return super().fit(X, y)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_last_step_of_nested_pipelines(routing):
    last = Listener()
    for model in last, make_pipeline(MinMaxScaler(), make_pipeline(MinMaxScaler(), last)):
        last.groups_ = None
        with config_context(enable_metadata_routing=routing):
            assert fit_with_groups(model, X, y, GROUPS) is model
        assert last.groups_ is GROUPS


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cv", [GroupKFold(2), KFold(2, shuffle=True, random_state=0), 2])
def test_a_search_gets_groups_only_if_its_splitter_uses_them(cv):
    assert fit_with_groups(GridSearchCV(SVC(), {"C": [1]}, cv=cv), X, y, GROUPS).score(X, y) > 0.9


def test_seeding_fills_gaps_and_leaves_the_original():
    inner = make_pipeline(SVC(), SVC(random_state=3))
    search = GridSearchCV(inner, {}, cv=KFold(shuffle=True))
    copy = seeded(search, 7)
    assert [copy.cv.random_state, *(step.random_state for step in copy.estimator)] == [7, 7, 3]
    assert search.cv.random_state is inner[0].random_state is None


@pytest.mark.parametrize("rows", [slice(None), slice(50, None)])
@pytest.mark.parametrize("model", [qnb.QuantumSVC("z", scale=1, C=1), SVC(), GaussianNB()])
def test_scores_have_a_column_a_class(model, rows):
    predicted, scores = predict_with_scores(model.fit(X[rows], y[rows]), X)
    assert np.array_equal(predicted, model.predict(X))
    assert np.array_equal(predicted, model.classes_[scores.argmax(axis=1)])


def test_scores_of_class_pairs_are_not_taken_for_scores_of_classes():
    model = SVC(decision_function_shape="ovo")
    for wrapped in model, GridSearchCV(make_pipeline(model), {}, cv=2):
        assert predict_with_scores(wrapped.fit(X, y), X)[1] is None


@pytest.mark.parametrize("model", [qnb.RbfSVC(), qnb.VariationalClassifier(max_iter=1)])
def test_a_model_looks_for_duplicates_unless_it_is_told_not_to(model, monkeypatch):
    calls = []
    monkeypatch.setattr(splits, "duplicates", lambda X, y: calls.append(1) or np.arange(len(y)))
    pipeline, rows = make_pipeline(MinMaxScaler(), model), slice(0, 100, 3)
    fit_with_groups(pipeline, X[rows], y[rows], GROUPS[rows], find_duplicates=False)
    assert not calls
    fit_with_groups(pipeline, X[rows], y[rows], GROUPS[rows])
    assert calls


@pytest.mark.parametrize("model", [qnb.QuantumSVC("z", C=1), qnb.VariationalClassifier(max_iter=1)])
def test_predictions_and_scores_take_one_measurement(model, monkeypatch):
    calls, decision_function = [], model.fit(X[::5], y[::5]).decision_function
    monkeypatch.setattr(
        model, "decision_function", lambda X: calls.append(1) or decision_function(X)
    )
    predict_with_scores(model, X)
    assert len(calls) == 1


@pytest.mark.parametrize("gamma", [1e-6, 1, 1000])
def test_duplicates_are_found_in_a_kernel_of_any_bandwidth(gamma):
    groups = find_groups([SVC(kernel="precomputed")], rbf_kernel(X, gamma=gamma), y, None)
    assert np.array_equal(groups[:, None] == groups, (X[:, None] == X).all(axis=2))
