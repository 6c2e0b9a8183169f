"""The engine's Executor, on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue

from distributed import Client

from hepdeck_backends.adapters.backend import AttachedBackend, PlatformBackend
from hepdeck_backends.client.connection import Connection
from hepdeck_backends.client.dask_execution import DaskExecution
from hepdeck_backends.client.execution import ClusterExecution
from hepdeck_backends.client.platform_execution import PlatformExecution
from hepdeck_backends.startup import lifecycle
from hepdeck_backends.transport import dask_settings
from hepdeck_backends.worker import attached_plugin
from hepdeck_backends.worker.slot_plugin import run_task
from hepdeck_engine.tasks import Plan
from hepdeck_model.records import TaskRecord


class ClusterExecutor(Connection):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._backend = backend = lifecycle.backend_of(self.record)
        self.shares_cache = lifecycle.shares_cache(self.record)
        self.shares_place = partial(lifecycle.shares_place, self.record)
        self.shares_disks = backend.shares_disks and self.record.is_here
        self.is_on_platform = isinstance(backend, PlatformBackend)
        self._client = self.connect(*backend.scheduler()) if isinstance(backend, AttachedBackend) else self.control
        self._inboxes: dict[str, SimpleQueue[TaskRecord]] = {}
        self.control.subscribe_topic(dask_settings.TASKS, self._receive)

    @property
    def client(self) -> Client:
        """Of the scheduler that the workers belong to."""
        self._backend.require_dask()
        return self._client

    def close(self) -> None:
        self._client.close()
        self.control.close()

    def _receive(self, event: tuple[float, str]) -> None:
        record = TaskRecord.model_validate_json(event[1])
        if inbox := self._inboxes.get(record.run):
            inbox.put(record)

    @contextmanager
    def execute(self, plan: Plan) -> Iterator[ClusterExecution]:
        execution: ClusterExecution
        if self.is_on_platform:
            execution = PlatformExecution(self, plan)
        else:
            head = (run_task,) if self._client is self.control else attached_plugin.RUN_TASK
            execution = DaskExecution(self, plan, self._client, head)
        self._inboxes[plan.run] = execution.inbox
        try:
            self.ask("hepdeck_begin", run=plan.run, client=self.control.id)
            execution.begin()
            yield execution
        finally:
            del self._inboxes[plan.run]
            execution.release()
