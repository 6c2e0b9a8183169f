"""The Dask plug-ins that deliver credentials. Dask sets them up on a new worker before it gives that worker a task.

Dask replaces a plug-in by tearing the old one down first. So the files belong to a CredentialStore, which stays, and
each renewal is a CredentialUpdate, which has nothing to tear down: a running task never finds its file missing.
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
from hepdeck_backends.transport import worker_comms

_ENCRYPTED = ("tls://", "wss://", "gateway://", f"{worker_comms.SCHEME}://")
_WITHDRAW_TIMEOUT = 5


class DaskSender:
    def __init__(self, client: Client, *, is_trusted: bool = True) -> None:
        self._client = client
        self._is_trusted = is_trusted
        self._has_begun = False
        self._has_store = False

    async def send(self, contents: Contents) -> str | None:
        if contents and not self._is_trusted:
            return "It is not sent, because others may use this scheduler. If you trust them, set send_credentials."
        assert self._client.scheduler
        for address in (self._client.scheduler.address, *await self._client.nthreads(), *await self._listeners()):
            if contents and not str(address).startswith(_ENCRYPTED):
                return f"It is not sent, because the connection to {address} is not encrypted. Use TLS."
        if not self._has_begun:
            self._has_begun = True
            with suppress(Exception):  # only the workers are sure to have hepdeck installed
                await self._client.register_plugin(WithdrawOnDisconnect(self._client.id))
        if not self._has_store:
            await self._client.register_plugin(PluginWrapper(CredentialStore()))
            self._has_store = True
        await self._client.register_plugin(PluginWrapper(CredentialUpdate(contents)))
        return None

    async def _listeners(self) -> list[str]:
        """Return the addresses at which a worker could join later. A scheduler may forbid the question."""
        with suppress(ValueError):
            addresses: list[str] = await self._client.run_on_scheduler(_ListenerQuery())
            return [address for address in addresses if not address.startswith("inproc://")]
        return []

    async def withdraw(self) -> None:
        if self._has_begun and self._client.status == "running":
            for name in (CredentialUpdate.name, CredentialStore.name):
                with suppress(Exception):
                    await asyncio.wait_for(self._client.unregister_worker_plugin(name), _WITHDRAW_TIMEOUT)


class _ListenerQuery:
    """Unpickles as a function for the scheduler, which may have no hepdeck and another version of Python."""

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, ("lambda dask_scheduler: [each.contact_address for each in dask_scheduler.listeners]", {})


class CredentialStore(WorkerPlugin):
    name = "hepdeck-credentials"

    def setup(self, worker: Worker) -> None:
        self._directory = Path(worker.local_directory, f"credentials-{secrets.token_hex(8)}").absolute()
        self._inherited = {variable: os.environ.get(variable) for variable in files.VARIABLES}
        self._held: Contents = {}
        self._edition = 0

    def teardown(self, worker: Worker) -> None:  # noqa: ARG002
        _export(self._inherited)
        shutil.rmtree(self._directory, ignore_errors=True)

    def update(self, contents: Contents) -> None:
        if _has_ticket_from_htcondor(self._inherited):
            contents = {kind: content for kind, content in contents.items() if kind != "kerberos"}
        if contents == self._held:
            return
        # The directory is not made in `setup`, where one worker's full disk would delay the updates of all workers.
        pointers = files.write(self._directory, contents, self._held)
        variables = self._inherited | pointers | {files.EDITION: str(self._edition + 1)}
        if "token" in contents and variables["BEARER_TOKEN"]:
            # Runners would inherit an unset one from the runner parent. Token discovery skips an empty one.
            variables["BEARER_TOKEN"] = ""
        _export(variables)
        self._held = contents
        self._edition += 1


class CredentialUpdate(WorkerPlugin):
    name = "hepdeck-credentials-parcel"

    def __init__(self, contents: Contents) -> None:
        self._contents = dict(contents)

    def setup(self, worker: Worker) -> None:
        store = worker.plugins[CredentialStore.name]
        assert isinstance(store, CredentialStore)
        store.update(self._contents)


class StorageKeys(WorkerPlugin):
    """Sets the variables with keys for the user's storage, which were left out of the job's environment."""

    name = "hepdeck-storage-keys"

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = dict(variables)

    def setup(self, worker: Worker) -> None:  # noqa: ARG002
        _export(self._variables)


class PluginWrapper(WorkerPlugin):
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

    def __init__(self, plugin: CredentialStore | CredentialUpdate | StorageKeys) -> None:
        self.name = plugin.name
        self._pickled = pickle.dumps(plugin)

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, ("exec(unwrap) or plugin", {"unwrap": self._UNWRAP, "pickled": self._pickled})


class WithdrawOnDisconnect(SchedulerPlugin):
    """Withdraws the credentials from a scheduler's workers when their sender disconnects without doing so."""

    name = "hepdeck-credentials-recall"

    def __init__(self, sender: str) -> None:
        self._sender = sender

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._sender:
            scheduler.loop.add_callback(self._withdraw, scheduler)

    async def _withdraw(self, scheduler: Scheduler) -> None:
        if scheduler.plugins.get(self.name) is self:
            scheduler.remove_plugin(self.name)
            for name in (CredentialUpdate.name, CredentialStore.name):
                with suppress(ValueError, OSError):
                    await scheduler.unregister_worker_plugin(None, name)


def _has_ticket_from_htcondor(inherited: Mapping[str, str | None]) -> bool:
    """Return whether the job has come with a Kerberos ticket. The site renews that, and the login's may expire."""
    ticket = Path((inherited["KRB5CCNAME"] or "").removeprefix("FILE:"))
    folders = filter(None, map(os.environ.get, ("_CONDOR_SCRATCH_DIR", "_CONDOR_CREDS")))
    return any(map(ticket.is_relative_to, folders)) and ticket.is_file()


def _export(variables: Mapping[str, str | None]) -> None:
    for variable, value in variables.items():
        if value is None:
            os.environ.pop(variable, None)
        else:
            os.environ[variable] = value
