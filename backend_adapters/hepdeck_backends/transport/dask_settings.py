"""Dask's settings for the scheduler and the workers, and the names of their event topics."""

import logging

import dask
from distributed import Scheduler, Worker
from distributed.batched import BatchedSend

from hepdeck_backends.transport import tls_errors

TASKS = "hepdeck-tasks"
DELIVERIES = "hepdeck-deliveries"
"""The message in which a small result goes from a worker to its run's kernel, by way of the supervisor."""
SAMPLES = "hepdeck-samples"
CACHE_PROBLEMS = "hepdeck-cache-problems"
CHECKPOINTED = "hepdeck-checkpointed"
"""The annotation of a task that has finished before, and whose result the supervisor has kept."""
PLANS = "hepdeck-plans"
"""The key in the scheduler's metadata under which plans are stored, by run."""

LOOPBACK = "127.0.0.1"


def configure_process() -> None:
    """Set up TLS, logging and Dask in a supervisor or a worker. Never call this in a user's own process."""
    tls_errors.isolate_connections()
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


def send_promptly(stream: BatchedSend) -> None:
    """Dask holds a message back for up to 10 ms after another, which is as long as a quick task takes."""
    stream.interval = 0


def close_http(node: Scheduler | Worker) -> None:
    """Close the HTTP port that Dask always opens. It has no authentication, and loopback is shared on a node."""
    node.services.pop("dashboard").stop()
