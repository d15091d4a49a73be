import numpy as np
import pandas as pd
import pytest

import qnb


def test_commas_that_may_be_lists_do_not_turn_points_into_thousands(tmp_path):
    path = tmp_path / "parts.tsv"
    path.write_text("ports\twidth\ty\n1,3\t6.096\ta\n2,4\t3.048\tb\n1,2\t9.144\ta\n2,3\t1.524\tb\n")
    with pytest.raises(ValueError, match="set `decimal`"):
        qnb.load(path, target="y")
    assert qnb.load(path, target="y", decimal=".").X.width.tolist() == [6.096, 3.048, 9.144, 1.524]


def test_answers_that_decimal_commas_would_merge_stay_apart(tmp_path):
    path = tmp_path / "survey.csv"
    path.write_text("picked;y\n" + "1,1;a\n1,10;b\n" * 2)
    assert list(qnb.load(path, target="y").X.picked) == ["1,1", "1,10"] * 2
    assert list(qnb.load(path, target="y", decimal=",").X.picked) == [1.1] * 4
    path.write_text("picked;y\n1,1;a\n1,10;b\n2,3;a\n4,5;b\n")
    with pytest.raises(ValueError, match="set `decimal`"):
        qnb.load(path, target="y")


def test_lines_in_quotation_marks_are_split(tmp_path):
    path = tmp_path / "saved.csv"
    path.write_text('"a,b,y"\n' + '"0.5,1,p"\n"2,3.5,q"\n' * 2)
    assert qnb.load(path, target="y").X.to_numpy().tolist() == [[0.5, 1], [2, 3.5]] * 2


@pytest.mark.parametrize("missing", [[-200, "lost"], "-200, lost"])
def test_the_users_codes_are_missing_values(tmp_path, missing):
    path = tmp_path / "log.csv"
    path.write_text("a;y\n-200,0;p\nlost;p\n1,5;q\n2;q\n3;-200\n")
    data = qnb.load(path, target="y", missing=missing)
    assert list(data.X.a.fillna(0)) == [0, 0, 1.5, 2] and data.n_source_rows == 5


@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        ("a;b\n0,125;1\n-200,000;2\n", -200, [0.125, np.nan]),
        ("a;b\n1.125;0.5\n-200.000;2\n", -200, [1.125, np.nan]),
        ('a,b\n325,1.5\n"9,999",2\n', 9999, [325, np.nan]),
        ("a;b\n99.000;1,5\n99;2\n", 99, [99000, np.nan]),
    ],
)
def test_a_code_is_matched_under_the_tables_decimal_mark(tmp_path, text, code, expected):
    (tmp_path / "log.csv").write_text(text)
    np.testing.assert_equal(list(qnb.load(tmp_path / "log.csv", missing=code).X.a), expected)


@pytest.mark.parametrize("decimal", ["auto", ","])
def test_stored_numbers_stay_as_they_are_beside_written_decimal_commas(tmp_path, decimal):
    table = pd.DataFrame({"stored": [1.234, "n/a", 3], "written": ["1,5", "2,5", "3,25"]})
    table.to_excel(tmp_path / "log.xlsx", index=False)
    for source in table, tmp_path / "log.xlsx":
        X = qnb.load(source, decimal=decimal).X
        np.testing.assert_equal(X.to_numpy().T, [[1.234, np.nan, 3], [1.5, 2.5, 3.25]])
