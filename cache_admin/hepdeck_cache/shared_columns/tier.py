"""A group's store of columns: a folder for each input file, with its sealed items and the marks of their users."""

import hashlib
import os
import random
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from pydantic import TypeAdapter, ValidationError

from hepdeck_cache.calls import readable
from hepdeck_cache.journal.addresses import meanings
from hepdeck_cache.reuse.items import InputFile
from hepdeck_cache.shared_columns import sealing
from hepdeck_cache.shared_columns.objects import BucketObjects, DirectoryObjects, Listed, Objects
from hepdeck_cache.tier import Tier
from hepdeck_model.contents import CachedFile, TierUsage, Verdict
from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.text.sizes import parse_size
from hepdeck_model.tiers.columns import ColumnsSettings

PREFIX = "columns:"
_KEY = re.compile(r"[0-9a-f]{32}")
_ITEM = re.compile(rf"{_KEY.pattern}-(schema|column-{_KEY.pattern}(-whole)?)")
_MARK = re.compile(r"(made|used)\+([^+]+)\+(\d{1,12})\+[0-9a-f]+")
_ABOUT, _WATERMARKS = "file.json", "watermarks.json"
_OTHERS = re.compile(rf"{re.escape(_ABOUT)}|draft-{_KEY.pattern}")
_MARKS: TypeAdapter[tuple[int, int]] = TypeAdapter(tuple[int, int])
_DEFAULT_LIMIT = 100_000_000_000
_SWEEPS_PER_FILL = 50


class SharedColumns(Tier):
    kind = "columns"
    title = "A store of shared columns"
    is_on_node = False
    has_watermarks = True
    serves_reads = False

    @staticmethod
    def parse(spec: str) -> ColumnsSettings:
        try:
            return ColumnsSettings.checked({"location": spec.removeprefix(PREFIX)})
        except InputError as error:
            raise CacheError(f"This cannot be a store of shared columns: {error}.") from None

    def __init__(self, settings: ColumnsSettings) -> None:
        self._settings = settings
        self.objects: Objects = (
            BucketObjects(settings.bucket, sealing.FORMAT)
            if settings.bucket
            else DirectoryObjects(Path(settings.location, sealing.FORMAT), settings.group)
        )

    @property
    def location(self) -> str:
        return PREFIX + self._settings.location

    def variables(self) -> dict[str, str]:
        return {}

    def prepare(self) -> None:
        """Store the watermarks of the settings, if they have any, and evict to fit."""
        with self._as_cache_errors():
            self.objects.prepare()
            if self._settings.limit:
                self.objects.write(_WATERMARKS, _MARKS.dump_json(self._watermarks()))
                self._shrink()

    def examine(self) -> None:
        with self._as_cache_errors():
            next(self.objects.listed(None), None)

    def names(self, address: str) -> set[str]:
        """Return the names of a file's items. This and the next three methods raise OSErrors."""
        return {each.name.partition("/")[2] for each in self.objects.listed(_key_of(address))}

    def read(self, address: str, name: str) -> bytes:
        return self.objects.read(f"{_key_of(address)}/{name}")

    def put(self, file: InputFile, name: str, content: bytes, *, is_first: bool) -> None:
        """Store an item, unless it would evict a tenth of the store."""
        if len(content) > self._limit // 10:
            return
        key = _key_of(file.address)
        if is_first:
            self.objects.write(f"{key}/{_ABOUT}", file.model_dump_json().encode())
        self.objects.write(f"{key}/{name}", content)
        # Measuring the store is slow. Done at random, it happens equally often however many processes fill the store.
        if random.SystemRandom().random() < len(content) * _SWEEPS_PER_FILL / self._limit:
            self._shrink()

    def mark(self, address: str, what: Literal["made", "used"], user: str, seconds: float) -> None:
        """Leave an empty object whose name tells all, so that a listing needs no reads and no writer needs a lock."""
        name = f"{what}+{quote(user, safe='')}+{round(1000 * seconds)}+{uuid.uuid4().hex[:8]}"
        self.objects.write(f"{_key_of(address)}/{name}", b"")

    def usage(self) -> TierUsage:
        with self._as_cache_errors():
            folders, (high, low) = self._folders(), self._watermarks()
        return TierUsage(
            kind=self.kind,
            location=self.location,
            bytes_used=sum(map(_size, folders.values())),
            files=len(folders),
            limit=high,
            low_watermark=low,
            seconds_saved=sum(seconds for each in folders.values() for _, seconds in _marks(each, "used")),
        )

    def files(self) -> Iterator[CachedFile]:
        with self._as_cache_errors():
            for key, listed in sorted(self._folders().items(), key=lambda folder: -_last_use(folder[1])):
                yield self._cached_file(key, listed)

    def file(self, url: str) -> CachedFile | None:
        with self._as_cache_errors():
            for key in [url] if _KEY.fullmatch(url) else [_key_of(readable(each)) for each in meanings(url)]:
                if listed := self._folders(key).get(key):
                    return self._cached_file(key, listed)
        return None

    def evict(self, file: CachedFile) -> None:
        with self._as_cache_errors():
            self._remove(self._folders(file.key).get(file.key, []))

    def verify(self, file: CachedFile) -> Verdict:
        checked = damaged = 0
        with self._as_cache_errors():
            for each in filter(_is_item, self._folders(file.key).get(file.key, [])):
                with suppress(FileNotFoundError):
                    damaged += 0 if sealing.is_intact(self.objects.read(each.name)) else max(1, each.size)
                    checked += each.size
        problem = "A shared column does not match its checksum." if damaged else None
        return Verdict(url=file.url, bytes_checked=checked, bytes_damaged=damaged, problem=problem)

    @cached_property
    def _limit(self) -> int:
        return self._watermarks()[0]

    def _watermarks(self) -> tuple[int, int]:
        limit, low = self._settings.limit, self._settings.low_watermark
        if not limit:
            with suppress(FileNotFoundError, ValidationError):
                stored_high, stored_low = _MARKS.validate_json(self.objects.read(_WATERMARKS))
                return max(1, stored_high), stored_low
        high = parse_size(limit) if limit else _DEFAULT_LIMIT
        return high, parse_size(low) if low else high * 9 // 10

    def _shrink(self) -> None:
        """Evict whole files, the least recently used first."""
        folders, (high, low) = sorted(self._folders().values(), key=_last_use), self._watermarks()
        self._limit, used = high, sum(map(_size, folders))
        for listed in folders if used > high else ():
            if used > low:
                self._remove(listed)
                used -= _size(listed)

    def _remove(self, listed: list[Listed]) -> None:
        self.objects.remove(each.name for each in listed)

    def _folders(self, only: str | None = None) -> dict[str, list[Listed]]:
        """Return the objects by their file's key, without any that hepdeck would not have named so."""
        folders = defaultdict(list)
        for each in self.objects.listed(only) if only is None or _KEY.fullmatch(only) else ():
            key, _, name = each.name.partition("/")
            if _KEY.fullmatch(key) and any(pattern.fullmatch(name) for pattern in (_ITEM, _MARK, _OTHERS)):
                folders[key].append(each)
        return dict(folders)

    def _cached_file(self, key: str, listed: list[Listed]) -> CachedFile:
        about = None
        with suppress(FileNotFoundError, ValidationError):
            about = InputFile.model_validate_json(self.objects.read(f"{key}/{_ABOUT}"))
        about = about if about and _key_of(about.address) == key else None
        uses = _marks(listed, "used")
        return CachedFile(
            url=about.address if about else key,
            size=about.size if about else None,
            bytes_cached=_size(listed),
            hits=len(uses),
            last_use=_last_use(listed),
            orphan=not any(map(_is_item, listed)),
            kind=self.kind,
            key=key,
            made_by=tuple(sorted({user for user, _ in _marks(listed, "made")})),
            used_by=tuple(sorted({user for user, _ in uses})),
            seconds_saved=sum(seconds for _, seconds in uses),
        )

    @contextmanager
    def _as_cache_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CacheError(f"Cannot use the shared columns in {self._settings.location}: {error.strerror}.") from None


def _key_of(address: str) -> str:
    return hashlib.sha256(os.fsencode(address)).hexdigest()[:32]


def _is_item(listed: Listed) -> bool:
    return bool(_ITEM.fullmatch(listed.name.partition("/")[2]))


def _size(listed: Iterable[Listed]) -> int:
    return sum(each.size for each in listed)


def _last_use(listed: Iterable[Listed]) -> float:
    return max(each.time for each in listed)


def _marks(listed: Iterable[Listed], what: str) -> list[tuple[str, float]]:
    """Return the user and the seconds of each mark of one kind."""
    found = (_MARK.fullmatch(each.name.partition("/")[2]) for each in listed)
    return [(unquote(mark[2]), int(mark[3]) / 1000) for mark in found if mark and mark[1] == what]
