"""Makes the plan of a run in the kernel: its graphs, and the code and state that workers need for them."""

import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import ROOT

from hepdeck_engine.cpp import assumptions
from hepdeck_engine.cpp.program import Program
from hepdeck_engine.cpp.reader_client import CppReader
from hepdeck_engine.cpp.summary import ExpressionInfo, Variable
from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.executor import Executor
from hepdeck_engine.kernel.initialization import checksum_of, declared_by_initialization
from hepdeck_engine.kernel.interrupts import interrupts_deferred
from hepdeck_engine.kernel.reuse.dependencies import Dependencies, History
from hepdeck_engine.rdf import user_code as code
from hepdeck_engine.rdf.interpreter import VERSIONS, support
from hepdeck_engine.rdf.kernel.datasets import Opened
from hepdeck_engine.rdf.kernel.global_values import KernelValues
from hepdeck_engine.rdf.kernel.reuse_planning import judged
from hepdeck_engine.rdf.kernel.toolchain import compiler_settings
from hepdeck_engine.tasks import GlobalValue, Graph, Plan, Step, UserCode
from hepdeck_model.errors import InputError

_SEEDS = 2**32 - 1


def plan_run(booked: Sequence[tuple[Graph, Opened]], executor: Executor) -> tuple[Plan, list[str]]:
    """Return the run's plan, and notes that say why it reuses no more than it does."""
    return _planner().plan(booked, executor)


def get_ready() -> None:
    """Start the C++ reader, which the first plan will need."""
    _planner()


def start_on(expression: Expression) -> None:
    """Have a newly booked expression parsed while the kernel goes on booking."""
    _planner().start_on(expression)


@dataclass(frozen=True)
class _Understood:
    info: ExpressionInfo
    values: dict[Variable, bytes]


class _Planner:
    """Plans all runs. A kernel has one planner, as it has one Cling."""

    def __init__(self) -> None:
        self._reader = CppReader(compiler_settings())
        self._values = KernelValues(self._reader)
        self._initialized: tuple[str, tuple[str, ...]] = ("", ())
        self._history = History()
        self._latched: dict[str, bytes] = {}
        """The values and headers that runners may have read once and kept, since `_state` last changed."""
        self._state = ""

    def start_on(self, expression: Expression) -> None:
        with suppress(OSError):  # a run will name the header that cannot be read
            self._reader.start_on(code.source_so_far(self._initialized[1]), expression)

    def plan(self, booked: Sequence[tuple[Graph, Opened]], executor: Executor) -> tuple[Plan, list[str]]:
        with interrupts_deferred():
            user_code = code.gather()
            key = user_code.digest if user_code.initialize else ""
        if self._initialized[0] != key:
            self._initialized = (key, declared_by_initialization(executor, user_code, VERSIONS) if key else ())
        expressions = tuple(step.expression for graph, _ in booked for step in graph.steps if step.expression)
        program = self._reader.program(code.source_of(user_code, self._initialized[1]), expressions)
        with interrupts_deferred():
            return self._plan(booked, user_code, program)

    def _plan(
        self, booked: Sequence[tuple[Graph, Opened]], user_code: UserCode, program: Program
    ) -> tuple[Plan, list[str]]:
        run = uuid.uuid4().hex
        steps = [step for graph, _ in booked for step in graph.steps]
        self._values.meet(program)
        values: dict[Variable, bytes | None] = {}
        understood = {}
        for step in steps:
            if step.expression:
                if step.expression not in understood:
                    understood[step.expression] = self._understand(program, step.expression, values)
                _refuse_what_chunks_would_change(step, step.expression, understood[step.expression].info)

        vouched = (
            code.digest_for_keys(user_code, program)
            if any(each.info.relies_on_vouching for each in understood.values())
            else ""
        )
        dependencies = {
            expression: Dependencies.of(each.info, each.values, vouched) for expression, each in understood.items()
        }
        changes = self._history.changes(dependencies)
        graphs, notes = [], []
        for graph, opened in booked:
            reused, why_not = judged(self._with_state(program, graph, understood), opened, dependencies, changes)
            graphs.append(replace(reused, steps=tuple(_checked(step, program) for step in reused.steps)))
            notes += why_not
        user_code = replace(
            code.with_checks(user_code, program),
            state=self._state_of(understood.values(), program, run),
            declared=checksum_of(self._initialized[1]),
        )
        return Plan(run, tuple(graphs), user_code, VERSIONS), notes

    def _understand(
        self, program: Program, expression: Expression, values: dict[Variable, bytes | None]
    ) -> _Understood:
        """Return the expression's info and globals. `values` caches the globals that have been read for this run."""
        assumed = assumptions.stated()
        while True:
            info = program.info(expression, assumed)
            if info.refusal:
                return _Understood(info, {})
            for variable in info.sent:
                if variable not in values:
                    values[variable] = self._values.value(variable, program)
            if not (unsent := {variable.name for variable in info.sent if values[variable] is None}):
                return _Understood(info, {variable: values[variable] or b"" for variable in info.sent})
            assumed = replace(assumed, unsent=assumed.unsent | unsent)

    def _state_of(self, understood: Collection[_Understood], program: Program, run: str) -> str:
        """Return `UserCode.state`.

        It changes, and so replaces the runners, if a static or header there may be stale.
        """
        latched: dict[str, bytes] = {str(path): text for path, text in program.included.items()}
        for each in understood:
            latched |= {
                variable.name: value for variable, value in each.values.items() if variable.name in each.info.latched
            }
        is_stale = any(self._latched.get(name, value) != value for name, value in latched.items())
        if is_stale or any(each.info.latches_unseen for each in understood):
            self._latched, self._state = {}, run
        self._latched |= latched
        return self._state

    def _with_state(self, program: Program, graph: Graph, understood: dict[Expression, _Understood]) -> Graph:
        """Return the graph with the kernel's globals, seed and TH1 settings.

        As in local RDataFrame, random numbers differ from run to run, and repeat with the kernel's generators.
        """
        used = [understood[step.expression] for step in graph.steps if step.expression]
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


def _refuse_what_chunks_would_change(step: Step, expression: Expression, info: ExpressionInfo) -> None:
    refusal = info.refusal
    if step.name == "DefinePerSample" and info.generators:
        refusal = f"it draws from {info.generators[0].name}, and each chunk of a file would draw anew."
    if refusal:
        raise InputError(f"{step.name}({expression.shown!r}) cannot run on a cluster: {refusal}")
