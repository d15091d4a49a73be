from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.candidates import candidates
from qnb.analysis.candidates.catalogue import catalogue
from qnb.analysis.comparison import Comparison, compare
from qnb.analysis.verdict import judge
from tests import leaks
from tests.benchmarks.bench_your_data_figures import quantum_made


def verdict(quantum, classical, leaking=(), noise=0.02):
    table = catalogue(continuous=False, qubits=8, pixels=False)
    models = {name: replace(model, model=DummyClassifier()) for name, model in table.items()}
    scores = pd.DataFrame(np.random.default_rng(0).normal(0.5, noise, (10, len(models))))
    scores.columns = list(models)
    scores["majority"] = 0.5
    scores["projected kernel"] += quantum
    scores["random forest"] += classical
    recalls = pd.DataFrame([scores.mean()] * 2, ["bad", "good"])
    found = {"relation": None, "independent": np.array([100, 100])}
    y = recalls.index.to_numpy()
    result = Comparison(scores, recalls, 0.005, models, predictions=dict.fromkeys(models, y[None]))
    result.without_leakage = 0.52 if leaking else None
    return judge(result, SimpleNamespace(y=y, giveaways=leaking, leaking=leaking, **found))


@pytest.mark.parametrize(
    ("quantum", "classical", "outcome", "model", "opening"),
    [
        (0.4, 0.2, "quantum", "projected kernel", "Yes"),
        (0.32, 0.3, "level", "random forest", "No measurable difference"),
        (0.2, 0.4, "classical", "random forest", "No:"),
    ],
)
def test_only_a_clear_lead_wins(quantum, classical, outcome, model, opening):
    found = verdict(quantum, classical)
    assert (found.outcome, found.model, found.learned) == (outcome, model, True)
    assert found.answer.startswith(opening) and found.reasons[0].startswith(f"Use the {model}")


def test_it_says_when_nothing_was_learned_or_the_class_is_given_away():
    found = verdict(0, 0, ["bin"])
    assert not found.learned and "better than guessing" in found.reasons[0]
    assert "'bin': the score is 52.0% without it" in found.doubts[0] == found.reasons[1]


def test_a_good_score_on_too_few_rows_cannot_be_told_from_luck():
    found = verdict(0, 0.3, noise=0.3)
    assert found.answer.startswith("Cannot tell") and "only 100 independent" in found.reasons[0]


def test_wide_interval_is_inconclusive():
    found = verdict(0.4, 0.4, noise=0.12)
    assert found.learned
    assert found.gap.low < -0.1 < 0.1 < found.gap.high
    assert found.answer.startswith("Cannot tell")
    assert "too wide to tell" in " ".join(found.reasons)


def test_a_lead_within_noise_goes_to_the_plainer_model():
    found = verdict(0, 0.02)
    assert (found.classical, found.model) == ("random forest", "logistic regression")


def test_both_scores_are_given_and_the_splits_are_written(tmp_path):
    data = leaks.machines(np.random.default_rng(0))
    table = data.X.assign(y=data.y)
    table.loc[2, "y"] = ""
    checked = audit(qnb.load(table, target="y"))
    models = {name: candidates(checked)[name] for name in ("product kernel", "RBF SVM")}
    result = compare(models, checked, repeats=1, n_jobs=1)
    (doubt,) = judge(result, checked).doubts
    assert doubt.index(result.text(result.scores["RBF SVM"].mean())) < doubt.index("new values")
    assert result.shuffled > 0.9 and result.text(result.shuffled) in doubt
    written = pd.read_csv(result.save_splits(checked, tmp_path), index_col="row")
    assert list(written.index[written.group.isna()]) == [3]
    assert (written.groupby(table.machine_id.to_numpy()).nunique() == 1).all(axis=None)
    first_split = written.index[written["split in repeat 1"] == 0] - 1
    assert list(first_split) == list(checked.rows[result.tests[0]])


def test_labels_made_by_a_quantum_kernel_show_an_advantage():
    checked = audit(quantum_made(0, rows=400))
    rivals = ("entangled kernel", "majority", "RBF SVM")
    models = {name: model for name, model in candidates(checked).items() if name in rivals}
    assert judge(compare(models, checked, repeats=1), checked).outcome == "quantum"
