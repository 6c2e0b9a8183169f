"""The paths below the app's prefix, and the handler of each."""

from hepdeck_server.facility import handlers as core
from hepdeck_server.facility.caches import handlers as caches
from hepdeck_server.facility.handler import Handler
from hepdeck_server.facility.jobs import handlers as jobs

ROUTES: dict[str, type[Handler]] = {
    **core.ROUTES,
    **caches.ROUTES,
    **jobs.ROUTES,
}
