"""A run whose tasks go to a Dask scheduler."""

import asyncio
import concurrent.futures
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker

from hepdeck_backends.client.connection import Connection
from hepdeck_backends.client.execution import ClusterExecution
from hepdeck_backends.transport import dask_settings
from hepdeck_backends.worker.slot_plugin import task_key
from hepdeck_engine.tasks import MergeTask, Plan, Task, describe
from hepdeck_model.errors import ClusterError, Error, RunError

_WAIT_SECONDS = 1
_TOGETHER_SECONDS = 10


class DaskExecution(ClusterExecution):
    takes_batches = True

    def __init__(self, connection: Connection, plan: Plan, client: Client, task_function: tuple[Any, ...]) -> None:
        """`task_function` holds the function that Dask runs for a task, followed by any leading arguments."""
        super().__init__(connection, plan)
        self._client = client
        self._task_function = task_function
        self._store_plan = partial(connection.call, client, "set_metadata", keys=[dask_settings.PLANS, plan.run])
        self._futures: dict[str, Future[bytes | None]] = {}
        self._descriptions: dict[object, str] = {}
        self._broken: set[str] = set()
        self._coming: dict[str, concurrent.futures.Future[dict[str, bytes | None]]] = {}

    def begin(self) -> None:
        self._store_plan(value=pickle.dumps(self._plan))

    def submit(self, task: Task, workers: Sequence[str]) -> None:
        inputs = [self._futures.pop(name) for name in task.inputs] if isinstance(task, MergeTask) else []
        arguments = (self._plan.run, self._plan.versions, pickle.dumps(task), *inputs)
        self._descriptions[task_key(self._plan.run, task)] = describe(task)
        with self._explained():
            self._futures[task.id] = self._client.submit(
                *self._task_function,
                *arguments,
                key=task_key(self._plan.run, task),
                priority=len(inputs),
                workers=sorted(set(workers)) or None,
                allow_other_workers=bool(workers),
            )

    def discard(self, task_id: str) -> None:
        self._futures.pop(task_id).release()
        self._broken.discard(task_id)
        self.delivered.pop(task_id, None)
        self._coming.pop(task_id, None)

    def is_delivered(self, task_id: str) -> bool:
        return task_id in self.delivered and task_id in self._futures

    def prefetch(self, task_ids: Sequence[str]) -> None:
        """A result that does not come at once is left to `fetch`, which explains a wait or a failure."""
        new = (name for name in task_ids if name not in self.delivered and name not in self._coming)
        futures = {name: self._futures[name] for name in new if self._futures[name].status == "finished"}

        async def gathered() -> Any:
            return await asyncio.wait_for(self._client.gather(futures, asynchronous=True), _TOGETHER_SECONDS)

        if len(futures) > 1:
            with self._explained():
                coming = asyncio.run_coroutine_threadsafe(gathered(), self._client.loop.asyncio_loop)  # type: ignore[union-attr]
            self._coming |= dict.fromkeys(futures, coming)

    def _check(self) -> None:
        """Also look for the failures that leave no task record."""
        broken = {name for name, future in self._futures.items() if future.status in ("error", "cancelled")}
        # Raise only when a failure is seen twice, since the task's record may be on its way and lead to a retry.
        if self.inbox.empty():
            for name in broken & self._broken:
                self.fetch(name)
        self._broken = broken
        super()._check()

    def fetch(self, task_id: str) -> bytes:
        """Return the task's result. If its worker is lost, wait until Dask has run the task again."""
        if task_id in self.delivered:
            return self.delivered[task_id]
        if coming := self._coming.pop(task_id, None):
            with suppress(Exception):
                if (result := coming.result(_TOGETHER_SECONDS)[task_id]) is not None:
                    return result
        future = self._futures[task_id]
        while future.status in ("pending", "lost"):
            with self._explained():
                try:
                    future.exception(timeout=_WAIT_SECONDS)  # waits like `result`, but starts no transfer
                except TimeoutError:
                    self._check_while_waiting()
        with self._explained():
            if (result := future.result()) is None:
                raise RunError("A worker was lost with a result, and the supervisor's copy is gone too. Run again.")
            return result

    def release(self) -> None:
        """Release all futures. Dask then cancels their tasks, and the workers end the runners of those tasks."""
        for future in self._futures.values():
            future.release()
        self._futures.clear()
        self.delivered.clear()
        self._coming.clear()
        if self._client is not self._connection.control:  # a supervisor clears its own scheduler
            with suppress(ClusterError):
                self._store_plan(value=None)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        name = self._connection.name
        try:
            yield
        except Error:
            raise
        except KilledWorker as error:
            what = self._descriptions.get(error.task, "one task")
            ends = [job.reason for job in self._connection.status().jobs if job.state == "ended" and job.reason]
            cause = f" The last job that ended gave this reason: {ends[-1].rstrip('.')}." if ends else ""
            cause += " Give the cluster more `memory`." * ("memory" in cause.lower())
            logs = f"`hepdeck cluster logs {name}`"
            raise RunError(f"{error.allowed_failures + 1} workers in turn died on {what}.{cause} See {logs}.") from None
        except Exception as error:
            why = self._connection.status().message  # raises if the cluster's end is the cause
            if self._client.status != "running":  # the supervisor may not have noticed yet
                raise ClusterError(f"The scheduler of {name!r} is gone, or out of reach.") from None
            raise RunError(f"A task was lost: {error!r}\n{why or ''}".rstrip()) from error
