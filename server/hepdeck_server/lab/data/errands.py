"""Hands plots and warmings to child processes, and remembers how they went."""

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
from hepdeck_server.lab.data.messages import BackgroundOperation, Order

MAX_RUNNING = 4
IDLE_SECONDS = 600.0
_CANCEL_SECONDS = 20.0
_REMEMBERED = 50
# Cling never frees what it has compiled.
_ERRANDS_PER_CHILD = 100
_LONGEST_LINE = 2**24
_LOG_BYTES = 100_000
# The message, and the two lines with which Clang points at the fault.
_DIAGNOSTIC = re.compile(r"(?m)^\S+:\d+:\d+: (?:fatal )?error: (.*(?:\n.*\n[ ~]*\^[ ~]*$)?)")


class _Child:
    def __init__(self, process: Process, log: IO[bytes]) -> None:
        self._process = process
        self._log = log
        self.errands = 0

    @classmethod
    async def start(cls) -> Self:
        log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        # Without -P, a user's file in the server's directory could stand in for a module. In a session of its own,
        # it is spared the Ctrl-C that Jupyter first asks about.
        command = (sys.executable, "-P", "-m", "hepdeck_server.lab.data.child")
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

    async def carry_out(self, order: Order, show: Callable[[BackgroundOperation], None]) -> BackgroundOperation:
        """Gives the errand's last state, also if the process dies."""
        assert self._process.stdout
        self.errands += 1
        self._log.truncate(0)
        self.send(order.model_dump_json())
        while (line := await self._process.stdout.readline()).endswith(b"\n"):
            errand = BackgroundOperation.model_validate_json(line)
            if errand.state == "running":
                show(errand)
            else:
                faults = dict.fromkeys(_DIAGNOSTIC.findall(self._printed()) if errand.error else ())
                return errand.model_copy(update={"details": "\n".join(list(faults)[:3]) or None})
        code = await self._process.wait()
        how = f"was ended by a signal ({signal.strsignal(-code)})" if code < 0 else f"crashed with status {code}"
        error = f"The process that did this {how}. Try again: a new one will start."
        return BackgroundOperation(
            id=order.id, state="failed", error=error, details=self._printed()[-2000:].strip() or None
        )

    def end(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    def close(self) -> None:
        self.end()
        self._log.close()

    def _printed(self) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_BYTES))
        return redact(self._log.read().decode(errors="replace"))


class Errands:
    """Each running errand has a child to itself. One child waits for the next, since ROOT takes seconds to start."""

    def __init__(self) -> None:
        self._errands: dict[str, BackgroundOperation] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._busy: dict[str, _Child] = {}
        self._idle: tuple[_Child, asyncio.TimerHandle] | None = None

    def begin(self, order: Order) -> BackgroundOperation:
        if sum(errand.state == "running" for errand in self._errands.values()) >= MAX_RUNNING:
            raise RunError(f"{MAX_RUNNING} plots or warmings are running already. Wait for one, or cancel it.")
        for old in [name for name in self._errands if name not in self._tasks][:-_REMEMBERED]:
            del self._errands[old]
        self._errands[order.id] = BackgroundOperation(id=order.id)
        self._tasks[order.id] = asyncio.create_task(self._carry_out(order))
        return self._errands[order.id]

    def get(self, name: str) -> BackgroundOperation:
        if name not in self._errands:
            raise RunError("The Jupyter server no longer knows of this. It may have restarted. Try again.")
        return self._errands[name]

    def cancel(self, name: str) -> None:
        self._show(self.get(name).model_copy(update={"state": "cancelled"}))
        if child := self._busy.get(name):
            child.send("cancel")
            asyncio.get_running_loop().call_later(_CANCEL_SECONDS, self._insist, name)

    def _insist(self, name: str) -> None:
        if child := self._busy.get(name):
            child.end()

    def _show(self, errand: BackgroundOperation) -> None:
        if self._errands[errand.id].state == "running":
            self._errands[errand.id] = errand

    async def _carry_out(self, order: Order) -> None:
        try:
            child = await self._free_child()
            if self._errands[order.id].state == "running":
                self._busy[order.id] = child
                self._show(await child.carry_out(order, self._show))
                del self._busy[order.id]
            self._rest(child)
        except (OSError, ValueError) as error:
            self._show(
                BackgroundOperation(id=order.id, state="failed", error=f"The process for this does not work: {error}")
            )
        finally:
            del self._tasks[order.id]
            if broken := self._busy.pop(order.id, None):
                broken.close()

    async def _free_child(self) -> _Child:
        # One whose errand was cancelled a moment ago will be free sooner than a new one is ready.
        if not self._idle and (ending := [name for name in self._busy if self._errands[name].state != "running"]):
            await asyncio.wait([self._tasks[name] for name in ending], return_when=asyncio.FIRST_COMPLETED)
        return self._wake() or await _Child.start()

    def _wake(self) -> _Child | None:
        if not self._idle:
            return None
        (child, timer), self._idle = self._idle, None
        timer.cancel()
        if child.is_alive:
            return child
        child.close()
        return None

    def _rest(self, child: _Child) -> None:
        if self._idle or not child.is_alive or child.errands >= _ERRANDS_PER_CHILD:
            child.close()
        else:
            self._idle = child, asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire)

    def _retire(self) -> None:
        if child := self._wake():
            child.close()
