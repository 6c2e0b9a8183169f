"""The environment in which a program's own dataframes and Dask client use a cluster."""

import os
from pathlib import Path

from hepdeck_backends.client import clusters
from hepdeck_backends.startup import lifecycle
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import tls
from hepdeck_model.errors import InputError

ADDRESS = "DASK_SCHEDULER_ADDRESS"
_TLS_FILES = {
    "ca_file": "DASK_DISTRIBUTED__COMM__TLS__CA_FILE",
    "cert": "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT",
    "key": "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY",
}

# Python imports this as it starts. The program may run in a Python that has no hepdeck, and may start hepdeck's own.
_SITE_CUSTOMIZE = """\
import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

_is_ours = any(word.startswith("hepdeck_") for word in getattr(sys, "orig_argv", ())[1:4])
if find_spec("hepdeck_engine") and not _is_ours:
    from hepdeck_engine.hooks.imports import when_imported

    when_imported("ROOT", lambda _: import_module("hepdeck").use({cluster!r}))
    when_imported("distributed", lambda _: import_module("hepdeck_backends.transport.tls_errors").isolate_connections())
if _own := PathFinder.find_spec("sitecustomize", [each for each in sys.path if each != os.path.dirname(__file__)]):
    _own.loader.exec_module(module_from_spec(_own))
"""


def using(name: str, scratch: Path) -> dict[str, str]:
    """Return variables that make a Python program call `hepdeck.use`. `scratch` must outlast the program."""
    (folder := scratch / "python").mkdir()
    (folder / "sitecustomize.py").write_text(_SITE_CUSTOMIZE.format(cluster=name), encoding="utf-8")
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


def reaching(name: str) -> dict[str, str]:
    """Return variables that point `Client()` at the workers' scheduler. They name the key's file, and hold no key."""
    files = ClusterDirectory(name)
    record, address = clusters.reachable(files)
    backend = lifecycle.backend_of(record)
    if not backend.has_dask_workers:
        return {}
    address, security = backend.external_scheduler() or (address, tls.security(files.tls_file))
    if not address.startswith(("tcp://", "tls://")):
        raise InputError(
            f"The workers of {name!r} are behind a Dask Gateway, where a plain Client cannot connect. "
            f"In the script, use hepdeck.connect({name!r}).client."
        )
    if security is None:
        return {ADDRESS: address}
    paths = security.get_tls_config_for_role("client")
    return {ADDRESS: address} | {variable: repr(paths[which]) for which, variable in _TLS_FILES.items()}
