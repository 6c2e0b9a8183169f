import hashlib
import random
import re
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hepdeck_testbed.federation.authority import Authority
from hepdeck_testbed.network.loopback import HOST


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        web = self.server
        web.requests.append(self)
        web.seen.append(dict(self.headers))
        if web.intercept and (answer := web.intercept(self)):
            return self.answer(*answer)
        content = web.content
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"'} if web.has_etag else {}
        spans = [(int(a), int(b) + 1) for a, b in re.findall(r"(\d+)-(\d+)", self.headers.get("Range", ""))]
        spans = web.choose([(start, min(stop, len(content))) for start, stop in spans])
        if not spans:
            return self.answer(200, headers, content)
        if spans[0][0] >= len(content):
            return self.answer(416)
        parts = [(f"bytes {start}-{stop - 1}/{len(content)}", content[start:stop]) for start, stop in spans]
        if len(parts) == 1:
            return self.answer(206, headers | {"Content-Range": parts[0][0]}, parts[0][1])
        body = b"".join(f"\r\n--cut\r\nContent-Range: {told}\r\n\r\n".encode() + data for told, data in parts)
        return self.answer(206, headers | {"Content-Type": "multipart/byteranges; boundary=cut"}, body + b"\r\n--cut--")

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        length = {"Content-Length": len(body)} if self.server.tells_length else {"Connection": "close"}
        for name, value in (length | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Web(ThreadingHTTPServer):
    """Serves one file at every path, only by GET, and with the faults that a test gives it."""

    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__((HOST, 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.server_port}/file.root"
        self.content = random.Random(0).randbytes(3_000_000)
        self.has_etag = self.tells_length = True
        self.choose = lambda spans: spans
        self.intercept = None
        self.requests = []
        self.seen = []
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def stop(self):
        self.shutdown()
        self.socket.close()
        for request in self.requests:
            with suppress(OSError):
                request.connection.shutdown(2)


@pytest.fixture
def start_web():
    with ExitStack() as stack:

        def start(tls=None):
            stack.callback((started := Web(tls)).stop)
            return started

        yield start


@pytest.fixture
def web(start_web):
    return start_web()


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    made = Authority(folder := tmp_path_factory.mktemp("authority"))
    made.proxy_file = folder / "valid-proxy.pem"
    made.proxy_file.write_bytes(made.proxy("user"))
    return made
