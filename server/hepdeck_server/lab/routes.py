"""The paths under `<base_url>hepdeck/api`, and the handler of each."""

import re

from jupyter_server.base.handlers import JupyterHandler

from hepdeck_server.lab.handlers import BackendsHandler, ClusterHandler, ClustersHandler
from hepdeck_server.lab.live import LiveHandler

PREFIX = "/hepdeck/api"

ROUTES: dict[str, type[JupyterHandler]] = {
    "/backends": BackendsHandler,
    "/clusters": ClustersHandler,
    "/clusters/{name}": ClusterHandler,
    "/live": LiveHandler,
}

PARAMETER = re.compile(r"\{(\w+)\}")


def pattern(path: str) -> str:
    """The regular expression by which tornado finds `path`."""
    return PREFIX + PARAMETER.sub(r"(?P<\1>[^/]+)", path)
