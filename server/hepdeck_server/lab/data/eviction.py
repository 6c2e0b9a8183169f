"""Previews and carries out the inspector's evictions. Everything here blocks, and is called in a thread.

One URL may be cached in several tiers and on several nodes, so a row of the list is named by its tier, node and key.
"""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, nullcontext

from hepdeck_backends.caches.cache import cache_of_cluster, copies_in, named_cache
from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_model.contents import CachedFile
from hepdeck_model.errors import CacheError
from hepdeck_server.lab.data import cache_access
from hepdeck_server.lab.data.messages import CachedCopy, CacheSource, Evicted, EvictRequest

PREVIEWED = 100


class _OneNodeExecutor(ClusterExecutor):
    """An executor that reaches only the cache of `node`."""

    node: str | None = None

    def cache_groups(self) -> list[CacheGroup]:
        if not (found := [group for group in super().cache_groups() if group.cache == self.node]):
            raise CacheError(f"No worker of {self.name!r} is on {self.node} any more. Refresh the list.")
        return found


def evict(request: EvictRequest) -> Evicted:
    """Evict the requested files. Without `request.confirm`, only report what would be evicted."""
    remarks: list[str] = []
    matched = _matching(request, remarks)
    names = sorted((file.kind, file.node or "", file.key, file.url) for file in matched if not file.pinned)
    digest = hashlib.sha256(repr(names).encode()).hexdigest()
    if request.confirm not in (None, digest):
        raise CacheError("The cache has changed since the preview, so nothing was evicted. Try again.")
    evicted = [file for file in matched if not file.pinned]
    if request.confirm and request.urls:
        # Evict by URL, which also reaches an XCache that cannot list its files.
        with cache_access.open_cache(request) as cache:
            evicted = cache.evict(request.urls)
    elif request.confirm:
        evicted = [file for file in _on_copies(request, evicted, remove=True) if not file.pinned]
    if pinned := sum(file.pinned for file in matched):
        remarks.append(f"{pinned:,} pinned {'file stays' if pinned == 1 else 'files stay'}.")
    return Evicted(
        files=len(evicted),
        bytes=sum(file.bytes_cached for file in evicted),
        largest=heapq.nlargest(PREVIEWED, evicted, key=lambda file: file.bytes_cached),
        digest=digest,
        remarks=list(dict.fromkeys(remarks)),
    )


def _matching(request: EvictRequest, remarks: list[str]) -> list[CachedFile]:
    if request.copies:
        return _on_copies(request, request.copies, remove=False)
    with cache_access.open_cache(request, remarks) as cache:
        if request.urls:
            return cache.evict(request.urls, pinned_too=True, dry_run=True)
        return list(cache.files(request.search or ""))


def _on_copies(source: CacheSource, copies: Iterable[CachedCopy | CachedFile], *, remove: bool) -> list[CachedFile]:
    """Return the present state of those copies that are still cached. With `remove`, evict the unpinned ones."""
    places = defaultdict(list)
    for copy in copies:
        places[copy.kind, copy.node].append((copy.url, copy.key))
    found: list[CachedFile] = []
    with closing(_OneNodeExecutor(source.cluster)) if source.cluster else nullcontext() as executor:
        for (kind, node), names in places.items():
            if executor:
                executor.node = node
            cache = cache_of_cluster(executor, kind=kind) if executor else named_cache(source.cache, kind=kind)
            found += copies_in(cache, names, remove=remove)
    return found
