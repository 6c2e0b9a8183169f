"""The nodes of a graph in the kernel, whose ROOT objects are never destroyed on a thread in the background.

A graph is a cycle, so it is freed by whichever thread sets off Python's collector, often Dask's. A destructor calls
Cling, which crashes if the kernel's thread is in it too. ROOT releases the GIL in Declare, ProcessLine and Fit.
"""

import threading
from collections import deque

from hepdeck_engine.rdf import distrdf

_discarded: deque["Node"] = deque()


class Node(distrdf.Node):  # type: ignore[misc]
    def __del__(self) -> None:
        if threading.get_ident() != threading.main_thread().ident:
            _discarded.append(self)


def free_discarded() -> None:
    """Free the nodes that other threads have collected. Only the thread that uses ROOT may call this."""
    while _discarded:
        _discarded.pop().__dict__.clear()
