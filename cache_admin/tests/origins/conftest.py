import hashlib
import ipaddress
import random
import re
import ssl
import threading
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from hepdeck_testbed.network.loopback import HOST

INHERIT_ALL = bytes.fromhex("300c300a06082b06010505071501")  # a proxy's policy, by RFC 3820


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


class Authority:
    """A certificate authority. `own` has a certificate and key for a server or user, and `proxy` a proxy of that."""

    def __init__(self, directory):
        self.certificate, self.own, self.proxy = (directory / f"{name}.pem" for name in ("ca", "own", "valid-proxy"))
        names = ["CN=ca", "CN=own", "CN=1,CN=own"]
        keys = [ec.generate_private_key(ec.SECP256R1()) for _ in names]
        extensions = [
            x509.BasicConstraints(ca=True, path_length=None),
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]),
            x509.UnrecognizedExtension(x509.ObjectIdentifier("1.3.6.1.5.5.7.1.14"), INHERIT_ALL),
        ]
        ca, own, proxy = (
            x509.CertificateBuilder(
                issuer_name=x509.Name.from_rfc4514_string(names[issuer]),
                subject_name=x509.Name.from_rfc4514_string(names[holder]),
                public_key=keys[holder].public_key(),
                serial_number=x509.random_serial_number(),
                not_valid_before=datetime(2000, 1, 1, tzinfo=UTC),
                not_valid_after=datetime(2100, 1, 1, tzinfo=UTC),
            )
            .add_extension(extensions[holder], critical=False)
            .sign(keys[issuer], hashes.SHA256())
            .public_bytes(Encoding.PEM)
            for holder, issuer in enumerate([0, 0, 1])
        )
        private = [key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()) for key in keys]
        self.certificate.write_bytes(ca)
        self.own.write_bytes(own + private[1])
        self.proxy.write_bytes(proxy + private[2] + own)

    def server(self, clients=ssl.CERT_NONE):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.own)
        context.load_verify_locations(self.certificate)
        context.verify_mode = clients
        context.verify_flags |= ssl.VERIFY_ALLOW_PROXY_CERTS
        return context


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)
