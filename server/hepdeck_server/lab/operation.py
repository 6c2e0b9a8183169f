"""Typed verbs for the user of a Jupyter server."""

import functools
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado.web import authenticated

from hepdeck_server.api.operation import Method, Operation, Verb

AUTH_RESOURCE = "hepdeck"


class Handler(APIHandler):
    auth_resource = AUTH_RESOURCE


def operation(status: HTTPStatus = HTTPStatus.OK) -> Callable[[Method], Verb]:
    def decorate(method: Method) -> Verb:
        described = Operation.of(method, status)

        @functools.wraps(method)
        async def answer(handler: Handler, **arguments: Any) -> None:
            await described.answer(handler, arguments)

        verb: Verb = authenticated(authorized(answer))  # type: ignore[assignment]
        vars(verb)["operation"] = described
        return verb

    return decorate
