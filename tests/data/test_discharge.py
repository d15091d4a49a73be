import numpy as np
import pytest

import qnb
from qnb.data import discharge


def test_the_papers_split_of_the_real_table_leaks_79_test_rows(real_data):
    train, test, _, _ = discharge.paper_split(qnb.load("PD_NOPD"), 2)
    assert (len(train), len(test)) == (693, 174)
    assert sum((train == row).all(axis=1).any() for row in test) == 79


@pytest.mark.parametrize(("n_features", "test_rows"), [(2, 136), (3, 541), (8, 541)])
def test_all_rows_are_scaled_together(no_data, n_features, test_rows):
    train, test, y_train, y_test = discharge.paper_split(qnb.example("PD_BREAK"), n_features)
    assert test.shape == (test_rows, n_features) and len(y_test) + len(y_train) == 676
    np.testing.assert_allclose(np.ptp(np.vstack([train, test]), axis=0), 2 * np.pi)


def test_device_counts_are_in_qiskits_bit_order(real_data):
    device, counts = discharge.device_counts("kernel_row", "PD_NOPD")
    assert (device, counts.shape, counts[0].tolist()) == ("osaka", (25, 4), [3960, 46, 24, 66])
    _, counts = discharge.device_counts("qvm_test", "PD_BREAK")
    assert counts.sum(axis=1).tolist() == [4096] * 136
    assert discharge.device_counts("qvm_test", "PD_ARC") is None


def test_device_counts_have_no_stand_in(no_data):
    assert discharge.device_counts("kernel_row", "PD_NOPD") is None
    with pytest.raises(ValueError, match="Did you mean 'kernel_row'"):
        discharge.device_counts("kernel", "PD_NOPD")
