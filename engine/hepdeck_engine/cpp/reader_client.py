"""The kernel's connection to the C++ reader. That is a separate process, so a crash of libclang spares the kernel."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from hepdeck_engine.cpp.program import Program, Source
from hepdeck_engine.cpp.summary import Summary
from hepdeck_engine.expressions import Expression
from hepdeck_model.errors import Error, RunError


class Settings(NamedTuple):
    flags: list[str]
    """The compiler's flags, which give the libraries' folders with -isystem."""
    root_headers: Path
    cache: Path | None
    """The folder for the precompiled prelude. Without one, every parse reads the prelude."""


@dataclass(frozen=True)
class Request:
    source: Source
    expressions: tuple[Expression, ...] = ()
    name: str | None = None
    """If set, the request is for the declaration of the global of this name, not for expressions."""
    is_awaited: bool = True


class CppReader:
    """Starts the C++ reader, which first precompiles the prelude: two seconds, once for each installation."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turn = threading.Lock()
        self._server: Connection | None = None
        self._program: Program | None = None
        self._connection()

    def start_on(self, source: Source, expression: Expression) -> None:
        """Have the expression parsed in the background."""
        if not self._knows(source, [expression]):
            with suppress(RunError):
                self._exchange(Request(source, (expression,), is_awaited=False))

    def program(self, source: Source, expressions: tuple[Expression, ...]) -> Program:
        if not self._knows(source, expressions):
            self._program = self._exchange(Request(source, expressions))
        assert self._program
        return self._program

    def declaration(self, source: Source, name: str) -> tuple[str, dict[str, Summary]]:
        """Return the id of a global's summary, and the summaries of the global and all that it uses."""
        id_, program = self._exchange(Request(source, name=name))
        return id_, program.summaries

    def _knows(self, source: Source, expressions: Iterable[Expression]) -> bool:
        program = self._program
        return bool(program and all(each in program.roots for each in expressions) and program.is_of(source))

    def _exchange(self, request: Request) -> Any:
        with self._turn:
            server, self._server = self._connection(), None  # an interrupt in mid-message spoils the connection
            try:
                server.send(request)
                answer = server.recv() if request.is_awaited else None
            except (EOFError, OSError):
                server.close()
                raise RunError(
                    "The process that reads your C++ has ended. Its last words are on the kernel's stderr."
                ) from None
            self._server = server
        if isinstance(answer, Error):
            raise answer
        return answer

    def _connection(self) -> Connection:
        if self._server and not self._server.poll():  # an idle reader sends nothing, so input means that it ended
            return self._server
        self._server, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "hepdeck_engine.cpp.reader", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # out of the reach of Ctrl-C
            )
        threading.Thread(target=process.wait, daemon=True).start()
        self._server.send(self._settings)
        return self._server
