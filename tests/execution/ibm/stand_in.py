"""IBM's HTTP API in a folder, under all of qiskit-ibm-runtime's own code, its retries included.

Only urllib3's exchange with the socket is replaced, and only for the stand-in's made-up hosts. The
queue outlives a process. Devices are the runtime's snapshots, and counts have their noise.
"""

import io
import json
import os
import time
import uuid
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qs, urlsplit
from weakref import WeakValueDictionary

import numpy as np
from ibm_quantum_schemas.common.tensor import CompressedTensorModel
from ibm_quantum_schemas.executor.version_2_0 import QuantumProgramResultModel
from qiskit_ibm_runtime import QiskitRuntimeService, qiskit_runtime_service
from qiskit_ibm_runtime.accounts.account import Account
from qiskit_ibm_runtime.api.client import RuntimeClient
from qiskit_ibm_runtime.executor.executor import QUANTUM_PROGRAM_PARAMS_CONVERTERS, Executor
from qiskit_ibm_runtime.fake_provider.executor.broadcast_sample import broadcast_sample
from requests.adapters import HTTPAdapter
from samplomatic.quantum_program import SamplexItem
from urllib3 import HTTPConnectionPool, HTTPResponse
from urllib3.exceptions import ProtocolError

from qnb.execution.ibm.devices import FakeDevice, fake_backend
from qnb.simulator import density

TOKEN = "not-a-real-token-0123456789"
FIRST, SECOND = (f"crn:v1:bluemix:public:quantum-computing:us-east:a/0:{k}::" for k in "ab")
DEVICES = {
    FIRST: {"ibm_one": "fake_manila", "ibm_two": "fake_manila", "ibm_fez": "fake_fez"},
    SECOND: {"ibm_miami": "fake_miami", "ibm_fractional": "fake_fractional"},
}
for _devices in DEVICES.values():
    _devices["ibm_shared"] = "fake_manila"
SNAPSHOTS = DEVICES[FIRST] | DEVICES[SECOND]
ENDINGS = {"ERROR": "Failed", "CANCELLED": "Cancelled"}
SERVICES = WeakValueDictionary()


class Service(QiskitRuntimeService):
    """An account with two instances, and no default unless `instance` is given.

    `faults` maps a job's place in the queue, from 0, to what goes wrong with it. `network` is
    given each request and a function that delivers it, and returns a status and a body. A job uses
    `slowness` times the seconds of IBM's example, or else `seconds`. Its usage stays pending while
    `pending` is set. Jobs end as they arrive, or with `busy` when `run_queue` is called.
    Instances in `at_usage_limit` run no job, and devices in `paused` report that status.
    """

    def __init__(
        self, folder, faults=None, idle="ibm_one", seconds=None, pending=False, instance="auto"
    ):
        self.at_usage_limit, self.paused = set(), set()
        self.folder, self.faults, self.idle = Path(folder), faults or {}, idle
        self.seconds, self.slowness, self.pending = seconds, 1, pending
        self.busy, self.per_minute = False, None
        self.network = lambda request, deliver: deliver()
        host = f"{uuid.uuid4().hex}.invalid"
        SERVICES[host] = self
        about = {"plan": "open", "tags": [], "pricing_type": "free"}
        instances = [{"crn": crn, "name": crn[-3], **about} for crn in DEVICES]
        with (
            mock.patch.object(Account, "list_instances", lambda _: instances),
            mock.patch.object(qiskit_runtime_service, "RuntimeClient", _signed_in),
            mock.patch.object(qiskit_runtime_service, "logger"),
        ):
            resolver = Address(f"http://{host}")
            super().__init__(
                "ibm_quantum_platform", TOKEN, instance=instance, url_resolver=resolver
            )

    def _create_new_cloud_api_client(self, instance):
        """Mock the sign-in of clients that are created later, for another instance, too."""
        client = super()._create_new_cloud_api_client(instance)
        client._session.auth.tm = Tokens()
        return client

    @property
    def queue(self):
        """Every job, oldest first."""
        jobs = (json.loads(path.read_text()) for path in self.folder.glob("*.job"))
        return sorted(jobs, key=lambda job: job["time"])

    @property
    def billed(self):
        return sum(job["seconds"] for job in self.queue)

    def run_queue(self):
        for job in self.queue:
            if job["state"]["status"] == "Queued" and job["instance"] not in self.at_usage_limit:
                self.save(job | job["outcome"])

    def save(self, job):
        draft = self.folder / f"{uuid.uuid4().hex}.draft"
        draft.write_text(json.dumps(job))
        draft.replace(self.folder / f"{job['id']}.job")


class Address(str):
    def __call__(self, *_):
        return str(self)


class Tokens:
    """In place of IBM Cloud's sign-in."""

    def get_token(self):
        return TOKEN


def _signed_in(parameters):
    client = RuntimeClient(parameters)
    client._session.auth.tm = Tokens()
    return client


class Request:
    """One request to the API."""

    def __init__(self, service, method, url, body, headers):
        self.service, self.method, self.body = service, method, body
        self.instance = headers["Service-CRN"]
        self.path = urlsplit(url).path
        self.query = parse_qs(urlsplit(url).query)
        self.submits = (method, self.path) == ("POST", "/jobs")

    def deliver(self):
        """The API's status and body."""
        match self.method, *self.path.strip("/").split("/"):
            case "GET", "backends":
                return 200, {"devices": [self.device(name) for name in DEVICES[self.instance]]}
            case "GET", "backends", name, "configuration":
                snapshot = fake_backend(SNAPSHOTS[name])
                return 200, _file(snapshot, snapshot.conf_filename) | {"backend_name": name}
            case "GET", "backends", name, "properties":
                snapshot = fake_backend(SNAPSHOTS[name])
                return 200, _file(snapshot, snapshot.props_filename)
            case "GET", "backends", name, "status":
                status = "internal" if name in self.service.paused else "active"
                return 200, {"state": True, "status": status}
            case "GET", "instances", "usage":
                return 200, {"usage_limit_reached": self.instance in self.service.at_usage_limit}
            case _, "sessions", *_:
                return 200, {"id": "session", "state": "open", "accepting_jobs": True}
            case "POST", "jobs":
                return self.submit(json.loads(self.body))
            case "GET", "jobs":
                tags = set(self.query.get("tags", []))
                jobs = [_summary(job) for job in self.own_jobs() if tags <= set(job["tags"])]
                start = int(self.query.get("offset", [0])[0])
                end = start + int(self.query["limit"][0])
                return 200, {"jobs": jobs[::-1][start:end], "count": len(jobs)}
            case _, "jobs", job_id, *rest:
                found = [job for job in self.own_jobs() if job["id"] == job_id]
                return self.about(found[0], *rest) if found else (404, "No such job.")
        raise NotImplementedError(self.path)

    def device(self, name):
        return {
            "name": name,
            "status": {"name": "paused" if name in self.service.paused else "online"},
            "qubits": fake_backend(SNAPSHOTS[name]).num_qubits,
            "queue_length": int(name != self.service.idle),
        }

    def own_jobs(self):
        return [job for job in self.service.queue if job["instance"] == self.instance]

    def submit(self, asked):
        service, queue = self.service, self.service.queue
        fault = service.faults.get(len(queue))
        if fault == "refused":
            raise ProtocolError("It never arrived.")
        recent = [job for job in queue if job["time"] > time.time() - 60]
        if service.per_minute and len(recent) >= service.per_minute:
            return 429, "Slow down."
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[Executor._SCHEMA_VERSION]
        program, _ = converter.decoder(converter.model.model_validate(asked["params"]))
        result, seconds = _run(program, SNAPSHOTS[asked["backend"]], asked["params"])
        seconds = seconds * service.slowness if service.seconds is None else service.seconds
        state = {"status": "Completed"}
        if seconds > asked["cost"]:
            seconds = asked["cost"]
            state = {"status": "Cancelled", "reason": "RAN TOO LONG", "reason_code": 1305}
        elif fault in ENDINGS:
            state = {"status": ENDINGS[fault], "reason": "The fridge is warm."}
        if state["status"] != "Completed" or fault == "empty":
            result = ""
        job = {
            "id": uuid.uuid4().hex,
            "time": time.time(),
            "instance": self.instance,
            "backend": asked["backend"],
            "program": {"id": "executor"},
            "tags": asked["tags"],
            "max_execution_time": asked["cost"],
            "gates": [list(item.circuit.count_ops()) for item in program.items],
            "values": [_get_values(item).tolist() for item in program.items],
            "calibration_id": asked.get("calibration_id"),
            "fault": fault,
            "state": {"status": "Queued"},
            "seconds": 0,
            "outcome": {"state": state, "seconds": seconds},
        }
        (service.folder / f"{job['id']}.result").write_text(result)
        is_queued = service.busy or self.instance in service.at_usage_limit
        service.save(job if is_queued else job | job["outcome"])
        if fault == "killed":
            os._exit(9)
        if fault == "no answer":
            raise ProtocolError("It arrived, but the answer did not.")
        return 200, _summary(job)

    def about(self, job, what=None):
        queued = job["state"]["status"] == "Queued"
        if job["fault"] == "disconnected" and "disconnected" in self.service.faults.values():
            raise ProtocolError("No route.")
        if what == "results":
            return 200, (self.service.folder / f"{job['id']}.result").read_text()
        if what == "metrics":
            if queued or self.service.pending:
                return 200, {"usage": {"status": "pending", "qpu_charge_time_seconds": 0}}
            return 200, {"usage": {"status": "complete", "qpu_charge_time_seconds": job["seconds"]}}
        if what == "cancel":
            if not queued:
                return 409, "It has ended."
            self.service.save(job | {"state": {"status": "Cancelled"}})
            return 204, ""
        return 200, _summary(job)


def _summary(job):
    return {name: job[name] for name in ("id", "backend", "program", "tags", "state")}


def _file(snapshot, name):
    return json.loads(Path(snapshot.dirname, name).read_text(encoding="utf-8"))


class Pool(HTTPConnectionPool):
    def _make_request(self, conn, method, url, body=None, headers=None, retries=None, **_):
        request = Request(SERVICES[self.host], method, url, body, headers)
        status, answer = request.service.network(request, request.deliver)
        text = answer if isinstance(answer, str) else json.dumps(answer)
        body = io.BytesIO(text.encode())
        return HTTPResponse(body, status=status, preload_content=False, retries=retries)


def _connection(adapter, request, *arguments, **options):
    host = urlsplit(request.url).hostname
    if host.endswith(".invalid"):
        return Pool(host)
    return _usual_connection(adapter, request, *arguments, **options)


_usual_connection = HTTPAdapter.get_connection_with_tls_context
HTTPAdapter.get_connection_with_tls_context = _connection


def _get_values(item):
    """Return a program item's parameter values, before any twirling."""
    if isinstance(item, SamplexItem):
        return np.asarray(item.samplex_arguments.get("parameter_values", []))
    return item.circuit_arguments


def _run(program, snapshot, params):
    """The job's result as IBM encodes it, and its seconds by IBM's example."""
    rng, device, items, seconds = np.random.default_rng(), fake_backend(snapshot), [], 2.0
    for item in program.items:
        circuit, values, arrays = item.circuit, _get_values(item), {}
        if isinstance(item, SamplexItem):  # Twirling: random gates, and the bit flips to undo.
            item.samplex.finalize()
            arrays = broadcast_sample(item.samplex, item.samplex_arguments, item.shape, rng)
            values = arrays.pop("parameter_values")
        table = np.zeros((1, 0)) if not circuit.parameters else values.reshape(-1, values.shape[-1])
        columns = {parameter: k for k, parameter in enumerate(circuit.parameters)}
        gates = circuit.copy_empty_like()
        for instruction in circuit.data:
            if instruction.name != "delay":  # Decoupling adds delays, and idling is noiseless here.
                gates.append(instruction)
        groups, bit_of = density.analyse(gates, columns, FakeDevice(snapshot), len(columns))
        bits = np.zeros((len(table), program.shots, circuit.num_clbits), bool)
        for group in groups:
            measured = [qubit for qubit in group.qubits if qubit in bit_of]
            chances = group.probabilities(table, measured).T.clip(0)
            outcomes = np.array([rng.choice(len(p), program.shots, p=p / p.sum()) for p in chances])
            for k, qubit in enumerate(measured):
                bits[:, :, bit_of[qubit]] = outcomes >> k & 1
        arrays[circuit.cregs[0].name] = bits.reshape(*item.shape, *bits.shape[1:])
        tensors = {name: CompressedTensorModel.from_numpy(array) for name, array in arrays.items()}
        items.append({"results": tensors, "metadata": {}})
        shot = device.configuration().default_rep_delay + circuit.estimate_duration(device.target)
        if "reset" in device.target:
            shot += device.target["reset"][(0,)].duration
        seconds += shot * program.shots * len(table)
    result = QuantumProgramResultModel(
        data=items,
        metadata={"chunk_timing": []},
        passthrough_data=params["quantum_program"]["passthrough_data"],
        semantic_role=program._semantic_role,
    )
    return result.model_dump_json(), seconds
