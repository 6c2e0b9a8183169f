"""A real cmsd redirector on the host "head", with data servers on "a" and "b", and an XCache in front of them."""

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import resources
from pathlib import Path
from typing import Any, Self

from hepdeck_testbed.federation import dialect_relay
from hepdeck_testbed.federation.authority import ISSUER, Authority
from hepdeck_testbed.federation.dialect_relay import Dialect
from hepdeck_testbed.network.hosts import STORAGE, Hosts
from hepdeck_testbed.processes.confine import as_nobody, find_program
from hepdeck_testbed.processes.daemon import Daemon

DATA_SERVERS = ("a", "b")
MEMBER = "alice"
"""The user whose proxy a federation with logins accepts."""

_CONFIGURATION = """\
all.role {role}
all.manager head.test:{manager_port}
all.export /store
all.adminpath {folder}
all.pidpath {folder}
oss.localroot {folder}
if exec xrootd
  xrd.port {port}
else
  xrd.port {own_port}
fi
cms.delay startup 1 lookup 1 servers 1 drop 1 service 1 suspend 1
cms.space min 1m 2m
"""
_LOGINS = """\
xrd.tls {authority.host_certificate} {authority.host_key}
xrd.tlsca certdir {authority.folder}
xrootd.tls all
xrootd.seclib libXrdSec.so
sec.protocol gsi -certdir:{authority.folder} -cert:{authority.host_certificate} -key:{authority.host_key} -crl:0 \
-gridmap:{scratch}/grid-mapfile -gmapopt:1
sec.protocol ztn
ofs.authorize
ofs.authlib ++ libXrdAccSciTokens.so config={scratch}/scitokens.cfg
acc.authdb {scratch}/authdb
"""
_FILES = {
    "grid-mapfile": f'"/CN={MEMBER}" {MEMBER}\n',
    "authdb": f"u {MEMBER} /store rl\n",
    "scitokens.cfg": f"[Global]\naudience = testbed\n[Issuer testbed]\nissuer = {ISSUER}\nbase_path = /\n",
}


class Federation:
    """With `has_logins`, every server wants TLS, and a proxy or token of `authority`.

    Without, each is behind a relay that `speaking` controls. The hosts can have one federation of each kind.
    """

    def __init__(self, hosts: Hosts, *, has_logins: bool = False) -> None:
        self._hosts = hosts
        self._has_logins = has_logins
        self.port = 2094 if has_logins else 1094
        self._scheme = "roots" if has_logins else "root"
        self._running: dict[str, ExitStack] = {}
        self._daemons: dict[str, list[Daemon]] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # Not under TMPDIR: there are Unix sockets in it, whose paths must be short.
            self._scratch = Path(tempfile.mkdtemp(prefix="hepdeck-federation-", dir="/tmp"))
            stack.callback(shutil.rmtree, self._scratch, ignore_errors=True)
            for host in (*STORAGE, "xcache"):
                self.folder(host).mkdir(parents=True)
            if self._has_logins:
                self._set_up_logins()
            else:
                for host in STORAGE:
                    stack.enter_context(self._relay(host))
            for path in (self._scratch, *self._scratch.rglob("*")) if as_nobody() else ():
                shutil.chown(path, "nobody")
            stack.callback(self._stop)
            self._start(*STORAGE)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def url(self, name: str, host: str = "head") -> str:
        """`host` is "head" or "alias" for the redirector, or a data server."""
        return f"{self._scheme}://{host}.test:{self.port}//store/{name}"

    def folder(self, host: str) -> Path:
        """Return the folder with a data server's files."""
        return self._scratch / host / "store"

    def put(self, name: str, content: bytes, hosts: tuple[str, ...] = DATA_SERVERS) -> None:
        """Give data servers a new file, or another in place of one. Their replicas get different times."""
        for host in hosts:
            (draft := self.folder(host) / f".{name}").write_bytes(content)
            os.utime(draft, (time.time() - 1000 * (1 + DATA_SERVERS.index(host)),) * 2)
            draft.replace(self.folder(host) / name)

    def take_requests(self, host: str) -> list[str]:
        """Return the names of the requests that a server has got since the last call."""
        (log := self._scratch / host / dialect_relay.REQUESTS).touch()
        names = log.read_text().split()
        log.write_text("")
        return names

    @contextmanager
    def speaking(self, *hosts: str, **dialect: Any) -> Iterator[None]:
        """The servers answer as the fields of a `Dialect` say."""
        self._set_dialect(hosts, Dialect(**dialect))
        try:
            yield
        finally:
            self._set_dialect(hosts, Dialect())

    @contextmanager
    def killed(self, host: str) -> Iterator[None]:
        self._running.pop(host).close()
        try:
            yield
        finally:
            self._start(host)

    @contextmanager
    def frozen(self, host: str) -> Iterator[None]:
        """A data server's xrootd stops running, and the redirector goes on sending clients there."""
        with self._daemons[host][-1].paused():
            yield

    @contextmanager
    def xcache(self) -> Iterator[str]:
        """Run an XCache from the configuration that hepdeck ships, and yield its URL."""
        folder, port = self._scratch / "xcache", self.port + 2
        values = {"PORT": port, "DIRECTORY": folder, "RUN": folder, "BLOCK_SIZE": "4k", "LOW": 0.98, "HIGH": 0.99}
        values["ORIGIN"] = f"{self._scheme}://head.test:{self.port}"
        values["SECURITY"] = self._scratch / "logins.cfg" if self._has_logins else "/dev/null"
        (folder / "xrootd.cfg").write_text((resources.files("hepdeck_cache") / "xcache/xcache.cfg").read_text())
        variables = {f"XCACHE_{name}": str(value) for name, value in values.items()}
        if self._has_logins:
            variables |= {"X509_USER_PROXY": str(self._scratch / "proxy"), "X509_CERT_DIR": str(self.authority.folder)}
        with self._daemon("head", "xrootd", folder, variables) as daemon:
            daemon.wait_until(lambda: _has_started(daemon))
            yield f"{self._scheme}://head.test:{port}"

    def _stop(self) -> None:
        for daemons in self._running.values():
            daemons.close()

    def _set_up_logins(self) -> None:
        self.authority = Authority(self._scratch)
        self.authority.write_key_cache(self._scratch)
        for name, text in _FILES.items():
            (self._scratch / name).write_text(text)
        (self._scratch / "logins.cfg").write_text(_LOGINS.format(authority=self.authority, scratch=self._scratch))
        (self._scratch / "proxy").touch(mode=0o600)
        (self._scratch / "proxy").write_bytes(self.authority.proxy(MEMBER))

    @contextmanager
    def _relay(self, host: str) -> Iterator[None]:
        self._set_dialect((host,), Dialect())
        folder, port = self._scratch / host, self.port + 1
        command = [sys.executable, "-P", "-m", dialect_relay.__name__, str(port), str(self.port), str(folder)]
        rule = f"chain in {{ type nat hook prerouting priority -100; tcp dport {self.port} redirect to :{port}; }}"
        with (
            Daemon([*self._hosts.on(host), *command], os.environ, folder / "relay.log") as relay,
            self._hosts.with_table([host], "relay", rule),
        ):
            relay.wait_until(lambda: "listens" in relay.log.read_text())
            yield

    def _set_dialect(self, hosts: tuple[str, ...], dialect: Dialect) -> None:
        for host in hosts:
            (draft := self._scratch / host / "draft").write_text(dialect.model_dump_json())
            draft.replace(draft.with_name(dialect_relay.DIALECT))

    def _start(self, *hosts: str) -> None:
        def logins() -> int:
            log = self._scratch / "head/cmsd.log"
            lines = log.read_text(errors="replace").splitlines() if log.exists() else []
            return sum("logged in" in line for line in lines)

        expected, manager_port = logins() + len(hosts), self.port + 3
        for host in hosts:
            folder, is_head = self._scratch / host, host == "head"
            text = _CONFIGURATION.format(
                role="manager" if is_head else "server",
                folder=folder,
                port=self.port,
                manager_port=manager_port,
                own_port=manager_port if is_head else "any",
            )
            logins_too = f"if exec xrootd\n{(self._scratch / 'logins.cfg').read_text()}fi\n" if self._has_logins else ""
            (folder / "xrootd.cfg").write_text(text + logins_too)
            stack = self._running[host] = ExitStack()
            daemons = [stack.enter_context(self._daemon(host, each, folder, {})) for each in ("cmsd", "xrootd")]
            self._daemons[host] = daemons
            # A data server that finds the redirector closed waits many seconds before it tries again.
            for daemon in daemons if is_head else ():
                daemon.wait_until(lambda: _has_started(daemon))  # noqa: B023
        for host in hosts:
            self._daemons[host][-1].wait_until(lambda: _has_started(self._daemons[host][-1]))  # noqa: B023
        self._daemons["head"][0].wait_until(lambda: logins() >= expected)
        redirector = self._daemons["head"][-1]
        redirector.wait_until(lambda: _is_in_service(redirector))

    def _daemon(self, host: str, program: str, folder: Path, variables: Mapping[str, str]) -> Daemon:
        command = [*as_nobody(), find_program(program), "-I", "v4", "-c", str(folder / "xrootd.cfg")]
        (log := folder / f"{program}.log").write_text("")
        own = {"PATH": os.environ["PATH"], "XDG_CACHE_HOME": str(self._scratch), "XRDNET_IDENTITY": f"{host}.test"}
        return Daemon([*self._hosts.on(host), *command], {**own, **variables}, log)


def _is_in_service(redirector: Daemon) -> bool:
    """Whether the last that a redirector has logged about its cmsd is that it is reached and not suspended."""
    lines = redirector.log.read_text(errors="replace").splitlines()
    states = [line for line in lines if re.search("Connected to|suspended|resumed", line)]
    return bool(states) and "suspended" not in states[-1]


def _has_started(daemon: Daemon) -> bool:
    lines = daemon.log.read_text(errors="replace").splitlines()
    return any(" anon@" in line and "initialization completed" in line for line in lines)
