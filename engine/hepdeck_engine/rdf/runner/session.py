"""Runs each task that a runner gets, and turns its errors into outcomes."""

import pickle
import traceback
from dataclasses import replace

import ROOT

from hepdeck_engine.rdf import files, partial_results
from hepdeck_engine.rdf.runner import skims
from hepdeck_engine.rdf.runner.chunk_processor import ChunkProcessor
from hepdeck_engine.rdf.runner.definitions import Definitions
from hepdeck_engine.rdf.runner.global_state import GlobalState
from hepdeck_engine.rdf.runner.user_code import load_user_code
from hepdeck_engine.read_errors import ReadError
from hepdeck_engine.runner.file_checks import check
from hepdeck_engine.tasks import (
    CheckTask,
    ChunkTask,
    CountTask,
    InitializeTask,
    MergeTask,
    Outcome,
    Plan,
    Task,
    UserCode,
    declarations_checksum,
)
from hepdeck_model.errors import Error

_OTHER_CODE = "Nothing is reused on a worker where the initialization has declared other C++ than at first."


class Session:
    def __init__(self) -> None:
        self._declared: list[str] = []
        self._is_as_planned = True
        self._state = GlobalState()
        self._definitions = Definitions()
        self._run = ""
        self._choices: dict[int, skims.SkimChoices] = {}

    def run(self, new_code: UserCode | None, plan: Plan, task: Task, inputs: list[bytes]) -> Outcome:
        if plan.run != self._run:
            self._run, self._choices = plan.run, {}
        processor = None
        try:
            if new_code is not None:
                self._declared = load_user_code(new_code)
                self._is_as_planned = declarations_checksum(self._declared) == new_code.declared
            self._definitions.add(plan.definitions, plan.macros)
            if isinstance(task, ChunkTask | MergeTask):
                ROOT.TH1.StatOverflows(plan.graphs[task.graph].stat_overflows)
            match task:
                case ChunkTask():
                    choices = self._choices.setdefault(task.graph, {})
                    known = task if self._is_as_planned else replace(task, state=None)
                    processor = ChunkProcessor(plan.graphs[task.graph], known, self._state, choices)
                    return (
                        processor.outcome() if known == task else replace(processor.outcome(), reuse_note=_OTHER_CODE)
                    )
                case CountTask():
                    with files.opened(task.source) as contents:
                        return Outcome(
                            stop=contents.boundaries[-1], file_id=contents.file_id, file_version=contents.version
                        )
                case CheckTask():
                    return check(task)
                case InitializeTask():
                    return Outcome(pickle.dumps(self._declared))
                case MergeTask():
                    return Outcome(partial_results.merge_packed(plan.graphs[task.graph], inputs))
        except ReadError as error:
            failure = Outcome(error=str(error), fault=error.fault, corruption=error.corruption)
        except Error as error:
            failure = Outcome(error=str(error))
        except Exception as error:
            failure = Outcome(error="".join(traceback.format_exception_only(error)).strip())
        return replace(failure, may_blame_skim=bool(processor and processor.involves_skim))
