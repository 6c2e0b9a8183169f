"""What runs in Spark's Python workers. Each keeps a post from task to task, and with it the compiled graphs."""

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

from hepdeck_backends.adapters.platforms.platform_worker import Post
from hepdeck_backends.credentials.files import Contents
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_engine.tasks import Task
from hepdeck_model.errors import Error
from hepdeck_model.records import TaskRecord

# Spark cancels a task by killing its Python worker, and ROOT should not have to start again for that. The runners'
# parent still ends with the executor, which hangs up on all that its workers have started.
_LINGER_SECONDS = 3600


@dataclass(frozen=True)
class Here:
    post: Post
    cache: str | None


def number_of(executor: str) -> int:
    """For {worker}."""
    return int(executor) if executor.isdigit() else 0


def cache_name(launch: WorkerLaunch, node: str, number: int) -> str | None:
    cache = launch.cache.filled(node=node, worker=number)
    return f"{node}:{cache}" if cache.is_on_node else None


@functools.cache
def _here(launch: WorkerLaunch) -> Here:
    # Python is not told which executor it works for. Under every kind of master, the JVM's arguments say.
    lines = (dict(pairwise(process.cmdline())) for process in psutil.Process().parents() if process.name() == "java")
    arguments = next(lines, {})
    node, number = arguments.get("--hostname", socket.gethostname()), number_of(arguments.get("--executor-id", ""))
    os.environ["HEPDECK_PARENT_LINGER"] = str(_LINGER_SECONDS)
    post = Post(Path(os.environ["SPARK_LOCAL_DIRS"].split(",")[0]))
    post.settle(launch, node, number)
    gc.freeze()  # Spark collects after every task, and would go through all our modules
    return Here(post, cache_name(launch, node, number))


def call(
    launch: WorkerLaunch, function: Callable[..., object], arguments: tuple[Any, ...], source: Any
) -> list[object]:
    """An Error is the answer: raised, it would be tried again, and wrapped in two stack traces."""
    try:
        return [function(_here(launch), *arguments)]
    except Error as error:
        return [error]
    finally:
        # Or Spark does not use this worker again. Last, since it comes 40 ms late, after a delayed TCP acknowledgement.
        list(source)


def greet(here: Here) -> None:
    here.post.start()


def on_cache(here: Here, errand: bytes) -> bytes:
    return here.post.on_cache(errand)


def perform(here: Here, plan: Any, task: Task, inputs: list[bytes], credentials: Contents) -> tuple[TaskRecord, bytes]:
    """`plan` is a broadcast."""
    record, result = here.post.run(plan.value, task, inputs, credentials)
    return record.model_copy(update={"cache": here.cache}), result
