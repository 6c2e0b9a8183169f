"""Starts the supervisor's Dask scheduler, runs the cluster, and cleans up after it."""

import asyncio
import logging
import os
import shutil
import signal
import time
from contextlib import suppress
from typing import Any

from distributed import Scheduler

from hepdeck_backends.adapters.backend import Backend
from hepdeck_backends.startup import cleanup, lifecycle
from hepdeck_backends.state import cluster_directory
from hepdeck_backends.state.cluster_directory import ClusterDirectory, ClusterRecord
from hepdeck_backends.supervisor import dashboard_server
from hepdeck_backends.supervisor.cluster import Supervisor
from hepdeck_backends.supervisor.scheduler_plugin import ClusterMonitor
from hepdeck_backends.transport import dask_settings, https, network, tls
from hepdeck_model.errors import Error

logger = logging.getLogger(__name__)

# How long a supervisor that has ended goes on trying to remove its jobs, while the batch system does not answer.
_REMOVAL_SECONDS = 3600
_REMOVAL_PAUSE = 15


async def _run(files: ClusterDirectory, record: ClusterRecord, backend: Backend[Any]) -> str:
    tls.write_new_key(files.tls_file)
    https.install()
    monitor = ClusterMonitor()
    host = network.listen_host(record.site, is_local=backend.is_local)
    async with Scheduler(
        host=host,
        port=network.free_port(host, record.site),
        protocol="tls",
        security=tls.security(files.tls_file),
        dashboard=False,
        dashboard_address=f"{dask_settings.LOOPBACK}:0",
        plugins=[monitor],
    ) as scheduler:
        dask_settings.close_http(scheduler)
        dashboard_server.install(scheduler)
        logger.info("The scheduler listens at %s.", scheduler.address)
        return await Supervisor(files, record, backend, scheduler, monitor).serve()


def supervise(name: str) -> None:
    """Run the cluster `name` until it ends, and write the reason into its record."""
    dask_settings.configure_process()
    files = ClusterDirectory(name)
    with cluster_directory.lock():  # the starting process holds it until the record is written
        record = files.read()
    backend = lifecycle.backend_of(record)
    try:
        why = asyncio.run(_run(files, record, backend))
    except Error as error:
        why = str(error)
    except Exception as error:
        logger.exception("The supervisor failed.")
        why = f"Its supervisor failed: {error}"
    logger.info("%s", why)
    # End whatever the workers left in our process group, such as a runner parent that is still starting ROOT.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(os.getpid(), signal.SIGTERM)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.chdir("/")
    shutil.rmtree(record.scratch, ignore_errors=True)
    with suppress(Error, OSError):
        if (stored := files.read()).tag == record.tag:
            files.tls_file.unlink(missing_ok=True)
            files.write(stored.model_copy(update={"ended": why}))
    deadline = time.monotonic() + _REMOVAL_SECONDS
    while (fault := cleanup.remove_jobs(files, record, backend)) and time.monotonic() < deadline:
        logger.warning("%s", fault)
        time.sleep(_REMOVAL_PAUSE)
