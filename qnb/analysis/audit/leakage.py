"""Target leakage: columns that settle the target, alone or a few together."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from ... import splits
from ...refusals import listed
from .columns import is_numeric
from .groupings import MIN_VALUES

ALONE = 0.97  # The balanced accuracy at which one column is suspected.
TOGETHER = 0.98  # The same for a few columns, and the R² for a regression target.
FEW = 5  # How many columns are a few.

type Trials = list[tuple[np.ndarray, np.ndarray]]


def alone(X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    """Each column alone: an unseen row gets the commonest class of the nearest value seen."""
    if splits.is_continuous(y):  # The square of the rank correlation stands for the score.
        numbers = X.select_dtypes("number")
        scores = numbers.loc[:, numbers.nunique() > 1].rank().corrwith(pd.Series(y, X.index).rank())
        return dict((scores**2)[scores**2 >= TOGETHER].items())
    rng = np.random.default_rng(0)
    classes = splits.strata(y)
    rows = splits.sample(classes, 1000, rng)
    classes = classes[rows]
    fold = splits.folds(classes, groups[rows], 3, rng)
    tests = [fold == k for k in np.unique(fold) if (fold != k).any()]
    found = {}
    for name, column in X.iloc[rows].items():
        ranks = pd.factorize(column, sort=True)[0]
        right = np.zeros(len(rows))
        for test in tests:
            seen, which = np.unique(ranks[~test], return_inverse=True)
            votes = np.zeros((len(seen), classes.max() + 1))
            np.add.at(votes, (which, classes[~test]), 1)
            nearest = np.searchsorted((seen[:-1] + seen[1:]) / 2, ranks[test])
            right[test] = votes.argmax(axis=1)[nearest] == classes[test]
        score = float(np.mean(np.bincount(classes, right) / np.bincount(classes)))
        if score >= ALONE:
            found[name] = score
    return found


def find_pure_value_columns(X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> list[str]:
    """Return the columns in which a frequent value, or a missing cell, implies one class.

    The evidence for a value is -log10 of the probability that its groups share a class by chance,
    times the number of tests. Columns with weak evidence, such as rare flags, count together.
    """
    if splits.is_continuous(y):
        return []
    classes = splits.strata(y)
    tests = {name: _test_values(column, classes, groups) for name, column in X.items()}
    test_count = sum(map(len, tests.values()))
    evidence = dict.fromkeys(X, 0.0)
    is_determined = np.zeros(len(y), bool)
    for name, results in tests.items():
        for p_value, rows in results:
            if p_value * test_count < 0.1:
                evidence[name] -= np.log10(max(p_value * test_count, 1e-300))
                is_determined[rows] = True
    class_coverage = np.bincount(classes, is_determined) / np.bincount(classes)
    if sum(evidence.values()) < 4 or class_coverage.max() < 0.1:
        return []
    return [name for name in X if evidence[name]]


def _test_values(
    column: pd.Series, classes: np.ndarray, groups: np.ndarray
) -> list[tuple[float, np.ndarray]]:
    """Return the p-value, which is 1 for mixed classes, and the rows of each frequent value."""
    priors = np.bincount(classes) / len(classes)
    codes, values = pd.factorize(column, use_na_sentinel=False)
    sizes = np.bincount(codes)
    is_frequent = sizes >= 3
    is_measurement = is_numeric(column) and len(values) > MIN_VALUES
    if is_measurement:  # Any single reading in the tail of a good predictor has one class.
        is_frequent &= (sizes >= len(classes) / 4) | values.isna()
    order, ends = np.argsort(codes), sizes.cumsum()
    subsets = [order[ends[code] - sizes[code] : ends[code]] for code in np.flatnonzero(is_frequent)]
    if is_measurement:  # A value that is filled in, or is not zero, may imply a class too.
        subsets += [np.flatnonzero(codes != code) for code in np.flatnonzero(is_frequent)]
    results = []
    for rows in subsets:
        counts = np.bincount(classes[rows])
        purity, prior = counts.max() / len(rows), priors[counts.argmax()]
        p_value = 1.0
        if 1 - purity <= 0.02 * (1 - prior):  # At most 2% of the exceptions that chance would give.
            group_count = len(np.unique(groups[rows]))
            p_value = bdtrc(round(purity * group_count) - 1, group_count, prior)
        results.append((p_value, rows))
    return results


def together(X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> list[str]:
    """The fewest columns from which a simple rule tells the target of unseen rows, if a few can."""
    rng = np.random.default_rng(0)
    classes = splits.strata(y)
    rows = splits.sample(classes, 5000, rng)
    trials = splits.trials(splits.folds(classes[rows], groups[rows], 5, rng))
    if not splits.is_continuous(y):
        return _by_a_tree(X.iloc[rows], classes[rows], trials)
    numbers = X.iloc[rows].select_dtypes("number").dropna(axis=1, how="all")
    numbers, y = numbers.fillna(numbers.median()), y[rows]
    found = _by_a_sum(numbers, y, trials)
    if not found and (y > 0).all():  # A product or a ratio is a sum of logarithms.
        positive = numbers.loc[:, (numbers > 0).all()]
        found = _by_a_sum(positive.apply(np.log), np.log(y), trials)
    return found


def _by_a_tree(X: pd.DataFrame, classes: np.ndarray, trials: Trials) -> list[str]:
    ranks = np.column_stack([pd.factorize(column, sort=True)[0] for _, column in X.items()])
    tree = DecisionTreeClassifier(max_leaf_nodes=2 * FEW, class_weight="balanced", random_state=0)
    weights = tree.fit(ranks, classes).feature_importances_
    if balanced_accuracy_score(classes, tree.predict(ranks)) < TOGETHER:
        return []

    def score(chosen: np.ndarray) -> float:
        predicted = cross_val_predict(tree, ranks[:, chosen], classes, cv=trials)
        return balanced_accuracy_score(classes, predicted)

    by_weight = np.argsort(-weights, kind="stable")
    scores = [score(by_weight[:count]) for count in range(1, min(FEW, len(weights)) + 1)]
    best = max(scores)
    count = 1 + int(np.argmax(np.array(scores) > best - 0.01))
    return list(X.columns[np.sort(by_weight[:count])]) if best >= TOGETHER else []


def _by_a_sum(X: pd.DataFrame, y: np.ndarray, trials: Trials) -> list[str]:
    """Forward selection: each column is the one that explains most of what the others left."""
    X = X.loc[:, X.nunique() > 1]
    standard = ((X - X.mean()) / X.std()).to_numpy(float)
    remainders, unexplained = standard, y - y.mean()
    chosen: list[int] = []
    scores: list[float] = []
    for _ in range(min(FEW, X.shape[1], len(y) // 10)):
        directions = remainders / np.linalg.norm(remainders, axis=0).clip(1e-6)
        chosen.append(int(abs(unexplained @ directions).argmax()))
        direction = directions[:, chosen[-1]]
        unexplained = unexplained - direction * (direction @ unexplained)
        remainders = remainders - np.outer(direction, direction @ remainders)
        predicted = cross_val_predict(LinearRegression(), standard[:, chosen], y, cv=trials)
        scores.append(r2_score(y, predicted))
    if max(scores, default=0) < TOGETHER:
        return []
    count = 1 + int(np.argmax(np.array(scores) > max(scores) - 0.002))
    return list(X.columns[sorted(chosen[:count])])


def describe(
    scores: dict[str, float], few: list[str], pure: list[str], kept: pd.Index
) -> list[str]:
    """The findings in words. A leaking column that is not ``kept`` is a picture's size."""
    scored = {name: f"{name!r} ({score:.0%})" for name, score in scores.items()}
    sizes = [text for name, text in scored.items() if name not in kept]
    columns = [text for name, text in scored.items() if name in kept]
    findings = []
    if sizes:
        findings.append(
            f"Target leakage: the picture's size predicts the class: {listed(sizes)}. No model "
            "sees the size, but the classes were probably photographed in different ways, and a "
            "model may learn that in place of the fault."
        )
    if columns:
        findings.append(
            f"Possible target leakage: one column alone predicts the target: {listed(columns)}. If "
            "it is known before the target is, a simple rule is all you need. If not, leave it out "
            "with `ignore`."
        )
    if few:
        findings.append(
            f"Possible target leakage: between them, {listed(map(repr, few))} nearly settle the "
            "target. If any is only known once the target is, leave it out with `ignore`."
        )
    if others := [name for name in pure if name not in scores and name not in few]:
        findings.append(
            "Possible target leakage: a frequent value always means one class in "
            f"{listed(map(repr, others))}. If any is only known once the target is, leave it out "
            "with `ignore`."
        )
    return findings or [
        "Target leakage cannot be ruled out from the data. Check that everything a model sees is "
        "known before the target is."
    ]
