"""IBM's devices through qiskit-ibm-runtime, with no job lost, repeated or unbudgeted."""

import copy
import json
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.primitives import BaseSamplerV2, PrimitiveResult, SamplerPubLike
from qiskit.providers import BackendV2
from qiskit_ibm_runtime import IBMBackend, QiskitRuntimeService, Sampler

from ... import settings
from ...simulator.frozen import Frozen, freeze
from .. import budget, packing
from ..backend import Backend, Circuit, Generator, table_for
from ..budget import BudgetError, Tariff
from ..sampled import Counts, Sampled, counts_of, pubs
from . import options
from ._inputs import serialize_inputs
from .account import Account
from .devices import SNAPSHOTS, FakeDevice, PackedDevice, fake_backend, rep_delay, tariff_of
from .keys import Call, Part
from .record import Job, JobRecord, Quote
from .service import JobError, Tracker

TYPICAL_DEVICE = "fake_fez"
LOCAL_QUBITS = 8  # Local mode must simulate a packed circuit, so it gets a few copies at a time.
# Seconds between looks at the jobs that hold a budget, and the looks that IBM gets to report usage.
POLL_SECONDS = 5
USAGE_POLLS = 24


class Placement(NamedTuple):
    """A circuit on a device: transpiled once, or for each of its ``layouts`` side by side."""

    device: str
    transpiled: list[QuantumCircuit]
    layouts: list[list[int]]
    tariff: Tariff


class Hardware(Sampled):
    """An IBM device (``ibm_*``), or the runtime's local mode on a snapshot (``runtime:fake_*``).

    ``qpu_seconds`` is the budget, which copies of this object share. A call that the job record
    already holds is answered from there; another ``repeat`` number asks for fresh counts.
    ``copies`` circuits run side by side. ``service`` replaces the saved account's.
    """

    noisy = True
    seeded = False

    def __init__(
        self,
        name: str,
        *,
        qpu_seconds: float | None = None,
        layout: Sequence[int] | None = None,
        twirling: bool = False,
        dynamical_decoupling: bool = False,
        repeat: int | None = None,
        record: str | os.PathLike | None = None,
        service: QiskitRuntimeService | None = None,
        copies: int | str = 1,
    ) -> None:
        packing.check_copies(copies, layout)
        self.name = name
        self.local = name.startswith("runtime:")
        self.copies = copies if isinstance(copies, str) else int(copies)
        self.layouts: list[list[int]] | None = None  # Of the copies, if given and not chosen.
        self.layout = None if layout is None else [int(qubit) for qubit in layout]
        self.budget = budget.Budget(qpu_seconds)
        self.repeat = None if repeat is None else int(repeat)
        self.record = JobRecord(record).path.absolute() if record else None
        self.account = Account(None if self.local else service)
        self.plan_key = ""  # Of the fit that this backend prices a plan for, if any,
        self.quotes: dict[str, Quote] = {}  # and the prices that the device has given it.
        self.options: options.Options = {}
        if twirling:
            self.options["twirling"] = {"enable_gates": True, "enable_measure": True}
        if dynamical_decoupling:
            self.options["dynamical_decoupling"] = {"enable": True}
        if self.local and self._snapshot:
            self.num_qubits = fake_backend(self._snapshot).num_qubits

    @classmethod
    def around(
        cls, device: IBMBackend, runner: BackendV2 | BaseSamplerV2, **given: Any
    ) -> Hardware:
        """The backend for a device that came as an object, with its sampler's options."""
        made = cls(device.name, **given)
        made.account = Account.from_device(device, options.batch_of(runner))
        made.options = options.of(runner) | made.options
        made.default_shots = made.options.pop("default_shots", None) or cls.default_shots
        return made

    @property
    def max_search_width(self) -> float:
        return 0 if self.layout or self.copies not in (1, "auto") else super().max_search_width

    def filled(self) -> Backend:
        twin = copy.copy(self)
        if self.copies == 1 and not self.layout:
            twin.copies = "auto"
        return twin

    def for_plan(self, rows: np.ndarray) -> Backend:
        """A twin whose prices are recorded with its first job, and hold for these rows ever after.

        Otherwise another day's queue or calibration would give another plan, and so new jobs.
        """
        self.account.forget_statuses()
        twin = copy.copy(self)
        call = self._call(circuit="", shots=0)
        twin.plan_key = call.key(rows)
        twin.quotes = {}
        return twin

    def rehearsal(self, circuit: Frozen) -> Backend:
        return self._simulated(1 if self.copies == 1 else "auto").rehearsal(circuit)

    def tariff(self, circuit: Frozen) -> Tariff:
        """The price by a snapshot, else the record, else the device, else IBM's rough rule."""
        if self._snapshot:
            usual = self._simulated(self.copies).tariff(circuit)
            return options.applied(self.options, usual, rep_delay(fake_backend(self._snapshot)))
        if quote := self._recorded_quote(circuit):
            return Tariff.from_json(quote.tariff)
        if not self.budget.allowances:  # Without a budget, nothing connects.
            return options.applied(self.options, Tariff(), budget.USUAL_DELAY)
        placement = self._placement(circuit)
        if self.plan_key:
            name = self._name_in_record(circuit.measured)
            tariff = json.dumps(placement.tariff)
            self.quotes[name] = Quote(self.plan_key, name, placement.device, tariff)
        return placement.tariff

    def as_run(self, circuit: Circuit) -> QuantumCircuit:
        placement = self._placement(circuit)
        if placement.layouts:
            return packing.together(placement.transpiled)
        return placement.transpiled[0].copy()

    def places(self, circuit: Circuit) -> list[list[int]]:
        """The qubits of each copy. There are none if the circuit runs alone."""
        return self._placement(circuit).layouts

    def crosstalk(
        self, circuit: Circuit, values: ArrayLike | None = None, *, shots: int = 4096
    ) -> pd.DataFrame:
        """One row's outcomes on three layouts, alone and with the chip full: four small jobs."""
        circuit, row = freeze(circuit), table_for(circuit, values)[:1]
        layouts = packing.require_packed(self.places(circuit))

        def outcomes(chosen: list[list[int]]) -> list[np.ndarray]:
            twin = copy.copy(self)
            twin.layouts = chosen
            found = twin.probabilities(circuit, row.repeat(len(chosen), axis=0), shots=shots)
            (row_of_copy,) = packing.assign_rows(rows=len(chosen), copies=len(chosen))
            return list(found[row_of_copy])

        alone = [outcomes([layout])[0] for layout in layouts[: packing.CHECKED_LAYOUTS]]
        return packing.crosstalk_table(layouts, alone, outcomes(layouts)[: len(alone)], shots)

    @property
    def _snapshot(self) -> str | None:
        name = self.name.removeprefix("runtime:").replace("ibm_", "fake_")
        return name if name in SNAPSHOTS else None

    def _simulated(self, copies: int | str) -> Backend:
        # A snapshot, not today's calibration: tuning must end the same way after a restart.
        name = self._snapshot or TYPICAL_DEVICE
        return FakeDevice(name) if copies == 1 else PackedDevice(name, copies=copies)

    @property
    def _packed(self) -> bool:
        return bool(self.layouts) or self.copies != 1

    def _name_in_record(self, circuit: Frozen) -> str:
        """Packed, a circuit has other qubits than alone, and so another name."""
        return f"{circuit.key}:{self.layouts or self.copies}" if self._packed else circuit.key

    def _recorded_quote(self, circuit: Frozen) -> Quote | None:
        if not self.plan_key:
            return None
        return JobRecord(self.record).quote(self.plan_key, self._name_in_record(circuit.measured))

    def _call(self, circuit: str, shots: int) -> Call:
        return Call(
            circuit=circuit,
            shots=shots,
            backend=self.name,
            options=self.options,
            layout=self.layout,
            repeat=settings.repeat() if self.repeat is None else self.repeat,
            calibration_id=self.account.calibration_id,
        )

    def _placement(self, circuit: Circuit, earlier: Job | None = None) -> Placement:
        """The circuit on the device and qubits of an earlier job, by default today's last."""
        circuit = freeze(circuit).measured
        width = circuit.circuit.num_qubits
        earlier = earlier or JobRecord(self.record).recent(self._name_in_record(circuit), self.name)
        name = self.name.removeprefix("runtime:")
        if name == "ibm_least_busy":
            priced = self._recorded_quote(circuit) or earlier
            name = self.account.least_busy(width, priced.device if priced else None)
        device = self.account.device(name)
        used = json.loads(earlier.layout) if earlier and earlier.device == name else None

        layouts = (self.layouts or device.layouts(width, self.copies)) if self._packed else []
        if layouts:
            if used and isinstance(used[0], list) and all(map(device.is_path, used)):
                layouts = used
            transpiled = [device.on_path(circuit, layout) for layout in layouts]
        else:
            transpiled = [device.transpile(circuit, self.layout)]
            if used and not (self.layout or self._packed) and _qubits(transpiled[0]) != used:
                transpiled = [device.transpile(circuit, used)]

        delay = rep_delay(self.account.backend(name))
        usual = budget.side_by_side([tariff_of(one, device, delay) for one in transpiled])
        return Placement(name, transpiled, layouts, options.applied(self.options, usual, delay))

    def _counts(
        self, circuit: Frozen, values: np.ndarray, shots: int, rng: Generator
    ) -> Iterator[Counts]:
        self.account.forget_statuses()
        tracker = Tracker(JobRecord(self.record), self.account)
        parts = self._parts(tracker.record, circuit, values, shots)
        distinct = list({part.key: part for part in parts}.values())
        if all(tracker.record.is_done(part.key) for part in distinct):
            self._settle(tracker, distinct)
        elif self.local:
            with tracker.record.lock():
                self._run_locally(tracker.record, circuit, distinct, shots)
        else:
            self._submit_missing(tracker, circuit, distinct, shots)
        for part in parts:
            yield from tracker.collect(part.key, partial(_read, circuit, part))

    def _parts(
        self, record: JobRecord, circuit: Frozen, values: np.ndarray, shots: int
    ) -> list[Part]:
        """The key and the rows of each job of a call."""
        worst = Tariff(shot=0.02, instructions=50 * (1 + circuit.portable.size()))
        worst = options.applied(self.options, worst, usual_delay=0)
        batch = budget.MAX_EXECUTIONS // worst.shots(shots)
        if not batch:
            raise ValueError(f"A job takes at most {budget.MAX_EXECUTIONS:,} shots, not {shots:,}.")
        if self._packed:
            batch = len(values)

        @cache
        def tariff() -> Tariff:
            may_connect = self.local or self.budget.allowances
            return self._placement(circuit).tariff if may_connect else self.tariff(circuit)

        call = self._call(self._name_in_record(circuit), shots)
        batches = [values[start : start + batch] for start in range(0, len(values), batch)]
        return [part for rows in batches for part in call.parts(rows, record, tariff, worst)]

    def _run_locally(
        self, record: JobRecord, circuit: Frozen, parts: list[Part], shots: int
    ) -> None:
        """Run the parts that the record lacks. A job dies with its process, so none is pending."""
        missing = [part for part in parts if not record.is_done(part.key)]
        if not missing:
            return
        placement = self._placement(circuit)
        charged = self.budget.seconds is not None
        needed = sum(placement.tariff.job_budget(len(part.values), shots) for part in missing)
        if charged and needed > self.budget.left(record):
            raise self._refusal(record, placement.tariff, missing, shots, needed)
        for part in missing:
            sampler = self._sampler(placement)
            sampler.options.simulator.seed_simulator = int(part.key[:7], 16)
            handle = sampler.run(self._pubs(placement, circuit, part), shots=shots)
            job = self._new_job(placement, circuit, part, shots)
            counts = json.dumps(_read(circuit, part, job, handle.result()), separators=(",", ":"))
            job = job._replace(status="done", job_id=handle.job_id(), counts=counts)
            job = job._replace(seconds=job.seconds if charged else 0, run=None, settled=True)
            record.add(job, serialize_inputs(circuit, part))

    def _submit_missing(
        self, tracker: Tracker, circuit: Frozen, parts: list[Part], shots: int
    ) -> None:
        """Submit the parts that have no job, all or none. Wait if other jobs hold the budget."""
        record = tracker.record
        idle_polls = 0
        while True:
            with record.lock():
                running = self._settle(tracker, parts)
                known = {p.key: tracker.recover(p.key, partial(_read, circuit, p)) for p in parts}
                missing = [part for part in parts if known[part.key] is None]
                if not missing:
                    return
                if not self.budget.allowances:  # Refused without a word to IBM.
                    tariff = self.tariff(circuit)
                    needed = sum(self._needs(tracker, tariff, missing, shots))
                    raise self._refusal(record, tariff, missing, shots, needed)

                placement = self._placement(circuit, next(filter(None, known.values()), None))
                needs = self._needs(tracker, placement.tariff, missing, shots)
                if not self.budget.may_cover(record, sum(needs)):
                    raise self._refusal(record, placement.tariff, missing, shots, sum(needs))
                instance = self._select_instance(placement)
                if caps := self.budget.caps(record, needs):
                    for quote in self.quotes.values():
                        record.keep_quote(quote)
                    for part, cap in zip(missing, caps, strict=True):
                        self._submit(tracker, placement, circuit, part, shots, cap, instance)
                    return
                idle_polls = 0 if running else idle_polls + 1
                if idle_polls > USAGE_POLLS:
                    raise self._refusal(record, placement.tariff, missing, shots, sum(needs))
            time.sleep(POLL_SECONDS)

    def _select_instance(self, placement: Placement) -> str:
        """Return the instance to bill. Raise if it is not the device's, or would run no job."""
        instance = self.account.resolve_destination(placement.device, self._sampler(placement).mode)
        if self.account.is_at_usage_limit(instance):
            raise JobError(
                f"No job was submitted: the instance {instance} is at its usage limit, so the job "
                "would stay queued. Repeat the call once it has time, or use another instance."
            )
        return instance

    def _settle(self, tracker: Tracker, parts: list[Part]) -> bool:
        """Update the usage of the budget's, backend's and call's jobs, and say if any runs."""
        if self.local or not self.budget.allowances:
            return False
        names = [*self.budget.allowances, self.name, *(part.key for part in parts)]
        jobs = {job.tag: job for name in names for job in tracker.record.unsettled(name)}
        return tracker.settle(list(jobs.values()))

    def _needs(self, tracker: Tracker, tariff: Tariff, parts: list[Part], shots: int) -> list[int]:
        """The least cap for each part's job, which the user's own cap must allow."""
        needs = []
        for part in parts:
            need = max(tariff.job_budget(len(part.values), shots), tracker.least_cap(part.key))
            needs.append(min(need, budget.MAX_SECONDS))
        if max(needs) > options.own_cap(self.options):
            raise BudgetError(
                f"A job needs up to {max(needs):,} seconds, and IBM would cancel it at the "
                f"max_execution_time of {options.own_cap(self.options):,}. Raise that, or ask for "
                "fewer shots."
            )
        return needs

    def _refusal(
        self, record: JobRecord, tariff: Tariff, parts: list[Part], shots: int, needed: int
    ) -> BudgetError:
        circuits = sum(tariff.circuits(len(part.values)) for part in parts)
        seconds = sum(tariff.job_seconds(len(part.values), shots) for part in parts)
        work = (
            f"{circuits:,} circuits at {tariff.shots(shots):,} shots, an estimated "
            f"{seconds:,.1f} seconds of device time"
        )
        if not (self._snapshot or self.budget.allowances):
            work += " on a typical device (with any budget, the device itself is priced)"
        return self.budget.refusal(record, self.name, work, needed)

    def _submit(
        self,
        tracker: Tracker,
        placement: Placement,
        circuit: Frozen,
        part: Part,
        shots: int,
        cap: int,
        instance: str,
    ) -> None:
        job = self._new_job(placement, circuit, part, shots)
        for attempt in tracker.record.attempts(part.key):
            if attempt.job_id is None:  # If that one should still arrive, it is a duplicate.
                job = job._replace(tag=attempt.tag)
        job = job._replace(
            instance=instance, max_execution_time=min(cap, options.own_cap(self.options))
        )
        sampler = self._sampler(placement)
        sampler.options.max_execution_time = job.max_execution_time
        sampler.options.environment.job_tags = [*sampler.options.environment.job_tags, job.tag]
        work = self._pubs(placement, circuit, part)
        tracker.submit(
            job, serialize_inputs(circuit, part), partial(sampler.run, work, shots=shots)
        )

    def _new_job(self, placement: Placement, circuit: Frozen, part: Part, shots: int) -> Job:
        return Job(
            tag=f"qnb-{uuid.uuid4().hex}",
            key=part.key,
            circuit=self._name_in_record(circuit),
            backend=self.name,
            device=placement.device,
            layout=json.dumps(placement.layouts or _qubits(placement.transpiled[0])),
            circuits=placement.tariff.circuits(len(part.values)),
            shots=shots,
            seconds=placement.tariff.job_seconds(len(part.values), shots),
            budget=self.budget.id,
            run=self.budget.run_id,
            calibration_id=self.account.calibration_id,
        )

    def _sampler(self, placement: Placement) -> Sampler:
        mode = self.account.batch or self.account.backend(placement.device)
        sampler = Sampler(mode, copy.deepcopy(self.options))
        options.batch_of(sampler)  # Inside a session's `with` block, a sampler joins it.
        return sampler

    def _pubs(self, placement: Placement, circuit: Frozen, part: Part) -> list[SamplerPubLike]:
        if not placement.layouts:
            return pubs(placement.transpiled[0], circuit, part.values)
        at_once = len(placement.layouts)
        if self.local:
            at_once = max(1, LOCAL_QUBITS // circuit.circuit.num_qubits)
        return packing.pubs(placement.transpiled, circuit, part.values, at_once)


def _read(circuit: Frozen, part: Part, job: Job, result: PrimitiveResult) -> list[Counts] | None:
    """The counts for each of a part's rows, or None if the result lacks any."""
    rows = len(part.values)
    if sum(pub.data.size for pub in result) < job.circuits:
        return None
    if isinstance(json.loads(job.layout)[0], list):
        return packing.counts_of(result, rows, circuit.circuit.num_clbits)
    return counts_of(result)


def _qubits(transpiled: QuantumCircuit) -> list[int]:
    """The device's qubit for each of the circuit's."""
    if transpiled.layout is None:
        return transpiled.metadata.get("layout") or list(range(transpiled.num_qubits))
    return transpiled.layout.initial_index_layout(filter_ancillas=True)
