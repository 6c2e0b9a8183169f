"""Follows a graph from its head, and gives keys to the results and filters that depend on the input alone."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any

from hepdeck_engine.expressions import Expression, prefixes
from hepdeck_engine.kernel.reuse.dependencies import Dependencies
from hepdeck_engine.reuse_plan import ReuseKey, ReusePlan, common_cuts
from hepdeck_engine.tasks import TRANSFORMATIONS, Graph, Step

type Arguments = tuple[Sequence[Any], Mapping[str, Any]]
"""A step's args and kwargs, with each string as a str and each list of strings as a list."""

_AVAILABILITY_CALLS = ("DefaultValueFor", "FilterAvailable", "FilterMissing")
_PROVIDED = ("rdfentry_", "tdfentry_", "rdfslot_", "tdfslot_", "rdfsampleinfo_")
_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
_WHICH_FILE = re.compile(r"\brdfsampleinfo_\b(?!\s*\.\s*(Get[DIS]|GetSampleName)\b)")
_MAX_CUTS = 4


@dataclass(frozen=True)
class _Lineage:
    """What a column depends on, or what passing some filters depends on."""

    key: str = ""
    """A digest of all the dependencies, and of nothing else."""
    per_sample: bool = False
    is_varied: bool = False
    columns: int = 0
    """A bit for each column among the dependencies."""
    why_not: str | None = None
    """A note that says why nothing with this lineage is reused."""

    def joined(self, other: "_Lineage") -> "_Lineage":
        return _Lineage(
            _digest(self.key, other.key),
            self.per_sample or other.per_sample,
            self.is_varied or other.is_varied,
            self.columns | other.columns,
            self.why_not or other.why_not,
        )


@dataclass(frozen=True)
class _Node:
    passing: _Lineage
    """The lineage of passing the filters above. For an action, it includes the action's columns and arguments."""
    cuts: tuple[int, ...] = (0,)
    """The head, and the filters above this node at which a skim could be made."""
    is_past_cuts: bool = False
    """Whether the node is below a filter that is not in `cuts`."""
    needs_the_file: str | None = None
    """Why the node cannot be computed from a skim."""


def plan_reuse(
    graph: Graph,
    arguments: Mapping[int, Arguments],
    has_column: Callable[[str], bool],
    dependencies: Mapping[Expression, Dependencies],
) -> tuple[ReusePlan | None, list[str]]:
    """Return what the graph may reuse, if anything, and notes that say why not more."""
    return _ReusePlanner(graph, arguments, cache(has_column), dependencies).plan()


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
        self._optional: dict[str, _Lineage] = {}
        self._bits = 0
        self._exposed: list[tuple[int, str]] = []
        """The bits of the columns that a step may change for all later readers, each with a note that says so."""
        self._names: dict[int, frozenset[str]] = {}
        self._cut_keys = {0: ReuseKey("")}
        numbered = "rdfentry_ counts the entries that a skim leaves out." if graph.numbers_entries else None
        self._nodes = {0: _Node(_Lineage(), needs_the_file=numbered)}

    def plan(self) -> tuple[ReusePlan | None, list[str]]:
        self._walk()
        wanted = [step for step in self._graph.steps if step.wanted]
        results, notes = {}, []
        for step in wanted:
            lineage = self._report(step) if step.name == "Report" else self._nodes[step.id].passing
            if why := lineage.why_not or next(
                (note for columns, note in self._exposed if columns & lineage.columns), None
            ):
                notes.append(why)
            else:
                results[step.id] = ReuseKey(lineage.key, lineage.per_sample)
        nodes = {step.id: self._nodes[step.id] for step in wanted}
        notes += [f"No skim is used: {node.needs_the_file}" for node in nodes.values() if node.needs_the_file]
        cuts = {id_: () if node.needs_the_file else node.cuts for id_, node in nodes.items()}
        # An action that branches off above a cut does not prevent a skim at that cut, if its own result is stored.
        beneath = {chain[:length] for chain in cuts.values() for length in range(len(chain))}
        side_actions = {id_ for id_ in results if cuts[id_] in beneath and not nodes[id_].is_past_cuts}
        to_write = common_cuts([chain for id_, chain in cuts.items() if id_ not in side_actions])
        if not results and not to_write:
            return None, notes
        return ReusePlan(results, frozenset(self._inputs), self._cut_keys, cuts, to_write, self._names), notes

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
        """Record the step's node, and return the columns that the step defines."""
        node = self._nodes[step.parent]
        args, kwargs = self._arguments[step.id]
        if step.name.startswith(("Histo", "Profile")):  # a model's name and title are not columns
            args, kwargs = args["model" not in kwargs :], {key: kwargs[key] for key in kwargs.keys() - {"model"}}
        texts = [*_texts([*args, *kwargs.values()]), *self._graph.default_columns]
        dotted = [name for text in texts for name in _NAME.findall(text)]
        self._names[step.id] = frozenset([*texts, *(part for name in dotted for part in prefixes(name))])

        defined: Mapping[str, _Lineage | str] = {}
        if step.name in TRANSFORMATIONS:
            node, defined = self._transformation(step, node)
        elif step.name == "Snapshot" or (step.name == "AsNumpy" and not self._lists_its_columns(step)):
            why = "Snapshot always writes." if step.name == "Snapshot" else "AsNumpy does not list its columns."
            node = replace(node, passing=node.passing.joined(_Lineage(why_not=why)), needs_the_file=why)
        elif step.name == "Report":
            node = replace(node, needs_the_file="Report counts the entries that a skim leaves out.")
        else:
            read = [self._column(text) for text in texts if self._is_column(text)]
            settings = (str(step.default_sumw2), str(self._graph.stat_overflows), *self._graph.default_columns)
            own = _Lineage(_digest(step.name, step.arguments.hex(), *settings))
            node = replace(node, passing=reduce(_Lineage.joined, [own, *read], node.passing))
        self._nodes[step.id] = node
        return defined

    def _transformation(self, step: Step, node: _Node) -> tuple[_Node, Mapping[str, _Lineage | str]]:
        args, kwargs = self._arguments[step.id]
        subjects = list(_texts(args[:1] or [kwargs.get(key) for key in ("name", "colName", "colNames")]))
        if step.name in (*_AVAILABILITY_CALLS, "Alias"):
            is_plain = not kwargs and bool(subjects) and (step.name != "Alias" or isinstance(args[1], str))
        else:
            is_plain = step.name != "Apply" and bool(step.expression and (subjects or step.name == "Filter"))
        if not is_plain:
            why = f"Nothing is reused beside a {step.name} that is not given as plain texts."
            why = f"Nothing is reused beside the C++ function {args[0]}." if step.name == "Apply" else why
            self._exposed.append((-1, why))
            return replace(node, passing=node.passing.joined(_Lineage(why_not=why)), needs_the_file=why), {}
        if step.name == "Alias":
            return node, {args[0]: self._resolved(args[1])}
        if not step.expression:
            return self._availability_step(step, node)

        lineage = self._expression(step.name, step.expression)
        if step.name == "Filter":
            passing = node.passing.joined(lineage)
            if node.is_past_cuts or passing.why_not or passing.is_varied or len(node.cuts) > _MAX_CUTS:
                return replace(node, passing=passing, is_past_cuts=True), {}
            self._cut_keys[step.id] = ReuseKey(passing.key, passing.per_sample)
            return replace(node, passing=passing, cuts=(*node.cuts, step.id)), {}
        if step.name == "Vary":
            varied = lineage.joined(
                _Lineage(step.arguments.hex(), is_varied=True)
            )  # the arguments hold the ordered tags
            return node, {name: self._column(name).joined(varied) for name in map(self._resolved, subjects)}
        if step.name == "DefinePerSample" and _WHICH_FILE.search(step.expression.code):
            node = replace(node, needs_the_file="DefinePerSample asks which file it is in.")
        per_sample = lineage.per_sample or step.name == "DefinePerSample"
        return node, {subjects[0]: self._new(replace(lineage, per_sample=per_sample))}

    def _availability_step(self, step: Step, node: _Node) -> tuple[_Node, Mapping[str, _Lineage | str]]:
        name = self._arguments[step.id][0][0]
        node = replace(node, needs_the_file=f"{step.name} asks whether the file has a column.")
        if (resolved := self._resolved(name)) in self._scope:
            column = self._column(resolved)
        else:  # not among the inputs, which every file must have
            column = self._optional.setdefault(
                resolved, self._inputs.get(resolved) or self._new(_Lineage(_digest("input", resolved)))
            )
        lineage = column.joined(_Lineage(_digest(step.name, step.arguments.hex())))
        if step.name == "DefaultValueFor":
            return node, {resolved: lineage}
        return replace(node, passing=node.passing.joined(lineage), is_past_cuts=True), {}

    def _expression(self, call: str, expression: Expression) -> _Lineage:
        dependencies = self._dependencies[expression]
        columns = [self._column(column.name) for column in expression.columns]
        own = _Lineage(_digest(expression.code, *sorted(dependencies.digests.values())))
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
        lineage = self._nodes[step.id].passing.joined(_Lineage(_digest("Report", *calls)))
        for each in (each for each in self._graph.steps if each.is_named_filter):
            named = _Lineage(_digest(each.arguments.hex(), str(each.id in above)))
            lineage = lineage.joined(named).joined(self._nodes[each.id].passing)
        return lineage

    def _lists_its_columns(self, step: Step) -> bool:
        args, kwargs = self._arguments[step.id]
        return any(_texts([*args[:1], kwargs.get("columns")]))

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
            self._inputs[name] = self._optional.get(name) or self._new(_Lineage(_digest("input", name)))
        return self._inputs[name]

    def _new(self, lineage: _Lineage) -> _Lineage:
        self._bits += 1
        return replace(lineage, columns=lineage.columns | 1 << self._bits)


def _digest(*texts: str) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:32]


def _texts(values: Sequence[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            yield from _texts(value)
