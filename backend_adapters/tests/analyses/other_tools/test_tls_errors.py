import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from tornado.iostream import SSLIOStream

from hepdeck_backends.transport import tls, tls_errors


def connected(security):
    near, far = socket.socketpair()
    with ThreadPoolExecutor(1) as thread:
        peer = thread.submit(security.get_connection_args("client")["ssl_context"].wrap_socket, far)
        return security.get_listen_args("worker")["ssl_context"].wrap_socket(near, server_side=True), peer.result()


def test_a_broken_connection_does_not_break_the_next(tmp_path):
    tls.write_new_key(tmp_path / "key")
    security = tls.security(tmp_path / "key")
    tls_errors.isolate_connections()
    (broken, gone), (healthy, peer) = connected(security), connected(security)

    async def read():
        stream = SSLIOStream(healthy)
        peer.send(b"?")
        await stream.read_bytes(1)  # a handshake would empty the queue of errors, so that comes first
        gone.close()
        with pytest.raises(OSError, match=r"pipe|reset|EOF"):
            broken.send(b"anybody there?")
        asyncio.get_running_loop().call_soon(peer.send, b"yes")
        try:
            return await stream.read_bytes(3)
        finally:
            stream.close()

    with broken, peer:
        assert asyncio.run(read()) == b"yes"
