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
from hepdeck_engine.runner.bundles import Bundles
from hepdeck_engine.runner.shared_chunk import SharedChunk
from hepdeck_engine.tasks import ChunkTask, Outcome

_ALIGNMENT = 64
# No stored column is of use without the list of its file's columns, so that list is the last to be evicted.
_SCHEMA_SECONDS = 100


class ChunkStore:
    """One chunk's view of the reuse store. A fault of the store is never raised, but left in `note`."""

    def __init__(
        self,
        store: ReuseStore,
        task: ChunkTask,
        state: FileState,
        software: Mapping[str, str],
        shared: SharedChunk | None,
    ) -> None:
        file = task.source
        assert isinstance(file, File)
        self.reuse_store = store
        self.note: str | None = None
        self._state = state
        self._sample = (file.url, file.given, file.sample)
        self._parts = task.parts
        self._is_fingerprinted = is_read_through_plugin(file.url)
        self._is_failing = False
        self._shared = shared
        self._is_new = False
        """Whether the user's own store has nothing of the chunk."""
        self._entries = 0
        self.has_read_file = False
        """What is computed from the file goes to the group too. What each edit adds to it would flood their store."""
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
        wanted = {step: self._key(key) for step, key in keys.items()}
        missing = set(wanted.values())
        found: dict[str, bytes] = {}
        label = None
        for path in self._bundles.that_may_hold(missing):
            with self._opened(path) as item:
                Bundles.note(places := item.label.results if item else {})
                if item and (here := missing & places.keys()):
                    content = memoryview(self._take(item))
                    found |= {key: bytes(content[slice(*places[key])]) for key in here}
                    missing -= here
                    label = item.label
            if not missing:
                break
        return {step: found[key] for step, key in wanted.items() if key in found}, label

    def schema(self) -> tuple[frozenset[str], Outcome] | None:
        """Return the names of the file's columns, and what opening it would give."""
        name = f"{self._chunk}-schema"
        if not (found := self._own(name)):
            self._is_new = True
            if not (found := self._from_group(name)):
                return None
            self._put(name, [found[1]], found[0], _SCHEMA_SECONDS)
        self._entries = found[0].entries
        names = bytes(found[1]).partition(b"\0")[0].decode(errors="replace").splitlines()
        return frozenset(names), self.outcome_of(found[0])

    def column(self, column: Column, *, is_whole: bool) -> Array | None:
        """Return a column of the dataset for all entries, if `is_whole`. Else return what a filter has left of it."""
        name = self._column_name(column, is_whole=is_whole)
        if found := self._own(name):
            return _array_in(column, *found, self._entries)
        # An edit must not wait for the group's store, so that is asked only where the file would be opened otherwise.
        if column.key.is_vouched or not (self._is_new or is_whole) or not (found := self._from_group(name)):
            return None
        if not (self._shared and (array := _array_in(column, *found, self._entries))):
            return None
        self._shared.count_as_used(array.seconds, is_computed=column.computation is not None)
        self._keep_own(name, column, array, [found[1]], found[0])
        return array

    def _own(self, name: str) -> tuple[Label, memoryview] | None:
        with self._opened(self._paths.get(name)) as item:
            if item:
                return item.label, memoryview(self._take(item))
        return None

    def _from_group(self, name: str) -> tuple[Label, memoryview] | None:
        if self._shared and (found := self._shared.take(name)) and found[0].address == self._state.address:
            with self._noting_faults():
                return found if self._is_current(found[0]) else None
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
                    is_same = item.label.size == self._state.size and self._has_its_stamp(item.label)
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
        if places and self._put(self._bundles.name_for(places), payload, self._label(outcome, results=places), seconds):
            with self._noting_faults():
                self._bundles.make_room()

    def keep_schema(self, names: frozenset[str], outcome: Outcome) -> None:
        name, payload = f"{self._chunk}-schema", ["\n".join(sorted(names)).encode(), b"\0"]
        self._entries = outcome.entries
        self._put(name, payload, self._label(outcome), _SCHEMA_SECONDS)
        if self._shared:
            self._shared.offer(name, payload, self._label(outcome))

    def keep_column(self, column: Column, array: Array, outcome: Outcome, *, is_whole: bool = False) -> bool:
        payload: list[Buffer] = []
        places, size = {}, 0
        for name, part in array.parts.items():
            payload += [bytes(-size % _ALIGNMENT), part.data]
            size += -size % _ALIGNMENT
            places[name] = (size, size := size + part.nbytes)
        about = ColumnLabel(name=column.name, type=str(column.type), rows=array.rows, seconds=array.seconds, **places)
        name, label = self._column_name(column, is_whole=is_whole), self._label(outcome, column=about)
        if self._shared and self.has_read_file and not column.key.is_vouched:
            self._shared.offer(name, payload, label)
        return self._keep_own(name, column, array, payload, label)

    def _keep_own(self, name: str, column: Column, array: Array, payload: Sequence[Buffer], label: Label) -> bool:
        if array.size > self.reuse_store.largest_item:
            self.note = f"The column {column.name} is too large to be kept."
            return False
        if not self.reuse_store.admits(array.size, array.seconds):
            self.note = "The reuse store is full, so it keeps only the columns that save the most."
            return False
        return self._put(name, payload, label, array.seconds)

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
    def _bundles(self) -> Bundles:
        """The items that held results as the chunk began."""
        return Bundles(self._chunk, self._paths)

    @contextmanager
    def _opened(self, where: str | None) -> Iterator[Item | None]:
        path = Path(where) if where else None
        with self._noting_faults(path), ExitStack() as stack:
            item = None
            with self._noting_faults(path):
                item = stack.enter_context(items.opened(path)) if path else None
            yield item if item and self._is_current(item.label) else None

    def _is_current(self, label: Label) -> bool:
        """Whether the item has the file's stamp and this task's split.

        A dataframe that is older than its first file may split that file into another number of parts. A run compares
        the versions that its chunks report, and that of a file on a disk cannot be told from a fingerprint.
        """
        has_known_version = self._is_fingerprinted or label.file_version is None or _is_from_a_disk(label)
        return has_known_version and self._parts in (None, label.parts) and self._has_its_stamp(label)

    def _has_its_stamp(self, label: Label) -> bool:
        """Copies have different times and stamps for the same content, so those count only against their own."""
        state = self._state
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


def _array_in(column: Column, label: Label, content: memoryview, entries: int) -> Array | None:
    if not ((places := label.column) and places.type == str(column.type) and label.entries == entries):
        return None
    try:
        offsets, present = (
            np.frombuffer(content[slice(*place)], dtype) if place else None
            for place, dtype in ((places.offsets, "u4"), (places.present, "u8"))
        )
        values = np.frombuffer(content[slice(*places.values)], column.type.dtype)
    except ValueError:
        return None
    array = Array(column.type, values, offsets, present, places.seconds)
    return array if array.is_sound(entries) else None
