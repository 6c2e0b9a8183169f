"""coffea's Dask executor, with each work item sent to where it is cached. Needs coffea."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from typing import Any

from coffea.processor import DaskExecutor
from coffea.processor.executor import WorkItem
from dask.base import annotate
from dask.utils import funcname
from distributed import Client

from hepdeck_backends.other_tools.current_client import context_of
from hepdeck_engine.kernel.scheduling.placement import CacheGroup, homes


class PlacingClient:
    """Wraps the Dask client to place work items. coffea submits all its work through `map`."""

    def __init__(self, client: Client, cache_groups: Callable[[], Sequence[CacheGroup]]) -> None:
        self.dask_client = client
        self._cache_groups = cache_groups

    def __getattr__(self, name: str) -> Any:
        return getattr(self.dask_client, name)

    def map(self, function: Callable[..., Any], items: Iterable[Any], **options: Any) -> list[Any]:
        items = list(items)
        keys = [key for key in map(_key_of, items) if key]
        cache_groups = self._cache_groups() if len(keys) == len(items) and "workers" not in options else []
        if len(cache_groups) < 2:
            return list(self.dask_client.map(function, items, **options))

        # Name one worker for each item: in a whole cache group, Dask would pick the one that holds the processor.
        turns = {group.cache: cycle(group.workers) for group in cache_groups}
        name, run = funcname(function), uuid.uuid4().hex
        caches = homes(keys, {group.cache: len(group.workers) for group in cache_groups})
        workers = {f"{name}-{run}-{index}": [next(turns[cache])] for index, cache in enumerate(caches)}
        # Submit all in one call. Otherwise a worker whose items had not yet arrived would look idle, and steal others.
        with annotate(workers=workers.get, allow_other_workers=True):
            return list(self.dask_client.map(function, items, key=list(workers), **options))


def _key_of(item: Any) -> str | None:
    """Return a work item's placement key, or None for coffea's other items: metadata reads and merges."""
    match item:
        case (WorkItem() as work, _) | (WorkItem() as work):
            return f"{bytes(work.fileuuid).hex() or work.filename} {work.entrystart} {work.entrystop}"
    return None


class PlacingExecutor(DaskExecutor):  # type: ignore[misc]
    def __call__(self, items: Any, function: Any, accumulator: Any) -> Any:
        # coffea's progress bar asks the default client's scheduler, which may be another.
        return context_of(self.client.dask_client).run(super().__call__, items, function, accumulator)
