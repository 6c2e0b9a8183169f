"""OSCAR without Kubernetes: a real MinIO notifies of each new input, and faas-supervisor runs the service's script."""

import base64
import json
import os
import secrets
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import yaml

from hepdeck_engine.worker.runner_process import Runner
from hepdeck_testbed.network import loopback
from hepdeck_testbed.platforms import node
from hepdeck_testbed.services.minio import Minio

_DEFINITION = Path(__file__).parents[3] / "docs/deploy/oscar/services.yaml"
_JOBS_PER_SERVICE = 5

type Delivery = Callable[[str, Callable[[], None]], None]
"""Is called with the key of a new object, and with a function that starts a job for it."""


def deliver_at_once(_: str, start: Callable[[], None]) -> None:
    start()


class Oscar:
    """Runs the services that the shipped FDL file declares."""

    def __init__(self, directory: Path, gateway: str) -> None:
        self.directory = directory
        declared = yaml.safe_load(_DEFINITION.read_text())["functions"]["oscar"]
        self._services = {f"service{n}": each for n, cluster in enumerate(declared) for each in cluster.values()}
        self._room = {name: ThreadPoolExecutor(_JOBS_PER_SERVICE) for name in self._services}
        self._jobs: set[subprocess.Popen[bytes]] = set()
        self._environment = node.environment(directory)
        self.minio = Minio(directory / "minio", {name: f"{gateway}/{name}" for name in self._services})
        self.key_file = directory / "oscar.key"
        self.key_file.write_text(secrets.token_hex(32) + "\n")
        self.deliver: Delivery = deliver_at_once

    @property
    def options(self) -> dict[str, object]:
        """The options of a cluster on these services, which also needs `minio.environment`."""
        return {"bucket": self.bucket, "endpoint": self.minio.endpoint, "key_file": str(self.key_file), "workers": 2}

    @property
    def is_idle(self) -> bool:
        return not self._jobs

    def deploy(self) -> None:
        """As OSCAR does since 3.6, make a new bucket for each input, and fail if it exists."""
        for name, service in self._services.items():
            for source in service["input"]:
                bucket, _, folder = source["path"].partition("/")
                only = {"Key": {"FilterRules": [{"Name": "prefix", "Value": f"{folder}/"}]}}
                rule = {"QueueArn": f"arn:minio:sqs::{name}:webhook", "Events": ["s3:ObjectCreated:*"], "Filter": only}
                self.bucket = self.minio.make_bucket(bucket)
                self.minio.client.put_bucket_notification_configuration(
                    Bucket=bucket, NotificationConfiguration={"QueueConfigurations": [rule]}
                )

    def notify(self, service: str, event: bytes) -> None:
        def start() -> None:
            self._room[service].submit(self._run, self._services[service], event)

        self.deliver(json.loads(event)["Key"].partition("/")[2], start)

    def _run(self, service: dict[str, Any], event: bytes) -> None:
        minio = self.minio
        values = minio.environment | {"HEPDECK_SIGNING_KEY": self.key_file.read_text()}
        provider = {"endpoint": minio.endpoint, "access_key": minio.access_key, "secret_key": minio.secret_key}
        config = {**service, "storage_providers": {"minio": {"default": {**provider, "region": "us-east-1"}}}}
        environment = self._environment | {
            "FUNCTION_CONFIG": base64.b64encode(json.dumps(config).encode()).decode(),
            "SCRIPT": base64.b64encode(_DEFINITION.with_name(service["script"]).read_bytes()).decode(),
            **{
                name: values.get(name, declared[name])
                for declared in service["environment"].values()
                for name in declared
            },
        }
        command = [sys.executable, "-P", "-m", "faassupervisor.supervisor"]
        with (self.directory / "jobs.log").open("ab") as log:
            job = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, start_new_session=True
            )
        self._jobs.add(job)
        job.communicate(event)
        self._jobs.remove(job)

    def kill_jobs(self) -> None:
        for job in list(self._jobs):
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)

    def close(self) -> None:
        for room in self._room.values():
            room.shutdown(wait=False, cancel_futures=True)
        self.kill_jobs()


@contextmanager
def serving(directory: Path, *, share_root: bool = True) -> Iterator[Oscar]:
    """Under OSCAR each job starts ROOT. With `share_root`, jobs fork from one ROOT that has started."""

    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            oscar.notify(self.path.strip("/"), self.rfile.read(int(self.headers["Content-Length"])))
            self.do_HEAD()

        def do_HEAD(self) -> None:
            self.send_response_only(HTTPStatus.OK)
            self.end_headers()

    with ExitStack() as stack:
        server = stack.enter_context(ThreadingHTTPServer((loopback.HOST, 0), Gateway))
        oscar = Oscar(directory, f"http://{loopback.HOST}:{server.server_port}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        stack.callback(oscar.close)
        stack.enter_context(oscar.minio)
        oscar.deploy()
        if share_root:
            (shared := directory / "tmp" / f"hepdeck-{os.geteuid()}").mkdir(mode=0o700)
            stack.callback(Runner(shared, directory, {}).end)
        yield oscar
