"""A saved model reads new rows as it read those of training, and scores them if it can."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.prediction import Inputs, SavedModel
from tests.models_by_name import candidate

STORED = Path(__file__).with_name("models_format_2")
EXPECTED = pd.read_csv(STORED / "expected.csv").fillna({"caution": ""})
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"v": RNG.integers(1000, 4000, 40), "w": RNG.normal(size=40).round(2)})
TABLE["y"] = np.where(TABLE.v > 2000, "high", "low")


@pytest.fixture
def file(tmp_path):
    def file(text):
        (tmp_path / "rows.csv").write_text(text)
        return tmp_path / "rows.csv"

    return file


@pytest.fixture
def train(tmp_path):
    def train(source, name="logistic regression", target="y", **options):
        checked = audit(qnb.load(source, target=target, **options))
        fitted = candidate(name, continuous=checked.continuous).fit(checked.X, checked.y)
        saved = SavedModel.of(fitted, Inputs.of(checked), interval=(0.8, 1))
        return SavedModel.load(saved.save(tmp_path))

    return train


@pytest.mark.parametrize("name", EXPECTED.model.unique())
def test_models_of_format_2_keep_their_predictions(name):
    """Never regenerate these files: they stand for the models that users have kept."""
    saved, expected = SavedModel.load(STORED / f"{name}.npz"), EXPECTED[EXPECTED.model == name]
    new = saved.inputs.read(STORED / ("pictures" if saved.inputs.pictures else "rows.csv"))
    table = saved.predictions(new)
    # The stored cautions do not cover rows that are only clamped.
    cautions = table.caution.str.replace("(^|; )outside the training range.*", "", regex=True)
    assert list(cautions) == list(expected.caution)
    if saved.classes:
        assert list(table.prediction) == list(expected.prediction)
    numbers = "score" if saved.classes else "prediction"
    np.testing.assert_allclose(table[numbers], expected[numbers].astype(float), atol=2e-4)


@pytest.mark.parametrize("name", ["logistic", "entangled"])
def test_models_of_format_3_keep_their_predictions(name):
    """Never regenerate these either. Their rows hold a missing code, a blank and a new category."""
    stored = STORED.with_name("models_format_3")
    saved = SavedModel.load(stored / f"{name}.npz")
    table = saved.predictions(saved.inputs.read(stored / "rows.csv"))
    expected = pd.read_csv(stored / "expected.csv").fillna("").query("model == @name")
    assert list(table.prediction) == list(expected.prediction)
    assert list(table.caution) == list(expected.caution)
    np.testing.assert_allclose(table.score, expected.score, atol=2e-4)


def test_models_of_format_4_keep_their_predictions():
    """Never regenerate these either. The model has date features and known groups."""
    stored = STORED.with_name("models_format_4")
    saved = SavedModel.load(stored / "ridge.npz")
    table = saved.predictions(saved.inputs.read(stored / "rows.csv"))
    expected = pd.read_csv(stored / "expected.csv").fillna("")
    assert list(table.caution) == list(expected.caution)
    np.testing.assert_allclose(table.prediction, expected.prediction, atol=2e-4)


def test_the_decimal_mark_of_training_is_kept(train, file):
    grouped = TABLE.assign(v=(TABLE.v / 1000).map("{:.3f}".format))
    saved = train(file(grouped.to_csv(sep=";", decimal=",", index=False)))
    for new in file("v;w\n2.500;1\n"), pd.DataFrame({"v": ["2.500"], "w": [1]}):
        assert list(saved.inputs.read(new).X.v) == [2500]


def test_a_last_row_that_sums_the_others_is_predicted(train, file):
    saved = train(TABLE)
    assert len(saved.predictions(saved.inputs.read(file("v,w\n1,0\n0,1\n2,1\n3,2\n")))) == 4


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ((True, False), ("TRUE", "false")),
        (("north", "south"), ("North", " SOUTH")),
        (("01", "1"),) * 2,
    ],
)
def test_categories_are_known_from_a_file_or_a_frame(train, file, trained, given):
    table = TABLE.assign(v=np.where(TABLE.y == "high", *trained))
    saved = train(file(table.to_csv(index=False)))
    assert list(saved.predict(table)) == list(TABLE.y)
    found = saved.predictions(saved.inputs.read(file("v,w\n{},0\n{},0\n".format(*given))))
    assert list(found.prediction) == ["high", "low"] and not found.caution.any()


@pytest.mark.parametrize("text", ["3000,1\n1000,0\n", "3000,1,1\n1000,0,0\n", "3000,,1\n1000,,0\n"])
def test_columns_with_no_header_keep_their_places(train, file, text):
    table = TABLE.assign(y=(TABLE.y == "high") * 1)
    saved = train(file(table.to_csv(index=False, header=False)), target="column 3")
    new = saved.inputs.read(file(text))
    assert list(saved.predictions(new).prediction) == ["1", "0"]
    assert (new.y is not None) == (text.count(",") == 4)


def test_an_array_is_refused_with_what_to_give(train):
    for read in train(TABLE).predict, qnb.load:
        with pytest.raises(ValueError, match="not ndarray.*DataFrame"):
            read(np.zeros((3, 2)))


def test_an_identifier_does_not_hide_an_answer(train):
    table = TABLE.assign(score=range(40))
    saved = train(table)
    columns = saved.predictions(saved.inputs.read(table)).columns
    assert list(columns) == ["your score", "prediction", "score", "caution"]


def test_rows_with_the_target_are_scored_against_the_interval(train):
    saved = train(TABLE)

    def test(y):
        return saved.test(saved.inputs.read(TABLE.assign(y=y)))

    assert test(TABLE.y.str.upper()).score > 0.9 and "within" in test(TABLE.y).summary
    assert "outside" in test(np.where(TABLE.y == "low", "high", "low")).summary
    assert "never saw are not scored: 'odd'" in test(["odd", "", *TABLE.y[2:]]).summary
    assert "1 of 40 rows (0)" in test(["", *TABLE.y[1:]]).summary
    assert test("") is None


def test_a_bad_quantity_in_a_test_set_is_named_by_its_row(train, file):
    saved = train(TABLE.assign(y=TABLE.v / 7), "ridge regression")
    with pytest.raises(ValueError, match="Row 3 has 'soon'"):
        saved.test(saved.inputs.read(file("v,w,y\n1400,0,200\n2100,1,soon\n")))


def test_a_damaged_model_is_refused_or_predicts_the_same(train, tmp_path):
    saved, path = train(TABLE), tmp_path / "damaged.npz"
    whole, right = (tmp_path / "model.npz").read_bytes(), list(saved.predict(TABLE))
    for place in *range(0, len(whole), 29), *range(len(whole) - 22, len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :])
        try:
            opened = SavedModel.load(path)
        except ValueError as error:
            assert "not a whole model" in str(error)
        else:
            assert list(opened.predict(TABLE)) == right
    with pytest.raises(FileNotFoundError, match="no model file"):
        SavedModel.load(tmp_path)


def test_a_doubtful_decimal_mark_in_a_test_sets_target_is_refused(train, file):
    saved = train(file(TABLE.assign(y=TABLE.v / 7).to_csv(index=False)), "ridge regression")
    with pytest.raises(ValueError, match="could mean 1.25 or 1250"):
        saved.test(saved.inputs.read(file("v;w;y\n1400;0;1.250\n2100;1;300\n")))


def test_codes_for_a_missing_value_hold_for_new_rows(train, file):
    table = TABLE.assign(y=TABLE.v / 7)
    table.loc[:3, "w"], table.loc[4:6, "y"], table.loc[7, "v"] = -999, -5000, -1
    saved = train(table, "ridge regression", missing=[-1])
    new = saved.inputs.read(file("v,w,y\n-1,-999.0,-5000\n1400,0,200\n2100,0,300\n"))
    assert list(saved.predictions(new).caution) == ["missing: v, w", "", ""]
    assert saved.test(new).score > 0.9
    assert "1 of 3 rows (2)" in saved.test(new).summary


@pytest.mark.parametrize("name", ["RBF ridge", "random forest"])
def test_every_clamped_prediction_has_a_caution(train, name):
    load = np.linspace(0, 10, 40)
    saved = train(pd.DataFrame({"load": load, "y": load**2}), name)
    table = saved.predictions(saved.inputs.read(pd.DataFrame({"load": [5, 10, 12, 14.5, -0.5]})))
    assert list(table.caution) == ["", ""] + ["outside the training range: load"] * 3


def test_stored_numbers_are_not_read_by_the_decimal_comma_of_training(train, file, tmp_path):
    table = TABLE.assign(y=TABLE.v / 1000)
    saved = train(file(table.to_csv(sep=";", decimal=",", index=False)), "ridge regression")
    new = pd.DataFrame({"v": [1234, 2345], "w": [1.125, -1.375], "y": [1.234, 2.345]})
    new.to_excel(tmp_path / "new.xlsx", index=False)
    for source in new, tmp_path / "new.xlsx":
        read = saved.inputs.read(source)
        assert list(read.X.w) == [1.125, -1.375] and saved.test(read).score > 0.99
