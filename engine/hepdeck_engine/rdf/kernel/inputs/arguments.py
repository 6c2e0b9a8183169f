"""Turns the arguments of an RDataFrame constructor into a dataset. Lists directories, and opens no file."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.dataset import Dataset, File, Friend, Sample
from hepdeck_engine.rdf.files import has_friends
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.rdf.kernel.inputs.locations import expand
from hepdeck_model.errors import InputError
from hepdeck_model.facility.dataset_rules import trees_of
from hepdeck_model.facility.datasets import Definition
from hepdeck_model.text import catalogue_names
from hepdeck_model.text.globs import absolute, split_query
from hepdeck_model.text.urls import redact

_USAGE = (
    "RDataFrame takes a name and files, as in RDataFrame('Events', urls), a TTree or TChain, an RDatasetSpec, "
    "or a number of entries."
)


class OnlyLocalError(Exception):
    """A dataset that only a local RDataFrame can read. The message says why."""


def dataset_of(args: tuple[Any, ...]) -> tuple[Dataset, tuple[str, ...]]:
    """Return the dataset and its default columns."""
    if args and isinstance(args[0], ROOT.TTree):
        dataset, rest = _of_tree(args[0]), args[1:]
    elif len(args) == 1 and isinstance(args[0], ROOT.RDF.Experimental.RDatasetSpec):
        dataset, rest = _of_spec(args[0]), ()
    elif args and all(isinstance(each, Definition) for each in args):
        dataset, rest = Dataset(tuple(file for each in enumerate(args) for file in _of_definition(*each))), ()
    elif len(args) == 1 and isinstance(args[0], str) and catalogue_names.has_prefix(args[0]):
        raise _name_in_place_of_files(args[0])
    elif len(args) > 1 and _is_text(args[0]):
        dataset, rest = Dataset(_files(str(args[0]), args[1])), args[2:]
    elif len(args) == 1 and hasattr(args[0], "GetEntryRanges"):
        raise OnlyLocalError("its data source is an object of the kernel's")
    else:
        raise InputError(_USAGE)
    if len(rest) > 1:
        raise InputError(_USAGE)
    if not dataset.sources:
        raise InputError("The list of files is empty.")
    return dataset, tuple(map(str, rest[0])) if rest else ()


def _files(name: str, where: Any) -> tuple[File, ...]:
    if isinstance(where, ROOT.TDirectory):
        folder = str(where.GetPath()).rpartition(":/")[2]
        return (_file(_stored_at(where.GetFile(), name), f"{folder}/{name}".lstrip("/")),)
    files: list[File] = []
    for number, item in enumerate(where if isinstance(where, Iterable) and not _is_text(where) else [where], start=1):
        if isinstance(item, list | tuple):
            files.append(_with_replicas(name, item, f"Item {number} of the list of files"))
        elif not _is_text(item):
            raise InputError(f"Files are given as URLs or paths, one or a list. {_USAGE}")
        elif line := _location(item):
            files += (File(url, name, given=_as_given(url, line)) for url in expand(line))
    return tuple(files)


def _location(text: object) -> str:
    # Lines read from a list of files come with their line ends, and the list with blank lines and a byte-order mark.
    location = str(text).removeprefix("\ufeff").strip()
    if catalogue_names.is_valid(location):
        raise _name_in_place_of_files(location)
    return location


def _name_in_place_of_files(name: str) -> InputError:
    return InputError(f"{name} names a dataset. Write RDataFrame('Events', hepdeck.dataset({name!r})).")


def _with_replicas(name: str, group: list[Any] | tuple[Any, ...], what: str) -> File:
    meaning = "A list or tuple within the list is one file, given by the URLs of its replicas."
    if not all(map(_is_text, group)):
        raise InputError(f"{what} holds something other than URLs and paths. {meaning}")
    if not (locations := list(filter(None, map(_location, group)))):
        raise InputError(f"{what} is empty. {meaning}")
    for location in locations:
        path = re.sub(r"^\w+://[^/]*", "", split_query(location)[0])  # an IPv6 address has brackets
        if re.search(r"[*?\[]", path):
            raise InputError(f"{what} has a wildcard, in {redact(location)}. {meaning}")
    # A list of lists of different files would otherwise give a result of only each first.
    first, *unlike = dict.fromkeys(split_query(location)[0].rpartition("/")[2] for location in locations)
    if unlike:
        raise InputError(f"{what} has both {first} and {unlike[0]}. {meaning} Give different files in a flat list.")
    _, *others = dict.fromkeys(map(absolute, locations))
    return replace(_file(locations[0], name), replicas=tuple(others))


def _of_definition(number: int, definition: Definition) -> list[File]:
    sample, trees = Sample(definition.name, json.dumps(definition.metadata), number), trees_of(definition)
    if len(trees) != len(definition.files):
        raise InputError(f"{definition.name!r} has {len(trees)} trees for {len(definition.files)} files.")
    return [
        replace(_file(url, tree), sample=sample, replicas=tuple(definition.replicas.get(url, ())))
        for url, tree in zip(definition.files, trees, strict=True)
    ]


def _as_given(url: str, pattern: str) -> str | None:
    """Return the name that local RDataFrame has for a match of a relative pattern."""
    if url == absolute(pattern):
        return None if pattern.startswith("~") or url == pattern else pattern
    # ROOT puts the working directory before a wildcard that has no folder.
    folder = pattern.rpartition("/")[0]
    if not folder or pattern.startswith(("~", "/")) or absolute(pattern) == pattern:
        return None
    return "./" * pattern.startswith("./") + str(Path(url).relative_to(Path.cwd()))


def _is_text(value: object) -> bool:
    return isinstance(value, (str, os.PathLike, ROOT.std.string, ROOT.TString))


def _paired(names: Any, patterns: Any) -> tuple[File, ...]:
    return tuple(
        file for name, pattern in zip(names, patterns, strict=True) for file in _files(str(name), str(pattern))
    )


def _of_spec(spec: Any) -> Dataset:
    files = [
        replace(file, sample=_sample(sample, number))
        for number, sample in enumerate(support().SamplesOf(spec))
        for file in _paired(sample.GetTreeNames(), sample.GetFileNameGlobs())
    ]
    info = spec.GetFriendInfo()
    friends = tuple(
        Friend(str(named.second), _paired(list(names) or [named.first] * len(patterns), patterns))
        for named, patterns, names in zip(
            info.fFriendNames, info.fFriendFileNames, info.fFriendChainSubNames, strict=True
        )
    )
    span = (spec.GetEntryRangeBegin(), spec.GetEntryRangeEnd())
    return Dataset(tuple(files), friends=friends, entry_range=None if span == (0, 2**63 - 1) else span)


def _sample(sample: Any, number: int) -> Sample:
    return Sample(str(sample.GetSampleName()), str(ROOT.Internal.RDF.ExportJSON(sample.GetMetaData())), number)


def _of_tree(tree: Any) -> Dataset:
    files = _files_of_tree(tree)
    friends = tuple(map(_friend, tree.GetListOfFriends())) if has_friends(tree) else ()
    if entry_list := tree.GetEntryList():
        if friends:
            raise OnlyLocalError("its tree has both friends and an entry list")
        files = _with_entries(files, entry_list, is_chain=isinstance(tree, ROOT.TChain))
    return Dataset(files, friends=friends)


def _friend(element: Any) -> Friend:
    tree = element.GetTree()
    if not tree:
        raise InputError(f"The friend {str(element.GetName())!r} is missing.")
    if tree.GetTreeIndex() or has_friends(tree):
        raise OnlyLocalError(f"the friend {str(element.GetName())!r} has an index, or friends of its own")
    return Friend(str(element.GetName()), _files_of_tree(tree))


def _with_entries(files: tuple[File, ...], entry_list: Any, *, is_chain: bool) -> tuple[File, ...]:
    # A chain has noted in each part of its list which of its files that part is for.
    parts = list(entry_list.GetLists() or [entry_list])
    by_position = {
        part.GetTreeNumber() if is_chain else 0: np.array(support().EntriesOf(part), np.longlong) for part in parts
    }
    nothing = np.array([], np.longlong)
    return tuple(
        replace(file, entry_list=by_position.get(position, nothing).tobytes()) for position, file in enumerate(files)
    )


def _files_of_tree(tree: Any) -> tuple[File, ...]:
    if isinstance(tree, ROOT.TChain):
        return tuple(_file(str(each.GetTitle()), str(each.GetName())) for each in tree.GetListOfFiles())
    url = _stored_at(tree.GetCurrentFile(), str(tree.GetName()))
    return (_file(url, str(ROOT.Internal.TreeUtils.GetTreeFullPaths(tree)[0])),)


def _file(location: str, name: str) -> File:
    url = absolute(location)
    return File(url, name, given=_as_given(url, location))


def _stored_at(file: Any, name: str) -> str:
    if not file or isinstance(file, ROOT.TMemFile) or file.IsWritable():
        raise OnlyLocalError(f"{name!r} is in memory, or in a file that is open for writing")
    return str(file.GetName())
