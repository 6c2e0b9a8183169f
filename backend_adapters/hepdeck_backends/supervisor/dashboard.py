"""Dask's own dashboard, which has no authentication: opened on first use, on loopback, and only to those with a secret.

The secret travels over the scheduler's TLS connection, to the Jupyter server that relays the pages.
"""

import asyncio
import importlib
import logging
import secrets
from http import HTTPStatus
from typing import Any

from distributed import Scheduler
from distributed.http.utils import get_handlers
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPMessageDelegate, HTTPServerRequest
from tornado.netutil import bind_sockets
from tornado.routing import Router
from tornado.web import Application, ErrorHandler

from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport.dask_settings import LOOPBACK
from hepdeck_model.errors import ClusterError
from hepdeck_model.shape import Shape

SECRET_HEADER = "X-Hepdeck-Secret"

# Not distributed.http.proxy, which would pass requests on to other ports.
_ROUTES = ["distributed.http.scheduler.info", "distributed.http.statics"]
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
    """Ask before each request: once a cluster has ended, anyone may listen on its port."""
    check(name)
    return Access.model_validate_json(await clusters.ask(name, "hepdeck_dashboard", patience=_OPEN_TIMEOUT))


def install(scheduler: Scheduler) -> None:
    """Called once, when the supervisor's scheduler listens and its HTTP port has been closed."""
    opened: Access | None = None
    opening = asyncio.Lock()

    async def answer() -> str:
        nonlocal opened
        async with opening:
            opened = opened or await _open(scheduler)
        return opened.model_dump_json()

    scheduler.handlers["hepdeck_dashboard"] = answer


async def _open(scheduler: Scheduler) -> Access:
    # Bokeh takes seconds to load, in which the scheduler must go on answering.
    pages = await asyncio.to_thread(importlib.import_module, "distributed.dashboard.scheduler")
    for chatty in ("bokeh", "tornado.access"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    application = scheduler.http_application
    application.add_handlers(".*", get_handlers(scheduler, _ROUTES))
    secret = secrets.token_urlsafe()
    server = HTTPServer(_Guard(application, secret), max_body_size=1024)
    pages.connect(application, server, scheduler)
    (listener,) = bind_sockets(0, LOOPBACK)
    server.add_socket(listener)
    return Access(address=f"{LOOPBACK}:{listener.getsockname()[1]}", secret=secret)


class _Guard(Router):
    """Stands before all routes, so that no page, file or WebSocket can be left out."""

    def __init__(self, application: Application, secret: str) -> None:
        self._application = application
        self._secret = secret.encode()
        self._refusal = Application([(".*", ErrorHandler, {"status_code": HTTPStatus.FORBIDDEN})])

    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> HTTPMessageDelegate:
        # Taken out, since Bokeh copies a request's headers into the page.
        offered = request.headers.pop(SECRET_HEADER, "")
        is_known = secrets.compare_digest(offered.encode(), self._secret)
        return (self._application if is_known else self._refusal).find_handler(request, **kwargs)
