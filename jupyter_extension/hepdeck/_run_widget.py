"""The view of a run under its cell."""

import html
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import ipywidgets
from IPython.display import display

from hepdeck import _wording
from hepdeck_engine.kernel.observed import Observer
from hepdeck_model.records import RunRecord


@contextmanager
def notebook_observer() -> Iterator[Observer]:
    """Show a run in a widget. Plain text replaces the widget at the end, since a widget is gone once its kernel is."""
    cancelled = threading.Event()
    fixed = {"flex": "none"}
    bar = ipywidgets.FloatProgress(max=1, layout={"width": "10em", **fixed})
    text = ipywidgets.HTML("Starting.", layout={"flex": "1 1 16em"})
    cancel = ipywidgets.Button(description="Cancel", tooltip="Cancel this run", layout={"width": "auto", **fixed})
    cancel.disabled = True
    cancel.on_click(lambda _: cancelled.set())
    view = ipywidgets.HBox([bar, text, cancel], layout={"flex_flow": "row wrap", "align_items": "center"})
    view.add_class("hepdeck-run")
    output = display(view, display_id=True)  # type: ignore[no-untyped-call]
    summary = "The run did not start."

    def show(run: RunRecord) -> bool:
        nonlocal summary
        if run.state == "running":
            bar.value, text.value, cancel.disabled = _wording.share_done(run), _markup(run), False
        else:
            summary = _wording.ending(run)
        return not cancelled.is_set()

    try:
        yield show
    finally:
        output.update({"text/plain": summary}, raw=True)
        for widget in (view, bar, text, cancel):
            for part in (widget, widget.layout, getattr(widget, "style", widget)):
                part.close()


def _markup(run: RunRecord) -> str:
    """Return the progress as HTML that names the run, so the lab extension can cancel it while the kernel is busy."""
    cluster, name, progress = map(html.escape, (run.cluster, run.id, _wording.progress(run)))
    return f'<span data-cluster="{cluster}" data-run="{name}">{progress}</span>'
