"""A site's XCache. The plug-in reads through it, and this module checks its set-up and maintains its contents."""

import functools
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from hepdeck_cache.journal.addresses import address_of
from hepdeck_cache.tier import Ranges, Tier
from hepdeck_cache.xcache import cinfo, comparison, directory, monitoring, server
from hepdeck_model.contents import CachedFile, TierUsage, Verdict
from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.tiers.xcache import ServerDirectory, XCacheSettings

_log = logging.getLogger(__name__)


class XCache(Tier):
    kind = "xcache"
    title = "An XCache"
    is_on_node = False
    can_be_warmed = True

    @staticmethod
    def parse(spec: str) -> XCacheSettings:
        """Parse a `cache=` value. An error leaves the value out, since it may hold credentials."""
        try:
            return XCacheSettings.checked({"url": spec})
        except InputError as error:
            raise CacheError(f"That is not the address of an XCache. {str(error).removeprefix('url: ')}") from None

    def __init__(self, settings: XCacheSettings) -> None:
        self._settings = settings

    @property
    def location(self) -> str:
        return self._settings.url

    def variables(self) -> dict[str, str]:
        return {
            "HEPDECK_XCACHE": self.location,
            "HEPDECK_XCACHE_ORIGINS": "\n".join(self._settings.origins),
            "HEPDECK_XCACHE_FORWARDING": {None: "", True: "yes", False: "no"}[self._settings.forwarding],
            "HEPDECK_XCACHE_DIRECTORY": self._settings.directory or "",
        }

    def prepare(self) -> None:
        if self._settings.forwarding is not None:
            return
        try:
            origin = server.origin(self.location)
        except server.DownError as error:
            _log.warning("%s. Reads go straight to the origin until it does.", str(error).rstrip("."))
            return
        if origin is None:
            raise CacheError(
                f"{self.location} does not say which origin it caches. If it is an XCache all the same, give it a "
                "name in the site configuration, with its origins, and forwarding = true or false."
            )

    def examine(self) -> None:
        try:
            server.origin(self.location)
        except server.DownError as error:
            advice = "Reads go straight to the origin until its admins bring it back."
            raise CacheError(f"{str(error).rstrip('.')}. {advice}") from None
        self.prepare()

    def usage(self) -> TierUsage:
        if not (self._settings.directory or self._settings.statistics):
            raise self._unsupported(
                "tell how it is used unless its directory or statistics is set in the site configuration"
            )
        sizes = [each.bytes_used for each in directory.stored_files(self._root())] if self._settings.directory else None
        totals = monitoring.read(Path(self._settings.statistics)) if self._settings.statistics else None
        return TierUsage(
            kind=self.kind,
            location=self.location,
            bytes_used=None if sizes is None else sum(sizes),
            files=None if sizes is None else len(sizes),
            bytes_hit=totals.bytes_hit if totals else None,
            bytes_missed=totals.bytes_missed if totals else None,
        )

    def files(self) -> Iterator[CachedFile]:
        stored = sorted(directory.stored_files(self._root()), key=lambda each: (-each.last_use, each.path))
        return map(self._cached_file, stored)

    def file(self, url: str) -> CachedFile | None:
        root = self._root()
        stored = directory.find(root, path) if (path := self._path_of(url)) else None
        return self._cached_file(stored) if stored else None

    def ranges(self, file: CachedFile) -> Ranges:
        stored = directory.find(self._root(), _path_in(file.key))
        try:
            return stored.info().ranges() if stored else []
        except cinfo.DamagedError:
            return []
        except cinfo.OtherVersionError as error:
            raise self._unsupported(f"show the record of {file.url}: {error}") from None

    def evict(self, file: CachedFile) -> None:
        """Evict the file through the server. With an empty key, `file.url` names it, so no directory is needed."""
        if path := _path_in(file.key) if file.key else self._path_of(file.url):
            server.evict(self.location, path)

    def verify(self, file: CachedFile) -> Verdict:
        stored = directory.find(self._root(), _path_in(file.key))
        if not stored:
            return Verdict(url=file.url, bytes_checked=0)
        try:
            info = stored.info()
        except (cinfo.DamagedError, cinfo.OtherVersionError) as error:
            return Verdict(url=file.url, bytes_checked=0, problem=f"Its .cinfo record is of no use: {error}.")
        if not (origin := self._origin_of(stored.path)):
            raise self._unsupported(f"verify {file.url} unless its origin is listed in the site configuration")
        with directory.as_cache_errors(stored.root):
            url = f"{origin.scheme}://{origin.server}/{stored.path}"
            return comparison.compare(url, Path(stored.root + stored.path), info)

    def _root(self) -> str:
        if not self._settings.directory:
            raise self._unsupported("show its contents unless its directory is set in the site configuration")
        return str(Path(self._settings.directory))

    def _cached_file(self, stored: directory.StoredFile) -> CachedFile:
        info, orphan = None, False
        try:
            info = stored.info()
        except cinfo.DamagedError:
            orphan = True
        except cinfo.OtherVersionError:
            pass
        origin = self._origin_of(stored.path) or ServerDirectory.of(self.location)
        return CachedFile(
            url=f"root://{origin.server}/{os.fsencode(stored.path).decode(errors='backslashreplace')}",
            size=info.size if info else None,
            bytes_cached=info.bytes_cached if info else 0,
            hits=info.hits if info else None,
            last_use=stored.last_use,
            orphan=orphan,
            kind=self.kind,
            key=quote(os.fsencode(stored.path)),
        )

    @functools.cached_property
    def _origins(self) -> list[ServerDirectory]:
        """The XCache's origins, or [] if unknown: a forwarding cache does not record where a file came from."""
        if self._settings.origins:
            return [ServerDirectory.of(origin) for origin in self._settings.origins]
        try:
            named = server.origin(self.location)
            return [ServerDirectory.of(f"root://{named}")] if named else []
        except (server.DownError, ValueError):
            return []

    def _origin_of(self, path: str) -> ServerDirectory | None:
        return next((origin for origin in self._origins if path.startswith(origin.directory)), None)

    def _path_of(self, url: str) -> str | None:
        """Return the path under which this XCache would hold `url`, or None if it would not hold that file."""
        try:
            # A query that selects content stays in the address, which ServerDirectory then refuses.
            place = ServerDirectory.of(address_of(url) or "")
        except ValueError:
            return None
        path = place.directory.rstrip("/")
        if place.server == ServerDirectory.of(self.location).server:
            return path
        if not self._origins:
            raise self._unsupported(
                f"tell whose file it holds as {path} unless it names its origin, or its origins are set in the site "
                f"configuration. To mean that path from any origin, write {self.location}/{path}"
            )
        origin = self._origin_of(path)
        return path if origin and origin.server == place.server else None


def _path_in(key: str) -> str:
    path = os.fsdecode(unquote_to_bytes(key))
    if not path.startswith("/") or "\0" in path or ".." in path.split("/"):
        raise CacheError("That is not the key of a file in an XCache.")
    return path
