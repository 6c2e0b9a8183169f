"""Runs each task that a runner gets, and turns its errors into outcomes."""

import pickle
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace

import ROOT

from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_engine.rdf import files, partial_results
from hepdeck_engine.rdf.runner.chunk_processor import ChunkProcessor, NeedsFileError
from hepdeck_engine.rdf.runner.definitions import Definitions
from hepdeck_engine.rdf.runner.generated.compiler import COMPILER
from hepdeck_engine.rdf.runner.global_state import GlobalState
from hepdeck_engine.rdf.runner.user_code import load_user_code
from hepdeck_engine.read_errors import ReadError
from hepdeck_engine.runner.file_checks import check
from hepdeck_engine.runner.opening_ahead import open_ahead
from hepdeck_engine.tasks import (
    BatchTask,
    CheckTask,
    ChunkTask,
    CountTask,
    Graph,
    InitializeTask,
    MergeTask,
    OpenTask,
    Outcome,
    Plan,
    Task,
    UserCode,
    chunks_in,
    declarations_checksum,
)
from hepdeck_model.errors import CacheError, Error

_OTHER_CODE = "Nothing is reused on a worker where the initialization has declared other C++ than at first."
# A batch ends after this much work or this many bytes, so that other workers can take the rest of its chunks.
_BATCH_SECONDS = 0.25
_BATCH_BYTES = 16_000_000


class Session:
    def __init__(self) -> None:
        self._declared: list[str] = []
        self._is_as_planned = True
        self._state = GlobalState()
        self._definitions = Definitions()
        self._plan: Plan | None = None
        self._processor: ChunkProcessor | None = None

    def run(self, new_code: UserCode | None, new_plan: Plan | None, task: Task, inputs: list[bytes]) -> Outcome:
        """Without `new_plan`, the task is of the same plan as the last."""
        self._plan, self._processor = new_plan or self._plan, None
        assert self._plan
        try:
            if new_code is not None:
                self._declared = load_user_code(new_code)
                self._is_as_planned = declarations_checksum(self._declared) == new_code.declared
            if new_plan:
                self._definitions.add(new_plan.definitions, new_plan.macros)
            COMPILER.latest.clear()
            return replace(self._outcome(self._plan, task, inputs), compiled=tuple(COMPILER.latest))
        except ReadError as error:
            return Outcome(error=str(error), fault=error.fault, corruption=error.corruption)
        except Error as error:
            failure = str(error)
        except Exception as error:
            failure = "".join(traceback.format_exception_only(error)).strip()
        return Outcome(error=failure, may_pass_plainly=bool(self._processor and self._processor.is_in_generated_loop))

    def _outcome(self, plan: Plan, task: Task, inputs: list[bytes]) -> Outcome:
        if isinstance(task, ChunkTask | MergeTask) or chunks_in(task):
            ROOT.TH1.StatOverflows(plan.graphs[task.graph].stat_overflows)
        match task:
            case ChunkTask():
                store, note = self._store_for(plan.graphs[task.graph], task)
                self._processor = ChunkProcessor(plan.graphs[task.graph], task, self._state, store)
                outcome = self._processor.outcome()
                return replace(outcome, reuse_note=note) if note else outcome
            case BatchTask():
                return self._batch(plan.graphs[task.graph], task.chunks)
            case CountTask():
                with files.opened(task.source) as contents:
                    return Outcome(
                        stop=contents.boundaries[-1], file_id=contents.file_id, file_version=contents.version
                    )
            case CheckTask():
                return check(task, lambda: self._batch(plan.graphs[task.graph], task.chunks))
            case OpenTask():
                return open_ahead(task)
            case InitializeTask():
                return Outcome(pickle.dumps(self._declared))
            case MergeTask():
                return Outcome(partial_results.merge_packed(plan.graphs[task.graph], inputs))

    def _batch(self, graph: Graph, chunks: Sequence[ChunkTask]) -> Outcome:
        store, _ = self._store_for(graph, chunks[0])
        outcomes: list[Outcome | None] = []
        deadline, size, note = time.monotonic() + _BATCH_SECONDS, 0, None
        for task in chunks:
            try:
                outcomes.append(outcome := ChunkProcessor(graph, task, self._state, store, may_open=False).outcome())
                deadline, size = deadline + outcome.compile_seconds, size + len(outcome.partial)
            except NeedsFileError as fault:
                outcomes.append(None)
                note = str(fault) or note
            if time.monotonic() > deadline or size > _BATCH_BYTES:
                break
        return Outcome(batched=tuple(outcomes), reuse_note=note)

    def _store_for(self, graph: Graph, task: ChunkTask) -> tuple[ReuseStore | None, str | None]:
        """Return the reuse store, or else why there is none, if that is news."""
        if not (task.state and graph.result_keys is not None and (store := ReuseStore.of_this_process())):
            return None, None
        if not self._is_as_planned:
            return None, _OTHER_CODE
        try:
            store.prepare()
        except CacheError as error:
            return None, str(error)
        return store, None
