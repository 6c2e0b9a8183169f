"""The kernel's connection to the C++ reader. That is a separate process, so a crash of libclang spares the kernel."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from hepdeck_engine.cpp.program import Growth, SourceCode
from hepdeck_engine.cpp.protocol import CompilerSettings, Request
from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.cpp.reach import Analysis
from hepdeck_model.errors import Error, RunError


class CppReader:
    """Starts the C++ reader, which first precompiles the prelude: two seconds, once for each installation."""

    def __init__(self, settings: CompilerSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._server: Connection | None = None
        self._analysis: Analysis | None = None
        self._last_expressions: tuple[Expression, ...] = ()
        self._connection()

    def parse_ahead(self, source: SourceCode, expression: Expression | None) -> None:
        """Have the expression parsed in the background; without one, those of the last run."""
        expressions = (expression,) if expression else self._last_expressions
        if expressions and not self._knows(source, expressions):
            with suppress(RunError):
                self._exchange(Request(source, expressions, is_awaited=False))

    def analyse(self, source: SourceCode, expressions: tuple[Expression, ...]) -> Analysis:
        if not self._knows(source, expressions):
            known = self._analysis.program.extent if self._analysis else None
            answer = self._exchange(Request(source, expressions, known=known))
            if self._analysis and isinstance(answer, Growth):
                self._analysis.program.add(answer)
            else:
                self._analysis = Analysis(answer)
        assert self._analysis
        self._last_expressions = expressions
        return self._analysis

    def _knows(self, source: SourceCode, expressions: Iterable[Expression]) -> bool:
        program = self._analysis.program if self._analysis else None
        return bool(program and all(each in program.roots for each in expressions) and program.is_of(source))

    def _exchange(self, request: Request) -> Any:
        with self._lock:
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
