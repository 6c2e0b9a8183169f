"""The process that is a cluster: `python -m hepdeck_backends.supervisor NAME`.

It holds the Dask scheduler and keeps the workers going, and outlives whoever started it.
"""

import asyncio
import logging
import os
import shutil
import signal
import sys
import time
from contextlib import AsyncExitStack, suppress

from distributed import Scheduler
from distributed.core import Status

from hepdeck_backends.adapters.backend import AttachedBackend, JobBackend, PlatformBackend
from hepdeck_backends.credentials.refresher import Courier
from hepdeck_backends.facility_client import reports
from hepdeck_backends.facility_client.reporter import Reporter
from hepdeck_backends.startup import lifecycle, profiles
from hepdeck_backends.state import cluster_directory
from hepdeck_backends.state.cluster_directory import ClusterDirectory, ClusterRecord
from hepdeck_backends.supervisor import dashboard
from hepdeck_backends.supervisor.attached_pool import AttachedCrew
from hepdeck_backends.supervisor.platforms.platform_pool import PlatformCrew
from hepdeck_backends.supervisor.scheduler_plugin import Watcher
from hepdeck_backends.supervisor.worker_pool import Crew, OwnCrew
from hepdeck_backends.transport import dask_settings, network, tls
from hepdeck_model.clusters import ClusterStatus, ScaleRequest
from hepdeck_model.errors import Error
from hepdeck_model.facility.clusters import ClusterState, StopOrder

logger = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, files: ClusterDirectory, record: ClusterRecord, scheduler: Scheduler, watcher: Watcher) -> None:
        self._files = files
        self._record = record
        self._scheduler = scheduler
        self._watcher = watcher
        backend = lifecycle.backend_of(record)
        self._idle_minutes: float = backend.options.idle_minutes
        contact = record.site.contact_address
        launch = lifecycle.launch_of(record, f"tls://{contact}:{scheduler.port}" if contact else scheduler.address)
        self._crew: Crew
        if isinstance(backend, JobBackend):
            self._crew = OwnCrew(backend, launch, scheduler, watcher)
        elif isinstance(backend, PlatformBackend):
            self._crew = PlatformCrew(backend, launch, scheduler, watcher)
        else:
            assert isinstance(backend, AttachedBackend)
            self._crew = AttachedCrew(backend, launch, scheduler, watcher)
        self._last_used = time.time()
        self._is_stopping = False
        self._news = asyncio.Event()
        scheduler.handlers.update(hepdeck_status=self._status, hepdeck_scale=self._scale, hepdeck_stop=self._end)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._end)

    async def serve(self) -> str:
        """Returns why the cluster ended."""
        why: str | None = None
        async with AsyncExitStack() as stack:
            if reporter := Reporter.of(self._record):
                self._watcher.on_end = reporter.note_run
                stack.push_async_exit(lambda _, error, __: reporter.close(why or str(error) or "It failed."))
            stack.push_async_callback(self._crew.close)
            self._courier = Courier(await self._crew.start(), self._record.cache.other)
            stack.push_async_callback(self._courier.close)
            stack.callback(lambda: self._watcher.abandon(f"The cluster ended. {self._record.stop or ''}".strip()))
            await self._courier.turn()
            self._note(address=self._scheduler.address)
            if reporter:
                reporter.start(self._state, self._obey)
            while not (why := self._reason_to_end()):
                await self._crew.turn()
                await self._courier.turn()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), 1)
                self._news.clear()
            return why

    def _note(self, **fields: object) -> None:
        self._record = self._record.model_copy(update=fields)
        self._files.write(self._record)

    def _obey(self, order: StopOrder) -> None:
        self._end()
        self._note(stop=order)

    def _state(self) -> ClusterState:
        status = ClusterStatus.model_validate_json(self._status())
        return reports.at_work(self._record, status, time.time() - self._last_used)

    def _reason_to_end(self) -> str | None:
        if self._is_stopping:
            return str(self._record.stop or "It was stopped.")
        try:
            self._files.beat()
        except FileNotFoundError:
            return "Its record was removed."
        except OSError as error:  # an expired AFS token, say: no reason to drop the work in hand
            logger.warning("Cannot touch the cluster's record: %s", error)
        if self._scheduler.status != Status.running:
            return "A client shut its scheduler down."
        if (stops_at := self._stops_at()) and stops_at < time.time():
            return f"It stopped after {self._idle_minutes:g} minutes without work."
        return None

    def _stops_at(self) -> float | None:
        tasks = self._scheduler.tasks.values()
        if self._watcher.runs or any(task.state in ("queued", "no-worker", "processing") for task in tasks):
            self._last_used = time.time()
            return None
        self._last_used = max(self._last_used, self._watcher.last_work)
        return self._last_used + 60 * self._idle_minutes if self._idle_minutes else None

    def _end(self) -> str:
        self._is_stopping = True
        self._news.set()
        return ""

    def _scale(self, request: str) -> str:
        scale, started_with = ScaleRequest.model_validate_json(request), self._record.request
        if not isinstance(self._crew, AttachedCrew):
            # The site's bounds hold for scaling as they do for starting.
            options = {**started_with.options, "workers": scale.workers}
            if scale.min_workers != self._record.options.get("min_workers"):
                options["min_workers"] = scale.min_workers
            profiles.resolve(started_with.model_copy(update={"options": options}))
        self._crew.scale(scale)
        self._news.set()
        self._last_used = time.time()
        return self._status()

    def _status(self, awaited: int = 0) -> str:
        if awaited:
            self._last_used = time.time()
        return ClusterStatus(
            name=self._record.name,
            backend=self._record.request.backend,
            state="running",
            started=self._record.started,
            cache=str(self._record.cache),
            ready=len(self._watcher.ready),
            credentials=self._courier.statuses,
            active_runs=len(self._watcher.runs),
            stops_at=self._stops_at(),
            **self._crew.status(awaited),
        ).model_dump_json()


async def _run(files: ClusterDirectory, record: ClusterRecord) -> str:
    tls.write_new_key(files.tls_file)
    watcher = Watcher()
    host = network.listen_host(record.site, is_local=lifecycle.backend_of(record).is_local)
    async with Scheduler(
        host=host,
        port=network.free_port(host, record.site),
        protocol="tls",
        security=tls.security(files.tls_file),
        dashboard=False,
        dashboard_address=f"{dask_settings.LOOPBACK}:0",
        plugins=[watcher],
    ) as scheduler:
        dask_settings.close_http(scheduler)
        dashboard.install(scheduler)
        logger.info("The scheduler listens at %s.", scheduler.address)
        return await Supervisor(files, record, scheduler, watcher).serve()


def main() -> None:
    dask_settings.configure_process()
    files = ClusterDirectory(sys.argv[1])
    with cluster_directory.lock():  # whoever started us holds it until the record is written
        record = files.read()
    tidy = False
    try:
        why = asyncio.run(_run(files, record))
        tidy = True
    except Error as error:
        why = str(error)
    except Exception as error:
        logger.exception("The supervisor failed.")
        why = f"Its supervisor failed: {error}"
    logger.info("%s", why)
    # Whatever the workers left behind is in our process group, such as a runners' parent that is still starting ROOT.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(os.getpid(), signal.SIGTERM)
    shutil.rmtree(record.scratch, ignore_errors=True)
    with suppress(Error):
        record = record.model_copy(update={"stop": files.read().stop})
    with suppress(FileNotFoundError):
        files.tls_file.unlink(missing_ok=True)
        files.write(record.model_copy(update={"ended": why, "jobs_removed": tidy}))


if __name__ == "__main__":
    main()
