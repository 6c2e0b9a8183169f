"""A kernel's connection to a cluster's supervisor."""

from contextlib import suppress
from typing import Any

from distributed import Client, Security

from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import tls
from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_model.clusters import ClusterStatus
from hepdeck_model.errors import ClusterError


class Connection:
    def __init__(self, name: str) -> None:
        self.name = name
        files = ClusterDirectory(name)
        self.record, address = clusters.reachable(files)
        self.control = self.connect(address, tls.security(files.tls_file))

    def connect(self, address: str, security: Security | None) -> Client:
        try:
            return Client(address, security=security, set_as_default=False, timeout=10)
        except OSError:
            logs = f"`hepdeck cluster logs {self.name}`"
            raise ClusterError(f"The cluster {self.name!r} does not answer. See {logs}.") from None

    def ask(self, operation: str, **arguments: Any) -> Any:
        """Call a handler of the supervisor."""
        return self.call(self.control, operation, **arguments)

    def call(self, via: Client, operation: str, /, timeout_seconds: float | None = 60, **arguments: Any) -> Any:
        if via.status == "running":
            with suppress(OSError):
                return via.sync(getattr(via.scheduler, operation), callback_timeout=timeout_seconds, **arguments)
        with suppress(ClusterError):
            self.record = now if (now := ClusterDirectory(self.name).read()).tag == self.record.tag else self.record
        if why := self.record.stop or self.record.ended:
            raise ClusterError(f"The cluster {self.name!r} has ended. {why}")
        raise ClusterError(f"The cluster {self.name!r} has ended, or the connection to it is lost. Connect again.")

    def status(self, awaited: int = 0) -> ClusterStatus:
        """Return the cluster's status. An adaptive cluster grows to the `awaited` number of workers."""
        return ClusterStatus.model_validate_json(self.ask("hepdeck_status", awaited=awaited))

    def cache_groups(self) -> list[CacheGroup]:
        return [CacheGroup(cache, tuple(workers)) for cache, workers in self.ask("hepdeck_cache_groups").items()]
