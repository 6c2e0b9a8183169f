"""What a runner does with a task."""

import pickle
import time
import traceback
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import ROOT

from hepdeck_engine import chunks
from hepdeck_engine.dataset import EmptySource, File
from hepdeck_engine.faults import ReadError
from hepdeck_engine.rdf import code, files, partials
from hepdeck_engine.rdf.heads import listed
from hepdeck_engine.rdf.loop import run_loop
from hepdeck_engine.tasks import ChunkTask, CountTask, Graph, MergeTask, Outcome, Plan, Task, UserCode
from hepdeck_model.errors import Error

_FORMATS = {True: "an RNTuple", False: "a TTree"}


class Session:
    def __init__(self) -> None:
        self._seed = 0
        self._began = 0.0

    def run(self, new_code: UserCode | None, plan: Plan, task: Task, inputs: list[bytes]) -> Outcome:
        self._began = time.process_time()
        try:
            if new_code is not None:
                code.take_in(new_code)
                self._seed = ROOT.gRandom.GetSeed()  # a seed set by the user's initialization still counts
            match task:
                case ChunkTask():
                    return self._open_chunk(plan, task)
                case CountTask():
                    with files.opened(task.source) as contents:
                        return Outcome(stop=contents.boundaries[-1], file_id=contents.file_id)
                case MergeTask():
                    return _merge(plan.graphs[task.graph], inputs)
        except ReadError as error:
            return Outcome(error=str(error), fault=error.fault)
        except Error as error:
            return Outcome(error=str(error))
        except Exception as error:
            return Outcome(error="".join(traceback.format_exception_only(error)).strip())

    def _open_chunk(self, plan: Plan, task: ChunkTask) -> Outcome:
        if isinstance(task.source, EmptySource):
            return self._chunk(plan, task, range(task.source.entries + 1))
        began = time.monotonic()
        with files.opened(task.source) as contents:
            open_seconds = time.monotonic() - began
            if contents.is_ntuple != (expected := plan.graphs[task.graph].is_ntuple):
                raise ReadError(f"it holds {_FORMATS[contents.is_ntuple]}, but the first file {_FORMATS[expected]}.")
            outcome = self._chunk(plan, task, contents.boundaries, contents.tree, contents.file_id)
            return replace(outcome, open_seconds=open_seconds)

    def _chunk(
        self, plan: Plan, task: ChunkTask, boundaries: Sequence[int], tree: Any = None, file_id: str | None = None
    ) -> Outcome:
        parts = task.parts or chunks.count_parts(boundaries, task.min_parts)
        start, stop = chunks.entry_range(boundaries, task.part, parts)
        if task.reads_nothing:
            start, stop = 0, min(1, boundaries[-1])  # an empty range would mean the whole file
        else:
            if task.entry_range:
                first, last = (edge - task.alignment.offset for edge in task.entry_range)
                start, stop = max(start, first), min(stop, last)
            source = task.source
            if stop <= start or (
                isinstance(source, File) and source.entry_list is not None and not len(listed(source, start, stop))
            ):
                return Outcome(parts=parts, file_id=file_id)
        # Runners are copies of one process, and would all draw the same numbers. 0 would mean "any seed".
        ROOT.gRandom.SetSeed(zlib.crc32(f"{plan.seed} {self._seed} {task.id}".encode()) or 1)
        looped = run_loop(plan.graphs[task.graph], task, tree, start, stop)
        compile_seconds = max(0.0, looped.first_entry_cpu - self._began)
        return Outcome(pickle.dumps(looped.results), start, stop, looped.entries, parts, file_id, compile_seconds)


def _merge(graph: Graph, inputs: list[bytes]) -> Outcome:
    filled = [result for result in inputs if result]
    if len(filled) <= 1:
        return Outcome(b"".join(filled))
    return Outcome(pickle.dumps(reduce(partial(partials.merge, graph), map(pickle.loads, filled))))
