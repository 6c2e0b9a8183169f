"""Books a graph again on a local RDataFrame over the whole dataset, for what must see the entries in one loop."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_cache.root_handlers import with_user_locations
from hepdeck_engine.dataset import EmptySource, File
from hepdeck_engine.expressions import Expression, with_code
from hepdeck_engine.kernel.interrupts import interrupts_deferred
from hepdeck_engine.rdf.dataset_spec import whole_spec
from hepdeck_engine.rdf.distrdf import LocalFrame, takes_of
from hepdeck_engine.rdf.interpreter import cause, collected_errors, is_from_cpp, support
from hepdeck_engine.rdf.kernel.booking import Call
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_engine.rdf.kernel.inputs.datasets import OpenedDataset
from hepdeck_engine.rdf.kernel.one_piece.gathered_actions import copy_of
from hepdeck_engine.rdf.kernel.planning import with_bounds_checks
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_engine.rdf.origins import ntuple_url, prepare_for
from hepdeck_engine.rdf.partial_results import held_in
from hepdeck_engine.read_errors import reports_failed_read
from hepdeck_engine.snapshot.target import Target
from hepdeck_model.errors import InputError, RunError
from hepdeck_model.text.globs import absolute
from hepdeck_model.text.urls import redact


def lasting_counterpart(node: Any) -> Any:
    """Return the node on a local dataframe, for the user to keep."""
    head = node.get_head()
    return _booked_on(_local_head(head.opened), head.with_ancestors([node]), {})[node.node_id]


@contextmanager
def counterparts(
    head: HeadNode, nodes: list[Any], checked: Mapping[Expression, str] | None = None
) -> Iterator[dict[int, Any]]:
    """Yield the local counterpart of the head and of each node, by id. `checked` has other code for expressions.

    No file stays open after the block. For as long as anyone has a file open, an XRootD server gives that version to
    all, although it has been replaced.
    """
    close, booked = support("closing.hxx").CloseUnlessRun, {}
    local = _local_head(head.opened)
    try:
        booked = _booked_on(local, nodes, checked or {})
        yield booked
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # a notebook keeps its last traceback
        raise
    finally:
        with interrupts_deferred():
            close(ROOT.RDF.AsRNode(local))
            booked.clear()
            del local


def _booked_on(local: Any, nodes: list[Any], checked: Mapping[Expression, str]) -> dict[int, Any]:
    KERNEL_CODE.refresh(by_content=True)
    booked = {0: local}
    for node in nodes:
        parent, operation = booked[node.parent_id], node.operation
        if code := checked.get(node.step.expression):
            booked[node.node_id] = Call(
                operation.name, *with_code(operation.name, operation.args, operation.kwargs, code)
            ).on(parent)
        else:
            booked[node.node_id] = node.replay(parent)
    return booked


def run(head: HeadNode, actions: list[Any]) -> None:
    """Give the actions their values. ROOT ends the loop as soon as no Range or Display wants more."""
    nodes = head.needed_by(actions)
    subscripted = [each for node in nodes if (each := node.step.expression) and node.step.name != "Apply"]
    checked = with_bounds_checks(subscripted) if any(map(_may_read_past_the_end, subscripted)) else {}
    support("bounds.hxx")
    fault = None
    with _one_thread(), ROOT.TDirectory.TContext(ROOT.nullptr), collected_errors() as errors:
        try:
            with counterparts(head, nodes, checked) as booked:
                values = [_value_of(booked[node.node_id]) for node in actions]
        except Exception as error:
            if not is_from_cpp(error):
                raise
            fault = cause(error)
    if fault or any(map(reports_failed_read, errors)):
        raise RunError(
            redact(with_user_locations(" ".join(["The kernel's event loop has failed:", fault or "", *errors[:3]])))
        )
    for node, value in zip(actions, values, strict=True):
        # A dataframe is made only now, since it must have the number of threads that the user has asked for.
        node.value = value() if isinstance(value, partial) else value


class LocalSnapshot:
    """A Snapshot in the kernel's event loop. A new file on disk gets its name only once it is whole."""

    def __init__(self, target: Target, columns: str | list[str], options: Any, frame: Any) -> None:
        if target.keeps_parts:
            raise InputError("A Snapshot that runs in one piece writes one file. Leave out parts=True.")
        self._target = target
        self._has_draft = target.is_on_disk and target.mode != "UPDATE"
        options = ROOT.RDF.RSnapshotOptions(options)
        options.fLazy = True
        self._promise = frame.Snapshot(
            target.name, target.draft_path if self._has_draft else target.location, columns, options
        )

    def GetValue(self) -> Any:
        try:
            self._promise.GetValue()
            if self._has_draft:
                Path(self._target.draft_path).replace(self._target.location)
        finally:
            if self._has_draft:
                Path(self._target.draft_path).unlink(missing_ok=True)
        return partial(LocalFrame, self._target.name, self._target.location)


def _value_of(booked: Any) -> Any:
    """Return an action's value without the graph behind it, which would keep its file open."""
    if "RResultMap" in type(booked).__name__:
        return {str(key): type(booked[key])(booked[key]) for key in booked.GetKeys()}
    if hasattr(type(booked), "Define"):
        return copy_of(booked)
    if not hasattr(type(booked), "GetValue"):  # of an action that runs as it is called
        return True if booked is None else booked
    if takes := takes_of(booked):
        takes.update({column: _detached(take.GetValue()) for column, take in takes.items()})
    value = booked.GetValue()
    if not hasattr(type(booked), "GetSharedPtr") or isinstance(value, int | float | str):
        return value
    if "vector" in type(value).__name__:
        taken = _detached(value)
        return held_in(taken, taken.GetValue())
    del value  # which refers to `booked`, and which cppyy would hand out again
    return booked.GetSharedPtr()


def _detached(values: Any) -> Any:
    return support("column_values.hxx").Detached[type(values)](values)


def _may_read_past_the_end(expression: Expression) -> bool:
    return any(mark in expression.code for mark in ("[", "Take", "Max", "Min"))


def _local_head(opened: OpenedDataset) -> Any:
    dataset, defaults = opened.dataset, list(opened.default_columns)
    if isinstance(dataset.sources[0], EmptySource):
        return LocalFrame(dataset.sources[0].entries)
    if opened.tree is not None:
        return LocalFrame(opened.tree, defaults)
    files = [_as_read_here(each, is_ntuple=opened.is_ntuple) for each in dataset.sources if isinstance(each, File)]
    if dataset.friends or dataset.entry_range or any(each.sample or each.name != files[0].name for each in files):
        return LocalFrame(whole_spec(files, dataset.friends, dataset.entry_range))
    return LocalFrame(files[0].name, [each.url for each in files], defaults)


def _as_read_here(file: File, *, is_ntuple: bool) -> File:
    prepare_for(file.url)
    url = file.given if file.given and absolute(file.given) == file.url else file.url
    return replace(file, url=ntuple_url(url) if is_ntuple else url)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Range and Display refuse to run with implicit multithreading."""
    threads = ROOT.GetThreadPoolSize() if ROOT.IsImplicitMTEnabled() else 0
    if threads:
        ROOT.DisableImplicitMT()
    try:
        yield
    finally:
        if threads:
            ROOT.EnableImplicitMT(threads)
