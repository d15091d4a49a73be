import pytest

import qnb


@pytest.mark.parametrize(("header", "rows"), [("2", 2), (2, 2), (2.0, 2), ("None", 4), (None, 4)])
def test_a_header_may_be_given_as_a_command_gives_it(tmp_path, header, rows):
    (tmp_path / "t.csv").write_text("1,2\n3,4\n5,6\n7,8\n")
    assert len(qnb.load(tmp_path / "t.csv", header=header).X) == rows
