"""Computes a chunk: from stored results if there are any, else in the generated loop, else in RDataFrame's."""

import os
import time
import uuid
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from hepdeck_cache.file_state import FileState
from hepdeck_cache.reading.claims import is_read_through_plugin
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_engine import chunks, packing
from hepdeck_engine.dataset import EmptySource, File
from hepdeck_engine.rdf import files
from hepdeck_engine.rdf.interpreter import VERSIONS
from hepdeck_engine.rdf.runner.chunk_frame import OpenChunk
from hepdeck_engine.rdf.runner.event_loop import run_loop
from hepdeck_engine.rdf.runner.generated.chunk_loop import ChunkLoop
from hepdeck_engine.rdf.runner.generated.reading import DeclinedError
from hepdeck_engine.rdf.runner.global_state import GlobalState
from hepdeck_engine.read_errors import ReadError
from hepdeck_engine.runner.chunk_store import ChunkStore
from hepdeck_engine.runner.shared_chunk import SharedChunk
from hepdeck_engine.tasks import ChunkTask, Graph, Outcome

_FORMATS = {True: "an RNTuple", False: "a TTree"}
_SOFTWARE = {**VERSIONS, "cling": os.environ.get("EXTRA_CLING_ARGS", "")}
_CHANGED = "Nothing is kept of a file that has changed since the run began."


class NeedsFileError(Exception):
    """The reuse store alone cannot serve a chunk. The text is any fault of the store, which a later try may miss."""


class _NotReusableError(Exception):
    pass


class ChunkProcessor:
    def __init__(
        self, graph: Graph, task: ChunkTask, state: GlobalState, store: ReuseStore | None, *, may_open: bool = True
    ) -> None:
        """Without `may_open`, a chunk that needs its file raises a NeedsFileError."""
        self._graph = graph
        self._task = task
        self._state = state
        self._may_open = may_open
        self._stack = ExitStack()
        self._chunk: OpenChunk | None = None
        self._results: dict[int, bytes] = {}
        self._note: str | None = None
        self._shared = SharedChunk(task.state, task.friend_states) if task.state and graph.shares_columns else None
        self._store = ChunkStore(store, task, task.state, _SOFTWARE, self._shared) if store and task.state else None
        self.is_in_generated_loop = False

    def outcome(self) -> Outcome:
        with self._stack:
            try:
                outcome = self._from_results() or self._computed()
            except _NotReusableError as why:
                self._task = replace(self._task, state=None)
                self._store, self._results, self._note = None, {}, str(why)
                outcome = self._computed()
        results = [self._results.pop(step) for step in self._graph.wanted] if self._results else None
        note = (self._shared and self._shared.finish()) or (self._store and self._store.note) or self._note
        return replace(outcome, partial=packing.joined(results) if results else b"", reuse_note=note)

    def _from_results(self) -> Outcome | None:
        if not (self._store and (keys := self._graph.result_keys)):
            return None
        self._results, label = self._store.results(keys)
        if label and len(self._results) == len(self._graph.wanted):
            return replace(self._store.outcome_of(label), reused="results")
        if len(self._results) < len(keys):
            self._note = self._store.why_missing()
        return None

    def _computed(self) -> Outcome:
        began = time.process_time()
        rest = self._graph.only(set(self._graph.wanted) - self._results.keys()) if self._results else self._graph
        try:
            outcome = self._in_generated_loop(rest)
        except DeclinedError as why:
            self.is_in_generated_loop = False
            outcome = self._in_rdataframes_loop(rest, str(why))
        if self._chunk:
            outcome = replace(outcome, open_seconds=self._chunk.outcome.open_seconds)
        if not (outcome.entries or self._task.reads_nothing):
            self._results.clear()
        elif self._store and (keys := self._graph.result_keys):
            computed = {keys[step]: self._results[step] for step in rest.wanted if step in keys}
            self._store.keep_results(computed, outcome, time.process_time() - began)
        return outcome

    def _in_generated_loop(self, graph: Graph) -> Outcome:
        if not graph.loop:
            raise DeclinedError("The generated loop is off.")
        if self._task.why_plain or self._task.reads_nothing:
            raise DeclinedError(self._task.why_plain or "The dataset has no entries.")
        loop = ChunkLoop(graph, self._task, self._store, self._opened)
        self.is_in_generated_loop = True
        outcome = loop.run(partial(self._state.with_kernel_values, graph, self._task))
        self._results |= loop.results
        return outcome if self._chunk else replace(outcome, reused="skim")

    def _in_rdataframes_loop(self, graph: Graph, why: str) -> Outcome:
        chunk = self._opened()
        if not (chunk.entries or self._task.reads_nothing):
            return chunk.outcome
        with self._state.with_kernel_values(graph, self._task):
            loop = run_loop(graph, self._task, chunk)
        self._results |= loop.results
        return replace(chunk.outcome, compile_seconds=loop.compile_seconds, loop="rdataframe", loop_note=why)

    def _opened(self) -> OpenChunk:
        if self._chunk:
            return self._chunk
        if not self._may_open:
            raise NeedsFileError((self._store and self._store.note) or "")
        source, alignment = self._task.source, self._task.alignment
        if isinstance(source, EmptySource):
            self._chunk = OpenChunk.of(self._task, None, range(source.entries + 1), Outcome())
            return self._chunk
        began, was_in_loop, self.is_in_generated_loop = time.monotonic(), self.is_in_generated_loop, False
        contents = self._stack.enter_context(files.opened(source, None if self._task.attempt else self._task.state))
        about = Outcome(file_id=contents.file_id, file_version=contents.version, open_seconds=time.monotonic() - began)
        friends = [file for friend in alignment.friends for file in friend.files]
        for other in (*alignment.before, *friends):
            self._stack.enter_context(files.claimed_file(other))
        if contents.is_ntuple != (expected := self._graph.is_ntuple):
            raise ReadError(f"it holds {_FORMATS[contents.is_ntuple]}, but the first file {_FORMATS[expected]}.")
        self._chunk = OpenChunk.of(self._task, contents.tree, contents.boundaries, about)
        self.is_in_generated_loop = was_in_loop
        if self._store and self._task.state and (why := self._why_not_reusable(self._task.state, contents, friends)):
            raise _NotReusableError(why)
        return self._chunk

    def _why_not_reusable(self, state: FileState, contents: files.FileContents, friends: list[File]) -> str | None:
        pairs = zip(friends, self._task.friend_states, strict=True)
        if not _is_as_checked(state, contents) or any(
            is_read_through_plugin(file.url) and file.version != theirs.fingerprint for file, theirs in pairs
        ):
            return _CHANGED
        if self._task.parts not in (None, chunks.count_parts(contents.boundaries, self._task.min_parts)):
            return "Nothing is kept of a file that has changed since its dataframe was made. Make the dataframe again."
        if contents.tree is not None and files.has_friends(contents.tree):
            return "Nothing is reused of a tree that names its own friends. Name them in the dataframe."
        return None


def _is_as_checked(state: FileState, contents: files.FileContents) -> bool:
    if contents.is_fingerprinted:
        return contents.version == state.fingerprint
    return state.size == contents.size and uuid.UUID(contents.file_id).bytes in state.head
