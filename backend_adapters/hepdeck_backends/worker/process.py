"""Runs a Dask worker that hepdeck has started, with the slot plug-in in it."""

import asyncio
import errno
import logging
import os
import signal
import tempfile
from pathlib import Path
from typing import Any, NoReturn

import dask
from distributed import Worker
from distributed.comm.addressing import get_address_host_port, parse_address
from distributed.utils import get_ip, get_ip_interface

from hepdeck_backends.state.launch import WorkerLaunch, worker_name
from hepdeck_backends.transport import dask_settings, tls, worker_comms
from hepdeck_backends.worker.slot_plugin import SlotPlugin, WorkerLocation
from hepdeck_model.errors import Error

logger = logging.getLogger(__name__)


async def _serve(launch: WorkerLaunch, location: WorkerLocation, tls_file: Path, scratch: str) -> None:
    plugin = SlotPlugin(launch, location)
    worker = Worker(
        launch.scheduler,
        name=worker_name(location.number),
        nthreads=1,
        host=_listen_host(launch),
        port="{}:{}".format(*launch.ports) if launch.ports else None,
        protocol=worker_comms.SCHEME if "relay" in launch.routes else "tls",
        security=tls.security(tls_file),
        dashboard_address=f"{dask_settings.LOOPBACK}:0",
        local_directory=scratch,
        memory_limit=launch.memory or 0,
        death_timeout=60,
        plugins=(plugin,),
    )
    if "relay" in launch.routes:
        _use_relay(worker, tries_direct="direct" in launch.routes)
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    stopped = asyncio.ensure_future(stop.wait())
    try:
        if await _finishes_first(asyncio.ensure_future(worker.start()), stopped):
            dask_settings.close_http(worker)
            plugin.report()  # Dask drops the events of a worker that has not yet joined
            finished = asyncio.ensure_future(worker.finished())
            if await _finishes_first(plugin.root_started, stopped, finished):
                logger.info("%s is ready on %s.", worker.name, location.node)
                await _finishes_first(finished, stopped)
    finally:
        await worker.close(executor_wait=False)


def _use_relay(worker: Worker, *, tries_direct: bool) -> None:
    scheduler, arguments = worker.scheduler.address, worker.connection_args
    routes = worker_comms.install(worker_comms.relay_through(scheduler, arguments), tries_direct=tries_direct)

    async def call_back(token: str) -> None:
        assert isinstance(worker.listener, worker_comms.WorkerListener)
        await worker.listener.call_back(scheduler, arguments, token)

    def probe(addresses: list[str]) -> None:
        for address in addresses:
            routes.probe(parse_address(address)[1], **arguments)

    worker.stream_handlers.update({worker_comms.CALL_BACK: call_back, worker_comms.PROBE: probe})


def _listen_host(launch: WorkerLaunch) -> str:
    """Return the address to listen on. By default Dask would listen on every interface."""
    if "direct" not in launch.routes:
        return dask_settings.LOOPBACK
    if launch.interface:
        return str(get_ip_interface(launch.interface))
    return str(get_ip(*get_address_host_port(launch.scheduler)))


async def _finishes_first(awaited: asyncio.Future[Any], *others: asyncio.Future[Any]) -> bool:
    """Wait for any of the futures, and return whether `awaited` is done. Raises what `awaited` raised."""
    await asyncio.wait([awaited, *others], return_when=asyncio.FIRST_COMPLETED)
    if awaited.done():
        awaited.result()
    return awaited.done()


def run_worker(launch: WorkerLaunch, location: WorkerLocation, tls_file: Path) -> NoReturn:
    """Serve until the worker is stopped or fails, and then end the process."""
    dask_settings.configure_process()
    # ROOT in another tool's task never frees its memory, so a worker that paused at its limit would never resume.
    dask.config.set({"distributed.worker.memory.pause": False})
    exit_code = 1
    with tempfile.TemporaryDirectory(
        prefix="worker-", dir=location.job_directory, ignore_cleanup_errors=True
    ) as scratch:
        try:
            # asyncio.run would wait at the end for any thread that is still waiting for ROOT.
            asyncio.new_event_loop().run_until_complete(_serve(launch, location, tls_file, scratch))
            exit_code = 0
        except Error as error:
            logger.error("%s", error)
        except TimeoutError:
            logger.error(
                "%s cannot reach the scheduler at %s. Is a firewall in between?", location.node, launch.scheduler
            )
        except Exception as error:
            cause = error.__cause__
            # For a range of ports, Dask gives only this text.
            is_taken = "Could not start Worker on host" in str(cause) or getattr(cause, "errno", 0) == errno.EADDRINUSE
            if launch.ports and is_taken:
                logger.error("All of the worker_ports %s to %s are in use on %s.", *launch.ports, location.node)
            else:
                logger.exception("The worker failed.")
    os._exit(exit_code)
