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
from hepdeck_backends.adapters.aws_lambda.calls import Blob, Call, Done, InvocationPayload, TimedOut
from hepdeck_backends.adapters.platforms.platform_worker import PlatformWorker
from hepdeck_backends.adapters.platforms.run_folder import RunFolder
from hepdeck_backends.adapters.platforms.sealed_bucket import SealedBucket, s3_client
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
"""The plan of the latest run, by the run's id."""


def handle(event: dict[str, Any], context: Any) -> dict[str, str]:
    """Answer one invocation. The event's and the reply's keys never change, so any version can report a mismatch."""
    deadline = time.monotonic() + context.get_remaining_time_in_millis() / 1000 - _MARGIN_SECONDS
    try:
        versions.check("The function", versions.without_root(), event["versions"])
        call: Call = calls.decoded(event["call"])
        _worker().configure(_in_this_container(call.launch), "lambda", 0)
        if call.payload is None:
            _worker().start()
        return {"answer": calls.encoded(_run_task(call.payload, deadline) if call.payload else None)}
    except Error as error:
        return {"refusal": str(error)}


@functools.cache
def _worker() -> PlatformWorker:
    return PlatformWorker(Path(tempfile.gettempdir()))


@functools.cache
def _s3() -> Any:
    return s3_client(boto3.Session())


def _in_this_container(launch: WorkerLaunch) -> WorkerLaunch:
    """Place the default caches in this container's /tmp, with limits that leave room there."""
    temporary = Path(tempfile.gettempdir())
    room, changes = shutil.disk_usage(temporary).total, dict[str, object]()
    if (cache := launch.cache).directory == calls.JOURNAL:
        limit = min(cache.limit or room, int(_JOURNAL_SHARE * room))
        changes["cache"] = replace(cache, directory=temporary / calls.JOURNAL.relative_to("/tmp"), limit=limit)
    if launch.reuse_directory is None:
        changes["reuse_directory"] = str(temporary / "hepdeck" / "reuse")
        changes["reuse_limit"] = min(launch.reuse_limit, int(_REUSE_SHARE * room))
    return launch.model_copy(update=changes)


def _run_task(payload: InvocationPayload, deadline: float) -> Done | TimedOut | None:
    """Run the payload's task. Return None if its run has ended."""
    folder = RunFolder(SealedBucket(_s3(), payload.bucket_url, payload.key), payload.run)

    def read(blob: Blob) -> bytes:
        return folder.get(blob) if isinstance(blob, str) else blob

    if payload.run not in _plans:
        _plans.clear()
        _plans[payload.run] = pickle.loads(read(payload.plan))
    plan, (texts, macros, headers) = _plans[payload.run], calls.unpacked(payload.source)
    definitions = tuple(texts.get(place, each) for place, each in enumerate(plan.definitions))
    code = replace(plan.code, files=(*plan.code.files, *headers))
    plan = replace(plan, code=code, definitions=definitions, macros=macros)
    task, inputs = pickle.loads(read(payload.task)), list(map(read, payload.inputs))
    try:
        record, result = _worker().run(plan, task, inputs, payload.credentials, _stop_condition(folder, deadline))
        if len(result) + len(record.error or "") < calls.MAX_PAYLOAD_BYTES:
            return Done(record, result)
        name = f"results/{secrets.token_hex(16)}"
        folder.put(name, result)
    except TaskCancelledError:
        return TimedOut() if time.monotonic() > deadline else None
    return Done(record, name)


def _stop_condition(folder: RunFolder, deadline: float) -> Callable[[], bool]:
    """Return a test for the deadline and the run's end. It polls the lease, since Lambda cannot cancel a call."""
    next_check = time.monotonic() + _LEASE_SECONDS

    def must_stop() -> bool:
        nonlocal next_check
        if next_check < time.monotonic() < deadline:
            next_check = time.monotonic() + _LEASE_SECONDS
            with suppress(Error):
                return folder.lease() is None
        return time.monotonic() > deadline

    return must_stop
