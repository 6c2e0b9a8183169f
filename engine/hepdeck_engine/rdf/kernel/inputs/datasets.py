"""Opens a dataset in the kernel: its first file, and no other unless that one is empty or may be skipped."""

import atexit
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Integral
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_cache.reading.refetch import Corruption, from_a_good_copy
from hepdeck_engine.alignment import Alignment
from hepdeck_engine.chunks import count_parts
from hepdeck_engine.dataset import Dataset, EmptySource, File, Friend
from hepdeck_engine.rdf.dataset_spec import spec_of
from hepdeck_engine.rdf.distrdf import LocalFrame
from hepdeck_engine.rdf.files import FileContents, has_friends, opened
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.rdf.kernel.inputs.arguments import dataset_of
from hepdeck_engine.rdf.origins import ntuple_url
from hepdeck_engine.read_errors import ReadError, with_advice
from hepdeck_model.errors import InputError

# An empty source has no cache to keep valid, and its entries are often costly toys: spread even a small one.
_EMPTY_SOURCE_PARTS = 16
_ASKS_FOR_LIMITS = "NetXNG.QueryReadVParams"

type ThroughCache = Callable[[Path | None, Mapping[str, str]], AbstractContextManager[object]]
"""Has this process read through a cache. It takes a file to count in, and further settings of the plug-in."""


@dataclass(frozen=True)
class OpenedDataset:
    dataset: Dataset
    schema_frame: Any
    """A local RDataFrame over the first file, which checks the graph as it is booked. It never runs."""
    is_ntuple: bool = False
    default_columns: tuple[str, ...] = ()
    is_empty_tree: bool = False
    reuse: bool = True
    tree: Any = None
    """The TTree or TChain that the user has given, if it has an entry list."""


def skipped_faults(on_bad_file: str, on_unavailable_file: str) -> frozenset[str]:
    for name, value in [("on_bad_file", on_bad_file), ("on_unavailable_file", on_unavailable_file)]:
        if value not in ("raise", "skip"):
            raise InputError(f"{name} is 'raise' or 'skip', not {value!r}.")
    return frozenset(
        fault for fault, value in [("file", on_bad_file), ("origin", on_unavailable_file)] if value == "skip"
    )


def open_dataset(
    args: tuple[Any, ...], npartitions: int | None, skipped: frozenset[str], through_cache: ThroughCache
) -> OpenedDataset:
    if npartitions is not None and (not isinstance(npartitions, Integral) or npartitions < 1):
        raise InputError(f"npartitions must be a positive whole number, not {npartitions!r}.")
    if len(args) == 1 and isinstance(args[0], Integral):
        entries = int(args[0])
        if entries < 0:
            raise InputError(f"A dataframe cannot have {entries} entries.")
        parts = count_parts(range(entries + 1), npartitions or _EMPTY_SOURCE_PARTS)
        return OpenedDataset(Dataset((EmptySource(entries),), parts), LocalFrame(entries))

    with through_cache(None, {}):
        dataset, defaults = dataset_of(args)
    min_parts = -(-(npartitions or 1) // len(dataset.sources))
    dataset = replace(dataset, min_parts=min_parts, skipped_faults=skipped)
    faults: list[ReadError] = []
    empty: list[OpenedDataset] = []
    counters = Path(_scratch().name, "counters")
    with _without_asking_for_limits():
        for position in range(len(dataset.sources)):
            at_file = replace(dataset, schema_position=position)
            found = from_a_good_copy(partial(_open_at, at_file, defaults, partial(through_cache, counters)), counters)
            if isinstance(found, ReadError):
                if found.fault not in skipped:
                    raise ReadError(with_advice(str(found)))
                faults.append(found)
            elif found.is_empty_tree:  # which may lack columns, and which local RDataFrame passes over
                empty = [max([*empty, found], key=lambda each: len(each.schema_frame.GetColumnNames()))]
            else:
                has_list = isinstance(args[0], ROOT.TTree) and args[0].GetEntryList()
                return replace(found, tree=args[0]) if has_list else found
    if empty:
        return empty[0]
    raise InputError(f"None of the files can be read. {faults[0]}")


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """One folder serves all opens, since removing a file that was mapped can take as long as an open."""
    folder = tempfile.TemporaryDirectory(prefix="hepdeck-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    return folder


@contextmanager
def _without_asking_for_limits() -> Iterator[None]:
    """Spare the round trip in which ROOT asks a server for its limits on vector reads. A schema needs none."""
    before = ROOT.gEnv.GetValue(_ASKS_FOR_LIMITS, 1)
    ROOT.gEnv.SetValue(_ASKS_FOR_LIMITS, 0)
    try:
        yield
    finally:
        ROOT.gEnv.SetValue(_ASKS_FOR_LIMITS, before)


def _open_at(
    dataset: Dataset,
    defaults: tuple[str, ...],
    reading: Callable[[Mapping[str, str]], AbstractContextManager[object]],
    settings: Mapping[str, str],
) -> tuple[OpenedDataset | ReadError, Corruption | None]:
    file = dataset.sources[dataset.schema_position]
    assert isinstance(file, File)
    try:
        with reading(settings), opened(file) as contents:
            parts = None if dataset.schema_position else count_parts(contents.boundaries, dataset.min_parts)
            schema_frame = _schema_frame(file, contents, dataset.friends, defaults)
            is_empty = not (contents.is_ntuple or contents.boundaries[-1])
            return OpenedDataset(
                replace(dataset, first_parts=parts), schema_frame, contents.is_ntuple, defaults, is_empty
            ), None
    except ReadError as error:
        return error, error.corruption


def _schema_frame(file: File, contents: FileContents, friends: tuple[Friend, ...], defaults: tuple[str, ...]) -> Any:
    tree = contents.tree
    if defaults and (tree is None or friends):
        raise InputError("Default columns work only for a TTree without friends. Name the columns in each call.")
    if friends and tree is None:
        raise InputError("ROOT has no friends for RNTuple.")
    # Names and types are all that is needed, so the file need not stay open, unless it names friends itself.
    if tree is None:
        return support("ntuple_schema.hxx").SchemaOfNTuple(file.name, ntuple_url(file.url))
    kept = [_tree_of(friend) for friend in friends]
    if has_friends(tree) and friends:
        firsts = tuple(Friend(friend.alias, friend.files[:1]) for friend in friends)
        return LocalFrame(spec_of(file, Alignment(friends=firsts)))
    if has_friends(tree):
        return LocalFrame(file.name, file.url, list(defaults))
    _detached(tree)._hepdeck_friends = kept
    for friend, theirs in zip(friends, kept, strict=True):
        tree.AddFriend(theirs, friend.alias or friend.files[0].name)
    return LocalFrame(tree, list(defaults))


def _tree_of(friend: Friend) -> Any:
    with opened(friend.files[0]) as theirs:
        if theirs.tree is None:
            raise InputError("An RNTuple cannot be a friend.")
        return _detached(theirs.tree)


def _detached(tree: Any) -> Any:
    tree.SetDirectory(ROOT.nullptr)
    ROOT.SetOwnership(tree, True)
    return tree
