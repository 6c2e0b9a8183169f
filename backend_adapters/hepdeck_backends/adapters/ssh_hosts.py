"""Reads a list of SSH hosts as users type it."""

import re
from dataclasses import dataclass

# No part may start with "-" or hold what a shell would read: ssh puts names into ProxyCommand and Match exec lines.
_HOST = re.compile(
    r"""
    (?:(?P<user>\w[\w.@-]*)@)?
    (?:(?P<name>\w[\w.-]*)|\[(?P<ipv6>[0-9A-Fa-f:][0-9A-Fa-f:.]+)\])
    (?::(?P<port>\d{1,5}))?
    """,
    re.ASCII | re.VERBOSE,
)


@dataclass(frozen=True)
class Host:
    name: str
    user: str | None = None
    port: int | None = None
    """Where `user` or `port` is None, ssh's configuration decides."""

    @property
    def arguments(self) -> list[str]:
        """The arguments that name the host to ssh. They come last, before the remote command."""
        user = ["-l", self.user] if self.user else []
        port = ["-p", str(self.port)] if self.port else []
        return [*user, *port, "--", self.name]


def parse_hosts(text: str) -> list[Host]:
    """Return the hosts in the order given. Raises ValueError for a bad or repeated host, or an empty list."""
    hosts: list[Host] = []
    for word in text.replace(",", " ").split():
        match = _HOST.fullmatch(word)
        if not match or not 0 < int(match["port"] or 22) < 2**16:
            raise ValueError(f"{word!r} is not a host. Write host, user@host or user@host:port.")
        host = Host(match["name"] or match["ipv6"], match["user"], int(match["port"]) if match["port"] else None)
        if host in hosts:
            raise ValueError(f"{word!r} is listed twice. For more workers on a host, raise workers_per_host.")
        hosts.append(host)
    if not hosts:
        raise ValueError("name at least one host")
    return hosts
