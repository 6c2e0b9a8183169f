"""Runs each task as one synchronous invocation."""

import pickle
import secrets
import threading
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial

from hepdeck_backends.adapters.aws_lambda import calls
from hepdeck_backends.adapters.aws_lambda.calls import Bill, Blob, Call, Done, InvocationPayload, TimedOut
from hepdeck_backends.adapters.aws_lambda.function import Function
from hepdeck_backends.adapters.aws_lambda.options import LambdaOptions
from hepdeck_backends.adapters.platforms import aws
from hepdeck_backends.adapters.platforms.options import MAX_WORKERS
from hepdeck_backends.adapters.platforms.platform import ConcurrencySlot, Platform, PlatformRun, record_of
from hepdeck_backends.adapters.platforms.run_folder import RUNS, RunFolder
from hepdeck_backends.adapters.platforms.sealed_bucket import SealedBucket, s3_client
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_engine.definitions import CppText, is_only_text
from hepdeck_engine.tasks import ChunkTask, MergeTask, Plan, Task, describe
from hepdeck_model.errors import ClusterError, Error, InputError, RunCancelledError, RunError
from hepdeck_model.records import TaskRecord
from hepdeck_model.text.sizes import format_size
from hepdeck_model.text.urls import redact

_MAX_SOURCE = 3_000_000
_MAX_INLINE_PLAN = 200_000
_OVERHEAD = 20_000
_MAX_HALVINGS = 4


class Lambda(Platform[Blob]):
    def __init__(self, options: LambdaOptions, launch: WorkerLaunch) -> None:
        session = aws.session(options.aws_profile, options.region)
        self.function = Function(session, options.function, options.endpoint, MAX_WORKERS)
        self.launch = launch
        self.open_bucket = partial(SealedBucket, s3_client(session), options.bucket)
        self.open_bucket(b"").listing(f"{RUNS}none")
        self._is_closed = threading.Event()

    def warm_up(self, slot: ConcurrencySlot) -> None:  # noqa: ARG002
        if isinstance(self.function.call(Call(self.launch), Bill(), self._is_closed), TimedOut):
            raise ClusterError(f"ROOT did not start within the function's time limit of {self.function.time_limit} s.")

    def begin(self, plan: Plan) -> "_LambdaRun":
        return _LambdaRun(self, plan)

    def status_message(self) -> str | None:
        if not self.function.is_throttled:
            return None
        return "Lambda is throttling calls. Raise the concurrency of the function or the account, or use fewer workers."

    def close(self) -> None:
        self._is_closed.set()


class _LambdaRun(PlatformRun[Blob]):
    def __init__(self, platform: Lambda, plan: Plan) -> None:
        self._platform = platform
        self._key = secrets.token_bytes(32)
        self._folder = RunFolder(platform.open_bucket(self._key), plan.run)
        self._is_over = threading.Event()
        code = plan.code
        headers = tuple(file for file in code.files if file[0] in code.headers)
        texts = {place: each for place, each in enumerate(plan.definitions) if is_only_text(each)}
        self._source = calls.packed((texts, plan.macros, headers))
        if len(self._source) > _MAX_SOURCE:
            raise InputError(
                f"Your headers and declarations take {format_size(len(self._source))} when compressed, and an "
                f"invocation has room for {format_size(_MAX_SOURCE)}. Send large tables with DistributeFiles."
            )
        others = tuple(file for file in code.files if file[0] not in code.headers)
        bulky = tuple(CppText("") if place in texts else each for place, each in enumerate(plan.definitions))
        rest = pickle.dumps(replace(plan, code=replace(code, files=others), definitions=bulky, macros=""))
        self._folder.renew_lease()
        self._plan = self._stored(rest) if len(rest) > _MAX_INLINE_PLAN else rest

    def run_task(self, task: Task, inputs: list[Blob], slot: ConcurrencySlot) -> tuple[TaskRecord, Blob]:  # noqa: ARG002
        bill = Bill()
        try:
            done = self._complete(task, inputs, bill)
        except Error as error:
            done = Done(record_of(self._folder.run, task, error=redact(f"Failed on {describe(task)}: {error}")), b"")
        return done.record.model_copy(update=asdict(bill)), done.result

    def _complete(self, task: Task, inputs: list[Blob], bill: Bill) -> Done:
        function = self._platform.function
        answer = function.call(Call(self._platform.launch, self._payload(task, inputs)), bill, self._is_over)
        if answer is None:
            raise RunCancelledError("The run has ended.")
        if isinstance(answer, Done):
            return answer
        late = f"it did not end within the function's time limit of {function.time_limit} s"
        if not isinstance(task, ChunkTask):
            raise RunError(f"{late}.")
        if len(task.halves) == _MAX_HALVINGS:
            raise RunError(f"{late}, even when split into {2**_MAX_HALVINGS}. Raise that limit, or npartitions.")
        halves = []
        for half in task.halved():
            halves.append(self._complete(half, [], bill))
            if halves[-1].record.error:
                return halves[-1]
        first, second = (half.record for half in halves)
        if first.file_id != second.file_id:
            raise RunError("the file was replaced while the run was reading it. Run again.")
        merged = self._complete(MergeTask(task.graph, 0, ()), [half.result for half in halves], bill)
        return Done(_joined(first, second, merged.record), merged.result)

    def _payload(self, task: Task, inputs: list[Blob]) -> InvocationPayload:
        """Build the task's payload. Its largest parts go through the bucket, until the rest fits the request."""
        credentials, blobs = self._platform.credentials, [pickle.dumps(task), *inputs]
        room = (
            calls.MAX_PAYLOAD_BYTES
            - _OVERHEAD
            - len(self._source)
            - len(self._plan)
            - sum(map(len, credentials.values()))
        )
        for index in sorted(range(len(blobs)), key=lambda index: -len(blobs[index])):
            if sum(map(len, blobs)) > room and isinstance(blob := blobs[index], bytes):
                blobs[index] = self._stored(blob)
        folder = self._folder
        return InvocationPayload(
            folder.bucket.url, folder.run, self._key, self._source, credentials, self._plan, blobs[0], blobs[1:]
        )

    def _stored(self, content: bytes) -> str:
        name = f"payloads/{secrets.token_hex(16)}"
        self._folder.put(name, content)
        return name

    def read(self, result: Blob) -> bytes:
        return self._folder.get(result) if isinstance(result, str) else result

    def discard(self, result: Blob) -> None:
        if isinstance(result, str):
            with suppress(Error):  # the run's end removes it too
                self._folder.delete([result])

    def close(self, *, was_interrupted: bool) -> None:  # noqa: ARG002
        self._is_over.set()
        self._folder.end_lease()
        self._folder.bucket.clear(self._folder.prefix)


def _joined(first: TaskRecord, second: TaskRecord, merge: TaskRecord) -> TaskRecord:
    """Return a chunk's record, from the records of its two halves. Either half may have been empty."""
    summed = ("seconds", "cpu_seconds", "compile_seconds", "open_seconds", "entries")
    changes = {name: sum(getattr(each, name) for each in (first, second, merge)) for name in summed}
    extent = {"start": first.start if first.stop else second.start, "stop": second.stop or first.stop}
    note = "Nothing is kept of a chunk that met Lambda's time limit, and had to be split. Raise npartitions."
    return first.plus(second).model_copy(update={**changes, **extent, "error": merge.error, "reuse_note": note})
