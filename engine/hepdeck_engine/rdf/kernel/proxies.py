"""The dataframes and results that the user holds: subclasses of ROOT's proxies."""

from functools import partial
from typing import Any

import ROOT

from hepdeck_engine.rdf import partial_results
from hepdeck_engine.rdf.distrdf import OPERATIONS, Operation, Proxy, named_as_distrdf
from hepdeck_engine.rdf.kernel import booking
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion

_SCHEMA_METHODS = ("GetColumnNames", "GetColumnType", "GetDefinedColumnNames", "GetVariations", "HasColumn")


def _computed(node: Any) -> Any:
    if node.value is None:
        node.get_head().frames.compute([node])
    return node.value


class Frame(Proxy.NodeProxy):  # type: ignore[misc]
    """An RDataFrame, or a node of its graph."""

    def __dir__(self) -> list[str]:
        return [*OPERATIONS, *_SCHEMA_METHODS]

    def __getattr__(self, name: str) -> Any:
        if name in OPERATIONS and name != "VariationsFor":
            return partial(self._book, name)
        if name in _SCHEMA_METHODS:
            return getattr(self.proxied_node.rdf_node, name)
        advice = f" {booking.REFUSED[name]}" if name in booking.REFUSED else suggestion(name, dir(self))
        raise AttributeError(f"A dataframe on a cluster has no {name!r}.{advice}")

    def _book(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        parent = self.proxied_node
        head = parent.get_head()
        try:
            # The operation's constructor has a `name` of its own.
            operation = OPERATIONS[name](name, *args, **{key: kwargs[key] for key in kwargs if key != "name"})
            operation.kwargs = kwargs
        except (ValueError, IndexError):
            raise InputError(
                f"{name} needs a model, so that every chunk has the same bins: Histo1D(('h', '', 100, 0, 10), 'x')."
            ) from None
        if isinstance(operation, Operation.Transformation):
            schema_frame = head.transform(parent, operation)
            node = head.add(parent, operation)
            node.rdf_node = schema_frame
            return Frame(node)

        operation.args = booking.checked_arguments(parent.rdf_node, head.opened.dataset, name, operation.args, kwargs)
        if name == "Snapshot":
            operation.kwargs = {}
        result = Result(head.add(parent, operation))
        if name == "Snapshot" and not operation.args[2].fLazy:
            try:
                result.GetValue()
            finally:
                # A traceback keeps a failed Snapshot alive, and a later run must not write its file unasked.
                result.proxied_node.has_user_references = False
        return result.GetValue() if name == "AsNumpy" and not kwargs.get("lazy", False) else result


@named_as_distrdf
class Result(Proxy.ResultPtrProxy):  # type: ignore[misc]
    """A booked action. Asking anything of it runs the graph."""

    def GetValue(self) -> Any:
        return _computed(self.proxied_node)

    def IsReady(self) -> bool:
        return self.proxied_node.value is not None

    def __dir__(self) -> list[str]:
        return ["GetValue", "IsReady", *(dir(self.GetValue()) if self.IsReady() else ())]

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
