"""Makes the plan of a run in the kernel: its graphs, and the code and state that workers need for them."""

import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import ROOT

from hepdeck_engine.cpp.program import Program
from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.cpp import assumptions
from hepdeck_engine.kernel.cpp.expression_info import ExpressionInfo
from hepdeck_engine.kernel.cpp.reach import Analysis
from hepdeck_engine.kernel.cpp.reader_client import CppReader
from hepdeck_engine.kernel.executor import Executor
from hepdeck_engine.kernel.initialization import declared_by_initialization
from hepdeck_engine.kernel.interrupts import interrupts_deferred
from hepdeck_engine.kernel.reuse.dependencies import Dependencies, DependencyHistory
from hepdeck_engine.rdf.interpreter import VERSIONS, support
from hepdeck_engine.rdf.kernel.datasets import OpenedDataset
from hepdeck_engine.rdf.kernel.reuse_planning import with_reuse_plan
from hepdeck_engine.rdf.kernel.user_code import gathering
from hepdeck_engine.rdf.kernel.user_code.global_values import GlobalValues
from hepdeck_engine.rdf.kernel.user_code.toolchain import compiler_settings
from hepdeck_engine.tasks import GlobalValue, Graph, Plan, Step, UserCode, declarations_checksum
from hepdeck_engine.variables import Variable
from hepdeck_model.errors import InputError

_SEEDS = 2**32 - 1


def plan_run(booked: Sequence[tuple[Graph, OpenedDataset]], executor: Executor) -> tuple[Plan, list[str]]:
    """Return the run's plan, and notes that say why it reuses no more than it does."""
    return _planner().plan(booked, executor)


def parse_ahead(expression: Expression | None = None) -> None:
    """Have a newly booked expression parsed while the kernel goes on booking.

    Without one, start the C++ reader, and have it parse the last run's expressions if a header has changed since.
    """
    _planner().parse_ahead(expression)


@dataclass(frozen=True)
class _AnalysedExpression:
    info: ExpressionInfo
    values: dict[Variable, bytes]


class _Planner:
    """Plans all runs. A kernel has one planner, as it has one Cling."""

    def __init__(self) -> None:
        self._reader = CppReader(compiler_settings())
        self._values = GlobalValues(self._reader)
        self._initialized: tuple[str, tuple[str, ...]] = ("", ())
        self._history = DependencyHistory()
        self._latched: dict[str, bytes] = {}
        """The values and headers that runners may have read once and kept, since `_state` last changed."""
        self._state = ""

    def parse_ahead(self, expression: Expression | None) -> None:
        with suppress(OSError):  # a run will name the header that cannot be read
            self._reader.parse_ahead(gathering.source_so_far(self._initialized[1]), expression)

    def plan(self, booked: Sequence[tuple[Graph, OpenedDataset]], executor: Executor) -> tuple[Plan, list[str]]:
        with interrupts_deferred():
            user_code = gathering.gather()
            key = user_code.digest if user_code.initialize else ""
        if self._initialized[0] != key:
            self._initialized = (key, declared_by_initialization(executor, user_code, VERSIONS) if key else ())
        expressions = tuple(step.expression for graph, _ in booked for step in graph.steps if step.expression)
        analysis = self._reader.analyse(gathering.source_of(user_code, self._initialized[1]), expressions)
        with interrupts_deferred():
            return self._plan(booked, user_code, analysis)

    def _plan(
        self, booked: Sequence[tuple[Graph, OpenedDataset]], user_code: UserCode, analysis: Analysis
    ) -> tuple[Plan, list[str]]:
        run, program = uuid.uuid4().hex, analysis.program
        steps = [step for graph, _ in booked for step in graph.steps]
        self._values.note_globals(program)
        values: dict[Variable, bytes | None] = {}
        analysed = {}
        for step in steps:
            if step.expression:
                if step.expression not in analysed:
                    analysed[step.expression] = self._analyse(analysis, step.expression, values)
                _check_splittable(step, step.expression, analysed[step.expression].info)

        vouched = (
            gathering.digest_for_keys(user_code, program)
            if any(each.info.relies_on_vouching for each in analysed.values())
            else ""
        )
        dependencies = {
            expression: Dependencies.of(each.info, each.values, vouched) for expression, each in analysed.items()
        }
        changes = self._history.changes(dependencies)
        graphs, notes = [], []
        for graph, opened in booked:
            reused, why_not = with_reuse_plan(self._with_state(program, graph, analysed), opened, dependencies, changes)
            graphs.append(replace(reused, steps=tuple(_checked(step, program) for step in reused.steps)))
            notes += why_not
        user_code = replace(
            gathering.with_checks(user_code, program),
            state=self._state_of(analysed.values(), program, run),
            declared=declarations_checksum(self._initialized[1]),
        )
        return Plan(run, tuple(graphs), user_code, VERSIONS), notes

    def _analyse(
        self, analysis: Analysis, expression: Expression, values: dict[Variable, bytes | None]
    ) -> _AnalysedExpression:
        """Return the expression's info and globals. `values` caches the globals that have been read for this run."""
        assumed = assumptions.current()
        while True:
            info = analysis.info(expression, assumed)
            if info.refusal:
                return _AnalysedExpression(info, {})
            for variable in info.sent:
                if variable not in values:
                    values[variable] = self._values.value(variable, analysis.program)
            if not (unsent := {variable.name for variable in info.sent if values[variable] is None}):
                return _AnalysedExpression(info, {variable: values[variable] or b"" for variable in info.sent})
            assumed = replace(assumed, unsent=assumed.unsent | unsent)

    def _state_of(self, analysed: Collection[_AnalysedExpression], program: Program, run: str) -> str:
        """Return `UserCode.state`.

        It changes, and so replaces the runners, if a static or header there may be stale.
        """
        latched: dict[str, bytes] = {str(path): text for path, text in program.included.items()}
        for each in analysed:
            latched |= {
                variable.name: value for variable, value in each.values.items() if variable.name in each.info.latched
            }
        is_stale = any(self._latched.get(name, value) != value for name, value in latched.items())
        if is_stale or any(each.info.latches_unseen for each in analysed):
            self._latched, self._state = {}, run
        self._latched |= latched
        return self._state

    def _with_state(self, program: Program, graph: Graph, analysed: dict[Expression, _AnalysedExpression]) -> Graph:
        """Return the graph with the kernel's globals, seed and TH1 settings.

        As in local RDataFrame, random numbers differ from run to run, and repeat with the kernel's generators.
        """
        used = [analysed[step.expression] for step in graph.steps if step.expression]
        filled = {name for each in used for name in each.info.filled}
        values = {variable: value for each in used for variable, value in each.values.items()}
        for generator in sorted(
            {generator for each in used for generator in each.info.generators}, key=lambda each: each.name
        ):
            if generator.name != "gRandom":
                values[generator] = self._values.value(generator, program) or b""
        sent = tuple(GlobalValue(variable, value, variable.name in filled) for variable, value in values.items())
        may_draw = any(each.info.impure_reason for each in used)
        seed = ROOT.gRandom.Integer(_SEEDS) if may_draw else 0
        return replace(graph, globals=sent, seed=seed, stat_overflows=support().HistogramDefaults.CountsOverflows())


def _checked(step: Step, program: Program) -> Step:
    if not step.expression:
        return step
    return replace(
        step, expression=replace(step.expression, checked_code=program.checked_expressions.get(step.expression))
    )


@cache
def _planner() -> _Planner:
    return _Planner()


def _check_splittable(step: Step, expression: Expression, info: ExpressionInfo) -> None:
    refusal = info.refusal
    if step.name == "DefinePerSample" and info.generators:
        refusal = f"it draws from {info.generators[0].name}, and each chunk of a file would draw anew."
    if refusal:
        raise InputError(f"{step.name}({expression.shown!r}) cannot run on a cluster: {refusal}")
