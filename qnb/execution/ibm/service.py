"""A job's life at IBM, and the record's account of it.

Each job has a tag of its own, which finds it even if its id never came back. Its status is one of:

    submitting   Recorded, and perhaps sent.       It becomes submitted, failed (refused) or lost.
    submitted    IBM has it.                       It becomes done, failed, cancelled or lost.
    done         Its counts are in the record.
    failed, cancelled                              The same call submits another job.
    lost         IBM shows no job, or no result.   The same call looks once more before it does so.

Whatever its status, a job is *unsettled* until IBM reports its final usage. Until then it holds
its whole cap of the budget, unless IBM was asked and has never had it.
"""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from qiskit.primitives import PrimitiveResult
from qiskit_ibm_runtime import RuntimeJobV2
from qiskit_ibm_runtime.decoders.result_decoder import ResultDecoder
from qiskit_ibm_runtime.exceptions import IBMError, IBMNotAuthorizedError, RuntimeJobNotFound

from ..sampled import Counts
from .account import SERVICE_LOCK, Account, Submission
from .record import Job, JobInputs, JobRecord

RATE_WAITS = (5, 15, 20, 25, 30, 30)  # Seconds between tries. IBM takes five jobs a minute.
# Seconds before each look for a job whose submission got no answer. IBM's list of jobs can lag.
ARRIVAL_WAITS = (0, 2, 8, 20)
# Seconds before each retry of a failed poll: ten minutes in all.
POLL_RETRY_DELAYS = (1, 4, 10, 15, 30, *[60] * 9)
POLLS_PER_USAGE_CHECK = 60  # One poll a second.
RAN_TOO_LONG = "error 1305"
# Of duplicates, the one to keep is the furthest on its way to a result.
_PROGRESS = {"DONE": 3, "RUNNING": 2, "QUEUED": 1, "INITIALIZING": 1}
# What follows an Authorization header's scheme, or is as long as one of IBM's API keys.
_TOKEN = re.compile(r"(?:(?<=bearer )|(?<=apikey ))[^\s'\"<]+|[\w-]{40,}", re.IGNORECASE)

# A job's counts from its result, or None if the result lacks any of its rows.
type Reader = Callable[[Job, PrimitiveResult], list[Counts] | None]


class JobError(RuntimeError):
    """A job was refused, failed, was cancelled, or could not be reached."""


class Tracker:
    """Takes jobs from one status to the next. It never waits in a queue with the record locked."""

    def __init__(self, record: JobRecord, account: Account) -> None:
        self.record = record
        self.account = account

    def submit(self, job: Job, inputs: JobInputs, send: Callable[[], RuntimeJobV2]) -> None:
        """Record a job and send it.

        It is sent again only if IBM says "too many requests", and then shows no such job.
        """
        rate_waits = iter(RATE_WAITS)
        self.record.add(job, inputs)
        while True:
            submission = Submission()
            try:
                with self.account.submit_once(job.instance, submission):
                    job_id = send().job_id()
                break
            except Exception as error:
                status = _http_status(error)
                if not submission.request_started and status != 429:
                    raise self._record_failure(job, error, "A job was not submitted") from None
                refused = 400 <= status < 500 and status != 408  # That one is a timeout.
                wait = next(rate_waits, 0) if status == 429 else 0
                arrived = self._arrived(job, (0, wait) if refused else ARRIVAL_WAITS)
                if arrived:
                    return
                absent = refused and arrived is not None
                if not (absent and wait):
                    raise self._not_taken(job, error, absent) from None
        self.record.update(job.tag, status="submitted", job_id=job_id)
        self._arrived(job, (0,))  # It may have arrived twice.

    def recover(self, key: str, read: Reader) -> Job | None:
        """The job with this key that is done or may yet be, once any in doubt is looked for."""
        attempts = self.record.attempts(key)
        if not attempts:
            return None
        job = attempts[0]
        if job.status in ("submitting", "lost"):
            with self.record.lock(), self._reaching(job):
                handles = self._look_for(job)
                if job.job_id and handles and handles[0].in_final_state():
                    self._conclude(job.tag, handles, read)
                elif not handles:
                    self._not_found(job)
            job = self.record.get(job.tag)
        return job if job.status in ("submitted", "done") else None

    def collect(self, key: str, read: Reader) -> list[Counts]:
        """Wait for the end of the job with this key, and give its counts or raise its fault."""
        job = self.record.attempts(key)[0]
        while job.status == "submitted":
            with self._reaching(job):
                handle = self._advance_with_retries(job.tag, read)
                status = _poll_status(handle) if handle else None
            if handle and status == "QUEUED":
                self._check_usage_limit(job, job.instance or handle.instance)
            job = self.record.get(job.tag)
        if job.counts is None:
            raise JobError(
                f"Job {job.job_id} {job.status}: {job.cause} The same call will submit it anew."
            )
        rows = json.loads(job.counts)
        return [{int(outcome): count for outcome, count in row.items()} for row in rows]

    def _check_usage_limit(self, job: Job, instance: str) -> None:
        """Raise JobError if the queued ``job`` cannot run until ``instance`` gets more time."""
        if self.account.is_at_usage_limit(instance):
            raise JobError(
                f"Job {job.job_id} is queued, and will not run while the instance {instance} is at "
                "its usage limit. It stays in IBM's queue and in the job record. Repeat the call "
                "once the instance has time, or cancel the job."
            )

    def settle(self, jobs: list[Job]) -> bool:
        """Bring these jobs' seconds up to date, and say whether any is still queued or running."""
        running = False
        for job in jobs:
            # A job keeps its hold on the budget until IBM can be asked.
            with self.record.lock(), suppress(Exception):
                if handles := self._look_for(job):
                    running |= not handles[0].in_final_state()
                    self._charge(job.tag, handles)
                else:
                    self._not_found(job)
        return running

    def least_cap(self, key: str) -> int:
        """Twice the highest cap that a job with this key has run into, or 0."""
        stopped = [job for job in self.record.attempts(key) if RAN_TOO_LONG in (job.cause or "")]
        return 2 * max((job.max_execution_time for job in stopped), default=0)

    @contextmanager
    def _reaching(self, job: Job) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise JobError(
                f"Could not reach job {job.job_id or job.tag}: {_in_words(error)} It is in the job "
                "record, and the same call will look for it again. To give it up and pay for "
                "another, set `repeat`."
            ) from None

    def _look_for(self, job: Job) -> list[RuntimeJobV2]:
        """IBM's jobs for a line of the record. One that was never confirmed gets time to show."""
        unconfirmed = self.record.get(job.tag).status == "submitting"
        for wait in ARRIVAL_WAITS if unconfirmed else (0,):
            time.sleep(wait)
            if handles := self._locate(job.tag):
                return handles
        return []

    def _arrived(self, job: Job, waits: tuple[int, ...]) -> bool | None:
        """Whether IBM shows a job that was just sent, or None if the last look fails."""
        for wait in waits:
            time.sleep(wait)
            try:
                arrived = bool(self._locate(job.tag))
            except Exception:
                arrived = None
            if arrived:
                break
        return arrived

    def _not_taken(self, job: Job, error: Exception, absent: bool) -> JobError:
        if absent:
            return self._record_failure(job, error, "IBM did not take a job")
        cause = _in_words(error)
        self.record.update(job.tag, seconds=0, cause=cause)  # It may yet arrive.
        return JobError(
            f"A job was not confirmed: {cause} The same call will look for it at IBM, and "
            "send only what is not there."
        )

    def _record_failure(self, job: Job, error: Exception, summary: str) -> JobError:
        """Record that IBM does not have ``job``, and return the error to raise."""
        cause = _in_words(error)
        self.record.update(job.tag, status="failed", seconds=0, settled=True, cause=cause)
        return JobError(
            f"{summary}: {cause} It costs nothing. Those already sent are kept, and "
            "the same call will send only the rest."
        )

    def _not_found(self, job: Job) -> None:
        if job.job_id:  # IBM will never report its usage, so the estimate stands.
            self.record.update(job.tag, settled=True)
        else:  # It stays unsettled, so that it is charged if it should still turn up.
            self.record.update(job.tag, status="lost", seconds=0, cause="It never arrived.")

    def _advance_with_retries(self, tag: str, read: Reader) -> RuntimeJobV2 | None:
        """Call ``_advance``, and retry an API error other than 401 and 403."""
        for delay in POLL_RETRY_DELAYS:
            try:
                return self._advance(tag, read)
            except IBMError as error:
                if _http_status(error) in (401, 403):
                    raise
            time.sleep(delay)
        return self._advance(tag, read)

    def _advance(self, tag: str, read: Reader) -> RuntimeJobV2 | None:
        """Record a submitted job's end, or else give the handle to wait on."""
        with self.record.lock():
            job = self.record.get(tag)
            if job.status != "submitted":  # Another process has seen it end.
                return None
            handles = self._locate(tag)
            if not handles:
                self.record.update(tag, status="lost", cause="It was deleted at IBM.")
                self._not_found(job)
            elif handles[0].in_final_state():
                self._conclude(tag, handles, read)
            else:
                return handles[0]
        return None

    def _locate(self, tag: str) -> list[RuntimeJobV2]:
        """IBM's jobs with this tag. The first is kept and recorded, and the rest are cancelled."""
        job = self.record.get(tag)
        with SERVICE_LOCK:
            handles = self._search(job)
        if not handles:
            return []
        handles.sort(
            key=lambda handle: (_PROGRESS.get(_status(handle), 0), handle.job_id() == job.job_id),
            reverse=True,
        )
        kept, *duplicates = handles
        if job.status == "submitted" or not job.job_id or not kept.in_final_state():
            self.record.update(
                tag, status="submitted", job_id=kept.job_id(), cause=None, settled=False
            )
        for duplicate in duplicates:
            with suppress(IBMError):  # It may just have ended. If not, the next look tries again.
                if not duplicate.in_final_state():
                    duplicate.cancel()
        return handles

    def _search(self, job: Job) -> list[RuntimeJobV2]:
        """By tag and by id in the job's own instance, and then by tag in the others."""
        service = self.account.service
        if job.instance and job.instance not in self.account.list_instances():
            raise ValueError(f"This account has no access to its instance, {job.instance}")
        home = job.instance or self.account.instance_of(job.device)
        found = service.jobs(limit=None, job_tags=[job.tag], instance=home) if home else []
        if job.job_id and job.job_id not in [handle.job_id() for handle in found]:
            with suppress(RuntimeJobNotFound):  # The list may lag, or the tags be edited.
                found.append(service.job(job.job_id))
        if found:
            return found
        for instance in self.account.list_instances():
            if instance == home:
                continue
            try:
                found += service.jobs(limit=None, job_tags=[job.tag], instance=instance)
            except IBMError as error:
                # An instance that is closed to us is passed over, unless it could be the job's.
                if home is None or _http_status(error) not in (401, 403):
                    raise
        return found

    def _conclude(self, tag: str, handles: list[RuntimeJobV2], read: Reader) -> None:
        """Store the counts of a job that has ended, or else why it has none."""
        kept, *duplicates = handles
        if not kept.done():
            status = "cancelled" if kept.cancelled() else "failed"
            self.record.update(tag, status=status, cause=_cause(kept))
        elif (counts := _counts(self.record.get(tag), kept, read)) is None:
            self.record.update(tag, status="lost", cause="It finished, but IBM has no result.")
        else:
            ids = ", ".join(duplicate.job_id() for duplicate in duplicates)
            note = f"Its seconds include those of its duplicates: {ids}." if ids else None
            text = json.dumps(counts, separators=(",", ":"))
            self.record.update(tag, status="done", counts=text, cause=note)
        with suppress(IBMError):
            self._charge(tag, handles)

    def _charge(self, tag: str, handles: list[RuntimeJobV2]) -> None:
        """Store the usage of a job and its duplicates. Until it is final, it can only rise."""
        usages = [handle.metrics().get("usage", {}) for handle in handles]
        reported = [usage.get("qpu_charge_time_seconds") for usage in usages]
        used = sum(seconds or 0 for seconds in reported)
        final = all(usage.get("status", "pending") != "pending" for usage in usages)
        if not final or reported[0] is None:
            used = max(used, self.record.get(tag).seconds)
        self.record.update(tag, seconds=used, settled=final)


def _status(handle: RuntimeJobV2) -> str:
    """The runtime raises if a failed job has no result to explain it, but keeps its status."""
    with suppress(IBMError):
        return handle.status()
    return handle.status()


def _poll_status(handle: RuntimeJobV2) -> str | None:
    """Poll until the job ends, at most POLLS_PER_USAGE_CHECK times. Return None if a poll fails."""
    for _ in range(POLLS_PER_USAGE_CHECK):
        time.sleep(1)
        try:
            status = handle.status()
        except IBMError:
            return None
        if status in handle.JOB_FINAL_STATES:
            break
    return status


def _counts(job: Job, handle: RuntimeJobV2, read: Reader) -> list[Counts] | None:
    """A finished job's counts, or None if IBM has no whole result for it."""
    try:
        result = handle.result()
    except IBMError as error:
        if _http_status(error) == 404:
            return None
        raise
    except TypeError, ValueError:
        # The runtime cannot decode an empty document. Any other is kept for one that can.
        if handle.result(decoder=ResultDecoder):
            raise
        return None
    return read(job, result) if result else None


def _cause(handle: RuntimeJobV2) -> str:
    """Why a job failed or was cancelled."""
    # The runtime has no public way to a cancelled job's reason.
    if handle._reason_code == 1305:
        return (
            f"It ran into its max_execution_time ({RAN_TOO_LONG}), and IBM charges for that "
            "time. The next attempt gets at least twice as long."
        )
    return handle.error_message() or handle._reason or "IBM gave no cause."


def _http_status(error: BaseException | None) -> int:
    """The status of the HTTP answer behind one of the runtime's errors, or -1."""
    while error is not None:
        if isinstance(error, IBMNotAuthorizedError):
            return 401
        if hasattr(error, "status_code"):
            return error.status_code
        error = error.__context__
    return -1


def _in_words(error: Exception) -> str:
    """An error's text, without any token that it quotes. For that reason it is never chained."""
    text = error.message if isinstance(error, IBMError) else str(error) or type(error).__name__
    return f"{_TOKEN.sub('…', text).rstrip('.')}."
