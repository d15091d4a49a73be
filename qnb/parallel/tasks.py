"""Independent tasks through joblib, on this machine or on a Dask cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from tqdm import tqdm

from .. import settings
from ..refusals import Whole
from .threads import one_blas_thread

PATIENCE = 2.0  # Seconds.
# A task's own tasks stay with it: a worker that waited for others could wait for ever.
_in_task = ContextVar("in_task", default=False)


@one_blas_thread()
def _run[T](function: Callable[..., T], task: tuple) -> T:
    token = _in_task.set(True)
    try:
        return function(*task)
    finally:
        _in_task.reset(token)


def has_workers() -> bool:
    """Whether ``spread``, with no options, would send its tasks out of this thread."""
    return not _in_task.get() and (bool(settings.scheduler()) or effective_n_jobs(None) > 1)


def spread[T](
    function: Callable[..., T],
    tasks: Iterable[tuple],
    *,
    n_jobs: int | None = None,
    progress: str | None = None,
    scheduler: str | None = None,
) -> Iterator[T]:
    """Yield ``function(*task)`` for each task, in order.

    The tasks go to the Dask ``scheduler``, or that at ``QNB_SCHEDULER``, and otherwise to
    ``n_jobs`` joblib workers. ``progress`` labels a progress bar.
    """
    if n_jobs is not None and n_jobs in Whole(-sys.maxsize):  # joblib validates the rest.
        n_jobs = int(n_jobs)
    tasks = list(tasks)
    address = scheduler or settings.scheduler()
    if len(tasks) < 2 or _in_task.get():
        options: dict = {"n_jobs": 1}
    elif address:
        from .dask_backend import Cluster  # Dask is optional.

        options = {"backend": Cluster(address), "batch_size": 1, "pre_dispatch": "all"}
    else:
        options = {"n_jobs": min(effective_n_jobs(n_jobs), len(tasks))}
    pool = Parallel(return_as="generator", **options)
    results = pool(delayed(_run)(function, task) for task in tasks)
    if progress is None:
        return results
    return iter(progress_bar(progress, iterable=results, total=len(tasks), delay=0))


def progress_bar(label: str, delay: float = PATIENCE, **options: Any) -> tqdm:
    """A bar that appears after ``delay`` seconds, unless this is one task among many.

    A notebook shows standard error as a fault, and elsewhere standard output may be a pipe.
    """
    stream = sys.stdout if "ipykernel" in type(sys.stdout).__module__ else sys.stderr
    quiet = _in_task.get()
    return tqdm(
        desc=label, leave=False, file=stream, mininterval=1, delay=delay, disable=quiet, **options
    )
