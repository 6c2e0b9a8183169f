"""The worker process: `python -m hepdeck_backends.worker NAME LAUNCH`."""

import asyncio
import logging
import os
import signal
import sys
import tempfile
from pathlib import Path

from distributed import Worker

from hepdeck_backends import dask_settings, tls
from hepdeck_backends.launch import WorkerLaunch
from hepdeck_backends.worker_plugin import SlotPlugin
from hepdeck_cache import plugin
from hepdeck_cache.spec import Cache
from hepdeck_engine.runners.slot import Slot
from hepdeck_model.errors import Error

logger = logging.getLogger(__name__)


async def serve(name: str, launch: WorkerLaunch, scratch: Path) -> None:
    counters_file = scratch / "counters"
    environment = plugin.environment(Cache(launch.cache, None), counters_file)
    slot = Slot(name, launch.job_directory, scratch, counters_file, environment)
    worker = Worker(
        launch.scheduler,
        name=name,
        nthreads=1,
        host=dask_settings.LOOPBACK,
        protocol="tls",
        security=tls.security(launch.tls_file),
        dashboard_address=f"{dask_settings.LOOPBACK}:0",
        local_directory=str(scratch),
        memory_limit=0,  # the memory is in the runner, which Dask cannot see
        death_timeout=60,
        plugins=(SlotPlugin(slot, counters_file),),
    )
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    root_started = asyncio.ensure_future(asyncio.to_thread(slot.start))
    await worker
    dask_settings.close_http(worker)
    waiting = {root_started, asyncio.ensure_future(stop.wait()), asyncio.ensure_future(worker.finished())}
    done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
    try:
        if done == {root_started}:
            root_started.result()
            logger.info("Ready.")
            await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await worker.close(executor_wait=False)


def main() -> None:
    dask_settings.configure_process()
    name, launch = sys.argv[1], WorkerLaunch.model_validate_json(sys.argv[2])
    exit_code = 1
    with tempfile.TemporaryDirectory(
        prefix=f"{name}-", dir=launch.job_directory, ignore_cleanup_errors=True
    ) as scratch:
        try:
            # Not asyncio.run, which would wait for a thread that is still waiting for ROOT.
            asyncio.new_event_loop().run_until_complete(serve(name, launch, Path(scratch)))
            exit_code = 0
        except Error as error:
            logger.error("%s", error)
        except Exception:
            logger.exception("The worker failed.")
    os._exit(exit_code)


if __name__ == "__main__":
    main()
