"""A real XCache, run from the configuration that hepdeck ships."""

from importlib import resources
from pathlib import Path

from hepdeck_model.errors import InputError
from hepdeck_model.tiers.xcache import XCacheSettings
from hepdeck_testbed.network import loopback
from hepdeck_testbed.network.relay import Server
from hepdeck_testbed.services.xrootd import Xrootd


class XCache(Xrootd):
    """Caches `origin` in `directory`, on loopback, until it is stopped or this process ends.

    A `forwarding` one can fetch from any server of the testbed. `collector` is the UDP port of its monitoring stream.
    """

    def __init__(
        self,
        directory: Path,
        origin: Server,
        *,
        forwarding: bool = False,
        block_size: int = 4096,
        collector: int | None = None,
    ) -> None:
        super().__init__(directory)
        self.origin = origin
        self.forwarding = forwarding
        self.block_size = block_size
        self.collector = collector

    @property
    def address(self) -> str:
        """What a user gives as `cache=`."""
        return f"root://{loopback.HOST}:{self.port}"

    @property
    def settings(self) -> XCacheSettings:
        origins = (loopback.root_url(self.origin.port, ""),)
        return XCacheSettings(url=self.address, origins=origins, directory=str(self.directory))

    def url(self, name: str) -> str:
        """Return the URL at which a client without hepdeck reads the origin's file `name` through the cache."""
        return loopback.root_url(self.port, loopback.root_url(self.origin.port, name) if self.forwarding else name)

    def start(self) -> None:
        if not self.origin.port:
            raise InputError("Start the origin before its XCache.")
        super().start()

    def _configuration(self, scratch: Path) -> str:  # noqa: ARG002
        return (resources.files("hepdeck_cache") / "xcache/xcache.cfg").read_text()

    def _variables(self, scratch: Path) -> list[str]:
        values = {
            "PORT": self.port,
            "DIRECTORY": scratch / "export",
            "RUN": scratch,
            "SECURITY": "/dev/null",
            "BLOCK_SIZE": self.block_size,
            # The watermarks apply to the whole disk, which other things fill too.
            "LOW": 0.98,
            "HIGH": 0.99,
            **({"FORWARD_TO": loopback.HOST} if self.forwarding else {"ORIGIN": f"{loopback.HOST}:{self.origin.port}"}),
            **({"COLLECTOR": f"{loopback.HOST}:{self.collector}"} if self.collector else {}),
        }
        return [f"XCACHE_{name}={value}" for name, value in values.items()]
