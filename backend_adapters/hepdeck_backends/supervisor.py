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
from contextlib import suppress

from distributed import Scheduler
from distributed.core import Status

from hepdeck_backends import dask_settings, directory, tls
from hepdeck_backends.backend import Backend
from hepdeck_backends.directory import ClusterDirectory, ClusterRecord
from hepdeck_backends.launch import WorkerLaunch
from hepdeck_backends.registry import backend_named
from hepdeck_backends.scheduler_plugin import Watcher
from hepdeck_model.clusters import ClusterStatus

logger = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, files: ClusterDirectory, record: ClusterRecord, scheduler: Scheduler, watcher: Watcher) -> None:
        self._files = files
        self._record = record
        self._scheduler = scheduler
        self._watcher = watcher
        kind = backend_named(record.backend)
        self._options = kind.Options.checked(record.options)
        launch = WorkerLaunch(
            scheduler=scheduler.address,
            tls_file=files.tls_file,
            job_directory=record.scratch,
            cache=record.cache_directory,
        )
        self._backend: Backend = kind(scheduler, files, launch)
        self._scaling = asyncio.Lock()
        self._last_used = time.time()
        scheduler.handlers.update(hepdeck_status=self._status, hepdeck_scale=self._scale)

    async def serve(self, stop: asyncio.Event) -> str:
        """Returns why the cluster ended."""
        try:
            await self._backend.scale(self._options.workers)
            self._files.write(self._record.model_copy(update={"address": self._scheduler.address}))
            while not (why := "It was stopped." if stop.is_set() else self._reason_to_end()):
                await self._backend.poll(self._watcher.ready)
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), 1)
            return why
        finally:
            self._watcher.abandon("The cluster ended.")
            await self._backend.close()

    def _reason_to_end(self) -> str | None:
        try:
            self._files.beat()
        except FileNotFoundError:
            return "Its record was removed."
        except OSError as error:  # an expired AFS token, say: no reason to drop the work in hand
            logger.warning("Cannot touch the cluster's record: %s", error)
        if self._scheduler.status != Status.running:
            return "A client shut its scheduler down."
        idle_since = self._scheduler.check_idle()
        self._last_used = time.time() if self._watcher.runs or not idle_since else max(self._last_used, idle_since)
        if 0 < self._options.idle_minutes * 60 < time.time() - self._last_used:
            return f"It stopped after {self._options.idle_minutes:g} minutes without work."
        return None

    async def _scale(self, workers: int) -> str:
        async with self._scaling:
            self._options = self._options.checked({**self._record.options, "workers": workers})
            self._last_used = time.time()
            await self._backend.scale(workers)
        return self._status()

    def _status(self) -> str:
        trouble = self._backend.trouble
        return ClusterStatus(
            name=self._record.name,
            backend=self._record.backend,
            state="running",
            message=trouble.message if trouble else None,
            failed=bool(trouble and trouble.given_up),
            started=self._record.started,
            cache=str(self._record.cache),
            requested=self._options.workers,
            connected=len(self._scheduler.workers),
            ready=len(self._watcher.ready),
            active_runs=len(self._watcher.runs),
        ).model_dump_json()


async def _run(files: ClusterDirectory, record: ClusterRecord) -> str:
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    tls.write_new_key(files.tls_file)
    watcher = Watcher()
    async with Scheduler(
        host=dask_settings.LOOPBACK,
        protocol="tls",
        security=tls.security(files.tls_file),
        dashboard=False,
        dashboard_address=f"{dask_settings.LOOPBACK}:0",
        plugins=[watcher],
    ) as scheduler:
        dask_settings.close_http(scheduler)
        logger.info("The scheduler listens at %s.", scheduler.address)
        return await Supervisor(files, record, scheduler, watcher).serve(stop)


def main() -> None:
    dask_settings.configure_process()
    files = ClusterDirectory(sys.argv[1])
    with directory.lock():  # whoever started us holds it until the record is written
        record = files.read()
    try:
        why = asyncio.run(_run(files, record))
    except Exception as error:
        logger.exception("The supervisor failed.")
        why = f"Its supervisor failed: {error}"
    logger.info("%s", why)
    # Whatever the workers left behind is in our process group, such as a runners' parent that is still starting ROOT.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(os.getpid(), signal.SIGTERM)
    shutil.rmtree(record.scratch, ignore_errors=True)
    with suppress(FileNotFoundError):
        files.tls_file.unlink(missing_ok=True)
        files.write(record.model_copy(update={"ended": why}))


if __name__ == "__main__":
    main()
