"""Submits, queries and cancels jobs in the background, so that a silent batch system stalls nothing else."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hepdeck_backends.adapters.backend import JobBackend, JobReport
from hepdeck_backends.adapters.command import NoAnswerError
from hepdeck_backends.state.launch import Job
from hepdeck_backends.supervisor.jobs import sizing
from hepdeck_model.errors import ClusterError

logger = logging.getLogger(__name__)

_VANISHED = JobReport("ended", "it vanished from the queue")
_SLOW_SECONDS = 5
# A submit that has failed may still give a job, which is looked for during this time.
_STRAY_SECONDS = 900


@dataclass
class TrackedJob:
    spec: Job
    workers: tuple[int, ...]
    """The numbers of the workers that the job is still meant to have."""
    id: str | None = None
    """None until the batch system has taken the job."""
    report: JobReport = JobReport("queued")  # noqa: RUF009
    started: float = field(default_factory=time.monotonic)
    """When the job was last known not to be running."""
    was_connected: bool = False
    was_ready: bool = False
    last_complete: float = 0.0
    """When the job last had all its workers connected, or was not yet expected to."""
    is_expiring: bool = False
    """Whether the job is so near its walltime that another is to take over."""
    draining_since: float | None = None

    @property
    def name(self) -> str:
        return self.spec.name


class JobQueue:
    def __init__(self, backend: JobBackend[Any], on_end: Callable[[list[TrackedJob]], Awaitable[None]]) -> None:
        """`on_end` gets the jobs that have ended or were rejected, once they have left `live`."""
        self._backend = backend
        self._on_end = on_end
        self.live: dict[str, TrackedJob] = {}
        self.is_steady = False
        """Whether every job has all its workers ready, so that the batch system has little to tell."""
        self._unwanted: set[str] = set()
        self._strays_until = 0.0
        self._last_change = self._last_query = time.monotonic()
        self._next_cancel = 0.0
        self._awaits_query = False
        """Whether a submit has got no answer. Any job that it has left must be found before the next is submitted."""
        self._asking_since: float | None = None
        self._faults: dict[str, str] = {}
        self._wake_up = asyncio.Event()

    def add(self, job: Job) -> None:
        self.live[job.name] = TrackedJob(job, job.workers)
        self._wake_up.set()

    def remove(self, name: str) -> None:
        """Forget a job now, and cancel it as soon as the batch system answers."""
        if (job := self.live.pop(name, None)) and job.id:
            self._unwanted.add(job.id)
            self._wake_up.set()

    def note_change(self, *, ask_now: bool = False) -> None:
        """Return to frequent polls."""
        self._last_change = time.monotonic()
        if ask_now:
            self._last_query = float("-inf")
            self._wake_up.set()

    def faults(self) -> list[str]:
        waited = time.monotonic() - self._asking_since if self._asking_since else 0
        is_slow = waited > _SLOW_SECONDS and not self._faults
        return [f"Waiting for {self._backend.title} to answer."] if is_slow else list(self._faults.values())

    async def serve(self) -> None:
        while True:
            self._wake_up.clear()
            if self._unwanted and time.monotonic() >= self._next_cancel:
                await self._cancel()
            if self._is_query_due():
                await self._query()
            unsent = next((job for job in self.live.values() if not job.id), None)
            if unsent and not self._awaits_query:
                await self._submit(unsent)
                continue
            if not unsent:
                self._faults.pop("submit", None)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake_up.wait(), 0.5)

    def _pause(self) -> float:
        quiet = time.monotonic() - self._last_change
        return sizing.poll_interval(self._backend.poll_seconds, quiet, is_steady=self.is_steady)

    def _is_query_due(self) -> bool:
        if self._awaits_query or any(job.id for job in self.live.values()) or time.monotonic() < self._strays_until:
            return time.monotonic() - self._last_query >= self._pause()
        self._faults.pop("query", None)
        return False

    async def _ask[T](self, what: str, call: Awaitable[T]) -> T:
        self._asking_since = time.monotonic()
        try:
            answer = await call
        finally:
            self._asking_since = None
        self._faults.pop(what, None)
        return answer

    async def _submit(self, job: TrackedJob) -> None:
        job.started = time.monotonic()
        try:
            job.id = await self._ask("submit", self._backend.submit(job.spec))
        except NoAnswerError as error:
            self._faults["submit"] = f"{self._backend.title} does not answer, so jobs wait to be submitted. {error}"
            self._strays_until = time.monotonic() + _STRAY_SECONDS
            self._awaits_query = True
        except ClusterError as error:
            self._strays_until = time.monotonic() + _STRAY_SECONDS
            self.live = {name: each for name, each in self.live.items() if each.id}  # the rest would fare no better
            job.report = JobReport("ended", str(error))
            await self._on_end([job])
        else:
            logger.info("Submitted %s as %s.", job.name, job.id)
            self.note_change()
            if job.name not in self.live:
                self._unwanted.add(job.id)

    async def _query(self) -> None:
        asked = {job.id: job for job in self.live.values() if job.id}
        began = time.monotonic()
        try:
            reports = await self._ask("query", self._backend.query(list(asked)))
        except ClusterError as error:  # the jobs keep their last known state
            self._faults["query"] = f"The jobs' state is unknown. {error}"
            return
        finally:
            self._last_query = time.monotonic()
        self._awaits_query = False
        if strays := {each for each, report in reports.items() if report.state != "ended"} - {*asked, *self._unwanted}:
            logger.info("Removing %s, which the cluster has no use for.", ", ".join(sorted(strays)))
            self._unwanted |= strays
        ended = []
        for job_id, job in asked.items():
            before, job.report = job.report, reports.get(job_id, _VANISHED)
            if job.report.state != before.state:
                self.note_change()
            if job.report.state in ("queued", "held") and not job.was_connected:
                job.started = began
            if job.report.state == "ended" and job.name in self.live:
                self.remove(job.name)  # which lets the backend forget it
                ended.append(job)
        if ended:
            await self._on_end(ended)

    async def _cancel(self) -> None:
        ids = sorted(self._unwanted)
        try:
            await self._ask("cancel", self._backend.cancel(ids))
        except ClusterError as error:
            self._faults["cancel"] = f"Some jobs are yet to be removed. {error}"
            self._next_cancel = time.monotonic() + self._pause()
        else:
            self._unwanted.difference_update(ids)
