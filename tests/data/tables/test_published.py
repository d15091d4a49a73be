"""Tables as they are published: no header, white space, R's row names, several sheets."""

import csv
import io
from compression import bz2, gzip, lzma, zstd

import numpy as np
import openpyxl
import pandas as pd
import pytest

import qnb

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(14, 2)).round(2), columns=["a", "b"])
TABLE["y"] = np.resize(["ok", "bad"], 14)
ROWS = [list(TABLE), *TABLE.to_numpy().tolist()]


@pytest.fixture
def load(tmp_path):
    def load(content, name="parts.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return qnb.load(tmp_path / name, **options)

    return load


def workbook(sheets, hidden=None, stray=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        book.active = sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == hidden else "visible"
        for row in rows:
            sheet.append(row)
    if stray:
        book.active[stray] = "x"
    book.save(file := io.BytesIO())
    return file.getvalue()


def assert_whole(data):
    np.testing.assert_array_equal(data.X.iloc[:, -2:], TABLE[["a", "b"]])
    assert list(data.y) == list(TABLE.y)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("target", ["column 3", "ok"])
def test_a_file_with_no_header_keeps_its_first_row(load, separator, target):
    data = load(TABLE.to_csv(sep=separator, header=False, index=False), target=target)
    assert_whole(data)
    assert "set `header` to 1" in " ".join(data.notes)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("words", ["Smith, J", "a;b;c", "x|y", "one; two\nthree; four"])
@pytest.mark.parametrize(("sep", "decimal"), [",.", ";,", ";.", "\t,", "|,", "|."])
def test_another_mark_in_every_row_is_not_the_separator(load, sep, decimal, words, quoting, header):
    table = TABLE.assign(note=words)[["note", "a", "b", "y"]]
    text = table.to_csv(sep=sep, decimal=decimal, quoting=quoting, header=header, index=False)
    data = load(text, target="y" if header else "column 4")
    assert_whole(data)
    assert set(data.X.iloc[:, 0]) == {words}


GERMAN = TABLE.to_csv(sep=";", decimal=",", index=False)


@pytest.mark.parametrize(
    "text",
    [
        GERMAN.replace("bad\n", "bad;\n"),
        "Hall 3, line 2, Monday\n" + GERMAN.replace("a;b;y", "a, mm;b, mm;y"),
        "#key, value\n" * 20 + TABLE.to_csv(sep="\t", index=False),
        "key\tvalue\n" * 20 + TABLE.to_csv(index=False),
        "Monday\t\n" + TABLE.to_csv(index=False, lineterminator="\t\n"),
    ],
    ids=["trailing marks", "title and units", "comments", "settings", "trailing tabs"],
)
def test_uneven_lines_do_not_hide_the_separator(load, text):
    assert_whole(load(text, target="y"))


def test_a_row_may_be_longer_than_the_longest_cell(load):
    wide = pd.DataFrame(np.random.default_rng(0).random((4, 30))).add_suffix("x" * 5000)
    assert len(text := wide.to_csv(index=False)) > csv.field_size_limit()
    pd.testing.assert_frame_equal(load(text).X, wide)


def test_a_first_row_that_counts_is_a_header_with_a_note_and_can_be_overruled(load):
    text = "0,1,2\n3,1,4\n2,2,4\n5,1,2\n"
    assert len(load(text).X) == 3 and "set `header` to None" in load(text).notes[0]
    assert len(load(text, header=None).X) == 4
    assert list(load("400,450,610\n1,2,3\n", header=1).X) == ["400", "450", "610"]


@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_string(index=False),
        "# Written by the logger, version 2\n#\n" + TABLE.to_csv(sep=" ", index=False),
        "# " + TABLE.to_csv(sep=" ", index=False),
        TABLE.to_csv(sep=" ", decimal=",", index=False),
        TABLE.to_csv(index_label=False),
        TABLE.to_csv(sep=" ", index_label=False),
        TABLE.rename(index="part {}".format).to_csv(sep="\t", index_label=False),
    ],
    ids=["aligned", "comments", "numpy", "commas", "R", "R spaces", "R words"],
)
def test_white_space_and_row_names(load, text):
    assert_whole(load(text, target="y"))


@pytest.mark.parametrize(
    "text",
    [
        "".join(f'{a}   {b}\t"{y}"\n' for a, b, y in ROWS[1:]),
        "".join(f"{a}\t{chr(9) * (a > 0)}{b}\t{y}\n" for a, b, y in ROWS[1:]),
        TABLE.to_csv(sep=" ", decimal=",", header=False, index=False),
    ],
    ids=["spaces and a tab", "doubled tabs", "decimal commas"],
)
def test_white_space_beside_another_separator(load, text):
    assert_whole(load(text, target="column 3"))


@pytest.mark.parametrize(
    ("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_compressed_files(load, suffix, module):
    packed, name = module.compress(TABLE.to_csv(index=False).encode()), f"parts.csv.{suffix}"
    assert_whole(load(packed, name, target="y"))
    for damaged in packed[:-9], packed[9:]:
        with pytest.raises(ValueError, match="cannot be read as a table"):
            load(damaged, name)


@pytest.mark.parametrize("end", ["\n", "\r", "\n  "])
def test_arff_is_refused_by_name(load, end):
    with pytest.raises(ValueError, match="ARFF"):
        load(end.join(["@RELATION r", "@ATTRIBUTE a REAL", "@DATA", "1"]), "parts.arff")


@pytest.mark.parametrize(
    "about",
    [
        [["Column", "Meaning", "Digits"], ["a", "width", 2], ["b", "load", 2], ["y", "class", 0]],
        [["a", "b", "y"], ["width", "load", "class"]],
        [["Target", "y"], ["Author", "us"]],
    ],
)
def test_a_sheet_that_describes_the_table_is_passed_over(load, about):
    book = workbook({"About": about, "Data": ROWS})
    assert_whole(load(book, "parts.xlsx", target="y"))
    assert load(book, "parts.xlsx").X.shape == TABLE.shape


def test_a_hidden_sheet_is_only_read_by_name(load):
    book = workbook({"Old": ROWS[:5], "New": ROWS}, hidden="Old")
    assert_whole(load(book, "parts.xlsx", target="y"))
    assert len(load(book, "parts.xlsx", sheet="old").X) == 4


def test_a_far_stray_cell_is_named(load):
    with pytest.raises(ValueError, match="'Data'.*CQ1000000"):
        load(workbook({"Data": ROWS}, stray="CQ1000000"), "parts.xlsx")


def test_na_is_a_class_among_words_and_a_gap_among_numbers(load):
    text = "a,y\n1,NA\n2,{0}\n3,NA\n4,{0}\n5,{1}\n6,{1}\n"
    assert list(load(text.format("EU", "APAC"), target="y").y).count("NA") == 2
    assert list(load(text.format(0, 1), target="y").y) == ["0", "0", "1", "1"]


def test_a_quantity_has_no_total_and_no_dash(load):
    rows = "".join(f"p{k},{k},{1.5 * k}\n" for k in range(20))
    for last, note in ("Total,190,285", "totals: row 22"), ("p20,7,-", "no number: row 22"):
        data = load(f"part,a,y\n{rows}{last}\n", target="y", group="part")
        assert list(data.y) == list(1.5 * np.arange(20)) and len(data.groups) == 20
        assert note in data.notes[-1]


@pytest.mark.parametrize("decimal", ["auto", "."])
@pytest.mark.parametrize("other", ["2", "NA", '"1,2,4"'])
def test_multiple_choices_do_not_make_commas_decimal(load, other, decimal):
    data = load(f'm,v\n"1,3",6.096\n{other},7.125\n"2,4",1.000\n', decimal=decimal)
    assert list(data.X.v) == [6.096, 7.125, 1] and data.X.m[0] == "1,3"


def test_codes_that_differ_by_leading_zeros_stay_apart(load):
    assert list(load("c,v\n01,1\n1,2\n001,3\n").X.c) == ["01", "1", "001"]


def test_an_ignored_column_is_never_parsed(load):
    text = 'note,v\n"1,5",1.500\n"2,5",2.250\nabout 3,1.100\n'
    assert list(load(text, ignore="note").X.v) == [1.5, 2.25, 1.1]
    assert_whole(qnb.load(TABLE.assign(blob=b"\xff", far=np.inf), target="y", ignore="blob, far"))


@pytest.mark.parametrize("group", [r"S\d", r"(S\d)_", r"Name:^(.*)_"])
def test_a_group_may_be_part_of_a_name(group):
    table = TABLE.assign(name=[f"S{k // 2}_{k % 2}" for k in range(14)])
    data = qnb.load(table, target="y", group=group)
    assert list(data.groups) == [f"S{k // 2}" for k in range(14)] and "name" not in data.X


@pytest.mark.parametrize(
    ("group", "message"), [(["a", "b"], "one column"), ("S[", "no pattern"), ("^X", "fits no")]
)
def test_a_bad_group_names_its_cause(group, message):
    with pytest.raises(ValueError, match=message):
        qnb.load(TABLE, target="y", group=group)
