"""The worker pool of a cluster whose workers belong to a scheduler that someone else runs."""

import asyncio
import getpass
import logging
import re
import socket
import time
from contextlib import suppress
from functools import partial
from typing import Any

from distributed import Client, Scheduler, Security
from distributed.comm.addressing import parse_address
from distributed.comm.registry import get_backend

from hepdeck_backends.adapters.backend import AttachedBackend
from hepdeck_backends.credentials.delivery import DaskSender
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.supervisor.scheduler_plugin import ClusterMonitor
from hepdeck_backends.transport import dask_settings
from hepdeck_backends.worker import attached_plugin
from hepdeck_model.clusters import ScaleRequest
from hepdeck_model.errors import ClusterError, Error, InputError

logger = logging.getLogger(__name__)

_HOLDER = "hepdeck-holder"
"""The key in the scheduler's metadata that names the supervisor that attached last."""
_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 5
# A scheduler answers no request while it receives a large graph.
_SILENCE_SECONDS = 120


class AttachedPool:
    """The supervisor's own scheduler runs no task. It relays the workers' records to the monitor and the kernels."""

    def __init__(
        self, backend: AttachedBackend[Any], launch: WorkerLaunch, scheduler: Scheduler, monitor: ClusterMonitor
    ) -> None:
        self._backend = backend
        self._launch = launch
        self._scheduler = scheduler
        self._monitor = monitor
        self._client: Client | None = None
        self._threads: dict[str, int] = {}
        self._attachments: dict[str, asyncio.Task[str | None]] = {}
        """The attach calls, by worker address. A call's result is why hepdeck cannot run on that worker, or None."""
        self._silent_since: float | None = None

    async def start(self) -> DaskSender:
        self._address, security = await asyncio.to_thread(self._backend.external_scheduler)
        try:
            self._client = client = Client(
                self._address, security=security, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS
            )
            await client
            self._stream = client.scheduler_comm
            await asyncio.wait_for(self._claim(client), _CONNECT_SECONDS)
        except (OSError, ValueError, TypeError, RuntimeError, ImportError) as error:
            cause = (
                _message_of(error.__cause__ or error)
                or await _why_silent(self._address, security)
                or "it does not answer"
            )
            raise ClusterError(
                f"Cannot connect to the scheduler at {self._address}: {cause}\n"
                "Check that it runs there, whether it uses TLS, and that any TLS files are its own."
            ) from None
        for topic in (dask_settings.TASKS, dask_settings.SAMPLES, dask_settings.CACHE_PROBLEMS):
            client.subscribe_topic(topic, partial(self._relay, topic))
        for topic in ("all", "scheduler"):
            client.subscribe_topic(topic, self._on_event)
        await self.tick()
        return DaskSender(client, is_trusted=self._backend.may_have_credentials)

    async def _claim(self, client: Client) -> None:
        """Refuse a scheduler that another cluster uses: the two would share runners, caches and credentials."""
        holder = await client.get_metadata(_HOLDER, None)
        if holder and await attached_plugin.is_connected(client.scheduler, holder["client"]):
            raise ClusterError(
                f"The scheduler at {self._address} is in use by the hepdeck cluster {holder['cluster']}, "
                "and takes one at a time. Connect to that, or stop it first."
            )
        cluster = f"{self._backend.files.name!r} of {getpass.getuser()}@{socket.gethostname()}"
        await client.set_metadata(_HOLDER, {"client": client.id, "cluster": cluster})

    def _relay(self, topic: str, event: tuple[float, str]) -> None:
        self._scheduler.log_event(topic, event[1])

    def _on_event(self, event: tuple[float, Any]) -> None:
        match event[1]:
            case {"action": "update-graph"}:  # any client's: the event does not say whose
                self._monitor.last_work = time.time()
            case {"action": "remove-worker", "worker": str(worker)}:  # a new worker may reuse it
                self._forget(worker)

    def _forget(self, worker: str) -> None:
        self._threads.pop(worker, None)
        if attachment := self._attachments.pop(worker, None):
            attachment.cancel()

    async def tick(self) -> None:
        client = self._client
        assert client
        # Dask would reconnect, but by then the workers have detached, and our subscriptions may be lost.
        if client.status != "running" or client.scheduler_comm is not self._stream:
            raise ClusterError(f"The scheduler at {self._address} is gone, or the connection to it was lost.")
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                holder = await client.get_metadata(_HOLDER, None)
                if any((await client.processing()).values()):
                    self._monitor.last_work = time.time()
                self._threads = await client.nthreads()
        except OSError:
            self._silent_since = self._silent_since or time.monotonic()
            if time.monotonic() - self._silent_since > _SILENCE_SECONDS:
                raise ClusterError(f"The scheduler at {self._address} has stopped answering.") from None
            return
        self._silent_since = None
        if holder and holder["client"] != client.id:  # two clusters started in the same instant
            raise ClusterError(f"The hepdeck cluster {holder['cluster']} has taken the scheduler over.")
        for worker in self._attachments.keys() - self._threads.keys():
            self._forget(worker)
        for worker in self._threads.keys() - self._attachments.keys():
            self._attachments[worker] = asyncio.create_task(self._attach(client, worker))

    async def _attach(self, client: Client, worker: str) -> str | None:
        try:
            await client.run(attached_plugin.attach, self._launch.model_dump_json(), client.id, workers=[worker])
        except Exception as error:
            logger.warning("Cannot attach to the worker %s: %r", worker, error)
            return _explain(error)
        logger.info("Attached to the worker %s.", worker)
        return None

    def scale(self, request: ScaleRequest) -> None:  # noqa: ARG002
        raise InputError("These workers belong to an existing scheduler. Scale it where it was started.")

    def status(self, awaited: int) -> dict[str, Any]:
        """Return the pool's status fields. Each thread counts as a worker, since it has a runner of its own."""
        faults = {worker: task.result() for worker, task in self._attachments.items() if task.done() and task.result()}
        threads = sum(self._threads.values())
        usable = sum(count for worker, count in self._threads.items() if worker not in faults)
        message = None
        if self._silent_since:
            message = f"The scheduler at {self._address} does not answer."
        elif faults:
            worker, fault = next(iter(faults.items()))
            message = f"hepdeck cannot run on {len(faults)} of {len(self._threads)} workers, such as {worker}. {fault}"
        elif threads < max(1, awaited):
            message = f"The scheduler at {self._address} has {threads or 'no'} worker thread{'s' * (threads != 1)}."
        return {
            "requested": threads,
            "running": threads,
            "connected": usable,
            # More workers may join, but they are unlikely to help if the present ones cannot run hepdeck.
            "attainable": usable if faults else max(usable, awaited),
            "failed": bool(faults),
            "message": message,
        }

    async def close(self) -> None:
        if not (client := self._client):
            return
        workers = list(self._attachments)
        for worker in workers:
            self._forget(worker)
        # Workers that this call does not reach detach by themselves, once our client has gone.
        if workers and client.status == "running":
            with suppress(OSError):
                detached = client.run(attached_plugin.detach, client.id, workers=workers, on_error="ignore")
                await asyncio.wait_for(detached, _ANSWER_SECONDS)
        if client.status == "running":
            with suppress(ValueError):  # a client that was refused has not subscribed
                client.unsubscribe_topic("all")  # or the scheduler logs an error when it reports our leaving
        with suppress(OSError):
            await asyncio.wait_for(client.close(), _ANSWER_SECONDS)


async def _why_silent(address: str, security: Security | None) -> str:
    """Connect once more to learn the cause. Dask reports only its last attempt, which may have had no time left."""
    scheme, location = parse_address(address)
    try:
        options = (security or Security()).get_connection_args("client")
        comm = await asyncio.wait_for(get_backend(scheme).get_connector().connect(location, **options), _ANSWER_SECONDS)
        comm.abort()
    except OSError as error:
        return _message_of(error)
    return ""


def _message_of(error: BaseException) -> str:
    """Return the error's message without the connector's repr, which Dask puts first."""
    return str(error).rpartition(">: ")[2]


def _explain(error: Exception) -> str:
    # When a worker cannot unpickle a function, Dask passes on only the error's repr.
    if re.match(r"(ModuleNotFound|Import)Error\(", str(error)):
        return f"It needs the same hepdeck installed as here: {error}"
    if isinstance(error, Error):
        return f"{error} See the worker's own log."
    return f"Attaching failed: {error!r}"
