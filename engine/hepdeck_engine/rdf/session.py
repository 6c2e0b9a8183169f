"""What a runner does with a task."""

import pickle
import traceback
import zlib
from collections.abc import Sequence
from functools import lru_cache, partial, reduce

import ROOT

from hepdeck_engine import chunks
from hepdeck_engine.rdf import code, partials
from hepdeck_engine.rdf.files import inspect
from hepdeck_engine.rdf.loop import Loop
from hepdeck_engine.tasks import ChunkTask, CountTask, Graph, MergeTask, Outcome, Plan, Task, UserCode
from hepdeck_model.errors import Error, RunError

_FORMATS = {True: "an RNTuple", False: "a TTree"}


class Session:
    def __init__(self) -> None:
        # A few, since runs from several kernels interleave; not many, since each holds a file open.
        self._loop = lru_cache(maxsize=4)(lambda _run, _index, graph: Loop(graph))
        self._seed = 0

    def run(self, new_code: UserCode | None, plan: Plan, task: Task, inputs: list[bytes]) -> Outcome:
        try:
            if new_code is not None:
                code.take_in(new_code)
                self._seed = ROOT.gRandom.GetSeed()  # a seed set by the user's initialization still counts
            match task:
                case ChunkTask():
                    return self._chunk(plan, task)
                case CountTask():
                    layout = inspect(task.source)
                    return Outcome(stop=layout.boundaries[-1], file_id=layout.file_id)
                case MergeTask():
                    return _merge(plan.graphs[task.graph], inputs)
        except Error as error:
            return Outcome(error=str(error))
        except Exception as error:
            return Outcome(error="".join(traceback.format_exception_only(error)).strip())

    def _chunk(self, plan: Plan, task: ChunkTask) -> Outcome:
        graph = plan.graphs[task.graph]
        boundaries, file_id = _boundaries(graph, task.source)
        parts = task.parts or chunks.count_parts(boundaries, task.min_parts)
        start, stop = chunks.entry_range(boundaries, task.part, parts)
        result = b""
        if stop > start or task.even_if_empty:
            # Runners are copies of one process, and would all draw the same numbers. 0 would mean "any seed".
            ROOT.gRandom.SetSeed(zlib.crc32(f"{plan.seed} {self._seed} {task.id}".encode()) or 1)
            result = pickle.dumps(self._loop(plan.run, task.graph, graph).run(task, start, stop))
        return Outcome(result, start, stop, parts, file_id)


def _boundaries(graph: Graph, source: chunks.Source) -> tuple[Sequence[int], str | None]:
    if isinstance(source, chunks.EmptySource):
        return range(source.entries + 1), None
    layout = inspect(source)
    if layout.is_ntuple != graph.is_ntuple:
        raise RunError(f"it holds {_FORMATS[layout.is_ntuple]}, but the first file {_FORMATS[graph.is_ntuple]}.")
    return layout.boundaries, layout.file_id


def _merge(graph: Graph, inputs: list[bytes]) -> Outcome:
    filled = [result for result in inputs if result]
    if len(filled) <= 1:
        return Outcome(b"".join(filled))
    return Outcome(pickle.dumps(reduce(partial(partials.merge, graph), map(pickle.loads, filled))))
