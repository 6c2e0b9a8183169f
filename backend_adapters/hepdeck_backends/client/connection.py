"""A kernel's connection to a cluster's supervisor."""

import logging
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import distributed
from distributed import Security

from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import tls
from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_model.clusters import ClusterStatus
from hepdeck_model.errors import ClusterError, ClusterLostError

_is_reconnecting = ContextVar("is_reconnecting", default=False)
logging.getLogger("distributed.client").addFilter(lambda _: not _is_reconnecting.get())


class Client(distributed.Client):
    """Dask's client, which logs nothing when it loses its scheduler.

    The log would land under whichever cell ran last. The next use of the connection tells what has happened.
    """

    async def _reconnect(self) -> None:
        token = _is_reconnecting.set(True)
        try:
            await super()._reconnect()
        finally:
            _is_reconnecting.reset(token)


class Connection:
    def __init__(self, name: str) -> None:
        self.name = name
        files = ClusterDirectory(name)
        self.record, address = clusters.reachable(files)
        self.control = self.connect(address, tls.security(files.tls_file))

    def connect(self, address: str, security: Security | None) -> distributed.Client:
        try:
            return Client(address, security=security, set_as_default=False, timeout=10)  # type: ignore[no-untyped-call]
        except OSError:
            logs = f"`hepdeck cluster logs {self.name}`"
            raise ClusterError(f"The cluster {self.name!r} does not answer. See {logs}.") from None

    def ask(self, operation: str, **arguments: Any) -> Any:
        """Call a handler of the supervisor."""
        return self.call(self.control, operation, **arguments)

    def call(
        self, via: distributed.Client, operation: str, /, timeout_seconds: float | None = 60, **arguments: Any
    ) -> Any:
        if via.status == "running":
            with suppress(OSError):
                return via.sync(getattr(via.scheduler, operation), callback_timeout=timeout_seconds, **arguments)
        with suppress(ClusterError):
            self.record = now if (now := ClusterDirectory(self.name).read()).tag == self.record.tag else self.record
        if why := self.record.stop or self.record.ended:
            raise ClusterLostError(f"The cluster {self.name!r} has ended. {why}")
        raise ClusterLostError(f"The cluster {self.name!r} has ended, or the connection to it is lost. Connect again.")

    def status(self, awaited: int = 0) -> ClusterStatus:
        """Return the cluster's status. An adaptive cluster grows to the `awaited` number of workers."""
        return ClusterStatus.model_validate_json(self.ask("hepdeck_status", awaited=awaited))

    def cache_groups(self) -> list[CacheGroup]:
        return [CacheGroup(cache, tuple(workers)) for cache, workers in self.ask("hepdeck_cache_groups").items()]
