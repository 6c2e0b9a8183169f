"""Makes an RDataFrame whose columns lie in flat arrays."""

from collections.abc import Mapping
from typing import Any

import ROOT

from hepdeck_engine.loop.plan import Column
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.runner.arrays import Array


def frame_over(entries: int, columns: Mapping[Column, Array | None]) -> Any:
    """A column without an array may be named, but never read. The arrays must outlast the event loop."""
    node = ROOT.RDF.AsRNode(ROOT.RDataFrame(entries))
    for column, array in columns.items():
        define = getattr(support("generated/array_frame.hxx").FromArrays[column.type.element], f"{column.type.shape}s")
        addresses = [array.values.ctypes.data if array else 0]
        if column.type.shape == "List":
            addresses.append(array.offsets.ctypes.data if array and array.offsets is not None else 0)
        node = define(node, column.name, *addresses)
    return node
