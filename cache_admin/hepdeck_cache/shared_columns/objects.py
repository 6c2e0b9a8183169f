"""Named bytes in a group's directory or in a bucket. A name is FILE or FOLDER/FILE. A failure is an OSError."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hepdeck_cache.bucket import access
from hepdeck_cache.disk.reserve import Space
from hepdeck_model.errors import CacheError
from hepdeck_model.tiers.bucket import BucketSettings

_FOLDER_MODE, _FILE_MODE = 0o2770, 0o660


class Listed(NamedTuple):
    name: str
    size: int
    time: float


class Objects(Protocol):
    def prepare(self) -> None:
        """Raise unless this user may use the place."""

    def listed(self, folder: str | None) -> Iterator[Listed]:
        """Yield the objects of one folder, or of all."""

    def read(self, name: str) -> bytes: ...

    def write(self, name: str, content: bytes) -> None:
        """Make or replace an object, which others see whole or not at all."""

    def remove(self, names: Iterable[str]) -> None: ...


class DirectoryObjects:
    """Other members can put links anywhere, so none is followed."""

    def __init__(self, top: Path, group: str | None) -> None:
        self._top = top
        self._group = group

    def prepare(self) -> None:
        if not self._top.exists():
            self._top.parent.mkdir(exist_ok=True)
            self._make(self._top, self._group or self._top.parent.stat().st_gid)
        with self._opened("") as top:
            if os.fstat(top).st_mode & 0o007:
                raise OSError(errno.EINVAL, f"{self._top} is open to users outside its group. Give it the mode 2770")
        if not os.access(self._top, os.W_OK):
            raise PermissionError(errno.EACCES, f"You cannot write in {self._top}")

    def listed(self, folder: str | None) -> Iterator[Listed]:
        if folder is None:
            with suppress(FileNotFoundError), self._opened("") as top, os.scandir(top) as entries:
                for name in [each.name for each in entries if each.is_dir(follow_symlinks=False)]:
                    yield from self.listed(name)
            return
        with suppress(FileNotFoundError), self._opened(folder) as opened, os.scandir(opened) as entries:
            for each in entries:
                with suppress(FileNotFoundError):
                    status = each.stat(follow_symlinks=False)
                    yield Listed(f"{folder}/{each.name}", status.st_size, status.st_mtime)

    def read(self, name: str) -> bytes:
        folder, _, name = name.rpartition("/")
        with self._opened(folder) as opened:
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=opened)
        with os.fdopen(descriptor, "rb") as file:
            return file.read() if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""

    def write(self, name: str, content: bytes) -> None:
        if Space.at(self._top).shortfall(len(content)):
            raise OSError(errno.ENOSPC, "Its disk or quota is nearly full")
        (folder, _, name), draft = name.rpartition("/"), f"draft-{uuid.uuid4().hex}"
        if not (self._top / folder).exists():
            self._make(self._top / folder, None)
        with self._opened(folder) as opened:
            try:
                with os.fdopen(
                    os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=opened), "wb"
                ) as file:
                    os.fchmod(file.fileno(), _FILE_MODE)
                    file.write(content)
                os.replace(draft, name, src_dir_fd=opened, dst_dir_fd=opened)
            except OSError:
                with suppress(OSError):
                    os.unlink(draft, dir_fd=opened)
                raise

    def remove(self, names: Iterable[str]) -> None:
        folders = set()
        for folder, _, name in (each.rpartition("/") for each in names):
            folders.add(folder)
            with suppress(FileNotFoundError), self._opened(folder) as opened:
                os.unlink(name, dir_fd=opened)
        for folder in folders:
            with suppress(OSError):
                (self._top / folder).rmdir()

    def _make(self, path: Path, group: str | int | None) -> None:
        """The folder appears with its group and its mode, whatever the umask is."""
        (draft := path.with_name(f"draft-{uuid.uuid4().hex}")).mkdir(mode=0o700)
        try:
            if group is not None:
                shutil.chown(draft, group=int(group) if str(group).isdecimal() else group)
            draft.chmod(_FOLDER_MODE)
            draft.rename(path)
        except LookupError:
            raise OSError(errno.EINVAL, f"There is no Unix group {group!r}") from None
        except OSError:
            if not path.exists():  # else another process has made it meanwhile
                raise
        finally:
            with suppress(FileNotFoundError):
                draft.rmdir()

    @contextmanager
    def _opened(self, folder: str) -> Iterator[int]:
        descriptor = os.open(self._top / folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            yield descriptor
        finally:
            os.close(descriptor)


class BucketObjects:
    def __init__(self, settings: BucketSettings, top: str) -> None:
        self._settings = settings
        self._bucket, _, prefix = settings.url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/{top}/".lstrip("/")

    def prepare(self) -> None:
        with self._as_os_errors():
            self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)

    def listed(self, folder: str | None) -> Iterator[Listed]:
        with self._as_os_errors():
            prefix = f"{self._prefix}{folder}/" if folder else self._prefix
            for page in self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix):
                for each in page.get("Contents", ()):
                    if "/" in (name := each["Key"].removeprefix(self._prefix)):
                        yield Listed(name, each["Size"], each["LastModified"].timestamp())

    def read(self, name: str) -> bytes:
        with self._as_os_errors():
            return bytes(self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"].read())

    def write(self, name: str, content: bytes) -> None:
        with self._as_os_errors():
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=content)

    def remove(self, names: Iterable[str]) -> None:
        with self._as_os_errors():
            for name in names:
                self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    @cached_property
    def _client(self) -> Any:
        from botocore.config import Config
        from botocore.session import Session

        keys, seconds = access.find(self._settings, os.environ), self._settings.timeout_seconds
        config = Config(
            connect_timeout=seconds,
            read_timeout=seconds,
            retries={"mode": "standard", "total_max_attempts": 2},
            request_checksum_calculation="when_required",
        )
        return Session().create_client(
            "s3",
            region_name=keys.region,
            endpoint_url=keys.endpoint,
            aws_access_key_id=keys.access_key,
            aws_secret_access_key=keys.secret_key,
            aws_session_token=keys.token or None,
            config=config,
        )

    @contextmanager
    def _as_os_errors(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (access.NoKeysError, ClientError) as error:
            vars(self).pop("_client", None)  # the keys may have been renewed
            status = error.response["ResponseMetadata"]["HTTPStatusCode"] if isinstance(error, ClientError) else 403
            is_absent = isinstance(error, ClientError) and error.response["Error"].get("Code") == "NoSuchKey"
            code = errno.ENOENT if is_absent else errno.EACCES if status == 403 else errno.EIO
            raise OSError(code, str(error).rstrip(".")) from None
        except (BotoCoreError, CacheError) as error:
            raise OSError(errno.EIO, str(error).rstrip(".")) from None
