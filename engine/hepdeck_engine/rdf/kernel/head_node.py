"""The head of a graph in the kernel: keeps its nodes, and says which of them a run needs."""

import pickle
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Protocol

import cloudpickle
import ROOT

from hepdeck_engine.expressions import Expression, code_in
from hepdeck_engine.rdf.distrdf import Operation
from hepdeck_engine.rdf.interpreter import cause
from hepdeck_engine.rdf.kernel.datasets import OpenedDataset
from hepdeck_engine.rdf.kernel.nodes import Node, free_discarded
from hepdeck_engine.rdf.kernel.planning import parse_ahead
from hepdeck_engine.tasks import Graph, Step
from hepdeck_model.errors import InputError

_AS_TEXT = "Give C++ as a string, and declare functions with ROOT.RDF.Distributed.DistributeCppCode."


class GraphComputer(Protocol):
    def compute(self, asked: list[Any]) -> int: ...


class HeadNode(Node):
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
        self.drawables_dict: dict[int, Any] | None = None
        """Set by LiveVisualize: callbacks, by the id of the action to draw."""

    def transform(self, parent: Any, operation: Any) -> Any:
        """Book a transformation on the schema frame of `parent`, which has Cling check it."""
        if expression := _expression(parent, operation):
            parse_ahead(expression)
        elif not _can_be_sent(code := code_in(operation.name, operation.args, operation.kwargs)):
            raise InputError(
                f"{operation.name} is given a {type(code).__name__}, which cannot be sent to workers. {_AS_TEXT}"
            )
        try:
            return getattr(parent.rdf_node, operation.name)(*operation.args, **operation.kwargs)
        except (TypeError, ROOT.std.exception) as error:
            call = f"{operation.name}({', '.join(map(repr, operation.args))})"
            raise InputError(f"{call} cannot be booked: {cause(error)}") from None

    def add(self, parent: Any, operation: Any) -> Any:
        try:
            # Pickled now, so that a list which the user changes afterwards does not change the graph.
            arguments = cloudpickle.dumps((operation.args, operation.kwargs))
        except (TypeError, OSError, pickle.PicklingError) as error:
            raise InputError(
                f"An argument of {operation.name} cannot be sent to workers ({error}). {_AS_TEXT}"
            ) from None
        self._last_id += 1
        node = Node(self.get_head, self._last_id, operation, parent)
        node.step = _step(node, arguments)
        node.failed = False
        self._nodes.append(node)
        return node

    def pending(self, asked: list[Any]) -> list[Any]:
        """Return the actions to run along with `asked`: every one that is booked, as in local RDataFrame.

        The actions of a failed run wait until one of them is asked for again. A traceback keeps them alive, and they
        would fail every later run of this dataframe.
        """
        self._nodes = deque(node for node in self._nodes if node.has_user_references)
        retry = any(node.failed for node in asked)
        return [node for node in self._nodes if _is_action(node) and node.value is None and (retry or not node.failed)]

    def graph(self, actions: list[Any]) -> Graph:
        ends = list(actions)
        if any(action.operation.name == "Report" and not self._is_filtered(action) for action in actions):
            # Such a report counts every named filter that a dataframe or a result keeps alive.
            ends += [node for node in self._with_ancestors(self._nodes) if node.step.is_named_filter]
        wanted = {action.node_id for action in actions}
        steps = tuple(replace(node.step, wanted=node.node_id in wanted) for node in self._with_ancestors(ends))
        texts = [step.arguments for step in steps] + [name.encode() for name in self.opened.default_columns]
        # Matches the alias tdfentry_ as well.
        numbers_entries = any(b"dfentry_" in text for text in texts)
        if numbers_entries and any(getattr(source, "entry_list", None) is not None for source in self.sources):
            raise InputError("rdfentry_ cannot be used with an entry list. Select the entries with Filter.")
        return Graph(steps, self.opened.is_ntuple, self.opened.default_columns, numbers_entries)

    def _is_filtered(self, action: Any) -> bool:
        return any(node.operation.name.startswith("Filter") for node in self._with_ancestors([action]))

    def _with_ancestors(self, ends: Iterable[Any]) -> list[Any]:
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
        self.frames.compute(self.pending([]))


def _can_be_sent(function: Any) -> bool:
    """ROOT crashes where it is asked to pickle an object whose class has no dictionary."""
    if function is None:
        return True
    name = getattr(type(function), "__cpp_name__", "")
    class_ = ROOT.TClass.GetClass(name, True, True) if name else None
    return bool(class_ and class_.HasDictionary())


def _expression(parent: Any, operation: Any) -> Expression | None:
    def type_of(column: str) -> str | None:
        # A per-sample expression sees no columns.
        is_column = operation.name != "DefinePerSample" and parent.rdf_node.HasColumn(column)
        return str(parent.rdf_node.GetColumnType(column)) if is_column else None

    code = code_in(operation.name, operation.args, operation.kwargs)
    return Expression.of(str(code), type_of) if isinstance(code, (str, ROOT.std.string, ROOT.TString)) else None


def _step(node: Any, arguments: bytes) -> Step:
    name, args, kwargs = node.operation.name, node.operation.args, node.operation.kwargs
    return Step(
        node.node_id,
        node.parent_id,
        name,
        arguments,
        expression=_expression(node.parent, node.operation),
        is_named_filter=name == "Filter" and bool(str(args[1] if len(args) > 1 else kwargs.get("name", ""))),
        default_sumw2=name.startswith(("Histo", "Profile")) and bool(ROOT.TH1.GetDefaultSumw2()),
    )


def _is_action(node: Any) -> bool:
    return not isinstance(node.operation, Operation.Transformation)
