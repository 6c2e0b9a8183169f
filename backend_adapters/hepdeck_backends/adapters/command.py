"""Runs other programs' commands, such as a batch system's."""

import asyncio
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from hepdeck_model.errors import ClusterError


def missing(system: str, commands: Sequence[str]) -> str | None:
    absent = [command for command in commands if not shutil.which(command)]
    return f"{system}'s {', '.join(absent)} cannot be found on PATH." if absent else None


async def run(
    *command: str,
    text: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout_seconds: int = 30,
) -> str:
    """Run a command with `text` as its input, and return its output. A failure raises a ClusterError that quotes it."""
    try:
        done = await asyncio.to_thread(
            subprocess.run,
            command,
            input=text,
            cwd=cwd,
            env=env,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout_seconds,
        )
    except subprocess.TimeoutExpired:
        raise ClusterError(f"{command[0]} did not answer in {timeout_seconds} s.") from None
    except OSError as error:
        raise ClusterError(f"Cannot run {command[0]}: {error}") from None
    if done.returncode:
        raise ClusterError(done.stderr.strip() or done.stdout.strip() or f"{command[0]} exited with {done.returncode}.")
    return str(done.stdout)
