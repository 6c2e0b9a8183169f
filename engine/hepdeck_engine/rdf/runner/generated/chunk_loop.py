"""Runs the generated loop over one chunk, from the deepest stored columns that are enough, or else from the file."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property

import numpy as np

from hepdeck_engine import packing
from hepdeck_engine.dataset import File
from hepdeck_engine.loop.plan import ALL_ENTRIES, PROVIDED, Action, LeftToRDataFrame, Report
from hepdeck_engine.rdf.runner import sample_info
from hepdeck_engine.rdf.runner.chunk_frame import OpenChunk
from hepdeck_engine.rdf.runner.event_loop import run_loop_over
from hepdeck_engine.rdf.runner.generated.array_frame import frame_over
from hepdeck_engine.rdf.runner.generated.compiler import COMPILER
from hepdeck_engine.rdf.runner.generated.reading import ChunkReader, DeclinedError
from hepdeck_engine.runner.arrays import Array
from hepdeck_engine.runner.chunk_store import ChunkStore
from hepdeck_engine.runner.evaluation import Ending, Evaluation, Subgraph
from hepdeck_engine.runner.stored_columns import StoredColumns
from hepdeck_engine.tasks import ChunkTask, Graph, Outcome

# The passes that are tried in turn: whether a computed column that is stored for some entries is trusted to be enough,
# and whether the dataset's columns are wanted for all entries. One that lacks a value mostly ends in its first block.
_PASSES = ((True, False), (False, False), (False, True))


class ChunkLoop:
    def __init__(
        self, graph: Graph, task: ChunkTask, store: ChunkStore | None, open_chunk: Callable[[], OpenChunk]
    ) -> None:
        """Raises a DeclinedError if the graph needs RDataFrame's loop over the file."""
        assert graph.loop
        self._graph, self._plan, self._task, self._store, self._open_chunk = graph, graph.loop, task, store, open_chunk
        self._stored = StoredColumns(self._plan, store) if store else None
        actions = {step: self._plan.actions[step] for step in graph.wanted}
        self._actions = {step: each for step, each in actions.items() if not isinstance(each, LeftToRDataFrame)}
        self._left = {step: each for step, each in actions.items() if isinstance(each, LeftToRDataFrame)}
        if hindrance := next((each for each in self._left.values() if not (store and each.selections)), None):
            raise DeclinedError(hindrance.why)
        if self._plan.asks_file_name and not sample_info.has_plain_name(task):
            raise DeclinedError("DefinePerSample asks for a name that only the open file can give.")
        chains = [set(each.selections or ()) for each in self._left.values()]
        self._left_selection = max(set.intersection(*chains)) if chains else ALL_ENTRIES
        self._read: dict[int, Array] = {}
        self.results: dict[int, bytes] = {}

    def run(self, with_kernel_values: Callable[[], AbstractContextManager[None]]) -> Outcome:
        outcome, compiled = self._checked_extent(), COMPILER.seconds
        if not outcome.entries:
            return outcome
        if self._plan.asks_sample:
            sample_info.describe_closed_file(self._task)
        with with_kernel_values():
            evaluation, inputs, left = self._first_complete_pass(outcome)
            for step, action in self._actions.items():
                result = evaluation.cuts(action) if isinstance(action, Report) else evaluation.totals(step)
                self.results[step] = packing.dumps(result)
            outcome = replace(outcome, loop="generated", compile_seconds=COMPILER.seconds - compiled)
            if self._left:
                outcome = self._run_left(evaluation.selected(self._left_selection), left, outcome)
        has_kept = bool(self._stored and self._stored.keep(evaluation, inputs, self._read, outcome))
        return replace(outcome, wrote_skim=has_kept)

    def _checked_extent(self) -> Outcome:
        """Return the chunk's place in its file, after a check that its names mean what they did in the first file."""
        if not (found := self._store and self._store.schema()):
            chunk = self._open_chunk()
            if not (chunk.entries and isinstance(self._task.source, File)):
                return chunk.outcome
            found = self._reader.column_names(), chunk.outcome
            if self._store:
                self._store.keep_schema(*found)
        names, outcome = found
        if not self._task.needs(outcome.start, outcome.stop):  # a run without this one's Range has stored it
            return replace(outcome, start=0, stop=0, entries=0)
        if differing := self._plan.present - names or self._plan.absent & names:
            raise DeclinedError(f"The files do not all have the column {min(differing)}.")
        return outcome

    def _first_complete_pass(self, outcome: Outcome) -> tuple[Evaluation, dict[int, Array], dict[int, Array]]:
        """Also return the dataset's columns that it had, and the selected entries of those that RDataFrame reads."""
        left_inputs = frozenset().union(*(each.read for each in self._left.values()))
        for trusts_parts, wants_whole in _PASSES:

            def given(number: int, *, wants_whole: bool = wants_whole) -> Array | None:
                return self._given(number, outcome, wants_whole=wants_whole)

            actions = self._actions.values()
            subgraph = Subgraph.of(self._plan, actions, [self._left_selection], given, trusts_parts=trusts_parts)
            numbers = sorted(left_inputs | set(filter(self._is_of_dataset, subgraph.columns)))
            self._read_from_file([number for number in numbers if not given(number)])
            inputs = {number: array for number in numbers if (array := given(number))}
            subgraph.columns.update({number: inputs[number] for number in inputs.keys() & subgraph.columns.keys()})
            evaluation = self._evaluation_of(subgraph, outcome.entries)
            if (ending := evaluation.run()) == Ending.FAILED:
                raise DeclinedError("An expression or an action has failed in the generated loop, or has another type.")
            if ending == Ending.DONE:
                left = {number: self._for_left(inputs[number], evaluation) for number in left_inputs}
                if all(left.values()):
                    return evaluation, inputs, {number: array for number, array in left.items() if array}
        raise DeclinedError("The generated loop lacks some values.")

    def _evaluation_of(self, subgraph: Subgraph, entries: int) -> Evaluation:
        functions = (self._plan.computations[number].function for number in subgraph.computations)
        COMPILER.compile({name: self._plan.sources[name] for name in functions})
        evaluation = Evaluation(self._plan, subgraph, COMPILER, entries, self._ends() if self._store else None)
        for step, action in self._actions.items():
            if isinstance(action, Action):
                evaluation.add(step, action, counts_overflows=self._graph.stat_overflows)
        return evaluation

    def _given(self, number: int, outcome: Outcome, *, wants_whole: bool) -> Array | None:
        column = self._plan.columns[number]
        if column.computation is None and column.name in PROVIDED:
            first, step = (self._task.alignment.offset + outcome.start, 1) if column.name == "rdfentry_" else (0, 0)
            return Array(column.type, first + step * np.arange(outcome.entries, dtype=column.type.dtype))
        return self._read.get(number) or (self._stored.find(number, wants_whole=wants_whole) if self._stored else None)

    def _is_of_dataset(self, number: int) -> bool:
        column = self._plan.columns[number]
        return column.computation is None and column.name not in PROVIDED

    @cached_property
    def _reader(self) -> ChunkReader:
        return ChunkReader(self._graph, self._task, self._open_chunk())

    def _read_from_file(self, numbers: list[int]) -> None:
        if numbers:
            self._read |= zip(numbers, self._reader.read([self._plan.columns[each] for each in numbers]), strict=True)

    def _for_left(self, array: Array, evaluation: Evaluation) -> Array | None:
        if self._left_selection == ALL_ENTRIES:
            return array if array.present is None else None
        return array.only(evaluation.bits[self._left_selection])

    def _run_left(self, entries: int, arrays: dict[int, Array], outcome: Outcome) -> Outcome:
        """Run RDataFrame's loop for the actions that need it, over the entries that pass their shared filters."""
        mentioned = sorted(frozenset().union(*(each.mentioned for each in self._left.values())))
        head = frame_over(entries, {self._plan.columns[number]: arrays.get(number) for number in mentioned})
        loop = run_loop_over(self._graph.only(self._left), self._task, head, entries)
        self.results |= loop.results
        why = next(iter(self._left.values())).why
        return replace(
            outcome, loop="rdataframe", loop_note=why, compile_seconds=outcome.compile_seconds + loop.compile_seconds
        )

    def _ends(self) -> set[int]:
        places: Iterable[tuple[int, ...]] = (
            place for action in self._actions.values() if isinstance(action, Action) for place in action.places
        )
        return {*(column for place in places for column in place[1:]), *(each.passes for each in self._plan.selections)}
