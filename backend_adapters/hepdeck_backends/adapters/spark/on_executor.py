"""Runs in Spark's Python workers. Each keeps its platform worker, and so its compiled graphs, between tasks."""

import functools
import gc
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import psutil

from hepdeck_backends.adapters.platforms.platform_worker import PlatformWorker
from hepdeck_backends.credentials.files import Contents
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_engine.tasks import Task
from hepdeck_model.errors import Error
from hepdeck_model.records import TaskRecord

# Spark cancels a task by killing its Python worker, and ROOT should not have to start again for that. The runner
# parent still ends with the executor, which hangs up on all that its workers have started.
_LINGER_SECONDS = 3600


@dataclass(frozen=True)
class WorkerState:
    worker: PlatformWorker
    cache: str | None


def number_of(executor: str) -> int:
    """Return the number that fills in {worker} for this executor."""
    return int(executor) if executor.isdigit() else 0


def cache_name(launch: WorkerLaunch, node: str, number: int) -> str | None:
    cache = launch.cache.filled(node=node, worker=number)
    return f"{node}:{cache}" if cache.is_on_node else None


@functools.cache
def _worker_state(launch: WorkerLaunch) -> WorkerState:
    # Python is not told which executor it works for. Under every kind of master, the JVM's arguments say.
    lines = (dict(pairwise(process.cmdline())) for process in psutil.Process().parents() if process.name() == "java")
    arguments = next(lines, {})
    node, number = arguments.get("--hostname", socket.gethostname()), number_of(arguments.get("--executor-id", ""))
    os.environ["HEPDECK_PARENT_LINGER"] = str(_LINGER_SECONDS)
    worker = PlatformWorker(Path(os.environ["SPARK_LOCAL_DIRS"].split(",")[0]))
    worker.configure(launch, node, number)
    gc.freeze()  # Spark collects after every task, and would go through all our modules
    return WorkerState(worker, cache_name(launch, node, number))


def call(
    launch: WorkerLaunch, function: Callable[..., object], arguments: tuple[Any, ...], source: Any
) -> list[object]:
    """Call `function`. An Error is returned, since Spark would retry a raised one and wrap it in stack traces."""
    try:
        return [function(_worker_state(launch), *arguments)]
    except Error as error:
        return [error]
    finally:
        # Spark reuses only a worker that has drained its input. Do that last, since the input arrives 40 ms late, after
        # a delayed TCP acknowledgement.
        list(source)


def warm_up(state: WorkerState) -> None:
    state.worker.start()


def run_cache_operation(state: WorkerState, request: bytes) -> bytes:
    return state.worker.run_cache_operation(request)


def run_task(
    state: WorkerState, plan: Any, task: Task, inputs: list[bytes], credentials: Contents
) -> tuple[TaskRecord, bytes]:
    """Run the task. `plan` is a Spark broadcast of the run's plan."""
    record, result = state.worker.run(plan.value, task, inputs, credentials)
    return record.model_copy(update={"cache": state.cache}), result
