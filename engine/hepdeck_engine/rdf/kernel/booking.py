"""Checks an action as it is booked, so that a mistake is raised where it is typed and the frame stays usable."""

from typing import Any

import ROOT

from hepdeck_engine.dataset import Dataset
from hepdeck_engine.rdf.kernel.snapshot.call import snapshot_arguments
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion

REFUSED = {
    "Take": "Use AsNumpy([column]).",
    "Range": "Use Filter('rdfentry_ < n') at the top of the graph, or a local ROOT.RDataFrame.",
    "Display": "Use a local ROOT.RDataFrame on one file.",
}


def checked_arguments(frame: Any, dataset: Dataset, name: str, args: list[Any], kwargs: dict[str, Any]) -> list[Any]:
    """Check an action, and return the arguments that workers get. `frame` is the schema frame of its parent node."""
    if name == "Snapshot":
        args = snapshot_arguments(dataset, args, kwargs)
        # ROOT ignores "#v", the size of v.
        columns = [] if isinstance(args[1], str) else [column.removeprefix("#") for column in args[1]]
    elif name == "AsNumpy":
        columns = [*args[:1], kwargs.get("columns") or []]
    elif name.startswith(("Histo", "Profile")):
        _check_model(name, kwargs["model"] if "model" in kwargs else args[0])
        columns = args if "model" in kwargs else args[1:]
    else:
        if name == "Sum" and len(args) + len(kwargs) > 1:
            raise InputError("Sum with an initial value would add it once for each chunk. Add it to the result.")
        columns = args
    for column in _names(columns):
        if not frame.HasColumn(column):
            raise InputError(
                f"{name}: there is no column {column!r}.{suggestion(column, map(str, frame.GetColumnNames()))}"
            )
    return args


def _names(arguments: list[Any]) -> list[str]:
    lists = (list, tuple, ROOT.std.vector["std::string"])
    nested = [argument if isinstance(argument, lists) else [argument] for argument in arguments]
    return [str(name) for names in nested for name in names if isinstance(name, (str, ROOT.std.string)) and str(name)]


def _check_model(name: str, model: Any) -> None:
    """Raise if an axis has no range. ROOT would take one from the data, and each chunk would take another."""
    if name.startswith("HistoN"):
        return
    if isinstance(model, tuple):
        kind = name.replace("Histo", "TH").replace("Profile", "TProfile")
        model = getattr(ROOT.RDF, f"{kind}Model")(*model)
    for axis in "XYZ"[: int(name[-2])]:
        edges = getattr(model, f"fBin{axis}Edges", None)
        if edges is not None and edges.empty() and getattr(model, f"f{axis}Low") >= getattr(model, f"f{axis}Up"):
            raise InputError(f"{name}: the {axis.lower()} axis needs a range, with its lower edge below its upper one.")
