"""Operations on whole files and folders, on a local disk or at an XRootD server. Each failure is an OSError."""

import errno
import os
import secrets
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from hepdeck_model.text.globs import split_query

XROOTD_SCHEMES = ("root", "roots", "xroot", "xroots")

_XROOTD_NOT_FOUND = 3011


@dataclass(frozen=True)
class Status:
    kind: Literal["file", "folder", "special file"]
    size: int
    modified: int


class Storage(Protocol):
    """Paths have no scheme, host or query."""

    def url(self, path: str) -> str:
        """Return the name under which ROOT opens `path`."""

    def status(self, path: str) -> Status | None:
        """Return the path's status, or None if nothing has that name."""

    def names(self, folder: str) -> list[str]: ...

    def read(self, path: str, size: int) -> bytes:
        """Return up to `size` bytes from the file's start."""

    def download(self, path: str, local: Path) -> None: ...

    def upload(self, local: Path, path: str) -> None: ...

    def rename(self, path: str, new_path: str) -> None:
        """Replace the file at `new_path`, if there is one."""

    def make_folder(self, path: str) -> None: ...

    def remove(self, path: str) -> None: ...

    def remove_folder(self, path: str) -> None:
        """Remove an empty folder."""


def locate(location: str) -> tuple[Storage, str]:
    """Return the storage of an absolute path or an XRootD URL, and the path in it."""
    if location.startswith("/"):
        return Disk(), location
    address, query = split_query(location)
    scheme, _, rest = address.partition("://")
    host, _, path = rest.partition("/")
    return XRootDServer(f"{scheme}://{host}/", query), f"/{path.lstrip('/')}"


def hidden_name(path: str, token: str) -> str:
    """Return a path beside `path` that neither `*.root` nor a listing shows."""
    folder, _, name = path.rpartition("/")
    return f"{folder}/.{name[:40]}.{token}.partial"


def sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


class Disk:
    def url(self, path: str) -> str:
        return path

    def status(self, path: str) -> Status | None:
        try:
            found = Path(path).stat()
        except FileNotFoundError:
            return None
        if stat.S_ISDIR(found.st_mode):
            return Status("folder", found.st_size, found.st_mtime_ns)
        return Status("file" if stat.S_ISREG(found.st_mode) else "special file", found.st_size, found.st_mtime_ns)

    def names(self, folder: str) -> list[str]:
        return sorted(each.name for each in Path(folder).iterdir())

    def read(self, path: str, size: int) -> bytes:
        with Path(path).open("rb") as file:
            return file.read(size)

    def download(self, path: str, local: Path) -> None:
        shutil.copy(path, local)

    def upload(self, local: Path, path: str) -> None:
        shutil.copyfile(local, path)
        sync(Path(path))

    def rename(self, path: str, new_path: str) -> None:
        Path(path).replace(new_path)

    def make_folder(self, path: str) -> None:
        Path(path).mkdir()

    def remove(self, path: str) -> None:
        Path(path).unlink()

    def remove_folder(self, path: str) -> None:
        Path(path).rmdir()


class XRootDServer:
    def __init__(self, server: str, query: str) -> None:
        # The XRootD package around these bindings stops XrdCl's threads at exit, and ROOT would then wait for ever to
        # close its own files.
        from pyxrootd import client  # type: ignore[import-untyped]

        self._client = client
        self._server = server
        self._query = query
        self._system = client.FileSystem(server + query)

    def url(self, path: str) -> str:
        return self._server + path + self._query

    def status(self, path: str) -> Status | None:
        try:
            found = _answer(*self._system.stat(path + self._query))
        except FileNotFoundError:
            return None
        is_folder = found["flags"] & 2  # kXR_isDir
        return Status("folder" if is_folder else "file", found["size"], found["modtime"])

    def names(self, folder: str) -> list[str]:
        return sorted(each["name"] for each in _answer(*self._system.dirlist(folder + self._query))["dirlist"])

    def read(self, path: str, size: int) -> bytes:
        file = self._client.File()
        _answer(*file.open(self.url(path), 16))  # kXR_open_read
        try:
            return bytes(_answer(*file.read(0, size)))
        finally:
            file.close()

    def download(self, path: str, local: Path) -> None:
        self._copy(self.url(path), str(local))

    def upload(self, local: Path, path: str) -> None:
        self._copy(str(local), self.url(path))

    def rename(self, path: str, new_path: str) -> None:
        if self.status(new_path) is None:
            self._move(path, new_path)
            return
        # After a rename onto a file that any client has open, the server would go on serving the old one to all.
        aside = f"{new_path}.replaced-{secrets.token_hex(4)}"
        self._move(new_path, aside)
        try:
            self._move(path, new_path)
        except BaseException:
            self._move(aside, new_path)
            raise
        with suppress(OSError):  # the new file is in place, and the old one stays beside it
            self.remove(aside)

    def make_folder(self, path: str) -> None:
        _answer(*self._system.mkdir(path + self._query, 1, 0o755))  # kXR_mkdirpath, as for a new file

    def remove(self, path: str) -> None:
        _answer(*self._system.rm(path + self._query))

    def remove_folder(self, path: str) -> None:
        _answer(*self._system.rmdir(path + self._query))

    def _move(self, path: str, new_path: str) -> None:
        _answer(*self._system.mv(path + self._query, new_path + self._query))

    def _copy(self, source: str, target: str) -> None:
        process = self._client.CopyProcess()
        process.add_job(source, target, force=True)
        _answer(process.prepare())
        status, jobs = process.run()
        for each in (*(job["status"] for job in jobs), status):
            _answer(each)


def _answer(status: dict[str, Any], response: Any = None) -> Any:
    if not status["ok"]:
        raise OSError(errno.ENOENT if status["errno"] == _XROOTD_NOT_FOUND else errno.EIO, status["message"].strip())
    return response
