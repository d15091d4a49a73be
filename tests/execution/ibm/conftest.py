import socket
import time

import pytest

from qnb.execution import budget
from qnb.execution.ibm import account
from tests.execution.ibm.stand_in import SERVICES


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """No socket, no account, and no waiting: the queue runs whenever the client sleeps."""

    def sleep(seconds):
        for service in list(SERVICES.values()) if seconds else []:
            service.run_queue()

    SERVICES.clear()
    monkeypatch.delenv("QISKIT_IBM_TOKEN", raising=False)
    monkeypatch.setenv("USAGE_DATA_OPT_OUT", "True")  # Or each request reads the whole stack.
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It opened a socket."))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("It resolved a host."))
    monkeypatch.setattr(account, "QiskitRuntimeService", lambda: pytest.fail("It would call IBM."))
    monkeypatch.setattr(time, "sleep", sleep)


@pytest.fixture
def split(monkeypatch):
    """Two circuits of 100 shots fill a job."""
    monkeypatch.setattr(budget, "MAX_EXECUTIONS", 200)
