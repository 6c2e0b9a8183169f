"""Dask's address scheme hepdeck://HOST:PORT/ID, for workers that may accept no connections.

A connection to such a worker is TLS to HOST:PORT where that works. Elsewhere it goes through the supervisor, which asks
the worker to call back. The worker first sends its ID, since behind NAT the same HOST:PORT may be another worker's.
"""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from distributed.comm import registry
from distributed.comm.addressing import parse_host_port
from distributed.comm.core import Comm, CommClosedError, connect
from distributed.comm.tcp import TLSBackend, TLSConnector, TLSListener

logger = logging.getLogger(__name__)

SCHEME = "hepdeck"
# Handlers of the supervisor.
RELAY, CALLED_BACK = "hepdeck_relay", "hepdeck_called_back"
# Messages to a worker.
CALL_BACK, PROBE = "hepdeck-call-back", "hepdeck-probe"

_PROBE_SECONDS = 10
_RETRY_SECONDS = 300
# A connection waits this long for a host's first probe, and then takes the relay while the probe goes on.
_HEAD_START_SECONDS = 0.25

type Relay = Callable[[str], Awaitable[Comm]]
"""Opens a connection to the worker at an address, by way of the supervisor."""


class Routes:
    """Finds out whether this process can connect to a host's workers: once, and again some time after a failure."""

    def __init__(self, relay: Relay, *, tries_direct: bool) -> None:
        self._relay = relay
        self._tries_direct = tries_direct
        self._probes: dict[str, asyncio.Future[bool]] = {}

    def probe(self, location: str, **arguments: Any) -> asyncio.Future[bool]:
        """Return whether the host of `location`, which is an address without its scheme, accepts connections."""
        if (host := _host(location)) not in self._probes:
            self._probes[host] = (
                asyncio.ensure_future(_accepts(location, arguments)) if self._tries_direct else _blocked()
            )
        return self._probes[host]

    async def connect(self, location: str, **arguments: Any) -> Comm:
        probe = self.probe(location, **arguments)
        await asyncio.wait([probe], timeout=_HEAD_START_SECONDS)
        if probe.done() and probe.result():
            try:
                return await asyncio.wait_for(_connect_directly(location, **arguments), _PROBE_SECONDS / 2)
            except OSError:  # a firewall may let only some of a host's ports through
                self._probes[_host(location)] = _blocked()
                asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._probes.pop, _host(location), None)
        comm = await self._relay(f"{SCHEME}://{location}")
        comm.deserialize = arguments.get("deserialize", True)
        return await _identified(comm, location)


def _blocked() -> asyncio.Future[bool]:
    verdict: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
    verdict.set_result(False)
    return verdict


def _host(location: str) -> str:
    return location.rpartition(":")[0]


async def _accepts(location: str, arguments: dict[str, Any]) -> bool:
    try:
        (await asyncio.wait_for(_connect_directly(location, **arguments), _PROBE_SECONDS)).abort()
    except OSError:
        logger.info("Connections to the workers on %s go through the supervisor.", _host(location))
        return False
    return True


async def _connect_directly(location: str, **arguments: Any) -> Comm:
    return await _identified(await TLSConnector().connect(location.partition("/")[0], **arguments), location)


async def _identified(comm: Comm, location: str) -> Comm:
    try:
        if await comm.read() != location.partition("/")[2]:
            raise CommClosedError(f"Another worker than {location} has answered.")
    except BaseException:
        comm.abort()
        raise
    return comm


def relay_through(scheduler: str, connection_args: dict[str, Any]) -> Relay:
    """Return a worker's relay."""

    async def relay(address: str) -> Comm:
        comm: Comm = await connect(scheduler, **connection_args)
        await comm.write({"op": RELAY, "address": address, "reply": False})
        return comm

    return relay


class WorkerListener(TLSListener):
    prefix = f"{SCHEME}://"

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)  # type: ignore[no-untyped-call]
        self._id = secrets.token_hex(4)

    @property
    def contact_address(self) -> str:
        return f"{super().contact_address}/{self._id}"

    async def on_connection(self, comm: Comm, handshake_overrides: dict[str, Any] | None = None) -> None:
        await comm.write(self._id)
        await super().on_connection(comm, handshake_overrides)

    async def call_back(self, scheduler: str, connection_args: dict[str, Any], token: str) -> None:
        """Connect to the supervisor, and then serve that connection as if it had come in."""
        with suppress(OSError):  # the caller tries again
            comm = await connect(scheduler, deserialize=self.deserialize, **connection_args)
            await comm.write({"op": CALLED_BACK, "token": token, "reply": False})
            await self.on_connection(comm)
            await self.comm_handler(comm)


class _Connector(TLSConnector):
    def __init__(self, routes: Routes | None) -> None:
        self._routes = routes

    async def connect(self, address: str, deserialize: bool = True, **arguments: Any) -> Comm:
        return await (self._routes.connect if self._routes else _connect_directly)(
            address, deserialize=deserialize, **arguments
        )


class WorkerScheme(TLSBackend):
    """Dask finds this through an entry point in other processes, such as kernels. There it connects only directly."""

    _listener_class = WorkerListener

    def __init__(self, routes: Routes | None = None) -> None:
        self._routes = routes

    def get_connector(self) -> _Connector:
        return _Connector(self._routes)

    def get_address_host(self, loc: str) -> str:
        return self.get_address_host_port(loc)[0]

    def get_address_host_port(self, loc: str) -> tuple[str, int]:
        return parse_host_port(loc.partition("/")[0])

    def resolve_address(self, loc: str) -> str:
        return loc


def install(relay: Relay, *, tries_direct: bool) -> Routes:
    """Make this process reach workers through `relay` wherever it cannot reach them directly."""
    routes = Routes(relay, tries_direct=tries_direct)
    registry.backends[SCHEME] = WorkerScheme(routes)
    return routes
