"""The choice between classification and regression, and defects that do not stop a file."""

import numpy as np
import pandas as pd
import pytest

import qnb
from qnb.analysis.audit import audit
from qnb.data.dataset import Dataset
from qnb.data.tables.reader import Schema, read_table


def make_table(labels, row_count=120):
    x = np.random.default_rng(0).normal(size=row_count)
    return pd.DataFrame({"x": x, "y": np.resize(labels, row_count)})


@pytest.fixture
def write_csv(tmp_path):
    def write(text):
        path = tmp_path / "table.csv"
        path.write_text(text)
        return path

    return write


@pytest.mark.parametrize("dtype", [int, float, str])
@pytest.mark.parametrize(
    ("value_count", "expected"), [(3, "classification"), (10, "classification"), (11, "regression")]
)
def test_task_depends_on_the_value_count_and_not_the_dtype(dtype, value_count, expected):
    data = qnb.load(make_table(np.arange(value_count).astype(dtype)), target="y")
    assert data.task == expected
    assert f"task is {expected}" in data.notes[0]
    assert f"task is {expected}" in audit(data).findings[-1]


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize("value_count", [3, 11])
def test_audit_infers_the_task_of_a_target_that_was_not_read(dtype, value_count):
    table = make_table(np.arange(value_count).astype(dtype))
    assert audit(Dataset(table[["x"]], table.y.to_numpy())).continuous == (value_count > 10)


@pytest.mark.parametrize(
    ("value_count", "task"), [(2, "regression"), (5, "regression"), (12, "classification")]
)
def test_task_parameter_overrules_the_inference(value_count, task):
    data = qnb.load(make_table(np.arange(value_count)), target="y", task=task)
    assert data.task == task
    assert audit(data).continuous == (task == "regression")


def test_invalid_task_raises():
    with pytest.raises(ValueError, match="numeric target, but 'y' has 'good'"):
        qnb.load(make_table(["good", "bad"]), target="y", task="regression")
    with pytest.raises(ValueError, match="Did you mean 'regression'"):
        qnb.load(make_table([0, 1]), target="y", task="regresion")
    with pytest.raises(ValueError, match="named data set"):
        qnb.load("iris", task="regression")


def test_repeated_codes_are_classes():
    codes = [f"{number}{letter}" for number in range(6) for letter in "ab"]
    assert qnb.load(make_table(codes), target="y").task == "classification"


def test_integer_and_float_spellings_are_one_class():
    data = qnb.load(make_table(["0", "1.0", "2", "0.0", "1", "2.00"]), target="y")
    assert list(data.y[:6]) == list("012012")


def test_group_spellings_are_one_group():
    table = make_table([0, 1], 8).assign(unit=["1", "1.0", "2", "2.0", "a", "A", "10", "10."])
    assert list(pd.factorize(qnb.load(table, target="y", group="unit").groups)[0]) == [
        *np.arange(4).repeat(2)
    ]


def test_class_with_one_row_is_left_out():
    data = qnb.load(make_table(["a", "b", "rare", "a", "b"], 5), target="y")
    assert list(data.y) == list("abab")
    assert list(data.rows) == [0, 1, 3, 4]
    assert "'rare' (row 3)" in data.notes[0]
    with pytest.raises(ValueError, match="only one row"):
        qnb.load(make_table(list("aabbcdefg"), 9), target="y")


def test_excel_overflow_marker_is_a_missing_value(write_csv):
    data = qnb.load(write_csv("x,y\n1.5,a\n########,b\n2.5,a\n###,b\n"), target="y")
    np.testing.assert_array_equal(data.X.x, [1.5, np.nan, 2.5, np.nan])
    assert "'########'" in data.notes[0]


def test_repeated_column_names_are_numbered(write_csv):
    path = write_csv("a,a (1),a,y\n" + "1,2,3,p\n4,5,6,q\n" * 2)
    data = qnb.load(path, target="y")
    assert data.X.iloc[0].to_dict() == {"a (2)": 1, "a (1)": 2, "a (3)": 3}
    assert "'a (2)', 'a (3)'" in data.notes[0]
    assert read_table(path, Schema(features=list(data.X))).X.to_numpy()[1].tolist() == [4, 5, 6]


@pytest.mark.parametrize("options", [{"target": "A"}, {"group": "a"}, {"group": r"a:\d"}])
def test_repeated_target_or_group_name_raises(write_csv, options):
    with pytest.raises(ValueError, match="two columns named 'a'"):
        qnb.load(write_csv("a,b,a\n" + "1,2,3\n4,5,6\n" * 2), **options)


@pytest.mark.parametrize("schema", [Schema(features=["a"]), Schema(features=["b"], target="a")])
def test_repeated_name_that_a_model_needs_raises(write_csv, schema):
    with pytest.raises(ValueError, match="two columns named 'a'"):
        read_table(write_csv("a,b,a\n1,2,3\n"), schema)
