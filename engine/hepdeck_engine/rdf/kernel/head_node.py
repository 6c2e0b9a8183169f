"""The head of a graph in the kernel: keeps its nodes, and says which of them a run needs."""

import pickle
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Protocol

import cloudpickle
import cppyy.types
import ROOT

from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.declarations.renaming import without_suffixes
from hepdeck_engine.rdf.distrdf import BaseBackend, Operation
from hepdeck_engine.rdf.interpreter import cause, support
from hepdeck_engine.rdf.kernel.booking import Call, expression_of
from hepdeck_engine.rdf.kernel.inputs.datasets import OpenedDataset
from hepdeck_engine.rdf.kernel.nodes import Node, free_discarded
from hepdeck_engine.rdf.kernel.planning import parse_ahead
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_engine.tasks import TRANSFORMATIONS, Graph, Step
from hepdeck_model.errors import InputError

_INPUT_LINE = re.compile(r"(?m)^input_line_\d+:\d+:\d+: ")


class GraphComputer(Protocol):
    def compute(self, asked: list[Any]) -> int: ...

    def reading(self) -> AbstractContextManager[object]: ...


class HeadNode(Node):
    # Scripts for ROOT's Dask backend upload their files through this.
    backend = SimpleNamespace(distribute_unique_paths=BaseBackend.register_files)

    def __init__(self, frames: GraphComputer, opened: OpenedDataset) -> None:
        free_discarded()
        super().__init__(lambda: self)
        self.frames = frames
        self.opened = opened
        self.sources = opened.dataset.sources
        self.rdf_node = opened.schema_frame
        self._nodes: deque[Any] = deque()
        self._last_id = 0
        self.runs = 0
        self.files_read: dict[str, object] = {}
        """The identity of each file that the latest run on the cluster has read, by its redacted URL."""
        self.may_stay_local = False
        """Whether the dataframe was written for local RDataFrame, and so runs here if workers cannot see its files."""
        self.drawables_dict: dict[int, Any] | None = None
        """Set by LiveVisualize: callbacks, by the id of the action to draw."""

    def transform(self, parent: Any, call: Call) -> Any:
        """Book a transformation, also on the schema frame of `parent`, which has Cling check it."""
        KERNEL_CODE.refresh(by_content=False)
        if expression := expression_of(parent.rdf_node, call):
            if expression.lacks_own_return:  # once booked, it would also fail this process's next local run
                raise InputError(
                    f"{call.name}({expression.shown!r}) gives no value. An expression with the word `return` anywhere "
                    "in it, as in a lambda, needs a `return` of its own."
                )
            parse_ahead(expression)
        schema_frame = checked(call, lambda: call.on(parent.rdf_node))
        node = self.add(parent, call, expression=expression)
        node.rdf_node = schema_frame
        if call.name in ("Define", "Redefine", "DefinePerSample"):
            type_ = schema_frame.GetColumnType(call.args[0] if call.args else call.kwargs["name"])
            node.step = replace(node.step, column_type=without_suffixes(str(type_)))
        return node

    def add(self, parent: Any, call: Call, *, expression: Expression | None = None, in_kernel: bool = False) -> Any:
        """Add a node for the call. With `in_kernel`, or below such a node, its arguments need not travel."""
        call = replace(call, args=[list(each) if isinstance(each, list) else each for each in call.args])
        in_kernel = in_kernel or parent.in_kernel
        kind = Operation.Transformation if call.name in TRANSFORMATIONS else Operation.Action
        operation = kind(call.name, *call.args)
        operation.kwargs = call.kwargs  # the constructor has a keyword `name` of its own
        arguments = b"" if in_kernel else _pickled(call)
        self._last_id += 1
        node = Node(self.get_head, self._last_id, operation, parent)
        node.step = _step(node, call, arguments, expression)
        node.in_kernel, node.span, node.replay, node.rdf_node = in_kernel, parent.span, call.on, parent.rdf_node
        self._nodes.append(node)
        return node

    def alive(self) -> list[Any]:
        """Return the nodes that a dataframe or a result keeps alive, in the order of booking."""
        self._nodes = deque(node for node in self._nodes if node.has_user_references)
        return self.with_ancestors(self._nodes)

    def needs_kernel(self, action: Any) -> bool:
        return self.in_kernel or action.in_kernel or any(node.in_kernel for node in self._counted_filters([action]))

    def pending(self, asked: list[Any], *, in_kernel: bool) -> list[Any]:
        """Return the actions to run along with `asked`: every one that is booked, as in local RDataFrame.

        The actions of a failed run wait until one of them is asked for again. A traceback keeps them alive, and they
        would fail every later run of this dataframe.
        """
        self._nodes = deque(node for node in self._nodes if node.has_user_references)
        retry = any(node.failed for node in asked)
        waiting = (node for node in self._nodes if _is_action(node) and node.value is None and not node.collect)
        return [node for node in waiting if (retry or not node.failed) and self.needs_kernel(node) == in_kernel]

    def needed_by(self, actions: list[Any]) -> list[Any]:
        return self.with_ancestors([*actions, *self._counted_filters(actions)])

    def graph(self, actions: list[Any]) -> Graph:
        wanted = {action.node_id for action in actions}
        steps = tuple(replace(node.step, wanted=node.node_id in wanted) for node in self.needed_by(actions))
        texts = [step.arguments for step in steps] + [name.encode() for name in self.opened.default_columns]
        # Matches the alias tdfentry_ as well.
        numbers_entries = any(b"dfentry_" in text for text in texts)
        if numbers_entries and self.opened.tree is not None:
            raise InputError("rdfentry_ cannot be used with an entry list. Select the entries with Filter.")
        return Graph(steps, self.opened.is_ntuple, self.opened.default_columns, numbers_entries)

    def span_for(self, actions: list[Any]) -> tuple[int, int] | None:
        """Return the start and stop of the entries that can reach the actions, or None if all can."""
        spans = [node.span for node in (*actions, *self._counted_filters(actions))]
        return (min(start for start, _ in spans), max(stop for _, stop in spans)) if all(spans) else None

    def _counted_filters(self, actions: list[Any]) -> list[Any]:
        """A Report without a filter above it counts every named filter that is alive."""
        if any(action.operation.name == "Report" and not self._is_filtered(action) for action in actions):
            return [node for node in self.alive() if node.step.is_named_filter]
        return []

    def _is_filtered(self, action: Any) -> bool:
        return any(node.operation.name.startswith(("Filter", "Range")) for node in self.with_ancestors([action]))

    def with_ancestors(self, ends: Iterable[Any]) -> list[Any]:
        """Return the nodes and their ancestors, in the order of booking."""
        found = {}
        for end in ends:
            node = end
            while node is not self and node.node_id not in found:
                found[node.node_id] = node
                node = node.parent
        return [node for _, node in sorted(found.items())]

    def execute_graph(self) -> None:
        """Run the graph. ROOT's own RunGraphs calls this, if the user took a reference before hepdeck replaced it."""
        self.frames.compute(self.pending([], in_kernel=False))


def checked(call: Call, book: Callable[[], Any]) -> Any:
    """Return what `book` does, or raise an error that has each of the compiler's complaints once."""
    support().Diagnostics.Begin()
    try:
        booked = book()
    except (TypeError, ROOT.std.exception) as error:
        # PyROOT compiles the expression again for each overload that it tries.
        complaints = dict.fromkeys(_INPUT_LINE.split(without_suffixes(str(support().Diagnostics.End()))))
        shown = f"{call.name}({', '.join(map(repr, call.args))})"
        raise InputError(
            f"{shown} cannot be booked: {cause(error)}\n{''.join(_distinct(complaints))}".strip()
        ) from None
    except BaseException:
        support().Diagnostics.End()
        raise
    print(support().Diagnostics.End(), end="", file=sys.stderr)
    return booked


def _distinct(complaints: Iterable[str]) -> Iterable[str]:
    return {each.partition("\n")[0]: each for each in complaints}.values()


def _pickled(call: Call) -> bytes:
    """Pickled now, so that an argument which the user changes afterwards does not change the graph."""
    try:
        for argument in (*call.args, *call.kwargs.values()) if call.name == "DefaultValueFor" else ():
            _check_dictionary(argument)
        return bytes(cloudpickle.dumps((call.args, call.kwargs)))
    except (TypeError, OSError, pickle.PicklingError) as error:
        raise InputError(f"An argument of {call.name} cannot be sent to workers: {error}.") from None


def _check_dictionary(argument: Any) -> None:
    """ROOT crashes where it is asked to pickle an object whose class has no dictionary."""
    if isinstance(argument, cppyy.types.Instance):
        name = type(argument).__cpp_name__
        class_ = ROOT.TClass.GetClass(name, True, True)
        if not (class_ and class_.HasDictionary()):
            raise TypeError(f"ROOT cannot store a {name}")


def _step(node: Any, call: Call, arguments: bytes, expression: Expression | None) -> Step:
    name, args, kwargs = call.name, call.args, call.kwargs
    is_named = name == "Filter" and bool(str(args[1] if len(args) > 1 else kwargs.get("name", "")))
    return Step(
        node.node_id,
        node.parent_id,
        name,
        arguments,
        expression=expression,
        is_named_filter=is_named or name == "Apply",
        default_sumw2=name.startswith(("Histo", "Profile")) and bool(ROOT.TH1.GetDefaultSumw2()),
    )


def _is_action(node: Any) -> bool:
    return not isinstance(node.operation, Operation.Transformation)
