import http.client
import os
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hepdeck_cache import spec
from hepdeck_model.tiers.bucket import BucketSettings
from hepdeck_testbed.network.loopback import HOST
from hepdeck_testbed.services.minio import Minio


@pytest.fixture(scope="package")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as running:
        yield running


@pytest.fixture(autouse=True)
def _only_our_store(minio, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in minio.environment.items():
        monkeypatch.setenv(name, value)


class BucketContents:
    """A new bucket, seen from outside the cache."""

    def __init__(self, minio):
        self.minio = minio
        self.url = minio.make_bucket()
        self.name = self.url.removeprefix("s3://")

    def cache(self, prefix="cache", journal=None, **settings):
        """Return a prepared cache in the bucket. The default timeout is long, since the machine may be busy."""
        settings = BucketSettings(url=f"{self.url}/{prefix}", **{"timeout_seconds": 120, **settings})
        prepared = spec.Cache(journal, None, other=settings)
        spec.prepare(prepared)
        return prepared

    def sizes(self):
        return self.minio.objects(self.url)

    def packs(self):
        return [key for key in self.sizes() if key.endswith(".pack")]

    def __getitem__(self, key):
        return self.minio.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def __setitem__(self, key, content):
        self.minio.client.put_object(Bucket=self.name, Key=key, Body=bytes(content))


@pytest.fixture
def bucket(minio):
    return BucketContents(minio)


@pytest.fixture
def cache(bucket):
    return bucket.cache()


@pytest.fixture
def tier(cache):
    return cache.tiers[0]


class _ProxyHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        if status := self.server.intercept(self.command, self.path):
            content = b"<Error><Code>Intercepted</Code></Error>"
        else:
            with closing(http.client.HTTPConnection(HOST, self.server.store_port)) as store:
                store.request(self.command, self.path, body, dict(self.headers))
                answer = store.getresponse()
                status, content = answer.status, answer.read()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PUT = do_DELETE = forward

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(minio):
    """A proxy to MinIO that records requests. `intercept(method, path)` may wait, or return a status to answer with."""
    with ThreadingHTTPServer((HOST, 0), _ProxyHandler, bind_and_activate=False) as server:
        server.request_queue_size = 128
        server.server_bind()
        server.server_activate()
        server.store_port, server.requests, server.intercept = minio.port, [], lambda *_: None
        server.endpoint = f"http://{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.1)

    return wait
