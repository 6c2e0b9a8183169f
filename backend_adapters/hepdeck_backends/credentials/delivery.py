"""The Dask plug-ins that carry credentials. Dask sets them up on a worker that joins before it gives that one a task.

Dask replaces a plug-in by tearing the old one down first. So the files belong to a Locker, which stays, and each
renewal is a Parcel, which has nothing to tear down: a running task never finds its file missing.
"""

import asyncio
import os
import pickle
import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Client, Scheduler, SchedulerPlugin, Worker, WorkerPlugin

from hepdeck_backends.credentials import files
from hepdeck_backends.credentials.files import Contents

_ENCRYPTED = ("tls://", "wss://", "gateway://")
_PATIENCE = 5


class DaskCarrier:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._has_begun = False
        self._has_locker = False

    async def carry(self, contents: Contents) -> str | None:
        assert self._client.scheduler
        for address in (self._client.scheduler.address, *await self._client.nthreads(), *await self._listeners()):
            if contents and not str(address).startswith(_ENCRYPTED):
                return f"It is not sent, because the connection to {address} is not encrypted. Use TLS."
        if not self._has_begun:
            self._has_begun = True
            with suppress(Exception):  # only the workers are sure to have hepdeck installed
                await self._client.register_plugin(Recall(self._client.id))
        if not self._has_locker:
            await self._client.register_plugin(Wrapping(Locker()))
            self._has_locker = True
        await self._client.register_plugin(Wrapping(Parcel(contents)))
        return None

    async def _listeners(self) -> list[str]:
        """Return the addresses at which a worker could join later. A scheduler may forbid the question."""
        with suppress(ValueError):
            addresses: list[str] = await self._client.run_on_scheduler(_ListenerQuery())
            return [address for address in addresses if not address.startswith("inproc://")]
        return []

    async def take_back(self) -> None:
        if self._has_begun and self._client.status == "running":
            for name in (Parcel.name, Locker.name):
                with suppress(Exception):
                    await asyncio.wait_for(self._client.unregister_worker_plugin(name), _PATIENCE)


class _ListenerQuery:
    """Unpickles as a function for the scheduler, which may have no hepdeck and another version of Python."""

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, ("lambda dask_scheduler: [each.contact_address for each in dask_scheduler.listeners]", {})


class Locker(WorkerPlugin):
    name = "hepdeck-credentials"

    def setup(self, worker: Worker) -> None:
        self._directory = Path(worker.local_directory, f"credentials-{secrets.token_hex(8)}").absolute()
        self._inherited = {variable: os.environ.get(variable) for variable in files.VARIABLES}
        self._held: Contents = {}
        self._edition = 0

    def teardown(self, worker: Worker) -> None:  # noqa: ARG002
        _export(self._inherited)
        shutil.rmtree(self._directory, ignore_errors=True)

    def hold(self, contents: Contents) -> None:
        if contents == self._held:
            return
        # The directory is not made in `setup`, where one worker's full disk would hold up the parcels of all.
        pointers = files.write(self._directory, contents, self._held)
        variables = self._inherited | pointers | {files.EDITION: str(self._edition + 1)}
        if "token" in contents and variables["BEARER_TOKEN"]:
            # Unset, it would still reach runners from their parent. Token discovery passes over an empty one.
            variables["BEARER_TOKEN"] = ""
        _export(variables)
        self._held = contents
        self._edition += 1


class Parcel(WorkerPlugin):
    name = "hepdeck-credentials-parcel"

    def __init__(self, contents: Contents) -> None:
        self._contents = dict(contents)

    def setup(self, worker: Worker) -> None:
        locker = worker.plugins[Locker.name]
        assert isinstance(locker, Locker)
        locker.hold(self._contents)


class StorageKeys(WorkerPlugin):
    """Sets the variables with keys for the user's storage, which were left out of the job's environment."""

    name = "hepdeck-storage-keys"

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = dict(variables)

    def setup(self, worker: Worker) -> None:  # noqa: ARG002
        _export(self._variables)


class Wrapping(WorkerPlugin):
    """Unpickles as the plug-in inside or, on a worker without this hepdeck, as one that does nothing.

    A worker that joins and cannot unpickle a plug-in ends, and logs the pickle, secrets and all. The code that
    prevents this has to travel as text: the worker cannot import it, and its Python may be of another version.
    """

    _UNWRAP = """
import pickle, distributed
try:
    plugin = pickle.loads(pickled)
except Exception:
    plugin = distributed.WorkerPlugin()
"""

    def __init__(self, plugin: Locker | Parcel | StorageKeys) -> None:
        self.name = plugin.name
        self._pickled = pickle.dumps(plugin)

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, ("exec(unwrap) or plugin", {"unwrap": self._UNWRAP, "pickled": self._pickled})


class Recall(SchedulerPlugin):
    """Takes the credentials back when their sender has gone without doing so, from a scheduler that outlives it."""

    name = "hepdeck-credentials-recall"

    def __init__(self, sender: str) -> None:
        self._sender = sender

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._sender:
            scheduler.loop.add_callback(self._take_back, scheduler)

    async def _take_back(self, scheduler: Scheduler) -> None:
        if scheduler.plugins.get(self.name) is self:
            scheduler.remove_plugin(self.name)
            for name in (Parcel.name, Locker.name):
                with suppress(ValueError, OSError):
                    await scheduler.unregister_worker_plugin(None, name)


def _export(variables: Mapping[str, str | None]) -> None:
    for variable, value in variables.items():
        if value is None:
            os.environ.pop(variable, None)
        else:
            os.environ[variable] = value
