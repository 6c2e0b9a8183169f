"""The paths under `<base_url>hepdeck/api`, and the handler of each."""

from jupyter_server.base.handlers import JupyterHandler

from hepdeck_server.api.openapi import PARAMETER
from hepdeck_server.lab.dashboard import DashboardHandler
from hepdeck_server.lab.data import column_clearing, register_handlers
from hepdeck_server.lab.data import handlers as data
from hepdeck_server.lab.explore import handlers as explore
from hepdeck_server.lab.handlers import (
    BackendsHandler,
    CancelHandler,
    ClusterHandler,
    ClustersHandler,
    DoctorHandler,
    ExportHandler,
    LogHandler,
    LogsHandler,
    PreviewHandler,
    RunHandler,
    RunsHandler,
    SetupHandler,
    TaskHandler,
)
from hepdeck_server.lab.history import handlers as history
from hepdeck_server.lab.live import LiveHandler

PREFIX = "/hepdeck/api"

ROUTES: dict[str, type[JupyterHandler]] = {
    "/backends": BackendsHandler,
    "/checkup": DoctorHandler,
    "/preview": PreviewHandler,
    "/clusters": ClustersHandler,
    "/clusters/{name}": ClusterHandler,
    "/clusters/{name}/setup": SetupHandler,
    "/clusters/{name}/runs/{run}": RunHandler,
    "/clusters/{name}/runs/{run}/cancel": CancelHandler,
    "/clusters/{name}/task": TaskHandler,
    "/clusters/{name}/logs": LogsHandler,
    "/clusters/{name}/logs/{log}": LogHandler,
    "/clusters/{name}/dashboard/{page}": DashboardHandler,
    "/runs": RunsHandler,
    "/runs/export": ExportHandler,
    "/live": LiveHandler,
    **history.ROUTES,
    **column_clearing.ROUTES,
    **data.ROUTES,
    **explore.ROUTES,
    **register_handlers.ROUTES,
}


def pattern(path: str) -> str:
    """Return tornado's regular expression for `path`. Only the parameter `page` may contain slashes."""
    return PREFIX + PARAMETER.sub(r"(?P<\1>[^/]+)", path.replace("{page}", "(?P<page>.*)"))
