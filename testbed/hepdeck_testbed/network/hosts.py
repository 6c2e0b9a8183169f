"""A site of several hosts in network namespaces: this process's login node, a router, two worker nodes, and storage.

No packet leaves the site. The hosts share the filesystem, except for /var/tmp and what `hiding` covers.
"""

import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Self

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.network import loopback
from hepdeck_testbed.processes.confine import find_program

LOGIN = "10.77.0.1"
NODES = {"n1": "10.78.0.11", "n2": "10.78.0.12"}
# cmsd redirects by name only to public addresses. These are reserved for documentation, and stay inside the site.
STORAGE = {"head": "192.0.2.10", "a": "192.0.2.11", "b": "192.0.2.12"}
STORAGE_NAMES = {**{f"{host}.test": address for host, address in STORAGE.items()}, "alias.test": STORAGE["head"]}
SLURMD_PORT = 6818
"""Slurm's controller has to connect to its nodes, so firewalls and NAT let this port through."""

# A node's connections to the testbed's loopback address go to this one, and from there to the login node's services.
_SERVICES = "10.77.0.3"
_OPEN = f"ct state established,related accept; tcp dport {SLURMD_PORT} accept"

_LOGIN = f"""
ip address add {LOGIN}/24 dev eth0; ip address add {_SERVICES}/24 dev eth0; ip link set eth0 up
ip route add default via 10.77.0.2
nft 'table ip site {{
  chain in {{ type nat hook prerouting priority -100; ip daddr {_SERVICES} dnat to {loopback.HOST}; }}
}}'
"""
_ROUTER = """
ip address add 10.77.0.2/24 dev login; ip link set login up
ip link add nodes type bridge; ip address add 10.78.0.1/24 dev nodes; ip link set nodes up
for node in n1 n2; do ip link set $node master nodes up; done
ip link add storage type bridge; ip address add 192.0.2.1/24 dev storage; ip link set storage up
for host in head a b; do ip link set dev to-$host master storage up; done
echo 1 >/proc/sys/net/ipv4/ip_forward
nft 'table ip site { chain track { type filter hook forward priority 0; ct state established accept; }; }'
"""
_NODE = f"""
ip address add $address/24 dev eth0; ip link set eth0 up; ip route add default via 10.78.0.1
nft 'table ip site {{
  chain out {{ type nat hook output priority -100; ip daddr {loopback.HOST} dnat to {_SERVICES}; }}
  chain source {{ type nat hook postrouting priority 100; ip daddr {_SERVICES} masquerade; }}
}}'
"""
_STORAGE_HOST = "\nip address add $address/24 dev eth0; ip link set eth0 up; ip route add default via 192.0.2.1"
_EVERY_HOST = """
hostname $name; ip link set lo up; echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet
mkdir -p "$files/$name"; chmod 1777 "$files/$name"; mount --bind "$files/$name" /var/tmp
mount --bind "$files/hosts-$name" /etc/hosts; mount --bind "$files/nsswitch.conf" /etc/nsswitch.conf
"""


class Hosts:
    """Entering moves this thread, and all that it starts later, to the login node for good. It needs root."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._holders: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        for program in ("ip", "nft", "nsenter"):
            find_program(program)
        try:
            os.unshare(os.CLONE_NEWNET | os.CLONE_NEWUTS | os.CLONE_NEWNS)
        except OSError as error:
            raise ServiceError(f"The testbed's hosts need root, to make namespaces: {error.strerror}.") from None
        self.run("login", "mount --make-rprivate /")
        for name in ("router", *NODES, *STORAGE):
            command = ["unshare", "--net", "--uts", "--mount", "sh", "-c", "echo; read -r _"]
            holder = self._holders[name] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            assert holder.stdout
            holder.stdout.readline()
        (self.directory / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
        for name in ("login", "router", *NODES, *STORAGE):
            # As on Debian, the login node knows its own name by a loopback address.
            known = [("localhost", "127.0.0.1"), *[("login", "127.0.1.1")] * (name == "login"), ("login", LOGIN)]
            lines = (f"{address} {host}\n" for host, address in [*known, *NODES.items(), *STORAGE_NAMES.items()])
            (self.directory / f"hosts-{name}").write_text("".join(lines))
            self.run(name, f"name={name} files={shlex.quote(str(self.directory))}{_EVERY_HOST}")
        for name in ("login", *NODES, *STORAGE):
            peer = f"to-{name}" if name in STORAGE else name
            self.run(name, f"ip link add name eth0 type veth peer name {peer} netns {self._holders['router'].pid}")
        self.run("router", _ROUTER)
        self.run("login", _LOGIN)
        for name, address in NODES.items():
            self.run(name, f"address={address}{_NODE}")
        for name, address in STORAGE.items():
            self.run(name, f"hostname {name}.test; address={address}{_STORAGE_HOST}")
        return self

    def __exit__(self, *_: object) -> None:
        for holder in self._holders.values():
            holder.communicate()
        self.run("login", "umount --lazy /var/tmp")

    def on(self, host: str) -> list[str]:
        """Return the prefix that runs a command on a host."""
        if host == "login":
            return []
        return [find_program("nsenter"), f"--target={self._holders[host].pid}", "--net", "--uts", "--mount"]

    def run(self, host: str, script: str) -> str:
        done = subprocess.run([*self.on(host), "sh", "-ec", script], capture_output=True, text=True, check=False)
        if done.returncode:
            raise ServiceError(f"A command has failed on {host}: {done.stderr}")
        return done.stdout

    def firewall(self, *also_open: str) -> AbstractContextManager[None]:
        """The nodes drop incoming connections, except those that meet an nftables condition in `also_open`."""
        rules = "".join(f"{condition} accept; " for condition in also_open)
        chain = f"chain in {{ type filter hook input priority 0; iif lo accept; {_OPEN}; {rules}drop; }}"
        return self.with_table(NODES, "firewall", chain)

    def nat(self) -> AbstractContextManager[None]:
        """The nodes' connections come from the router's address, and the login node cannot connect to them."""
        chains = f"""chain hide {{ type nat hook postrouting priority 100; oif login masquerade; }}
        chain in {{ type filter hook forward priority 0; {_OPEN}; iif login oif nodes drop; }}"""
        return self.with_table(["router"], "nat_", chains)

    def dropping(self, condition: str, nodes: Iterable[str] = NODES) -> AbstractContextManager[None]:
        """The nodes lose the outgoing packets that meet an nftables condition, also in connections that are open."""
        return self.with_table(nodes, "loss", f"chain out {{ type filter hook output priority 0; {condition} drop; }}")

    @contextmanager
    def with_table(self, hosts: Iterable[str], name: str, chains: str) -> Iterator[None]:
        """The hosts have an nftables table with these chains."""
        with ExitStack() as stack:
            for host in hosts:
                self.run(host, f"nft 'table ip {name} {{\n{chains}\n}}'")
                stack.callback(self.run, host, f"nft delete table ip {name}")
            yield

    @contextmanager
    def hiding(self, *folders: Path) -> Iterator[None]:
        """The nodes see these folders as empty."""
        with ExitStack() as stack:
            for node in NODES:
                for folder in map(shlex.quote, map(str, folders)):
                    self.run(node, f"mount -t tmpfs -o ro tmpfs {folder}")
                    stack.callback(self.run, node, f"umount --lazy {folder}")
            yield
