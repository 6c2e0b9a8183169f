"""Mounts the routes in a Jupyter server."""

from jupyter_server.extension.application import ExtensionApp
from tornado.ioloop import PeriodicCallback

from hepdeck_backends.facility_client import outbox
from hepdeck_server.lab import dask_panes
from hepdeck_server.lab.data import jsroot
from hepdeck_server.lab.openapi import OpenApiHandler
from hepdeck_server.lab.routes import PREFIX, ROUTES, pattern

_CATCH_UP_MILLISECONDS = 15_000


class HepdeckApp(ExtensionApp):
    """The extension. It holds no cluster's state: clusters are processes of their own, and outlive the server."""

    name = "hepdeck"

    def initialize_settings(self) -> None:
        dask_panes.refuse_unauthenticated_clusters()
        self.serverapp.web_app.settings["static_path"].append(str(jsroot.directory()))  # type: ignore[union-attr]
        # Deliver the reports of clusters that ended while the facility was down.
        PeriodicCallback(outbox.catch_up, _CATCH_UP_MILLISECONDS).start()

    def initialize_handlers(self) -> None:
        self.handlers.extend((pattern(path), handler) for path, handler in ROUTES.items())
        self.handlers.append((rf"{PREFIX}/openapi\.json", OpenApiHandler))
