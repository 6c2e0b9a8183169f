"""The settings of a site's XCache."""

import itertools
import re
from typing import Literal, NamedTuple, Self

from pydantic import field_validator, model_validator

from hepdeck_model.shape import UserInput

_URL = re.compile(
    r"(?i)x?(?P<scheme>roots?)://(?P<host>[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?(?P<path>/[^?\0\n]*)?"
)


class ServerDirectory(NamedTuple):
    """A server, and a directory on it."""

    scheme: str
    server: str
    """host:port"""
    directory: str
    """Starts and ends with a slash."""

    @classmethod
    def of(cls, url: str) -> Self:
        # The message leaves the URL out, since it may hold credentials.
        found = _URL.fullmatch(url)
        if not found or not 0 < int(found["port"] or 1094) < 2**16:
            raise ValueError("Write it as root://host:port, with no user name, password or query.")
        parts = [part for part in (found["path"] or "").split("/") if part]
        if {".", ".."} & set(parts):
            raise ValueError("Write its directory without . and .. in it.")
        server = f"{found['host'].lower()}:{int(found['port'] or 1094)}"
        return cls(found["scheme"].lower(), server, "".join(f"/{part}" for part in parts) + "/")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.server}/{self.directory}"


class XCacheSettings(UserInput):
    kind: Literal["xcache"] = "xcache"
    url: str
    """root://host:port"""
    origins: tuple[str, ...] = ()
    """The origins to read through it, such as root://eospublic.cern.ch//eos/opendata. If empty, the server is asked."""
    forwarding: bool | None = None
    """Whether the XCache forwards to many origins. Only for a server that does not say so. It needs `origins`."""
    directory: str | None = None
    """The directory in which the XCache's files can be read, to list them: its oss.localroot."""
    statistics: str | None = None
    """The file that `hepdeck xcache collect` keeps."""

    @field_validator("url")
    @classmethod
    def _only_a_server(cls, url: str) -> str:
        place = ServerDirectory.of(url)
        if place.directory != "/":
            raise ValueError("Write it as root://host:port, with no path.")
        return f"{place.scheme}://{place.server}"

    @field_validator("origins")
    @classmethod
    def _normalized(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(ServerDirectory.of(origin)) for origin in origins))

    @field_validator("directory", "statistics")
    @classmethod
    def _absolute(cls, path: str | None) -> str | None:
        if path is not None and (not path.startswith("/") or "\0" in path):
            raise ValueError("Give a path that starts with a slash.")
        return path

    @model_validator(mode="after")
    def _no_collisions(self) -> Self:
        if self.forwarding is not None and not self.origins:
            raise ValueError("With forwarding, also list the origins that the XCache serves.")
        for one, other in itertools.permutations(map(ServerDirectory.of, self.origins), 2):
            if one.server != other.server and other.directory.startswith(one.directory):
                raise ValueError(
                    f"The origins {one} and {other} could collide, because an XCache stores files by path alone. "
                    "Give each a directory that the other does not have, or an XCache of its own."
                )
        return self
