"""The nodes of a graph in the kernel, whose ROOT objects are never destroyed on a thread in the background.

A graph is a cycle, so it is freed by whichever thread sets off Python's collector, often Dask's. A destructor calls
Cling, which crashes if the kernel's thread is in it too. ROOT releases the GIL in Declare, ProcessLine and Fit.
"""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from hepdeck_engine.rdf import distrdf

_discarded: deque["Node"] = deque()


class Node(distrdf.Node):  # type: ignore[misc]
    in_kernel = False
    """Whether the node can run only in one piece, in the kernel."""
    span: tuple[int, int] | None = None
    """The start and stop of the entries that a Range above lets through, if that Range runs on workers."""
    failed = False
    handles = 0
    """The number of the user's dataframes that stand for the node."""
    collect: Callable[[], object] | None = None
    """Returns the value of an action that has been submitted."""
    on_gathered: Callable[[Any], None] | None = None
    """Gives the run's provenance the value that the kernel computes from gathered columns."""
    replay: Callable[[Any], Any]
    """Books the node on its parent's counterpart in a local RDataFrame."""

    def __del__(self) -> None:
        if threading.get_ident() != threading.main_thread().ident:
            _discarded.append(self)


def free_discarded() -> None:
    """Free the nodes that other threads have collected. Only the thread that uses ROOT may call this."""
    while _discarded:
        _discarded.pop().__dict__.clear()
