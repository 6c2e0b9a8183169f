"""Expands wildcards in paths and URLs, on a local disk and at an origin alike."""

import ROOT

from hepdeck_engine.rdf.interpreter import collected_errors
from hepdeck_engine.rdf.origins import prepare_for
from hepdeck_model.errors import InputError
from hepdeck_model.text.globs import Globber
from hepdeck_model.text.urls import redact


def listing(folder: str, query: str) -> list[str]:
    """Return the sorted names in a directory. Raise if it cannot be listed, since a partial list would lose data."""
    prepare_for(folder)
    names: list[str] = []
    with collected_errors() as errors:
        if directory := ROOT.gSystem.OpenDirectory(f"{folder}/{query}"):
            names = list(iter(lambda: ROOT.gSystem.GetDirEntry(directory) or None, None))
            ROOT.gSystem.FreeDirectory(directory)
    if errors or not directory:
        raise InputError(redact(f"Cannot list the directory {folder}/. {' '.join(errors)}".strip()))
    return sorted(set(names) - {".", ".."})


def _is_directory(path: str, query: str) -> bool:
    location = path + query
    status = ROOT.FileStat_t()
    if ROOT.gSystem.GetPathInfo(location, status) != 0:
        raise InputError(f"Cannot tell whether {redact(location)} is a directory.")
    return bool(ROOT.R_ISDIR(status.fMode))


expand = Globber(listing, _is_directory).expand
