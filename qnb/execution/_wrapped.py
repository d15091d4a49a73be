"""A Qiskit ``BackendV2`` or sampler that is not an IBM device."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.primitives import BasePrimitiveJob, BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2, JobV1

from ..memory import tiles
from ..simulator.frozen import Frozen, freeze
from .backend import Backend, Circuit
from .ideal import Faded, Ideal
from .sampled import MAX_LOCAL_SHOTS, Counts, Sampled, counts_of, device_of, pubs
from .transpiling import Device, columns_kept

# Apart from IBM's devices, these packages define only simulators and samplers that wrap a backend.
QISKIT_PACKAGES = ("qiskit", "qiskit_aer", "qiskit_ibm_runtime")

type Job = JobV1 | BasePrimitiveJob


class Wrapped(Sampled):
    """A Qiskit backend or sampler, which is treated as paid unless it is a known simulator.

    Nothing runs on a paid one for tuning, and each call is as few jobs as ``max_circuits`` allows.
    """

    def __init__(
        self, runner: BackendV2 | BaseSamplerV2, *, layout: Sequence[int] | None = None
    ) -> None:
        self._backend = device_of(runner)
        self._run_options: dict[str, object] = {}
        has_foreign_backend = self._backend is not None and not _is_defined_by_qiskit(self._backend)
        if has_foreign_backend and _is_defined_by_qiskit(runner):
            # Qiskit's sampler would parse per-shot memory as hexadecimal, and take missing memory
            # for zeros. Bypass it, and read the backend's own counts.
            self._run_options = getattr(runner.options, "run_options", None) or {}
            runner = self._backend
        self.runner = runner
        self.name = getattr(runner, "name", type(runner).__name__)
        self.noisy = type(runner) is not StatevectorSampler  # Any other might have noise.
        self.is_paid = not _is_defined_by_qiskit(runner)
        self.seeded = not self.is_paid
        self.prefers_single_call = self.is_paid
        if self._backend is not None:
            self.num_qubits = self._backend.target.num_qubits or None
        self.device: Device | None = None  # Where not every qubit reaches every other.
        if self._backend is not None and self._backend.target.build_coupling_map() is not None:
            self.device = Device(self._backend.name, self._backend.target, layout)
        elif layout is not None:
            raise ValueError(f"A layout needs a coupling map, and {self.name} has none.")

    @property
    def max_search_width(self) -> float:
        # Without a coupling map, the errors of any added qubits are unknown.
        return super().max_search_width if self.device and not self.device.layout else 0

    def as_run(self, circuit: Circuit) -> QuantumCircuit:
        measured = freeze(circuit).measured
        if self.device:
            return self.device.transpile(measured).copy()
        self.check_width(measured)
        if self._backend is None:
            return measured.plain.copy()
        return transpile(measured.plain, self._backend, optimization_level=0)

    def rehearsal(self, circuit: Frozen) -> Backend:
        if self.device:
            return Faded(self.device.survival(self.as_run(circuit.overlap)))
        options = getattr(self._backend, "options", None)
        if self.is_paid or getattr(options, "noise_model", None) is None:
            return Ideal()
        row = np.full(len(circuit.columns), 0.5)
        mixed_overlap = 0.5**circuit.circuit.num_qubits
        self_overlap = self.pair_overlaps(circuit, row, row, rng=0)[0]
        return Faded(max(self_overlap - mixed_overlap, 0) / (1 - mixed_overlap))

    def _counts(
        self, circuit: Frozen, values: np.ndarray, shots: int, rng: np.random.Generator
    ) -> Iterable[Counts]:
        transpiled = self.as_run(circuit)
        batch_size = len(values) if self.is_paid else MAX_LOCAL_SHOTS // shots
        if isinstance(self.runner, BackendV2):
            batch_size = min(batch_size, self.runner.max_circuits or batch_size)
        batches = [values[rows] for rows in tiles(len(values), batch_size)]
        jobs: Iterable[Job] = (
            self._submit_job(transpiled, circuit, batch, shots, rng) for batch in batches
        )
        if self.is_paid:  # Submit every job before waiting, so that they queue together.
            jobs = list(jobs)
        for batch, job in zip(batches, jobs, strict=True):
            yield from self._read_counts(job, len(batch))

    def _submit_job(
        self,
        transpiled: QuantumCircuit,
        circuit: Frozen,
        values: np.ndarray,
        shots: int,
        rng: np.random.Generator,
    ) -> Job:
        if not isinstance(self.runner, BackendV2):
            return self.runner.run(pubs(transpiled, circuit, values), shots=shots)
        options = {**self._run_options, "shots": shots}
        if self.seeded:
            options["seed_simulator"] = int(rng.integers(2**31))
        bindings = values[:, columns_kept(transpiled, circuit)]
        return self.runner.run([transpiled.assign_parameters(row) for row in bindings], **options)

    def _read_counts(self, job: Job, circuit_count: int) -> Iterator[Counts]:
        result = job.result()
        if not isinstance(self.runner, BackendV2):
            yield from counts_of(result)
            return
        for index in range(circuit_count):
            counts = result.get_counts(index)
            if not sum(counts.values()):
                raise RuntimeError(
                    f"{self.name} returned no shots for circuit {index} of job {job.job_id()}."
                )
            yield {int(bits.replace(" ", ""), 2): count for bits, count in counts.items()}


def _is_defined_by_qiskit(runner: BackendV2 | BaseSamplerV2) -> bool:
    """Return True if the exact class is in ``QISKIT_PACKAGES``. A subclass may run anywhere."""
    return type(runner).__module__.partition(".")[0] in QISKIT_PACKAGES
