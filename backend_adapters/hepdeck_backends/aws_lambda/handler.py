"""The Lambda function: `hepdeck_backends.aws_lambda.handler.handle`."""

import functools
import pickle
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import boto3

from hepdeck_backends.adapters.aws_lambda import calls
from hepdeck_backends.adapters.aws_lambda.calls import Blob, Call, Done, Errand, OutOfTime
from hepdeck_backends.adapters.platforms.platform_worker import Post
from hepdeck_backends.adapters.platforms.run_folder import Folder
from hepdeck_backends.adapters.platforms.sealed_bucket import Vault, s3_client
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_engine import versions
from hepdeck_engine.tasks import Plan
from hepdeck_engine.worker.slot import TaskCancelledError
from hepdeck_model.errors import Error

# A container that Lambda has to stop loses its compiled graphs, and may keep the user's files until the next call.
_MARGIN_SECONDS = 3
_LEASE_SECONDS = 2
_JOURNAL_SHARE, _REUSE_SHARE = 0.5, 0.2

_plans: dict[str, Plan] = {}
"""The latest."""


def handle(event: dict[str, Any], context: Any) -> dict[str, str]:
    """The keys of the event and the reply never change, so that any function can say that its version differs."""
    deadline = time.monotonic() + context.get_remaining_time_in_millis() / 1000 - _MARGIN_SECONDS
    try:
        versions.check("The function", versions.without_root(), event["versions"])
        call: Call = calls.decoded(event["call"])
        _post().settle(_in_this_container(call.launch), "lambda", 0)
        if call.errand is None:
            _post().start()
        return {"answer": calls.encoded(_perform(call.errand, deadline) if call.errand else None)}
    except Error as error:
        return {"refusal": str(error)}


@functools.cache
def _post() -> Post:
    return Post(Path(tempfile.gettempdir()))


@functools.cache
def _s3() -> Any:
    return s3_client(boto3.Session())


def _in_this_container(launch: WorkerLaunch) -> WorkerLaunch:
    """The caches in /tmp must leave room there."""
    temporary = Path(tempfile.gettempdir())
    room, changes = shutil.disk_usage(temporary).total, dict[str, object]()
    if (cache := launch.cache).directory == calls.JOURNAL:
        limit = min(cache.limit or room, int(_JOURNAL_SHARE * room))
        changes["cache"] = replace(cache, directory=temporary / calls.JOURNAL.relative_to("/tmp"), limit=limit)
    if launch.reuse_directory is None:
        changes["reuse_directory"] = str(temporary / "hepdeck" / "reuse")
        changes["reuse_limit"] = min(launch.reuse_limit, int(_REUSE_SHARE * room))
    return launch.model_copy(update=changes)


def _perform(errand: Errand, deadline: float) -> Done | OutOfTime | None:
    """None if the run has ended."""
    folder = Folder(Vault(_s3(), errand.bucket, errand.key), errand.run)

    def read(blob: Blob) -> bytes:
        return folder.get(blob) if isinstance(blob, str) else blob

    if errand.run not in _plans:
        _plans.clear()
        _plans[errand.run] = pickle.loads(read(errand.plan))
    plan, (declarations, headers) = _plans[errand.run], calls.unpacked(errand.source)
    plan = replace(plan, code=replace(plan.code, declarations=declarations, files=(*plan.code.files, *headers)))
    task, inputs = pickle.loads(read(errand.task)), list(map(read, errand.inputs))
    try:
        record, result = _post().run(plan, task, inputs, errand.credentials, _stopper(folder, deadline))
        if len(result) + len(record.error or "") < calls.ROOM:
            return Done(record, result)
        name = f"results/{secrets.token_hex(16)}"
        folder.put(name, result)
    except TaskCancelledError:
        return OutOfTime() if time.monotonic() > deadline else None
    return Done(record, name)


def _stopper(folder: Folder, deadline: float) -> Callable[[], bool]:
    """Lambda cannot interrupt an invocation, so the invocation looks whether its run goes on."""
    next_look = time.monotonic() + _LEASE_SECONDS

    def must_stop() -> bool:
        nonlocal next_look
        if next_look < time.monotonic() < deadline:
            next_look = time.monotonic() + _LEASE_SECONDS
            with suppress(Error):
                return folder.lease() is None
        return time.monotonic() > deadline

    return must_stop
