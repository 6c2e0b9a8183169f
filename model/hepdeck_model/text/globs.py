"""Wildcards in paths and URLs."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from hepdeck_model.errors import InputError
from hepdeck_model.text.urls import redact

_WILDCARD = re.compile(r"[*?\[]")


def absolute(location: str) -> str:
    """Return a URL unchanged, and a path made absolute, since workers have another working directory."""
    return location if re.match(r"[a-z][a-z0-9+]*:/", location) else str(Path(location).expanduser().absolute())


def split_query(location: str) -> tuple[str, str]:
    """Return a location's path and its query, with the "?". A "?" that no key follows is a wildcard."""
    query = re.search(r"\?[\w.%&-]+=.*", location)
    return (location[: query.start()], query.group()) if query else (location, "")


@dataclass(frozen=True)
class Globber:
    """Expands wildcards, given functions that list a directory and test for one.

    Both functions take a path and a query. They must raise if they cannot tell, since a partial list would lose data.
    """

    listing: Callable[[str, str], list[str]]
    is_directory: Callable[[str, str], bool]

    def expand(self, pattern: str) -> list[str]:
        """Return the files that a URL or path matches. Wildcards may stand in any part of its path."""
        path, query = split_query(absolute(pattern))
        host = re.match(r"\w+://[^/]*", path)  # an IPv6 address has brackets
        matches = self._expand(path, query, host.end() if host else 0)
        if not matches:
            raise InputError(f"No file matches {redact(path)}.")
        return [match + query for match in matches]

    def _expand(self, path: str, query: str, start: int) -> list[str]:
        wildcard = _WILDCARD.search(path, start)
        if not wildcard:
            return [path]
        folder = path[: path.rindex("/", 0, wildcard.start())]
        pattern, slash, rest = path[len(folder) + 1 :].partition("/")
        found = [f"{folder}/{name}" for name in sorted(self.listing(folder, query)) if fnmatchcase(name, pattern)]
        if not slash:
            return found
        folders = [match for match in found if self.is_directory(match, query)]
        return [path for match in folders for path in self._expand(f"{match}/{rest}", query, len(match))]
