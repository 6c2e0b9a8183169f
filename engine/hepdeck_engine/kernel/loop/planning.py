"""Follows a graph from its head, and decides which actions the generated loop carries out, and how."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from numbers import Integral

from hepdeck_engine.expressions import SIZE_PREFIX, Expression
from hepdeck_engine.kernel.loop.builder import Builder
from hepdeck_engine.kernel.loop.source import Role, Source, has_column_in_quotes, source_of, with_parameters
from hepdeck_engine.kernel.reuse.dependencies import Dependencies
from hepdeck_engine.kernel.step_arguments import Arguments, column_candidates, named, takes_every_column, texts_in
from hepdeck_engine.loop.column_types import BOOL, ColumnType, column_type
from hepdeck_engine.loop.plan import ALL_ENTRIES, PROVIDED, Action, Axis, LeftToRDataFrame, LoopPlan, Report
from hepdeck_engine.loop.totals import ACTIONS, NOMINAL
from hepdeck_engine.tasks import TRANSFORMATIONS, Graph, Step

_ASKS_METADATA = r"Get[DIS]|GetSampleName|GetSampleId"
_ASKS_NAME = r"Contains|AsString"
_HISTOGRAM_COLUMNS = {
    1: ("vName", "wName"),
    2: ("v1Name", "v2Name", "wName"),
    3: ("v1Name", "v2Name", "v3Name", "wName"),
}


@dataclass(frozen=True)
class _Value:
    """A name in a node's scope, or the passing of the filters above a node."""

    by_variation: Mapping[str, int]
    """The number of its column or its selection, for NOMINAL and for each variation that changes it."""
    type: ColumnType | None = None
    read: frozenset[int] = frozenset()
    """The dataset's columns that it depends on."""
    why_not: str | None = None
    """Why the generated loop cannot compute it."""

    def under(self, variation: str) -> int:
        return self.by_variation.get(variation, self.by_variation[NOMINAL])


@dataclass(frozen=True)
class _Node:
    passing: _Value
    scope: Mapping[str, _Value | str] = field(default_factory=dict)
    """The columns that steps above have defined, and the targets of their aliases."""
    leading: tuple[int, ...] | None = (ALL_ENTRIES,)
    """See `LeftToRDataFrame.selections`."""
    mentioned: frozenset[int] = frozenset()
    named_filters: tuple[tuple[str, int], ...] = ()
    is_filtered: bool = False


class LoopPlanner:
    def __init__(
        self,
        graph: Graph,
        arguments: Mapping[int, Arguments],
        type_of: Callable[[str], str | None],
        axes_of: Callable[[Step], tuple[Axis, ...] | None],
        dependencies: Mapping[Expression, Dependencies],
        macros: str = "",
    ) -> None:
        """`type_of` returns the type of a column of the dataset, or None for any other name."""
        self._graph = graph
        self._arguments = arguments
        self._type_of = type_of
        self._axes_of = axes_of
        self._dependencies = dependencies
        self._macros = macros
        self._builder = Builder()
        self._steps = {step.id: step for step in graph.steps}
        self._has_variations = any(step.name == "VariationsFor" for step in graph.steps)
        self._inputs: dict[str, _Value] = {}
        self._absent: set[str] = set()
        self._tagged: set[str] = set()
        """The graph's variations, as "name:tag"."""
        self._per_sample_codes: list[str] = []
        self._why_none = "The dataframe has default columns." if graph.default_columns else None
        leading = None if graph.numbers_entries or graph.default_columns else (ALL_ENTRIES,)
        self._nodes = {0: _Node(_Value({NOMINAL: ALL_ENTRIES}), leading=leading)}

    def plan(self) -> LoopPlan:
        for step in self._graph.steps:
            if step.name in TRANSFORMATIONS:
                self._nodes[step.id] = self._transformation(step, self._nodes[step.parent])
        actions = {step.id: self._action(step) for step in self._graph.steps if step.wanted}
        built = self._builder
        return LoopPlan(
            tuple(built.columns),
            tuple(built.computations),
            tuple(built.selections),
            actions,
            built.sources,
            frozenset(name.removeprefix(SIZE_PREFIX) for name in self._inputs.keys() - PROVIDED),
            frozenset(self._absent),
            asks_sample=bool(self._per_sample_codes),
            asks_file_name=any(_asks_more_than(_ASKS_METADATA, code) for code in self._per_sample_codes),
        )

    def _transformation(self, step: Step, node: _Node) -> _Node:
        given = self._arguments[step.id]
        if step.name == "Alias" and len(given[0]) == 2:
            alias, target = given[0][0], self._resolved(node, given[0][1])
            self._absent.add(alias)
            return replace(self._mentioning(node, [target]), scope={**node.scope, alias: target})
        if step.name == "Apply" or not (expression := step.expression):
            what = f"the C++ function {given[0][0]}" if step.name == "Apply" else step.name
            self._why_none = self._why_none or f"The graph has {what}."
            return replace(node, leading=None)
        self._absent |= expression.other_names
        if self._dependencies[expression].changed_columns != frozenset():
            self._why_none = self._why_none or f"{step.name}({expression.shown!r}) may change a column."
        node = self._mentioning(node, (column.name for column in expression.columns))
        if step.name == "Filter":
            return self._filter(step, expression, node)
        return (self._vary if step.name == "Vary" else self._define)(step, expression, node)

    def _filter(self, step: Step, expression: Expression, node: _Node) -> _Node:
        name = named(self._arguments[step.id], "expression", "name").get("name")
        passes, above = self._computed("Define", step, expression, node, expression.shown, BOOL), node.passing
        if why := above.why_not or passes.why_not:
            return replace(node, passing=_Value({}, read=above.read | passes.read, why_not=why), is_filtered=True)
        selections = {
            variation: self._builder.selection(above.under(variation), passes.under(variation))
            for variation in _variations([above, passes])
        }
        return replace(
            node,
            passing=_Value(selections, read=above.read | passes.read),
            leading=(*node.leading, selections[NOMINAL]) if node.leading and len(selections) == 1 else node.leading,
            named_filters=(*node.named_filters, (name, selections[NOMINAL])) if name else node.named_filters,
            is_filtered=True,
        )

    def _define(self, step: Step, expression: Expression, node: _Node) -> _Node:
        name = named(self._arguments[step.id], "name")["name"]
        if step.name == "Redefine":
            node = self._mentioning(node, [name])
        else:
            self._absent.add(name)
        role: Role = "DefinePerSample" if step.name == "DefinePerSample" else "Define"
        value = self._computed(role, step, expression, node, name, column_type(step.column_type))
        if role == "DefinePerSample":
            self._per_sample_codes.append(expression.code)
            if _asks_more_than(f"{_ASKS_METADATA}|{_ASKS_NAME}", expression.code):
                value = replace(value, why_not=f"DefinePerSample({expression.shown!r}) needs the open file.")
                node = replace(node, leading=None)
        return replace(node, scope={**node.scope, name: value})

    def _vary(self, step: Step, expression: Expression, node: _Node) -> _Node:
        given = named(self._arguments[step.id], "colName", "expression", "variationTags", "variationName")
        subjects, tags = (
            given.get("colName", given.get("colNames")),
            given.get("variationTags", given.get("nVariations")),
        )
        names, tags = list(texts_in([subjects])), list(range(tags) if isinstance(tags, Integral) else tags or ())
        variations = [f"{given.get('variationName') or names[0]}:{tag}" for tag in tags]
        self._tagged.update(variations)
        node = self._mentioning(node, names)
        nominal, inputs = [self._value(node, name) for name in names], self._operands(expression, node)
        read = _read([*nominal, *inputs])
        why = _first_reason([*nominal, *inputs]) or self._why_not(step, expression)
        is_repeated = len(set(variations)) < len(tags) or any(each.by_variation.keys() & variations for each in nominal)
        if is_repeated or any(self._resolved(node, name) != name for name in names):
            self._why_none = self._why_none or f"{variations[0]} varies an alias, or varies a column twice."
        if not self._has_variations:
            return node
        if why:
            varied = [_Value({}, read=read, why_not=why)] * len(names)
        else:
            types = [(name, each.type) for name, each in zip(names, nominal, strict=True) if each.type]
            outputs = [(f"{name} [{variation}]", type_) for name, type_ in types for variation in variations]
            role: Role = "Vary" if isinstance(subjects, str) else "VaryColumns"
            source = self._source(role, expression, inputs, [type_ for _, type_ in outputs], len(tags))
            read_columns = [each.under(NOMINAL) for each in inputs]
            columns = iter(self._builder.computed(source, self._dependencies[expression], read_columns, outputs))
            varied = []
            for each in nominal:
                own = {variation: next(columns) for variation in variations}
                varied.append(_Value({NOMINAL: each.under(NOMINAL), **own, **each.by_variation}, each.type, read))
        return replace(node, scope={**node.scope, **dict(zip(names, varied, strict=True))})

    def _computed(
        self, role: Role, step: Step, expression: Expression, node: _Node, name: str, type_: ColumnType | None
    ) -> _Value:
        inputs = self._operands(expression, node)
        why = _first_reason(inputs) or self._why_not(step, expression)
        if why or not type_:
            return _Value({}, read=_read(inputs), why_not=why or f"The column {name} holds a {step.column_type}.")
        source, dependencies = self._source(role, expression, inputs, [type_]), self._dependencies[expression]
        columns = {}
        for variation in _variations(inputs):
            shown = name if variation == NOMINAL else f"{name} [{variation}]"
            read = [each.under(variation) for each in inputs]
            (columns[variation],) = self._builder.computed(
                source, dependencies, read, [(shown, type_)], per_sample=role == "DefinePerSample"
            )
        return _Value(columns, type_, _read(inputs))

    def _source(
        self, role: Role, expression: Expression, inputs: list[_Value], outputs: list[ColumnType], tags: int = 0
    ) -> Source:
        types = tuple(each.type for each in inputs if each.type)
        context = f"{self._dependencies[expression].called_code} {self._macros}"
        return source_of(role, with_parameters(expression), types, tuple(outputs), tags, context)

    def _why_not(self, step: Step, expression: Expression) -> str | None:
        """The generated loop evaluates an expression for many entries before the next, so order must not matter."""
        dependencies = self._dependencies[expression]
        why = dependencies.impure_reason or ("it uses scratch space" if dependencies.uses_scratch else None)
        why = why or ("it has a column's name in quotes" if has_column_in_quotes(expression) else None)
        return why and f"{step.name}({expression.shown!r}) is evaluated entry by entry: {why}."

    def _action(self, step: Step) -> Action | Report | LeftToRDataFrame:
        is_varied = step.name == "VariationsFor"
        step = self._steps[step.parent] if is_varied else step
        node, given = self._nodes[step.parent], self._arguments[step.id]
        if step.name == "Report":
            return self._report(step, node)
        names = [name for name in column_candidates(step, given) if self._is_column(node, name)]
        node, values = self._mentioning(node, names), [self._value(node, name) for name in names]
        if step.name == "Snapshot" or takes_every_column(step, given):
            return LeftToRDataFrame(f"The graph has a {step.name} that may take any column.")
        axes = self._axes_of(step) if ACTIONS.get(step.name) == "Histo" else ()
        columns = self._action_columns(step, len(axes or ()))
        why = self._why_none or _first_reason([node.passing, *values])
        if why or axes is None or columns is None or sorted(columns) != sorted(names) or not all(map(_is_flat, values)):
            why = why or f"{step.name} is left to RDataFrame{' in this form' * (step.name in ACTIONS)}."
            most = 1 + len(self._tagged) * is_varied
            return LeftToRDataFrame(why, node.leading, _read([node.passing, *values]), node.mentioned, most)
        ordered = [node.passing, *(self._value(node, name) for name in columns)]
        variations = _variations(ordered) if is_varied else (NOMINAL,)
        places = tuple(tuple(each.under(variation) for each in ordered) for variation in variations)
        return Action(ACTIONS[step.name], variations, places, axes)

    def _action_columns(self, step: Step, dimensions: int) -> list[str] | None:
        """Return an action's columns in the order of its positional arguments, or None for a form that is not known."""
        if step.name not in ACTIONS:
            return None
        order = _HISTOGRAM_COLUMNS[dimensions] if dimensions else ("columnName",) * (step.name != "Count")
        given = named(self._arguments[step.id], *(["model"] if dimensions else []), *order)
        required = set(order) - {"wName"}
        is_known = required <= given.keys() <= {"model", *order}
        columns = [given[key] for key in order if key in given]
        return columns if is_known and all(isinstance(each, str) for each in columns) else None

    def _report(self, step: Step, node: _Node) -> Report | LeftToRDataFrame:
        counted = [node]
        if not step.parent:  # a report on the head covers the filters of every branch, in the order of their booking
            counted = [self._nodes[each.id] for each in self._graph.steps if each.is_named_filter]
        if why := self._why_none or _first_reason(each.passing for each in counted):
            return LeftToRDataFrame(why)
        if step.parent and not node.is_filtered:
            return LeftToRDataFrame("A Report has no filter above it, and is not on the dataframe itself.")
        return Report(node.named_filters if step.parent else tuple(each.named_filters[-1] for each in counted))

    def _operands(self, expression: Expression, node: _Node) -> list[_Value]:
        return [self._value(node, column.name) for column in expression.columns]

    def _mentioning(self, node: _Node, names: Iterable[str]) -> _Node:
        """Note the dataset's columns among `names`. RDataFrame can take only some kinds of column from arrays."""
        inputs = {name: self._input(name) for each in names if (name := self._resolved(node, each)) not in node.scope}
        can_be_defined = all(name.isidentifier() and not each.why_not for name, each in inputs.items())
        is_size = any(name.startswith(SIZE_PREFIX) for name in inputs)
        leading = node.leading if can_be_defined and not is_size else None
        return replace(node, mentioned=node.mentioned | _read(inputs.values()), leading=leading)

    def _resolved(self, node: _Node, name: str) -> str:
        name = SIZE_PREFIX + name[1:] if name.startswith("#") else name
        return target if isinstance(target := node.scope.get(name), str) else name

    def _is_column(self, node: _Node, name: str) -> bool:
        name = self._resolved(node, name)
        return name in node.scope or self._type_of(name) is not None

    def _value(self, node: _Node, name: str) -> _Value:
        name = self._resolved(node, name)
        return value if isinstance(value := node.scope.get(name), _Value) else self._input(name)

    def _input(self, name: str) -> _Value:
        name = {"tdfentry_": "rdfentry_", "tdfslot_": "rdfslot_"}.get(name, name)
        if name not in self._inputs:
            written = self._type_of(name)
            if (type_ := column_type(written or "")) and type_.is_flat:
                number = self._builder.input(name, type_)
                self._inputs[name] = _Value({NOMINAL: number}, type_, frozenset(() if name in PROVIDED else [number]))
            else:
                self._inputs[name] = _Value({}, why_not=f"The column {name} holds a {written}.")
        return self._inputs[name]


def _variations(values: Sequence[_Value]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain([NOMINAL], *(each.by_variation for each in values))))


def _read(values: Iterable[_Value]) -> frozenset[int]:
    return frozenset().union(*(each.read for each in values))


def _first_reason(values: Iterable[_Value]) -> str | None:
    return next((each.why_not for each in values if each.why_not), None)


def _is_flat(value: _Value) -> bool:
    return bool(value.type and value.type.is_flat)


def _asks_more_than(methods: str, code: str) -> bool:
    return bool(re.search(rf"\brdfsampleinfo_\b(?!\s*\.\s*({methods})\b)", code))
