"""Runs each task by writing a job into the bucket, and waiting for word of its result."""

import pickle
import threading
from contextlib import suppress
from dataclasses import replace

from hepdeck_backends.adapters.oscar import objects
from hepdeck_backends.adapters.oscar.backend import OscarOptions
from hepdeck_backends.adapters.oscar.exchange import Exchange, Posting
from hepdeck_backends.adapters.oscar.leftovers import Leftovers
from hepdeck_backends.adapters.oscar.objects import Functions, Job, Result
from hepdeck_backends.adapters.oscar.tree import Node, digest
from hepdeck_backends.adapters.platforms import aws
from hepdeck_backends.adapters.platforms.platform import Platform, Seat, Work, record_of
from hepdeck_backends.adapters.platforms.run_folder import RUNS, Folder
from hepdeck_backends.adapters.platforms.sealed_bucket import Vault, s3_client
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_engine import versions
from hepdeck_engine.kernel.merging import merges_in_kernel
from hepdeck_engine.reduction import FAN_IN
from hepdeck_engine.tasks import ChunkTask, Graph, MergeTask, Plan, Task
from hepdeck_model.errors import Error
from hepdeck_model.records import TaskRecord

_LONGEST_BEAT = 5


class Oscar(Platform[Node]):
    def __init__(self, options: OscarOptions, launch: WorkerLaunch, key: bytes) -> None:
        self.options = options
        self.launch = launch
        self.vault = Vault(s3_client(aws.session(options.aws_profile), options.endpoint), options.bucket, key)
        self.vault.listing(f"{RUNS}none")
        self.exchanges: list[Exchange] = []

    def begin(self, plan: Plan) -> "_OscarWork":
        return _OscarWork(self, plan)

    def remark(self) -> str | None:
        return next(filter(None, (exchange.remark for exchange in self.exchanges)), None)


class _OscarWork(Work[Node]):
    def __init__(self, platform: Oscar, plan: Plan) -> None:
        options = platform.options
        self._platform = platform
        self._plan = plan
        self._mappers_merge = options.reduction == "uncoordinated"
        self.fan_in = 2 if self._mappers_merge else FAN_IN
        self._folder = folder = Folder(platform.vault, plan.run)
        functions = Functions(
            plan, platform.launch, self._mappers_merge, min(_LONGEST_BEAT, options.resend_seconds / 6)
        )
        folder.renew_lease()
        folder.put(objects.FUNCTIONS, pickle.dumps((versions.without_root(), pickle.dumps(functions))))
        self._leftovers = Leftovers(folder)
        self._exchange = Exchange(folder, options.resend_seconds)
        self._reducer = Posting(objects.REDUCE, b"")
        self._reducer_called = threading.Lock()
        self._can_resume = False
        platform.exchanges.append(self._exchange)

    def perform(self, task: Task, inputs: list[Node], seat: Seat) -> tuple[TaskRecord, Node]:  # noqa: ARG002
        basis = Node.merged(inputs, is_binary=False).basis if inputs else self._basis(task)
        if left := self._leftovers.adopt(basis):
            kept = {name: getattr(left.record, name) for name in ("start", "stop", "entries", "parts", "file_id")}
            return record_of(self._plan.run, task, **kept, reused=None if inputs else "results"), left.node
        job = pickle.dumps(Job(task, basis, tuple(inputs), {} if inputs else self._platform.credentials))
        exchange = self._exchange
        if not isinstance(task, MergeTask):
            posting = Posting(objects.MAP, job)
            exchange.send(posting)
            if (
                isinstance(task, ChunkTask)
                and self._needs_reducer(task)
                and self._reducer_called.acquire(blocking=False)
            ):
                exchange.send(self._reducer)  # now, so that its ROOT has started when the first batch is complete
        elif self._mappers_merge:
            posting = Posting(objects.MAP, job)
            exchange.await_makers(basis, [node.basis for node in inputs])
        else:
            posting = self._reducer
            self._folder.put(objects.ORDERS + basis, job)
        return exchange.outcome(basis, posting)

    def _needs_reducer(self, task: ChunkTask) -> bool:
        if self._mappers_merge or merges_in_kernel(self._plan.graphs[task.graph]):
            return False
        return max(task.parts or 1, self._plan.sources[task.graph]) > 1

    def _basis(self, task: Task) -> str:
        """Another run comes to the same one only where reuse would be safe: for pure code on an unchanged file."""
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
        self._platform.exchanges.remove(self._exchange)
        self._exchange.close()
        if not was_interrupted:
            self._leftovers.clear_predecessors()
        self._folder.end_lease()
        self._leftovers.clear(self._plan.run, keep_results=was_interrupted and self._can_resume)


def _result_keys(graph: Graph) -> list[str] | None:
    results = graph.reusable.results if graph.reusable else {}
    return [results[step].digest for step in graph.wanted] if results.keys() >= set(graph.wanted) else None
