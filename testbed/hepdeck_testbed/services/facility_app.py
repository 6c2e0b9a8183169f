"""The facility app in a process of its own, with its own tokens and no JupyterHub."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

import requests

from hepdeck_server.facility import tokens
from hepdeck_server.facility.database import Database
from hepdeck_server.facility.messages import Caller
from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.network import loopback
from hepdeck_testbed.waiting import until

HEPDECK = (sys.executable, "-c", "from hepdeck_server.cli import main; main()")
CALLERS = (
    Caller(name="admin", role="admin"),
    Caller(name="alice", role="user", groups=["top"]),
    Caller(name="bob", role="user"),
    Caller(name="node1", role="agent"),
    Caller(name="node2", role="agent"),
)


class FacilityApp:
    """`settings` is TOML that goes on from the [facility] table, and may open others."""

    def __init__(
        self,
        directory: Path,
        settings: str = "",
        variables: Mapping[str, str] | None = None,
        callers: Sequence[Caller] = CALLERS,
    ) -> None:
        with loopback.listen() as free:
            address = f"{loopback.HOST}:{free.getsockname()[1]}"
        self.url = f"http://{address}"
        self.database = directory / "state/facility.sqlite"
        self.configuration = directory / "config.toml"
        self.log = directory / "facility.log"
        self.variables = {"HEPDECK_CONFIG": str(self.configuration), **(variables or {})}
        self.tokens: dict[str, str] = {}
        self.issue(*callers)
        self.configuration.write_text(
            f'[facility]\nurl = "{self.url}"\nlisten = "{address}"\ndirectory = "{self.database.parent}"\n{settings}'
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def issue(self, *callers: Caller) -> None:
        with closing(Database(self.database)) as database:
            issuing = database.write(lambda db: {each.name: tokens.issue(db, "testbed", each) for each in callers})
            self.tokens |= asyncio.run(issuing)

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*HEPDECK, "facility"], env=os.environ | self.variables, stdout=log, stderr=log
            )
        try:
            until(self.answers)
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(30)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def request(self, who: str | None, method: str, path: str, **options: Any) -> requests.Response:
        """`options` are those of requests, such as json and params."""
        headers = ({"Authorization": f"token {self.tokens[who]}"} if who else {}) | options.pop("headers", {})
        return requests.request(method, self.url + path, headers=headers, timeout=60, **options)

    def call(self, who: str, method: str, path: str, **options: Any) -> Any:
        """Return the answer's JSON, or raise if the app refuses."""
        answer = self.request(who, method, path, **options)
        if not answer.ok:
            raise ServiceError(f"{method} {path} gives {answer.status_code}: {answer.text}")
        return answer.json() if answer.content else None

    def answers(self) -> bool:
        if self.process.poll() is not None:
            raise ServiceError(f"The facility app has ended:\n{self.log.read_text()}")
        with suppress(requests.ConnectionError):
            return self.request(None, "GET", "/health").ok
        return False
