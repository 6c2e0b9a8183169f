"""Finds the byte ranges of a file's columns. Reads with uproot, straight from the origin, so that no cache changes."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import uproot

from hepdeck_cache import plugin, spec
from hepdeck_cache.reading.uproot_source import PluginSource
from hepdeck_model.errors import Error, InputError
from hepdeck_model.shape import suggestion
from hepdeck_model.text.urls import HTTP_SCHEMES, XROOTD_SCHEMES, redact

_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
_HEADER_BYTES = 20


class Extent(NamedTuple):
    """A basket or a page: its byte range in the file, and the range of entries that it holds."""

    start: int
    stop: int
    first_entry: int
    end_entry: int


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    extents: tuple[Extent, ...]
    """The column's baskets or pages, including those of its members."""
    lengths: tuple[Extent, ...] = ()
    """The baskets or pages that hold the lengths of the column's collections, which are read with it."""
    embedded: int = 0
    """The column's share of the tree's own record, which holds the baskets that were never written out."""

    @property
    def size(self) -> int:
        """The compressed size in bytes."""
        return sum(extent.stop - extent.start for extent in self.extents) + self.embedded


@dataclass(frozen=True)
class TreeLayout:
    """The columns of one TTree or RNTuple, and their places in the file."""

    name: str
    is_ntuple: bool
    entries: int
    file_size: int
    columns: tuple[Column, ...]
    record: Extent
    """The tree's own metadata, which every reader needs. A TTree's last baskets may lie within it."""
    has_friends: bool = False

    def choose(self, patterns: Sequence[str]) -> list[Column]:
        """Return the columns that match names or wildcards, in the file's order. Each pattern must match one."""
        names = [column.name for column in self.columns]
        chosen: set[str] = set()
        for pattern in patterns:
            found = {pattern} if pattern in names else {name for name in names if fnmatchcase(name, pattern)}
            if not found:
                raise InputError(f"{self.name} has no column {pattern!r}.{suggestion(pattern, names)}")
            chosen |= found
        return [column for column in self.columns if column.name in chosen]


def tree_names(url: str) -> list[str]:
    """Return the names of the file's TTrees and RNTuples."""
    with _opened(url) as file:
        return _names(file)


def read_layout(url: str, tree: str | None = None) -> TreeLayout:
    """Return the layout of `tree`. The default is the tree named Events, or else the file's only tree."""
    with _opened(url) as file:
        names = _names(file)
        if tree is None and ("Events" in names or len(names) == 1):
            tree = "Events" if "Events" in names else names[0]
        if tree is None or tree not in names:
            what = f"has no tree {tree!r}" if tree else "has several trees, so name one" if names else "has no tree"
            raise InputError(f"{redact(url)} {what}.{f' It has: {", ".join(names)}.' if names else ''}")
        found = file[tree]
        is_ntuple = file.classname_of(tree) == "ROOT::RNTuple"
        key, entries = file.key(tree), int(found.num_entries)
        compression = key.data_compressed_bytes / key.data_uncompressed_bytes
        columns = tuple(_fields(found) if is_ntuple else _branches(found, compression))
        record = Extent(key.fSeekKey + key.fKeylen, key.fSeekKey + key.fNbytes, 0, entries)
        has_friends = not is_ntuple and bool(found.member("fFriends", none_if_missing=True))
        return TreeLayout(tree, is_ntuple, entries, int(file.file.source.num_bytes), columns, record, has_friends)


@contextmanager
def _opened(url: str) -> Iterator[Any]:
    is_remote = url.startswith(XROOTD_SCHEMES + HTTP_SCHEMES)
    location = url if is_remote else str(Path(url.removeprefix("file:")).expanduser())
    source = PluginSource if is_remote else uproot.MemmapSource
    # With the cache off, this only sets XrdCl's timeouts.
    with plugin.reading_through(spec.resolve("off")) if is_remote else nullcontext():
        try:
            with uproot.open({location: None}, handler=source, array_cache=None) as file:
                if file.file.source.num_bytes < file.file.fEND:
                    raise EOFError
                yield file
        except Error:
            raise
        except Exception as error:  # a damaged file can make uproot's parser raise anything
            why = _cause(error, location, is_remote=is_remote)
            raise InputError(f"Cannot read {redact(url)}: {redact(why)}") from None


def _cause(error: Exception, location: str, *, is_remote: bool) -> str:
    if isinstance(error, FileNotFoundError):
        return "there is no such file"
    message = (str(error) or repr(error)).strip().partition("\n")[0]
    # The plug-in's errors begin with the URL. A second open would only wait for the origin again.
    if is_remote and message.startswith(redact(location)):
        return message
    try:
        header, size = _header_and_size(location, is_remote=is_remote)
    except OSError:
        return message
    if not size:
        return "the file is empty. Its writer or its transfer may have failed."
    if not b"root".startswith(header[:4]):
        return "not a ROOT file."
    # The header's fEND has 8 bytes where its version is above a million, and else 4.
    end = int.from_bytes(header[12 : 20 if int.from_bytes(header[4:8]) >= 1_000_000 else 16])
    if size < max(end, _HEADER_BYTES):
        whole = f" of its {end:,}" * (size >= _HEADER_BYTES)
        return f"the file is truncated, and has only {size:,}{whole} bytes. Copy it again, or wait for its writer."
    return f"the file is damaged, or its writer has not closed it. ({message})"


def _header_and_size(location: str, *, is_remote: bool) -> tuple[bytes, int]:
    if not is_remote:
        with Path(location).open("rb") as file:
            return file.read(_HEADER_BYTES), file.seek(0, os.SEEK_END)
    with PluginSource(location) as source:
        size = source.num_bytes
        return bytes(source.chunk(0, min(size, _HEADER_BYTES)).raw_data) if size else b"", size


def _names(file: Any) -> list[str]:
    return list(dict.fromkeys(file.keys(cycle=False, filter_classname=lambda name: name in _CLASSES)))


def _branches(parent: Any, compression: float, above: str = "") -> Iterator[Column]:
    """`compression` is the ratio of the sizes of the tree's record, on disk and in memory."""
    for branch in parent.branches:
        # Use RDataFrame's name for the branch. A member's name may already start with its parent's.
        name = branch.name if branch.name.startswith(above.rstrip(".")) else f"{above.rstrip('.')}.{branch.name}"
        name = name.partition("[")[0]
        count = branch.count_branch
        members = [branch, *branch.itervalues(recursive=True)]
        lengths = _baskets([count]) if count is not None else ()
        embedded = math.ceil(compression * sum(map(_embedded_bytes, members)))
        yield Column(name, branch.typename, _baskets(members), lengths, embedded)
        yield from _branches(branch, compression, name)


def _embedded_bytes(branch: Any) -> int:
    return sum(len(basket.data) for basket in branch.embedded_baskets)


def _baskets(branches: Iterable[Any]) -> tuple[Extent, ...]:
    extents = []
    for branch in branches:
        starts, sizes, entries = (branch.member(f"fBasket{what}").tolist() for what in ("Seek", "Bytes", "Entry"))
        written = branch.member("fWriteBasket")
        entries = [*entries[:written], entries[written] if written < len(entries) else branch.num_entries]
        extents += [Extent(starts[i], starts[i] + sizes[i], entries[i], entries[i + 1]) for i in range(written)]
    return tuple(extent for extent in extents if extent.start)


def _fields(ntuple: Any) -> Iterator[Column]:
    fields, own = ntuple.field_records, _pages_by_field(ntuple)
    children = defaultdict(list)
    for index, field in enumerate(fields):
        children[None if field.parent_field_id == index else field.parent_field_id].append(index)

    def pages(index: int) -> tuple[Extent, ...]:
        return tuple(dict.fromkeys([*own[index], *(page for child in children[index] for page in pages(child))]))

    def walk(parent: int | None, above: str, lengths: tuple[Extent, ...]) -> Iterator[Column]:
        for index in children[parent]:
            field = fields[index]
            # A collection's item is named _0, and is no column of its own.
            is_item = parent is not None and field.field_name.removeprefix("_").isdecimal()
            name = above if is_item else f"{above}.{field.field_name}".removeprefix(".")
            if not is_item:
                yield Column(name, field.type_name or "record", pages(index), lengths)
            yield from walk(index, name, (*lengths, *own[index]))

    return walk(None, "", ())


def _pages_by_field(ntuple: Any) -> dict[int, list[Extent]]:
    owners = [(record.idx, record.field_id) for record in ntuple.column_records]
    owners += [(alias.physical_id, alias.field_id) for alias in ntuple.alias_column_records]
    own: dict[int, list[Extent]] = defaultdict(list)
    for summary, cluster in zip(ntuple.cluster_summaries, ntuple.page_link_list, strict=True):
        first, end = summary.num_first_entry, summary.num_first_entry + summary.num_entries
        for column, field in owners:
            # A column that was added later has no pages in earlier clusters.
            for page in cluster[column].pages if column < len(cluster) else ():
                start = page.locator.offset
                own[field].append(Extent(start, start + page.locator.num_bytes, first, end))
    return own
