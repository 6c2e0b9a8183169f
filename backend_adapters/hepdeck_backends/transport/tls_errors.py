"""Keeps one broken TLS connection from breaking all the others of its process.

After a write to a peer that has gone, Python leaves the error in OpenSSL's queue, which belongs to the thread. Any
connection that then has nothing to read reports that broken pipe as its own. Peers give up like this on a process
whose event loop has stood still, as it does while a task loads ROOT.
"""

import _ssl
import ctypes
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from tornado.iostream import SSLIOStream


@cache
def keep_apart() -> None:
    """Empty the queue before each operation of Dask's connections, as OpenSSL's manual asks."""
    # By way of Python's module, since the process may hold other copies of OpenSSL.
    clear = getattr(ctypes.PyDLL(getattr(_ssl, "__file__", None)), "ERR_clear_error", None)
    if clear:  # not exported by a Python that is linked statically
        for name in ("read_from_fd", "write_to_fd", "_do_ssl_handshake"):
            setattr(SSLIOStream, name, _after(clear, getattr(SSLIOStream, name)))


def _after(first: Callable[[], object], method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def both(*arguments: Any) -> Any:
        first()
        return method(*arguments)

    return both
