"""Holds one side in a process of its own, so that neither side sees the other's ROOT, Dask or XRootD client."""

import multiprocessing
import os
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Concatenate, Self

from benchmarks.sides import Side
from hepdeck_model.errors import RunError

type StartCluster = Callable[[], AbstractContextManager[Side]]

_STOP_SECONDS = 60


class Client:
    """Entering starts the process and its cluster. Their output goes to `log`."""

    def __init__(self, name: str, start: StartCluster, log: Path) -> None:
        self.name = name
        self.start_seconds = 0.0
        self._log = log
        context = multiprocessing.get_context("spawn")
        self._pipe, self._far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._far_end, start, log))

    def __enter__(self) -> Self:
        started = time.perf_counter()
        self._process.start()
        self._far_end.close()
        try:
            self._answer()
        except BaseException:
            self.__exit__()
            raise
        self.start_seconds = time.perf_counter() - started
        return self

    def call[**P, T](self, function: Callable[Concatenate[Side, P], T], *args: P.args, **named: P.kwargs) -> T:
        """Call a function in the side's process, and return its result."""
        self._pipe.send((function, args, named))
        answer: T = self._answer()
        return answer

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        self._process.join(_STOP_SECONDS)
        self._process.kill()
        self._process.join()

    def _answer(self) -> Any:
        try:
            return self._pipe.recv()
        except EOFError:
            last_lines = self._log.read_text(errors="replace").splitlines()[-40:]
            raise RunError("\n".join([f"The {self.name} side failed:", *last_lines])) from None


def _serve(pipe: Connection, start: StartCluster, log: Path) -> None:
    with log.open("ab") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    with pipe:
        try:
            with start() as side:
                pipe.send(None)
                while True:
                    function, args, named = pipe.recv()
                    pipe.send(function(side, *args, **named))
        except EOFError:
            pass
        except Exception:
            # Write the log before the pipe closes, since the client reads it then.
            traceback.print_exc()
