"""The chunks that an interrupted run with Snapshots has finished, so that the next one goes on from there."""

import fcntl
import hashlib
import os
import pickle
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Self

from hepdeck_engine.tasks import ChunkTask
from hepdeck_model import home
from hepdeck_model.records import TaskRecord

_FIELDS = {"id", "kind", "url", "start", "stop", "entries", "parts", "file_id", "file_version"}


class FinishedChunks:
    """A log in the user's private directory. It has each chunk's results, and where its pieces are."""

    def __init__(self, locations: Iterable[str], key: str) -> None:
        """Open the log for these outputs. It serves only a run with the same `key`. Raises if another run has it."""
        folder = home.state_directory() / "snapshots"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = folder / hashlib.sha256(repr(sorted(locations)).encode()).hexdigest()[:32]
        self._file = self._path.open("a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self._file.close()
            raise
        self._key = key
        self.tokens: list[str] = []
        """Those of the earlier runs' targets, which are in the names of their pieces' files."""
        self._offsets: dict[str, int] = {}
        self.has_grown = False
        self._read()

    @classmethod
    def opened(cls, locations: Iterable[str], key: str) -> Self | None:
        with suppress(OSError):
            return cls(locations, key)
        return None

    @property
    def has_earlier(self) -> bool:
        return bool(self._offsets)

    def note_token(self, token: str) -> None:
        self._append(("token", token, None))

    def find(self, task: ChunkTask) -> tuple[dict[str, object], bytes] | None:
        """Return the fields of the chunk's record, and its partial result."""
        if (offset := self._offsets.get(self._key_of(task))) is None:
            return None
        self._file.seek(offset)
        found: tuple[dict[str, object], bytes] = pickle.load(self._file)[2]
        return found

    def add(self, task: ChunkTask, record: TaskRecord, partial: bytes) -> None:
        self.has_grown = True
        self._append((self._key, self._key_of(task), (record.model_dump(include=_FIELDS), partial)))

    def close(self, *, keeps: bool) -> None:
        with suppress(OSError), self._file:
            if not keeps:
                self._path.unlink()

    def _key_of(self, task: ChunkTask) -> str:
        return hashlib.sha256(repr(replace(task, attempt=0)).encode()).hexdigest()

    def _append(self, item: object) -> None:
        with suppress(OSError):  # a full home only costs the chance to resume
            os.write(self._file.fileno(), pickle.dumps(item))

    def _read(self) -> None:
        self._file.seek(offset := 0)
        with suppress(EOFError, pickle.UnpicklingError, ValueError):  # the last item may be cut short
            while True:
                key, name, _ = pickle.load(self._file)
                if key == "token":
                    self.tokens.append(name)
                elif key == self._key:
                    self._offsets[name] = offset
                offset = self._file.tell()
        self._file.truncate(offset)
