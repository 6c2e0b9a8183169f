"""Rucio's own server, on SQLite. It pins old libraries, so it is installed in a folder of its own under build/."""

import hashlib
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from filelock import FileLock

from hepdeck_testbed.network import loopback
from hepdeck_testbed.processes.daemon import Daemon

SCOPE = "data"
# Only what the server needs beyond the development environment, to sign in and to list files and replicas.
_PACKAGES = (
    *("rucio==41.5.1", "sqlalchemy==2.0.51", "alembic==1.16.5", "mako", "flask==3.1.3", "blinker", "itsdangerous"),
    *("pymemcache==4.0.0", "statsd==4.0.1", "geoip2==5.1.0", "maxminddb", "redis==7.0.1", "stomp.py==8.2.0"),
    *("google-auth==2.50.0", "pyasn1", "pyasn1_modules", "paramiko==5.0.0", "bcrypt", "pynacl", "invoke"),
    *("oic==1.7.0", "pycryptodomex", "pyjwkest", "future", "pydantic-settings", "python-dotenv"),
)


class RucioServer:
    """Serves a fixed catalogue inside `with`. Its names are all in `SCOPE`.

    `sites` maps a storage element to the URL of its folder; one with TAPE in its name is tape, and one with DOWN is
    closed for reading. `files` maps a file to its sites, and `collections` a dataset or container to its children.
    """

    def __init__(
        self,
        directory: Path,
        sites: Mapping[str, str],
        files: Mapping[str, Sequence[str]],
        collections: Mapping[str, Sequence[str]],
    ) -> None:
        with loopback.listen() as free:
            self._port = free.getsockname()[1]
        self.url = f"http://{loopback.HOST}:{self._port}"
        self.configuration = directory / "rucio.cfg"
        """The file for RUCIO_CONFIG."""
        password = secrets.token_hex(8)
        self.configuration.write_text(
            f"[client]\nrucio_host = {self.url}\nauth_host = {self.url}\nauth_type = userpass\naccount = root\n"
            f"username = tester\npassword = {password}\nauth_token_file_path = {directory}/token\n"
        )
        (directory / "server.cfg").write_text(
            f"[database]\ndefault = sqlite:///{directory}/rucio.sqlite\n[api]\nendpoints = auth, dids, replicas\n"
            f"[bootstrap]\nuserpass_identity = tester\nuserpass_pwd = {password}\n"
            f"[cache]\nurl = {directory}/no-memcached\n"
        )
        contents = json.dumps({"scope": SCOPE, "sites": sites, "files": files, "collections": collections})
        script = Path(__file__).with_name("rucio_process.py")
        self._daemon = Daemon(
            [sys.executable, "-P", str(script), loopback.HOST, str(self._port), contents],
            {"PATH": os.environ["PATH"], "PYTHONPATH": str(_installed()), "RUCIO_CONFIG": f"{directory}/server.cfg"},
            directory / "rucio.log",
        )

    def __enter__(self) -> Self:
        self._daemon.__enter__()
        try:
            self._daemon.wait_until(self._listens)
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._daemon.__exit__()

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((loopback.HOST, self._port)) == 0


def _installed() -> Path:
    recipe = hashlib.sha256(repr((_PACKAGES, sys.version_info[:2])).encode()).hexdigest()[:8]
    folder = Path(__file__).parents[3] / "build" / f"rucio-{recipe}"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                options = [
                    "--quiet",
                    "--root-user-action=ignore",
                    "--no-deps",
                    "--no-compile",
                    f"--target={scratch}/new",
                ]
                subprocess.run([sys.executable, "-m", "pip", "install", *options, *_PACKAGES], check=True)
                Path(scratch, "new").rename(folder)
    return folder
