"""Serves Dask's own dashboard, which has no authentication: on first use, on loopback, and only with a secret."""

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

from hepdeck_backends.supervisor.dashboard import SECRET_HEADER, Access
from hepdeck_backends.transport.dask_settings import LOOPBACK

# These leave out distributed.http.proxy, which would pass requests on to other ports.
_ROUTES = ["distributed.http.scheduler.info", "distributed.http.statics"]


def install(scheduler: Scheduler) -> None:
    """Add the handler that opens the dashboard. Call it once, after the scheduler's own HTTP port is closed."""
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
    """Checks the secret before any routing, so that no page, file or WebSocket is left unprotected."""

    def __init__(self, application: Application, secret: str) -> None:
        self._application = application
        self._secret = secret.encode()
        self._refusal = Application([(".*", ErrorHandler, {"status_code": HTTPStatus.FORBIDDEN})])

    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> HTTPMessageDelegate:
        # Remove the header, since Bokeh copies a request's headers into the page.
        offered = request.headers.pop(SECRET_HEADER, "")
        is_known = secrets.compare_digest(offered.encode(), self._secret)
        return (self._application if is_known else self._refusal).find_handler(request, **kwargs)
