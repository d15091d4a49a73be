import pytest

import qnb


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("idael", "ideal"), ("fake_brisban", "fake_brisbane"), ("Aer", "aer")],
)
def test_an_unknown_name_suggests_the_nearest(typed, meant):
    with pytest.raises(ValueError, match=f"Did you mean '{meant}'"):
        qnb.backend(typed)


@pytest.mark.parametrize("name", ["ideal", "aer", "fake_manila", "bit_flip:0.1", "ibm_fez"])
def test_an_unknown_option_is_named(name):
    with pytest.raises(ValueError, match="shots is not an option of a backend"):
        qnb.backend(name, shots=10)
    with pytest.raises(ValueError, match="no backend option 'layuot'"):
        qnb.backend(name, layuot=[0])


@pytest.mark.parametrize("name", ["depolarizing", "bit_flip:2", "bit_flip:-0.1", "bit_flip:nan"])
def test_a_rate_is_from_zero_to_one(name):
    with pytest.raises(ValueError, match="rate from 0 to 1"):
        qnb.backend(name)


def test_copies_accepts_whole_floats():
    assert qnb.backend("ideal", copies=1.0).name == "ideal"
    assert repr(qnb.backend("fake_manila", copies=2.0)) == "qnb.backend('fake_manila', copies=2)"
    assert len(qnb.backend("fake_manila", copies=2.0).places(qnb.feature_map("z", 1))) == 2


@pytest.mark.parametrize("copies", [0, -2, 1.5, True, "all"])
def test_invalid_copies_raises(copies):
    with pytest.raises(ValueError, match="copies must be a whole number"):
        qnb.backend("fake_manila", copies=copies)
