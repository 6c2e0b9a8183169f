"""Maintenance operations on many files of one tier. Each runs entirely on a host that can reach the tier."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import translate

from hepdeck_cache.journal.addresses import address_of
from hepdeck_cache.tier import Ranges, Tier
from hepdeck_model.contents import CachedFile, Eviction, FilePage, FileQuery, TierUsage, Verdict
from hepdeck_model.errors import UnsupportedError


def searching(search: str) -> Callable[[str], bool]:
    """Return a predicate that tells whether a URL matches `search`, as FileQuery.search describes it."""
    text, pattern = search.casefold(), re.compile(translate(search))
    return lambda url: text in url.casefold() or bool(pattern.match(url))


def page(files: Iterable[CachedFile], query: FileQuery) -> FilePage:
    matches = searching(query.search)
    found = sorted((file for file in files if matches(file.url)), key=lambda file: (file.url, file.node or ""))
    found.sort(
        key=lambda file: file.url if query.sort == "url" else getattr(file, query.sort) or 0, reverse=query.descending
    )
    return FilePage(files=found[query.offset : query.offset + query.limit], total=len(found))


def usage(tier: Tier) -> Iterator[TierUsage]:
    yield tier.usage()


def files(tier: Tier, search: str) -> Iterator[CachedFile]:
    matches = searching(search)
    return (file for file in tier.files() if matches(file.url))


def ranges(tier: Tier, urls: Sequence[str]) -> Iterator[tuple[str, int | None, Ranges]]:
    """Yield the URL, the file size and the cached byte ranges for each of `urls` that the tier holds."""
    for url in urls:
        if (file := tier.file(url)) and not file.orphan:
            yield url, file.size, tier.ranges(file)


def pin(tier: Tier, urls: Sequence[str], pinned: bool) -> Iterator[str]:
    for url in urls:
        (tier.pin if pinned else tier.unpin)(url)
        yield url


def evict(tier: Tier, eviction: Eviction) -> Iterator[CachedFile]:
    """Evict and yield the files that meet the conditions. A pinned file is yielded, but stays unless `pinned_too`."""
    pattern, now = re.compile(translate(eviction.pattern or "*")), time.time()
    for file in _candidates(tier, eviction):
        is_old = eviction.unused_seconds is None or (file.last_use or now) <= now - eviction.unused_seconds
        if is_old and pattern.match(file.url) and (file.orphan or not eviction.orphans):
            if not eviction.dry_run and (eviction.pinned_too or not file.pinned):
                tier.evict(file)
            yield file


def verify(tier: Tier, urls: Sequence[str] | None) -> Iterator[Verdict]:
    return map(tier.verify, _chosen(tier, urls))


def _candidates(tier: Tier, eviction: Eviction) -> Iterable[CachedFile]:
    try:
        return _chosen(tier, eviction.urls)
    except UnsupportedError:
        if eviction.urls is None or eviction.unused_seconds is not None or eviction.orphans:
            raise
        # A tier that cannot list its contents may still be able to evict a file.
        addresses = filter(None, map(address_of, eviction.urls))
        return [CachedFile(url=url, size=None, bytes_cached=0, kind=tier.kind, key="") for url in addresses]


def _chosen(tier: Tier, urls: Sequence[str] | None) -> Iterable[CachedFile]:
    if urls is None:
        return tier.files()
    return {file.key: file for file in map(tier.file, urls) if file}.values()


def copies(tier: Tier, names: Sequence[tuple[str, str]], remove: bool) -> Iterator[CachedFile]:
    """Yield, and with `remove` evict, the copies whose URL and key are in `names`."""
    keys = {key for _, key in names}
    by_key = {file.key: file for url, key in names if (file := tier.file(url)) and file.key == key}
    if len(by_key) < len(keys):
        # A URL can lead to another copy than the listed one, as when a symbolic link has changed.
        by_key = {file.key: file for file in tier.files() if file.key in keys}
    for file in by_key.values():
        if remove and not file.pinned:
            tier.evict(file)
        yield file
