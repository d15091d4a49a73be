import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import qiskit_aer  # noqa: F401  Its own BLAS has one thread, which must not count as a limit.
from qiskit.quantum_info import Statevector
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

import qnb
from qnb.models.alignment import alignment_function
from qnb.parallel import threads
from qnb.parallel.threads import in_threads, one_blas_thread
from qnb.simulator import gradients, gram, statevector


def blas_threads(_=None):
    pools = [pool for pool in threadpool_info() if pool.get("threading_layer") != "disabled"]
    return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}


def threads_used():
    def name(_):
        time.sleep(0.02)
        return threading.get_ident()

    return len(set(in_threads(name, range(6))))


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 3)
    threads._blas.cache_clear()
    threads._pool.cache_clear()
    threads._blas()  # Loads every BLAS, so that the limit reaches it.
    with threadpool_limits(3, "blas"):
        yield


def test_blas_lends_its_threads_and_gets_them_back_even_after_an_error():
    with pytest.raises(ZeroDivisionError), one_blas_thread():
        assert blas_threads() == {1} and threads_used() == 3
        assert in_threads(blas_threads, range(3)) == [{1}] * 3
        in_threads(lambda x: 1 / x, range(3))
    assert blas_threads() == {3}


@pytest.mark.parametrize("limit", [1, 2])
def test_the_users_limit_holds(limit):
    with threadpool_limits(limit, "blas"):
        assert threads_used() == limit


def test_a_thread_starts_no_more_and_keeps_the_callers_error_state():
    with np.errstate(divide="ignore"):
        found = in_threads(lambda _: (threads_used(), np.geterr()["divide"]), range(2))
    assert found == [(1, "ignore")] * 2


def test_a_call_that_outlasts_another_threads_leaves_no_limit():
    entered, first_left = threading.Event(), threading.Event()

    @one_blas_thread()
    def second():
        entered.set()
        first_left.wait()

    with ThreadPoolExecutor() as pool:
        with one_blas_thread():
            pool.submit(second)
            entered.wait()
        first_left.set()
    assert blas_threads() == {3}


@pytest.mark.parametrize("width", [2, 5, 11])
def test_tiles_on_threads_give_qiskits_kernel_and_the_slope_of_its_alignment(monkeypatch, width):
    for module in statevector, gradients:
        monkeypatch.setattr(module, "TILE", 3 * 2**width)
    for module in threads, gram:
        monkeypatch.setattr(module, "LEAST_SECONDS", 0)
    monkeypatch.setattr(gram, "STRIP_ROWS", 3)
    rng, circuit = np.random.default_rng(0), qnb.feature_map("y_zz", width, entanglement="linear")
    X, step = rng.uniform(0, 0.2, (2, 8, width))
    states = np.array([Statevector(circuit.assign_parameters(row)).data for row in X])
    expected = abs(states.conj() @ states.T) ** 2
    np.testing.assert_allclose(qnb.QuantumKernel(circuit).evaluate(X), expected, atol=1e-12)

    alignment = alignment_function(circuit, [0, 1] * 4)
    rise = alignment(X + 1e-6 * step)[0] - alignment(X - 1e-6 * step)[0]
    assert np.vdot(alignment(X)[1], step) == pytest.approx(rise / 2e-6, abs=1e-6)


@pytest.mark.parametrize("model", [qnb.QuantumSVC(), qnb.VariationalClassifier(max_iter=2)])
def test_blas_has_one_thread_wherever_a_model_simulates(monkeypatch, model):
    seen, table = set(), statevector.Diagonal.table

    def spy(*arguments):
        seen.update(library.num_threads for library in threads._blas().lib_controllers)
        return table(*arguments)

    monkeypatch.setattr(statevector.Diagonal, "table", spy)
    X = np.random.default_rng(0).random((20, 3))
    model.fit(X[:12], [0, 1] * 6).predict(X[12:])
    assert seen == {1} and blas_threads() == {3}


def test_a_call_leaves_another_thread_free_to_limit_blas():
    OpenBLASController.clear_controlling_thread()  # The fixture's own limit has taken control.
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for pool in first, second:  # The first thread lives on while the second calls.
            assert pool.submit(one_blas_thread()(blas_threads)).result() == {1}
