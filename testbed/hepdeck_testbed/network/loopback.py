"""The address at which every service of the testbed listens."""

import socket

from hepdeck_testbed.errors import ServiceError

HOST = "127.0.0.2"
"""Not 127.0.0.1: RDataFrame takes root://127.0.0.1 and root://localhost for paths on the local disk."""


def listen(port: int = 0) -> socket.socket:
    """A listening socket at `port`, or at a free one."""
    try:
        return socket.create_server((HOST, port), backlog=512)
    except OSError as error:
        raise ServiceError(f"Cannot listen at {HOST}:{port}: {error.strerror}") from error


def root_url(port: int, name: str) -> str:
    return f"root://{HOST}:{port}//{name.lstrip('/')}"
