"""Sets ROOT up in a worker's own process, once the user's task imports it. Never loads ROOT."""

from typing import Any

from hepdeck_cache import root_handlers
from hepdeck_engine.hooks.imports import when_imported


def patch_worker(*, has_mounts: bool) -> None:
    """Make ROOT read through the cache."""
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
