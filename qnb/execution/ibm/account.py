"""The connection to IBM, and the devices that it has given."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from qiskit.providers import BackendV2
from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime import Batch, IBMBackend, QiskitRuntimeService
from qiskit_ibm_runtime.accounts import AccountNotFoundError
from qiskit_ibm_runtime.exceptions import IBMError
from urllib3 import Retry

from ..transpiling import Device
from .devices import fake_backend

# A service has one active instance, which every lookup switches and a submission is sent to. So a
# lookup in one thread could redirect another thread's job.
SERVICE_LOCK = threading.RLock()


class InstanceMap(NamedTuple):
    """The CRN of the instance that a service bills for each device. It holds no credentials."""

    default: str | None
    by_device: dict[str, str]

    @classmethod
    def from_service(cls, service: QiskitRuntimeService) -> InstanceMap:
        """Read the map with no request. Without a default, a device's first instance is used."""
        groups = reversed(service._backend_instance_groups)
        by_device = {name: group["crn"] for group in groups for name, _ in group["backends"]}
        return cls(service.active_account().get("instance"), by_device)

    def get_instance(self, device: str) -> str | None:
        return self.by_device.get(device, self.default)


@dataclass
class Submission:
    """One attempt to submit a job. While ``request_started`` is False, IBM cannot have the job."""

    request_started: bool = False


class Account:
    """All that can hold a token. Copies of a backend share it, and pickles leave it out.

    An unpickled account connects with the saved account. If the original was given a service,
    ``expected_instances`` holds that service's instances, and any other is an error.
    """

    def __init__(
        self,
        service: QiskitRuntimeService | None = None,
        least_busy: str | None = None,
        calibration_id: str | None = None,
        expected_instances: InstanceMap | None = None,
    ) -> None:
        self._service = service
        self._least_busy = least_busy
        self.calibration_id = calibration_id
        self._expected_instances = expected_instances
        self._is_service_given = service is not None
        self._devices: dict[str, Device] = {}
        self._online: dict[str, bool] = {}
        self.backends: dict[str, BackendV2] = {}
        self.batch: Batch | None = None

    @classmethod
    def from_device(cls, device: IBMBackend, batch: Batch | None) -> Account:
        """Return the account of ``device``, with that object's instance and calibration."""
        account = cls(device.service, calibration_id=device.calibration_id)
        account.backends[device.name] = device
        account.batch = batch
        return account

    def __reduce__(self) -> tuple:
        expected = self._expected_instances
        if self._is_service_given:
            expected = InstanceMap.from_service(self.service)
            for name, device in list(self.backends.items()):
                expected.by_device[name] = device._instance
        return Account, (None, self._least_busy, self.calibration_id, expected)

    def __deepcopy__(self, memo: dict) -> Account:
        return self

    @property
    def service(self) -> QiskitRuntimeService:
        """The service that was given, or else the saved account's."""
        if self._service is None:
            try:
                self._service = QiskitRuntimeService()
            except AccountNotFoundError:
                raise RuntimeError(
                    "IBM's devices need IBM Quantum credentials, and there are none. Save them "
                    "once with QiskitRuntimeService.save_account(token=..., instance=...), or set "
                    "QISKIT_IBM_TOKEN and QISKIT_IBM_INSTANCE."
                ) from None
        return self._service

    def backend(self, name: str) -> BackendV2:
        """The runtime's object for a device, or for a snapshot in local mode."""
        if name.startswith("fake_"):
            return fake_backend(name)
        if name not in self.backends:
            self._check_saved_account(name)
            with SERVICE_LOCK:
                self.backends[name] = self.service.backend(name, calibration_id=self.calibration_id)
        return self.backends[name]

    def _check_saved_account(self, device: str) -> None:
        """Raise ValueError if the saved account would not bill the expected instance."""
        if self._expected_instances is None:
            return
        expected = self._expected_instances.get_instance(device)
        actual = InstanceMap.from_service(self.service).get_instance(device)
        is_retired = actual is None and expected in self.list_instances()
        if actual != expected and not is_retired:
            raise ValueError(
                f"This backend was pickled with a service whose instance for {device} is "
                f"{expected}, but the saved account's is {actual}. A pickle or a worker has no "
                "token, and connects with the saved account. Save an account with that instance, "
                "set QISKIT_IBM_TOKEN and QISKIT_IBM_INSTANCE, or create the backend again with "
                "service=."
            )

    def device(self, name: str) -> Device:
        """That device's gates, and the circuits that were transpiled for them."""
        if name not in self._devices:
            self._devices[name] = Device(name, self.backend(name).target)
        return self._devices[name]

    def least_busy(self, qubits: int, earlier: str | None) -> str:
        """The least busy device, chosen once, so that a job runs where it was priced.

        An ``earlier`` job's device comes first. Neither is kept once it is paused or offline.
        """
        for name in earlier, self._least_busy:
            if name and self._is_online(name) and self.backend(name).num_qubits >= qubits:
                return name
        with SERVICE_LOCK:
            chosen = self.service.least_busy(qubits, operational=True, status_msg="active")
        self._check_saved_account(chosen.name)
        self.backends.setdefault(chosen.name, chosen)
        self._online[chosen.name] = True
        self._least_busy = chosen.name
        return chosen.name

    def forget_statuses(self) -> None:
        """Ask again whether a device is online, before it is next chosen."""
        self._online.clear()

    def _is_online(self, name: str) -> bool:
        if name not in self._online:
            try:
                status = self.backend(name).status()  # A paused device is still operational.
                self._online[name] = status.operational and status.status_msg == "active"
            except QiskitBackendNotFoundError:
                self._online[name] = False
        return self._online[name]

    def instance_of(self, device: str) -> str | None:
        """The instance that a device's object belongs to, unless the device is not on offer."""
        try:
            return self.backend(device)._instance
        except QiskitBackendNotFoundError:
            return None

    def list_instances(self) -> list[str]:
        """Return the CRN of each instance that the account can access."""
        return [instance["crn"] for instance in self.service.instances()]

    def resolve_destination(self, device: str, batch: Batch | None) -> str:
        """Return the instance that a job would be sent to. Raise ValueError unless ``device``'s.

        Outside a batch, the runtime's ``Sampler`` passes on only the device's name, and the service
        looks that name up again.
        """
        expected = self.instance_of(device)
        try:
            with SERVICE_LOCK:
                actual = (batch or self.service.backend(device))._instance
        except QiskitBackendNotFoundError:  # The runtime also raises this for a failed request.
            actual = InstanceMap.from_service(self.service).get_instance(device)
        if actual is None or actual != expected:
            raise ValueError(
                f"No job was submitted. This {device} belongs to the instance {expected}, but its "
                f"service resolves the name {device!r} to {actual or 'no instance'}, and the "
                "runtime's Sampler submits by name. Get the device from "
                f"QiskitRuntimeService(instance={expected!r})."
            )
        return actual

    def is_at_usage_limit(self, instance: str) -> bool:
        """Return True if IBM reports that ``instance`` runs no more jobs, and False if unknown."""
        try:
            usage = self.service._get_api_client(instance).cloud_usage()
        except IBMError:
            return False
        return bool(usage.get("usage_limit_reached"))

    @contextmanager
    def submit_once(self, instance: str | None, submission: Submission) -> Iterator[None]:
        """Disable the runtime's retries of a POST to ``instance``, and update ``submission``.

        A gateway can fail after it has passed the job on, so each repeat may be another paid job.
        urllib3's own rule repeats a POST only if it could not connect.
        """
        client = self.service._get_api_client(instance)
        adapter = client._session.get_adapter(client._session.base_url)
        with SERVICE_LOCK:
            default_retry, program_run = adapter.max_retries, client.program_run

            def start_request(**arguments: Any) -> dict:
                submission.request_started = True
                return program_run(**arguments)

            client.program_run = start_request
            adapter.max_retries = Retry(
                total=default_retry.total,
                other=0,
                backoff_factor=default_retry.backoff_factor,
                status_forcelist=default_retry.status_forcelist,
            )
            try:
                yield
            finally:
                adapter.max_retries, client.program_run = default_retry, program_run
