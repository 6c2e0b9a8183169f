"""The origins that the facility app and its agents may read from."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple, Self
from urllib.parse import unquote

_URL = re.compile(
    r"(?P<scheme>x?roots?|https?)://(?P<host>[A-Za-z0-9_.*-]+|\[[0-9A-Fa-f:.]+\])(?::(?P<port>[0-9]{1,5}))?(?P<path>/.*)?"
)
# XRootD's client reads these files as lists of other URLs, and follows them.
_METALINKS = (".meta4", ".metalink")


class AllowedOrigin(NamedTuple):
    protocol: str
    """Empty for a path on this host."""
    host: str
    port: int
    parts: tuple[str, ...]

    @classmethod
    def of(cls, location: str) -> Self:
        """Parse a URL or path. Raises a ValueError if a server or client could interpret it differently."""
        if not location.isprintable():
            raise ValueError("it holds a control character")
        if location.startswith("/"):
            return cls("", "", 0, _parts(os.path.realpath(location)))
        if not (url := _URL.fullmatch(location)) or "?" in location or "#" in location:
            raise ValueError("it is neither a root:// or http(s):// URL without a query or a user, nor a full path")
        path = unquote(url["path"] or "")
        if {".", ".."} & set(re.split(r"[/\\;]", path)) or ":/" in path or path.endswith(_METALINKS):
            raise ValueError("it leads elsewhere, by .., a second URL or a metalink")
        protocol = url["scheme"] if url["scheme"].startswith("http") else "root"
        port = int(url["port"] or {"http": 80, "https": 443, "root": 1094}[protocol])
        return cls(protocol, url["host"].lower(), port, _parts(path))

    def contains(self, other: "AllowedOrigin") -> bool:
        is_host = other.host == self.host or ("*" in self.host and fnmatchcase(other.host, self.host))
        is_server = is_host and (other.protocol, other.port) == (self.protocol, self.port)
        return is_server and other.parts[: len(self.parts)] == self.parts


def _parts(path: str) -> tuple[str, ...]:
    return tuple(filter(None, path.split("/")))


def objection(origins: Iterable[AllowedOrigin], location: str) -> str | None:
    """Return the reason why `location` may not be read, or None if it may."""
    try:
        place = AllowedOrigin.of(location)
    except ValueError as error:
        return str(error)
    if any(origin.contains(place) for origin in origins):
        return None
    return "it is not under any of the origins in the [facility] table of the site configuration"
