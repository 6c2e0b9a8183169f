"""The stretch of time that a span stands for."""

from collections.abc import Sequence

from hepdeck_model.panels import Period, Span
from hepdeck_model.records import RunRecord

KEPT_SECONDS = 3600

_RECENT_RUNS = 4
# A run that ended longer than this before the latest began would squeeze it into a corner.
_RECENT_SECONDS = 300
_MARGIN = 3
_SHORTEST = 10


def period_of(span: Span, runs: Sequence[RunRecord], now: float) -> Period:
    """`runs` are oldest first. Spans of runs stand still after the last, so that it is there when the user looks."""
    if span in ("minutes", "hour"):
        return Period(start=now - (KEPT_SECONDS if span == "hour" else 300), stop=now)
    oldest = max(runs[-1].started - _RECENT_SECONDS if runs else 0, now - KEPT_SECONDS)
    shown = [
        (run.started, stop)
        for run in runs[-1 if span == "latest" else -_RECENT_RUNS :]
        if (stop := now if run.state == "running" else run.started + run.seconds) >= oldest
    ]
    if not shown:
        return Period(start=now - 60, stop=now)
    start = max(0, min(start for start, _ in shown) - _MARGIN)
    stop = min(max(stop for _, stop in shown) + _MARGIN, now)
    return Period(start=start, stop=max(stop, start + _SHORTEST))
