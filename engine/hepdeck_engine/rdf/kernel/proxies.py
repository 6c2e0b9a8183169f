"""The dataframes and results that the user holds: subclasses of ROOT's proxies."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import ROOT

from hepdeck_engine.dataset import File
from hepdeck_engine.rdf import partial_results
from hepdeck_engine.rdf.distrdf import OPERATIONS, Operation, Proxy, named_as_distrdf
from hepdeck_engine.rdf.kernel import booking, gathered_actions
from hepdeck_engine.rdf.kernel.booking import Call
from hepdeck_engine.tasks import TRANSFORMATIONS
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion

_SCHEMA_METHODS = (
    "GetColumnNames",
    "GetColumnType",
    "GetDefinedColumnNames",
    "GetFilterNames",
    "GetVariations",
    "HasColumn",
)
_BOOKED = OPERATIONS.union(gathered_actions.COLUMN_POSITIONS) - {"VariationsFor"}


def _computed(node: Any) -> Any:
    if node.value is None:
        node.get_head().frames.compute([node])
    return node.value


class _Method:
    """A dataframe's method, which may be given template arguments in square brackets."""

    def __init__(self, frame: "Frame", name: str, template: Any = None) -> None:
        self._frame = frame
        self._name = name
        self._template = template

    def __getitem__(self, template: Any) -> "_Method":
        return _Method(self._frame, self._name, template)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _book(self._frame.proxied_node, Call(self._name, list(args), kwargs, self._template))


class Frame(Proxy.NodeProxy):  # type: ignore[misc]
    """An RDataFrame, or a node of its graph."""

    def __dir__(self) -> list[str]:
        return [*_BOOKED, *_SCHEMA_METHODS, "GetNFiles", "GetNRuns"]

    def __getattr__(self, name: str) -> Any:
        if name in _BOOKED:
            return _Method(self, name)
        if name in _SCHEMA_METHODS:
            return getattr(self.proxied_node.rdf_node, name)
        advice = f" {booking.REFUSED[name]}" if name in booking.REFUSED else suggestion(name, dir(self))
        raise AttributeError(f"A dataframe on a cluster has no {name!r}.{advice}")

    def GetNFiles(self) -> int:
        return sum(isinstance(source, File) for source in self.proxied_node.get_head().sources)

    def GetNRuns(self) -> int:
        return int(self.proxied_node.get_head().runs)


def _book(parent: Any, call: Call) -> Any:
    head = parent.get_head()
    if call.name in TRANSFORMATIONS:
        operation = _operation(Operation.Transformation, call)
        schema_frame = head.transform(parent, operation)
        node = head.add(parent, operation)
        node.rdf_node = schema_frame
        return Frame(node)

    call = booking.with_plain_model(call)
    if call.name in gathered_actions.COLUMN_POSITIONS or not booking.can_be_split(call):
        action = gathered_actions.GatheredAction(parent.rdf_node, call)
        taking = _operation(Operation.Action, Call("Take", [action.columns, action.types], {}))
        result: Result = GatheredResult(head.add(parent, taking), action)
        return _at_once(result) if call.name in gathered_actions.INSTANT else result

    call = booking.for_workers(parent.rdf_node, head.opened.dataset, call)
    result = Result(head.add(parent, _operation(Operation.Action, call)))
    if call.name == "Snapshot" and not call.args[2].fLazy:
        _at_once(result)
    return result.GetValue() if call.name == "AsNumpy" and not call.kwargs.get("lazy", False) else result


def _operation(kind: Any, call: Call) -> Any:
    operation = kind(call.name, *call.args)
    operation.kwargs = call.kwargs  # the constructor has a keyword `name` of its own
    return operation


def _at_once(result: "Result") -> Any:
    try:
        return result.GetValue()
    finally:
        # A traceback keeps a failed action alive, and a later run must not carry it out unasked.
        result.proxied_node.has_user_references = False


@named_as_distrdf
class Result(Proxy.ResultPtrProxy):  # type: ignore[misc]
    """A booked action. Asking anything of it runs the graph."""

    def GetValue(self) -> Any:
        return _computed(self.proxied_node)

    def GetPtr(self) -> Any:
        return self.GetValue()

    def __iter__(self) -> Iterator[Any]:
        yield from self.GetValue()

    def IsReady(self) -> bool:
        return self.proxied_node.value is not None

    def __dir__(self) -> list[str]:
        return ["GetValue", "GetPtr", "IsReady", *(dir(self.GetValue()) if self.IsReady() else ())]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # IPython looks for such methods, and must not start a run by it
            raise AttributeError(name)
        return getattr(self.GetValue(), name)

    def create_variations(self) -> "Variations":
        node = self.proxied_node
        if node.operation.name in ("AsNumpy", "Report", "Snapshot"):
            raise InputError(f"{node.operation.name} has no variations.")
        return Variations(node.get_head().add(node, Operation.create_op("VariationsFor")))


@named_as_distrdf
class GatheredResult(Result):
    """An action that the kernel carries out. Its node's value is the columns that it needs."""

    def __init__(self, node: Any, action: gathered_actions.GatheredAction) -> None:
        super().__init__(node)
        self._action = action

    def GetValue(self) -> Any:
        return self._action.value(partial(_computed, self.proxied_node))

    def create_variations(self) -> "Variations":
        raise InputError("An action that runs in one piece has no variations. Give a histogram a range for each axis.")


@named_as_distrdf
class Variations(Proxy.ResultMapProxy):  # type: ignore[misc]
    def GetKeys(self) -> list[str]:
        return [str(key) for key in _computed(self.proxied_node).GetKeys()]

    def __getitem__(self, key: str) -> Any:
        if key not in (keys := self.GetKeys()):
            raise KeyError(f"There is no variation {key!r}, only {keys}.")
        variations = self.proxied_node.value
        return partial_results.held_in(variations, variations.GetVariation(key))


def _run_graphs(original: Any, handles: Any) -> Any:
    """Replaces RunGraphs. ROOT's own runs each graph in a thread, swallows their errors, and cannot be interrupted."""
    handles = list(handles)
    ours = [handle.proxied_node for handle in handles if isinstance(handle, (Result, Variations))]
    others = [handle for handle in handles if not isinstance(handle, (Result, Variations))]
    ran = original(others) if others or not ours else 0
    for frames in dict.fromkeys(node.get_head().frames for node in ours):
        ran += frames.compute([node for node in ours if node.get_head().frames is frames])
    return ran


ROOT.RDF.RunGraphs = partial(_run_graphs, ROOT.RDF.RunGraphs)
ROOT.RDF.Distributed.RunGraphs = partial(_run_graphs, ROOT.RDF.Distributed.RunGraphs)
