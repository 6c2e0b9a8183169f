"""The command behind `./run bench`."""

import importlib
import os
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console

from benchmarks.figures import Settings
from benchmarks.measure import measure
from benchmarks.report import print_report
from hepdeck_model.errors import Error

app = typer.Typer(add_completion=False)

Part = Literal[
    "journal",
    "caches",
    "reruns",
    "explore",
    "day",
    "group",
    "adl_queries",
    "large_results",
    "overheads",
    "scheduler",
    "listing",
    "backends",
    "placement",
    "panels",
    "facility",
]
_SIZED = ("reruns", "group", "explore", "day", "adl_queries", "large_results", "overheads", "backends")
_UNSIZED = ("listing", "placement", "panels", "scheduler", "facility")
_BY_DEFAULT = ("caches", "reruns", "day", "adl_queries", "large_results", "overheads", "scheduler", "listing")


@app.command()
def main(
    full: Annotated[bool, typer.Option("--full", help="16 files of 300,000 events, not 8 of 150,000.")] = False,
    repeat: Annotated[int, typer.Option(min=1, help="The runs behind each median.")] = 3,
    partitions: Annotated[int, typer.Option(min=1, help="Stock's npartitions. ROOT's default is one a worker.")] = 2,
    only: Annotated[Part | None, typer.Option(help=f"By default: {', '.join(_BY_DEFAULT)}.")] = None,
    json: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write the caches' figures to this file.")
    ] = None,
) -> None:
    """Time hepdeck beside stock distributed RDataFrame. Fails if any results differ, not if a target is missed."""
    if json and not os.access(json.parent, os.W_OK):
        raise typer.BadParameter(f"cannot write in {json.parent}", param_hint="--json")
    files, events = (16, 300_000) if full else (8, 150_000)
    settings = Settings(files=files, events=events, repeat=repeat, partitions=partitions)
    try:
        for part in [only] if only else _BY_DEFAULT:
            if part in (*_SIZED, *_UNSIZED):
                _print_lines(part, *([settings] if part in _SIZED else []))
                continue
            figures = measure(settings, every_cache=part == "caches")
            print_report(figures, Console(highlight=False, markup=False))
            if json:
                json.write_text(figures.model_dump_json(indent=2) + "\n")
    except Error as error:
        raise SystemExit(str(error)) from None


def _print_lines(part: str, *settings: Settings) -> None:
    for line in getattr(importlib.import_module(f"benchmarks.parts.{part}"), f"measure_{part}")(*settings):
        print(line, flush=True)


if __name__ == "__main__":
    app(prog_name="./run bench")
