"""Shows a run where it was started: under its cell, or in the terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from hepdeck._outputs import notebook_observer
from hepdeck_engine.kernel.observed import Observer
from hepdeck_model import run_text
from hepdeck_model.records import RunRecord


def showing() -> AbstractContextManager[Observer]:
    if os.environ.get("HEPDECK_PROGRESS") != "off":
        if in_notebook():
            return notebook_observer()
        if sys.stderr.isatty():
            return _terminal_observer()
    return nullcontext(lambda _: True)


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))


@contextmanager
def _terminal_observer() -> Iterator[Observer]:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = (BarColumn(bar_width=12), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)

        def show(run: RunRecord) -> bool:
            if run.state == "running":
                bar.update(task, completed=run_text.share_done(run), description=run_text.progress(run))
            else:
                console.print(run_text.ending(run), soft_wrap=True)
            return True

        yield show
