"""A real MinIO server, as an S3 store."""

import functools
import http.client
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

import boto3
import psutil
from botocore.config import Config

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.network import loopback
from hepdeck_testbed.processes.confine import find_program

_START_SECONDS = 60
_REGION = "us-east-1"


class Minio:
    """Keeps its buckets in `directory`, and serves them on loopback until it is stopped or this process ends."""

    def __init__(self, directory: Path, webhooks: Mapping[str, str] | None = None) -> None:
        """`webhooks` has URLs that answer already. A bucket can notify each as arn:minio:sqs::NAME:webhook."""
        self._webhooks = webhooks or {}
        self.directory = Path(directory).absolute()
        self.access_key = f"testbed-{secrets.token_hex(4)}"
        self.secret_key = secrets.token_hex(20)
        self.port = 0
        """The port is chosen at the first start, and kept."""
        self._watchdog: subprocess.Popen[bytes] | None = None

    @property
    def endpoint(self) -> str:
        return f"http://{loopback.HOST}:{self.port}"

    @property
    def environment(self) -> dict[str, str]:
        """Variables that send any S3 client to this server, and hide the user's own keys and settings from it."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": "",
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_SESSION_TOKEN": "",
            "AWS_REGION": _REGION,
            "AWS_DEFAULT_REGION": _REGION,
            "AWS_CONFIG_FILE": str(self.directory / "absent"),
            "AWS_SHARED_CREDENTIALS_FILE": str(self.directory / "absent"),
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @property
    def pid(self) -> int | None:
        """The id of the server's process, while it runs."""
        if self._watchdog is None or self._watchdog.poll() is not None:
            return None
        return next((child.pid for child in psutil.Process(self._watchdog.pid).children()), None)

    @functools.cached_property
    def client(self) -> Any:
        """A boto3 client that has all rights."""
        session = boto3.Session(self.access_key, self.secret_key, region_name=_REGION)
        return session.client("s3", endpoint_url=self.endpoint, config=Config(proxies={}))

    def make_bucket(self, name: str | None = None) -> str:
        """Make a bucket, with a new name unless one is given, and return s3://NAME."""
        name = name or f"bucket-{secrets.token_hex(6)}"
        self.client.create_bucket(Bucket=name)
        return f"s3://{name}"

    def objects(self, url: str) -> dict[str, int]:
        """The size of each object below s3://BUCKET or s3://BUCKET/PREFIX, by its whole key."""
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return {listed["Key"]: listed["Size"] for page in pages for listed in page.get("Contents", [])}

    def bytes_in(self, url: str) -> int:
        return sum(self.objects(url).values())

    def start(self) -> None:
        """Return once the server answers. Does nothing if it is running."""
        if self.pid is not None:
            return
        self.stop()
        program = find_program("minio")
        self.directory.mkdir(parents=True, exist_ok=True)
        with loopback.listen(self.port) as probe:
            self.port = probe.getsockname()[1]
        scratch = tempfile.mkdtemp(prefix="hepdeck-minio-")
        command = [program, "server", "--address", f"{loopback.HOST}:{self.port}", "--certs-dir", f"{scratch}/certs"]
        settings = {
            "HOME": scratch,
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        for name, url in self._webhooks.items():
            settings |= {f"MINIO_NOTIFY_WEBHOOK_ENABLE_{name}": "on", f"MINIO_NOTIFY_WEBHOOK_ENDPOINT_{name}": url}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MINIO_", "AWS_"))}
        commands = json.dumps([[*command, str(self.directory / "data")]])
        log = self.directory / "log"
        with log.open("wb") as output:
            self._watchdog = subprocess.Popen(
                [sys.executable, "-m", "hepdeck_testbed.processes.watchdog", str(os.getpid()), scratch, commands],
                env=inherited | settings,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not self._is_ready():
                if self._watchdog.poll() is not None or time.monotonic() > deadline:
                    raise ServiceError(f"MinIO did not start:\n{log.read_text(errors='replace')}")
                time.sleep(0.05)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """End the server at once, as a crash would. Its buckets are there again after the next start."""
        if self._watchdog:
            self._watchdog.terminate()
            self._watchdog.wait()
            self._watchdog = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _is_ready(self) -> bool:
        connection = http.client.HTTPConnection(loopback.HOST, self.port, timeout=5)
        with suppress(OSError, http.client.HTTPException), closing(connection):
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == http.HTTPStatus.OK
        return False
