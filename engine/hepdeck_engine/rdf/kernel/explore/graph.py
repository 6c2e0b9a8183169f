"""The steps that lead to the user's histograms, as they were booked."""

import pickle
from collections.abc import Iterator, Mapping, ValuesView
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, cast

import numpy as np
import ROOT

from hepdeck_engine.dataset import File
from hepdeck_engine.kernel.step_arguments import named
from hepdeck_engine.loop.plan import Axis
from hepdeck_engine.rdf.histograms import model_object
from hepdeck_engine.rdf.kernel.booking import Call, has_model
from hepdeck_engine.rdf.kernel.frames import Frames
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_engine.rdf.kernel.results import GatheredResult, Result, Variations
from hepdeck_model.errors import InputError
from hepdeck_model.text.urls import redact

_MOST_TARGETS = 50
_MOST_BINS = 5000


@dataclass(frozen=True, eq=False)
class Step:
    """A transformation. Equal calls below one parent are one step."""

    node: Any
    call: Call

    @property
    def code(self) -> str | None:
        """The expression of a filter or a definition."""
        has_code = self.call.name in ("Filter", "Define", "Redefine") and self.node.step.expression
        return self.node.step.expression.code if has_code else None

    @property
    def is_filter(self) -> bool:
        return self.call.name.startswith("Filter")

    @property
    def name(self) -> str:
        """The filter's name, or the column that the step gives a value."""
        given = (self.call.args, self.call.kwargs)
        if self.is_filter:
            return str(named(given, "expression", "name").get("name", ""))
        return "" if self.call.name in ("Vary", "Range", "Apply") else str(next(iter(named(given, "name").values())))


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    axis: Axis

    @property
    def arguments(self) -> tuple[Any, ...]:
        axis = self.axis
        return self.name, self.title, axis.bins, *([np.array(axis.edges)] if axis.edges else [axis.low, axis.up])

    @property
    def edges(self) -> list[float]:
        return list(self.axis.edges or np.linspace(self.axis.low, self.axis.up, self.axis.bins + 1).tolist())


@dataclass(frozen=True)
class Target:
    """A histogram, or for a cut flow alone a dataframe."""

    name: str
    sample: str
    """The name of its dataset, if there are several."""
    head: HeadNode
    steps: tuple[Step, ...]
    weight: str | None = None
    model: Model | None = None
    column: str = ""
    is_varied: bool = False

    def schema_after(self, count: int) -> Any:
        """Return the schema frame below the first `count` steps."""
        return self.steps[count - 1].node.rdf_node if count else self.head.rdf_node


def frames_of(head: HeadNode) -> Frames:
    return cast("Frames", head.frames)


def targets_of(given: object, *, takes_frames: bool = False) -> list[Target]:
    """`given` is a histogram, or lists and dicts of them."""
    items = list(_flattened(given, (), has_key=False))
    if not 0 < len(items) <= _MOST_TARGETS:
        raise InputError(f"Give 1 to {_MOST_TARGETS} histograms, not {len(items)}.")
    steps: dict[object, Step] = {}
    samples: dict[HeadNode, str] = {}
    targets: list[Target] = []
    for keys, has_key, item in items:
        end, target = _end_and_target(item, takes_frames=takes_frames)
        head = next((each for each in samples if _has_same_data(each, target.head)), target.head)
        if head not in samples:
            samples[head] = _unused(keys[0] if keys else _first_file(head), list(samples.values()))
        chain: list[Step] = []
        for node in target.head.with_ancestors([end]):
            call = _call_of(node)
            chain.append(steps.setdefault((chain[-1] if chain else head, repr(call)), Step(node, call)))
        name = ": ".join(keys if has_key else [*keys, target.name])
        targets.append(
            replace(target, name=_unused(name, [each.name for each in targets]), head=head, steps=tuple(chain))
        )
    if len(clusters := {frames_of(head).cluster for head in samples}) > 1:
        raise InputError(f"The histograms must be on one cluster, not on {' and '.join(sorted(clusters))}.")
    return [replace(each, sample=samples[each.head] if len(samples) > 1 else "") for each in targets]


def _flattened(
    given: object, keys: tuple[str, ...], *, has_key: bool
) -> Iterator[tuple[tuple[str, ...], bool, object]]:
    """Yield each item with the keys that lead to it, and whether the last of them is its own."""
    if isinstance(given, Mapping):
        for key, value in given.items():
            yield from _flattened(value, (*keys, str(key)), has_key=True)
    elif isinstance(given, list | tuple | ValuesView):
        for value in given:
            yield from _flattened(value, keys, has_key=False)
    else:
        yield keys, has_key, given


def _end_and_target(item: object, *, takes_frames: bool) -> tuple[Any, Target]:
    """Return the last transformation's node, and the target without its steps."""
    fields: dict[str, Any]
    if isinstance(item, Frame) and takes_frames:
        end, fields = item._node, {"name": "dataframe"}
    elif isinstance(item, GatheredResult):
        raise InputError("Only a Histo1D whose model has a range can be used. Give it one.")
    elif isinstance(item, Result | Variations):
        is_varied = isinstance(item, Variations)
        action = item.proxied_node.parent if is_varied else item.proxied_node
        end, fields = action.parent, {**_histogram_fields(_call_of(action)), "is_varied": is_varied}
    else:
        what = "a dataframe" if isinstance(item, Frame) else f"a {type(item).__name__}"
        raise InputError(f"Give what Histo1D returns on a cluster's dataframe, without GetValue(). This is {what}.")
    if end.get_head().opened.tree is not None:
        raise InputError("A tree with an entry list cannot be used. Select the entries with Filter.")
    return end, Target(sample="", head=end.get_head(), steps=(), **fields)


def _histogram_fields(call: Call) -> dict[str, Any]:
    if call.name != "Histo1D" or not has_model(call) or call.kwargs.get("has_labels"):
        raise InputError(f"Only a Histo1D of numbers whose model has a range can be used, and not this {call.name}.")
    given = named((call.args, call.kwargs), *(["model"] if "model" not in call.kwargs else []), "vName", "wName")
    model = model_object(call.name, given["model"])
    edges = tuple(model.fBinXEdges)
    axis = Axis(model.fNbinsX, *((edges[0], edges[-1]) if edges else (model.fXLow, model.fXUp)), edges)
    name = str(model.fName)
    if not given.get("vName"):
        raise InputError(f"Name the column of the histogram {name!r} in its Histo1D.")
    if not (0 < axis.bins <= _MOST_BINS and np.isfinite(axis.up - axis.low) and axis.low < axis.up):
        raise InputError(f"The histogram {name!r} must have 1 to {_MOST_BINS:,} bins, in a finite range.")
    column, weight = given["vName"], given.get("wName") or None
    return {"name": name or column, "model": Model(name, str(model.fTitle), axis), "column": column, "weight": weight}


def _call_of(node: Any) -> Call:
    """Return the call with the arguments that it had when it was booked, as plain Python values."""
    if isinstance(replayed := getattr(node.replay, "__self__", None), Call) and replayed.name == "Range":
        return replayed  # workers may get it as a filter
    args, kwargs = (
        pickle.loads(node.step.arguments) if node.step.arguments else (node.operation.args, node.operation.kwargs)
    )
    return Call(node.step.name, list(map(_plain, args)), {key: _plain(value) for key, value in kwargs.items()})


def _plain(value: Any) -> Any:
    if isinstance(value, (str, ROOT.std.string, ROOT.TString)):
        return str(value)
    return list(map(_plain, value)) if isinstance(value, (list, tuple, ROOT.std.vector["std::string"])) else value


def _has_same_data(one: HeadNode, other: HeadNode) -> bool:
    return one is other or (
        frames_of(one).cluster == frames_of(other).cluster
        and one.opened.dataset == other.opened.dataset
        and one.opened.default_columns == other.opened.default_columns
        and _given_paths(one) == _given_paths(other)
    )


def _given_paths(head: HeadNode) -> list[str | None]:
    return [source.given for source in head.sources if isinstance(source, File)]


def _first_file(head: HeadNode) -> str:
    if not isinstance(first := head.sources[0], File):
        return f"{first.entries:,} entries"
    return first.sample.name if first.sample and first.sample.name else PurePosixPath(redact(first.url)).stem


def _unused(name: str, used: list[str]) -> str:
    candidates = (name, *(f"{name} ({number})" for number in range(2, len(used) + 2)))
    return next(each for each in candidates if each not in used)
