"""Mends ROOT's own Dask backend where it would not work on a cluster of ours. Never loads ROOT."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

from hepdeck_backends.other_tools.current_client import context_of
from hepdeck_backends.other_tools.imports import when_imported
from hepdeck_cache import root_handlers

_PARTITIONS_WITHOUT_WORKERS = 8


def patch_client() -> None:
    """For the process that books the graphs."""
    for package in ("ROOT._distrdf", "DistRDF"):  # its name in ROOT 6.40, and in 6.38
        when_imported(f"{package}.Backends.Dask.Backend", _mend_backend)


def patch_worker(*, has_mounts: bool) -> None:
    when_imported("ROOT", _force_remote)
    when_imported("ROOT", _steer_http)
    if has_mounts:
        when_imported("ROOT", _steer_paths)


def _steer_http(root: Any) -> None:
    root_handlers.install(root, paths=False)


def _steer_paths(root: Any) -> None:
    root_handlers.install(root, paths=True)


def _force_remote(root: Any) -> None:
    """Without this, ROOT takes root://localhost/... for a path on the local disk."""
    root.gEnv.SetValue("TFile.ForceRemote", 1)


def _mend_backend(module: Any) -> None:
    _force_remote(module.ROOT)
    backend = module.DaskBackend
    backend.optimize_npartitions = _counting_cores(backend.optimize_npartitions)
    backend.ProcessAndMerge = _on_own_client(backend.ProcessAndMerge)
    backend.ProcessAndMergeLive = _on_own_client(backend.ProcessAndMergeLive)
    backend.cleanup_cache = _only_when_finished(backend.cleanup_cache)


def _counting_cores(stock: Callable[[Any], int]) -> Callable[[Any], int]:
    """ROOT imports dask_jobqueue to see whether the cluster is one of its kind.

    That import makes Ctrl-C end the interpreter, and fails in the threads of RunGraphs, which hides the error.
    """

    @wraps(stock)
    def count(backend: Any) -> int:
        cores = stock(backend) if "dask_jobqueue" in sys.modules else sum(backend.client.nthreads().values())
        return cores or _PARTITIONS_WITHOUT_WORKERS

    return count


def _on_own_client(stock: Callable[..., Any]) -> Callable[..., Any]:
    """ROOT sends its tasks to Dask's default client, whichever it was given."""

    @wraps(stock)
    def process(backend: Any, *arguments: Any) -> Any:
        backend.hepdeck_unfinished = True
        result = context_of(backend.client).run(stock, backend, *arguments)
        backend.hepdeck_unfinished = False
        return result

    return process


def _only_when_finished(stock: Callable[..., Any]) -> Callable[..., Any]:
    """After an error or Ctrl-C tasks still run, and a worker crashes if its graph is freed under one."""

    @wraps(stock)
    def clean_up(backend: Any, *arguments: Any) -> Any:
        return None if getattr(backend, "hepdeck_unfinished", False) else stock(backend, *arguments)

    return clean_up
