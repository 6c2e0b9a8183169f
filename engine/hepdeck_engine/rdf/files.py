"""Opens an input file, and finds the cluster boundaries at which it can be split."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import ROOT

from hepdeck_cache.file_state import FileState
from hepdeck_cache.reading.claims import Claim, claimed
from hepdeck_cache.root_handlers import with_user_locations
from hepdeck_engine.dataset import File
from hepdeck_engine.rdf import origins
from hepdeck_engine.rdf.interpreter import cause, collected_errors, support
from hepdeck_engine.read_errors import ReadError, reports_failed_read
from hepdeck_model.shape import suggestion
from hepdeck_model.text.urls import redact


@dataclass(frozen=True)
class FileContents:
    tree: Any
    """The open TTree. None for an RNTuple, which RDataFrame opens by itself."""
    boundaries: list[int]
    """0, the start of each further cluster, and the number of entries."""
    file_id: str
    version: str | None
    """What tells this file from others with its UUID, if that is known."""
    size: int
    is_lzma: bool
    """Whether the file is compressed with LZMA, which is slow to read."""
    is_fingerprinted: bool = False
    """Whether `version` is the plug-in's fingerprint of the file."""

    @property
    def is_ntuple(self) -> bool:
        return self.tree is None


class _ContentError(OSError):
    """A file that opens, but does not hold the dataset."""


@contextmanager
def opened(file: File, checked: FileState | None = None) -> Iterator[FileContents]:
    """Open a file, or raise a ReadError that names the file and the cause.

    No file stays open longer than it is read: XRootD refuses to overwrite an open file, and goes on serving the old one
    if it is replaced on the server's disk.
    """
    origins.prepare_for(file.url)
    with ExitStack() as stack:
        claim = stack.enter_context(claimed_file(file, checked))
        why = None
        with collected_errors() as errors, ROOT.TDirectory.TContext():
            try:
                handle = ROOT.TFile.Open(file.url, "READ_WITHOUT_GLOBALREGISTRATION")
                stack.callback(handle.Close)
                contents = _contents(handle, file)
            except (OSError, ROOT.std.exception) as error:
                why, is_content_error = cause(error), isinstance(error, _ContentError)
        # After a failed read ROOT may go on, and give a file without keys or a tree without entries.
        if failed_reads := list(filter(reports_failed_read, errors)):
            why = failed_reads[0].partition(": ")[2]
        elif why and errors and not is_content_error:
            # For a failed open PyROOT says only that it failed, and ROOT's log says why.
            why = errors[0].partition(": ")[2]
        if why is not None:
            raise ReadError(redact(with_user_locations(f"Cannot read {file.url}: {why}")))
        yield replace(contents, version=claim.version, is_fingerprinted=bool(claim.version)) if claim else contents


@contextmanager
def claimed_file(file: File, checked: FileState | None = None) -> Iterator[Claim | None]:
    """Inside the block, ROOT gets one version of the file from any replica. Bytes that it cannot read are dropped."""
    with claimed(file.url, file.replicas, file.version, checked.text if checked else "") as claim:
        try:
            yield claim
        except ReadError as error:
            if claim and error.corruption == "dropped":
                claim.drop_cached_bytes()
            raise


def _contents(handle: Any, file: File) -> FileContents:
    if handle.TestBit(ROOT.TFile.kRecovered):
        raise _ContentError("it is truncated, or its writer has not closed it.")
    is_lzma = handle.GetCompressionAlgorithm() == ROOT.RCompressionSetting.EAlgorithm.kLZMA
    version = f"{handle.GetEND()} {handle.GetModificationDate().Get()}"
    about = (str(handle.GetUUID().AsString()), version, handle.GetEND(), is_lzma)
    kind = _class_name(handle, file.name)
    if kind == "ROOT::RNTuple":
        ends = support("ntuple_clusters.hxx").ClusterEndsOf(file.name, origins.ntuple_url(file.url))
        return FileContents(None, sorted({0, *ends}), *about)
    if kind not in ("TTree", "TNtuple", "TNtupleD"):
        raise _ContentError(f"its {file.name!r} is a {kind}, not a TTree or an RNTuple.")
    tree = handle.Get(file.name)
    if not tree:
        raise OSError("its tree cannot be read.")
    return FileContents(tree, _boundaries(tree), *about)


def _class_name(handle: Any, path: str) -> str:
    folder, _, name = path.rpartition("/")
    directory = handle.GetDirectory(folder) if folder else handle
    keys = list(directory.GetListOfKeys()) if directory else []
    for key in keys:
        if name in (key.GetName(), f"{key.GetName()};{key.GetCycle()}"):
            return str(key.GetClassName())
    near = suggestion(name, {str(key.GetName()) for key in keys})
    raise _ContentError(f"it holds no TTree or RNTuple named {path!r}.{near}")


def _boundaries(tree: Any) -> list[int]:
    entries = tree.GetEntries()
    clusters = tree.GetClusterIterator(0)
    boundaries = []
    while (start := clusters.Next()) < entries:
        boundaries.append(start)
    return [*boundaries, entries]


def has_friends(tree: Any) -> bool:
    return bool(tree.GetListOfFriends() and tree.GetListOfFriends().GetEntries())
