"""The worker process: `python -m hepdeck_backends.worker NUMBER KEY JOB_DIRECTORY NODE LAUNCH`."""

import asyncio
import logging
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

import dask
from distributed import Worker
from distributed.comm.addressing import get_address_host_port
from distributed.utils import get_ip, get_ip_interface

from hepdeck_backends.state.launch import WorkerLaunch, worker_name
from hepdeck_backends.transport import dask_settings, tls
from hepdeck_backends.worker.slot_plugin import Place, SlotPlugin
from hepdeck_model.errors import Error

logger = logging.getLogger(__name__)


async def serve(launch: WorkerLaunch, place: Place, tls_file: Path, scratch: str) -> None:
    plugin = SlotPlugin(launch, place)
    worker = Worker(
        launch.scheduler,
        name=worker_name(place.number),
        nthreads=1,
        host=_listen_host(launch),
        protocol="tls",
        security=tls.security(tls_file),
        dashboard_address=f"{dask_settings.LOOPBACK}:0",
        local_directory=scratch,
        memory_limit=launch.memory or 0,
        death_timeout=60,
        plugins=(plugin,),
    )
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    stopped = asyncio.ensure_future(stop.wait())
    try:
        if await _comes_first(asyncio.ensure_future(worker.start()), stopped):
            dask_settings.close_http(worker)
            plugin.say_if_ready()  # Dask drops what a worker says before it has joined
            finished = asyncio.ensure_future(worker.finished())
            if await _comes_first(plugin.root_started, stopped, finished):
                logger.info("%s is ready on %s.", worker.name, place.node)
                await _comes_first(finished, stopped)
    finally:
        await worker.close(executor_wait=False)


def _listen_host(launch: WorkerLaunch) -> str:
    """Left to itself, Dask would listen on every interface."""
    if launch.interface:
        return str(get_ip_interface(launch.interface))
    return str(get_ip(*get_address_host_port(launch.scheduler)))


async def _comes_first(awaited: asyncio.Future[Any], *others: asyncio.Future[Any]) -> bool:
    """Raises what `awaited` raised."""
    await asyncio.wait([awaited, *others], return_when=asyncio.FIRST_COMPLETED)
    if awaited.done():
        awaited.result()
    return awaited.done()


def main() -> None:
    dask_settings.configure_process()
    # A foreign task's ROOT never gives its memory back, so a worker that paused at its limit would never go on.
    dask.config.set({"distributed.worker.memory.pause": False})
    number, tls_file, job_directory, node, launch_text = sys.argv[1:]
    launch = WorkerLaunch.model_validate_json(launch_text)
    place = Place(int(number), node, Path(job_directory).absolute())
    exit_code = 1
    with tempfile.TemporaryDirectory(prefix="worker-", dir=place.job_directory, ignore_cleanup_errors=True) as scratch:
        try:
            # Not asyncio.run, which would wait for a thread that is still waiting for ROOT.
            asyncio.new_event_loop().run_until_complete(serve(launch, place, Path(tls_file), scratch))
            exit_code = 0
        except Error as error:
            logger.error("%s", error)
        except TimeoutError:
            logger.error("%s cannot reach the scheduler at %s. Is a firewall in between?", node, launch.scheduler)
        except Exception:
            logger.exception("The worker failed.")
    os._exit(exit_code)


if __name__ == "__main__":
    main()
