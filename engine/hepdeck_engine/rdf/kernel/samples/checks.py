"""Refuses the dataframes whose histograms no sum of weights would normalise rightly."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from hepdeck_engine.dataset import File
from hepdeck_engine.expressions import Expression
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_model.errors import InputError
from hepdeck_model.text.urls import redact


def steps_above(frame: Frame) -> list[Any]:
    """Return the dataframe's node and its ancestors, in the order of booking."""
    return list(frame._headnode.with_ancestors([frame._node]))


def check_frame(frame: object) -> None:
    if not isinstance(frame, Frame):
        raise InputError(
            f"Give a dataframe of a cluster, as cluster.RDataFrame makes it, not a {type(frame).__name__}."
        )
    if frame._headnode.opened.tree is not None:
        raise InputError("An entry list may be a selection or a part of the sample. Select the entries with Filter.")
    if any(node.operation.name == "Range" or node.span for node in steps_above(frame)):
        raise InputError("A Range leaves out events that the normalisation counts. For a quick look, take fewer files.")


def check_generator_weight(frame: Frame, generator_weight: str, weight: str | None) -> None:
    """The histogram must get the generator weight that is summed, and get it once."""
    own = _columns_in(frame, generator_weight)
    if defined := own & _definitions(frame).keys():
        raise InputError(
            f"The generator weight is summed before any step of the dataframe, and one of those defines "
            f"{min(defined)}. Give generator_weight as C++ on the files' own columns."
        )
    if not weight:
        return
    inputs = _columns_in(frame, weight)
    for node in reversed(steps_above(frame)):
        if (name := _defined_by(node)) in inputs:
            inputs = inputs - {name} | _inputs_of(node)
    if twice := own & inputs:
        raise InputError(
            f"The weight depends on {min(twice)}, which every event gets anyway as its generator weight. "
            "Give only the further weight."
        )


def _columns_in(frame: Frame, code: str) -> set[str]:
    found = Expression.of(code, lambda name: "" if frame.HasColumn(name) else None)
    return {column.name for column in found.columns}


def _definitions(frame: Frame) -> dict[str, Any]:
    return {name: node for node in steps_above(frame) if (name := _defined_by(node))}


def _defined_by(node: Any) -> str | None:
    call = node.operation
    if call.name not in ("Define", "Redefine", "DefinePerSample", "Alias"):
        return None
    return str(call.args[0] if call.args else call.kwargs.get("name", call.kwargs.get("alias")))


def _inputs_of(node: Any) -> set[str]:
    if node.step.expression:
        return {column.name for column in node.step.expression.columns}
    return set(map(str, [*node.operation.args[1:], *node.operation.kwargs.values()]))


def shared_files(frames: Sequence[tuple[str, Frame]]) -> list[str]:
    """Refuse a file whose events would count twice. Return remarks on those that samples share by different filters."""
    filters = [_filters(frame) for _, frame in frames]
    owners: dict[tuple[str, str], list[int]] = {}
    remarks: dict[tuple[int, int], str] = {}
    for index, (name, frame) in enumerate(frames):
        for file, location in _locations(frame):
            for other in (earlier := owners.setdefault((location, file.name), [])):
                url, both = redact(file.url), f"{frames[other][0]} and {name}"
                if other == index:
                    raise InputError(f"{name} has {url} twice, so its events would count twice.")
                if filters[other] == filters[index]:
                    raise InputError(f"{both} both have {url}, so its events would count twice.")
                remarks.setdefault((other, index), f"{both} both have {url}. Their filters must not overlap.")
            earlier.append(index)
    return list(remarks.values())


def _filters(frame: Frame) -> list[str]:
    """Return the steps down to the last that may drop events. One filter's text can mean two things after Defines."""
    nodes = steps_above(frame)
    while nodes and not nodes[-1].operation.name.startswith(("Filter", "Apply")):
        nodes.pop()
    return [repr((node.operation.args, node.operation.kwargs)) for node in nodes]


def _locations(frame: Frame) -> Iterator[tuple[File, str]]:
    for file in frame._headnode.sources:
        if isinstance(file, File):
            urls = (file.url, *file.replicas)
            plain = {os.path.realpath(url) if url.startswith("/") else re.sub(r"/+", "/", url) for url in urls}
            yield from ((file, location) for location in plain)
