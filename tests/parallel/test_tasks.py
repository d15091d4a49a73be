"""`spread` here, and on a real `dask scheduler` with two `dask worker` processes on loopback."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import distributed.utils
import numpy as np
import pandas as pd
import pytest

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.candidates import candidates
from qnb.analysis.comparison import compare
from qnb.parallel.dask_backend import connect
from qnb.parallel.tasks import spread
from qnb.simulator import gram

# The `dask` command. It would otherwise find its own address by asking for a route to the internet.
DASK = """
import distributed.utils
distributed.utils._get_ip = lambda *_, **__: "127.0.0.1"
from dask.__main__ import main
main()
"""
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def started(folder, workers):
    processes, file = [], folder / "scheduler.json"

    def start(*arguments):
        command = [sys.executable, "-c", DASK, *map(str, arguments), *LOOPBACK]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distributed.utils, "_get_ip", lambda *_, **__: "127.0.0.1")
        try:
            start("scheduler", "--port", 0, "--scheduler-file", file)
            while not (file.exists() and file.read_text().endswith("}")):
                assert processes[0].poll() is None, "the scheduler did not start"
                time.sleep(0.05)
            address = json.loads(file.read_text())["address"]
            patch.setenv(
                "QNB_SCHEDULER", address
            )  # The workers inherit it, as from a user's shell.
            for _ in range(workers):
                start("worker", address, "--nthreads", 1, "--no-nanny")
            with connect(address) as client:
                client.wait_for_workers(workers, timeout=60)
                yield SimpleNamespace(client=client, scheduler=processes[0], workers=processes[1:])
        finally:
            connect.cache_clear()
            for process in processes:
                process.kill()
                process.wait()


def midway(client, since):
    """Whether both workers are busy, and some tasks have finished since the time given."""
    return all(client.processing().values()) and len(client.get_task_stream(start=since)) >= 4


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_results_come_in_order(n_jobs):
    assert list(spread(pow, [(k, 2) for k in range(6)], n_jobs=n_jobs)) == [0, 1, 4, 9, 16, 25]
    assert list(spread(pow, [], n_jobs=n_jobs)) == []


def test_progress_stays_out_of_piped_output(capsys):
    assert list(spread(abs, [(-1,), (-2,)], progress="Sweep")) == [1, 2]
    out, err = capsys.readouterr()
    assert "Sweep" in err and not out


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.slow
def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(tmp_path, monkeypatch):
    checked = audit(qnb.load("iris_2"))
    models = {k: m for k, m in candidates(checked).items() if k in ("entangled kernel", "RBF SVM")}
    angles = np.random.default_rng(0).random((150, 3))
    kernel = qnb.QuantumKernel(qnb.feature_map("z_zz", 3))
    monkeypatch.setattr(gram, "TILE_ROWS", 40)
    local_gram, local = kernel.evaluate(angles), compare(models, checked, repeats=8)

    def slow_sum(array, k):
        time.sleep(0.2)
        return os.getpid(), array.sum() + k

    def nested(k):
        return set(spread(os.getpid, [(), (), ()])) == {os.getpid()}

    with started(tmp_path, workers=2) as cluster:
        pids = [worker.pid for worker in cluster.workers]
        with distributed.get_task_stream(cluster.client) as tiles:
            np.testing.assert_array_equal(kernel.evaluate(angles), local_gram)
        assert tiles.data
        assert all(spread(nested, [(k,) for k in range(4)]))
        with pytest.raises(ZeroDivisionError):
            list(spread(divmod, [(1, 1), (1, 0), (2, 1)]))

        # Arguments large enough for Dask to warn of them, and for joblib to scatter them.
        large = np.ones(1_500_000)
        sums = list(spread(slow_sum, [(large, k) for k in range(6)]))
        assert [total for _, total in sums] == [large.sum() + k for k in range(6)]
        assert {pid for pid, _ in sums} == set(pids)

        with ThreadPoolExecutor() as threads:
            since = time.time()
            running = threads.submit(compare, models, checked, repeats=8)
            while not midway(cluster.client, since):
                assert not running.done(), "the comparison ended before a worker could be killed"
            cluster.workers[0].kill()
            assert not running.done()
            pd.testing.assert_frame_equal(
                running.result(120).scores, local.scores, check_exact=True
            )
        assert len(cluster.client.nthreads()) == 1


def test_a_lost_scheduler_is_an_error_and_not_a_wait(tmp_path):
    with started(tmp_path, workers=1) as cluster, pytest.raises(OSError, match="Dask"):
        for _ in spread(time.sleep, [(0.3,)] * 20):
            cluster.scheduler.kill()


def test_a_task_that_the_scheduler_gives_up_on_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    with started(tmp_path, workers=1), pytest.raises(OSError, match="Dask"):
        list(spread(os._exit, [(1,), (1,)]))
