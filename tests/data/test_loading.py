from collections import Counter

import pytest

import qnb
from qnb.data.loading import for_display


@pytest.mark.parametrize(
    ("name", "shape", "classes"),
    [
        ("iris", (150, 4), {"setosa": 50, "versicolor": 50, "virginica": 50}),
        ("iris_2", (100, 4), {"versicolor": 50, "virginica": 50}),
        ("wine", (178, 13), {"class_0": 59, "class_1": 71, "class_2": 48}),
        ("breast_cancer", (569, 30), {"malignant": 212, "benign": 357}),
        ("heart", (303, 13), {"healthy": 164, "diseased": 139}),
        ("linnerud", (20, 3), None),
        ("boston", (506, 13), None),
    ],
)
def test_the_small_sets_need_no_download(no_data, name, shape, classes):
    data = qnb.load(name)
    assert (data.name, data.X.shape, data.synthetic) == (name, shape, False)
    assert (None if data.y is None else Counter(data.y)) == classes
    assert data.X.isna().sum().sum() == (6 if name == "heart" else 0)


@pytest.mark.parametrize(
    ("name", "shape", "classes", "groups"),
    [
        ("PD_NOPD", (867, 13), {"PD": 497, "NOPD": 370}, 867 - 190),
        ("PD_BREAK", (676, 13), {"PD": 398, "BREAK": 278}, 676),
        ("PD_ARC", (868, 13), {"PD": 499, "ARC": 369}, 867),
        ("BREAK_NOPD", (647, 13), {"BREAK": 278, "NOPD": 369}, 577),
        ("discharge_images", (200, 13), dict.fromkeys(["PD", "NOPD", "BREAK", "ARC"], 50), 186),
        ("ball_screw", (400, 4096), {"good": 300, "defective": 100}, 15),
        ("epilepsy", (11_500, 178), dict.fromkeys("ZONFS", 2300), 500),
    ],
)
def test_the_downloaded_sets(real_data, name, shape, classes, groups):
    data = qnb.example(name)
    assert (data.X.shape, Counter(data.y), len(set(data.groups))) == (shape, classes, groups)
    assert not data.synthetic


def test_load_never_gives_a_stand_in_and_example_writes_nothing(no_data):
    with pytest.raises(FileNotFoundError, match="qnb fetch epilepsy"):
        qnb.load("epilepsy")
    assert qnb.example("epilepsy").synthetic
    assert not no_data.exists()


def test_a_damaged_file_is_an_error_and_not_a_stand_in(no_data):
    (no_data / "epilepsy").mkdir(parents=True)
    (no_data / "epilepsy/bonn_eeg.zip").write_text("damaged")
    with pytest.raises(ValueError, match="bonn_eeg.zip fails its checksum"):
        qnb.example("epilepsy")


def test_a_wrong_source_names_its_cause(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match="Did you mean 'PD_NOPD'"):
        qnb.load("pd_nopd")
    with pytest.raises(FileNotFoundError, match=r"parts\.csv"):
        qnb.load("parts.csv")
    with pytest.raises(ValueError, match="target cannot be used with a named"):
        qnb.load("iris", target="species")
    (tmp_path / "wine").mkdir()
    with pytest.raises(ValueError, match="Write './wine'"):
        qnb.load("wine")


def test_published_figures_show_no_photograph(real_data, monkeypatch):
    data = qnb.load("discharge_images")
    assert for_display(data) is data
    monkeypatch.setenv("QNB_PUBLISH", "1")
    assert for_display(data).synthetic and for_display(data).paths is None


@pytest.mark.parametrize("name", ["~draft.csv", "./~/draft.csv"])
def test_a_tilde_that_names_no_home_is_part_of_a_files_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~").mkdir()
    (tmp_path / name).write_text("a,b\n1,2\n3,4\n")
    assert list(qnb.load(name).X.a) == [1, 3]
