"""Looks up and stores one chunk's results and columns in the reuse store, for the present state of its file."""

import os
from collections.abc import Buffer, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hepdeck_cache.file_state import FileState
from hepdeck_cache.reading.claims import is_read_through_plugin
from hepdeck_cache.reuse import items
from hepdeck_cache.reuse.items import ColumnLabel, DamagedError, Item, Label
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_engine import chunks
from hepdeck_engine.dataset import File
from hepdeck_engine.loop.plan import Column
from hepdeck_engine.reuse_key import ReuseKey, digest_of
from hepdeck_engine.runner.arrays import Array
from hepdeck_engine.tasks import ChunkTask, Outcome

# Each edit of an analysis adds a bundle of results, and a look-up may have to read the labels of all bundles.
_MAX_BUNDLES = 50
_ALIGNMENT = 64
# No stored column is of use without the list of its file's columns, so that list is the last to be evicted.
_SCHEMA_SECONDS = 100


class ChunkStore:
    """One chunk's view of the reuse store. A fault of the store is never raised, but left in `note`."""

    def __init__(self, store: ReuseStore, task: ChunkTask, state: FileState, software: Mapping[str, str]) -> None:
        file = task.source
        assert isinstance(file, File)
        self.reuse_store = store
        self.note: str | None = None
        self._state = state
        self._sample = (file.url, file.given, file.sample)
        self._parts = task.parts
        self._is_fingerprinted = is_read_through_plugin(file.url)
        self._is_failing = False
        split = (chunks.ENTRIES_PER_CHUNK, task.min_parts, task.part, task.alignment.offset, task.entry_range)
        friends = (
            task.alignment.entries_before,
            [(friend.alias, [each.name for each in friend.files]) for friend in task.alignment.friends],
            [(each.content, each.modified, each.stamp) for each in task.friend_states],
        )
        self._chunk = digest_of(sorted(software.items()), state.content, file.name, file.entry_list, split, friends)
        self._share()

    def results(self, keys: Mapping[int, ReuseKey]) -> tuple[dict[int, bytes], Label | None]:
        """Return the stored results by the ids of their steps, and the label of a bundle that held some."""
        missing = {step: self._key(key) for step, key in keys.items()}
        found: dict[int, bytes] = {}
        label = None
        for path in self._bundles if keys else ():
            with self._opened(path) as item:
                if item and (here := {step: key for step, key in missing.items() if key in item.label.results}):
                    content = memoryview(self._take(item))
                    found |= {step: bytes(content[slice(*item.label.results[missing.pop(step)])]) for step in here}
                    label = item.label
            if not missing:
                break
        return found, label

    def schema(self) -> tuple[frozenset[str], Outcome] | None:
        """Return the names of the file's columns, and what opening it would give."""
        with self._opened(self._paths.get(f"{self._chunk}-schema")) as item:
            if item:
                names = bytes(self._take(item)).partition(b"\0")[0].decode().splitlines()
                return frozenset(names), self.outcome_of(item.label)
        return None

    def column(self, column: Column, *, is_whole: bool) -> Array | None:
        """Return a column of the dataset for all entries, if `is_whole`. Else return what a filter has left of it."""
        with self._opened(self._paths.get(self._column_name(column, is_whole=is_whole))) as item:
            if item and (label := item.label.column) and label.type == str(column.type):
                content = memoryview(self._take(item))
                offsets, present = (
                    np.frombuffer(content[slice(*place)], dtype) if place else None
                    for place, dtype in ((label.offsets, "u4"), (label.present, "u8"))
                )
                values = np.frombuffer(content[slice(*label.values)], column.type.dtype)
                return Array(column.type, values, offsets, present, label.seconds)
        return None

    def outcome_of(self, label: Label) -> Outcome:
        """Return what opening the chunk's own file would, also for an item that was made from a copy on a disk."""
        outcome = Outcome(**label.model_dump(include={"start", "stop", "entries", "parts", "file_id", "file_version"}))
        is_other_form = self._is_fingerprinted and _is_from_a_disk(label)
        return replace(outcome, file_version=self._state.fingerprint) if is_other_form else outcome

    def why_missing(self) -> str:
        """Return a note that says why `results` has not found a result."""
        if self._bundles:
            return "Some results have not been stored before: their steps, code or values are new."
        with self._noting_faults():
            for path in self.reuse_store.named(self._state.address, "")[:1]:
                with items.opened(path) as item:
                    is_same = item.label.size == self._state.size and self._has_its_stamp(item)
                if not is_same:
                    return "A file has changed since its results were stored."
        return "Nothing is stored of some chunks: this store has not seen them, or has evicted them."

    def keep_results(self, results: Mapping[ReuseKey, bytes], outcome: Outcome, seconds: float) -> None:
        payload, places, size = [], {}, 0
        for key, result in sorted(results.items(), key=lambda pair: len(pair[1])):
            if size + len(result) > self.reuse_store.largest_item:
                self.note = "A result is too large to be kept."
                break
            places[self._key(key)] = (size, size := size + len(result))
            payload.append(result)
        name = f"{self._chunk}-results-{digest_of(sorted(places))}"
        if places and self._put(name, payload, self._label(outcome, results=places), seconds):
            with self._noting_faults():
                for old in [each for each in self._bundles if each.stem != name][_MAX_BUNDLES - 1 :]:
                    old.unlink(missing_ok=True)

    def keep_schema(self, names: frozenset[str], outcome: Outcome) -> None:
        self._put(
            f"{self._chunk}-schema", ["\n".join(sorted(names)).encode(), b"\0"], self._label(outcome), _SCHEMA_SECONDS
        )

    def keep_column(self, column: Column, array: Array, outcome: Outcome, *, is_whole: bool = False) -> bool:
        if array.size > self.reuse_store.largest_item:
            self.note = f"The column {column.name} is too large to be kept."
            return False
        if not self.reuse_store.admits(array.size, array.seconds):
            self.note = "The reuse store is full, so it keeps only the columns that save the most."
            return False
        payload: list[Buffer] = []
        places, size = {}, 0
        for name, part in array.parts.items():
            payload += [bytes(-size % _ALIGNMENT), part.data]
            size += -size % _ALIGNMENT
            places[name] = (size, size := size + part.nbytes)
        label = ColumnLabel(name=column.name, type=str(column.type), rows=array.rows, seconds=array.seconds, **places)
        name = self._column_name(column, is_whole=is_whole)
        return self._put(name, payload, self._label(outcome, column=label), array.seconds)

    def _put(self, name: str, payload: Sequence[Buffer], label: Label, seconds: float) -> bool:
        """After one failure nothing more is tried, since each try may search the whole store for room."""
        if self._is_failing:
            return False
        self._is_failing = True
        with self._noting_faults():
            old, new = self._paths.get(name), str(self.reuse_store.put(name, payload, label, seconds))
            if not self._paths:
                self._share()
            self._paths[name], self._is_failing = new, False
            if old and old != new:
                Path(old).unlink()
        return not self._is_failing

    @cached_property
    def _paths(self) -> dict[str, str]:
        with self._noting_faults():
            return self.reuse_store.by_name(self._state.address, self._chunk)
        return {}

    def _column_name(self, column: Column, *, is_whole: bool) -> str:
        return f"{self._chunk}-column-{self._key(column.key)}{'-whole' * is_whole}"

    def _share(self) -> None:
        if self._state.has_uuid:
            with self._noting_faults():
                self.reuse_store.share(self._state.address, self._state.content)

    @cached_property
    def _bundles(self) -> list[Path]:
        """The items that held results as the chunk began, the most recently used first."""
        with self._noting_faults():
            return self.reuse_store.named(self._state.address, f"{self._chunk}-results")
        return []

    @contextmanager
    def _opened(self, where: Path | str | None) -> Iterator[Item | None]:
        path = Path(where) if where else None
        with self._noting_faults(path), ExitStack() as stack:
            item = None
            with self._noting_faults(path):
                item = stack.enter_context(items.opened(path)) if path else None
            yield item if item and self._is_current(item) else None

    def _is_current(self, item: Item) -> bool:
        """Whether the item has the file's stamp and this task's split.

        A dataframe that is older than its first file may split that file into another number of parts. A run compares
        the versions that its chunks report, and that of a file on a disk cannot be told from a fingerprint.
        """
        label = item.label
        has_known_version = self._is_fingerprinted or label.file_version is None or _is_from_a_disk(label)
        return has_known_version and self._parts in (None, label.parts) and self._has_its_stamp(item)

    def _has_its_stamp(self, item: Item) -> bool:
        """Copies have different times and stamps for the same content, so those count only against their own."""
        state, label = self._state, item.label
        if not state.head and state.size:  # on tape, and as the cache knows it
            return True
        if (label.address, label.server) == (state.address, state.server):
            return (label.modified, label.stamp) == (state.modified, state.stamp)
        copy, stamp = digest_of(state.address, state.server, state.content), digest_of(state.modified, state.stamp)
        return self.reuse_store.first_stamp(state.address, copy, stamp) == stamp

    def _take(self, item: Item) -> Buffer:
        content = item.content()
        with suppress(OSError):
            os.utime(item.path)
        return content

    @contextmanager
    def _noting_faults(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except DamagedError:
            self.note = "A stored result or column was damaged, and has been dropped."
            with suppress(OSError):
                if path:
                    path.unlink()
        except FileNotFoundError:  # evicted meanwhile
            pass
        except OSError as error:
            self.note = f"Cannot keep results and columns in {self.reuse_store.location}: {error.strerror}."

    def _label(
        self, outcome: Outcome, results: dict[str, tuple[int, int]] | None = None, column: ColumnLabel | None = None
    ) -> Label:
        state = self._state
        return Label(
            address=state.address,
            size=state.size,
            server=state.server,
            stamp=state.stamp,
            modified=state.modified,
            file_id=outcome.file_id,
            file_version=outcome.file_version,
            parts=outcome.parts,
            start=outcome.start,
            stop=outcome.stop,
            entries=outcome.entries,
            results=results or {},
            column=column,
        )

    def _key(self, key: ReuseKey) -> str:
        return digest_of(key.digest, self._sample if key.per_sample else None)


def _is_from_a_disk(label: Label) -> bool:
    """The version of a file that is read without the plug-in is its size and its date."""
    return " " in (label.file_version or "")
