import numpy as np
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from qnb.analysis.protocols import sound_scores, sound_split


@pytest.mark.parametrize("groups", [None, np.arange(300), [""] * 300])
def test_copies_never_leak(groups):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(100, 3)).repeat(3, axis=0), rng.integers(2, size=100).repeat(3)
    assert sound_scores({"nearest": KNeighborsClassifier(1)}, X, y, groups).mean().item() < 0.65


@pytest.mark.parametrize("groups", [None, [""] * 100])
def test_blank_groups_are_not_one_group(groups):
    _, test = sound_split(np.arange(100) % 2, groups, 0.2, 0)
    assert len(test) == 20


def test_groups_of_another_length_are_refused():
    with pytest.raises(ValueError, match="inconsistent numbers"):
        sound_split(np.arange(100) % 2, [1, 2, 3], 0.2)


def test_a_precomputed_kernel_gives_the_same_scores():
    X, y = make_classification(150, 4, class_sep=0.5, random_state=0)
    actual = sound_scores({"svm": SVC(kernel="precomputed")}, rbf_kernel(X), y * 1.0, splits=5.0)
    assert actual.equals(sound_scores({"svm": SVC(gamma=0.25)}, X, y, splits=5))


def test_a_negative_split_count_raises():
    with pytest.raises(ValueError, match="splits must be a whole number"):
        sound_scores({"svm": SVC()}, *load_iris(return_X_y=True), splits=-1)
