"""The journal cache. The native library is the only implementation of its format."""

import grp
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hepdeck_cache.calls import as_bytes, call, readable
from hepdeck_cache.disk.reserve import FOR_BYTES
from hepdeck_cache.journal.addresses import meanings
from hepdeck_cache.tier import Ranges, Tier
from hepdeck_model.contents import CachedFile, TierUsage, Verdict
from hepdeck_model.errors import CacheError
from hepdeck_model.text.urls import redact

_KEY = re.compile(r"[0-9a-f]{32}\.hepdeck")


class Journal(Tier):
    kind = "journal"
    title = "A journal"
    is_on_node = True
    can_be_warmed = True
    has_watermarks = True

    def __init__(
        self, directory: Path, limit: int | None = None, low_watermark: int | None = None, group: str | None = None
    ) -> None:
        """None keeps the journal's stored value. `group` is the name or number of a Unix group to share it with."""
        for name, size in [("limit", limit), ("low watermark", low_watermark)]:
            if size is not None and not 0 < size < 2**63:
                raise CacheError(f"A cache cannot have a {name} of {size} bytes. Give a positive size, such as 20GB.")
        self._directory = directory
        self._limit = limit
        self._low_watermark = low_watermark
        self._group = group

    @property
    def location(self) -> str:
        return str(self._directory)

    def variables(self) -> dict[str, str]:
        return {"HEPDECK_JOURNAL": str(self._directory.absolute()), "HEPDECK_JOURNAL_LIMIT": str(self._limit or "")}

    def prepare(self) -> None:
        """Create the journal, store its watermarks and evict to fit. A read-only or full journal is left as it is."""
        self._call("prepare", self._limit, self._low_watermark, _group_id(self._group) if self._group else None)
        if (growth := FOR_BYTES.remote_growth(self._directory)) is not None:
            with suppress(CacheError):  # a journal that is out of reach stops no run
                self._call("allow_growth", growth)

    @property
    def directory(self) -> Path:
        return self._directory

    def examine(self) -> None:
        self._call("check")
        super().examine()

    def usage(self) -> TierUsage:
        figures = self._call("usage", self._limit, self._low_watermark)
        return TierUsage(kind=self.kind, location=readable(os.fsencode(self._directory)), **figures)

    def files(self) -> Iterator[CachedFile]:
        """Return the cached files. Their order is fixed at the call, and their details are read one by one."""
        return filter(None, map(self._cached_file, self._call("keys")))

    def file(self, url: str) -> CachedFile | None:
        self._call("check")
        # An orphan has no address, and is listed under its key.
        keys = [url] if _KEY.fullmatch(url) else [call("key", address) for address in self._homes(url)]
        return next(filter(None, map(self._cached_file, keys)), None)

    def ranges(self, file: CachedFile) -> Ranges:
        return [(start, stop) for start, stop in self._call("ranges", file.key.encode())]

    def evict(self, file: CachedFile) -> None:
        self._call("evict", file.key.encode())

    def pin(self, url: str) -> None:
        addresses = self._homes(url)
        if not addresses:
            raise CacheError(f"{redact(url)} cannot be pinned, since it is not the URL of a file that can be cached.")
        if self._group or not os.path.isdir(self._directory):  # noqa: PTH112 - Path.is_dir may raise
            self.prepare()
        self._call("pin", next((known for known in addresses if self._cached_file(call("key", known))), addresses[0]))

    def unpin(self, url: str) -> None:
        if file := self.file(url):
            self._call("unpin", file.key.encode())

    def verify(self, file: CachedFile) -> Verdict:
        checked, corrupt, torn, unreadable = self._call("verify", file.key.encode())
        problems = [
            f"{corrupt:,} bytes fail their checksums." if corrupt else "",
            f"{torn:,} bytes are not whole records: a write was cut short, or they are corrupt." if torn else "",
            f"{unreadable} of its segments cannot be opened." if unreadable else "",
        ]
        problem = " ".join(filter(None, problems)) or None
        return Verdict(url=file.url, bytes_checked=checked, bytes_damaged=corrupt + torn, problem=problem)

    def _homes(self, url: str) -> list[bytes]:
        """Return the addresses under which the bytes of `url` may be. All copies of a file share the first one's."""
        return [as_bytes(self._call("home", address)) for address in meanings(url)]

    def _cached_file(self, key: str) -> CachedFile | None:
        if not (report := self._call("report", key.encode())):
            return None
        address, size, cached, hits, last_use, pinned = report
        return CachedFile(
            url=readable(as_bytes(address)) or key,
            size=size,
            bytes_cached=cached,
            hits=hits,
            last_use=last_use / 1e9,
            pinned=pinned,
            orphan=not address,
            kind=self.kind,
            key=key,
        )

    def _call(self, function: str, *arguments: bytes | int | None) -> Any:
        return call(function, os.fsencode(self._directory), *arguments)


def _group_id(group: str) -> int:
    try:
        return grp.getgrnam(group).gr_gid
    except (KeyError, ValueError):
        if group.isascii() and group.isdecimal() and int(group) < 2**32 - 1:
            return int(group)
    raise CacheError(f"There is no Unix group {group!r} to share a cache with. `id` lists yours.")
