"""`hepdeck xcache`: for the admin who runs an XCache."""

import signal
import sys
import threading
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from hepdeck_cache.xcache.monitoring import Collector

app = typer.Typer(help="Set up and watch a site's XCache.", no_args_is_help=True)


@app.command()
def config() -> None:
    """Print the tested configuration for xrootd."""
    print((resources.files("hepdeck_cache.xcache.tier") / "xcache.cfg").read_text(), end="")


@app.command()
def collect(
    statistics: Annotated[Path, typer.Argument(help="The file to keep the totals in. It is added to if it exists.")],
    host: Annotated[str, typer.Option(help="Listen here. Whoever reaches it can add to the totals.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The UDP port; 0 takes a free one.")] = 9930,
) -> None:
    """Add up the hits and misses that an XCache reports, until stopped."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with Collector(statistics, host, port) as collector:
        print(f"Listening at {host}:{collector.port}", file=sys.stderr, flush=True)
        collector.serve(stop)
