"""A run whose tasks go to a platform, through the supervisor's task broker."""

import pickle
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hepdeck_backends.client.execution import ClusterExecution
from hepdeck_engine.tasks import Task
from hepdeck_model.errors import ClusterError


class PlatformExecution(ClusterExecution):
    def _ask(self, operation: str, **arguments: Any) -> Any:
        """Call a handler of the task broker, with no time limit, since large objects may have to move."""
        connection = self._connection
        return connection.call(connection.control, operation, timeout_seconds=None, run=self._plan.run, **arguments)

    def begin(self) -> None:
        self.fan_in = self._ask("hepdeck_open", plan=pickle.dumps(self._plan), kernel_versions=self._plan.versions)

    def submit(self, task: Task, workers: Sequence[str]) -> None:
        self._ask("hepdeck_submit", task=pickle.dumps(task), workers=list(workers))

    def discard(self, task_id: str) -> None:
        self._ask("hepdeck_discard", task_id=task_id)

    def fetch(self, task_id: str) -> bytes:
        return bytes(self._ask("hepdeck_fetch", task_id=task_id))

    def release(self) -> None:
        with suppress(ClusterError):
            self._ask("hepdeck_close")
