"""Paths and URLs, on local disk and at an origin alike."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

import ROOT

from hepdeck_engine.rdf.interpreter import collected_errors
from hepdeck_model.errors import InputError
from hepdeck_model.urls import redact

_WILDCARD = re.compile(r"[*?\[]")


def absolute(location: str) -> str:
    """A URL as it is; a path as workers, which have another working directory, need it."""
    return location if re.match(r"[a-z][a-z0-9+]*:/", location) else str(Path(location).expanduser().absolute())


def split_query(location: str) -> tuple[str, str]:
    """The query keeps its "?". One that no key follows is a wildcard."""
    query = re.search(r"\?[\w.%&-]+=.*", location)
    return (location[: query.start()], query.group()) if query else (location, "")


def listing(folder: str, query: str) -> list[str]:
    """The sorted names in a directory. Raises if it cannot be listed, since a partial list would lose data."""
    names: list[str] = []
    with collected_errors() as errors:
        if directory := ROOT.gSystem.OpenDirectory(f"{folder}/{query}"):
            names = list(iter(lambda: ROOT.gSystem.GetDirEntry(directory) or None, None))
            ROOT.gSystem.FreeDirectory(directory)
    if errors or not directory:
        raise InputError(redact(f"Cannot list the directory {folder}/. {' '.join(errors)}".strip()))
    return sorted(set(names) - {".", ".."})


def expand(pattern: str) -> list[str]:
    """The files that a URL or path means. Wildcards may stand in any part of its path."""
    path, query = split_query(absolute(pattern))
    host = re.match(r"\w+://[^/]*", path)  # an IPv6 address has brackets
    matches = _expand(path, query, host.end() if host else 0)
    if not matches:
        raise InputError(f"No file matches {redact(path)}.")
    return [match + query for match in matches]


def _expand(path: str, query: str, start: int) -> list[str]:
    wildcard = _WILDCARD.search(path, start)
    if not wildcard:
        return [path]
    folder = path[: path.rindex("/", 0, wildcard.start())]
    pattern, slash, rest = path[len(folder) + 1 :].partition("/")
    found = [f"{folder}/{name}" for name in listing(folder, query) if fnmatchcase(name, pattern)]
    if not slash:
        return found
    folders = [match for match in found if _is_directory(match + query)]
    return [path for match in folders for path in _expand(f"{match}/{rest}", query, len(match))]


def _is_directory(location: str) -> bool:
    status = ROOT.FileStat_t()
    if ROOT.gSystem.GetPathInfo(location, status) != 0:
        raise InputError(f"Cannot tell whether {redact(location)} is a directory.")
    return bool(ROOT.R_ISDIR(status.fMode))
