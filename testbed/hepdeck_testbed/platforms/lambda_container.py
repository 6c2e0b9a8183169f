"""hepdeck's handler, with what Lambda has and ministack lacks: a private /tmp, a role's keys, and the size limits."""

import functools
import json
import os
import tempfile
from typing import Any

from hepdeck_backends.aws_lambda import handler

_LIMIT = 6 * 1024 * 1024


@functools.cache
def _make_container() -> None:
    os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(prefix="container-")


def _within_limit[T](what: str, message: T) -> T:
    if len(json.dumps(message)) > _LIMIT:
        raise ValueError(f"The {what} exceeds {_LIMIT} bytes.")
    return message


def handle(event: dict[str, Any], context: Any) -> dict[str, str]:
    _make_container()
    os.environ.update(json.loads(os.environ["ROLE"]))
    return _within_limit("reply", handler.handle(_within_limit("request", event), context))
