"""How a client's work reaches a cluster's workers: through a Dask scheduler, or through the task broker."""

import pickle
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

from distributed import Client

from hepdeck_backends.adapters.backend import Backend
from hepdeck_backends.client.connection import Connection
from hepdeck_backends.client.dask_execution import DaskExecution
from hepdeck_backends.client.execution import ClusterExecution
from hepdeck_backends.client.platform_execution import PlatformExecution
from hepdeck_backends.worker import attached_plugin, slot_plugin
from hepdeck_backends.worker.slot_plugin import TierOperation
from hepdeck_engine.tasks import Plan


class Channel(Protocol):
    client: Client
    """The Dask client that the work goes through."""

    def execution(self, plan: Plan) -> ClusterExecution: ...

    def run_cache_operation(
        self, workers: Sequence[str], kind: str, operation: TierOperation[Any], *arguments: Any
    ) -> dict[str, Any]:
        """Run `operation` on each worker's tier of this kind. Return, by worker, its results or its exception."""


def open_channel(connection: Connection, backend: Backend[Any]) -> Channel:
    return DaskChannel(connection, backend) if backend.has_dask_workers else BrokerChannel(connection)


class DaskChannel:
    def __init__(self, connection: Connection, backend: Backend[Any]) -> None:
        self._connection = connection
        external = backend.external_scheduler()
        self.client = connection.connect(*external) if external else connection.control
        self._task_function = attached_plugin.RUN_TASK if external else (slot_plugin.run_task,)

    def execution(self, plan: Plan) -> ClusterExecution:
        return DaskExecution(self._connection, plan, self.client, self._task_function)

    def run_cache_operation(
        self, workers: Sequence[str], kind: str, operation: TierOperation[Any], *arguments: Any
    ) -> dict[str, Any]:
        answers: dict[str, Any] = self.client.run(
            slot_plugin.run_cache_operation, kind, operation, *arguments, workers=list(workers), on_error="return"
        )
        return answers


class BrokerChannel:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.client = connection.control

    def execution(self, plan: Plan) -> ClusterExecution:
        return PlatformExecution(self._connection, plan)

    def run_cache_operation(
        self, workers: Sequence[str], kind: str, operation: TierOperation[Any], *arguments: Any
    ) -> dict[str, Any]:
        request = pickle.dumps((kind, operation, arguments))
        ask = partial(self._connection.call, self.client, "hepdeck_on_cache", timeout_seconds=None, request=request)
        return {worker: pickle.loads(ask(slot=worker)) for worker in workers}
