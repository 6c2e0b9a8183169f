"""What an invocation carries, and its reply."""

import base64
import pickle
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hepdeck_backends.credentials.files import Contents
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_model.records import TaskRecord

JOURNAL = Path("/tmp/hepdeck/journal")

ROOM = 4_400_000
"""The bytes that fit into a request or a reply. Lambda allows 6 MiB, and base64 adds a third."""

type Blob = bytes | str
"""Bytes, or their name in the run's folder."""


@dataclass(frozen=True)
class Errand:
    bucket: str
    run: str
    key: bytes = field(repr=False)
    """Of this run's objects. It is stored nowhere."""
    source: bytes
    """The user's headers and declarations, packed."""
    credentials: Contents = field(repr=False)
    plan: Blob
    """Pickled, without those."""
    task: Blob
    inputs: list[Blob]


@dataclass(frozen=True)
class Call:
    launch: WorkerLaunch
    errand: Errand | None = None
    """Without one, the container only starts ROOT."""


@dataclass(frozen=True)
class Done:
    record: TaskRecord
    result: Blob


@dataclass(frozen=True)
class OutOfTime:
    pass


@dataclass
class Bill:
    invocations: int = 0
    gb_seconds: float = 0.0


def packed(value: object) -> bytes:
    return zlib.compress(pickle.dumps(value))


def unpacked(content: bytes) -> Any:
    return pickle.loads(zlib.decompress(content))


def encoded(value: Call | Done | OutOfTime | None) -> str:
    return base64.b64encode(pickle.dumps(value)).decode()


def decoded(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))
