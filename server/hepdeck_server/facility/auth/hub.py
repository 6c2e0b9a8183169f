"""Signing in through JupyterHub. Imported only when the app runs as one of its services."""

from jupyterhub.services.auth import HubOAuth, HubOAuthCallbackHandler, HubOAuthenticated
from tornado.web import RequestHandler, authenticated

from hepdeck_server.api.errors import ForbiddenError
from hepdeck_server.facility.messages import Caller

ADMIN_SCOPE = "custom:hepdeck:admin"


class _LoginHandler(HubOAuthenticated, RequestHandler):  # type: ignore[misc]
    @authenticated
    def get(self) -> None:
        self.redirect("./")


class Hub:
    def __init__(self) -> None:
        self.routes = {"login": _LoginHandler, "oauth_callback": HubOAuthCallbackHandler}
        # HubOAuth also gives every handler the Hub's XSRF tokens, which are bound to the session.
        self._auth = HubOAuth.instance(allow_token_in_url=False, cache_max_age=60)
        self.url: str = self._auth.hub_host + self._auth.hub_prefix

    async def identify(self, handler: RequestHandler) -> Caller | None:
        """Identify the caller by the token in the header, or else by the cookie."""
        if not (model := await self._auth.get_user(handler, sync=False)):
            return None
        if not self._auth.check_scopes(self._auth.access_scopes, model):
            raise ForbiddenError(
                f"JupyterHub does not let this token of {model['name']} use the facility. "
                f"It needs the scope {max(self._auth.access_scopes, key=len, default='access:services')}."
            )
        # A service may have the name of a user, and no user's name holds a slash.
        name = model["name"] if model.get("kind", "user") == "user" else f"service/{model['name']}"
        role = "admin" if ADMIN_SCOPE in model["scopes"] else "user"
        return Caller.model_validate({"name": name, "role": role, "groups": model.get("groups", [])})
