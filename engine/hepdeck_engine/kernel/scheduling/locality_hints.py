"""Remembers which caches have read each chunk. These are only hints, so a missing or damaged file counts as empty."""

import hashlib
import logging
import uuid
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from hepdeck_model import home

logger = logging.getLogger(__name__)

_MAX_CHUNKS = 200_000
_MAX_CACHES = 3


class ChunkHistory(NamedTuple):
    caches: tuple[str, ...] = ()
    cold_seconds: float = 0.0
    """How long the chunk took when it last came from the origin."""


_FILE = TypeAdapter(dict[str, ChunkHistory])


class LocalityHints:
    def __init__(self) -> None:
        self._path = home.cache_directory() / "whereabouts-1.json"
        self._updates: dict[str, ChunkHistory] = {}

    @cached_property
    def _stored(self) -> dict[str, ChunkHistory]:
        return self._read()

    def _read(self) -> dict[str, ChunkHistory]:
        with suppress(OSError, ValidationError):
            return _FILE.validate_json(self._path.read_bytes())
        return {}

    def of(self, key: str) -> ChunkHistory:
        digest = _digest(key)
        return self._updates.get(digest) or self._stored.get(digest) or ChunkHistory()

    def note(self, key: str, cache: str, cold_seconds: float | None) -> None:
        history = self.of(key)
        if cache not in history.caches or cold_seconds is not None:
            caches = tuple(dict.fromkeys((cache, *history.caches)))[:_MAX_CACHES]
            self._updates[_digest(key)] = ChunkHistory(caches, round(cold_seconds or history.cold_seconds, 3))

    def save(self) -> None:
        if not self._updates:
            return
        # Read the file again, for what other kernels have added meanwhile. The newest hints come first, and so are
        # kept.
        merged = self._updates | {
            digest: history for digest, history in self._read().items() if digest not in self._updates
        }
        draft = self._path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_bytes(_FILE.dump_json(dict(islice(merged.items(), _MAX_CHUNKS))))
            draft.replace(self._path)
        except OSError as error:
            logger.warning("Cannot note where chunks are cached, so the next run may miss them: %s", error)
            with suppress(OSError):
                draft.unlink()


def _digest(key: str) -> str:
    return hashlib.blake2b(key.encode(errors="surrogateescape"), digest_size=8).hexdigest()
