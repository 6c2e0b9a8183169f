"""Assembles the facility app, and serves it."""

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
from hepdeck_server.facility.agent_control.long_polls import AgentLongPolls
from hepdeck_server.facility.agent_control.own_agent import run_own_agent
from hepdeck_server.facility.auth.authenticator import Authenticator
from hepdeck_server.facility.base_handler import MAX_BODY
from hepdeck_server.facility.database import Database
from hepdeck_server.facility.maintenance import remove_old_records
from hepdeck_server.facility.openapi import OpenApiHandler
from hepdeck_server.facility.routes import ROUTES
from hepdeck_server.facility.state import FacilityState, database_path
from hepdeck_server.facility.warming.keeper import keep_datasets_warm

if TYPE_CHECKING:
    from hepdeck_server.facility.auth.hub import Hub

_log = logging.getLogger(__name__)


async def serve() -> None:
    """Serve the app until SIGTERM or SIGINT."""
    settings = configuration.load().facility()
    hub = _hub()
    address = urlsplit(os.environ.get("JUPYTERHUB_SERVICE_URL", "") if hub else f"//{settings.listen}")
    path = os.environ.get("JUPYTERHUB_SERVICE_PREFIX", "") if hub else urlsplit(settings.url or "").path
    with closing(Database(database_path(settings))) as database:
        authenticator = Authenticator(database, settings.admin_groups, hub)
        agents = AgentLongPolls(settings.scan_seconds)
        facility = FacilityState(settings, database, authenticator, agents, f"{path.rstrip('/')}/")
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
            background_tasks = [
                group.create_task(run_own_agent(url, authenticator.own_token)),
                group.create_task(remove_old_records(database)),
                group.create_task(keep_datasets_warm(facility)),
            ]
            await ended.wait()
            server.stop()
            for task in background_tasks:
                task.cancel()


def _hub() -> "Hub | None":
    # Only a service has this variable. A user's own server has the Hub's others too.
    if "JUPYTERHUB_SERVICE_NAME" not in os.environ:
        return None
    try:
        from hepdeck_server.facility.auth.hub import Hub
    except ModuleNotFoundError:
        raise Error("To run as a service of JupyterHub, install hepdeck[hub].") from None
    return Hub()


def _application(facility: FacilityState, cookie_secret: str) -> Application:
    root = re.escape(facility.prefix.rstrip("/"))
    hub = facility.authenticator.hub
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
        default_handler_class=pages.NotFoundHandler,
        cookie_secret=cookie_secret,
        xsrf_cookie_kwargs={} if hub else cookies,
    )
