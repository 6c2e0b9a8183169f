"""A real OpenSSH server, with keys and a client configuration of its own."""

import os
import pwd
import socket
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.network import loopback
from hepdeck_testbed.processes.confine import find_program
from hepdeck_testbed.quick_root import QUICK_ROOT

_SERVER = """\
HostKey "{directory}/host_key"
AuthorizedKeysFile "{directory}/identity.pub"
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
DisableForwarding yes
SetEnv "HOME={directory}" {variables}
"""

_CLIENT = """\
User {user}
Port {port}
IdentityFile "{identity}"
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile "{known_hosts}"
GlobalKnownHostsFile none
UpdateHostKeys no
HostName {host}
"""

_GUEST, _GUEST_ID = "hepdeck", 1000


class Sshd:
    """Lets the holder of `identity` in, on loopback, and runs their commands as whoever started it.

    This process listens, and gives each connection to an `sshd -i`. So no server is left when this process ends.
    """

    def __init__(self, directory: Path, host: Sequence[str] = ()) -> None:
        """`host` is a prefix from `Hosts.on`, to run the logins' commands there."""
        self._host = [*host, "env", f"--chdir={Path(directory).absolute()}"] if host else []
        self.directory = Path(directory).absolute()
        self.identity = self.directory / "identity"
        self.known_hosts = self.directory / "known_hosts"
        self.client_config = self.directory / "ssh_config"
        """A configuration for `ssh -F`. It sends every host name here, so that one server can stand for many hosts."""
        self.user = _GUEST if os.geteuid() == 0 else pwd.getpwuid(os.geteuid()).pw_name
        self.port = 0
        self._listener: socket.socket | None = None
        self._servers: list[subprocess.Popen[bytes]] = []

    def start(self) -> None:
        """Return once a login has worked."""
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        for key in (self.directory / "host_key", self.identity):
            if not key.exists():
                subprocess.run([find_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        (self.directory / "sshd_config").write_text(
            _SERVER.format(variables=" ".join(map("=".join, QUICK_ROOT.items())), directory=self.directory)
        )
        files = ["-f", str(self.directory / "sshd_config"), "-E", str(self.directory / "sshd.log")]
        command = [*self._host, *self._drop_root(), find_program("sshd"), "-i", *files]
        self._listener = loopback.listen(self.port)
        self.port = self._listener.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept, args=(self._listener, command), daemon=True)
        self._acceptor.start()
        try:
            host_key = (self.directory / "host_key.pub").read_text()
            self.known_hosts.write_text(f"[{loopback.HOST}]:{self.port} {host_key}")
            self.client_config.write_text(_CLIENT.format(host=loopback.HOST, **vars(self)))
            self._try_login()
        except BaseException:
            self.stop()
            raise

    def _drop_root(self) -> list[str]:
        """As root, sshd wants a system account and /var/empty. So it runs where root looks like an ordinary user."""
        if os.geteuid() != 0:
            return []
        (self.directory / "passwd").write_text(f"{_GUEST}:x:{_GUEST_ID}:{_GUEST_ID}::{self.directory}:/bin/sh\n")
        unshare = find_program("unshare")
        with_account = ["sh", "-c", 'mount --bind passwd /etc/passwd && exec "$@"', "sh"]
        as_guest = [unshare, f"--map-user={_GUEST_ID}", f"--map-group={_GUEST_ID}"]
        return [unshare, "--map-root-user", "--mount", *with_account, *as_guest]

    def _accept(self, listener: socket.socket, command: list[str]) -> None:
        with suppress(OSError):  # the listener was shut down
            while True:
                with listener.accept()[0] as connection, (self.directory / "sshd.log").open("ab") as log:
                    peer = connection.fileno()
                    self._servers.append(
                        subprocess.Popen(
                            command, cwd=self.directory, stdin=peer, stdout=peer, stderr=log, start_new_session=True
                        )
                    )

    def _try_login(self) -> None:
        command = [find_program("ssh"), "-F", str(self.client_config), "-oBatchMode=yes", "-oConnectTimeout=60"]
        login = subprocess.run(
            [*command, loopback.HOST, "true"], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        if login.returncode:
            log = (self.directory / "sshd.log").read_text(errors="replace")
            raise ServiceError(f"Cannot log in to a private sshd:\n{login.stdout}{login.stderr}{log}")

    def processes(self) -> list[psutil.Process]:
        """Return the processes of the open connections: sshd's own, and all that was started through them."""
        found = []
        for server in list(self._servers):
            with suppress(psutil.NoSuchProcess):
                if server.poll() is None:
                    found += [process := psutil.Process(server.pid), *process.children(recursive=True)]
        return list(filter(_is_alive, found))

    def drop_connections(self) -> None:
        """Kill sshd's processes, and not the commands that they started."""
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                if process.name().startswith("sshd"):
                    process.kill()

    def stop(self) -> None:
        if self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
            self._acceptor.join()
            self._listener.close()
            self._listener = None
        self.drop_connections()
        while self._servers:
            server = self._servers.pop()
            server.kill()
            server.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
