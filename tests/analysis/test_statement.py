from qnb.analysis.statement import Statement


def test_a_users_text_stays_text():
    statement = Statement("<i>", ["<b> & $x_$"])
    assert repr(statement) == "<i>\n- <b> & $x_$"
    html = statement._repr_html_()
    assert (
        "<li>&lt;b&gt; &amp; $x_$</li>" in html and "<i>" not in html and "mathjax_ignore" in html
    )
