"""Where files are, and other settings. Nothing else reads or names a ``QNB_*`` variable."""

import os
from pathlib import Path

import platformdirs

# The files that come with qnb are inside an installed package, or beside a checkout's.
_PACKAGE = Path(__file__).resolve().parent
_SHIPPED = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent
SHIPPED_DATA = _SHIPPED / "data"
SHIPPED_NOTEBOOKS = _SHIPPED / "notebooks"


def expanded(path: str | os.PathLike[str]) -> Path:
    """A user's path, with any leading ``~`` expanded.

    ``Path.expanduser`` would take ./~ for the home folder, and raises on a name such as ~draft.
    """
    return Path(os.path.expanduser(path))  # noqa: PTH111


def data_folder() -> Path:
    """Where downloaded data is kept."""
    return expanded(os.environ.get("QNB_DATA") or platformdirs.user_cache_path("qnb"))


def job_record() -> Path:
    """The file that records hardware jobs."""
    path = os.environ.get("QNB_JOBS") or platformdirs.user_data_path("qnb") / "jobs.sqlite"
    return expanded(path).absolute()


def run_budget() -> tuple[str, float] | None:
    """The id under which a run's device time is added up, and the seconds that it may spend."""
    seconds = os.environ.get("QNB_QPU_SECONDS")
    return (os.environ.get("QNB_BUDGET", "shell"), float(seconds)) if seconds else None


def repeat() -> int:
    """The number of a deliberate repeat, which gets hardware counts of its own."""
    return int(os.environ.get("QNB_REPEAT") or 0)


def scheduler() -> str | None:
    """The address of the Dask scheduler that takes parallel work."""
    return os.environ.get("QNB_SCHEDULER") or None


def figure_format() -> str | None:
    """The vector format in which figures are also drawn."""
    return os.environ.get("QNB_FIGURES") or None


def publishing() -> bool:
    """Whether the figures will be published, and so must show no downloaded photograph."""
    return bool(os.environ.get("QNB_PUBLISH"))


def for_run(
    budget: str, figures: str, qpu_seconds: float | None, repeat: int | None, scheduler: str | None
) -> dict[str, str]:
    """The variables that hand a new run's options to its notebooks."""
    variables = {
        "QNB_BUDGET": budget,
        "QNB_JOBS": job_record(),
        "QNB_FIGURES": figures,
        "QNB_QPU_SECONDS": qpu_seconds,
        "QNB_REPEAT": repeat,
        "QNB_SCHEDULER": scheduler,
    }
    return {name: str(value) for name, value in variables.items() if value is not None}
