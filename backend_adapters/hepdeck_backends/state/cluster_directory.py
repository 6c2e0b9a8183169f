"""A cluster's private files: its record, its TLS key and its logs.

Homes are often on NFS or AFS, so these are plain files that are replaced whole, and a pid counts only on its own host.
"""

import os
import socket
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import psutil
from filelock import FileLock
from pydantic import ValidationError

from hepdeck_cache.spec import Cache
from hepdeck_model import home
from hepdeck_model.clusters import StartRequest, is_cluster_name
from hepdeck_model.errors import ClusterError, Error, NoSuchClusterError
from hepdeck_model.facility.clusters import StopOrder
from hepdeck_model.shape import Shape, suggestion
from hepdeck_model.site import SiteSettings


class ClusterRecord(Shape):
    version: Literal[1] = 1
    name: str
    request: StartRequest
    backend: str
    options: dict[str, Any]
    site: SiteSettings
    """`backend`, `options` and `site` are what the request resolved to when the cluster started."""
    tag: str
    cache: Cache
    started: float
    host: str
    pid: int
    pid_birth: float
    """When the supervisor began, in seconds since boot, which tells it from a later process with its pid."""
    scratch: Path
    address: str | None = None
    """The scheduler's address, once it listens."""
    ended: str | None = None
    """Why the cluster ended, if the supervisor had time to write that."""
    stop: StopOrder | None = None
    """An admin's order to stop. It is written before the supervisor acts, for clients that lose the connection."""
    jobs_removed: bool = False

    @property
    def is_here(self) -> bool:
        return self.host == socket.gethostname()

    @property
    def is_reachable(self) -> bool:
        return self.is_here or not (self.address or "").startswith("tls://127.")

    def supervisor(self) -> psutil.Process | None:
        """Return the supervisor's process, if it is alive and on this host."""
        try:
            process = psutil.Process(self.pid)
            is_same = self.is_here and abs(birth(process) - self.pid_birth) < 1
            return process if is_same and process.status() != psutil.STATUS_ZOMBIE else None
        except psutil.Error:
            return None


def birth(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()


def _root() -> Path:
    root = home.state_directory() / "clusters"
    root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    root.mkdir(mode=0o700, exist_ok=True)
    return root


def names() -> list[str]:
    return sorted(record.parent.name for record in _root().glob("*/record.json"))


def lock() -> FileLock:
    """Return the lock that a process holds to claim a cluster's name, or to free it."""
    return FileLock(_root() / ".lock", mode=0o600)


class ClusterDirectory:
    def __init__(self, name: str) -> None:
        if not is_cluster_name(name):
            raise _no_such(name)
        self.name = name
        self.path = _root() / name
        self.tls_file = self.path / "tls.pem"
        self._record = self.path / "record.json"

    def read(self) -> ClusterRecord:
        try:
            return ClusterRecord.model_validate_json(self._record.read_bytes())
        except FileNotFoundError:
            raise _no_such(self.name) from None
        except ValidationError:
            raise ClusterError(f"{self._record} is damaged, or was written by a newer hepdeck.") from None

    def write(self, record: ClusterRecord) -> None:
        draft = self._record.with_suffix(f".{os.getpid()}")
        draft.touch(mode=0o600)
        draft.write_text(record.model_dump_json(indent=2), encoding="utf-8")
        draft.replace(self._record)

    def heartbeat(self) -> None:
        """Touch the record, to show other hosts that the supervisor is alive."""
        os.utime(self._record)

    def why_ended(self, record: ClusterRecord) -> str | None:
        """Return why the cluster has ended, if its record or this host's processes show that it has."""
        if record.ended or not record.is_here or record.supervisor():
            return record.ended
        with suppress(Error):  # the supervisor may have written the reason, and gone, since `record` was read
            if (stored := self.read()).tag == record.tag and stored.ended:
                return stored.ended
        return f"Its supervisor died.\n{self.log_tail('supervisor', 5)}".strip()

    def silent_seconds(self) -> float:
        """Return the time since the supervisor last touched its record."""
        with suppress(OSError):
            return time.time() - self._record.stat().st_mtime
        return 0

    def log(self, process: str) -> Path:
        return self.path / f"{process}.log"

    def log_tail(self, process: str, lines: int) -> str:
        try:
            with self.log(process).open(encoding="utf-8", errors="replace") as log:
                return "".join(deque(log, maxlen=lines)).rstrip()
        except FileNotFoundError:
            return ""
        except OSError as error:  # such as an expired AFS token
            return f"The log cannot be read: {error.strerror}."


def _no_such(name: str) -> NoSuchClusterError:
    advice = suggestion(name, names()) or " Start one from the hepdeck sidebar, or with hepdeck.start()."
    return NoSuchClusterError(f"There is no cluster named {name!r}.{advice}")
