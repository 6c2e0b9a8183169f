"""Turns a panel's span, such as "recent", into a period of time."""

from collections.abc import Sequence

from hepdeck_model.panels import Period, Span
from hepdeck_model.records import RunRecord

KEPT_SECONDS = 3600

_RECENT_RUNS = 4
# Runs that ended this long before the latest began are left out, or the latest would be too narrow to see.
_RECENT_SECONDS = 300
_MARGIN = 3
_SHORTEST = 10


def period_of(span: Span, runs: Sequence[RunRecord], now: float) -> Period:
    """Return the span's period. `runs` are oldest first. A span of runs stops moving when the last run ends."""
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
