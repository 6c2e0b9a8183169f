"""The engine's Executor, on a cluster's Dask scheduler."""

import pickle
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future, KilledWorker, Security

from hepdeck_backends import clusters, dask_settings, guest, lifecycle, tls
from hepdeck_backends.backend import AttachedBackend
from hepdeck_backends.directory import ClusterDirectory
from hepdeck_backends.worker_plugin import run_task, task_key
from hepdeck_engine.placement import Lane
from hepdeck_engine.tasks import MergeTask, Plan, Task
from hepdeck_model.clusters import ClusterStatus
from hepdeck_model.errors import ClusterError, Error, RunError
from hepdeck_model.records import RunRecord, TaskRecord

_CHECK_INTERVAL = 1.0


class DaskExecutor:
    def __init__(self, name: str) -> None:
        self.name = name
        files = ClusterDirectory(name)
        self.record, address = clusters.reachable(files)
        self._control = self.client = self._connect(address, tls.security(files.tls_file))
        backend = lifecycle.backend_of(self.record)
        self.shares_cache = lifecycle.shares_cache(self.record)
        self.shares_place = partial(lifecycle.shares_place, self.record)
        self.task_head: tuple[Any, ...] = (run_task,)
        if isinstance(backend, AttachedBackend):
            self.task_head = guest.RUN_TASK
            self.client = self._connect(*backend.scheduler())
        self._inboxes: dict[str, SimpleQueue[TaskRecord]] = {}
        self._control.subscribe_topic(dask_settings.TASKS, self._receive)

    def _connect(self, address: str, security: Security | None) -> Client:
        try:
            return Client(address, security=security, set_as_default=False, timeout=10)
        except OSError:
            logs = f"`hepdeck cluster logs {self.name}`"
            raise ClusterError(f"The cluster {self.name!r} does not answer. See {logs}.") from None

    def close(self) -> None:
        self.client.close()
        self._control.close()

    def _receive(self, event: tuple[float, str]) -> None:
        record = TaskRecord.model_validate_json(event[1])
        if inbox := self._inboxes.get(record.run):
            inbox.put(record)

    def ask(self, operation: str, **arguments: Any) -> Any:
        """Call a handler of the supervisor."""
        return self._call(self._control, operation, **arguments)

    def _call(self, via: Client, operation: str, /, **arguments: Any) -> Any:
        if via.status == "running":
            with suppress(OSError):
                return via.sync(getattr(via.scheduler, operation), callback_timeout=60, **arguments)
        with suppress(ClusterError):
            self.record = now if (now := ClusterDirectory(self.name).read()).tag == self.record.tag else self.record
        if why := self.record.stop or self.record.ended:
            raise ClusterError(f"The cluster {self.name!r} has ended. {why}")
        raise ClusterError(f"The cluster {self.name!r} has ended, or the connection to it is lost. Connect again.")

    def status(self, awaited: int = 0) -> ClusterStatus:
        """An adaptive cluster grows to `awaited` workers, the number that the caller waits for."""
        return ClusterStatus.model_validate_json(self.ask("hepdeck_status", awaited=awaited))

    def lanes(self) -> list[Lane]:
        return [Lane(cache, tuple(workers)) for cache, workers in self.ask("hepdeck_lanes").items()]

    @contextmanager
    def execute(self, plan: Plan) -> Iterator["DaskExecution"]:
        execution = DaskExecution(self, plan)
        self._inboxes[plan.run] = execution.inbox
        store_plan = partial(self._call, self.client, "set_metadata", keys=[dask_settings.PLANS, plan.run])
        try:
            self.ask("hepdeck_begin", run=plan.run, client=self._control.id)
            store_plan(value=pickle.dumps(plan))
            yield execution
        finally:
            del self._inboxes[plan.run]
            execution.release()
            if self.client is not self._control:  # a supervisor clears its own scheduler
                with suppress(ClusterError):
                    store_plan(value=None)


class DaskExecution:
    def __init__(self, executor: DaskExecutor, plan: Plan) -> None:
        self._executor = executor
        self._run = plan.run
        self._versions = plan.versions
        self._futures: dict[str, Future[bytes]] = {}
        self._next_check = time.monotonic() + _CHECK_INTERVAL
        self._said: str | None = None
        self._why_no_workers: str | None = None
        self._broken: set[str] = set()
        self.inbox: SimpleQueue[TaskRecord] = SimpleQueue()
        self._lanes: list[Lane] = []
        self._lanes_expire = 0.0

    def lanes(self) -> list[Lane]:
        if not self._lanes or time.monotonic() >= self._lanes_expire:
            self._lanes, self._lanes_expire = self._executor.lanes(), time.monotonic() + _CHECK_INTERVAL
        return self._lanes

    def why_no_workers(self) -> str | None:
        return self._why_no_workers

    def submit(self, task: Task, workers: Sequence[str]) -> None:
        inputs = [self._futures.pop(name) for name in task.inputs] if isinstance(task, MergeTask) else []
        arguments = (self._run, self._versions, pickle.dumps(task), *inputs)
        with self._explained():
            self._futures[task.id] = self._executor.client.submit(
                *self._executor.task_head,
                *arguments,
                key=task_key(self._run, task),
                priority=len(inputs),
                workers=sorted(set(workers)) or None,
                allow_other_workers=bool(workers),
            )

    def discard(self, task_id: str) -> None:
        self._futures.pop(task_id).release()
        self._broken.discard(task_id)

    def finished(self) -> list[TaskRecord]:
        records = []
        with suppress(Empty):
            records.append(self.inbox.get(timeout=0.1))
            while True:
                records.append(self.inbox.get_nowait())
        if not records and time.monotonic() >= self._next_check:
            self._check()
            self._next_check = time.monotonic() + _CHECK_INTERVAL
        return records

    def _check(self) -> None:
        """Look for the failures that leave no task record, and say so when there is no worker to wait for."""
        status = self._executor.status()
        broken = {name for name, future in self._futures.items() if future.status in ("error", "cancelled")}
        # At the second sight only: a failed task's record may be on its way, and lead to a retry.
        if self.inbox.empty():
            for name in broken & self._broken:
                self.fetch(name)
        self._broken = broken
        if status.failed and not status.connected:
            raise RunError(f"The cluster {status.name!r} has no workers. {status.message}")
        why = "It is scaled to 0 workers." if status.scale and not status.scale.workers else status.message
        why = why or (f"{status.queued} are queued." if status.queued else None)
        self._why_no_workers = f"Waiting for a worker. {why}" if why and not status.connected else None
        if not status.connected and why and why != self._said:
            print(f"hepdeck: waiting for a worker of {status.name!r}. {why}", file=sys.stderr)
            self._said = why

    def fetch(self, task_id: str) -> bytes:
        with self._explained():
            result: bytes = self._futures[task_id].result()
            return result

    def report(self, run: RunRecord) -> bool:
        with suppress(ClusterError):
            return bool(self._executor.ask("hepdeck_report", record=run.model_dump_json()))
        return True

    def release(self) -> None:
        """Tasks that nobody holds are cancelled, and workers then end their runners."""
        for future in self._futures.values():
            future.release()
        self._futures.clear()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Error:
            raise
        except KilledWorker as error:
            logs = f"`hepdeck cluster logs {self._executor.name}`"
            raise RunError(f"{error.allowed_failures + 1} workers in turn died on one task. See {logs}.") from error
        except Exception as error:
            why = self._executor.status().message  # raises if the cluster's end is the cause
            if self._executor.client.status != "running":  # the supervisor may not have noticed yet
                raise ClusterError(f"The scheduler of {self._executor.name!r} is gone, or out of reach.") from None
            raise RunError(f"A task was lost: {error!r}\n{why or ''}".rstrip()) from error
