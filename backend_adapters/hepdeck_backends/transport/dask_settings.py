"""How the scheduler and the workers are set up, and the topics that they talk on."""

import logging

import dask
from distributed import Scheduler, Worker

from hepdeck_backends.transport import tls_errors

TASKS = "hepdeck-tasks"
SAMPLES = "hepdeck-samples"
PLANS = "hepdeck-plans"
"""In the scheduler's metadata, by run."""

LOOPBACK = "127.0.0.1"


def configure_process() -> None:
    """For the supervisor and the workers, never a user's own process."""
    tls_errors.keep_apart()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("distributed").setLevel(logging.WARNING)
    dask.config.set(
        {
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
            # A chunk waits at the scheduler until a worker is free, not behind another chunk on a busy one.
            "distributed.scheduler.worker-saturation": 1.0,
            "distributed.scheduler.work-stealing-interval": "100ms",
            "distributed.worker.profile.enabled": False,
            "distributed.admin.tick.interval": "1s",
            "distributed.admin.tick.limit": "10s",
        }
    )


def close_http(node: Scheduler | Worker) -> None:
    """Dask always opens an HTTP port, with no authentication, and loopback is not private on a shared node."""
    node.services.pop("dashboard").stop()
