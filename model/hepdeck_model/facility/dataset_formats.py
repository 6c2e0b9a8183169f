"""Reads datasets from a list of files, ROOT's JSON dataset specification, or a coffea fileset."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from hepdeck_model.errors import InputError
from hepdeck_model.facility import dataset_rules
from hepdeck_model.facility.datasets import Definition, ImportRequest, Metadata
from hepdeck_model.shape import suggestion
from hepdeck_model.text import catalogue_names, file_lists, json_text
from hepdeck_model.text.urls import redact

MAX_DATASETS = 1000

type _File = tuple[object, object]
"""A file's location and its tree, as the text gives them."""
type _Table = dict[str, Any]

_DICTIONARY = re.compile(r"\s*+(?:\w++\s*+=\s*+)?\{")
_TREE_AFTER_COLON = re.compile(r"(?is)(?!.*\?)(.+\.root(?:\.\d+)?):(.+)")
_PARQUET = re.compile(r"\.(?:parq|parquet|pq)$")

# Keys in which coffea saves itself work, or says where a file came from.
_FILESET_NOTES = ("form", "compressed_form", "preload", "did")
_FILE_NOTES = ("num_entries", "num_selected_entries", "uuid", "lfn", "pfn")
_WHY_NOT_KEPT = {
    "friends": "The register keeps no friends",
    "range": "The register keeps no range of entries",
    "steps": "They are not known to cover the file, and the register keeps only whole files",
}


@dataclass(frozen=True)
class ParsedImport:
    format: Literal["list", "root", "coffea"]
    datasets: list[Definition]
    remarks: list[str]


def read(request: ImportRequest, expand: Callable[[str], list[str]] = lambda location: [location]) -> ParsedImport:
    """Parse the request's text. Everything in it is kept, or named in a remark or an error.

    `expand` returns the files that a location matches.
    """
    dataset_rules.check_text(request.description, "The description")
    return _Parser(request, expand).read()


def as_root_specification(datasets: Iterable[Definition]) -> str:
    """Return the datasets as samples. A sample's "replicas" is hepdeck's addition, which ROOT ignores."""
    samples = {each.name: each.model_dump(exclude={"name"}, exclude_defaults=True) for each in datasets}
    return json.dumps({"samples": samples})


class _Parser:
    def __init__(self, request: ImportRequest, expand: Callable[[str], list[str]]) -> None:
        self._request = request
        self._expand = expand
        self._files = 0
        self._remarks: dict[str, None] = {}

    def read(self) -> ParsedImport:
        text = self._request.text.lstrip("\ufeff")
        if not _DICTIONARY.match(text):
            files = file_lists.parse(text)
            if name := next(filter(catalogue_names.is_valid, files), None):
                raise InputError(f"{name} is no file. Register it with `hepdeck dataset import {name} --tree TREE`.")
            dataset = self._dataset(self._given_name(), map(_split, files), None)
            return ParsedImport("list", [dataset], list(self._remarks))
        document = json_text.table(text)
        samples = document.get("samples")
        # A fileset may have a dataset named "samples".
        if isinstance(samples, dict) and all(isinstance(each, dict) and "files" in each for each in samples.values()):
            self._check_keys(document, "The specification", kept=("samples",))
            datasets = [self._sample(name, sample) for name, sample in self._named(samples)]
            return ParsedImport("root", datasets, list(self._remarks))
        if "files" in document or (document and all(isinstance(tree, str) for tree in document.values())):
            document = {self._given_name(): document}
        datasets = [self._fileset_entry(name, entry) for name, entry in self._named(document)]
        return ParsedImport("coffea", datasets, list(self._remarks))

    def _given_name(self) -> str:
        if not self._request.name:
            raise InputError("These files come with no name for their dataset. Give one.")
        return self._request.name

    def _named(self, entries: _Table) -> list[tuple[str, Any]]:
        if not 0 < len(entries) <= MAX_DATASETS:
            raise InputError(f"There are {len(entries):,} datasets in this. An import takes 1 to {MAX_DATASETS:,}.")
        if self._request.name and len(entries) > 1:
            raise InputError(f"There are {len(entries)} datasets in this, each with its name. Give no other name.")
        named = [(self._request.name or name, entry) for name, entry in entries.items()]
        for name, _ in named:  # before a message quotes one
            dataset_rules.check_name(name, "A dataset's name")
        return named

    def _sample(self, name: str, sample: _Table) -> Definition:
        self._check_keys(sample, f"The sample {name!r}", kept=("files", "trees", "metadata", "replicas"))
        files, trees = _as_list(sample["files"]), _as_list(sample.get("trees") or [None])
        if len(trees) not in (1, len(files)):
            counts = f"{len(trees)} trees for {len(files)} files"
            raise InputError(f"The sample {name!r} has {counts}. Give one tree, or one for each file.")
        paired = zip(files, trees * len(files) if len(trees) == 1 else trees, strict=True)
        return self._dataset(name, paired, sample.get("metadata"), sample.get("replicas"))

    def _fileset_entry(self, name: str, entry: object) -> Definition:
        table = entry if isinstance(entry, dict) and "files" in entry else {"files": entry}
        self._check_keys(table, f"The dataset {name!r}", ("files", "treename", "metadata", "format"), _FILESET_NOTES)
        _check_format(table, f"The dataset {name!r}")
        return self._dataset(name, self._fileset_files(name, table), table.get("metadata"))

    def _fileset_files(self, name: str, table: _Table) -> Iterator[_File]:
        files, treename = table["files"], table.get("treename")
        if not isinstance(files, list | dict):
            raise InputError(f"{name!r} is neither a list of files nor a dictionary with them, as a fileset has.")
        for number, (file, tree) in enumerate(files.items() if isinstance(files, dict) else map(_split, files), 1):
            what = f"File {number} of {name!r}"
            own = self._object_path(tree, what) if isinstance(tree, dict) else tree
            # coffea's Runner would read one of the two trees, and its preprocess the other.
            if own and treename and own != treename:
                raise InputError(f"{what} names another tree than the dataset's 'treename'. Keep one of the two.")
            yield file, own or treename

    def _object_path(self, details: _Table, what: str) -> object:
        _check_format(details, what)
        whole = _covers(details.get("steps"), details.get("num_entries"))
        self._check_keys(details, what, ("object_path", "format"), (*_FILE_NOTES, "steps") if whole else _FILE_NOTES)
        return details.get("object_path")

    def _check_keys(self, table: _Table, what: str, kept: tuple[str, ...], notes: tuple[str, ...] = ()) -> None:
        for key, value in table.items():
            if key in kept or value in (None, [], {}) or self._left_out(key):
                continue
            if key not in notes:
                why = _WHY_NOT_KEPT.get(key, "The register has no place for that")
                advice = suggestion(key, kept) or " Leave the key out to go without."
                raise InputError(f"{what} has {_quoted(key)}. {why}.{advice}")
            self._remarks[f"{key!r} is not kept: a run has no need of it."] = None

    def _left_out(self, key: str) -> bool:
        if key in self._request.leave_out:
            self._remarks[f"{key!r} is left out, as you asked."] = None
        return key in self._request.leave_out

    def _dataset(self, name: str, files: Iterable[_File], metadata: object, replicas: object = None) -> Definition:
        urls: list[str] = []
        trees: list[str] = []
        for number, (location, own_tree) in enumerate(files, start=1):
            what, tree = f"File {number} of {name!r}", own_tree or self._request.tree
            if not isinstance(location, str) or not isinstance(tree, str | None):
                raise InputError(f"{what}, or its tree, is not given as text.")
            if _PARQUET.search(location):
                raise InputError(f"{what} is a Parquet file, which RDataFrame does not read.")
            if not tree:
                raise InputError(f"{what} comes with no name of a tree. Give one, such as Events.")
            found = self._expand(location.strip())
            urls += found
            trees += [tree.strip()] * len(found)
            self._files += len(found)
            if self._files > file_lists.MAX_FILES:
                raise InputError(f"There are more than {file_lists.MAX_FILES:,} files in this. Import it in parts.")
        dataset = Definition.model_construct(
            name=name,
            files=urls,
            trees=trees[:1] if len(set(trees)) == 1 else trees,
            metadata=self._metadata(name, {} if metadata is None else metadata),
            replicas=_replicas(name, replicas) if replicas and not self._left_out("replicas") else {},
        )
        dataset_rules.check(dataset)
        return dataset

    def _metadata(self, name: str, given: object) -> Metadata:
        if not isinstance(given, dict):
            raise InputError(f"The metadata of {name!r} are not a dictionary.")
        metadata: Metadata = {}
        for key, value in ({k: v for k, v in given.items() if not self._left_out(k)} | self._request.metadata).items():
            if isinstance(value, bool):
                self._remarks[f"{_quoted(key)} is kept as 1 or 0, for GetI: ROOT's metadata have no booleans."] = None
                metadata[key] = int(value)
            elif isinstance(value, int) and value not in dataset_rules.INTEGERS and abs(value) <= 2**53:
                self._remarks[f"{_quoted(key)} of {name!r} is too large for GetI, and is kept for GetD."] = None
                metadata[key] = float(value)
            elif isinstance(value, int | float | str):
                metadata[key] = value
            else:
                raise InputError(
                    f"The value of {_quoted(key)} in the metadata of {name!r} is neither a number nor text, "
                    "as ROOT's have to be. Leave the key out to go without."
                )
        return metadata


def _replicas(name: str, given: object) -> dict[str, list[str]]:
    if not isinstance(given, dict) or not all(
        isinstance(url, str) for each in given.values() for url in _as_list(each)
    ):
        raise InputError(f"The replicas of {name!r} are not a dictionary from a file's URL to a list of its others.")
    groups = (dict.fromkeys(str(each).strip() for each in (url, *_as_list(others))) for url, others in given.items())
    return {url: others for url, *others in groups if others}


def _quoted(key: str) -> str:
    return repr(redact(key[:200]))


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _split(file: object) -> _File:
    """Split a location from its tree, if it is written as for uproot: file.root:Events."""
    both = _TREE_AFTER_COLON.fullmatch(file) if isinstance(file, str) else None
    return (both[1], both[2]) if both else (file, None)


def _check_format(table: _Table, what: str) -> None:
    if table.get("format") not in (None, "root"):
        raise InputError(f"{what} has the format {_quoted(str(table['format']))}, and RDataFrame reads ROOT files.")


def _covers(steps: object, entries: object) -> bool:
    reached = 0
    for step in _as_list(steps):
        if not (isinstance(step, list) and len(step) == 2 and step[0] == reached):
            return False
        reached = step[1]
    return reached == entries
