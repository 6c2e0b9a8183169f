"""One chunk's view of the store that the user's group shares. It holds plain arrays, and lists of column names."""

import getpass
from collections.abc import Buffer, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from hepdeck_cache.file_state import FileState
from hepdeck_cache.reuse.items import DamagedError, InputFile, Label
from hepdeck_cache.shared_columns import sealing
from hepdeck_cache.shared_columns.of_process import in_use
from hepdeck_cache.shared_columns.tier import SharedColumns


class SharedChunk:
    """A fault of the store is never raised, but told by `finish`."""

    def __init__(self, state: FileState, friend_states: Sequence[FileState]) -> None:
        self._state = state
        self._states = (state, *friend_states)
        self._has_offered = False
        self._reading_seconds: float | None = None
        self._computing_seconds = 0.0
        self._note: str | None = None

    def take(self, name: str) -> tuple[Label, memoryview] | None:
        with self._noting_faults():
            if name in self._names and self._store:
                return sealing.opened(self._states, name, self._store.read(self._state.address, name))
        return None

    def count_as_used(self, seconds: float, *, is_computed: bool) -> None:
        """The seconds of a computed column include those of its inputs, so only the most of those count."""
        self._reading_seconds = (self._reading_seconds or 0.0) + (0.0 if is_computed else seconds)
        self._computing_seconds = max(self._computing_seconds, seconds if is_computed else 0.0)

    def offer(self, name: str, payload: Sequence[Buffer], label: Label) -> None:
        with self._noting_faults():
            if self._store:
                file = InputFile(address=self._state.address, size=self._state.size)
                content = sealing.sealed(self._states, name, payload, label)
                self._store.put(file, name, content, is_first=not self._has_offered)
                self._has_offered = True

    def finish(self) -> str | None:
        """Leave the marks of what the chunk has stored and taken, and return a note for the run."""
        with self._noting_faults():
            if self._has_offered and self._store:
                self._store.mark(self._state.address, "made", getpass.getuser(), 0)
            if self._reading_seconds is not None and self._store:
                seconds = max(self._reading_seconds, self._computing_seconds)
                self._store.mark(self._state.address, "used", getpass.getuser(), seconds)
                self._note = self._note or f"Some columns have come from the shared {self._store.location}."
        return self._note

    @cached_property
    def _store(self) -> SharedColumns | None:
        """A file that is only on tape has no first bytes to make a key from."""
        store = in_use().get() if all(each.head for each in self._states) else None
        self._note = in_use().problem
        return store

    @cached_property
    def _names(self) -> set[str]:
        return self._store.names(self._state.address) if self._store else set()

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except DamagedError:
            self._note = "A shared column was damaged, and has been passed over."
        except FileNotFoundError:  # evicted meanwhile
            pass
        except OSError as error:
            if self._store:
                in_use().note_fault(self._store, error)
            self._store, self._note = None, in_use().problem
