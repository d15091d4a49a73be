"""Fixtures that every test can use."""

import os

import pytest

from qnb.data import cache

SETTINGS = [
    "QNB_BUDGET",
    "QNB_FIGURES",
    "QNB_PUBLISH",
    "QNB_QPU_SECONDS",
    "QNB_REPEAT",
    "QNB_SCHEDULER",
]


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data. A test that asks for it skips where QNB_DATA lacks any file."""
    folder = cache.folder()
    paths = cache.manifest("")["path"]
    if not os.environ.get("QNB_DATA") or not all((folder / path).is_file() for path in paths):
        stop = pytest.fail if os.environ.get("QNB_REQUIRE_DATA") else pytest.skip
        stop("needs the real data: set QNB_DATA to a folder that `qnb fetch` has filled")
    return folder


@pytest.fixture
def no_data(monkeypatch, tmp_path):
    """An empty cache, so that every downloadable set is a stand-in."""
    monkeypatch.setenv("QNB_DATA", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """Keep the user's settings and job record from every test, and from wider fixtures too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QNB_JOBS", str(tmp_path_factory.mktemp("jobs") / "jobs"))
        for name in SETTINGS:
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def own_job_record(monkeypatch, tmp_path_factory):
    """Start each test with an empty job record."""
    monkeypatch.setenv("QNB_JOBS", str(tmp_path_factory.mktemp("jobs") / "jobs"))
