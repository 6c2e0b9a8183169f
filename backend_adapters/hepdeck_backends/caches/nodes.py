"""Reaches the caches on a cluster's nodes, through one worker of each."""

import asyncio
import pickle
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from distributed import Worker

from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_backends.worker.slot_plugin import SlotPlugin
from hepdeck_model.errors import CacheError, ClusterError, Error

type Operation[T] = Callable[..., Iterable[T]]


def on_each[T](executor: ClusterExecutor, kind: str, operation: Operation[T], *arguments: Any) -> dict[str, list[T]]:
    """What `operation` yields for the tier of this kind, by the name of each cache."""
    workers = {group.workers[0]: group.cache for group in executor.cache_groups()}
    if not workers:
        raise ClusterError(f"The caches of {executor.name!r} are on its nodes, and no worker is ready to be asked.")
    if executor.is_on_platform:
        errand = pickle.dumps((kind, operation, arguments))
        ask = partial(executor.call, executor.control, "hepdeck_on_cache", patience=None, errand=errand)
        answers = {worker: pickle.loads(ask(seat=worker)) for worker in workers}
    else:
        answers = executor.client.run(_here, kind, operation, *arguments, workers=list(workers), on_error="return")
    for worker, answer in answers.items():
        if isinstance(answer, Error):
            raise answer
        if isinstance(answer, Exception):
            raise CacheError(f"The cache {workers[worker]} does not answer: {answer!r}")
    return dict(sorted((workers[worker], answer) for worker, answer in answers.items()))


async def _here[T](kind: str, operation: Operation[T], *arguments: Any, dask_worker: Worker) -> list[T]:
    plugin = dask_worker.plugins[SlotPlugin.name]
    assert isinstance(plugin, SlotPlugin)
    tier = next(tier for tier in plugin.tiers if tier.kind == kind)
    return await asyncio.to_thread(lambda: list(operation(tier, *arguments)))
