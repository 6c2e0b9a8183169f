"""Mounts the routes in a Jupyter server."""

from jupyter_server.extension.application import ExtensionApp

from hepdeck_server.lab import dask_panes
from hepdeck_server.lab.openapi import OpenApiHandler
from hepdeck_server.lab.routes import PREFIX, ROUTES, pattern


class HepdeckApp(ExtensionApp):
    """Holds no state: clusters are processes of their own, and outlive the server."""

    name = "hepdeck"

    def initialize_settings(self) -> None:
        dask_panes.refuse_open_clusters()

    def initialize_handlers(self) -> None:
        self.handlers.extend((pattern(path), handler) for path, handler in ROUTES.items())
        self.handlers.append((rf"{PREFIX}/openapi\.json", OpenApiHandler))
