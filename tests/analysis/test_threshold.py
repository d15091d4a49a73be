import numpy as np
import pytest

from qnb.analysis.threshold import recall_threshold


@pytest.mark.parametrize(("count", "recall"), [(9, 0.9), (10, 0.9), (10, 0.7), (50, 0.95)])
def test_the_recall_is_met_on_average_with_no_rank_to_spare(count, recall):
    # On uniform scores, a threshold t has a recall of 1 - t.
    draws = np.random.default_rng(0).random((4000, count))
    reached = 1 - np.mean([recall_threshold(scores, recall) for scores in draws])
    assert recall - 0.005 < reached < recall + 1 / (count + 1)


@pytest.mark.parametrize(
    ("scores", "recall", "message"),
    [
        (range(10), 0.95, "needs 19 positive"),
        (range(98), 0.99, "needs 99 positive"),
        ([], 0.5, "there are 0"),
        (range(10), 90, "between 0 and 1"),
        ([1, np.nan], 0.5, "finite"),
    ],
)
def test_what_cannot_be_promised_says_why(scores, recall, message):
    with pytest.raises(ValueError, match=message):
        recall_threshold(scores, recall)
