"""Identifies the caller of a request, by its token or its cookie."""

import re
import secrets
from typing import TYPE_CHECKING

from tornado.web import HTTPError, RequestHandler

from hepdeck_server.api.errors import ForbiddenError
from hepdeck_server.facility import tokens
from hepdeck_server.facility.database import Database
from hepdeck_server.facility.messages import Caller

if TYPE_CHECKING:
    from hepdeck_server.facility.auth.hub import Hub

COOKIE = "hepdeck-facility"
OWN_AGENT = Caller(name="", role="agent")


class Authenticator:
    def __init__(self, database: Database, admin_groups: tuple[str, ...], hub: "Hub | None") -> None:
        self.hub = hub
        self.own_token = tokens.generate()
        """The token of the app's own agent."""
        self._database = database
        self._admin_groups = set(admin_groups)

    async def identify(self, handler: RequestHandler) -> Caller | None:
        header = re.fullmatch(r"(?i)(?:token|bearer) +([!-~]+)", handler.request.headers.get("Authorization", ""))
        if not header and "Authorization" in handler.request.headers:
            return None
        if not header and handler.request.method not in ("GET", "HEAD") and handler.request.cookies:
            check_same_site(handler)
        if header and header[1].startswith(tokens.PREFIX):
            caller = await self.holder(header[1])
        elif self.hub:
            if header:
                # Otherwise the Hub would let the cookie stand in for a bad token.
                handler.request.cookies.clear()
            caller = await self.hub.identify(handler)
        else:
            cookie = None if header else handler.get_signed_cookie(COOKIE)
            caller = await self.holder(cookie.decode()) if cookie else None
        if caller and caller.role == "user" and self._admin_groups.intersection(caller.groups):
            return caller.model_copy(update={"role": "admin"})
        return caller

    async def holder(self, token: str) -> Caller | None:
        if secrets.compare_digest(token.encode(), self.own_token.encode()):
            return OWN_AGENT
        return await self._database.read(tokens.holder, token)


def check_same_site(handler: RequestHandler) -> None:
    """Require the XSRF token in a header, which neither a form nor another site's script can send."""
    forbidden = ForbiddenError("The request does not show that it comes from the app's own page. Reload the page.")
    if "X-XSRFToken" not in handler.request.headers:
        raise forbidden
    try:
        handler.check_xsrf_cookie()
    except HTTPError:
        raise forbidden from None
