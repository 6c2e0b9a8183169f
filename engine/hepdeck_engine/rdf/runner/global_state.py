"""Gives a runner's C++ globals the kernel's values, and checks that no event loop changes them."""

import ctypes
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import ROOT

from hepdeck_engine.rdf.globals import UnsendableError, assign, value_of
from hepdeck_engine.tasks import ChunkTask, GlobalValue, Graph
from hepdeck_engine.variables import Variable
from hepdeck_model.errors import RunError

_libc = ctypes.CDLL(None)


class GlobalState:
    def __init__(self) -> None:
        self._values: dict[str, tuple[bytes, bytes]] = {}
        """Each global's value as it was sent, and as it reads back here."""

    @contextmanager
    def with_kernel_values(self, graph: Graph, task: ChunkTask) -> Iterator[None]:
        """Set the globals and seeds for one event loop. Afterwards, raise if the loop has changed a global."""
        # Runners are copies of one process, and would all draw the same numbers.
        chunk = zlib.crc32(f"{task.id} {task.halves}".encode())
        ROOT.gRandom.SetSeed(graph.seed ^ chunk or 1)  # 0 would mean any seed
        _libc.srand(graph.seed ^ chunk)
        _libc.srand48(graph.seed ^ chunk)
        for each in graph.globals:
            with _naming(each.variable):
                if each.variable.is_generator:
                    assign(each.variable, each.value, chunk)
                elif not self._holds(each):
                    assign(each.variable, each.value)
                    self._values[each.variable.name] = (each.value, value_of(each.variable))
        yield
        # The kernel's analysis does not see into libraries, and takes map[key] for a look-up.
        for variable in (each.variable for each in graph.globals if not (each.is_filled or each.variable.is_generator)):
            with _naming(variable):
                if value_of(variable) != self._values[variable.name][1]:
                    raise RunError(
                        f"the event loop has changed the global {variable.name}, as map[key] does with a key that is "
                        "missing. Each worker has its own, so the result could depend on how the entries are shared "
                        f"out. If it cannot, say so with hepdeck.scratch({variable.name!r})."
                    )

    def _holds(self, sent: GlobalValue) -> bool:
        """Whether the global still has the sent value. Another global may be a reference to it, and have been set."""
        given, read = self._values.get(sent.variable.name, (None, None))
        return sent.value == given and (sent.is_filled or value_of(sent.variable) == read)


@contextmanager
def _naming(variable: Variable) -> Iterator[None]:
    try:
        yield
    except UnsendableError as error:
        raise RunError(f"the global {variable.name} cannot be given the kernel's value: {error}.") from None
