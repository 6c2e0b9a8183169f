"""One job of the OSCAR service: `python -m hepdeck_backends.oscar.service`, as faas-supervisor starts it."""

import itertools
import json
import os
import pickle
import secrets
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import boto3

from hepdeck_backends.adapters.oscar import objects
from hepdeck_backends.adapters.oscar.objects import Functions, Job, JobMessage, Result
from hepdeck_backends.adapters.oscar.tree import Node, Span
from hepdeck_backends.adapters.platforms.platform import record_of
from hepdeck_backends.adapters.platforms.platform_worker import PlatformWorker
from hepdeck_backends.adapters.platforms.run_folder import RunFolder
from hepdeck_backends.adapters.platforms.sealed_bucket import SealedBucket, s3_client
from hepdeck_backends.credentials.files import Contents
from hepdeck_engine import versions
from hepdeck_engine.read_errors import ReadError
from hepdeck_engine.runner.file_checks import check
from hepdeck_engine.tasks import CheckTask, ChunkTask, MergeTask, Plan, Task
from hepdeck_engine.worker.slot import TaskCancelledError
from hepdeck_model.errors import Error
from hepdeck_model.records import TaskRecord
from hepdeck_model.text.urls import redact

_POLL_SECONDS = 0.1


class Service:
    def __init__(self, bucket: SealedBucket, trigger: str, make_worker: Callable[[], PlatformWorker]) -> None:
        """`trigger` is the name of the object whose event started this job."""
        self._trigger = trigger
        run, _, self._name = trigger.partition("/")[2].partition(".")
        self._folder = RunFolder(bucket, run)
        self._make_worker = make_worker
        self._numbers = itertools.count()
        self._must_stop = threading.Event()

    def serve(self, sealed: bytes) -> None:
        """Do the job in `sealed`, unless its run has ended or an earlier event for the same job has claimed it."""
        with suppress(TaskCancelledError):
            if self._folder.lease() is None or not self._folder.claim(objects.CLAIMS + self._name):
                return
            try:
                self._work(self._folder.bucket.unseal(self._trigger, sealed))
            except Error as error:
                self._send(JobMessage(refusal=str(error)))
            else:
                self._send(JobMessage())

    def _work(self, job: bytes) -> None:
        their_versions, functions = pickle.loads(self._folder.get(objects.FUNCTIONS))
        versions.check("The OSCAR service", versions.without_root(), their_versions)
        self._functions: Functions = pickle.loads(functions)
        heartbeat = threading.Thread(target=self._send_heartbeats)
        heartbeat.start()
        try:
            with closing(self._make_worker()) as self._worker:
                self._worker.configure(self._functions.launch, socket.gethostname(), 0)
                if self._name.startswith(objects.REDUCER):
                    self._reduce()
                else:
                    self._map(pickle.loads(job))
        finally:
            self._must_stop.set()
            heartbeat.join()

    def _map(self, job: Job) -> None:
        """Run the job's task. Of two sibling results, the job that ends last merges the pair, and moves up the tree."""
        result = self._run_task(job)
        while self._functions.mappers_merge and result and (span := result.node.span) and (other := span.sibling):
            if not (names := self._folder.names(objects.results_in(other))):
                return
            sibling = Node(names[-1].rpartition("/")[2], other)
            pair = (result.node, sibling) if span.start < other.start else (sibling, result.node)
            fingerprint = Node.merged(pair, is_binary=True).fingerprint
            if not self._folder.claim(objects.CLAIMS + fingerprint):  # the two ended together
                return
            result = self._run_task(Job(MergeTask(span.graph, 0, ()), fingerprint, pair))

    def _reduce(self) -> None:
        """Run each merge that the supervisor orders, the last one too, until the run ends."""
        self._worker.start()
        while not self._must_stop.wait(_POLL_SECONDS):
            for name in self._folder.names(objects.ORDERS):
                self._run_task(pickle.loads(self._folder.get(name)))
                self._folder.delete([name])

    def _run_task(self, job: Job) -> Result | None:
        """Run a task, store its result and report it. Return None if the task fails."""
        plan, task = self._functions.plan, job.task
        if isinstance(task, CheckTask):
            record, partial = self._check(plan, task, job.credentials)
        else:
            inputs = [pickle.loads(self._folder.get(objects.result_name(node))).partial for node in job.inputs]
            record, partial = self._worker.run(plan, task, inputs, job.credentials, self._must_stop.is_set)
        result = Result(Node(job.fingerprint, self._span(task, job.inputs, record)), record, partial)
        if not record.error:
            self._folder.put(objects.result_name(result.node), pickle.dumps(result))
        self._send(JobMessage(result.node, record))
        return None if record.error else result

    def _span(self, task: Task, inputs: tuple[Node, ...], record: TaskRecord) -> Span | None:
        if (
            not self._functions.mappers_merge
            or record.error
            or self._functions.plan.graphs[task.graph].merges_in_kernel
        ):
            return None
        if isinstance(task, ChunkTask) and not task.reads_nothing:
            files = self._functions.plan.sources[task.graph]
            return Span.of_chunk(task.graph, files, task.position, task.part, task.parts or record.parts)
        return Node.merged(inputs, is_binary=True).span if inputs else None

    def _check(self, plan: Plan, task: CheckTask, credentials: Contents) -> tuple[TaskRecord, bytes]:
        """Run a check task in this process. Every chunk waits for it, so it must not wait for ROOT to start."""
        began = time.monotonic()
        try:
            with self._worker.reading_in_process(credentials):
                outcome = check(task)
        except ReadError as error:
            return record_of(
                plan.run, task, seconds=time.monotonic() - began, error=redact(str(error)), fault=error.fault
            ), b""
        note = outcome.reuse_note and redact(outcome.reuse_note)
        return record_of(plan.run, task, seconds=time.monotonic() - began, reuse_note=note), outcome.partial

    def _send(self, message: JobMessage) -> None:
        self._folder.put(f"{objects.MESSAGES}{self._name}/{next(self._numbers):06}", pickle.dumps(message))

    def _send_heartbeats(self) -> None:
        lease, renewed = None, time.monotonic()
        while time.monotonic() - renewed < objects.STALE_SECONDS:
            try:
                self._folder.put(f"{objects.MESSAGES}{self._name}/{objects.ALIVE}", b"")
                if lease != (lease := self._folder.lease()):
                    renewed = time.monotonic()
            except TaskCancelledError:
                break
            except Error as error:
                print(error)
            if self._must_stop.wait(self._functions.heartbeat_seconds):
                break
        self._must_stop.set()


def main() -> None:
    if not (path := os.environ.get("INPUT_FILE_PATH")):
        print("There is no job. Its run has ended, or faas-supervisor could not fetch it.")
        return
    bucket_name = json.loads(os.environ["EVENT"])["Records"][0]["s3"]["bucket"]["name"]
    *prefix, folder, name = os.environ["STORAGE_OBJECT_KEY"].split("/")
    try:
        key = objects.signing_key(os.environ.get("HEPDECK_SIGNING_KEY", ""))
    except Error as error:
        print(error)
        key = secrets.token_bytes(32)  # it opens nothing, but the run learns that the key is wrong
    bucket = SealedBucket(s3_client(boto3.Session()), "/".join([f"s3://{bucket_name}", *prefix]), key)
    Service(bucket, f"{folder}/{name}", lambda: PlatformWorker(Path(tempfile.gettempdir()))).serve(
        Path(path).read_bytes()
    )


if __name__ == "__main__":
    main()
