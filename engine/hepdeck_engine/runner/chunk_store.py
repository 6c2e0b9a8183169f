"""Looks up and stores one chunk's results and skims in the reuse store, for the present state of its file."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from hepdeck_cache.file_state import FileState
from hepdeck_cache.reading.claims import is_read_through_plugin
from hepdeck_cache.reuse import items
from hepdeck_cache.reuse.items import DamagedError, Item, Label
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_engine import chunks
from hepdeck_engine.dataset import File
from hepdeck_engine.reuse_plan import ReuseKey
from hepdeck_engine.tasks import ChunkTask, Outcome

# Each edit of an analysis adds a bundle of results, and a look-up may have to read the labels of all bundles.
_MAX_BUNDLES = 50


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
        split = (chunks.ENTRIES_PER_CHUNK, task.min_parts, task.part, task.alignment.offset, task.entry_range)
        self._chunk = _digest(sorted(software.items()), state.content, file.name, file.entry_list, split)
        self._share()

    def results(self, keys: Mapping[int, ReuseKey]) -> tuple[dict[int, bytes], Label | None]:
        """Return the stored results by the ids of their steps, and the label of a bundle that held some."""
        missing = {step: self._key(key) for step, key in keys.items()}
        found: dict[int, bytes] = {}
        label = None
        for path in self._named("results") if keys else ():
            with self._opened(path) as item:
                if item and (here := {step: key for step, key in missing.items() if key in item.label.results}):
                    self._take(item)
                    found |= {step: item.read(*item.label.results[missing.pop(step)]) for step in here}
                    label = item.label
            if not missing:
                break
        return found, label

    def outcome_of(self, label: Label) -> Outcome:
        """Return what opening the chunk's own file would, also for an item that was made from a copy on a disk."""
        outcome = Outcome(**label.model_dump(include={"start", "stop", "entries", "parts", "file_id", "file_version"}))
        is_other_form = self._is_fingerprinted and _is_from_a_disk(label)
        return replace(outcome, file_version=self._state.fingerprint) if is_other_form else outcome

    def why_missing(self) -> str:
        """Return a note that says why `results` has not found a result."""
        if self._named("results"):
            return "Some results have not been stored before: their steps, code or values are new."
        with self._noting_faults():
            for path in self.reuse_store.named(self._state.address, "")[:1]:
                with items.opened(path) as item:
                    is_same = item.label.size == self._state.size and self._has_its_stamp(item)
                if not is_same:
                    return "A file has changed since its results were stored."
        return "Nothing is stored of some chunks: this store has not seen them, or has evicted them."

    @contextmanager
    def skim(self, cuts: Iterable[ReuseKey], names: frozenset[str]) -> Iterator[Item | None]:
        """Open the smallest skim that was made at one of `cuts`, and lacks none of the columns among `names`."""
        paths = [path for cut in cuts for path in self._named(f"skim-{self._key(cut)}")]
        fitting = []
        for path in paths:
            with self._opened(path) as item:
                if item and not names & item.label.left_out:
                    fitting.append((item.label.kept, path))
        with ExitStack() as stack:
            chosen = None
            for _, path in sorted(fitting):
                with self._noting_faults(path):
                    item = stack.enter_context(items.opened(path))
                    if self._is_current(item):
                        self._take(item)
                        chosen = item
                        break
            yield chosen

    def keep_results(self, results: Mapping[ReuseKey, bytes], outcome: Outcome) -> None:
        payload, places = bytearray(), {}
        for key, result in sorted(results.items(), key=lambda pair: len(pair[1])):
            if len(payload) + len(result) > self.reuse_store.largest_item:
                self.note = "A result is too large to be kept."
                break
            places[self._key(key)] = (len(payload), len(payload) + len(result))
            payload += result
        if places:
            with self._noting_faults(), self.reuse_store.draft(len(payload)) as draft:
                draft.write_bytes(payload)
                label = self._label(outcome).model_copy(update={"results": places})
                self.reuse_store.put(draft, f"{self._chunk}-results-{_digest(sorted(places))}", label)
                self._share()
                for old in self._named("results")[_MAX_BUNDLES:]:
                    old.unlink(missing_ok=True)

    def keep_skim(
        self, draft: Path, cut: ReuseKey, outcome: Outcome, kept: int, columns: frozenset[str], left_out: frozenset[str]
    ) -> bool:
        with self._noting_faults():
            if draft.stat().st_size > self.reuse_store.largest_item:
                self.note = "A skim is too large to be kept."
                return False
            name = f"skim-{self._key(cut)}"
            for path in self._named(name):
                with self._opened(path) as item:
                    if item and item.label.columns < columns:
                        path.unlink()
            label = self._label(outcome).model_copy(update={"kept": kept, "columns": columns, "left_out": left_out})
            self.reuse_store.put(draft, f"{self._chunk}-{name}-{_digest(sorted(columns))}", label)
            self._share()
            return True
        return False

    def _share(self) -> None:
        if self._state.has_uuid:
            with self._noting_faults():
                self.reuse_store.share(self._state.address, self._state.content)

    def _named(self, prefix: str) -> list[Path]:
        with self._noting_faults():
            return self.reuse_store.named(self._state.address, f"{self._chunk}-{prefix}")
        return []

    @contextmanager
    def _opened(self, path: Path) -> Iterator[Item | None]:
        with self._noting_faults(path), ExitStack() as stack:
            item = None
            with self._noting_faults(path):
                item = stack.enter_context(items.opened(path))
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
        copy, stamp = _digest(state.address, state.server, state.content), _digest(state.modified, state.stamp)
        return self.reuse_store.first_stamp(state.address, copy, stamp) == stamp

    def _take(self, item: Item) -> None:
        item.verify()
        with suppress(OSError):
            os.utime(item.path)

    @contextmanager
    def _noting_faults(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except DamagedError:
            self.note = "A stored result or skim was damaged, and has been dropped."
            with suppress(OSError):
                if path:
                    path.unlink()
        except FileNotFoundError:  # evicted meanwhile
            pass
        except OSError as error:
            self.note = f"Cannot keep results and skims in {self.reuse_store.location}: {error.strerror}."

    def _label(self, outcome: Outcome) -> Label:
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
        )

    def _key(self, key: ReuseKey) -> str:
        return _digest(key.digest, self._sample if key.per_sample else None)


def _is_from_a_disk(label: Label) -> bool:
    """The version of a file that is read without the plug-in is its size and its date."""
    return " " in (label.file_version or "")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
