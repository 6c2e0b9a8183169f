"""Reads a chunk's tree through ROOT's TFilePrefetch, in a runner that uses the prefetch cache."""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import ROOT

from hepdeck_cache.prefetch.tier import prefetch_of_this_process
from hepdeck_engine.dataset import File
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.tasks import ChunkTask
from hepdeck_model.text.urls import XROOTD_SCHEMES

_Announce = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.POINTER(ctypes.c_longlong), ctypes.POINTER(ctypes.c_int), ctypes.c_int
)


class Prefetching:
    """Keeps the saved blocks only if it is left without an error, since ROOT also saves a block whose read failed."""

    def __init__(self) -> None:
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    @contextmanager
    def reading(self, head: Any, task: ChunkTask, start: int, *, is_wanted: bool) -> Iterator[None]:
        """Prefetch for the loop of `head`, which runs inside. `start` is its first entry in the chunk's file."""
        cache = prefetch_of_this_process() if is_wanted else None
        # A chain that has other files before this one visits them first, and takes the tree's cache along.
        if cache is None or not isinstance(task.source, File) or task.alignment.before:
            yield
            return
        guard = support("prefetch.hxx").AnnouncingCache
        tree = guard.TreeAt(ROOT.RDF.AsRNode(head), start)
        file: Any = tree.GetCurrentFile() if tree else None
        state = _state_of(file, task.source.url) if file else None
        staging = state and self._stack.enter_context(cache.lending(task.source.url, file.GetSize(), state))
        if not staging:
            yield
            return
        announce = _Announce(lambda starts, sizes, n: staging.admit(list(zip(starts[:n], sizes[:n], strict=True))))
        guard.Begin(tree, staging.directory, ctypes.cast(announce, ctypes.c_void_p).value)
        try:
            yield
        finally:
            guard.End()


def _state_of(file: Any, url: str) -> str | None:
    """Return what tells this file from any other that has had its URL, or None if it must not be cached."""
    uuid = str(file.GetUUID().AsString())
    # Only this class reads safely from two threads. A file that was written to be reproducible has no UUID.
    if file.ClassName() != "TNetXNGFile" or file.GetArchive() or not uuid.strip("0-"):
        return None
    status = ROOT.FileStat_t()
    if url.startswith((*XROOTD_SCHEMES, "/")):
        ROOT.gSystem.GetPathInfo(url, status)
    return f"{uuid} {file.GetEND()} {file.GetModificationDate().Get()} {status.fMtime}"
