"""Sets ROOT up for its own Dask backend, once the user's code imports it. Never loads ROOT."""

from typing import Any

from hepdeck_backends.other_tools.current_client import context_of
from hepdeck_backends.other_tools.imports import when_imported
from hepdeck_cache import root_handlers
from hepdeck_engine import distrdf_patches


def patch_client() -> None:
    """Prepare the process that books the graphs."""
    for package in (distrdf_patches.PACKAGE, distrdf_patches.PACKAGE_IN_6_38):
        when_imported(f"{package}.Backends.Dask.Backend", _patch_dask_backend)


def patch_worker(*, has_mounts: bool) -> None:
    """Make ROOT read through the cache in a worker's own process."""
    when_imported("ROOT", _force_remote)
    when_imported("ROOT", _install_http_handlers)
    if has_mounts:
        when_imported("ROOT", _install_path_handler)


def _install_http_handlers(root: Any) -> None:
    root_handlers.install(root, paths=False)


def _install_path_handler(root: Any) -> None:
    root_handlers.install(root, paths=True)


def _force_remote(root: Any) -> None:
    """Without this setting, ROOT takes root://localhost/... for a path on the local disk."""
    root.gEnv.SetValue("TFile.ForceRemote", 1)


def _patch_dask_backend(module: Any) -> None:
    _force_remote(module.ROOT)
    distrdf_patches.patch_dask_backend(module.DaskBackend, context_of)
