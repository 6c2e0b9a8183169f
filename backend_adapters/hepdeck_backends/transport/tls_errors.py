"""Keeps one broken TLS connection from breaking all the others of its process.

After a write to a peer that has gone, Python leaves the error in OpenSSL's queue, which belongs to the thread. Any
connection that then has nothing to read reports that broken pipe as its own (python/cpython#148594). Peers give up
like this on a process whose event loop has stood still, as it does while a task loads ROOT.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any


def isolate_connections() -> None:
    """Give this process's later TLS connections a socket class that leaves no error behind."""
    ssl.SSLContext.sslsocket_class = _IsolatedSocket


def _clearing_errors(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return method(*arguments, **keywords)
        except OSError as error:
            if not isinstance(error, ssl.SSLError):
                # Python empties OpenSSL's queue whenever it raises an SSLError, so provoke one.
                with suppress(ssl.SSLError):
                    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("no such cipher")
            raise

    return call


class _IsolatedSocket(ssl.SSLSocket):
    """The socket's other reads and writes go through these methods."""

    read = _clearing_errors(ssl.SSLSocket.read)
    write = _clearing_errors(ssl.SSLSocket.write)
    send = _clearing_errors(ssl.SSLSocket.send)
    do_handshake = _clearing_errors(ssl.SSLSocket.do_handshake)
