"""Asks a supervisor for access to Dask's dashboard.

The secret travels over the scheduler's TLS connection, to the Jupyter server that relays the pages.
"""

from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_model.errors import ClusterError
from hepdeck_model.shape import Shape

SECRET_HEADER = "X-Hepdeck-Secret"

_OPEN_TIMEOUT = 60


class Access(Shape):
    """Where a cluster's dashboard listens, and the value of SECRET_HEADER that it wants."""

    address: str
    secret: str


def check(name: str) -> None:
    """Raise if this host cannot show the cluster's dashboard. Opens nothing."""
    record, _ = clusters.reachable(ClusterDirectory(name))
    if not record.is_here:
        raise ClusterError(f"The cluster {name!r} runs on {record.host}. Open its dashboard from a JupyterLab there.")


async def access(name: str) -> Access:
    """Return the dashboard's address and secret. Call it for each request: an ended cluster's port may be anyone's."""
    check(name)
    return Access.model_validate_json(await clusters.ask(name, "hepdeck_dashboard", timeout_seconds=_OPEN_TIMEOUT))
