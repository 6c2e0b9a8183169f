"""Where the supervisor's scheduler listens."""

import errno
import socket

from distributed.utils import get_ip_interface

from hepdeck_backends.transport.dask_settings import LOOPBACK
from hepdeck_model.errors import ClusterError
from hepdeck_model.site import SiteSettings


def listen_host(site: SiteSettings, *, is_local: bool) -> str:
    try:
        if site.interface:
            return str(get_ip_interface(site.interface))
        return LOOPBACK if is_local else socket.gethostbyname(socket.gethostname())
    except (ValueError, OSError) as error:
        raise ClusterError(
            f"The scheduler has no address to listen on: {error}. Set the profile's interface."
        ) from None


def free_port(host: str, site: SiteSettings) -> int:
    """Return a free port in the site's range or, without a range, 0, which leaves the choice to the system."""
    if site.ports is None:
        return 0
    first, last = site.ports
    for port in range(first, last + 1):
        try:
            socket.create_server((host, port)).close()
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise
        else:
            return port
    raise ClusterError(f"All of the ports {first} to {last} on {host} are in use.")
