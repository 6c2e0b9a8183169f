"""The request and the reply of a Lambda invocation, and their encoding."""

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

MAX_PAYLOAD_BYTES = 4_400_000
"""The bytes that fit into a request or a reply. Lambda allows 6 MiB, and base64 adds a third."""

type Blob = bytes | str
"""Bytes, or the name under which the run's folder stores them."""


@dataclass(frozen=True)
class InvocationPayload:
    bucket_url: str
    run: str
    key: bytes = field(repr=False)
    """The key that seals this run's objects. It is stored nowhere."""
    source: bytes
    """The user's headers and declarations, from `packed`."""
    credentials: Contents = field(repr=False)
    plan: Blob
    """The pickled plan, without the headers and declarations."""
    task: Blob
    inputs: list[Blob]


@dataclass(frozen=True)
class Call:
    launch: WorkerLaunch
    payload: InvocationPayload | None = None
    """The task to run. Without a payload, the container only starts ROOT."""


@dataclass(frozen=True)
class Done:
    record: TaskRecord
    result: Blob


@dataclass(frozen=True)
class TimedOut:
    pass


@dataclass
class Bill:
    invocations: int = 0
    gb_seconds: float = 0.0


def packed(value: object) -> bytes:
    return zlib.compress(pickle.dumps(value))


def unpacked(content: bytes) -> Any:
    return pickle.loads(zlib.decompress(content))


def encoded(value: Call | Done | TimedOut | None) -> str:
    return base64.b64encode(pickle.dumps(value)).decode()


def decoded(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))
