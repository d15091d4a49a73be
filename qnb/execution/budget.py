"""What a job costs, and how much of it the user has allowed."""

import json
import math
import uuid
from collections import Counter
from typing import NamedTuple

from qiskit import QuantumCircuit

from .. import settings
from ..memory import tiles
from ..refusals import Number, Whole, check
from .ibm.record import JobRecord

# IBM's limits on one job.
MAX_EXECUTIONS = 10_000_000  # Circuits × shots.
MAX_SECONDS = 3 * 3600
MAX_INSTRUCTIONS = 26_800_000  # Of the control system, on any one qubit, over all the circuits.

# The control system's instructions for each gate, from IBM's guide to job limits.
INSTRUCTIONS = {"barrier": 0, "rz": 1, "delay": 1, "sx": 2, "x": 2, "measure": 10, "reset": 17}
OTHER_GATE = 5
INITIALISATION = 50

OVERHEAD = 2.0  # Seconds for each job.
USUAL_SHOT = 0.00035  # Seconds for a shot on an unknown device,
USUAL_DELAY = 0.00025  # and those of them that pass between shots.


class BudgetError(RuntimeError):
    """A job was not submitted, because no budget covers it."""


class Twirling(NamedTuple):
    """The sampler's two options that share a circuit's shots among its randomizations."""

    num_randomizations: int | None = None
    shots_per_randomization: int | None = None

    def runs(self, shots: int) -> tuple[int, int]:
        """The randomizations, and the shots of each, by the rule in IBM's ``TwirlingOptions``."""
        if self.shots_per_randomization:
            each = self.shots_per_randomization
        elif self.num_randomizations:
            each = math.ceil(shots / self.num_randomizations)
        else:
            each = max(64, math.ceil(shots / 32))
        return self.num_randomizations or math.ceil(shots / each), each


class Tariff(NamedTuple):
    """What one circuit costs on one device, by IBM's rule: an overhead a job, and a time a shot.

    Attributes:
        shot: The seconds of the circuit, and of the device's delay between shots.
        copies: How many rows of values share each circuit.
        reset: The seconds to reset the qubits before a shot.
        instructions: The control system's instructions on the circuit's busiest qubit.
        twirling: If it is on. It rounds the shots up, and loads each circuit many times.
    """

    shot: float = USUAL_SHOT
    copies: int = 1
    reset: float = 0.0
    instructions: int = 0
    twirling: Twirling | None = None

    @classmethod
    def from_json(cls, text: str) -> Tariff:
        """The tariff that ``json.dumps`` wrote."""
        tariff = cls(*json.loads(text))
        return tariff._replace(twirling=tariff.twirling and Twirling(*tariff.twirling))

    def circuits(self, rows: int) -> int:
        return math.ceil(rows / self.copies)

    def shots(self, asked: int) -> int:
        """The shots that a circuit really gets."""
        return math.prod(self.twirling.runs(asked)) if self.twirling else asked

    def job_seconds(self, rows: int, shots: int) -> float:
        """The estimate for one job."""
        return OVERHEAD + self.shot * self.circuits(rows) * self.shots(shots)

    def job_budget(self, rows: int, shots: int) -> int:
        """The budget that one job needs, in the whole seconds that IBM's cap takes.

        A job that reaches its cap is cancelled and still charged, and IBM calls its rule an
        approximation. So we add the resets, a fifth more, and the overhead of one more sub-job.
        """
        resets = self.reset * self.circuits(rows) * self.shots(shots)
        return math.ceil(1.2 * (self.job_seconds(rows, shots) + resets) + OVERHEAD)

    def fits(self, rows: int, shots: int) -> bool:
        """Whether one job of this many rows is within IBM's limits, with time to spare."""
        randomizations = self.twirling.runs(shots)[0] if self.twirling else 1
        return (
            self.circuits(rows) * self.shots(shots) <= MAX_EXECUTIONS
            and self.circuits(rows) * randomizations * self.instructions <= MAX_INSTRUCTIONS
            and self.job_seconds(rows, shots) <= 0.8 * MAX_SECONDS
        )

    def jobs_needed(self, rows: int, shots: int) -> int:
        """The least power of two of equal jobs that fit."""
        count = 1
        while count < rows and not self.fits(math.ceil(rows / count), shots):
            count *= 2
        return count

    def job_sizes(self, rows: int, shots: int) -> list[int]:
        """The rows of each job of a call."""
        batch = max(1, rows if self.copies > 1 else MAX_EXECUTIONS // self.shots(shots))
        sizes = []
        for start in range(0, rows, batch):
            size = min(batch, rows - start)
            jobs = equal_parts(size, self.jobs_needed(size, shots))
            sizes += [job.stop - job.start for job in jobs]
        return sizes

    def call(self, rows: int, shots: int) -> float:
        """The estimate for all the jobs that these rows take."""
        return sum(self.job_seconds(size, shots) for size in self.job_sizes(rows, shots))

    def budget(self, rows: int, shots: int) -> int:
        """The budget that all those jobs need."""
        return sum(self.job_budget(size, shots) for size in self.job_sizes(rows, shots))


def side_by_side(tariffs: list[Tariff]) -> Tariff:
    """The tariff of circuits that run at once, on different qubits."""
    return Tariff(
        shot=max(tariff.shot for tariff in tariffs),
        copies=len(tariffs),
        reset=max(tariff.reset for tariff in tariffs),
        instructions=max(tariff.instructions for tariff in tariffs),
    )


def equal_parts(rows: int, count: int) -> list[slice]:
    """Rows cut into about ``count`` jobs. The cuts decide the jobs' keys, so they never change."""
    return tiles(rows, math.ceil(rows / count))


def instructions(transpiled: QuantumCircuit) -> int:
    """The control system's instructions on a circuit's busiest qubit."""
    counts: Counter = Counter()
    for gate in transpiled.data:
        for qubit in gate.qubits:
            counts[qubit] += INSTRUCTIONS.get(gate.name, OTHER_GATE)
    return INITIALISATION + max(counts.values(), default=0)


def estimate_seconds(circuits: int, shots: int = 4096) -> float:
    """IBM's rough rule for a typical device: 2 s a job, and 0.35 ms for each shot."""
    circuits = check("circuits", circuits, Whole(0))
    shots = check("shots", shots, Whole(1))
    return Tariff().call(circuits, shots)


class Budget:
    """An allowance of device seconds. Copies share it, since spending is kept in the record.

    The allowance of a whole run, in ``QNB_QPU_SECONDS``, holds as well.
    """

    def __init__(self, seconds: float | None) -> None:
        check("qpu_seconds", seconds, Number(0), None)
        self.seconds = seconds
        self.id = uuid.uuid4().hex

    @property
    def run_id(self) -> str | None:
        run = settings.run_budget()
        return run[0] if run else None

    @property
    def allowances(self) -> dict[str, float]:
        """The seconds of each budget that holds, by its id."""
        allowances = {} if self.seconds is None else {self.id: self.seconds}
        if run := settings.run_budget():
            run_id, seconds = run
            allowances[run_id] = seconds
        return allowances

    def left(self, record: JobRecord) -> float:
        """What the tightest allowance has left, if every unsettled job runs up to its cap."""
        allowances = self.allowances.items()
        return min((seconds - record.committed(name) for name, seconds in allowances), default=0)

    def may_cover(self, record: JobRecord, needed: int) -> bool:
        """Whether this much could be left once the unsettled jobs have given back their caps."""
        allowances = self.allowances.items()
        return all(needed <= seconds - record.settled_seconds(name) for name, seconds in allowances)

    def caps(self, record: JobRecord, needs: list[int]) -> list[int] | None:
        """The seconds at which IBM is to stop each job of a call, or None if too few are left.

        A high cap saves a slow job, and a low one leaves room for other calls beside this one.
        A call takes twice what it needs or a third of what is left, whichever is more.
        """
        left = self.left(record)
        if sum(needs) > left:
            return None
        reserved = min(left, max(2 * sum(needs), left / 3))
        return [math.floor(need * reserved / sum(needs)) for need in needs]

    def refusal(self, record: JobRecord, name: str, work: str, needed: int) -> BudgetError:
        """Why the backend of this name may not do this work."""
        need = (
            f"This step was not submitted. {name} would run {work}. With headroom, it needs a "
            f"budget of {needed:,} seconds"
        )
        if not self.allowances:
            return BudgetError(
                f"{need}, and there is no budget. Give one with `qnb run --qpu-seconds N` or "
                f"`qnb.backend({name!r}, qpu_seconds=N)`."
            )
        left, tightest = min(
            (seconds - record.committed(budget), budget)
            for budget, seconds in self.allowances.items()
        )
        left = math.floor(10 * max(left, 0)) / 10  # Rounded up, it could seem to be enough.
        message = (
            f"{need}, but {left:,.1f} of the budget's {self.allowances[tightest]:,g} "
            "seconds are left. Finished jobs are kept, and a larger budget will not pay for them "
            "again."
        )
        if held := record.committed(tightest) - record.settled_seconds(tightest):
            message += f" {held:,.1f} seconds are held for jobs whose usage IBM has yet to report."
        return BudgetError(message)
