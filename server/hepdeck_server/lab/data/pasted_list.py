"""Parses a pasted list of URLs, paths and patterns, or of datasets' names, and expands it to files."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from hepdeck_backends.catalogues import lookup
from hepdeck_cache import locations
from hepdeck_model.errors import InputError
from hepdeck_model.text import catalogue_names, file_lists
from hepdeck_model.text.globs import absolute, split_query
from hepdeck_model.text.urls import redact

MAX_FILES = 10_000
_REGISTERED = "registered:"
QUERIES_LEFT_OUT = "# Queries and passwords are left out of these URLs. Add them again if the origin needs them."


@dataclass(frozen=True)
class PastedList:
    patterns: list[str]
    """The list's entries, made absolute and without duplicates."""
    files: list[str]
    repeats: int
    names: list[str] = field(default_factory=list)
    """The entries of a list of datasets' names. Its `patterns` are the datasets' files."""
    replicas: dict[str, list[str]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @property
    def datasets(self) -> list[str]:
        """The names, as `hepdeck.dataset` takes them."""
        return [name.removeprefix(_REGISTERED) for name in self.names]

    @property
    def is_redacted(self) -> bool:
        return not self.names and any(redact(pattern) != pattern for pattern in self.patterns)

    def safe_text(self) -> str:
        """Return text that parses as the same list, but without anything that may be a credential."""
        lines = self.names or [redact(pattern) for pattern in self.patterns]
        quoted = [line if re.fullmatch(r"[\w/:.*?@+-]+", line) else json.dumps(line) for line in lines]
        return "\n".join([QUERIES_LEFT_OUT, *quoted] if self.is_redacted else quoted)


def read(text: str, root: Path) -> PastedList:
    """Parse and expand `text`. This lists directories, so it blocks. A relative path starts at `root`."""
    typed = file_lists.parse(text)
    if not typed:
        raise InputError("The list has no files. Give URLs, paths, or a pattern such as root://host//store/*.root.")
    if any(map(_is_name, typed)):
        return _of_datasets(typed)
    patterns = list(dict.fromkeys(_absolute_pattern(pattern, root) for pattern in typed))
    files: list[str] = []
    for pattern in patterns:
        files += locations.expand([pattern])
        _check_size(files)
    _check_distinct(files)
    return PastedList(patterns, files, len(typed) - len(patterns))


def _is_name(entry: str) -> bool:
    return entry.startswith(_REGISTERED) or catalogue_names.has_prefix(entry)


def _of_datasets(typed: list[str]) -> PastedList:
    if not all(map(_is_name, typed)):
        raise InputError("The list has both files and names of datasets. Give one kind or the other.")
    names = list(dict.fromkeys(typed))
    remarks: list[str] = []
    datasets = [lookup.find(name.removeprefix(_REGISTERED), remarks.append) for name in names]
    files = [url for each in datasets for url in each.files]
    _check_size(files)
    # Two datasets may have one file under different first URLs.
    _check_distinct(files + [url for each in datasets for others in each.replicas.values() for url in others])
    replicas = {url: others for each in datasets for url, others in each.replicas.items()}
    return PastedList(files, files, len(typed) - len(names), names, replicas, remarks)


def _check_size(files: list[str]) -> None:
    if len(files) > MAX_FILES:
        raise InputError(f"This view takes up to {MAX_FILES:,} files. Use a notebook for more.")


def _check_distinct(files: list[str]) -> None:
    name, count = Counter(files).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} entries of the list match {redact(name)}, whose events would count {count} times.")


def escape_pattern(location: str) -> str:
    """Return the pattern that matches only `location`."""
    path, query = split_query(location)
    host = re.match(r"\w+://[^/]*", path)
    start = host.end() if host else 0
    return path[:start] + re.sub(r"[*?\[]", r"[\g<0>]", path[start:]) + query


def _absolute_pattern(pattern: str, root: Path) -> str:
    if not re.match(r"[a-z][a-z0-9+]*:/|[/~]", pattern):
        return str(Path(escape_pattern(str(root))) / pattern)
    try:
        return absolute(pattern)
    except RuntimeError:
        raise InputError(f"{redact(pattern)} starts with a home directory that does not exist.") from None
