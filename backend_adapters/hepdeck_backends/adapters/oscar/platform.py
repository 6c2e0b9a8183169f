"""Runs each task by writing a job into the bucket, and waiting for a message about its result."""

import pickle
import threading
from contextlib import suppress
from dataclasses import replace

from hepdeck_backends.adapters.oscar import objects
from hepdeck_backends.adapters.oscar.interrupted_runs import InterruptedRuns
from hepdeck_backends.adapters.oscar.job_tracker import JobTracker, Submission
from hepdeck_backends.adapters.oscar.objects import Functions, Job, Result
from hepdeck_backends.adapters.oscar.options import OscarOptions
from hepdeck_backends.adapters.oscar.tree import Node, digest
from hepdeck_backends.adapters.platforms import aws
from hepdeck_backends.adapters.platforms.platform import ConcurrencySlot, Platform, PlatformRun, record_of
from hepdeck_backends.adapters.platforms.run_folder import RUNS, RunFolder
from hepdeck_backends.adapters.platforms.sealed_bucket import SealedBucket, s3_client
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_engine import versions
from hepdeck_engine.reduction import FAN_IN
from hepdeck_engine.tasks import ChunkTask, Graph, MergeTask, Plan, Task
from hepdeck_model.errors import Error
from hepdeck_model.records import TaskRecord

_LONGEST_HEARTBEAT = 5


class Oscar(Platform[Node]):
    def __init__(self, options: OscarOptions, launch: WorkerLaunch, key: bytes) -> None:
        self.options = options
        self.launch = launch
        self.bucket = SealedBucket(s3_client(aws.session(options.aws_profile), options.endpoint), options.bucket, key)
        self.bucket.listing(f"{RUNS}none")
        self.trackers: list[JobTracker] = []

    def begin(self, plan: Plan) -> "_OscarRun":
        return _OscarRun(self, plan)

    def status_message(self) -> str | None:
        return next(filter(None, (tracker.status_message for tracker in self.trackers)), None)


class _OscarRun(PlatformRun[Node]):
    def __init__(self, platform: Oscar, plan: Plan) -> None:
        options = platform.options
        self._platform = platform
        self._plan = plan
        self._mappers_merge = options.reduction == "uncoordinated"
        self.fan_in = 2 if self._mappers_merge else FAN_IN
        self._folder = folder = RunFolder(platform.bucket, plan.run)
        functions = Functions(
            plan, platform.launch, self._mappers_merge, min(_LONGEST_HEARTBEAT, options.resend_seconds / 6)
        )
        folder.renew_lease()
        folder.put(objects.FUNCTIONS, pickle.dumps((versions.without_root(), pickle.dumps(functions))))
        self._interrupted_runs = InterruptedRuns(folder)
        self._tracker = JobTracker(folder, options.resend_seconds)
        self._reducer = Submission(objects.REDUCER, b"")
        self._reducer_started = threading.Lock()
        self._can_resume = False
        platform.trackers.append(self._tracker)

    def run_task(self, task: Task, inputs: list[Node], slot: ConcurrencySlot) -> tuple[TaskRecord, Node]:  # noqa: ARG002
        fingerprint = Node.merged(inputs, is_binary=False).fingerprint if inputs else self._fingerprint(task)
        if adopted := self._interrupted_runs.adopt(fingerprint):
            kept = {
                name: getattr(adopted.record, name)
                for name in ("start", "stop", "entries", "parts", "file_id", "file_version")
            }
            return record_of(self._plan.run, task, **kept, reused=None if inputs else "results"), adopted.node
        job = pickle.dumps(Job(task, fingerprint, tuple(inputs), {} if inputs else self._platform.credentials))
        tracker = self._tracker
        if not isinstance(task, MergeTask):
            submission = Submission(objects.MAPPER, job)
            tracker.send(submission)
            if (
                isinstance(task, ChunkTask)
                and self._needs_reducer(task)
                and self._reducer_started.acquire(blocking=False)
            ):
                tracker.send(self._reducer)  # early, so that its ROOT is ready for the first merge
        elif self._mappers_merge:
            submission = Submission(objects.MAPPER, job)
            tracker.wait_for_producers(fingerprint, [node.fingerprint for node in inputs])
        else:
            submission = self._reducer
            self._folder.put(objects.ORDERS + fingerprint, job)
        return tracker.outcome(fingerprint, submission)

    def _needs_reducer(self, task: ChunkTask) -> bool:
        if self._mappers_merge or self._plan.graphs[task.graph].merges_in_kernel:
            return False
        return max(task.parts or 1, self._plan.sources[task.graph]) > 1

    def _fingerprint(self, task: Task) -> str:
        """Return the task's fingerprint. Two runs share one only for pure code on an unchanged file, as in reuse."""
        keys = _result_keys(self._plan.graphs[task.graph])
        if keys and isinstance(task, ChunkTask) and task.state:
            self._can_resume = True
            tree = (self._plan.sources[task.graph], self._mappers_merge)
            return digest(keys, sorted(self._plan.versions.items()), tree, replace(task, attempt=0))
        return digest(self._plan.run, task.id, task.attempt)

    def read(self, result: Node) -> bytes:
        stored: Result = pickle.loads(self._folder.get(objects.result_name(result)))
        return stored.partial

    def discard(self, result: Node) -> None:
        with suppress(Error):  # the run's end removes it too
            self._folder.delete([objects.result_name(result)])

    def close(self, *, was_interrupted: bool) -> None:
        self._platform.trackers.remove(self._tracker)
        self._tracker.close()
        if not was_interrupted:
            self._interrupted_runs.clear_predecessors()
        self._folder.end_lease()
        self._interrupted_runs.clear(self._plan.run, keep_results=was_interrupted and self._can_resume)


def _result_keys(graph: Graph) -> list[str] | None:
    results = graph.result_keys or {}
    return [results[step].digest for step in graph.wanted] if results.keys() >= set(graph.wanted) else None
