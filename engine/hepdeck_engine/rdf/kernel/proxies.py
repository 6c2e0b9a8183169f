"""The dataframes that the user holds, and the booking of each call on them."""

import re
import sys
from functools import partial
from numbers import Integral
from typing import Any

import ROOT

from hepdeck_engine.chunks import ENTRIES_PER_CHUNK
from hepdeck_engine.dataset import File
from hepdeck_engine.kernel.declarations.renaming import without_suffixes
from hepdeck_engine.kernel.declarations.tokens import names_in
from hepdeck_engine.rdf.distrdf import OPERATIONS
from hepdeck_engine.rdf.kernel import booking, callables
from hepdeck_engine.rdf.kernel.booking import Call
from hepdeck_engine.rdf.kernel.head_node import checked
from hepdeck_engine.rdf.kernel.one_piece import gathered_actions, local_runs
from hepdeck_engine.rdf.kernel.results import GatheredResult, Result
from hepdeck_engine.rdf.kernel.user_code import node_functions
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_engine.tasks import TRANSFORMATIONS
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion

_SCHEMA_METHODS = (
    "GetColumnNames",
    "GetColumnType",
    "GetDatasetTopLevelFieldNames",
    "GetDefinedColumnNames",
    "GetFilterNames",
    "GetVariations",
    "HasColumn",
)
_BOOKED = {*OPERATIONS, *gathered_actions.COLUMN_POSITIONS, *callables.WITH_SLOTS, "Display", "Range"}
_BOOKED -= {"VariationsFor", "Profile3D"}
_LONGEST_IN_KERNEL = 2 * ENTRIES_PER_CHUNK
_NO_END = 2**63


class _Method:
    """A dataframe's method, which may be given template arguments in square brackets."""

    def __init__(self, frame: "Frame", name: str, template: Any = None) -> None:
        self._frame = frame
        self._name = name
        self._template = template

    def __getitem__(self, template: Any) -> "_Method":
        return _Method(self._frame, self._name, template)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _book(self._frame._node, Call(self._name, list(args), kwargs, self._template))


class Frame:
    """An RDataFrame, or a node of its graph."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._local: tuple[Any, object] | None = None
        """The local counterpart that C++ has been given, with its columns and filters at that time."""
        node.handles += 1

    def __del__(self) -> None:
        self._node.handles -= 1
        self._node.has_user_references = self._node.handles > 0

    def __dir__(self) -> list[str]:
        return [*_BOOKED, *_SCHEMA_METHODS, "Describe", "GetNFiles", "GetNRuns", "GetNSlots"]

    def __getattr__(self, name: str) -> Any:
        if name in _BOOKED or name in _SCHEMA_METHODS:
            if self._local and _outline(self._local[0]) != self._local[1]:  # C++ has changed it through a reference
                return getattr(self._local[0], name)
            return _Method(self, name) if name in _BOOKED else getattr(self._node.rdf_node, name)
        raise AttributeError(f"A dataframe has no {name!r}.{suggestion(name, dir(self))}")

    def __repr__(self) -> str:
        return f"<A dataframe on a cluster, over {self.GetNFiles():,} files>"

    @property
    def _headnode(self) -> Any:
        return self._node.get_head()

    def Describe(self) -> Any:
        head = self._headnode
        with head.frames.reading(), local_runs.counterparts(head, head.with_ancestors([self._node])) as booked:
            local = booked[self._node.node_id].Describe()
        brief = str(local.AsString(True))
        details = str(local.AsString()).removeprefix(brief).lstrip("\n")
        runs = str(self.GetNRuns())
        details = re.sub(r"(?<=Event loops run) +0", lambda old: runs.rjust(len(old[0])), details, count=1)
        return ROOT.RDF.RDFDescription(brief, details, local.GetNFiles())

    def GetNFiles(self) -> int:
        return sum(isinstance(source, File) for source in self._headnode.sources)

    def GetNRuns(self) -> int:
        return int(self._headnode.runs)

    def GetNSlots(self) -> int:
        """Each event loop has one thread, so rdfslot_ is always 0."""
        return 1

    def __cast_cpp__(self) -> Any:
        """Give C++ that asks for an RNode the same graph on a local RDataFrame."""
        if not self._local:
            _say("what your C++ books on this dataframe runs in one piece, in the kernel.")
            local = ROOT.RDF.AsRNode(local_runs.lasting_counterpart(self._node))
            self._local = (local, _outline(local))
        return self._local[0]

    def _apply(self, name: str, function: Any, args: list[Any]) -> Any:
        """Book the call of a C++ function that takes this dataframe and `args`."""
        parent, call = self._node, Call("Apply", [name, *args], {})
        KERNEL_CODE.refresh(by_content=False)
        if self._local or not (expression := node_functions.expression_for(name, args, KERNEL_CODE.code)):
            return function(self.__cast_cpp__(), *args)
        given = ROOT.RDF.AsRNode(parent.rdf_node)
        returned = checked(Call(name, args, {}), lambda: function(given, *args))
        if returned is not None and not hasattr(returned, "Define"):
            return returned
        node = self._headnode.add(parent, call, expression=expression)
        node.rdf_node = given if returned is None else returned
        node.replay = partial(node_functions.applied, name, args)
        if returned is not None:
            return Frame(node)
        changed = Frame(node)  # the function has taken the dataframe by reference
        self._node, changed._node = changed._node, self._node
        return None


def _outline(local: Any) -> object:
    return local.GetColumnNames().size(), local.GetFilterNames().size(), str(ROOT.RDF.SaveGraph(local)).count("\n")


def _say(text: str) -> None:
    print(f"hepdeck: {text}", file=sys.stderr)


def _book(parent: Any, call: Call) -> Any:
    head = parent.get_head()
    if call.name == "Range":
        return Frame(_range(parent, *_range_arguments(*call.args, **call.kwargs)))
    if call.name in TRANSFORMATIONS or call.name in callables.WITH_SLOTS:
        KERNEL_CODE.refresh(by_content=False)  # a function object's code is read at once
        return Frame(head.transform(parent, callables.as_text(parent.rdf_node, call)))

    call = booking.with_plain_model(call)
    is_gathered = call.name in gathered_actions.COLUMN_POSITIONS or not booking.can_be_split(call)
    if parent.in_kernel or call.name == "Display":
        return _in_kernel(parent, call)
    if (is_gathered or call.name == "AsNumpy") and (column := _column_of_own_class(parent.rdf_node, call)):
        _say(f"{call.name} runs in one piece, in the kernel, since {column} holds objects of a class of yours.")
        return _in_kernel(parent, call)
    if is_gathered:
        action = gathered_actions.GatheredAction(parent.rdf_node, call)
        node = head.add(parent, Call("Take", [action.columns, action.types], {}))
        node.replay = call.on
        result: Result = GatheredResult(node, action)
        return _at_once(result) if call.name in gathered_actions.INSTANT else result

    sent = booking.for_workers(parent.rdf_node, head.opened.dataset, call)
    result = Result(head.add(parent, sent))
    result.proxied_node.replay = _lazily(call, sent)
    return _when_due(result, sent)


def _in_kernel(parent: Any, call: Call) -> Any:
    head = parent.get_head()
    sent = call
    if call.name == "Display":
        booking.check_columns(
            parent.rdf_node,
            call.name,
            booking.column_names([each for each in call.args[:1] if not isinstance(each, str)]),
        )
    elif call.name not in gathered_actions.COLUMN_POSITIONS and booking.can_be_split(call):
        sent = booking.for_workers(parent.rdf_node, head.opened.dataset, call)
    result = Result(head.add(parent, sent, in_kernel=True))
    result.proxied_node.replay = _lazily(call, sent)
    if call.name in gathered_actions.INSTANT:
        value = _at_once(result)
        return value if call.name == "Cache" else None
    return _when_due(result, sent)


def _lazily(call: Call, sent: Call) -> Any:
    """Return what books the action on a local dataframe, without starting its loop."""
    if call.name == "Snapshot":
        return partial(local_runs.LocalSnapshot, *sent.args)
    return Call(call.name, call.args[:2], {**call.kwargs, "lazy": True}).on if call.name == "AsNumpy" else call.on


def _when_due(result: Result, call: Call) -> Any:
    if call.name == "Snapshot" and not call.args[2].fLazy:
        _at_once(result)
    is_lazy = call.kwargs.get("lazy", False) or any(call.args[2:]) if call.name == "AsNumpy" else True
    return result if is_lazy else _at_once(result)


def _at_once(result: Result) -> Any:
    try:
        return result.GetValue()
    finally:
        # A traceback keeps a failed action alive, and a later run must not carry it out unasked.
        result.proxied_node.has_user_references = False


def _column_of_own_class(frame: Any, call: Call) -> str | None:
    if not (classes := KERNEL_CODE.code.classes):
        return None
    types = {
        column: without_suffixes(str(frame.GetColumnType(column)))
        for column in gathered_actions.columns_of(frame, call)
    }
    return next((column for column, type_ in types.items() if not names_in(type_).isdisjoint(classes)), None)


def _range_arguments(*args: Any, **kwargs: Any) -> tuple[int, int, int]:
    names = ("end",) if len(args) == 1 and "end" not in kwargs else ("begin", "end", "stride")
    given = {"begin": 0, "stride": 1, **dict(zip(names, args, strict=False)), **kwargs}
    numbers = [given.get(name) for name in ("begin", "end", "stride")]
    if len(given) != 3 or len(args) > 3 or not all(isinstance(each, Integral) and int(each) >= 0 for each in numbers):
        raise InputError("Range takes an end, or a begin, an end and a stride, as whole numbers that are not negative.")
    begin, end, stride = map(int, numbers)  # type: ignore[arg-type]
    if not stride or 0 < end < begin:
        raise InputError("Range's stride is at least 1, and its end is not before its begin, or is 0 for no end.")
    return begin, end, stride


def _range(parent: Any, begin: int, end: int, stride: int) -> Any:
    """A long Range without a filter above it is a filter on the entry's number. Any other counts in the kernel."""
    head, call = parent.get_head(), Call("Range", [begin, end, stride], {})
    above = (node.operation.name for node in head.with_ancestors([parent]))
    counts_all = not any(name.startswith(("Filter", "Range", "Apply")) for name in above)
    is_long = not end or end - begin > _LONGEST_IN_KERNEL
    dataset = head.opened.dataset
    if is_long and counts_all and not (dataset.entry_range or dataset.skipped_faults or head.opened.tree is not None):
        code = f"rdfentry_ >= {begin}ull && rdfentry_ < {end or _NO_END}ull && (rdfentry_ - {begin}ull) % {stride} == 0"
        node = head.transform(parent, Call("Filter", [code], {}))
        node.rdf_node, node.span, node.replay = parent.rdf_node, (begin, end or _NO_END), call.on
        return node
    if is_long and not parent.in_kernel:
        _say("what follows this Range runs in one piece, in the kernel, since it counts the entries that pass.")
    return head.add(parent, call, in_kernel=True)
