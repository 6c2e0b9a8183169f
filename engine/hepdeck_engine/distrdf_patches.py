"""Every change that hepdeck makes to ROOT's private package for distributed RDataFrame.

Callers pass in the class to patch, so this module loads neither ROOT nor Dask.
"""

import hashlib
import sys
from collections.abc import Callable
from contextvars import Context
from functools import wraps
from typing import Any

PACKAGE = "ROOT._distrdf"
PACKAGE_IN_6_38 = "DistRDF"

_PARTITIONS_WITHOUT_WORKERS = 8


def text_of(guarded: str) -> str:
    """Return what was given to DistributeCppCode, without the include guard that ROOT has put around it."""
    return "\n".join(guarded.split("\n")[2:-1])


def patch_include_guards(base_backend: Any, declare: Callable[[str], object]) -> None:
    """ROOT 6.38 takes a digest for the name of a guard, and declares nothing if that digest starts with a digit."""

    def register_declaration(code: str) -> None:
        digest = hashlib.sha256(code.strip().encode()).hexdigest()
        guard = f"_{digest}" if digest[0].isdigit() else digest
        guarded = f"#ifndef {guard}\n#define {guard}\n{code.strip()}\n#endif"
        declare(base_backend.strings_to_declare.setdefault(guard, guarded))

    base_backend.register_declaration = staticmethod(register_declaration)
    earlier, base_backend.strings_to_declare = base_backend.strings_to_declare, {}
    for guarded in earlier.values():
        register_declaration(text_of(guarded))


def patch_dask_backend(backend: Any, context_of: Callable[[Any], Context]) -> None:
    """Make ROOT's own DaskBackend work on hepdeck's clusters.

    `context_of` returns a context in which the given Dask client is the current one.
    """
    backend.optimize_npartitions = _counting_cores(backend.optimize_npartitions)
    backend.ProcessAndMerge = _on_own_client(backend.ProcessAndMerge, context_of)
    backend.ProcessAndMergeLive = _on_own_client(backend.ProcessAndMergeLive, context_of)
    backend.cleanup_cache = _only_when_finished(backend.cleanup_cache)


def _counting_cores(original: Callable[[Any], int]) -> Callable[[Any], int]:
    """ROOT imports dask_jobqueue to see whether the cluster is one of that package's.

    That import makes Ctrl-C end the interpreter, and fails in the threads of RunGraphs, which hides the error.
    """

    @wraps(original)
    def count(backend: Any) -> int:
        cores = original(backend) if "dask_jobqueue" in sys.modules else sum(backend.client.nthreads().values())
        return cores or _PARTITIONS_WITHOUT_WORKERS

    return count


def _on_own_client(original: Callable[..., Any], context_of: Callable[[Any], Context]) -> Callable[..., Any]:
    """ROOT sends its tasks to Dask's default client, whichever client it was given."""

    @wraps(original)
    def process(backend: Any, *arguments: Any) -> Any:
        backend.hepdeck_unfinished = True
        result = context_of(backend.client).run(original, backend, *arguments)
        backend.hepdeck_unfinished = False
        return result

    return process


def _only_when_finished(original: Callable[..., Any]) -> Callable[..., Any]:
    """Tasks still run after an error or Ctrl-C, and a worker crashes if a running task's graph is freed."""

    @wraps(original)
    def clean_up(backend: Any, *arguments: Any) -> Any:
        return None if getattr(backend, "hepdeck_unfinished", False) else original(backend, *arguments)

    return clean_up
