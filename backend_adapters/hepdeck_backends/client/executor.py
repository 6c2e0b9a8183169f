"""The engine's Executor, on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from distributed import Client

from hepdeck_backends.client.channels import open_channel
from hepdeck_backends.client.connection import Connection
from hepdeck_backends.client.execution import ClusterExecution
from hepdeck_backends.startup import lifecycle
from hepdeck_backends.transport import dask_settings
from hepdeck_engine.tasks import Plan
from hepdeck_model.errors import ClusterError
from hepdeck_model.records import TaskRecord


class ClusterExecutor(Connection):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._backend = backend = lifecycle.backend_of(self.record)
        self.shares_cache = lifecycle.shares_cache(self.record)
        self.shares_place = partial(lifecycle.shares_place, self.record)
        self.shares_disks = backend.shares_disks and self.record.is_here
        self.channel = open_channel(self, backend)
        self._executions: dict[str, ClusterExecution] = {}
        self.control.subscribe_topic(dask_settings.DELIVERIES, self._receive_result)
        if stream := self.control.scheduler_comm:
            dask_settings.send_promptly(stream)
        self.control.subscribe_topic(dask_settings.TASKS, self._receive)

    @property
    def client(self) -> Client:
        """The client of the Dask scheduler that the workers belong to."""
        self._backend.require_dask()
        return self.channel.client

    def close(self) -> None:
        self.channel.client.close()
        self.control.close()

    def _receive(self, event: tuple[float, str]) -> None:
        record = TaskRecord.model_validate_json(event[1])
        if execution := self._executions.get(record.run):
            execution.inbox.put(record)

    def _receive_result(self, event: tuple[str, str, bytes]) -> None:
        run, task, result = event
        if execution := self._executions.get(run):
            execution.delivered.setdefault(task, result)

    @contextmanager
    def execute(self, plan: Plan) -> Iterator[ClusterExecution]:
        execution = self._executions[plan.run] = self.channel.execution(plan)
        try:
            self.ask("hepdeck_begin", run=plan.run, client=self.control.id)
            execution.begin()
            yield execution
        finally:
            del self._executions[plan.run]
            execution.release()
            if not execution.has_reported:  # as when a worker was only asked what an initialization declares
                with suppress(ClusterError):
                    self.ask("hepdeck_forget", run=plan.run)
