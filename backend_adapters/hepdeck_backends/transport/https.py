"""Lets the scheduler's TLS port also answer GET requests, for jobs that have curl and no Python yet.

A client asks for HTTP in the TLS handshake, where Dask's clients ask for nothing. Both need the cluster's key.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from distributed.comm import registry
from distributed.comm.core import Comm, CommClosedError
from distributed.comm.tcp import TCP, TLSBackend, TLSListener
from tornado.httputil import HTTPInputError, parse_request_start_line
from tornado.iostream import IOStream

type Responder = Callable[[str, IOStream], Awaitable[None]]
"""Writes the response to a request for a path."""

_HTTP = "http/1.1"
_responders: list[Responder] = []


def install() -> None:
    """Call this in the supervisor, before its scheduler listens."""
    registry.backends["tls"] = _Backend()


def serve(responder: Responder) -> None:
    _responders[:] = [responder]


def header(size: int) -> bytes:
    return f"HTTP/1.1 200 OK\r\nContent-Length: {size}\r\nConnection: close\r\n\r\n".encode()


class _Listener(TLSListener):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        keywords["ssl_context"].set_alpn_protocols([_HTTP])
        super().__init__(*arguments, **keywords)  # type: ignore[no-untyped-call]

    async def on_connection(self, comm: Comm, handshake_overrides: dict[str, Any] | None = None) -> None:
        stream: Any = comm.stream if isinstance(comm, TCP) else None
        if not (stream and stream.socket and stream.socket.selected_alpn_protocol() == _HTTP):
            return await super().on_connection(comm, handshake_overrides)
        with suppress(OSError, HTTPInputError):
            request = await stream.read_until(b"\r\n\r\n", max_bytes=1 << 16)
            for respond in _responders:
                await respond(parse_request_start_line(request.decode("latin-1").splitlines()[0]).path, stream)
        comm.abort()
        raise CommClosedError


class _Backend(TLSBackend):
    _listener_class = _Listener
