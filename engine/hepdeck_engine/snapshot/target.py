"""Where a Snapshot writes, and what it may do to a file that is there."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hepdeck_engine.snapshot.storage import XROOTD_SCHEMES, hidden_name, locate
from hepdeck_model.errors import InputError, RunError
from hepdeck_model.text.globs import absolute, split_query
from hepdeck_model.text.urls import redact

type Mode = Literal["RECREATE", "UPDATE", "NEW"]

MODES: dict[str, Mode] = {"RECREATE": "RECREATE", "UPDATE": "UPDATE", "NEW": "NEW", "CREATE": "NEW"}


@dataclass(frozen=True)
class Target:
    name: str
    """The name of the TTree or RNTuple, after any folders inside the file."""
    location: str
    """An absolute path, or an XRootD URL."""
    mode: Mode
    overwrites: bool
    """Whether UPDATE replaces an object of that name."""
    is_ntuple: bool
    keeps_parts: bool
    token: str
    """Tells this Snapshot's unfinished files from those of any other."""

    @property
    def is_on_disk(self) -> bool:
        return self.location.startswith("/")

    @property
    def draft_path(self) -> str:
        """Where the output is, in the target's storage, until it is whole."""
        return hidden_name(locate(self.location)[1], self.token)

    @property
    def shown(self) -> str:
        return redact(self.location)

    def covers(self, location: str) -> bool:
        """Return whether `location` is this target, or a file in its folder of parts."""
        ours, theirs = canonical(self.location), canonical(location)
        return theirs == ours or theirs.startswith(f"{ours}/")

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(f"Snapshot cannot write {self.shown}: {redact(str(error.strerror or error))}") from error


def location_of(filename: str) -> str:
    """Return a Snapshot's file name as an absolute path or an XRootD URL. ROOT expands variables in it too."""
    if not filename.strip():
        raise InputError("Snapshot needs a file name.")
    location = absolute(_without_file_scheme(os.path.expandvars(filename)))
    scheme = location.partition(":")[0]
    if location.startswith("/"):
        path, query = location, ""
    elif scheme in XROOTD_SCHEMES:
        path, query = split_query(location)
    else:
        raise InputError(f"Snapshot writes to a path or a root:// URL, not to {scheme}://.")
    if special := re.search(r"[?#*$]", path):
        raise InputError(
            f"Snapshot cannot write {redact(location)}: ROOT gives {special.group()!r} in a name a meaning."
        )
    return path.rstrip("/") + query


def canonical(location: str) -> str:
    """Return a spelling that all names of one file share, as far as that shows without asking a server."""
    location = absolute(_without_file_scheme(location))
    if location.startswith("/"):
        return str(Path(location).resolve())
    host, _, path = split_query(location)[0].partition("://")[2].partition("/")
    return host.rpartition("@")[2].lower().removesuffix(":1094") + os.path.normpath(f"/{path.lstrip('/')}")


def _without_file_scheme(location: str) -> str:
    return re.sub(r"^file:(//(localhost)?(?=/))?", "", location)
