"""A joblib backend for a Dask cluster, which outlives the loss of a worker.

joblib's own leaves large arguments on a single worker, where they die with it, and never reports
a task that the scheduler has given up on. Here the scheduler keeps each task whole.
"""

from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cache
from typing import Any
from weakref import WeakSet

import dask
from distributed import Client, Future, KilledWorker
from joblib import ParallelBackendBase


@cache
def connect(address: str) -> Client:
    """This process's one connection to a scheduler."""
    return Client(address, set_as_default=False)


class Cluster(ParallelBackendBase):
    """Runs each of joblib's tasks on the scheduler at ``address``."""

    supports_retrieve_callback = True

    def __init__(self, address: str) -> None:
        super().__init__(nesting_level=0)
        if connect(address).status != "running":
            connect.cache_clear()
        self.client, self.futures = connect(address), WeakSet[Future]()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return 2  # With one, joblib would run the tasks here. The scheduler decides the rest.

    def submit(self, func: Callable, callback: Callable | None = None) -> Future:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            future = self.client.submit(func, pure=False)
        self.futures.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future) -> Any:
        try:
            return future.result()
        except (CancelledError, KilledWorker) as error:
            raise ConnectionError(f"The Dask cluster could not finish a task: {error}") from error

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for future in list(self.futures):
            future.release()
