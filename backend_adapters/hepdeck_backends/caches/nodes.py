"""Reaches the caches on a cluster's nodes, through one worker of each."""

from typing import Any

from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_backends.worker.slot_plugin import TierOperation
from hepdeck_model.errors import CacheError, ClusterError, Error


def on_each[T](
    executor: ClusterExecutor, kind: str, operation: TierOperation[T], *arguments: Any
) -> dict[str, list[T]]:
    """Run `operation` on the tier of this kind in each cache group. Return the results by the cache's name."""
    workers = {group.workers[0]: group.cache for group in executor.cache_groups()}
    if not workers:
        raise ClusterError(f"The caches of {executor.name!r} are on its nodes, and no worker is ready to be asked.")
    answers = executor.channel.run_cache_operation(list(workers), kind, operation, *arguments)
    for worker, answer in answers.items():
        if isinstance(answer, Error):
            raise answer
        if isinstance(answer, Exception):
            raise CacheError(f"The cache {workers[worker]} does not answer: {answer!r}")
    return dict(sorted((workers[worker], answer) for worker, answer in answers.items()))
