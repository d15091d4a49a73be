import json
from pathlib import Path

import nbformat
import pytest

from qnb.cli import parameters
from qnb.cli._declarations import inject_parameters, read_declarations


@pytest.mark.parametrize(
    ("default", "text", "value"),
    [
        ("", "1", "1"),
        ("", "None", "None"),
        (0, "-3", -3),
        (0, "3.0", 3),
        (0.5, "2", 2.0),
        (0.5, "1e-3", 0.001),
        (True, "false", False),
        (None, "None", None),
        (None, "3", 3),
        (None, "parts.csv", "parts.csv"),
        (None, "007", "007"),
        (None, "print(1)", "print(1)"),
        ([1, 2], "3", [3]),
        ([1, 2], "3, 4", [3, 4]),
        ([0.5], "[1, 2]", [1.0, 2.0]),
        ([1], "[]", []),
        ([], "2021, width [mm]", ["2021", "width [mm]"]),
        ([], "1.10,2021", ["1.10", "2021"]),
        (["z"], "1.10,1e3", ["1.10", "1e3"]),
        ([], "[1, 'a']", [1, "a"]),
        (["z"], "[x, y]", ["x", "y"]),
        (["z"], "y,z_zz", ["y", "z_zz"]),
        (["z"], "['a,b', '1']", ["a,b", "1"]),
        ([[1, 2]], "[[3, 4], [5, 6]]", [[3, 4], [5, 6]]),
    ],
)
def test_a_value_takes_the_type_of_its_default(default, text, value):
    assert repr(parameters.convert("name", text, default)) == repr(value)


@pytest.mark.parametrize(
    ("name", "default", "text"),
    [
        ("seed", 0, "1.5"),
        ("seed", 0, "True"),
        ("seed", 0, "1+1"),
        ("seed", 0, "None"),
        ("rate", 0.5, "0,5"),
        ("rate", 0.5, "nan"),
        ("rate", 0.5, "1e999"),
        ("quick", True, "maybe"),
        ("sizes", [1], "1,x"),
        ("shots", None, "many"),
        ("shots", None, "0"),
        ("shots", 1024, "2.5"),
    ],
)
def test_a_wrong_type_is_refused(name, default, text):
    with pytest.raises(ValueError, match=f"{name} must be"):
        parameters.convert(name, text, default)


def test_a_parameter_goes_to_the_notebooks_that_have_it(notebook):
    a = notebook("a.ipynb", "size = 1  # rows\nsizes = (\n1, 2)")
    b = notebook("b.ipynb", "size: str = 'auto'\nroot = Path()")
    plan = parameters.assign([a, b], [("size", "2"), ("sizes", "5"), ("root", "x")])
    assert plan == {a: {"size": 2, "sizes": [5]}, b: {"size": "2", "root": "x"}}


def test_an_equals_sign_or_a_hash_hides_no_parameter(notebook):
    path = notebook("a.ipynb", "rows = 5  # 0 = all\ncolour = '#fff'\nrule = 'y=x'")
    assert parameters.defaults(path) == {"rows": 5, "colour": "#fff", "rule": "y=x"}


def test_shots_may_be_a_whole_float():
    assert repr(parameters.convert("shots", "1e3", None)) == "1000"


def make_notebook(*sources):
    """Return a notebook in which a source that starts with "#TAG" is a cell with that tag."""
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    for cell in cells:
        cell.metadata.tags = [cell.source.split()[0][1:]] if cell.source[0] == "#" else []
    return nbformat.v4.new_notebook(cells=cells, metadata={"papermill": {}})


@pytest.mark.parametrize("given", [{}, {"a": 5}, {"b": 6}, {"a": 5, "b": 6}], ids=str)
@pytest.mark.parametrize(
    "sources",
    [
        ["#parameters\na = 1\nb = 2", "#injected-parameters\na = 7"],
        ["#parameters\na = 1", "#injected-parameters\nb = 7"],
        ["#injected-parameters\na = 1\nb = 2"],
        ["#parameters\na = 1\nb = 2", "#parameters\na = 7"],
        ["#parameters\na = 1", "c = a", "#parameters\nb = 2"],
        ["#parameters\na = 1", "#injected-parameters\na = 3", "#parameters\na, b = 7, 8"],
        ["#parameters\na = b = 1"],
        ["#parameters\na = 1\nb = 2 * a", "#injected-parameters\nb = 7"],
    ],
)
def test_recorded_values_equal_the_executed_ones(sources, given):
    notebook = make_notebook(*sources)
    for values in given, {}, {"a": 9}:  # Each run takes the previous run's output.
        recorded = read_declarations(notebook, Path()).defaults | values
        notebook, variables = inject_parameters(notebook, values), {}
        exec("\n".join(cell.source for cell in notebook.cells), variables)
        assert recorded == {"a": variables["a"], "b": variables["b"]}


def test_a_computed_default_uses_the_given_value():
    notebook = make_notebook("#parameters\na = 1\nb = 2 * a\nb += 1\nc = [b]\nd = []\nd += [0]")
    assert read_declarations(notebook, Path()).defaults == {"a": 1} | dict.fromkeys("bcd")
    variables = {}
    exec("\n".join(cell.source for cell in inject_parameters(notebook, {"a": 5}).cells), variables)
    assert [variables[name] for name in "abcd"] == [5, 11, [11], [0]]


def test_a_default_that_changes_after_it_is_read_is_recorded_as_none():
    notebook = make_notebook("#parameters\na = 1", "print(a)", "#parameters\na = 7")
    assert read_declarations(notebook, Path()).defaults == {"a": None}


def test_a_value_that_the_notebook_would_overwrite_raises(notebook):
    path = notebook("n.ipynb", "a = 1\nb = 2\nc = 3", "%time print(c)", "a = 7\nb = b or 8\nc = 9")
    assert parameters.defaults(path) == {"a": 7, "b": 2, "c": 3}
    assert parameters.assign([path], [("b", "5"), ("c", "6")]) == {path: {"b": 5, "c": 6}}
    with pytest.raises(ValueError, match="assigns a again before it reads it"):
        parameters.assign([path], [("a", "5")])


def test_reruns_and_sweeps_record_the_values_that_they_use(qnb, tmp_path):
    notebook = make_notebook(
        "#parameters\nshots = 100\nout = 'here'",
        "#parameters\nshots = 50\nseed = 0",
        "import json, pathlib\nvalues = dict(shots=shots, out=out, seed=seed)\n"
        "pathlib.Path(out, 'used.json').write_text(json.dumps(values))",
    )
    nbformat.write(notebook, "n.ipynb")
    for directory, arguments, expected in [
        ("first", "n.ipynb -p shots 7", [(7, 0)]),
        ("second", "first/n.ipynb", [(7, 0)]),
        ("third", "second/n.ipynb --sweep seed 1,2 --jobs 1", [(7, 1), (7, 2)]),
    ]:
        assert qnb("run", *arguments.split(), "--out", directory).exit_code == 0
        entries = json.loads((tmp_path / directory / "results.json").read_text())["notebooks"]
        paths = sorted((tmp_path / directory).rglob("used.json"))
        used = [json.loads(path.read_text()) for path in paths]
        assert [entry["parameters"] for entry in entries] == used
        assert [(values["shots"], values["seed"]) for values in used] == expected
