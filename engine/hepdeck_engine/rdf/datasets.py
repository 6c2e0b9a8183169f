"""From the arguments of an RDataFrame constructor to a dataset. Opens its first file, and no other."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import ROOT

from hepdeck_engine.agenda import Dataset
from hepdeck_engine.chunks import EmptySource, File, count_parts
from hepdeck_engine.rdf.files import has_friends, opened
from hepdeck_engine.rdf.locations import absolute, expand
from hepdeck_model.errors import InputError

# An empty source has no cache to keep valid, and its entries are often costly toys: spread even a small one.
_EMPTY_SOURCE_PARTS = 16
_USAGE = (
    "RDataFrame takes a name and files, as in RDataFrame('Events', urls), a TTree or TChain, or a number of entries."
)


@dataclass(frozen=True)
class Opened:
    dataset: Dataset
    frame: Any
    """A local RDataFrame over the first file. It checks the graph as it is booked, and never runs."""
    is_ntuple: bool = False
    default_columns: tuple[str, ...] = ()


def open_dataset(args: tuple[Any, ...], npartitions: int | None) -> Opened:
    if npartitions is not None and (not isinstance(npartitions, Integral) or npartitions < 1):
        raise InputError(f"npartitions must be a positive whole number, not {npartitions!r}.")
    if len(args) == 1 and isinstance(args[0], Integral):
        entries = int(args[0])
        if entries < 0:
            raise InputError(f"A dataframe cannot have {entries} entries.")
        parts = count_parts(range(entries + 1), npartitions or _EMPTY_SOURCE_PARTS)
        return Opened(Dataset((EmptySource(entries),), parts), ROOT.RDataFrame(entries))

    files, rest = _files(args)
    if len(rest) > 1:
        raise InputError(_USAGE)
    if not files:
        raise InputError("The list of files is empty.")
    defaults = tuple(map(str, rest[0])) if rest else ()
    min_parts = -(-(npartitions or 1) // len(files))
    with opened(files[0]) as contents:
        if defaults and contents.is_ntuple:
            raise InputError("Default columns are not supported for RNTuple. Name the columns in each call.")
        dataset = Dataset(tuple(files), count_parts(contents.boundaries, min_parts), min_parts)
        return Opened(dataset, _twin(files[0], contents.tree, defaults), contents.is_ntuple, defaults)


def _twin(file: File, tree: Any, defaults: tuple[str, ...]) -> Any:
    if tree is None or has_friends(tree):
        return ROOT.RDataFrame(file.name, file.url, list(defaults))
    # Names and types are all that is needed, so the tree can outlive its file.
    tree.SetDirectory(ROOT.nullptr)
    ROOT.SetOwnership(tree, True)
    return ROOT.RDataFrame(tree, list(defaults))


def _files(args: tuple[Any, ...]) -> tuple[list[File], tuple[Any, ...]]:
    """The files, and the arguments after those that gave them."""
    if args and isinstance(args[0], ROOT.TTree):
        return _files_of_tree(args[0]), args[1:]
    if args and isinstance(args[0], ROOT.RDF.Experimental.RDatasetSpec):
        raise InputError("An RDatasetSpec is not supported. Make a dataframe for each sample, and use RunGraphs.")
    if len(args) < 2 or not _is_text(args[0]):
        raise InputError(_USAGE)
    name, where = str(args[0]), args[1]
    if isinstance(where, ROOT.TDirectory):
        folder = str(where.GetPath()).rpartition(":/")[2]
        return [File(_stored_at(where.GetFile(), name), f"{folder}/{name}".lstrip("/"))], args[2:]
    patterns = list(where) if isinstance(where, Iterable) and not _is_text(where) else [where]
    if not all(map(_is_text, patterns)):
        raise InputError(f"Files are given as URLs or paths, one or a list. {_USAGE}")
    # Lines read from a list of files come with their line ends, and the list with blank lines and a byte-order mark.
    lines = (str(pattern).removeprefix("\ufeff").strip() for pattern in patterns)
    return [File(url, name) for line in lines if line for url in expand(line)], args[2:]


def _is_text(value: object) -> bool:
    return isinstance(value, (str, os.PathLike, ROOT.std.string, ROOT.TString))


def _files_of_tree(tree: Any) -> list[File]:
    # Both would be ignored without a word, since only the files' names reach the workers.
    if has_friends(tree):
        raise InputError("Trees with friends are not supported. Join them with a local Snapshot first.")
    if tree.GetEntryList() or tree.GetEventList():
        raise InputError("Trees with an entry list are not supported. Select the entries with Filter.")
    if isinstance(tree, ROOT.TChain):
        return [File(absolute(str(each.GetTitle())), str(each.GetName())) for each in tree.GetListOfFiles()]
    url = _stored_at(tree.GetCurrentFile(), str(tree.GetName()))
    return [File(url, str(ROOT.Internal.TreeUtils.GetTreeFullPaths(tree)[0]))]


def _stored_at(file: Any, name: str) -> str:
    if not file or isinstance(file, ROOT.TMemFile) or file.IsWritable():
        raise InputError(
            f"Workers cannot read {name!r}: it is in memory, or in a file that is open for writing. "
            "Write and close the file, and give its name."
        )
    return absolute(str(file.GetName()))
