"""The base of the extension's handlers. Each typed verb requires Jupyter's authentication and authorization."""

import functools
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado.web import authenticated

from hepdeck_server.api.operation import HandlerMethod, Operation, TypedMethod

AUTH_RESOURCE = "hepdeck"


class Handler(APIHandler):
    auth_resource = AUTH_RESOURCE


def operation(status: HTTPStatus = HTTPStatus.OK) -> Callable[[TypedMethod], HandlerMethod]:
    def decorate(method: TypedMethod) -> HandlerMethod:
        described = Operation.of(method, status)

        @functools.wraps(method)
        async def respond(handler: Handler, **arguments: Any) -> None:
            await described.respond(handler, arguments)

        verb: HandlerMethod = authenticated(authorized(respond))  # type: ignore[assignment]
        vars(verb)["operation"] = described
        return verb

    return decorate
