"""The step that takes whole columns, for an action that the kernel carries out."""

from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.rdf.interpreter import cause, is_from_cpp, support
from hepdeck_model.errors import RunError


def book(parent: Any, columns: list[str], types: list[str]) -> dict[str, Any]:
    taken, node = support("column_values.hxx").TakenColumn, ROOT.RDF.AsRNode(parent)
    return {column: taken[type_](node, column) for column, type_ in zip(columns, types, strict=True)}


def take(booked: dict[str, Any]) -> list[dict[str, bytes]]:
    """Return the partial result: a list with one item for each chunk."""
    saved = {}
    for column, values in booked.items():
        try:
            saved[column] = np.array(values.Save(), np.uint8).tobytes()
        except Exception as error:
            if not is_from_cpp(error):
                raise
            raise RunError(f"the column {column} cannot be sent to the kernel: {cause(error)}.") from None
    return [saved]
