"""Runs plots and warmings in background processes, and keeps the state of the recent ones."""

import asyncio
import os
import re
import signal
import sys
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Self

from hepdeck_model.errors import RunError
from hepdeck_model.text.urls import redact
from hepdeck_server.lab.data.messages import BackgroundOperation, BackgroundRequest

MAX_RUNNING = 4
IDLE_SECONDS = 600.0
_CANCEL_SECONDS = 20.0
_REMEMBERED = 50
# A process is replaced after this many, since Cling never frees what it has compiled.
_OPERATIONS_PER_PROCESS = 100
_LONGEST_LINE = 2**24
_LOG_BYTES = 100_000
# Matches an error's message, and the two lines with which Clang points at the fault.
_DIAGNOSTIC = re.compile(r"(?m)^\S+:\d+:\d+: (?:fatal )?error: (.*(?:\n.*\n[ ~]*\^[ ~]*$)?)")


class _BackgroundProcess:
    def __init__(self, process: Process, log: IO[bytes]) -> None:
        self._process = process
        self._log = log
        self.operations_run = 0

    @classmethod
    async def start(cls) -> Self:
        log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        # Without -P, a user's file in the server's directory could stand in for a module. In a session of its own,
        # the process does not get a Ctrl-C, which Jupyter first asks the user to confirm.
        command = (sys.executable, "-P", "-m", "hepdeck_server.lab.data.background_process")
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=log, limit=_LONGEST_LINE, start_new_session=True
        )
        return cls(process, log)

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    def send(self, line: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(f"{line}\n".encode())

    async def execute(
        self, request: BackgroundRequest, on_update: Callable[[BackgroundOperation], None]
    ) -> BackgroundOperation:
        """Run one operation, and return its final state, even if the process dies."""
        assert self._process.stdout
        self.operations_run += 1
        self._log.truncate(0)
        self.send(request.model_dump_json())
        while (line := await self._process.stdout.readline()).endswith(b"\n"):
            operation = BackgroundOperation.model_validate_json(line)
            if operation.state == "running":
                on_update(operation)
            else:
                faults = dict.fromkeys(_DIAGNOSTIC.findall(self._log_tail()) if operation.error else ())
                return operation.model_copy(update={"details": "\n".join(list(faults)[:3]) or None})
        code = await self._process.wait()
        how = f"was ended by a signal ({signal.strsignal(-code)})" if code < 0 else f"crashed with status {code}"
        error = f"The process that did this {how}. Try again: a new one will start."
        return BackgroundOperation(
            id=request.id, state="failed", error=error, details=self._log_tail()[-2000:].strip() or None
        )

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    def close(self) -> None:
        self.kill()
        self._log.close()

    def _log_tail(self) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_BYTES))
        return redact(self._log.read().decode(errors="replace"))


class BackgroundOperations:
    """Gives each running operation its own process. One idle process is kept, since ROOT takes seconds to start."""

    def __init__(self) -> None:
        self._operations: dict[str, BackgroundOperation] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._busy: dict[str, _BackgroundProcess] = {}
        self._idle: tuple[_BackgroundProcess, asyncio.TimerHandle] | None = None

    def begin(self, request: BackgroundRequest) -> BackgroundOperation:
        if sum(operation.state == "running" for operation in self._operations.values()) >= MAX_RUNNING:
            raise RunError(f"{MAX_RUNNING} plots or warmings are running already. Wait for one, or cancel it.")
        for old in [each for each in self._operations if each not in self._tasks][:-_REMEMBERED]:
            del self._operations[old]
        self._operations[request.id] = BackgroundOperation(id=request.id)
        self._tasks[request.id] = asyncio.create_task(self._execute(request))
        return self._operations[request.id]

    def get(self, operation_id: str) -> BackgroundOperation:
        if operation_id not in self._operations:
            raise RunError("The Jupyter server no longer knows of this. It may have restarted. Try again.")
        return self._operations[operation_id]

    def cancel(self, operation_id: str) -> None:
        self._update(self.get(operation_id).model_copy(update={"state": "cancelled"}))
        if process := self._busy.get(operation_id):
            process.send("cancel")
            asyncio.get_running_loop().call_later(_CANCEL_SECONDS, self._kill_if_busy, operation_id)

    def _kill_if_busy(self, operation_id: str) -> None:
        if process := self._busy.get(operation_id):
            process.kill()

    def _update(self, operation: BackgroundOperation) -> None:
        if self._operations[operation.id].state == "running":
            self._operations[operation.id] = operation

    async def _execute(self, request: BackgroundRequest) -> None:
        try:
            process = await self._acquire_process()
            if self._operations[request.id].state == "running":
                self._busy[request.id] = process
                self._update(await process.execute(request, self._update))
                del self._busy[request.id]
            self._release(process)
        except (OSError, ValueError) as error:
            self._update(
                BackgroundOperation(id=request.id, state="failed", error=f"The process for this does not work: {error}")
            )
        finally:
            del self._tasks[request.id]
            if broken := self._busy.pop(request.id, None):
                broken.close()

    async def _acquire_process(self) -> _BackgroundProcess:
        # A process whose operation was just cancelled will be free sooner than a new one is ready.
        if not self._idle and (ending := [each for each in self._busy if self._operations[each].state != "running"]):
            await asyncio.wait([self._tasks[each] for each in ending], return_when=asyncio.FIRST_COMPLETED)
        return self._take_idle() or await _BackgroundProcess.start()

    def _take_idle(self) -> _BackgroundProcess | None:
        if not self._idle:
            return None
        (process, timer), self._idle = self._idle, None
        timer.cancel()
        if process.is_alive:
            return process
        process.close()
        return None

    def _release(self, process: _BackgroundProcess) -> None:
        if self._idle or not process.is_alive or process.operations_run >= _OPERATIONS_PER_PROCESS:
            process.close()
        else:
            self._idle = process, asyncio.get_running_loop().call_later(IDLE_SECONDS, self._close_idle)

    def _close_idle(self) -> None:
        if process := self._take_idle():
            process.close()
