"""The head of a graph in the kernel: keeps its nodes, and says which of them a run needs."""

import pickle
from collections import deque
from typing import Any, Protocol

import cloudpickle
import ROOT

from hepdeck_engine.rdf.datasets import Opened
from hepdeck_engine.rdf.interpreter import cause
from hepdeck_engine.rdf.nodes import Node, free_discarded
from hepdeck_engine.rdf.stock import Operation
from hepdeck_engine.tasks import Graph, Step
from hepdeck_model.errors import InputError


class Computer(Protocol):
    def compute(self, asked: list[Any]) -> int: ...


class Head(Node):
    def __init__(self, frames: Computer, opened: Opened) -> None:
        free_discarded()
        super().__init__(lambda: self)
        self.frames = frames
        self.opened = opened
        self.sources = opened.dataset.sources
        self.rdf_node = opened.frame
        self._nodes: deque[Any] = deque()
        self._last_id = 0
        self.drawables_dict: dict[int, Any] | None = None
        """Set by LiveVisualize: callbacks, by the id of the action to draw."""

    def transform(self, parent: Any, operation: Any) -> Any:
        """Book a transformation on the local twin of `parent`, which has Cling check it."""
        try:
            return getattr(parent.rdf_node, operation.name)(*operation.args, **operation.kwargs)
        except (TypeError, ROOT.std.exception) as error:
            call = f"{operation.name}({', '.join(map(repr, operation.args))})"
            raise InputError(f"{call} cannot be booked: {cause(error)}") from None

    def add(self, parent: Any, operation: Any) -> Any:
        try:
            # Now, so that a list which the user changes afterwards does not change the graph.
            arguments = cloudpickle.dumps((operation.args, operation.kwargs))
        except (TypeError, OSError, pickle.PicklingError) as error:
            raise InputError(
                f"An argument of {operation.name} cannot be sent to workers ({error}). "
                "Give C++ as a string, and declare functions with ROOT.RDF.Distributed.DistributeCppCode."
            ) from None
        self._last_id += 1
        node = Node(self.get_head, self._last_id, operation, parent)
        node.arguments = arguments
        node.failed = False
        self._nodes.append(node)
        return node

    def pending(self, asked: list[Any]) -> list[Any]:
        """The actions to run for the sake of `asked`: every one that is booked, as in local RDataFrame.

        Those of a failed run wait until one of them is asked for again. A traceback keeps them alive, and they
        would fail every later run of this dataframe.
        """
        self._nodes = deque(node for node in self._nodes if node.has_user_references and node.value is None)
        retry = any(node.failed for node in asked)
        return [node for node in self._nodes if _is_action(node) and (retry or not node.failed)]

    def graph(self, actions: list[Any]) -> Graph:
        ends = list(actions)
        if any(action.operation.name == "Report" for action in actions):
            # It counts the named filters on other branches too.
            ends += [node for node in self._nodes if not _is_action(node)]
        needed = {}
        for end in ends:
            node = end
            while node is not self and node.node_id not in needed:
                needed[node.node_id] = node
                node = node.parent
        wanted = {action.node_id for action in actions}
        steps = tuple(
            Step(id_, node.parent_id, node.operation.name, node.arguments, wanted=id_ in wanted)
            for id_, node in sorted(needed.items())
        )
        texts = [step.arguments for step in steps] + [name.encode() for name in self.opened.default_columns]
        # Matches the alias tdfentry_ as well.
        numbers_entries = any(b"dfentry_" in text for text in texts)
        if numbers_entries and any(getattr(source, "entry_list", None) is not None for source in self.sources):
            raise InputError("rdfentry_ cannot be used with an entry list. Select the entries with Filter.")
        return Graph(steps, self.opened.is_ntuple, self.opened.default_columns, numbers_entries)

    def execute_graph(self) -> None:
        """What ROOT's own RunGraphs calls, where the user took a reference to it before hepdeck replaced it."""
        self.frames.compute(self.pending([]))


def _is_action(node: Any) -> bool:
    return not isinstance(node.operation, Operation.Transformation)
