"""Runs a batch system's command-line tools."""

import asyncio
import os
import re
import shutil
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

from hepdeck_model.errors import ClusterError

_SILENCE = re.compile(r"(?i)timed out|unable to contact|failed to connect|can't find address|connection refused")


class NoAnswerError(ClusterError):
    """A command has not reached the batch system, or not heard back. It may have had its effect all the same."""


def missing(system: str, commands: Sequence[str]) -> str | None:
    absent = [command for command in commands if not shutil.which(command)]
    return f"{system}'s {', '.join(absent)} cannot be found on PATH." if absent else None


async def run(
    *command: str,
    text: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout_seconds: int = 30,
    with_stderr: bool = False,
) -> str:
    """Run a command with `text` as its input, and return its output. A failure raises a ClusterError that quotes it."""
    if not shutil.which(command[0]):
        raise ClusterError(f"Cannot run {command[0]}: it is not on PATH.")
    try:
        # Bash also runs a script that has no #! line, as some sites' wrappers are.
        process = await asyncio.create_subprocess_exec(
            *("/bin/bash", "--norc", "-p", "-c", 'exec "$@"', "bash", *command),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=cwd,
            env=env,
            process_group=0,
        )
    except OSError as error:
        raise ClusterError(f"Cannot run {command[0]}: {error}") from None
    try:
        outputs = await asyncio.wait_for(process.communicate(text.encode()), timeout_seconds)
    except BaseException as error:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()
        if isinstance(error, TimeoutError):
            raise NoAnswerError(f"{command[0]} did not answer in {timeout_seconds} s.") from None
        raise
    stdout, stderr = (output.decode(errors="replace") for output in outputs)
    if process.returncode:
        message = stderr.strip() or stdout.strip() or f"{command[0]} exited with {process.returncode}."
        raise (NoAnswerError if _SILENCE.search(message) else ClusterError)(message)
    return f"{stdout}\n{stderr}" if with_stderr else stdout
