"""The routes for health, sessions and the audit log. Docstrings and annotations become the OpenAPI description."""

from http import HTTPStatus
from importlib.metadata import version

from hepdeck_server.api.errors import ForbiddenError, UnauthenticatedError
from hepdeck_server.facility import audit, tokens
from hepdeck_server.facility.auth.authenticator import COOKIE, check_same_site
from hepdeck_server.facility.base_handler import Handler, operation
from hepdeck_server.facility.messages import AuditPage, AuditQuery, Health, Me, SignIn

_HEALTH = Health(version=version("hepdeck"))


class HealthHandler(Handler):
    @operation("anyone")
    async def get(self) -> Health:
        """Answer if the app runs and can read its database."""
        await self.database.read(tokens.holder, "")
        return _HEALTH


class MeHandler(Handler):
    @operation("anyone")
    async def get(self) -> Me:
        """Tell who the caller is."""
        hub = self.facility.authenticator.hub
        return Me(caller=self.optional_caller, hub=bool(hub), hub_url=hub.url if hub else None)


class SessionHandler(Handler):
    @operation("anyone", HTTPStatus.NO_CONTENT)
    async def post(self, body: SignIn) -> None:
        """Sign a browser in with a token, where there is no JupyterHub."""
        check_same_site(self)
        if self.facility.authenticator.hub:
            raise ForbiddenError("Sign in through JupyterHub.")
        holder = await self.facility.authenticator.holder(body.token)
        if not holder or holder.role not in ("user", "admin"):
            raise UnauthenticatedError("That is not a person's token here. `hepdeck facility token add` makes one.")
        self.set_signed_cookie(COOKIE, body.token, **self.settings["xsrf_cookie_kwargs"])

    @operation("anyone", HTTPStatus.NO_CONTENT)
    async def delete(self) -> None:
        """Sign out a browser that a token has signed in."""
        check_same_site(self)
        self.clear_cookie(COOKIE, path=self.facility.prefix)


class AuditHandler(Handler):
    @operation("admin")
    async def get(self, query: AuditQuery) -> AuditPage:
        """Give a page of the audit log."""
        return await self.database.read(audit.page, query)


ROUTES = {"/health": HealthHandler, "/api/me": MeHandler, "/api/session": SessionHandler, "/api/audit": AuditHandler}
