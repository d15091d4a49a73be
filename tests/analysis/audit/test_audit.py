import numpy as np
import pandas as pd
import pytest

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.draws import nested_draws
from qnb.data.dataset import Dataset
from qnb.data.features import from_pictures


def table(rows=60, groups=None, **columns):
    X = pd.DataFrame(np.random.default_rng(0).random((rows, 2)), columns=["a", "b"])
    return Dataset(X.assign(**columns), np.resize(["good", "bad"], rows), groups, name="parts.csv")


def test_the_discharge_table_has_190_duplicates_and_a_telling_height(real_data):
    checked = audit(qnb.load("PD_NOPD"))
    assert checked.duplicates == 190
    assert checked.giveaways["image_height"] == 1 and "image_height" not in checked.X


def test_identifiers_and_constants_are_left_out_and_listed():
    rng = np.random.default_rng(1)
    useless = {
        "n": np.arange(60) + 1000,
        "code": [f"P{k}" for k in range(60)],
        "line": "A",
        "empty": np.nan,
    }
    useful = {"cycles": np.sort(rng.choice(10**4, 60, replace=False)), "acid": rng.choice(999, 60)}
    useful |= {"epochs": rng.choice(99, 60), "hertz": 2.4e9 + rng.choice(10**7, 60)}
    checked = audit(table(**useless, **useful), ignore=["B"])
    assert list(checked.X) == ["a", *useful]
    assert checked.identifiers == ["n", "code"]
    assert all(repr(name) in " ".join(checked.findings) for name in [*useless, "b"])


def test_copies_are_found_under_different_identifiers_and_share_a_unit():
    data = table(n=range(60))
    data.X.loc[[10, 11], ["a", "b"]] = data.X.loc[0, ["a", "b"]].to_numpy()
    checked = audit(data)
    assert checked.duplicates == 2 and len(set(checked.unit)) == 58
    assert len(set(checked.unit[[0, 10, 11]])) == 1
    assert "labels disagree: 1" in " ".join(checked.findings)


def test_giveaways_are_found_whatever_their_type_and_noise_is_not():
    good = np.arange(60) % 2 == 0
    band = np.where(good, 0.5, np.resize([0.1, 0.1, 0.9, 0.9], 60))
    data = table(bin=np.where(good, "ship", "scrap"), band=band, repair=np.where(good, np.nan, 1))
    assert set(audit(data).giveaways) == {"bin", "band", "repair"}
    assert not audit(qnb.load("breast_cancer")).giveaways


def test_pictures_are_checked_for_copies_and_for_their_size():
    rng = np.random.default_rng(0)
    frames = [rng.random((20 + 4 * (k % 2), 20)) for k in range(18)]
    data = from_pictures([*frames, *frames[:2]], side=8)
    data.y = np.resize(["good", "bad"], 20)
    checked = audit(data)
    assert checked.pixels and checked.duplicates == 2 and checked.unit[0] == checked.unit[18]
    assert list(checked.giveaways) == ["image_height"]


def test_imbalance_is_reported():
    data = table()
    data.y = np.resize(["good", "good", "good", "bad"], 60)
    assert "right 75% of the time" in audit(data).findings[-1]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Dataset(table().X), "as the target.*columns are: a, b"),
        (table(8), "only 8 independent rows"),
        (table(groups=np.resize([0, 1, 2, 1], 60)), "'bad' is only one row, one group"),
        (table(a=1, b=2), "No column is left.*constant"),
    ],
)
def test_what_cannot_be_compared_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        audit(data)


@pytest.mark.parametrize("seed", range(20))
def test_the_training_sizes_can_always_be_drawn(seed):
    rng = np.random.default_rng(seed)
    members = rng.geometric(rng.uniform(0.03, 0.9), 12)
    data = table(members.sum(), np.arange(12).repeat(members))
    data.y = np.resize(list("abcdef")[: rng.integers(2, 7)], 12).repeat(members)
    checked = audit(data)
    assert nested_draws(checked.y, checked.unit, checked.training_sizes(), random_state=seed)


def test_each_row_keeps_its_position_in_the_table():
    table = pd.DataFrame({"x": np.sqrt(np.arange(20)), "y": ["a", "b", "", "a"] * 5})
    checked = audit(qnb.load(table, target="y"))
    assert checked.n_source_rows == 20
    assert list(checked.X["x"]) == list(table["x"].iloc[checked.rows]) and len(checked.rows) == 15
