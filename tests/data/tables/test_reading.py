"""Tables as people save them, through `qnb.load`: the cells, the numerals and the labels."""

import numpy as np
import pandas as pd
import pytest

import qnb
from qnb.data.tables import files
from qnb.data.tables.reader import Schema, read_table

CLEAN = """\
width,load,supplier,verdict
12.5,1378.25,Müller,good
-3.25,950,"Acme, Inc",bad
,2010.5,Müller,good
7,12000,,bad
"""
GERMAN = """\
width;load;supplier;verdict
12,5;1.378,25;Müller;good
-3,25;950;Acme, Inc;bad
;2.010,5;Müller;good
7;12.000;;bad
"""
X = pd.DataFrame(
    {
        "width": [12.5, -3.25, np.nan, 7],
        "load": [1378.25, 950, 2010.5, 12000],
        "supplier": ["Müller", "Acme, Inc", "Müller", None],
    }
)
Y = ["good", "bad", "good", "bad"]


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", target="verdict", **options):
        (tmp_path / "parts.csv").write_bytes(text.encode(encoding))
        return qnb.load(tmp_path / "parts.csv", target=target, **options)

    return load


def load_columns(path, features, categorical, identifiers=()):
    schema = Schema(features=features, categorical=categorical, identifiers=identifiers)
    return read_table(path, schema)


def column(*values, separator=","):
    rows = [f"{value}{separator}{Y[k % 2]}" for k, value in enumerate(values)]
    return "\n".join([f"x{separator}verdict", *rows])


@pytest.mark.parametrize(
    ("text", "encoding", "note"),
    [
        (CLEAN, "utf-8", ""),
        (CLEAN, "utf-8-sig", ""),
        (CLEAN, "utf-16", ""),
        (CLEAN.replace("\n", "\r"), "utf-8", ""),
        (CLEAN.replace("\n", ",\r\n"), "utf-8", ""),
        (CLEAN.replace("\n", "\n\n") + ",,,\n", "utf-8", ""),
        (CLEAN.replace("verdict", " Verdict "), "utf-8", ""),
        (CLEAN.replace("ü", "u\u0308", 1), "utf-8", ""),
        (CLEAN.replace("-3", "−3"), "utf-8", ""),
        (CLEAN.replace("1378.25", '"1,378.25"'), "utf-8", ""),
        (CLEAN.replace(",good", ", good ", 1), "utf-8", "Trimmed"),
        (CLEAN.replace("\n,2010", "\nn/a,2010"), "utf-8", "'n/a' counts as a missing"),
        ("Inspection, week 3\n\n" + CLEAN, "utf-8", "names are in row 3"),
        ("Size,,Source,Result\n" + CLEAN, "utf-8", "names are in row 2"),
        (CLEAN + "Total,16338.75,,\n", "utf-8", "is missing (''): row 6"),
        (GERMAN, "utf-8", "decimal marks"),
        (GERMAN.replace(";", "\t"), "utf-8", "decimal marks"),
        ("sep=;\n" + GERMAN, "cp1252", "encoding was guessed"),
    ],
)
def test_a_saved_file_reads_as_the_clean_one(load, text, encoding, note):
    data = load(text, encoding)
    pd.testing.assert_frame_equal(data.X, X)
    assert list(data.y) == Y
    assert note in " ".join(data.notes) if note else not data.notes


def test_workbooks_and_parquet_read_as_the_clean_file(tmp_path):
    table = X.assign(verdict=[1.0, 0.0, 1.0, 0.0])
    table.to_parquet(tmp_path / "parts.parquet")
    with pd.ExcelWriter(tmp_path / "parts.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"Read me": ["first"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    for name in "parts.parquet", "parts.XLSX":
        data = qnb.load(tmp_path / name, target="VERDICT")
        pd.testing.assert_frame_equal(data.X, X)
        assert list(data.y) == ["1", "0", "1", "0"]
    assert data.notes == [
        "Read the sheet 'Data', and not 'Notes'. Choose another as in `sheet=\"Notes\"`."
    ]


@pytest.mark.parametrize("seed", range(5))
def test_random_numbers_survive_every_style(load, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(12, 3)) * 10.0 ** rng.integers(-9, 9, (12, 3)))
    table = table.add_prefix("x").mask(rng.random((12, 3)) < 0.1)
    for sep, decimal in ",.", ";,", "\t,", "|.":
        text = table.assign(verdict=Y * 3).to_csv(sep=sep, decimal=decimal, index=False)
        pd.testing.assert_frame_equal(load(text).X, table, check_exact=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,verdict\n", "no rows"),
        (CLEAN.replace("verdict", "result"), "no column 'verdict'.*width, load, supplier, result"),
        (CLEAN.replace("bad", "good"), "only one class, 'good'"),
        (CLEAN + "1,2,x,Good\n", "'good' and 'Good'.*only by case"),
        (CLEAN.replace("bad", "not ok") + "1,2,x,not  ok\n", "only by case, spaces"),
        (CLEAN.replace('"Acme, Inc"', "Acme, Inc"), "Row 3 .* has 5 cells"),
        (CLEAN.replace('Inc"', "Inc"), "Row 3 .* quotation mark"),
        ("verdict,a,b\ngood,1,2\nbad,1\ngood,2,3\nbad,4,5\n", "Row 3 has fewer cells"),
        (CLEAN.replace("950", "about 950"), "Row 3 has 'about 950' in the column 'load'"),
        (CLEAN.replace("950", "inf"), "Row 3 has 'inf'"),
        (CLEAN.replace("950", "1e99"), "Row 3 has '1e99'.*too large"),
        (column("1.5 mm", "2.5 mm", "1 cm", "3 mm"), "Row 2 has '1.5 mm'"),
        (column("1,5", "2.25", "3,5", "4,5", separator=";"), "Row 3 has '2.25'"),
        (column("1.250", "950", "3.500", "12", separator=";"), "could mean 1.25 or 1250"),
        (column('"1,250"', "950", "35", "12"), "could mean 1250 or 1.25"),
    ],
)
def test_bad_input_names_its_cause(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)


def test_a_label_given_as_the_target_is_not_taken_for_a_header(load):
    with pytest.raises(ValueError, match="no column 'good'"):
        load(CLEAN, target="good")


def test_categories_keep_their_spelling(load):
    assert list(load(column("NA", "EU", "None", "EU")).X.x) == ["NA", "EU", "None", "EU"]
    doors = load(column(*["2", "3", "4", "5+"] * 2))
    assert doors.X.x[3] == "5+" and "categories" in doors.notes[0]
    assert "two categories" in load(column("Acme", "ACME", "B", "B")).notes[0]
    assert list(load(column("50%", "12.5%", "$3", "1")).X.x) == [0.5, 0.125, 3, 1]
    assert set(load(CLEAN.replace("good", "None").replace("bad", "-")).y) == {"None", "-"}


def test_groups_and_unlabelled_tables(load):
    data = load(CLEAN.replace("Müller", "MÜLLER", 1), group="Supplier")
    assert list(data.X) == ["width", "load"]
    assert data.groups[0] == data.groups[2] != data.groups[1] and data.groups[3] == ""
    assert load(CLEAN, target=None).y is None


def test_a_file_that_is_no_table_or_too_large_is_refused(tmp_path, load, monkeypatch):
    for name in "a.xlsx", "a.parquet", "a.csv":
        (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(3000))
        with pytest.raises(ValueError, match=name):
            qnb.load(tmp_path / name)
    monkeypatch.setattr(files, "MAX_BYTES", 50)
    with pytest.raises(ValueError, match="the limit is 50"):
        load(CLEAN)


def test_new_rows_take_the_types_of_the_training_rows(tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("New parts\n\nDOORS,spare,Width,id\n2,x,,007\n")
    data = load_columns(path, ["width", "doors"], {"doors"}, ["id", "serial"])
    assert data.X.loc[4].fillna("gap").to_dict() == {"width": "gap", "doors": "2", "id": "007"}
    assert data.X.width.dtype == float and "'spare'" in data.notes[-1]
    with pytest.raises(ValueError, match="needs: 'load'. It has: DOORS"):
        load_columns(path, ["width", "load"], ())
    with pytest.raises(ValueError, match="Row 4 has 'x' in the column 'spare'"):
        load_columns(path, ["spare"], ())


def test_rows_of_units_and_totals_are_not_predicted(tmp_path):
    (path := tmp_path / "new.csv").write_text(
        "id,a,b,c\n-,-,-,-\np,1,2,x\nq,3,,-\nr,5,6,y\nAll,9,8,\n"
    )
    data = load_columns(path, ["a", "b", "c"], {"c"}, ["id"])
    assert list(data.X.id) == ["p", "q", "r"]
    assert "no values: row 2" in data.notes[-2] and "totals: row 6" in data.notes[-1]
    assert list(load_columns(path, ["a", "b"], ()).X.index) == [3, 4, 5]
