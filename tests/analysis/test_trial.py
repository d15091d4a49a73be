import pytest

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.candidates import candidates
from qnb.analysis.trial import device_seconds, device_trial, in_words, kernel_diagnostics
from qnb.execution.ideal import Ideal
from tests.models_by_name import candidate

IRIS = audit(qnb.load("iris_2"))


def test_mild_noise_leaves_a_model_working_and_heavy_noise_is_an_answer():
    model = candidate("entangled kernel", qubits=3)
    mild = device_trial(model, IRIS, "depolarizing:0.001")
    assert min(mild.exact, mild.on_device) > 0.8 and "4,096 shots" in mild.summary
    heavy = device_trial(model, IRIS, "depolarizing:0.6", shots=100)
    assert heavy.on_device is None and "noise drowns" in heavy.summary


def test_a_narrow_device_gets_fewer_qubits():
    device = Ideal()
    device.num_qubits = 2
    trial = device_trial(candidate("product kernel"), IRIS, device)
    assert "at most 2 qubits" in trial.summary


@pytest.mark.parametrize("seconds", [0, 1])
def test_too_little_device_time_fits_no_plan(seconds):
    trial = device_trial(candidate("product kernel"), IRIS, "fake_manila", seconds=seconds)
    assert trial.on_device is None and f"no plan fits in {seconds} device" in trial.summary


@pytest.mark.parametrize(
    ("name", "train", "each"),
    [("entangled kernel", 5050, 100), ("projected kernel", 300, 3), ("variational circuit", 0, 1)],
)
def test_seconds_follow_the_circuit_counts(name, train, each):
    seconds = device_seconds(candidate(name), IRIS, shots=10)
    assert seconds["train"] == pytest.approx(2 * bool(train) + train * 0.0035)
    assert seconds["predict"] == pytest.approx(2 + each * 3.5)


def test_seconds_in_words():
    assert [in_words(s) for s in (5, 600, 36000)] == [
        "5 s",
        "600 s (10 minutes)",
        "36,000 s (10 hours)",
    ]


def test_diagnostics_cover_the_three_kernels():
    table = kernel_diagnostics(candidates(IRIS), IRIS, rows=60)
    assert len(table) == 3 and table.alignment.between(0.2, 1).all()
    assert table["classical alignment"].nunique() == 1
