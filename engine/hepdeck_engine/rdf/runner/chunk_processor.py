"""Computes a chunk: from stored results if there are any, else from a skim, else from its file."""

import os
import pickle
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from hepdeck_cache.file_state import FileState
from hepdeck_cache.reuse.items import Item
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_engine import chunks
from hepdeck_engine.alignment import Alignment
from hepdeck_engine.dataset import EmptySource, File
from hepdeck_engine.rdf import files
from hepdeck_engine.rdf.interpreter import VERSIONS
from hepdeck_engine.rdf.runner import skims
from hepdeck_engine.rdf.runner.chunk_frame import listed
from hepdeck_engine.rdf.runner.event_loop import run_loop
from hepdeck_engine.rdf.runner.global_state import GlobalState
from hepdeck_engine.read_errors import ReadError
from hepdeck_engine.reuse_plan import common_cuts
from hepdeck_engine.runner.chunk_store import ChunkStore
from hepdeck_engine.tasks import ChunkTask, Graph, Outcome
from hepdeck_model.errors import CacheError

_FORMATS = {True: "an RNTuple", False: "a TTree"}
_SOFTWARE = {**VERSIONS, "cling": os.environ.get("EXTRA_CLING_ARGS", "")}


class ChunkProcessor:
    def __init__(self, graph: Graph, task: ChunkTask, state: GlobalState, choices: skims.SkimChoices) -> None:
        self._graph = graph
        self._task = task
        self._state = state
        self._choices = choices
        self._began = time.process_time()
        self._results: dict[int, bytes] = {}
        self._note: str | None = None
        self._miss: str | None = None
        self._chunk_store = self._find_chunk_store()
        self.involves_skim = False

    def outcome(self) -> Outcome:
        outcome = self._from_store() or self._from_source()
        partial = pickle.dumps([self._results[step] for step in self._graph.wanted]) if self._results else b""
        note = (self._chunk_store and self._chunk_store.note) or self._note or self._miss
        return replace(outcome, partial=partial, reuse_note=note)

    def _find_chunk_store(self) -> ChunkStore | None:
        store = ReuseStore.of_this_process()
        if not (store and self._task.state and self._graph.reusable):
            return None
        try:
            store.prepare()
        except CacheError as error:
            self._note = str(error)
            return None
        return ChunkStore(store, self._task, self._task.state, _SOFTWARE)

    def _from_store(self) -> Outcome | None:
        if not (self._chunk_store and (reusable := self._graph.reusable)):
            return None
        self._results, label = self._chunk_store.results(reusable.results)
        rest = self._rest()
        if label and not rest.wanted:
            return replace(self._chunk_store.outcome_of(label), reused="results")
        if reusable.results.keys() - self._results.keys():
            self._miss = self._chunk_store.why_missing()
        cuts = common_cuts([reusable.cuts_above[step] for step in rest.wanted])
        names = frozenset().union(*(reusable.names[step.id] for step in rest.steps))
        with self._chunk_store.skim([reusable.cut_keys[cut] for cut in cuts], names) as skim:
            return self._from_skim(rest, skim) if skim else None

    def _from_skim(self, rest: Graph, skim: Item) -> Outcome:
        assert isinstance(self._task.source, File)
        assert self._chunk_store
        self.involves_skim = True
        source = File(skim.open_path, skims.NAME, self._task.source.sample)
        task = replace(self._task, source=source, alignment=Alignment())
        with files.opened(source) as contents:
            loop_result = self._loop(
                replace(rest, is_ntuple=False), task, contents.tree, 0, skim.label.kept, skim.label.kept
            )
        outcome = replace(
            self._chunk_store.outcome_of(skim.label), reused="skim", compile_seconds=loop_result.compile_seconds
        )
        if self._graph.reusable and not self._graph.reusable.inputs - skim.label.columns - skim.label.left_out:
            self._keep_results(rest, outcome)
        return outcome

    def _from_source(self) -> Outcome:
        source = self._task.source
        if isinstance(source, EmptySource):
            return self._read(range(source.entries + 1), None, None)
        began = time.monotonic()
        with files.opened(source) as contents, ExitStack() as stack:
            open_seconds = time.monotonic() - began
            alignment = self._task.alignment
            for other in (*alignment.before, *(file for friend in alignment.friends for file in friend.files)):
                stack.enter_context(files.claimed_file(other))
            if contents.is_ntuple != (expected := self._graph.is_ntuple):
                raise ReadError(f"it holds {_FORMATS[contents.is_ntuple]}, but the first file {_FORMATS[expected]}.")
            if self._task.state and (why := self._why_not_reusable(contents)):
                self._task = replace(self._task, state=None)
                self._chunk_store, self._results, self._note = None, {}, why
            writer = (
                skims.SkimWriter(self._graph, self._chunk_store, contents, self._choices, stack)
                if self._chunk_store
                else None
            )
            rest = self._rest()
            try:
                outcome = self._read(contents.boundaries, contents.tree, writer)
            except ReadError:
                raise
            except Exception:
                self.involves_skim = bool(writer and writer.is_writing)
                raise
            outcome = replace(
                outcome, file_id=contents.file_id, file_version=contents.version, open_seconds=open_seconds
            )
            if writer and writer.has_inputs:
                self._keep_results(rest, outcome)
                outcome = replace(outcome, wrote_skim=writer.keep(outcome))
                self._note = writer.note
            return outcome

    def _why_not_reusable(self, contents: files.FileContents) -> str | None:
        """Return why nothing may be reused or stored: the open file differs from the checked one, or has friends."""
        state = self._task.state
        if not (state and _is_as_checked(state, contents)):
            return "Nothing is kept of a file that has changed since the run began."
        if self._task.parts not in (None, chunks.count_parts(contents.boundaries, self._task.min_parts)):
            return "Nothing is kept of a file that has changed since its dataframe was made. Make the dataframe again."
        if contents.tree is not None and files.has_friends(contents.tree):
            return "Nothing is reused where a tree has friends."
        return None

    def _read(self, boundaries: Sequence[int], tree: Any, writer: skims.SkimWriter | None) -> Outcome:
        task = self._task
        parts = task.parts or chunks.count_parts(boundaries, task.min_parts)
        start, stop = chunks.entry_range(boundaries, task.part, parts)
        if task.reads_nothing:
            start, stop = 0, min(1, boundaries[-1])  # an empty range would mean the whole file
        else:
            if task.entry_range:
                first, last = (edge - task.alignment.offset for edge in task.entry_range)
                start, stop = max(start, first), min(stop, last)
            start, stop = chunks.narrowed(boundaries, start, max(start, stop), task.halves)
            source, offset = task.source, task.alignment.offset
            if task.needed and not (task.needed[0] < offset + stop and offset + start < task.needed[1]):
                return Outcome(parts=parts)
            if stop <= start or (
                isinstance(source, File) and source.entry_list is not None and not len(listed(source, start, stop))
            ):
                return Outcome(parts=parts)
        return replace(self._loop(self._rest(), task, tree, start, stop, boundaries[-1], writer), parts=parts)

    def _loop(
        self,
        graph: Graph,
        task: ChunkTask,
        tree: Any,
        start: int,
        stop: int,
        entries: int,
        writer: skims.SkimWriter | None = None,
    ) -> Outcome:
        with self._state.with_kernel_values(graph, task):
            loop_result = run_loop(graph, task, tree, start, stop, entries, writer.book if writer else None)
        self._results.update(zip(graph.wanted, map(pickle.dumps, loop_result.results), strict=True))
        compiling = max(0.0, loop_result.first_entry_cpu - self._began)
        return Outcome(start=start, stop=stop, entries=loop_result.entries, compile_seconds=compiling)

    def _rest(self) -> Graph:
        """Return the part of the graph whose results are still missing."""
        return self._graph.only(set(self._graph.wanted) - self._results.keys()) if self._results else self._graph

    def _keep_results(self, computed: Graph, outcome: Outcome) -> None:
        if self._chunk_store and self._graph.reusable:
            keys = self._graph.reusable.results
            self._chunk_store.keep_results(
                {keys[step]: self._results[step] for step in computed.wanted if step in keys}, outcome
            )


def _is_as_checked(state: FileState, contents: files.FileContents) -> bool:
    if contents.is_fingerprinted:
        return contents.version == state.fingerprint
    return state.size == contents.size and uuid.UUID(contents.file_id).bytes in state.head
