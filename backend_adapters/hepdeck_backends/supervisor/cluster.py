"""The supervisor's main loop: maintains workers and credentials, answers clients, and decides when to end."""

import asyncio
import logging
import signal
import time
from contextlib import AsyncExitStack, suppress
from typing import Any

from distributed import Scheduler
from distributed.core import Status

from hepdeck_backends.adapters.backend import Backend
from hepdeck_backends.credentials.refresher import CredentialRefresher
from hepdeck_backends.facility_client import reports
from hepdeck_backends.facility_client.reporter import Reporter
from hepdeck_backends.startup import lifecycle, profiles
from hepdeck_backends.state.cluster_directory import ClusterDirectory, ClusterRecord
from hepdeck_backends.supervisor.scheduler_plugin import ClusterMonitor
from hepdeck_backends.supervisor.worker_pool import WorkerPoolFactory
from hepdeck_backends.transport import network
from hepdeck_model.clusters import ClusterStatus, ScaleRequest
from hepdeck_model.facility.clusters import ClusterState, StopOrder

logger = logging.getLogger(__name__)


class Supervisor:
    def __init__(
        self,
        files: ClusterDirectory,
        record: ClusterRecord,
        backend: Backend[Any],
        scheduler: Scheduler,
        monitor: ClusterMonitor,
    ) -> None:
        self._files = files
        self._record = record
        self._scheduler = scheduler
        self._monitor = monitor
        self._idle_minutes: float = backend.options.idle_minutes
        launch = lifecycle.launch_of(record, network.contact_address(record.site, scheduler.ip, scheduler.port))
        self._pool = backend.make_pool(WorkerPoolFactory(launch, scheduler, monitor))
        self._starts_workers = backend.starts_workers
        self._last_used = time.time()
        self._is_stopping = self._has_warned = False
        self._wake_up = asyncio.Event()
        scheduler.handlers.update(hepdeck_status=self._status, hepdeck_scale=self._scale, hepdeck_stop=self._end)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._end)

    async def serve(self) -> str:
        """Run the cluster until it ends, and return why it ended."""
        why: str | None = None
        async with AsyncExitStack() as stack:
            if reporter := Reporter.of(self._record):
                self._monitor.on_end = reporter.note_run
                stack.push_async_exit(lambda _, error, __: reporter.close(why or str(error) or "It failed."))
            stack.push_async_callback(self._pool.close)
            self._refresher = CredentialRefresher(await self._pool.start(), self._record.cache.other)
            stack.push_async_callback(self._refresher.close)
            stack.callback(lambda: self._monitor.abandon(f"The cluster ended. {self._record.stop or ''}".strip()))
            await self._refresher.tick()
            self._update_record(address=self._scheduler.address)
            if reporter:
                reporter.start(self._state, self._on_stop_order)
            while not (why := self._reason_to_end()):
                await self._pool.tick()
                await self._refresher.tick()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wake_up.wait(), 1)
                self._wake_up.clear()
            return why

    def _update_record(self, **fields: object) -> None:
        self._record = self._record.model_copy(update=fields)
        self._files.write(self._record)

    def _on_stop_order(self, order: StopOrder) -> None:
        self._end()
        with suppress(OSError):
            self._update_record(stop=order)

    def _state(self) -> ClusterState:
        status = ClusterStatus.model_validate_json(self._status())
        return reports.running_state(self._record, status, time.time() - self._last_used)

    def _reason_to_end(self) -> str | None:
        if self._is_stopping:
            return str(self._record.stop or "It was stopped.")
        try:
            self._files.heartbeat()
        except FileNotFoundError:
            return "Its record was removed."
        except OSError as error:  # such as an expired AFS token, which is no reason to stop
            if not self._has_warned:
                logger.warning("Cannot touch the cluster's record: %s", error)
            self._has_warned = True
        if self._scheduler.status != Status.running:
            return "A client shut its scheduler down."
        if (stops_at := self._stops_at()) and stops_at < time.time():
            return f"It stopped after {self._idle_minutes:g} minutes without work."
        return None

    def _stops_at(self) -> float | None:
        tasks = self._scheduler.tasks.values()
        if self._monitor.runs or any(task.state in ("queued", "no-worker", "processing") for task in tasks):
            self._last_used = time.time()
            return None
        self._last_used = max(self._last_used, self._monitor.last_work)
        return self._last_used + 60 * self._idle_minutes if self._idle_minutes else None

    def _end(self) -> str:
        self._is_stopping = True
        self._wake_up.set()
        return ""

    def _scale(self, request: str) -> str:
        scale, started_with = ScaleRequest.model_validate_json(request), self._record.request
        present = self._pool.status(0).get("scale") if self._starts_workers else None
        # The site's bounds hold for growing as they do for starting. Shrinking works whatever the site's files say now.
        if present and not _only_shrinks(scale, present):
            options = {**started_with.options, "workers": scale.workers}
            if scale.min_workers != self._record.options.get("min_workers"):
                options["min_workers"] = scale.min_workers
            profiles.resolve(started_with.model_copy(update={"options": options}))
        self._pool.scale(scale)
        self._wake_up.set()
        self._last_used = time.time()
        return self._status()

    def _status(self, awaited: int = 0) -> str:
        if awaited:
            self._last_used = time.time()
        pool = self._pool.status(awaited)
        pool["message"] = "\n".join(filter(None, [pool.get("message"), self._monitor.cache_problem()])) or None
        return ClusterStatus(
            name=self._record.name,
            backend=self._record.request.backend,
            state="running",
            started=self._record.started,
            cache=str(self._record.cache),
            ready=len(self._monitor.ready),
            credentials=self._refresher.statuses,
            active_runs=len(self._monitor.runs),
            stops_at=self._stops_at(),
            awaited_server=self._monitor.awaited_server(),
            **pool,
        ).model_dump_json()


def _only_shrinks(new: ScaleRequest, old: ScaleRequest) -> bool:
    if new.min_workers is not None and (old.min_workers is None or new.min_workers > old.min_workers):
        return False
    return new.workers <= old.workers
