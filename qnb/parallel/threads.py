"""The one rule for threads: BLAS gets one, and qnb's own tiles and searches share the cores.

BLAS's threads spin while they wait for each other, so on a busy machine they take ten times as
long as one. Python's threads sleep.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

LEAST_SECONDS = 0.002  # Less work does not repay waking a thread.
# How many threads `in_threads` may use, or 0 outside `one_blas_thread`.
_allowed = ContextVar("allowed", default=0)
_cores = cache(cpu_count)


@cache
def _blas() -> ThreadpoolController:
    """The linear-algebra libraries. Finding them takes milliseconds."""
    import scipy.linalg  # noqa: F401  It has a BLAS of its own, which must be loaded to be found.

    return ThreadpoolController().select(user_api="blas")


@cache
def _pool() -> ThreadPoolExecutor:
    """Threads that are kept, since new ones also need fresh pages of memory."""
    return ThreadPoolExecutor(_cores())


def _thread_counts() -> dict[str, int]:
    return {library.filepath: library.num_threads for library in _blas().lib_controllers}


def _limited(counts: dict[str, int]) -> AbstractContextManager:
    """One thread for each BLAS. Any that is at 1 already may be another thread's to restore."""
    threaded = [path for path, count in counts.items() if count > 1]
    return _blas().select(filepath=threaded).limit(limits=1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hand BLAS's threads to ``in_threads`` for a block or, as a decorator, for a function.

    So a limit that the user, joblib or Dask has put on BLAS holds for qnb's threads too.
    """
    if _allowed.get():
        yield
        return
    counts = _thread_counts()
    # The highest, since Aer brings a BLAS that never has more than one.
    token = _allowed.set(min(_cores(), max(counts.values(), default=_cores())))
    try:
        with _limited(counts):
            yield
    finally:
        _allowed.reset(token)


def share_of_cores(cores: int) -> dict[str, str]:
    """The variables that keep another process to these cores, in code that is not qnb's too."""
    threads = os.environ.get("OMP_NUM_THREADS", str(cores))  # BLAS obeys this one as well.
    return {"LOKY_MAX_CPU_COUNT": str(cores), "OMP_NUM_THREADS": threads}


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, seconds: float = math.inf
) -> list[Result]:
    """Each item's result, for a function whose time goes on work that releases Python's lock.

    ``seconds`` is a rough estimate of the whole work, if that may be too little to share.
    """
    items = list(items)
    if len(items) < 2 or seconds < LEAST_SECONDS or _allowed.get() == 1:
        return list(map(function, items))
    waiting = enumerate(items)
    results: dict[int, Result] = {}

    def work() -> None:
        _allowed.set(1)
        with _limited(_thread_counts()):  # Some builds of BLAS keep a limit for each thread.
            for number, item in waiting:
                results[number] = function(item)

    # This thread works too, so it waits for no other that a busy machine has yet to start. Each
    # gets a copy of the context, which also holds NumPy's `errstate`.
    with one_blas_thread():
        count = min(_allowed.get(), len(items))
        others = [_pool().submit(copy_context().run, work) for _ in range(count - 1)]
        try:
            copy_context().run(work)
        finally:
            list(waiting)  # After an error or Ctrl-C, the others take no more.
            for other in others:
                if not other.cancel():
                    other.result()
    return [results[number] for number in range(len(items))]
