"""Puts the app together, and serves it."""

import asyncio
import logging
import os
import re
import signal
from contextlib import closing
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from tornado.web import Application, RedirectHandler

from hepdeck_model import configuration
from hepdeck_model.errors import Error
from hepdeck_server.api.openapi import PARAMETER
from hepdeck_server.facility import pages, tokens
from hepdeck_server.facility.agents.lines import Agents
from hepdeck_server.facility.agents.own import keep_running
from hepdeck_server.facility.callers import Callers
from hepdeck_server.facility.database import Database
from hepdeck_server.facility.handler import MAX_BODY
from hepdeck_server.facility.openapi import OpenApiHandler
from hepdeck_server.facility.routes import ROUTES
from hepdeck_server.facility.state import Facility, database_path
from hepdeck_server.facility.tidying import tidy

if TYPE_CHECKING:
    from hepdeck_server.facility.hub import Hub

_log = logging.getLogger(__name__)


async def serve() -> None:
    """Until SIGTERM or SIGINT."""
    settings = configuration.load().facility()
    hub = _hub()
    address = urlsplit(os.environ.get("JUPYTERHUB_SERVICE_URL", "") if hub else f"//{settings.listen}")
    path = os.environ.get("JUPYTERHUB_SERVICE_PREFIX", "") if hub else urlsplit(settings.url or "").path
    with closing(Database(database_path(settings))) as database:
        callers = Callers(database, settings.admin_groups, hub)
        facility = Facility(settings, database, callers, Agents(settings.scan_seconds), f"{path.rstrip('/')}/")
        application = _application(facility, await database.write(tokens.cookie_secret))
        try:
            server = application.listen(address.port or 80, address.hostname, max_body_size=MAX_BODY, xheaders=True)
        except OSError as error:
            raise Error(f"Cannot listen at {address.netloc}: {error.strerror}.") from None
        _log.info("The facility is at http://%s%s", address.netloc, facility.prefix)
        ended = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, ended.set)
        async with asyncio.TaskGroup() as group:
            url = f"http://{address.netloc}{facility.prefix}"
            chores = [group.create_task(each) for each in (keep_running(url, callers.own_token), tidy(database))]
            await ended.wait()
            server.stop()
            for chore in chores:
                chore.cancel()


def _hub() -> "Hub | None":
    # A user's own server has the Hub's variables too.
    if "JUPYTERHUB_SERVICE_NAME" not in os.environ:
        return None
    try:
        from hepdeck_server.facility.hub import Hub
    except ModuleNotFoundError:
        raise Error("To run as a service of JupyterHub, install hepdeck[hub].") from None
    return Hub()


def _application(facility: Facility, cookie_secret: str) -> Application:
    root = re.escape(facility.prefix.rstrip("/"))
    hub = facility.callers.hub
    routes: list[Any] = [
        *((root + PARAMETER.sub(r"(?P<\1>[^/]+)", path), handler) for path, handler in ROUTES.items()),
        *((f"{root}/{path}", handler) for path, handler in (hub.routes if hub else {}).items()),
        (rf"{root}/api/openapi\.json", OpenApiHandler),
        (rf"{root}/([\w.-]+\.(?:js|css|svg|png|woff2?|txt|map))", pages.FileHandler, {"path": pages.STATIC}),
        (f"{root}/", pages.IndexHandler),
        (root or "/", RedirectHandler, {"url": facility.prefix}),
    ]
    cookies = {"path": facility.prefix, "httponly": True, "samesite": "Lax"}
    if (facility.settings.url or "").startswith("https:"):
        cookies["secure"] = True
    return Application(
        routes,
        facility=facility,
        default_handler_class=pages.NowhereHandler,
        cookie_secret=cookie_secret,
        xsrf_cookie_kwargs={} if hub else cookies,
    )
