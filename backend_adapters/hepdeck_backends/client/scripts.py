"""The environment in which a program's own Dask client works with hepdeck."""

from pathlib import Path

import dask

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

# Dask imports a preload before its client connects. The program may run in a Python that has no hepdeck.
_PRELOAD = """\
from importlib.util import find_spec

if find_spec("hepdeck_backends"):
    from hepdeck_backends.other_tools import root_setup
    from hepdeck_backends.transport import tls_errors

    tls_errors.isolate_connections()
    root_setup.patch_client()
"""


def patching_root(scratch: Path) -> dict[str, str]:
    """Return variables that make each Dask client patch ROOT's backend. `scratch` must outlast the program."""
    preload = scratch / "hepdeck_preload.py"
    preload.write_text(_PRELOAD, encoding="ascii")
    others = dask.config.get("distributed.client.preload", [])
    preloads = [*([others] if isinstance(others, str) else others), str(preload)]
    return {"DASK_DISTRIBUTED__CLIENT__PRELOAD": repr(preloads)}


def reaching(name: str) -> dict[str, str]:
    """Return variables that point `Client()` at the workers' scheduler. They name the key's file, and hold no key."""
    files = ClusterDirectory(name)
    record, address = clusters.reachable(files)
    backend = lifecycle.backend_of(record)
    backend.require_dask()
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
