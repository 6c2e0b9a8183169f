"""Where the supervisor's scheduler listens, and the address at which workers reach it."""

import errno
import ipaddress
import socket
from contextlib import suppress
from pathlib import Path

import psutil
from distributed.comm.addressing import parse_host_port, unparse_host_port
from distributed.utils import get_ip_interface

from hepdeck_backends.transport.dask_settings import LOOPBACK
from hepdeck_model.errors import ClusterError
from hepdeck_model.site import SiteSettings


def listen_host(site: SiteSettings, *, is_local: bool) -> str:
    try:
        if site.interface:
            return str(get_ip_interface(site.interface))
        return LOOPBACK if is_local else _own_address()
    except (ValueError, OSError) as error:
        raise ClusterError(
            f"The scheduler has no address to listen on: {error}. Set the profile's interface."
        ) from None


def _own_address() -> str:
    """Return the address of the host's name if other hosts can use it. Debian gives that name 127.0.1.1."""
    addresses = {
        each.address: interface
        for interface, found in psutil.net_if_addrs().items()
        for each in found
        if each.family == socket.AF_INET and not ipaddress.ip_address(each.address).is_loopback
    }
    with suppress(OSError):
        if (named := socket.gethostbyname(socket.gethostname())) in addresses:
            return named
    routes = [line.split() for line in Path("/proc/net/route").read_text(encoding="utf-8").splitlines()]
    default = {route[0] for route in routes if route[1] == "00000000"}
    return min(addresses, key=lambda address: addresses[address] not in default, default=LOOPBACK)


def free_port(host: str, site: SiteSettings) -> int:
    """Return one of the site's ports that is free or, if it names none, 0, which leaves the choice to the system."""
    if not (ports := site.scheduler_ports):
        return 0
    for port in ports:
        try:
            socket.create_server((host, port)).close()
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise
        else:
            return port
    named = site.ports if isinstance(site.ports, str) else f"{ports[0]} to {ports[-1]}"
    raise ClusterError(f"All of the ports {named} on {host} are in use.")


def contact_address(site: SiteSettings, host: str, port: int) -> str:
    """Return the scheduler's address for workers, given where it listens."""
    return f"tls://{unparse_host_port(*parse_host_port(site.contact_address or host, port))}"
