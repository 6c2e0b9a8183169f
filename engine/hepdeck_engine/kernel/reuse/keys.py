"""Follows a graph from its head, and gives keys to the results that depend on the input alone."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce

from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.reuse.dependencies import Dependencies
from hepdeck_engine.kernel.step_arguments import Arguments, column_candidates, takes_every_column, texts_in
from hepdeck_engine.reuse_key import ReuseKey, digest_of
from hepdeck_engine.tasks import TRANSFORMATIONS, Graph, Step

_AVAILABILITY_CALLS = ("DefaultValueFor", "FilterAvailable", "FilterMissing")
_PROVIDED = ("rdfentry_", "tdfentry_", "rdfslot_", "tdfslot_", "rdfsampleinfo_")


@dataclass(frozen=True)
class _Lineage:
    """What a column depends on, or what passing some filters depends on."""

    key: str = ""
    """A digest of all the dependencies, and of nothing else."""
    per_sample: bool = False
    columns: int = 0
    """A bit for each column among the dependencies."""
    why_not: str | None = None
    """A note that says why nothing with this lineage is reused."""

    def joined(self, other: "_Lineage") -> "_Lineage":
        return _Lineage(
            digest_of(self.key, other.key),
            self.per_sample or other.per_sample,
            self.columns | other.columns,
            self.why_not or other.why_not,
        )


def result_keys(
    graph: Graph,
    arguments: Mapping[int, Arguments],
    has_column: Callable[[str], bool],
    dependencies: Mapping[Expression, Dependencies],
) -> tuple[dict[int, ReuseKey], list[str]]:
    """Return the keys by the ids of their steps, and notes that say why other results have none."""
    return _ReusePlanner(graph, arguments, has_column, dependencies).plan()


class _ReusePlanner:
    def __init__(
        self,
        graph: Graph,
        arguments: Mapping[int, Arguments],
        has_column: Callable[[str], bool],
        dependencies: Mapping[Expression, Dependencies],
    ) -> None:
        self._graph = graph
        self._arguments = arguments
        self._has_column = has_column
        self._dependencies = dependencies
        self._scope: dict[str, _Lineage | str] = {}
        """The columns that steps above have defined, and the targets of their aliases."""
        self._inputs: dict[str, _Lineage] = {}
        self._bits = 0
        self._exposed: list[tuple[int, str]] = []
        """The bits of the columns that a step may change for all later readers, each with a note that says so."""
        self._passing = {0: _Lineage()}
        """For each step, the lineage of passing the filters above. An action's has its columns and arguments too."""

    def plan(self) -> tuple[dict[int, ReuseKey], list[str]]:
        self._walk()
        results, notes = {}, []
        for step in (step for step in self._graph.steps if step.wanted):
            lineage = self._report(step) if step.name == "Report" else self._passing[step.id]
            exposures = (note for columns, note in self._exposed if columns & lineage.columns)
            if why := lineage.why_not or next(exposures, None):
                notes.append(why)
            else:
                results[step.id] = ReuseKey(lineage.key, lineage.per_sample)
        return results, notes

    def _walk(self) -> None:
        """Visit the steps depth first, so that one scope serves all branches."""
        children = defaultdict(list)
        for child in self._graph.steps:
            children[child.parent].append(child)
        stack: list[Step | dict[str, _Lineage | str | None]] = [*reversed(children[0])]
        while stack:
            if isinstance(step := stack.pop(), dict):
                for name, before in step.items():
                    if before is None:
                        del self._scope[name]
                    else:
                        self._scope[name] = before
                continue
            defined = self._visit(step)
            stack += [{name: self._scope.get(name) for name in defined}, *reversed(children[step.id])]
            self._scope.update(defined)

    def _visit(self, step: Step) -> Mapping[str, _Lineage | str]:
        """Record what passing the step depends on, and return the columns that the step defines."""
        passing = self._passing[step.parent]
        defined: Mapping[str, _Lineage | str] = {}
        if step.name in TRANSFORMATIONS:
            passing, defined = self._transformation(step, passing)
        elif step.name == "Snapshot" or takes_every_column(step, self._arguments[step.id]):
            why = "Snapshot always writes." if step.name == "Snapshot" else "AsNumpy does not list its columns."
            passing = passing.joined(_Lineage(why_not=why))
        elif step.name != "Report":
            texts = [*column_candidates(step, self._arguments[step.id]), *self._graph.default_columns]
            read = [self._column(text) for text in texts if self._is_column(text)]
            settings = (step.default_sumw2, self._graph.stat_overflows, self._graph.default_columns)
            passing = reduce(
                _Lineage.joined, [_Lineage(digest_of(step.name, step.arguments, settings)), *read], passing
            )
        self._passing[step.id] = passing
        return defined

    def _transformation(self, step: Step, passing: _Lineage) -> tuple[_Lineage, Mapping[str, _Lineage | str]]:
        args, kwargs = self._arguments[step.id]
        subjects = list(texts_in(args[:1] or [kwargs.get(key) for key in ("name", "colName", "colNames")]))
        if step.name in (*_AVAILABILITY_CALLS, "Alias"):
            is_plain = not kwargs and bool(subjects) and (step.name != "Alias" or isinstance(args[1], str))
        else:
            is_plain = step.name != "Apply" and bool(step.expression and (subjects or step.name == "Filter"))
        if not is_plain:
            why = f"Nothing is reused beside a {step.name} that is not given as plain texts."
            why = f"Nothing is reused beside the C++ function {args[0]}." if step.name == "Apply" else why
            self._exposed.append((-1, why))
            return passing.joined(_Lineage(why_not=why)), {}
        if step.name == "Alias":
            return passing, {args[0]: self._resolved(args[1])}
        if not step.expression:
            lineage = self._column(args[0]).joined(_Lineage(digest_of(step.name, step.arguments)))
            is_default = step.name == "DefaultValueFor"
            return (passing, {self._resolved(args[0]): lineage}) if is_default else (passing.joined(lineage), {})

        lineage = self._expression(step.name, step.expression)
        if step.name == "Filter":
            return passing.joined(lineage), {}
        if step.name == "Vary":
            varied = lineage.joined(_Lineage(step.arguments.hex()))  # the arguments hold the ordered tags
            return passing, {name: self._column(name).joined(varied) for name in map(self._resolved, subjects)}
        per_sample = lineage.per_sample or step.name == "DefinePerSample"
        return passing, {subjects[0]: self._new(replace(lineage, per_sample=per_sample))}

    def _expression(self, call: str, expression: Expression) -> _Lineage:
        dependencies = self._dependencies[expression]
        columns = [self._column(column.name) for column in expression.columns]
        own = _Lineage(digest_of(expression.code, *sorted(dependencies.digests.values())))
        lineage = reduce(_Lineage.joined, columns, own)
        subject = f"{call}({expression.shown!r})"
        changed = range(len(columns)) if dependencies.changed_columns is None else dependencies.changed_columns
        for position in changed:
            name = expression.columns[position].written
            self._exposed.append(
                (columns[position].columns, f"What reads {name} is not reused: {subject} may change it.")
            )
        if not dependencies.impure_reason:
            return lineage
        return replace(lineage, why_not=f"What depends on {subject} is not reused: {dependencies.impure_reason}.")

    def _report(self, step: Step) -> _Lineage:
        """Return a Report's lineage. It counts the named filters above it or, with no filter above it, all of them."""
        parents = {each.id: each.parent for each in self._graph.steps}
        above, id_ = set(), step.id
        while id_ := parents[id_]:
            above.add(id_)
        calls = [each.name for each in self._graph.steps if each.id in above]
        lineage = self._passing[step.id].joined(_Lineage(digest_of("Report", *calls)))
        for each in (each for each in self._graph.steps if each.is_named_filter):
            named = _Lineage(digest_of(each.arguments.hex(), str(each.id in above)))
            lineage = lineage.joined(named).joined(self._passing[each.id])
        return lineage

    def _resolved(self, name: str) -> str:
        return target if isinstance(target := self._scope.get(name), str) else name

    def _is_column(self, name: str) -> bool:
        return name in self._scope or name in _PROVIDED or self._has_column(name)

    def _column(self, name: str) -> _Lineage:
        name = self._resolved(name)
        if isinstance(defined := self._scope.get(name), _Lineage):
            return defined
        if name in _PROVIDED:
            return _Lineage(name)
        if name not in self._inputs:
            self._inputs[name] = self._new(_Lineage(digest_of("input", name)))
        return self._inputs[name]

    def _new(self, lineage: _Lineage) -> _Lineage:
        self._bits += 1
        return replace(lineage, columns=lineage.columns | 1 << self._bits)
