"""Decides which jobs to submit, renew and remove to keep the wanted number of workers."""

import asyncio
import itertools
import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from distributed import Scheduler
from distributed.scheduler import WorkerState, heartbeat_interval

from hepdeck_backends.adapters.backend import JobBackend
from hepdeck_backends.state.launch import Job, worker_name
from hepdeck_backends.supervisor.jobs import explanations, sizing
from hepdeck_backends.supervisor.jobs.job_queue import JobQueue, TrackedJob
from hepdeck_model.clusters import JobStatus

logger = logging.getLogger(__name__)

_MAX_FAILED_STARTS = 3
_BACK_OFF = 3
_RETIRE_TIMEOUT = 20
_MIN_GRACE_SECONDS = 10
_CONNECT_SECONDS = 20
# A worker's heartbeat, which tells whether it is running a task, is at most this old.
_HEARTBEAT_SECONDS = 6
_SILENT_SECONDS = 15


class JobPool:
    def __init__(
        self, backend: JobBackend[Any], new_job: Callable[[str, tuple[int, ...]], Job], scheduler: Scheduler
    ) -> None:
        self._backend = backend
        self._new_job = new_job
        self._scheduler = scheduler
        self._names = (f"job-{number}" for number in itertools.count(1))
        self.queue = JobQueue(backend, self._note_ended)
        self._ended: deque[JobStatus] = deque(maxlen=20)
        self._connected: set[object] = set()
        self._failed_starts = 0
        self._last_failure: JobStatus | None = None
        self._not_before = 0.0

    @property
    def _live(self) -> list[TrackedJob]:
        return list(self.queue.live.values())

    @property
    def given_up(self) -> bool:
        return self._failed_starts >= _MAX_FAILED_STARTS

    def try_again(self) -> None:
        self._failed_starts, self._last_failure, self._not_before = 0, None, 0.0

    def note_ready(self, ready: set[str]) -> None:
        """Mark the jobs that have a ready worker. The end of such a job does not count as a failed start."""
        for job in self._live:
            job.was_connected |= bool(self._workers(job.workers))
            if not job.was_ready and ready.intersection(map(worker_name, job.workers)):
                job.was_ready = True
                self.queue.note_change(ask_now=job.report.state != "running")
                self.try_again()
        self.queue.is_steady = all(job.id and ready.issuperset(map(worker_name, job.workers)) for job in self._live)
        if self._connected != self._scheduler.aliases.keys():
            self._connected = set(self._scheduler.aliases)
            self.queue.note_change()

    async def tick(self, wanted: int, ready: set[str]) -> None:
        """Bring the jobs in line with `wanted`. Called every second, with the names of the ready workers."""
        self.note_ready(ready)
        await self._retire_lost_workers()
        await self._renew(wanted, ready)

        backend, staying = self._backend, [job for job in self._live if not job.is_expiring]
        change = sizing.resize(
            [sizing.LiveJob(job.name, job.workers, self._state(job) == "running") for job in staying],
            wanted,
            backend.workers_per_job,
            fixed_hosts=backend.has_fixed_hosts,
            reserved={number for job in self._live if job.is_expiring for number in job.workers},
        )
        if change.retire:
            await self._shrink(change)
        if not change.submit and len(ready) >= wanted:
            self.try_again()
        for workers in () if self._is_backing_off() else change.submit:
            self.queue.add(self._new_job(next(self._names), workers))

    async def _retire_lost_workers(self) -> None:
        """Free the numbers of workers that their job has outlived, as on a node that is cut off, for new jobs."""
        grace = max(_MIN_GRACE_SECONDS, 10 * self._backend.poll_seconds)
        for job in self._live:
            if job.report.is_restarting and not self._workers(job.workers):
                job.was_ready = job.was_connected = job.is_expiring = False
                job.draining_since = None
            lost = tuple(number for number in job.workers if not self._workers([number]))
            if not (lost and job.was_ready):
                job.last_complete = time.monotonic()
            elif time.monotonic() - job.last_complete > grace:
                logger.info("%s has lost %s.", job.name, ", ".join(map(worker_name, lost)))
                await self._shrink(sizing.Change(cancel=(job.name,) if lost == job.workers else (), retire=lost))

    async def _renew(self, wanted: int, ready: set[str]) -> None:
        """Mark the jobs that near their walltime. Once others can take over, each finishes its tasks and goes."""
        if not (walltime := self._backend.walltime_seconds):
            return
        now = time.monotonic()
        for job in self._live:
            if job.was_ready and now - job.started > sizing.renewal_age(walltime, min(job.spec.workers)):
                job.is_expiring = True
        serving = ready & {worker_name(n) for job in self._live if job.draining_since is None for n in job.workers}
        for job in (job for job in self._live if job.is_expiring):
            workers, own = self._workers(job.workers), serving.intersection(map(worker_name, job.workers))
            if job.draining_since is None and len(serving) - len(own) >= wanted:
                logger.info("%s nears its walltime, and takes no more tasks.", job.name)
                serving -= own
                job.draining_since = now
                await self._retire(workers, close_workers=False, remove=False)
            is_idle = not any(worker.executing for worker in workers)
            if job.draining_since and (not wanted or (is_idle and now - job.draining_since > _HEARTBEAT_SECONDS)):
                await self._shrink(sizing.Change(cancel=(job.name,), retire=job.workers))

    def _is_backing_off(self) -> bool:
        return self.given_up or time.monotonic() < self._not_before

    async def _note_ended(self, jobs: list[TrackedJob]) -> None:
        """Record ends. Jobs that never had a ready worker are failed starts, and together they count as one."""
        failure = None
        for job in jobs:
            log_tail = None if job.was_ready or not job.id else self._backend.files.log_tail(job.name, 8) or None
            status = self._status(job).model_copy(update={"log_tail": log_tail})
            logger.info("%s", explanations.end_of(status))
            self._ended.append(status)
            failure = failure if job.was_ready else status
        if failure:
            self._last_failure = failure
            if time.monotonic() >= self._not_before:
                self._failed_starts += 1
                self._not_before = time.monotonic() + _BACK_OFF * 2 ** (self._failed_starts - 1)
        # Remove the jobs' workers now: replacements take their names, and Dask refuses a name that it still knows.
        for worker in self._workers(number for job in jobs for number in job.workers):
            await self._scheduler.remove_worker(worker.address, stimulus_id="job-ended", close=False)

    async def _retire(self, workers: list[WorkerState], **how: bool) -> None:
        """Move the workers' results to those that stay. What cannot be moved is restored or computed again."""
        if workers:
            with suppress(TimeoutError):
                retiring = self._scheduler.retire_workers([worker.address for worker in workers], **how)  # type: ignore[call-overload]
                await asyncio.wait_for(retiring, _RETIRE_TIMEOUT)

    async def _shrink(self, change: sizing.Change) -> None:
        await self._retire(self._workers(change.retire), close_workers=True)
        for worker in self._workers(change.retire):
            await self._scheduler.remove_worker(worker.address, stimulus_id="scaled-down", expected=True)
        for name in change.cancel:
            self.queue.remove(name)
        for job in self._live:
            job.workers = tuple(number for number in job.workers if number not in change.retire)

    def _workers(self, numbers: Iterable[int]) -> list[WorkerState]:
        aliases = self._scheduler.aliases
        return [self._scheduler.workers[aliases[name]] for name in map(worker_name, numbers) if name in aliases]

    def _state(self, job: TrackedJob) -> str:
        """Return the job's state. Its workers may connect before the batch system is next asked."""
        return "running" if job.report.state == "queued" and self._workers(job.workers) else job.report.state

    def _status(self, job: TrackedJob) -> JobStatus:
        report = (
            job.report if self._state(job) == job.report.state else replace(job.report, state="running", reason=None)
        )
        return JobStatus(
            name=job.name,
            id=job.id,
            state=report.state,
            workers=len(job.workers),
            reason=report.reason,
            node=report.node,
            exit_code=report.exit_code,
        )

    def status(self, wanted: int, progress: str | None) -> dict[str, Any]:
        """Return the jobs' fields of a ClusterStatus. `progress` is what starting jobs are known to be doing."""
        jobs = list(map(self._status, self._live))
        workers: Counter[str] = Counter()
        for job in jobs:
            workers[job.state] += job.workers
        expected = workers.total() if self._is_backing_off() else wanted
        silent = explanations.silence(self._silent_workers())
        lines = [
            *explanations.waits(jobs),
            progress or explanations.not_connected(self._unconnected_jobs()),
            silent,
            *self.queue.faults(),
            self._last_failure and explanations.end_of(self._last_failure),
            self.given_up and f"Gave up after {_MAX_FAILED_STARTS} failed starts. Scale the cluster to try again.",
        ]
        return {
            "message": "\n".join(line for line in lines if isinstance(line, str)) or None,
            "stalled": silent,
            "failed": self.given_up,
            "queued": workers["queued"] + workers["held"],
            "running": workers["running"],
            "attainable": max(0, min(wanted, expected - workers["held"])),
            "jobs": [*(job for job in jobs if job.id), *self._ended],
        }

    def _unconnected_jobs(self) -> list[TrackedJob]:
        running = (job for job in self._live if job.report.state == "running" and not job.was_connected)
        return [job for job in running if time.monotonic() - job.started > _CONNECT_SECONDS]

    def _silent_workers(self) -> list[WorkerState]:
        workers = self._scheduler.workers.values()
        limit = max(_SILENT_SECONDS, 3 * heartbeat_interval(len(workers)))
        return [each for each in workers if time.time() - each.last_seen > limit]
