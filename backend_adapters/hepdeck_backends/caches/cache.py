"""One interface over every kind of cache, on this host or on a cluster's nodes. Everything here blocks.

Dask and uproot are imported only where they are needed, so that a listing begins at once.
"""

import heapq
import itertools
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from hepdeck_backends.state import named_caches
from hepdeck_cache import locations, maintenance
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_cache.spec import Cache as CacheSpec
from hepdeck_cache.tier import Ranges, Tier
from hepdeck_model.contents import (
    CachedFile,
    ColumnMap,
    Coverage,
    Eviction,
    FileCoverage,
    TierUsage,
    Verdict,
)
from hepdeck_model.errors import CacheError, InputError, UnsupportedError
from hepdeck_model.facility.jobs import Pin
from hepdeck_model.records import RunRecord
from hepdeck_model.site import SiteSettings
from hepdeck_model.text.file_lists import MAX_FILES
from hepdeck_model.text.globs import absolute, split_query
from hepdeck_model.text.urls import redact

if TYPE_CHECKING:
    from hepdeck_backends.client.executor import ClusterExecutor
    from hepdeck_backends.facility_client.pins import FacilityPins
    from hepdeck_engine.kernel.observed import Observer

type Texts = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_SIZES_AT_ONCE = 16


def _to_stderr(message: str) -> None:
    print(f"hepdeck: {message}", file=sys.stderr)


class Cache:
    """Made by `hepdeck.cache` or `Cluster.cache`. An operation applies to every tier that can do it."""

    def __init__(
        self,
        spec: CacheSpec,
        executor: "ClusterExecutor | None" = None,
        *,
        kind: str | None = None,
        say: Callable[[str], None] = _to_stderr,
        observing: "Callable[[], AbstractContextManager[Observer]] | None" = None,
    ) -> None:
        """Use only the tier of `kind`, if one is given. `say` receives a message about anything left undone.

        `observing` gives an observer for each warming run, as in `ObservedExecutor`.
        """
        self._observing = observing
        self._spec = spec
        self._executor = executor
        self._notify = say
        self._tiers = [tier for tier in spec.tiers if kind in (None, tier.kind)]
        self._is_here = executor is None or executor.shares_cache
        if kind == ReuseStore.kind:
            store = named_caches.reuse_store(executor.record.site if executor else SiteSettings())
            self._tiers, self._is_here = [store], executor is None or executor.shares_place(store.location)
        if kind and not self._tiers:
            raise InputError(f"The cache {spec} has no tier of the kind {kind!r}.")

    def __repr__(self) -> str:
        return f"<hepdeck.Cache {'+'.join(tier.location for tier in self._tiers) or 'off'}>"

    @property
    def reuse(self) -> "Cache":
        """Your partial results and stored columns, by the files that they were made from."""
        return Cache(self._spec, self._executor, kind=ReuseStore.kind, say=self._notify)

    def usage(self) -> list[TierUsage]:
        """Return how full each tier is, on each node."""
        return list(self._labelled(maintenance.usage))

    def files(self, search: str = "") -> Iterator[CachedFile]:
        """List the cached files, most recently used first. `search` is part of a URL, or a whole one with wildcards."""
        found = [_at(node, files) for _, node, files in self._each(maintenance.files, search)]
        return heapq.merge(*found, key=lambda file: -(file.last_use or 0))

    def columns(self, url: str | os.PathLike[str], tree: str | None = None) -> ColumnMap:
        """Return which columns and entries of one file are cached. Asks the origin for the file's layout."""
        from hepdeck_cache import columns, coverage

        url = absolute(os.fspath(url))
        layout = columns.read_layout(url, tree)
        places = _of_size(self._ranges([url])[url], layout.file_size)
        cached = coverage.union(itertools.chain(*places.values()))
        mapped = [coverage.cached_column(layout, column, cached) for column in layout.columns]
        return ColumnMap(url=redact(url), tree=layout.name, entries=layout.entries, columns=mapped)

    def coverage(
        self,
        urls: Texts,
        columns: Texts = "*",
        tree: str | None = None,
        *,
        progress: Callable[[list[str]], Iterable[str]] = iter,
    ) -> Coverage:
        """Return how much of these files' `columns` is cached, and where. Asks the origin for each file's layout."""
        from hepdeck_cache import coverage
        from hepdeck_cache.columns import read_layout

        found, patterns = _files(urls), _texts(columns, "column")
        held, nodes, files = self._ranges(found), Counter[str](), []
        for url in progress(found):
            layout = read_layout(url, tree)
            wanted, places = coverage.needed(layout, layout.choose(patterns)), _of_size(held[url], layout.file_size)
            here = +Counter({place: coverage.overlap(cached, wanted) for place, cached in places.items()})
            cached = coverage.overlap(coverage.union(itertools.chain(*places.values())), wanted)
            size = sum(stop - start for start, stop in wanted)
            files.append(FileCoverage(url=redact(url), bytes=size, bytes_cached=cached, nodes=sorted(here)))
            nodes += here
        size, cached = sum(file.bytes for file in files), sum(file.bytes_cached for file in files)
        return Coverage(bytes=size, bytes_cached=cached, nodes=dict(nodes), files=files)

    def warm(self, urls: Texts, columns: Texts, tree: str | None = None) -> RunRecord:
        """Read `columns` on the cluster, each chunk where a run will look for it. Only what is missing is fetched."""
        from hepdeck_engine.kernel.observed import ObservedExecutor
        from hepdeck_engine.kernel.warming import warming

        self._require_tiers()
        if self._executor is None:
            raise InputError("Warming is done by a cluster's workers. Use cluster.cache.warm(...).")
        executor = ObservedExecutor(self._executor, self._observing) if self._observing else self._executor
        run = warming(executor, _files(urls), _texts(columns, "column"), tree)
        run.carry_out(lambda _: None)
        if run.record.entries and not (run.record.bytes_from_cache or run.record.bytes_from_origin):
            self._notify("Nothing was read through the cache. A path is cached only below one of slow_mounts.")
        return run.record

    def pin(self, urls: Texts, *, group: str | None = None) -> list[str]:
        """Spare these files from automatic eviction, also those that are not cached yet. Returns their URLs.

        Where a facility manages the cache, your quota pays, or that of `group`.
        """
        found = _files(urls)
        if managed := self._managed():
            sizes = None if managed.is_admin() and not group else _sizes_at_origins(found)
            return managed.change("pin", found, self._notify, sizes=sizes, group=group)
        if group:
            raise InputError("Only a cache that a facility manages has quotas, so give no group.")
        return self._pin(found, pinned=True)

    def pins(self) -> list[Pin]:
        """List the pins. Where a facility manages the cache, those are the ones that its page shows you."""
        if managed := self._managed():
            return list(managed.listed())
        pinned = (file for file in self.files() if file.pinned)
        return [Pin(url=file.url, kind=file.kind, node=file.node, bytes=file.size or 0) for file in pinned]

    def unpin(self, urls: Texts) -> list[str]:
        """Unpin files, and return their URLs. A * matches the cache's list, since files may be gone from the origin."""
        found = self._listed(urls)
        if found and (managed := self._managed()):
            return managed.change("unpin", list(map(self._as_listed, found)), self._notify)
        return self._pin(found, pinned=False)

    def evict(
        self,
        urls: Texts | None = None,
        *,
        pattern: str | None = None,
        unused_for: timedelta | None = None,
        orphans: bool = False,
        pinned_too: bool = False,
        dry_run: bool = False,
    ) -> list[CachedFile]:
        """Remove the files that meet every condition, and return them. `pattern` has wildcards for a whole URL."""
        eviction = Eviction.checked(
            {
                "urls": None if urls is None else self._listed(urls),
                "pattern": pattern,
                "unused_seconds": None if unused_for is None else unused_for.total_seconds(),
                "orphans": orphans,
                "pinned_too": pinned_too,
                "dry_run": dry_run,
            }
        )
        if pinned_too and not dry_run and (managed := self._managed()) and not managed.is_admin():
            preview = self._labelled(maintenance.evict, eviction.model_copy(update={"dry_run": True}))
            if pinned := next((file for file in preview if file.pinned), None):
                raise CacheError(f"{pinned.url} is pinned, and only an admin may evict it so. Unpin your own first.")
        matched = list(self._labelled(maintenance.evict, eviction))
        gone = [file for file in matched if pinned_too or not file.pinned]
        if spared := len(matched) - len(gone):
            self._notify(f"{spared} pinned {'file stays' if spared == 1 else 'files stay'}.")
        return gone

    def verify(self, urls: Texts | None = None) -> Iterator[Verdict]:
        """Check the cached bytes of these files, or of all, against their checksums. Changes nothing."""
        return self._labelled(maintenance.verify, None if urls is None else self._listed(urls))

    def _ranges(self, urls: list[str]) -> dict[str, dict[str, tuple[int | None, Ranges]]]:
        """Return, by URL and then by node or tier, the file's size when it was cached, and its cached ranges."""
        held: dict[str, dict[str, tuple[int | None, Ranges]]] = defaultdict(dict)
        for tier, node, found in self._each(maintenance.ranges, urls):
            for url, size, cached in found:
                held[url][node or tier.location] = (size, cached)
        return held

    def _managed(self) -> "FacilityPins | None":
        from hepdeck_backends.facility_client.pins import FacilityPins

        can_pin = any(type(tier).pin is not Tier.pin for tier in self._tiers)
        return FacilityPins.of(self._spec) if can_pin else None

    def _as_listed(self, url: str) -> str:
        """All copies of a file are listed, and pinned, under the URL of the first."""
        file = self._tiers[0].file(url) if self._is_here else None
        return file.url if file and not file.orphan else url

    def _pin(self, urls: list[str], *, pinned: bool) -> list[str]:
        done = (url for _, _, results in self._each(maintenance.pin, urls, pinned) for url in results)
        return [redact(url) for url in dict.fromkeys(done)]

    def _listed(self, urls: Texts) -> list[str]:
        """Return the URLs, with each one that has a * replaced by the cached files that match it."""
        given = [absolute(text) for text in _texts(urls, "URL")]
        patterns = [path for path, _ in map(split_query, given) if "*" in path]
        matched = [file.url for pattern in patterns for file in self.files(pattern)]
        return list(dict.fromkeys([*(url for url in given if "*" not in split_query(url)[0]), *matched]))

    def _labelled[T: (TierUsage, CachedFile, Verdict)](
        self, operation: Callable[..., Iterable[T]], *arguments: Any
    ) -> Iterator[T]:
        return itertools.chain(*(_at(node, results) for _, node, results in self._each(operation, *arguments)))

    def _each[T](
        self, operation: Callable[..., Iterable[T]], *arguments: Any
    ) -> list[tuple[Tier, str | None, Iterable[T]]]:
        """Run `operation` on each tier and node. On this host, all results but the first are made lazily."""
        self._require_tiers()
        answers: list[tuple[Tier, str | None, Iterable[T]]] = []
        reasons = []
        for tier in self._tiers:
            try:
                if self._executor and tier.is_on_node and not self._is_here:
                    from hepdeck_backends.caches.nodes import on_each

                    by_node = on_each(self._executor, tier.kind, operation, *arguments)
                    answers += [(tier, node, results) for node, results in by_node.items()]
                else:
                    rest = iter(operation(tier, *arguments))
                    answers.append((tier, None, itertools.chain(list(itertools.islice(rest, 1)), rest)))
            except UnsupportedError as error:
                reasons.append(str(error))
        if not answers:
            raise UnsupportedError(" ".join(reasons))
        for reason in reasons:
            self._notify(reason)
        return answers

    def _require_tiers(self) -> None:
        if not self._tiers:
            raise CacheError("The cache is off, so it holds nothing.")


def copies_in(cache: Cache, names: Sequence[tuple[str, str]], *, remove: bool) -> list[CachedFile]:
    """Return the cached files with these pairs of URL and key. With `remove`, evict the unpinned ones."""
    return list(cache._labelled(maintenance.copies, names, remove))


def stored_column(store: Cache, name: str, search: str, *, remove: bool) -> list[CachedFile]:
    """Return the files of which a reuse store has this column, with the bytes that it takes. `remove` clears it."""
    return list(store._labelled(ReuseStore.stored_column, name, search, remove))


def named_cache(spec: str | None, **options: Any) -> Cache:
    """Return the cache that `spec` names, as this host sees it."""
    chosen = named_caches.on_this_host(named_caches.choose(spec, None))
    if "{worker}" in str(chosen):
        raise InputError(f"Each worker has its own {chosen}. Ask their cluster, or give one worker's directory.")
    return Cache(chosen, **options)


def cache_of_cluster(executor: "ClusterExecutor", **options: Any) -> Cache:
    return Cache(executor.record.cache, executor, **options)


def _at[T: (TierUsage, CachedFile, Verdict)](node: str | None, results: Iterable[T]) -> Iterable[T]:
    return (result.model_copy(update={"node": node}) for result in results) if node else results


def _sizes_at_origins(urls: list[str]) -> dict[str, int]:
    from hepdeck_cache.reading.open_file import OpenFile

    try:
        with ThreadPoolExecutor(_SIZES_AT_ONCE) as threads:
            return dict(zip(urls, threads.map(lambda url: OpenFile(url).size, urls), strict=True))
    except OSError as error:
        raise CacheError(f"A quota pays for a file's whole size, which cannot be found. {error}") from None


def _of_size(places: dict[str, tuple[int | None, Ranges]], size: int) -> dict[str, Ranges]:
    """Drop the ranges cached from a file of another size, which will not be served."""
    return {place: cached for place, (had, cached) in places.items() if had in (None, size)}


def _texts(given: Texts, what: str) -> Sequence[str]:
    texts = [os.fspath(text) for text in ([given] if isinstance(given, str | os.PathLike) else given)]
    if not 0 < len(texts) <= MAX_FILES:
        raise InputError(f"Give at least one {what}, and at most {MAX_FILES:,}.")
    return texts


def _files(urls: Texts) -> list[str]:
    return locations.expand(_texts(urls, "URL"))
