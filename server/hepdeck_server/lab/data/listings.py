"""Keeps recent listings of a cache's files, so that scrolling and searching do not read the cache again."""

import asyncio
import sys
from collections.abc import Callable, Hashable

from hepdeck_cache import maintenance
from hepdeck_model.contents import CachedFile, FilePage, FileQuery
from hepdeck_server.lab.data import cache_access
from hepdeck_server.lab.data.messages import ListingQuery

_KEEP_SECONDS = 300
_KEPT = 2


class _RecentResults:
    def __init__(self) -> None:
        self._made: dict[Hashable, asyncio.Task[list[CachedFile]]] = {}

    async def get(self, key: Hashable, make: Callable[[], list[CachedFile]]) -> list[CachedFile]:
        if key not in self._made:
            self._made = dict(list(self._made.items())[1 - _KEPT :])
            self._made[key] = asyncio.create_task(asyncio.to_thread(make))
            asyncio.get_running_loop().call_later(_KEEP_SECONDS, self._forget, key)
        try:
            return await self._made[key]
        except Exception:
            self._forget(key)
            raise

    def _forget(self, key: Hashable) -> None:
        self._made.pop(key, None)


class RecentListings:
    def __init__(self) -> None:
        self._read = _RecentResults()
        self._sorted = _RecentResults()

    async def page(self, query: ListingQuery) -> FilePage:
        listing_key = (query.cluster, query.cache, query.reuse, query.listing or object())
        files = await self._read.get(listing_key, lambda: cache_access.files(query))
        everything = FileQuery.model_construct(
            search=query.search, sort=query.sort, descending=query.descending, limit=sys.maxsize
        )
        found = await self._sorted.get((listing_key, everything), lambda: maintenance.page(files, everything).files)
        return FilePage(files=found[query.offset : query.offset + query.limit], total=len(found))
