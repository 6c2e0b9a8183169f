"""Lambda's API, served by ministack. A container is a process with a /tmp of its own, and S3 is a MinIO."""

import io
import json
import socket
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config

from hepdeck_testbed.network import loopback
from hepdeck_testbed.platforms import node
from hepdeck_testbed.processes.daemon import Daemon
from hepdeck_testbed.services.minio import Minio


class Lambda:
    def __init__(self, directory: Path, minio: Minio, endpoint: str) -> None:
        self.minio = minio
        self.bucket = minio.make_bucket()
        self.containers = directory / "tmp"
        """Each container's /tmp is in here."""
        self._endpoint = endpoint
        session = boto3.Session(minio.access_key, minio.secret_key, region_name=minio.environment["AWS_REGION"])
        self.client: Any = session.client("lambda", endpoint_url=endpoint, config=Config(proxies={}))

    def deploy(self, name: str = "hepdeck", seconds: int = 300) -> dict[str, object]:
        """Make a function of 2 GB, and return the options of a cluster on it. That also needs `minio.environment`."""
        code = io.BytesIO()
        with zipfile.ZipFile(code, "w") as archive:
            archive.write(Path(__file__).with_name("lambda_container.py"), "container.py")
        self.client.create_function(
            FunctionName=name,
            Runtime="python3.13",
            Role="arn:aws:iam::000000000000:role/hepdeck",
            Handler="container.handle",
            Code={"ZipFile": code.getvalue()},
            Timeout=seconds,
            MemorySize=2048,
            Environment={"Variables": {"ROLE": json.dumps(self.minio.environment)}},
        )
        self.client.get_waiter("function_active_v2").wait(FunctionName=name, WaiterConfig={"Delay": 0.2})
        return {"function": name, "endpoint": self._endpoint, "bucket": self.bucket, "workers": 2}


@contextmanager
def serving(directory: Path, minio: Minio) -> Iterator[Lambda]:
    with loopback.listen() as probe:
        address = probe.getsockname()
    settings = {
        "BIND_HOST": address[0],
        "GATEWAY_PORT": str(address[1]),
        "SERVICES": "lambda",
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "DOCKER_HOST": f"unix://{directory}/absent",
    }

    def answers() -> bool:
        with socket.socket() as client:
            return client.connect_ex(address) == 0

    command = [sys.executable, "-P", "-m", "ministack"]
    with Daemon(command, node.environment(directory) | settings, directory / "lambda.log") as daemon:
        daemon.wait_until(answers)
        yield Lambda(directory, minio, f"http://{address[0]}:{address[1]}")
