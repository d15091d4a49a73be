import numpy as np
import pytest

from qnb.refusals import POSITIVE, Number, Whole, check, listed


@pytest.mark.parametrize(
    ("allowed", "good", "bad"),
    [
        (
            [Whole(1)],
            [1, np.int64(5), 2.0],
            [0, -1.0, 1.5, np.nan, np.inf, True, np.True_, "1", None],
        ),
        ([Whole(2, 10), None], [2, 10, None], [1, 11]),
        ([POSITIVE, "auto"], [1e-9, 3, np.float32(2), "auto"], [0, np.nan, np.inf, np.ones(2)]),
        ([Number(0, 1)], [0, 1], [-0.1, 1.1]),
        (["l1", dict], ["l1", np.str_("l1"), {}], ["L1", [], np.array(["l1"])]),
    ],
)
def test_only_what_is_allowed_passes(allowed, good, bad):
    for value in good:
        check("size", value, *allowed)
    for value in bad:
        with pytest.raises(ValueError, match="^size must be"):
            check("size", value, *allowed)


@pytest.mark.parametrize(
    ("value", "expected"), [(180.0, 180), (np.float32(3), 3), (np.uint8(7), 7), (np.False_, False)]
)
def test_check_returns_builtin_integers_and_booleans(value, expected):
    actual = check("size", value, Whole(1), True, False)
    assert actual == expected and type(actual) is type(expected)


def test_a_refusal_says_what_is_allowed_and_what_was_probably_meant():
    with pytest.raises(
        ValueError, match="above 0, 'auto' or None, not 'atuo'. Did you mean 'auto'"
    ):
        check("scale", "atuo", POSITIVE, "auto", None)
    with pytest.raises(ValueError, match="no margin 'L2'. Did you mean 'l2'. Choose from: l1, l2"):
        check("margin", "L2", "l1", "l2")


def test_names_with_commas_stay_apart_in_a_list():
    assert listed(["a", "b", "c"], 2) == "a, b and 1 more"
    assert listed(["RBF SVM", "RBF SVM, unreduced"]) == "RBF SVM; RBF SVM, unreduced"
