"""`hepdeck exec`: runs any program with its reads going through the cache."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from hepdeck_backends.client import scripts
from hepdeck_backends.state import named_caches
from hepdeck_cache import counters, plugin, program_environment, spec
from hepdeck_model.errors import InputError
from hepdeck_model.text.sizes import parse_size
from hepdeck_server.cli.options import CacheLimit, CacheSpec


def execute(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND ...")],
    cache: CacheSpec = None,
    cache_limit: CacheLimit = None,
    slow_mounts: Annotated[str | None, typer.Option(help="Cache files below these too: /eos:/nfs/data.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Read cached files while their origin is down.")] = False,
    cluster: Annotated[
        str | None,
        typer.Option(help="Run the command's dataframes and Dask tasks here. {scheduler} stands for its address."),
    ] = None,
) -> None:
    """Run a command with its remote reads cached, then print what it read on stderr. Exits as the command did."""
    try:
        limit = parse_size(cache_limit) if cache_limit else None
    except ValueError as error:
        raise InputError(f"--cache-limit: {error}") from None
    connection = scripts.reaching(cluster) if cluster is not None else {}
    if scripts.ADDRESS in connection:
        command = [word.replace("{scheduler}", connection[scripts.ADDRESS]) for word in command]
    # Workers are numbered from 1, so the command shares its node's cache, and no worker's own.
    chosen = named_caches.on_this_host(named_caches.for_reads(cache, limit, slow_mounts, offline), worker=0)
    spec.prepare(chosen)
    with tempfile.TemporaryDirectory(prefix="hepdeck-") as scratch:
        counters_file = Path(scratch, "counters")
        cache_variables = plugin.environment(chosen, counters_file) | program_environment.environment(
            chosen, Path(scratch)
        )
        added = cache_variables | connection | (scripts.using(cluster, Path(scratch)) if cluster is not None else {})
        exit_code = _run(command, {**os.environ, **added})
        print(f"hepdeck: {counters.read(counters_file).summary()}", file=sys.stderr)
    raise typer.Exit(exit_code)


def _run(command: list[str], environment: dict[str, str]) -> int:
    """Run `command`, and return its exit code as a shell would report it."""
    try:
        process = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        print(f"hepdeck: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        raise typer.Exit(127 if isinstance(error, FileNotFoundError) else 126) from None
    # The terminal sends Ctrl-C to the command as well, so passing that on would send it twice.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for forwarded in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(forwarded, lambda number, _: process.send_signal(number))
    code = process.wait()
    return code if code >= 0 else 128 - code
