"""The results that the user holds: subclasses of ROOT's proxies, which behave as RResultPtr does."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from hepdeck_engine.rdf import partial_results
from hepdeck_engine.rdf.distrdf import Proxy, named_as_distrdf
from hepdeck_engine.rdf.kernel.booking import Call
from hepdeck_engine.rdf.kernel.one_piece.gathered_actions import GatheredAction
from hepdeck_model.errors import InputError

REFUSED = dict.fromkeys(
    ("OnPartialResult", "OnPartialResultSlot"),
    "Partial results are on the workers. A run shows its progress by itself, and "
    "ROOT.RDF.Distributed.LiveVisualize draws histograms as they fill.",
)


def _computed(node: Any) -> Any:
    if node.value is None:
        node.get_head().frames.compute([node])
    return node.value


def _of_the_value(name: str) -> property:
    return property(lambda result: getattr(result.GetValue(), name))


@named_as_distrdf
class Result(Proxy.ResultPtrProxy):  # type: ignore[misc]
    """A booked action. Asking anything of it runs the graph."""

    kOnce = 0
    # UHI looks for these in the class.
    axes, counts, kind, values, variances = map(_of_the_value, ("axes", "counts", "kind", "values", "variances"))

    def GetValue(self) -> Any:
        return _computed(self.proxied_node)

    def GetPtr(self) -> Any:
        return self.GetValue()

    GetSharedPtr = __deref__ = GetPtr

    def __iter__(self) -> Iterator[Any]:
        yield from self.GetValue()

    def __getitem__(self, index: Any) -> Any:
        return self.GetValue()[index]

    def __cast_cpp__(self) -> Any:
        value = self.GetValue()
        owner = getattr(value, "_hepdeck_owner", None)
        return owner if "RResultPtr" in type(owner).__name__ and self._is_taken else value

    @property
    def _is_taken(self) -> bool:
        """Whether the value is a column's values, which awkward's C++ takes as an RResultPtr."""
        return "vector" in type(self.GetValue()).__name__

    def _to_uhi_(self) -> dict[str, Any]:
        """ROOT 6.40 gives the values with their flow bins and the variances without, which hist refuses."""
        histogram = self.GetValue()
        described: dict[str, Any] = histogram._to_uhi_()
        storage = described["storage"]
        if "variances" in storage and np.shape(storage["variances"]) != np.shape(storage["values"]):
            errors = np.array([histogram.GetBinError(cell) for cell in range(histogram.GetNcells())])
            storage["variances"] = errors.reshape(np.shape(storage["values"]), order="F") ** 2
        return described

    def IsReady(self) -> bool:
        return self.proxied_node.value is not None

    def __dir__(self) -> list[str]:
        return ["GetValue", "GetPtr", "GetSharedPtr", "IsReady", *(dir(self.GetValue()) if self.IsReady() else ())]

    def __getattr__(self, name: str) -> Any:
        if name in REFUSED:
            return partial(_refuse, name)
        # IPython looks for such methods, and must not start a run by it.
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.GetValue(), name)

    def create_variations(self) -> "Variations":
        node = self.proxied_node
        if node.operation.name in ("AsNumpy", "Report", "Snapshot", "Display"):
            raise InputError(f"{node.operation.name} has no variations.")
        return Variations(node.get_head().add(node, Call("VariationsFor", [], {})))


def _refuse(name: str, *_: object) -> None:
    raise InputError(f"{name} cannot be used on a cluster. {REFUSED[name]}")


@named_as_distrdf
class GatheredResult(Result):
    """An action that the kernel carries out. Its node's value is the columns that it needs."""

    def __init__(self, node: Any, action: GatheredAction) -> None:
        super().__init__(node)
        self._action = action

    def GetValue(self) -> Any:
        value = _computed(self.proxied_node)
        # A dataframe that has moved to the kernel gives the action's own value.
        value = self._action.value(value) if isinstance(value, list) else value
        if note := self.proxied_node.on_gathered:
            self.proxied_node.on_gathered = None
            note(value)
        return value

    def create_variations(self) -> "Variations":
        raise InputError("An action that runs in one piece has no variations. Give a histogram a range for each axis.")


@named_as_distrdf
class Variations(Proxy.ResultMapProxy):  # type: ignore[misc]
    def GetKeys(self) -> list[str]:
        variations = _computed(self.proxied_node)
        return list(variations) if isinstance(variations, Mapping) else [str(key) for key in variations.GetKeys()]

    def __getitem__(self, key: str) -> Any:
        if key not in (keys := self.GetKeys()):
            raise KeyError(f"There is no variation {key!r}, only {keys}.")
        variations = self.proxied_node.value
        if isinstance(variations, Mapping):
            return variations[key]
        return partial_results.held_in(variations, variations.GetVariation(key))
