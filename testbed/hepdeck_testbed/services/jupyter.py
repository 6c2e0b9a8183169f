"""A Jupyter server with hepdeck's extension and no other."""

import os
import secrets
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import requests

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.services.pool import free_ports
from hepdeck_testbed.waiting import until


class JupyterServer:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.token = secrets.token_hex()
        (self._port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{self._port}"
        self.log = directory / "jupyter.log"

    def start(self) -> None:
        extensions = {"hepdeck_server": True, "jupyterlab": False, "jupyter_lsp": False}
        options = [f"--port={self._port}", "--port-retries=0", f"--ServerApp.jpserver_extensions={extensions}"]
        places = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"), str(self._directory))
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "jupyter_server", "--allow-root", "--ip=127.0.0.1", *options],
                cwd=self._directory,
                env=os.environ | places | {"JUPYTER_TOKEN": self.token},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        until(self._answers)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def start_kernel(self) -> Path:
        """Return the new kernel's connection file."""
        answer = requests.post(f"{self.url}/api/kernels", headers={"Authorization": f"token {self.token}"}, timeout=180)
        return self._directory / f"kernel-{answer.json()['id']}.json"

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """Return the JSON that one of hepdeck's routes answers with, or raise if the server refuses."""
        url = f"{self.url}/hepdeck/api/{path}"
        answer = requests.request(method, url, json=body, headers={"Authorization": f"token {self.token}"}, timeout=180)
        if not answer.ok:
            raise ServiceError(f"{method} {path} gives {answer.status_code}: {answer.text}")
        return answer.json() if answer.content else None

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            raise ServiceError(f"The Jupyter server has ended:\n{self.log.read_text()}")
        with suppress(requests.ConnectionError):
            return bool(self.call("GET", "clusters"))
        return False

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
