"""Follows a graph from its head, and gives keys to the results and filters that depend on the input alone."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any

from hepdeck_engine.reuse.purity import read_expression
from hepdeck_engine.reuse.user_code import Trust
from hepdeck_engine.tasks import Graph, Key, Reusable, Step

type Arguments = tuple[Sequence[Any], Mapping[str, Any]]
"""Of a step, with its texts as str and its lists of texts as list."""

_DEFINING = ("Define", "Redefine", "DefinePerSample")
_ASKING = ("DefaultValueFor", "FilterAvailable", "FilterMissing")
_TRANSFORMATIONS = (*_DEFINING, *_ASKING, "Alias", "Filter", "Vary")
_PROVIDED = ("rdfentry_", "tdfentry_", "rdfslot_", "tdfslot_", "rdfsampleinfo_")
_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
_WHICH_FILE = re.compile(r"\brdfsampleinfo_\b(?!\s*\.\s*(Get[DIS]|GetSampleName)\b)")
_MAX_CUTS = 4
_HOW_TO_VOUCH = " If it is your own and pure, say so with hepdeck.pure."


@dataclass(frozen=True)
class _Facts:
    """About a column, or about passing some filters."""

    key: str = ""
    """Covers all that it depends on, and nothing else."""
    per_sample: bool = False
    is_varied: bool = False
    columns: int = 0
    """A bit for each column that it depends on."""
    doubt: str | None = None

    def with_(self, other: "_Facts") -> "_Facts":
        return _Facts(
            _digest(self.key, other.key),
            self.per_sample or other.per_sample,
            self.is_varied or other.is_varied,
            self.columns | other.columns,
            self.doubt or other.doubt,
        )


@dataclass(frozen=True)
class _Node:
    key: Key
    """Covers every step down to it."""
    passing: _Facts
    cuts: tuple[int, ...] = (0,)
    """The head, and those of the filters down to it at which a skim could be cut."""
    is_past_cuts: bool = False
    """Whether it is below a filter that is not among them."""
    needs_the_file: str | None = None


def judge(
    graph: Graph, arguments: Mapping[int, Arguments], has_column: Callable[[str], bool], trust: Trust
) -> tuple[Reusable | None, list[str]]:
    """What may be reused, if anything, and why not more."""
    return _Judge(graph, arguments, cache(has_column), trust).verdict()


class _Judge:
    def __init__(
        self, graph: Graph, arguments: Mapping[int, Arguments], has_column: Callable[[str], bool], trust: Trust
    ) -> None:
        self._graph = graph
        self._arguments = arguments
        self._has_column = has_column
        self._trust = trust
        self._scope: dict[str, _Facts | str] = {}
        """The columns that steps above have defined, and the targets of their aliases."""
        self._inputs: dict[str, _Facts] = {}
        self._bits = 0
        self._exposed = 0
        """The columns that doubtful code is given, and so may change for all who read them after it."""
        self._names: dict[int, frozenset[str]] = {}
        head = _Facts(trust.digest if trust.touches_all else "")
        self._cut_keys = {0: Key(head.key)}
        numbered = "rdfentry_ counts the entries that a skim leaves out." if graph.numbers_entries else None
        key = Key(_digest(trust.digest, *graph.default_columns))
        self._nodes = {0: _Node(key, head, needs_the_file=numbered)}

    def verdict(self) -> tuple[Reusable | None, list[str]]:
        self._walk()
        wanted = [step for step in self._graph.steps if step.wanted]
        results, notes = {}, []
        for step in wanted:
            node = self._report(step) if step.name == "Report" else self._nodes[step.id]
            if node.passing.doubt:
                notes.append(node.passing.doubt)
            elif not node.passing.columns & self._exposed:
                results[step.id] = node.key
        nodes = {step.id: self._nodes[step.id] for step in wanted}
        notes += [f"No skim is used: {node.needs_the_file}" for node in nodes.values() if node.needs_the_file]
        cuts = {id_: () if node.needs_the_file else node.cuts for id_, node in nodes.items()}
        # An action that hangs above a cut is no obstacle to it, if its own result is stored.
        beneath = {chain[:length] for chain in cuts.values() for length in range(len(chain))}
        hanging = {id_ for id_ in results if cuts[id_] in beneath and not nodes[id_].is_past_cuts}
        to_write = common_cuts([chain for id_, chain in cuts.items() if id_ not in hanging])
        if not results and not to_write:
            return None, notes
        return Reusable(results, frozenset(self._inputs), self._cut_keys, cuts, to_write, self._names), notes

    def _walk(self) -> None:
        """Depth first, so that one scope serves all branches."""
        children = defaultdict(list)
        for child in self._graph.steps:
            children[child.parent].append(child)
        stack: list[Step | dict[str, _Facts | str | None]] = [*reversed(children[0])]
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

    def _visit(self, step: Step) -> Mapping[str, _Facts | str]:
        """Gives the columns that it defines."""
        above = self._nodes[step.parent]
        args, kwargs = self._arguments[step.id]
        per_sample = above.key.per_sample or step.name == "DefinePerSample"
        node = replace(above, key=Key(_digest(above.key.digest, step.name, step.arguments.hex()), per_sample))
        if step.name.startswith(("Histo", "Profile")):  # a model's name and title are no columns
            args, kwargs = args["model" not in kwargs :], {key: kwargs[key] for key in kwargs.keys() - {"model"}}
        texts = [*_texts([*args, *kwargs.values()]), *self._graph.default_columns]
        dotted = [name for text in texts for name in _NAME.findall(text)]
        self._names[step.id] = frozenset([*texts, *(part for name in dotted for part in _prefixes(name))])

        defined: Mapping[str, _Facts | str] = {}
        if step.name in _TRANSFORMATIONS:
            node, defined = self._transformation(step, node)
        elif step.name == "Snapshot" or (step.name == "AsNumpy" and not self._lists_its_columns(step)):
            why = "Snapshot always writes." if step.name == "Snapshot" else "AsNumpy does not list its columns."
            node = replace(node, passing=node.passing.with_(_Facts(doubt=why)), needs_the_file=why)
        elif step.name == "Report":
            node = replace(node, needs_the_file="Report counts the entries that a skim leaves out.")
        else:
            read = [self._column(text) for text in texts if self._is_column(text)]
            node = replace(node, passing=reduce(_Facts.with_, read, node.passing))
        self._nodes[step.id] = node
        return defined

    def _transformation(self, step: Step, node: _Node) -> tuple[_Node, Mapping[str, _Facts | str]]:
        args, kwargs = self._arguments[step.id]
        code_at = 0 if step.name in ("Filter", *_ASKING) else 1
        if kwargs.keys() - {"name", "variationName"} or len(args) <= code_at or not isinstance(args[code_at], str):
            self._exposed = -1
            why = f"A {step.name} is not given as plain texts in their order."
            return replace(node, passing=node.passing.with_(_Facts(doubt=why)), needs_the_file=why), {}
        if step.name in _ASKING:
            node = replace(node, needs_the_file=f"{step.name} asks whether the file has a column.")
            column = self._column(args[0]) if args[0] in self._scope else self._new(_Facts())
            if step.name == "DefaultValueFor":
                return node, {args[0]: column}
            return replace(node, is_past_cuts=True), {}
        if step.name == "Alias":
            return node, {args[0]: self._resolved(args[1])}

        facts = self._expression(step.name, args[code_at])
        if step.name == "Filter":
            passing = node.passing.with_(facts)
            if node.is_past_cuts or passing.doubt or passing.is_varied or len(node.cuts) > _MAX_CUTS:
                return replace(node, passing=passing, is_past_cuts=True), {}
            self._cut_keys[step.id] = Key(passing.key, passing.per_sample)
            return replace(node, passing=passing, cuts=(*node.cuts, step.id)), {}
        if step.name == "Vary":
            varied = replace(facts, is_varied=True)
            return node, {name: self._column(name).with_(varied) for name in map(self._resolved, _texts(args[:1]))}
        if step.name == "DefinePerSample" and _WHICH_FILE.search(args[1]):
            node = replace(node, needs_the_file="DefinePerSample asks which file it is in.")
        return node, {args[0]: self._new(replace(facts, per_sample=facts.per_sample or step.name == "DefinePerSample"))}

    def _expression(self, call: str, code: str) -> _Facts:
        reading = read_expression(code, self._is_column, self._trust)
        own = _Facts(_digest(code, self._trust.digest if reading.calls_own_code else ""))
        facts = reduce(_Facts.with_, map(self._column, sorted(reading.columns)), own)
        if not reading.doubt:
            return facts
        self._exposed |= facts.columns
        shown = " ".join(code.split())
        shown = shown if len(shown) <= 60 else f"{shown[:59]}…"
        advice = _HOW_TO_VOUCH if reading.doubt.endswith("pure") else ""
        return replace(facts, doubt=f"What depends on {call}({shown!r}) is not reused: {reading.doubt}.{advice}")

    def _report(self, step: Step) -> _Node:
        """It counts the named filters of every branch."""
        nodes = [self._nodes[each.id] for each in self._graph.steps if each.name in _TRANSFORMATIONS]
        nodes.append(self._nodes[step.id])
        key = Key(_digest(*(node.key.digest for node in nodes)), any(node.key.per_sample for node in nodes))
        return _Node(key, reduce(_Facts.with_, (node.passing for node in nodes)))

    def _lists_its_columns(self, step: Step) -> bool:
        args, kwargs = self._arguments[step.id]
        return any(_texts([*args[:1], kwargs.get("columns")]))

    def _resolved(self, name: str) -> str:
        return target if isinstance(target := self._scope.get(name), str) else name

    def _is_column(self, name: str) -> bool:
        return name in self._scope or name in _PROVIDED or self._has_column(name)

    def _column(self, name: str) -> _Facts:
        name = self._resolved(name)
        if isinstance(defined := self._scope.get(name), _Facts):
            return defined
        if name in _PROVIDED:
            return _Facts(name)
        if name not in self._inputs:
            self._inputs[name] = self._new(_Facts(_digest("input", name)))
        return self._inputs[name]

    def _new(self, facts: _Facts) -> _Facts:
        self._bits += 1
        return replace(facts, columns=facts.columns | 1 << self._bits)


def common_cuts(chains: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    """Those that every chain has, outermost first."""
    return tuple(cut for cut in chains[0] if all(cut in chain for chain in chains)) if chains else ()


def _digest(*texts: str) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:32]


def _texts(values: Sequence[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            yield from _texts(value)


def _prefixes(dotted: str) -> Iterator[str]:
    parts = dotted.split(".")
    return (".".join(parts[:count]) for count in range(1, len(parts) + 1))
