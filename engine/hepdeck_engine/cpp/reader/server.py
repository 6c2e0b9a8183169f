"""Answers one kernel's requests to parse C++. It parses while the kernel books, and ends with the kernel."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

from hepdeck_engine.cpp.program import Program, SourceCode
from hepdeck_engine.cpp.protocol import CompilerSettings, Request
from hepdeck_engine.expressions import Expression
from hepdeck_model.errors import Error, InstallationError

# A long sum is a deep tree, and ctypes would swallow a RecursionError in libclang's visitor.
_RECURSION_LIMIT = 200_000
_HOW_TO_GET_IT = "Install conda-forge's python-clang, or hepdeck[clang]."


class _Server:
    def __init__(self, settings: CompilerSettings) -> None:
        try:
            from clang.cindex import LibclangError
        except ImportError as error:
            raise InstallationError(f"hepdeck cannot import libclang: {error}. {_HOW_TO_GET_IT}") from None
        from hepdeck_engine.cpp.reader.compiler import Compiler
        from hepdeck_engine.cpp.reader.parser import Parser

        try:
            self._compiler = Compiler(*settings)
        except LibclangError as error:
            raise InstallationError(f"hepdeck cannot load libclang: {error} {_HOW_TO_GET_IT}") from None
        self._new_parser = Parser
        self._parser = Parser(self._compiler, SourceCode())

    def program(self, source: SourceCode, expressions: Sequence[Expression]) -> Program:
        if not self._parser.program.is_of(source):
            self._parser = self._new_parser(self._compiler, source)
        self._parser.parse_expressions(expressions)
        return self._parser.program


def _serve(kernel: Connection) -> None:
    settings, server = kernel.recv(), None
    with suppress(Error):  # the first awaited request meets the error again, and reports it
        server = _Server(settings)
    while True:
        request: Request = kernel.recv()
        booked = [*request.expressions]
        while not request.is_awaited and kernel.poll():  # parsing many expressions takes little longer than one
            source, request = request.source, kernel.recv()
            booked = [*(booked if request.source == source else ()), *request.expressions]
        answer: object
        try:
            server = server or _Server(settings)
            answer = server.program(request.source, booked).since(request.known)
        except Error as error:
            answer = error
        if request.is_awaited:
            kernel.send(answer)


def main() -> None:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
