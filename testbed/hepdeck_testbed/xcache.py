"""A real XCache, run from the configuration that hepdeck ships."""

import shutil
import subprocess
import tempfile
import weakref
from importlib import resources
from pathlib import Path
from typing import Self

from hepdeck_model.errors import InputError
from hepdeck_model.tiers.xcache import XCacheSettings
from hepdeck_testbed import loopback
from hepdeck_testbed.confine import find_program, start_confined
from hepdeck_testbed.origin import _await_start
from hepdeck_testbed.relay import Server


class XCache:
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
        self.directory = Path(directory).absolute()
        self.origin = origin
        self.forwarding = forwarding
        self.block_size = block_size
        self.collector = collector
        self.port = 0
        """Chosen at the first start, and kept."""
        self._process: subprocess.Popen[bytes] | None = None
        self._remove_scratch: weakref.finalize[..., XCache] | None = None

    @property
    def address(self) -> str:
        """What a user gives as `cache=`."""
        return f"root://{loopback.HOST}:{self.port}"

    @property
    def settings(self) -> XCacheSettings:
        origins = (loopback.root_url(self.origin.port, ""),)
        return XCacheSettings(url=self.address, origins=origins, directory=str(self.directory))

    def url(self, name: str) -> str:
        """For a client without hepdeck, to read the origin's file `name` through the cache."""
        return loopback.root_url(self.port, loopback.root_url(self.origin.port, name) if self.forwarding else name)

    @property
    def pid(self) -> int | None:
        """The server's process, while there is one."""
        return self._process.pid if self._process and self._process.poll() is None else None

    def start(self) -> None:
        """Return once the server answers. Does nothing if it is running."""
        if self.pid is not None:
            return
        if not self.origin.port:
            raise InputError("Start the origin before its XCache.")
        self.stop()
        self.directory.mkdir(parents=True, exist_ok=True)
        with loopback.listen(self.port) as probe:
            self.port = probe.getsockname()[1]
        # Not under TMPDIR: xrootd puts a Unix socket here, whose path must be short and free of spaces.
        scratch = Path(tempfile.mkdtemp(prefix="hepdeck-xcache-", dir="/tmp"))
        self._remove_scratch = weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        (scratch / "files").symlink_to(self.directory)
        (scratch / "xcache.cfg").write_bytes((resources.files("hepdeck_cache") / "xcache/xcache.cfg").read_bytes())
        variables = [f"XCACHE_{name}={value}" for name, value in self._variables(scratch).items()]
        try:
            command = [*variables, find_program("xrootd"), "-I", "v4", "-c", str(scratch / "xcache.cfg")]
            self._process = start_confined(command, scratch, scratch / "log")
            _await_start(self._process, scratch / "log")
        except BaseException:
            self.stop()
            raise

    def _variables(self, scratch: Path) -> dict[str, object]:
        return {
            "PORT": self.port,
            "DIRECTORY": scratch / "files",
            "RUN": scratch,
            "BLOCK_SIZE": self.block_size,
            # Of the whole disk, which other things fill too.
            "LOW": 0.98,
            "HIGH": 0.99,
            **({"FORWARD_TO": loopback.HOST} if self.forwarding else {"ORIGIN": f"{loopback.HOST}:{self.origin.port}"}),
            **({"COLLECTOR": f"{loopback.HOST}:{self.collector}"} if self.collector else {}),
        }

    def stop(self) -> None:
        """End the server at once, as a crash would. Its files stay."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None
        if self._remove_scratch:
            self._remove_scratch()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
