"""Makes the plan of a run in the kernel: its graphs, and the code and state that workers need for them."""

import pickle
import re
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import ROOT

from hepdeck_engine.cpp.program import Program, SourceCode
from hepdeck_engine.definitions import digest_of_definitions
from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel import recording
from hepdeck_engine.kernel.cpp import assumptions
from hepdeck_engine.kernel.cpp.expression_info import ExpressionInfo
from hepdeck_engine.kernel.cpp.reach import Analysis
from hepdeck_engine.kernel.cpp.reader_client import CppReader
from hepdeck_engine.kernel.executor import Executor
from hepdeck_engine.kernel.initialization import declared_by_initialization
from hepdeck_engine.kernel.interrupts import interrupts_deferred
from hepdeck_engine.kernel.reuse.dependencies import Dependencies, DependencyHistory
from hepdeck_engine.rdf.interpreter import VERSIONS, support
from hepdeck_engine.rdf.kernel.inputs.datasets import OpenedDataset
from hepdeck_engine.rdf.kernel.reuse_planning import resume_key, storing_only, with_loop_and_keys
from hepdeck_engine.rdf.kernel.user_code import gathering, libraries
from hepdeck_engine.rdf.kernel.user_code.global_values import kernel_value
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_engine.rdf.kernel.user_code.selection import Selection
from hepdeck_engine.rdf.kernel.user_code.toolchain import compiler_settings
from hepdeck_engine.reuse_key import ReuseKey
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


def value_now(expression: Expression) -> bytes:
    """Return the values of the globals that an expression reads. Raise if they cannot be sent, or if it changes one."""
    return _planner().value_now(expression)


def with_bounds_checks(expressions: Sequence[Expression]) -> Mapping[Expression, str]:
    """Return the code with checked subscripts, of those expressions that have any."""
    return _planner().analysis_of(expressions).program.checked_expressions


@dataclass(frozen=True)
class _AnalysedExpression:
    info: ExpressionInfo
    values: dict[Variable, bytes]


class _Planner:
    """Plans all runs. A kernel has one planner, as it has one Cling."""

    def __init__(self) -> None:
        gathering.adopt_earlier_code()
        self._reader = CppReader(compiler_settings())
        self._initialized: tuple[str, tuple[str, ...]] = ("", ())
        self._history = DependencyHistory()
        self._names: set[str] = set()
        """The names in all expressions so far. The reader gets what any of them needs, so it seldom starts anew."""
        self._source: tuple[object, SourceCode] | None = None
        self._latched: dict[str, object] = {}
        """The values and the code that runners may have taken once and kept, since `_state` last changed."""
        self._state = ""
        self._has_defined = False
        self._last_columns: set[ReuseKey] = set()

    def parse_ahead(self, expression: Expression | None) -> None:
        with suppress(InputError):  # which a run reports
            self._reader.parse_ahead(self._source_for([expression] if expression else [], is_exact=False), expression)

    def analysis_of(self, expressions: Sequence[Expression]) -> Analysis:
        return self._reader.analyse(self._source_for(expressions, is_exact=True), tuple(expressions))

    def value_now(self, expression: Expression) -> bytes:
        analysed = self._analyse(self.analysis_of([expression]), expression, {}, frozenset())
        if analysed.info.refusal:
            raise InputError(analysed.info.refusal)
        return b"".join(analysed.values.values())

    def _source_for(self, expressions: Sequence[Expression], *, is_exact: bool) -> SourceCode:
        """Without `is_exact`, the source may lack the latest edits of files."""
        code = KERNEL_CODE.code
        self._names |= _names_in(expressions)
        key = (code.entries, self._names & {*code.by_name, *code.macros}, self._initialized, gathering.includable())
        if is_exact or not expressions or not self._source or self._source[0] != key:
            self._source = (key, Selection(self._names, self._initialized[1]).source())
        return self._source[1]

    def plan(self, booked: Sequence[tuple[Graph, OpenedDataset]], executor: Executor) -> tuple[Plan, list[str]]:
        with interrupts_deferred():
            KERNEL_CODE.refresh(by_content=True)
            user_code = gathering.gather()
            key = user_code.digest if user_code.initialize else ""
        if self._initialized[0] != key:
            self._initialized = (key, declared_by_initialization(executor, user_code, VERSIONS) if key else ())
        analysis = self.analysis_of([step.expression for graph, _ in booked for step in graph.steps if step.expression])
        with interrupts_deferred():
            return self._plan(booked, user_code, analysis)

    def _plan(
        self, booked: Sequence[tuple[Graph, OpenedDataset]], user_code: UserCode, analysis: Analysis
    ) -> tuple[Plan, list[str]]:
        run, program = uuid.uuid4().hex, analysis.program
        steps = [(step, step.expression) for graph, _ in booked for step in graph.steps if step.expression]
        selection = Selection(_names_in(expression for _, expression in steps), self._initialized[1])
        models = selection.models(program)
        values: dict[Variable, bytes | None] = {}
        analysed = {}
        for step, expression in steps:
            if expression not in analysed:
                analysed[expression] = self._analyse(analysis, expression, values, models)
            _check_splittable(step, expression, analysed[expression].info)
        infos = [each.info for each in analysed.values()]
        sent = {variable.id for info in infos for variable in info.sent}
        code = selection.for_workers(program, sent, frozenset().union(*(info.reached for info in infos)))
        definitions = (
            *libraries.needed(infos, [opened.schema_frame for _, opened in booked]),
            *code.definitions,
        )

        vouched = ""
        if any(info.relies_on_vouching for info in infos):
            vouched = gathering.digest_for_keys(user_code, program) + digest_of_definitions(definitions)
        dependencies = {
            expression: Dependencies.of(each.info, each.values, code.file_digests, vouched)
            for expression, each in analysed.items()
        }
        changes = self._history.changes(dependencies)
        graphs, notes = [], []
        for graph, opened in booked:
            checked = replace(
                self._with_state(graph, analysed), steps=tuple(_checked(step, program) for step in graph.steps)
            )
            planned, why_not = with_loop_and_keys(checked, opened, dependencies, changes, selection.macros)
            graphs.append(replace(planned, resume_key=resume_key(planned, opened, dependencies)))
            notes += why_not
        if recording.current_series():  # each step of a drag would fill the store with new columns
            graphs = [storing_only(graph, self._last_columns) for graph in graphs]
        self._last_columns = {column.key for graph in graphs if graph.loop for column in graph.loop.columns}
        self._has_defined |= bool(definitions or selection.macros)
        latched = {**code.latched(), **libraries.latched(definitions)}
        user_code = replace(
            gathering.with_checks(user_code, program, self._initialized[1]),
            kernel=user_code.kernel
            or (f"{gathering.kernel_id()} with nothing distributed" if self._has_defined else None),
            state=self._state_of(analysed.values(), program, latched, run),
            declared=declarations_checksum(self._initialized[1]),
        )
        return Plan(run, tuple(graphs), user_code, VERSIONS, definitions=definitions, macros=selection.macros), notes

    def _analyse(
        self, analysis: Analysis, expression: Expression, values: dict[Variable, bytes | None], models: frozenset[str]
    ) -> _AnalysedExpression:
        """Return the expression's info and globals. `values` caches the globals that have been read for this run."""
        assumed = replace(assumptions.current(), models=models)
        while True:
            info = analysis.info(expression, assumed)
            if info.refusal:
                return _AnalysedExpression(info, {})
            for variable in info.sent:
                if variable not in values:
                    values[variable] = kernel_value(variable)
            if not (unsent := {variable.name for variable in info.sent if values[variable] is None}):
                return _AnalysedExpression(info, {variable: values[variable] or b"" for variable in info.sent})
            assumed = replace(assumed, unsent=assumed.unsent | unsent)

    def _state_of(
        self, analysed: Collection[_AnalysedExpression], program: Program, code: Mapping[str, object], run: str
    ) -> str:
        """Return `UserCode.state`.

        It changes, and so replaces the runners, if a static, a header or a definition there may be stale.
        """
        latched: dict[str, object] = {**code, **{str(path): text for path, text in program.included.items()}}
        for each in analysed:
            latched |= {
                variable.name: value for variable, value in each.values.items() if variable.name in each.info.latched
            }
        is_stale = any(self._latched.get(name, value) != value for name, value in latched.items())
        if is_stale or any(each.info.latches_unseen for each in analysed):
            self._latched, self._state = {}, run
        self._latched |= latched
        return self._state

    def _with_state(self, graph: Graph, analysed: dict[Expression, _AnalysedExpression]) -> Graph:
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
                values[generator] = kernel_value(generator) or b""
        sent = tuple(GlobalValue(variable, value, variable.name in filled) for variable, value in values.items())
        may_draw = any(each.info.impure_reason for each in used)
        seed = ROOT.gRandom.Integer(_SEEDS) if may_draw else 0
        return replace(graph, globals=sent, seed=seed, stat_overflows=support().HistogramDefaults.CountsOverflows())


def _names_in(expressions: Iterable[Expression]) -> set[str]:
    """Return the names that the expressions may take from the user's code, those of their columns' types too."""
    texts = (text for each in expressions for text in (*each.other_names, *(column.type for column in each.columns)))
    return {name for text in texts for name in re.findall(r"\w+", text)}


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
        call = pickle.loads(step.arguments)[0][0] if step.name == "Apply" else f"{step.name}({expression.shown!r})"
        raise InputError(f"{call} cannot run on a cluster: {refusal}")
