"""Checks a call as it is booked, so that a mistake is raised where it is typed and the frame stays usable."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import ROOT

from hepdeck_engine.dataset import Dataset
from hepdeck_engine.expressions import Expression, code_in
from hepdeck_engine.kernel.declarations.renaming import without_suffixes
from hepdeck_engine.rdf.histograms import model_object
from hepdeck_engine.rdf.kernel.snapshot.call import snapshot_arguments
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion

# These actions' results have the type that their template is given. ROOT can send only results of some types.
_TYPED = ("Sum", "Min", "Max")
_SENT_TYPES = ("int", "unsigned int", "float", "double", "Long64_t", "ULong64_t")
_TEXT = re.compile(r"char\s*(const\s*)?\*|[sS]tring")


@dataclass(frozen=True)
class Call:
    name: str
    args: list[Any]
    kwargs: dict[str, Any]
    template: Any = None
    """What stands in square brackets, as in Sum["int"]."""

    @property
    def is_histogram(self) -> bool:
        return self.name.startswith(("Histo", "Profile"))

    def on(self, frame: Any) -> Any:
        if self.name == "VariationsFor":
            return ROOT.RDF.Experimental.VariationsFor(frame)
        method = getattr(frame, self.name)
        return (method if self.template is None else method[self.template])(*self.args, **self.kwargs)

    def with_arguments(self, by_place: Mapping[int | str, Any]) -> "Call":
        """Return the call with other values at these positions and keywords."""
        args = [by_place.get(place, value) for place, value in enumerate(self.args)]
        return replace(self, args=args, kwargs={key: by_place.get(key, value) for key, value in self.kwargs.items()})


def expression_of(frame: Any, call: Call) -> Expression | None:
    """Return the call's expression, if it has one as text. `frame` is the schema frame of its parent node."""

    def type_of(column: str) -> str | None:
        # A per-sample expression sees no columns.
        is_column = call.name != "DefinePerSample" and frame.HasColumn(column)
        return without_suffixes(str(frame.GetColumnType(column))) if is_column else None

    code = code_in(call.name, call.args, call.kwargs)
    return Expression.of(str(code), type_of) if isinstance(code, (str, ROOT.std.string, ROOT.TString)) else None


def has_model(call: Call) -> bool:
    return "model" in call.kwargs or (bool(call.args) and not isinstance(call.args[0], (str, ROOT.std.string)))


def with_plain_model(call: Call) -> Call:
    """Return the call with a model in place of a histogram that serves as one."""
    if call.is_histogram and has_model(call) and isinstance(_model(call), (ROOT.TH1, ROOT.THnBase)):
        return call.with_arguments({"model" if "model" in call.kwargs else 0: _model_object(call)})
    return call


def can_be_split(call: Call) -> bool:
    """Whether the results of one of ROOT's distributed actions over chunks merge into its result over the whole."""
    if call.name in _TYPED:
        has_initial_value = len(call.args) > 1 or "initValue" in call.kwargs
        return not has_initial_value and (call.template is None or _type_name(call.template) in _SENT_TYPES)
    if not call.is_histogram or call.name.startswith("HistoN"):
        return True
    if not has_model(call):
        return False
    # ROOT takes a missing range from the data, and each chunk would take another.
    model = _model_object(call)
    return not any(
        getattr(model, f"fBin{axis}Edges").empty() and getattr(model, f"f{axis}Low") >= getattr(model, f"f{axis}Up")
        for axis in "XYZ"[: int(call.name[-2])]
    )


def for_workers(frame: Any, dataset: Dataset, call: Call) -> Call:
    """Check an action, and return it as workers get it. `frame` is the schema frame of its parent node."""
    args, kwargs = call.args, call.kwargs
    if call.name == "Snapshot":
        args, kwargs = snapshot_arguments(dataset, args, kwargs), {}
        # ROOT ignores "#v", the size of v.
        columns = [] if isinstance(args[1], str) else [column.removeprefix("#") for column in args[1]]
    elif call.name == "AsNumpy":
        columns = [*args[:1], kwargs.get("columns") or []]
    else:
        columns = args[1:] if call.is_histogram and "model" not in kwargs else args
    check_columns(frame, call.name, column_names(columns))
    # Any other template only names the columns' types, which ROOT finds by itself.
    if call.name in _TYPED and call.template is not None:
        kwargs = {**kwargs, "template": _type_name(call.template)}
    named = filter(frame.HasColumn, column_names([*columns, *(kwargs[key] for key in kwargs if key != "model")]))
    # ROOT extends an axis for each new label, and must then merge the histograms itself.
    if call.is_histogram and any(_TEXT.search(str(frame.GetColumnType(each))) for each in named):
        kwargs = {**kwargs, "has_labels": True}
    return Call(call.name, args, kwargs)


def check_columns(frame: Any, action: str, columns: Iterable[str]) -> None:
    for column in columns:
        if not frame.HasColumn(column):
            raise InputError(
                f"{action}: there is no column {column!r}.{suggestion(column, map(str, frame.GetColumnNames()))}"
            )


def column_names(arguments: list[Any]) -> list[str]:
    lists = (list, tuple, ROOT.std.vector["std::string"])
    nested = [argument if isinstance(argument, lists) else [argument] for argument in arguments]
    return [str(name) for names in nested for name in names if isinstance(name, (str, ROOT.std.string)) and str(name)]


def _type_name(template: Any) -> str:
    return template.__name__ if template in (int, float) else str(template)


def _model(call: Call) -> Any:
    return call.kwargs["model"] if "model" in call.kwargs else call.args[0]


def _model_object(call: Call) -> Any:
    return model_object(call.name, _model(call))
