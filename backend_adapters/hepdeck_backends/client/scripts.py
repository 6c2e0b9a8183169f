"""The environment in which a program's own Dask client works with hepdeck."""

from pathlib import Path

import dask

from hepdeck_backends.adapters.backend import AttachedBackend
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

# The program may run in a Python that has no hepdeck.
_PRELOAD = """\
def dask_setup(client):
    try:
        from hepdeck_backends import tls_errors
        from hepdeck_backends.foreign import stock_root
    except ImportError:
        return
    tls_errors.keep_apart()
    stock_root.patch_client()
"""


def patching_root(scratch: Path) -> dict[str, str]:
    """Makes every Dask client mend ROOT's backend as it starts. `scratch` must last as long as the program."""
    preload = scratch / "hepdeck_preload.py"
    preload.write_text(_PRELOAD, encoding="ascii")
    others = dask.config.get("distributed.client.preload", [])
    preloads = [*([others] if isinstance(others, str) else others), str(preload)]
    return {"DASK_DISTRIBUTED__CLIENT__PRELOAD": repr(preloads)}


def reaching(name: str) -> dict[str, str]:
    """Makes `Client()` connect to the scheduler of the cluster's workers. Names the key's file, and holds no key."""
    files = ClusterDirectory(name)
    record, address = clusters.reachable(files)
    backend = lifecycle.backend_of(record)
    backend.require_dask()
    if isinstance(backend, AttachedBackend):
        address, security = backend.scheduler()
    else:
        security = tls.security(files.tls_file)
    if not address.startswith(("tcp://", "tls://")):
        raise InputError(
            f"The workers of {name!r} are behind a Dask Gateway, where a plain Client cannot connect. "
            f"In the script, use hepdeck.connect({name!r}).client."
        )
    if security is None:
        return {ADDRESS: address}
    paths = security.get_tls_config_for_role("client")
    return {ADDRESS: address} | {variable: repr(paths[which]) for which, variable in _TLS_FILES.items()}
