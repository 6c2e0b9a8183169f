"""Dask's own dashboard."""

from distributed import Scheduler


def install(scheduler: Scheduler) -> None:
    """Called once, when the supervisor's scheduler listens and its HTTP port has been closed."""
