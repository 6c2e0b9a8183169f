"""The object cache. The native library is the only implementation of its format, and makes all requests to S3."""

import ctypes
import itertools
import json
import logging
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from hepdeck_cache import native
from hepdeck_cache.bucket import access
from hepdeck_cache.calls import as_bytes, readable
from hepdeck_cache.journal.addresses import meanings
from hepdeck_cache.tier import Ranges, Tier
from hepdeck_model.contents import CachedFile, TierUsage, Verdict
from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.text.sizes import parse_size
from hepdeck_model.text.urls import redact
from hepdeck_model.tiers.bucket import BucketSettings

_log = logging.getLogger(__name__)

_FOLDER = re.compile(r"[0-9a-f]{32}")
_THREADS = 16


class Bucket(Tier):
    kind = "bucket"
    title = "An object cache"
    is_on_node = False
    can_be_warmed = True
    has_watermarks = True

    @staticmethod
    def parse(spec: str) -> BucketSettings:
        """Parse a `cache=` value. An error leaves the value out, since it may hold credentials."""
        try:
            return BucketSettings.checked({"url": spec})
        except InputError as error:
            raise CacheError(f"This cannot be an object cache: {str(error).removeprefix('url: ')}.") from None

    def __init__(self, settings: BucketSettings) -> None:
        self._settings = settings

    @property
    def location(self) -> str:
        return self._settings.url

    def variables(self) -> dict[str, str]:
        """Return the variables, with the user's keys except on a worker. Without keys, every read counts a fault."""
        try:
            return self._variables(self._access())
        except CacheError:
            return self._variables(access.Access())

    def prepare(self) -> None:
        """Check the keys, store the watermarks and evict to fit. A read-only or full bucket is left as it is."""
        if why := self._call("prepare"):
            _log.warning("Reads go to the origin until the object cache %s is back: %s.", self.location, why)

    def examine(self) -> None:
        self._call("check")

    def usage(self) -> TierUsage:
        return TierUsage(kind=self.kind, location=self.location, **self._call("usage"))

    def files(self) -> Iterator[CachedFile]:
        """Return the cached files. Their order is fixed at the call, and their details are fetched in batches."""
        self._call("check")
        return self._cached_files(self._call("folders"))

    def file(self, url: str) -> CachedFile | None:
        self._call("check")
        # An orphan has no address, and is listed under its folder.
        folders = [url] if _FOLDER.fullmatch(url) else [self._call("folder", address) for address in self._homes(url)]
        return next(filter(None, map(self._cached_file, folders)), None)

    def ranges(self, file: CachedFile) -> Ranges:
        return [(start, stop) for start, stop in self._call_on("ranges", file)]

    def evict(self, file: CachedFile) -> None:
        self._call_on("evict", file)

    def pin(self, url: str) -> None:
        addresses = self._homes(url)
        if not addresses:
            raise CacheError(f"{redact(url)} cannot be pinned, since it is not the URL of a file that can be cached.")
        key = file.key if (file := self.file(url)) else None
        self._call("pin", next((known for known in addresses if self._call("folder", known) == key), addresses[0]))

    def unpin(self, url: str) -> None:
        if file := self.file(url):
            self._call_on("unpin", file)

    def verify(self, file: CachedFile) -> Verdict:
        checked, corrupt, broken = self._call_on("verify", file)
        problems = [
            f"{corrupt:,} bytes fail their checksums." if corrupt else "",
            f"{broken:,} bytes are in objects that are cut short, or whose index is corrupt." if broken else "",
        ]
        problem = " ".join(filter(None, problems)) or None
        return Verdict(url=file.url, bytes_checked=checked, bytes_damaged=corrupt + broken, problem=problem)

    def _homes(self, url: str) -> list[bytes]:
        """Return the addresses under which the bytes of `url` may be. All copies of a file share the first one's."""
        return [as_bytes(self._call("home", address)) for address in meanings(url)]

    def _cached_files(self, folders: list[str]) -> Iterator[CachedFile]:
        with ThreadPoolExecutor(_THREADS) as threads:
            for batch in itertools.batched(folders, 2 * _THREADS):
                yield from filter(None, threads.map(self._cached_file, batch))

    def _cached_file(self, folder: str) -> CachedFile | None:
        if not (report := self._call("report", folder.encode())):
            return None
        address, size, cached, hits, milliseconds, pinned = report
        return CachedFile(
            url=readable(as_bytes(address)) or folder,
            size=size,
            bytes_cached=cached,
            hits=hits,
            last_use=milliseconds / 1000 or None,
            pinned=pinned,
            orphan=not address,
            kind=self.kind,
            key=folder,
        )

    def _call_on(self, operation: str, file: CachedFile) -> Any:
        if not _FOLDER.fullmatch(file.key):
            raise CacheError(f"An object cache has no file such as {file.key}.")
        self._call("check")
        return self._call(operation, file.key.encode())

    def _call(self, operation: str, argument: bytes = b"") -> Any:
        found = self._access()
        settings = "".join(f"{name}={value}\0" for name, value in self._variables(found).items())
        function = native.journal_library().hepdeck_bucket
        function.restype = ctypes.c_char_p
        answer = json.loads(function(os.fsencode(settings), operation.encode(), argument))
        if "error" in answer:
            used = f" It was asked at {found.endpoint}, with the keys from {found.place}." if found.endpoint else ""
            why = readable(as_bytes(answer["error"]))
            raise CacheError(f"The object cache {self.location} cannot be used: {why}.{used}")
        return answer["value"]

    def _access(self) -> access.Access:
        return access.Access() if os.environ.get(access.FILE_VARIABLE) else access.find(self._settings, os.environ)

    def _variables(self, found: access.Access) -> dict[str, str]:
        settings = self._settings
        name, _, prefix = settings.url.removeprefix("s3://").partition("/")
        return {
            "HEPDECK_BUCKET_NAME": name,
            # A key is UTF-8, whatever the locale.
            "HEPDECK_BUCKET_PREFIX": os.fsdecode(f"{prefix}/".encode()) if prefix else "",
            "HEPDECK_BUCKET_LIMIT": str(parse_size(settings.limit)) if settings.limit else "",
            "HEPDECK_BUCKET_LOW_WATERMARK": str(parse_size(settings.low_watermark)) if settings.low_watermark else "",
            "HEPDECK_BUCKET_TIMEOUT_MS": str(round(settings.timeout_seconds * 1000)),
            access.FILE_VARIABLE: os.environ.get(access.FILE_VARIABLE, ""),
            **found.variables,
        }
