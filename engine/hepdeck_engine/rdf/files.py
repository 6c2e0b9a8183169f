"""Opens an input file to learn how it can be cut."""

from dataclasses import dataclass
from typing import Any

import ROOT

from hepdeck_engine.chunks import File
from hepdeck_engine.rdf.interpreter import collected_errors
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion
from hepdeck_model.urls import redact


@dataclass(frozen=True)
class Layout:
    is_ntuple: bool
    boundaries: list[int]
    """0, the start of each further cluster, and the number of entries."""
    file_id: str


def inspect(file: File) -> Layout:
    """Raises an InputError that names the file and the cause."""
    with collected_errors() as errors:
        try:
            return _layout(file)
        except (OSError, ROOT.std.exception) as error:
            fault = error
    # For a failed open PyROOT says only that it failed, and ROOT's log says why.
    cause = "; ".join(errors) if errors and not isinstance(fault, _UnfitError) else str(fault)
    raise InputError(redact(f"Cannot read {file.url}: {cause}"))


class _UnfitError(OSError):
    """A file that opens, but does not hold the dataset."""


def _layout(file: File) -> Layout:
    with ROOT.TDirectory.TContext(), ROOT.TFile.Open(file.url, "READ_WITHOUT_GLOBALREGISTRATION") as opened:
        if opened.TestBit(ROOT.TFile.kRecovered):
            raise _UnfitError("it is truncated, or its writer has not closed it.")
        file_id = str(opened.GetUUID().AsString())
        kind = _class_name(opened, file.name)
        if kind == "ROOT::RNTuple":
            clusters = ROOT.Internal.RDF.GetClustersAndEntries(file.name, file.url).first
            return Layout(True, sorted({0, *(cluster.fLastEntryPlusOne for cluster in clusters)}), file_id)
        if kind not in ("TTree", "TNtuple", "TNtupleD"):
            raise _UnfitError(f"its {file.name!r} is a {kind}, not a TTree or an RNTuple.")
        return Layout(False, _tree_boundaries(opened.Get(file.name)), file_id)


def _class_name(opened: Any, path: str) -> str:
    folder, _, name = path.rpartition("/")
    directory = opened.GetDirectory(folder) if folder else opened
    keys = list(directory.GetListOfKeys()) if directory else []
    for key in keys:
        if name in (key.GetName(), f"{key.GetName()};{key.GetCycle()}"):
            return str(key.GetClassName())
    near = suggestion(name, {str(key.GetName()) for key in keys})
    raise _UnfitError(f"it holds no TTree or RNTuple named {path!r}.{near}")


def _tree_boundaries(tree: Any) -> list[int]:
    if not tree:
        raise OSError("its tree cannot be read.")
    entries = tree.GetEntries()
    clusters = tree.GetClusterIterator(0)
    boundaries = []
    while (start := clusters.Next()) < entries:
        boundaries.append(start)
    return [*boundaries, entries]
