"""Submits, replaces and cancels jobs to keep the wanted number of workers, and explains why any are missing."""

import asyncio
import itertools
import logging
import time
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from distributed import Scheduler

from hepdeck_backends.adapters.backend import JobBackend, JobReport
from hepdeck_backends.state.launch import Job, WorkerLaunch, worker_name
from hepdeck_backends.supervisor import sizing
from hepdeck_model.clusters import JobStatus
from hepdeck_model.errors import ClusterError

logger = logging.getLogger(__name__)

_MAX_FAILED_STARTS = 3
_BACK_OFF = 3
_STEADY_POLL = 30
_RETIRE_TIMEOUT = 20
_MIN_GRACE_SECONDS = 10
# This keeps a tick short, so that a large cluster's first jobs are watched while the rest are submitted.
_SUBMITS_PER_TICK = 20
_VANISHED = JobReport("ended", "it vanished from the queue")


@dataclass
class _TrackedJob:
    id: str
    workers: tuple[int, ...]
    report: JobReport
    was_ready: bool = False
    last_complete: float = 0.0
    """When the job last had all its workers connected, or was not yet expected to."""


class JobPool:
    def __init__(self, backend: JobBackend[Any], launch: WorkerLaunch, scheduler: Scheduler) -> None:
        self._backend = backend
        self._launch = launch
        self._scheduler = scheduler
        self._names = (f"job-{number}" for number in itertools.count(1))
        self._live: dict[str, _TrackedJob] = {}
        self._ended: deque[JobStatus] = deque(maxlen=20)
        self._last_query = 0.0
        self._query_fault: str | None = None
        self._failed_starts = 0
        self._last_failure: JobStatus | None = None
        self._not_before = 0.0

    @property
    def given_up(self) -> bool:
        return self._failed_starts >= _MAX_FAILED_STARTS

    def try_again(self) -> None:
        self._failed_starts, self._last_failure, self._not_before = 0, None, 0.0

    def note_ready(self, ready: set[str]) -> None:
        """Mark the jobs that have a ready worker. The end of such a job does not count as a failed start."""
        for job in self._live.values():
            if not job.was_ready and ready.intersection(map(worker_name, job.workers)):
                job.was_ready = True
                self._last_query = 0.0
                self.try_again()

    async def tick(self, wanted: int, ready: set[str]) -> None:
        """Bring the jobs in line with `wanted`. Called every second, with the names of the ready workers."""
        self.note_ready(ready)
        all_ready = all(ready.issuperset(map(worker_name, job.workers)) for job in self._live.values())
        if self._live and time.monotonic() - self._last_query >= (
            _STEADY_POLL if all_ready else self._backend.poll_seconds
        ):
            await self._query()
        await self._retire_lost_workers()

        live = [sizing.LiveJob(name, job.workers, job.report.state == "running") for name, job in self._live.items()]
        backend = self._backend
        change = sizing.resize(live, wanted, backend.workers_per_job, fixed_hosts=backend.has_fixed_hosts)
        if change.retire:
            await self._shrink(change)
        if not change.submit and len(ready) >= wanted:
            self.try_again()
        for workers in change.submit[:_SUBMITS_PER_TICK]:
            if not self._is_backing_off():
                await self._submit(Job(next(self._names), workers, self._launch))

    async def _retire_lost_workers(self) -> None:
        """Free the numbers of workers that their job has outlived, as on a node that is cut off, for new jobs."""
        grace = max(_MIN_GRACE_SECONDS, 10 * self._backend.poll_seconds)
        for name, job in list(self._live.items()):
            if job.report.state in ("queued", "held") and not self._addresses(job.workers):
                job.was_ready = False  # the job was evicted, and will start afresh
            lost = tuple(number for number in job.workers if not self._addresses([number]))
            if not (lost and job.was_ready):
                job.last_complete = time.monotonic()
            elif time.monotonic() - job.last_complete > grace:
                logger.info("%s has lost %s.", name, ", ".join(map(worker_name, lost)))
                await self._shrink(sizing.Change(cancel=(name,) if lost == job.workers else (), retire=lost))

    def _is_backing_off(self) -> bool:
        return self.given_up or time.monotonic() < self._not_before

    async def _submit(self, job: Job) -> None:
        try:
            job_id = await self._backend.submit(job)
        except ClusterError as error:
            self._fail([JobStatus(name=job.name, state="ended", workers=len(job.workers), reason=str(error))])
        else:
            logger.info("Submitted %s as %s.", job.name, job_id)
            self._live[job.name] = _TrackedJob(job_id, job.workers, JobReport("queued"))

    async def _query(self) -> None:
        self._last_query = time.monotonic()
        try:
            reports = await self._backend.query([job.id for job in self._live.values()])
        except ClusterError as error:  # the jobs keep their last known state
            self._query_fault = f"The jobs' state is unknown. {error}"
            return
        self._query_fault = None
        for job in self._live.values():
            job.report = reports.get(job.id, _VANISHED)
        ended = {name: self._live.pop(name) for name, job in list(self._live.items()) if job.report.state == "ended"}
        failures = []
        for name, job in ended.items():
            if job.was_ready:
                self._note_end(_status(name, job))
            else:
                failures.append(_status(name, job, self._backend.files.log_tail(name, 8) or None))
        if failures:
            self._fail(failures)
        # Remove the ended jobs' workers now: replacements take their names, and Dask refuses a name that it still
        # knows.
        for address in self._addresses(number for job in ended.values() for number in job.workers):
            await self._scheduler.remove_worker(address, stimulus_id="job-ended", close=False)
        await self._cancel([job.id for job in ended.values()])  # lets the backend forget them

    def _note_end(self, status: JobStatus) -> None:
        logger.info("%s", _describe_end(status))
        self._ended.append(status)

    def _fail(self, failures: list[JobStatus]) -> None:
        """Record failed starts, and back off. Jobs that fail together count as one failure."""
        for failure in failures:
            self._note_end(failure)
        self._last_failure = failures[-1]
        if time.monotonic() >= self._not_before:
            self._failed_starts += 1
            self._not_before = time.monotonic() + _BACK_OFF * 2 ** (self._failed_starts - 1)

    async def _shrink(self, change: sizing.Change) -> None:
        if addresses := self._addresses(change.retire):
            # Retiring moves the workers' results to those that stay. What cannot be moved is computed again.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._scheduler.retire_workers(addresses, close_workers=True), _RETIRE_TIMEOUT)
        for address in self._addresses(change.retire):
            await self._scheduler.remove_worker(address, stimulus_id="scaled-down", expected=True)
        if await self._cancel([self._live[name].id for name in change.cancel]):
            for name in change.cancel:
                del self._live[name]
        for name, job in self._live.items():
            if name not in change.cancel:
                job.workers = tuple(number for number in job.workers if number not in change.retire)

    async def _cancel(self, ids: list[str]) -> bool:
        try:
            if ids:
                await self._backend.cancel(ids)
        except ClusterError as error:
            logger.warning("Cannot cancel jobs: %s", error)
            return False
        return True

    def _addresses(self, numbers: Iterable[int]) -> list[str]:
        aliases = self._scheduler.aliases
        return [aliases[name] for name in map(worker_name, numbers) if name in aliases]

    def status(self, wanted: int) -> dict[str, Any]:
        """Return the jobs' fields of a ClusterStatus."""
        jobs = [_status(name, job) for name, job in self._live.items()]
        workers: Counter[str] = Counter()
        for job in jobs:
            workers[job.state] += job.workers
        expected = workers.total() if self._is_backing_off() else wanted
        return {
            "message": "\n".join(self._explanations(jobs)) or None,
            "failed": self.given_up,
            "queued": workers["queued"] + workers["held"],
            "running": workers["running"],
            "attainable": max(0, min(wanted, expected - workers["held"])),
            "jobs": [*jobs, *self._ended],
        }

    def _explanations(self, jobs: list[JobStatus]) -> Iterable[str]:
        waits = Counter(
            (job.state, job.reason) for job in jobs if job.state == "held" or (job.state == "queued" and job.reason)
        )
        for (state, reason), count in sorted(waits.items(), key=lambda wait: wait[0][0])[:5]:
            yield f"{count} job{'s are' if count > 1 else ' is'} {state}: {reason or 'no reason is given'}"
        if self._query_fault:
            yield self._query_fault
        if self._last_failure:
            yield _describe_end(self._last_failure)
        if self.given_up:
            yield f"Gave up after {_MAX_FAILED_STARTS} failed starts. Scale the cluster to try again."


def _status(name: str, job: _TrackedJob, log_tail: str | None = None) -> JobStatus:
    report = job.report
    return JobStatus(
        name=name,
        id=job.id,
        state=report.state,
        workers=len(job.workers),
        reason=report.reason,
        node=report.node,
        exit_code=report.exit_code,
        log_tail=log_tail,
    )


def _describe_end(job: JobStatus) -> str:
    if job.id is None:
        return f"{job.name} was rejected: {job.reason}"
    code = "" if job.exit_code is None else f" with exit code {job.exit_code}"
    reason = f": {job.reason}" if job.reason else "."
    log = f"\n{job.log_tail}" if job.log_tail else ""
    return f"{job.name} ({job.id}) ended{code}{reason}{log}"
