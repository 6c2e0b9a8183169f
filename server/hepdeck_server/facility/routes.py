"""The paths below the app's prefix, and the handler of each."""

from hepdeck_server.facility import agent_handlers, core_handlers
from hepdeck_server.facility.base_handler import Handler
from hepdeck_server.facility.caches import handlers as caches
from hepdeck_server.facility.clusters import handlers as clusters
from hepdeck_server.facility.datasets import handlers as datasets
from hepdeck_server.facility.jobs import handlers as jobs
from hepdeck_server.facility.metrics import MetricsHandler
from hepdeck_server.facility.warming import handlers as warming

ROUTES: dict[str, type[Handler]] = {
    **core_handlers.ROUTES,
    "/metrics": MetricsHandler,
    **caches.ROUTES,
    **jobs.ROUTES,
    **datasets.ROUTES,
    **warming.ROUTES,
    **clusters.ROUTES,
    **agent_handlers.ROUTES,
}
