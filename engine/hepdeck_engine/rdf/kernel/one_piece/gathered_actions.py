"""Actions that cannot be split. Workers take the columns, and a local RDataFrame runs the action on them, in order."""

import re
import sys
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.kernel.interrupts import interrupts_deferred
from hepdeck_engine.rdf.distrdf import LocalFrame
from hepdeck_engine.rdf.interpreter import cause, is_from_cpp, support
from hepdeck_engine.rdf.kernel.booking import Call, check_columns, column_names, has_model
from hepdeck_model.errors import InputError, RunError

# Where each action has its columns among its arguments. In a histogram's, every name after the model is one.
COLUMN_POSITIONS = {
    "Take": 0,
    "Cache": 0,
    "Fill": 1,
    "Book": 1,
    "Reduce": 1,
    "Foreach": 1,
    "ForeachSlot": 1,
    "Aggregate": 2,
    "Hist": 1,
}
INSTANT = ("Cache", "Foreach", "ForeachSlot")
"""The actions that run as they are called."""
_BINS_WITHOUT_MODEL = 128

type Chunks = list[dict[str, bytes]]


class GatheredAction:
    def __init__(self, schema_frame: Any, call: Call) -> None:
        call = _in_full(call, schema_frame)
        arguments = _column_arguments(call)
        self.columns = list(dict.fromkeys(column_names(list(arguments.values()))))
        if not self.columns:
            raise InputError(f"{call.name} needs the names of its columns.")
        check_columns(schema_frame, call.name, self.columns)
        self.types = [str(schema_frame.GetColumnType(column)) for column in self.columns]

        gathered = support("column_values.hxx").GatheredColumn
        self._values = {column: gathered[type_]() for column, type_ in zip(self.columns, self.types, strict=True)}
        self._frame = _frame_of(self._values, 1)
        self._call = call.with_arguments({place: _with_local_names(value) for place, value in arguments.items()})
        self.promise = None if call.name in INSTANT else self._book()
        self._outcome: list[Any] = []
        if call.name not in ("Take", "Cache"):
            hint = " With a range for each axis, the workers would fill it." if call.is_histogram else ""
            where = f"in the kernel, on all values of {', '.join(self.columns)}"
            print(f"hepdeck: {call.name} runs in one piece, {where}.{hint}", file=sys.stderr)

    def value(self, chunks: Chunks) -> Any:
        """Return the result. The action runs only once, since a loop that has failed leaves a part of a result."""
        if not self._outcome:
            self._outcome = [RunError(f"{self._call.name} was interrupted. Book it again.")]
            try:
                # ROOT's loop goes on after Ctrl-C anyway, and its result could not be had again.
                with interrupts_deferred() if self.promise is not None else nullcontext():
                    self._outcome = [self._run(chunks)]
            except InputError as error:
                self._outcome = [error]
            except Exception as error:
                self._outcome = [
                    RunError(f"{self._call.name} has failed: {cause(error)}") if is_from_cpp(error) else error
                ]
        if isinstance(self._outcome[0], Exception):
            raise self._outcome[0]
        return self._outcome[0]

    def _book(self) -> Any:
        try:
            return self._call.on(self._frame)
        except (TypeError, ROOT.std.exception) as error:
            raise InputError(f"{self._call.name} cannot be booked: {cause(error)}") from None

    def _run(self, chunks: Chunks) -> Any:
        with ROOT.TDirectory.TContext(ROOT.nullptr):
            chunks.reverse()
            while chunks:
                for column, saved in chunks.pop().items():
                    self._values[column].Append(np.frombuffer(saved, np.uint8).copy(), len(saved))
            ROOT.Internal.RDF.ChangeEmptyEntryRange(self._frame, (0, self._values[self.columns[0]].Size()))
            if self.promise is None:
                return self._book()
            value = self.promise.GetValue()
        for values in self._values.values():
            values.Clear()
        if hasattr(value, "__dict__"):  # a reference into the promise
            value._hepdeck_owner = self.promise
        return value


def copy_of(cached: Any) -> partial[Any]:
    """Return what makes a dataframe with the values of a local Cache, which would keep its file open."""
    columns = {}
    for column in map(str, cached.GetColumnNames()):
        type_ = str(cached.GetColumnType(column))
        columns[column] = support("column_values.hxx").GatheredColumn[type_]()
        columns[column].Swap(cached.Take[type_](column).GetValue())
    return partial(_frame_of, columns, cached.Count().GetValue())


def _frame_of(columns: dict[str, Any], entries: int) -> Any:
    frame = ROOT.RDF.AsRNode(LocalFrame(entries))
    for column, values in columns.items():
        frame = values.DefineOn(frame, _local_name(column))
    return frame


def columns_of(schema_frame: Any, call: Call) -> list[str]:
    """Return the columns whose values the action would bring to the kernel."""
    if call.name == "AsNumpy":
        given = [*call.args, None, None]
        named, left_out = given[0] or call.kwargs.get("columns"), given[1] or call.kwargs.get("exclude") or ()
        columns = [each for each in map(str, named or schema_frame.GetColumnNames()) if each not in left_out]
    else:
        columns = column_names(list(_column_arguments(_in_full(call, schema_frame)).values()))
    return list(filter(schema_frame.HasColumn, columns))


def _in_full(call: Call, schema_frame: Any) -> Call:
    """Return the call with what ROOT would work out from the dataframe, or from the columns' own names."""
    if call.name == "Cache" and not call.kwargs and all(isinstance(each, str) for each in call.args):
        pattern = re.compile("".join(call.args) or ".*")
        return Call(call.name, [list(filter(pattern.fullmatch, map(str, schema_frame.GetColumnNames())))], {})
    if call.name == "Histo1D" and not has_model(call) and (names := column_names([*call.args, *call.kwargs.values()])):
        value, weight = call.kwargs.get("vName", names[0]), call.kwargs.get("wName", names[1] if names[1:] else "")
        titles = (value, f"{value};{value};count")
        if weight:
            titles = (f"{value}_weighted_{weight}", f"{value}, weights: {weight};{value};count * {weight}")
        return Call(call.name, [(*titles, _BINS_WITHOUT_MODEL, 0.0, 0.0), value, *filter(None, [weight])], {})
    return call


def _column_arguments(call: Call) -> dict[int | str, Any]:
    """Return the arguments that name columns, by position or keyword."""
    first = COLUMN_POSITIONS.get(call.name, int(call.is_histogram and "model" not in call.kwargs))
    places: list[int | str] = [*range(len(call.args))][
        first : None if call.name == "Hist" or call.is_histogram else first + 1
    ]
    places = [place for place in places if call.name != "Hist" or column_names([call.args[int(place)]])]
    places += [key for key in call.kwargs if re.search("^column|Name$|List$", key)]
    return {place: call.args[place] if isinstance(place, int) else call.kwargs[place] for place in places}


def _local_name(column: str) -> str:
    """A column of a file may have a name that Define refuses, such as "jet.pt"."""
    is_allowed = re.fullmatch(r"(?![rt]df\w+_$|R_rdf_)[A-Za-z_]\w*", column, re.ASCII)
    return column if is_allowed else "column_" + re.sub(r"\W", "_", column, flags=re.ASCII)


def _with_local_names(argument: Any) -> Any:
    names = list(map(_local_name, column_names([argument])))
    return "".join(names) if isinstance(argument, (str, ROOT.std.string)) else names
