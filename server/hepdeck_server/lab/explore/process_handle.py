"""The server's handle on the process that holds live cuts."""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress

from hepdeck_model.errors import RunError
from hepdeck_model.explore.messages import CutQuestion
from hepdeck_server.lab.data.background_operations import IDLE_SECONDS
from hepdeck_server.lab.explore.messages import ExplorationProgress, Opening, Reply

_LONGEST_LINE = 2**27
_WAITING = ExplorationProgress(text="Waiting for the live cuts of another view.")


class ExplorationProcess:
    """It is started when it is needed, serves one request at a time, and ends when it has long been idle."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._turn = asyncio.Lock()
        self._idle_timer: asyncio.TimerHandle | None = None
        self._progress: dict[str, ExplorationProgress] = {}

    def progress(self, exploration: str) -> ExplorationProgress:
        return self._progress.get(exploration, _WAITING)

    async def ask(self, request: Opening | CutQuestion) -> Reply:
        async with self._turn:
            if self._idle_timer:
                self._idle_timer.cancel()
            self._progress = {request.exploration: ExplorationProgress(text="Computing.")}
            try:
                reply = await self._exchange(request)
            except BaseException:
                self._end()  # or its next line would answer another request
                raise
            self._idle_timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end)
        if reply.failure is not None:
            raise RunError(reply.failure)
        return reply

    async def _exchange(self, request: Opening | CutQuestion) -> Reply:
        if not self._process or self._process.returncode is not None:
            # Without -P, a user's file in the server's directory could stand in for a module.
            command = (sys.executable, "-P", "-m", "hepdeck_server.lab.explore.process")
            self._process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, limit=_LONGEST_LINE, start_new_session=True
            )
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        requests.write(f"{request.model_dump_json()}\n".encode())
        while (line := await replies.readline()).endswith(b"\n"):
            if not (reply := Reply.model_validate_json(line)).progress:
                return reply
            self._progress[request.exploration] = reply.progress
        raise RunError(f"The process for live cuts has ended with status {await self._process.wait()}. Try again.")

    def _end(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
        self._process = None
