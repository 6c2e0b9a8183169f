"""A run, a cluster and live cuts as a cell's output.

Each output has plain text, and JSON that names its subject. The lab extension draws the JSON, and asks the Jupyter
server for the rest, so a run or a cluster needs no kernel to stay true or to take a click.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hepdeck_engine.kernel.observed import Observer
from hepdeck_model import run_text
from hepdeck_model.explore.messages import CutView
from hepdeck_model.records import RunRecord

RUN_TYPE = "application/vnd.hepdeck.run+json"
CLUSTER_TYPE = "application/vnd.hepdeck.cluster+json"
CUTS_TYPE = "application/vnd.hepdeck.cuts+json"

_UPDATE_SECONDS = 0.5


def cluster_output(name: str, started: float, text: str) -> dict[str, object]:
    return {CLUSTER_TYPE: {"cluster": name, "started": started}, "text/plain": text}


def cuts_output(view: CutView) -> dict[str, object]:
    """The picture is for viewers that lack the lab extension, which replaces it as the cuts change."""
    results = view.answer.results
    return {CUTS_TYPE: view.model_dump(mode="json"), **({"image/svg+xml": results.picture} if results else {})}


@contextmanager
def notebook_observer() -> Iterator[Observer]:
    """Show a run's progress under its cell, and leave only a line of plain text at the end."""
    from IPython.core.getipython import get_ipython
    from IPython.display import display

    shell: Any = get_ipython()
    cell = shell.kernel.get_parent().get("metadata", {}).get("cellId")
    output = display({"text/plain": "Starting."}, raw=True, display_id=True)  # type: ignore[no-untyped-call]
    summary = ""  # stays so where a worker is only asked what an initialization declares
    next_update = 0.0

    def show(run: RunRecord) -> bool:
        nonlocal summary, next_update
        if run.state != "running":
            summary = run_text.ending(run)
        elif time.monotonic() >= next_update:
            next_update = time.monotonic() + _UPDATE_SECONDS
            text = run_text.progress(run)
            subject = {"cluster": run.cluster, "run": run.id, "cell": cell, "time": time.time()}
            progress = {"text": text, "share": run_text.share_done(run)}
            output.update({RUN_TYPE: subject | progress, "text/plain": text}, raw=True)
        return True

    try:
        yield show
    finally:
        output.update({"text/plain": summary}, raw=True)
