"""Expands wildcards without ROOT, for processes that do not load it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hepdeck_cache import plugin, spec
from hepdeck_model.errors import InputError
from hepdeck_model.text.globs import Globber
from hepdeck_model.text.urls import XROOTD_SCHEMES, redact


def expand(patterns: Iterable[str]) -> list[str]:
    """Return the files that the patterns match, in the order given and without duplicates."""
    globber = Globber(_listing, _is_directory)
    return list(dict.fromkeys(url for pattern in patterns for url in globber.expand(pattern)))


def _listing(folder: str, query: str) -> list[str]:
    if folder.startswith(XROOTD_SCHEMES):
        return [entry.name for entry in _request("dirlist", folder, query) if entry.name not in (".", "..")]
    if "://" in folder:
        raise InputError(f"Wildcards work in paths and root:// URLs. List the files of {redact(folder)}/ one by one.")
    try:
        return [path.name for path in Path(f"{folder}/").iterdir()]
    except OSError as error:
        raise InputError(f"Cannot list the directory {folder}/: {error.strerror}.") from None


def _is_directory(path: str, query: str) -> bool:
    if not path.startswith(XROOTD_SCHEMES):
        return Path(path).is_dir()
    from XRootD.client.flags import StatInfoFlags

    return bool(_request("stat", path, query).flags & StatInfoFlags.IS_DIR)


def _request(operation: str, url: str, query: str) -> Any:
    from XRootD.client import FileSystem

    scheme, _, host, *path = url.split("/")
    # With the cache off, this only sets XrdCl's timeouts.
    with plugin.reading_through(spec.resolve("off")):
        status, answer = getattr(FileSystem(f"{scheme}//{host}"), operation)(("/".join(path) or "/") + query)
    if not status.ok:
        raise InputError(f"Cannot list {redact(url)}: {redact(status.message.strip())}")
    return answer
