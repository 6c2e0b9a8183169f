"""What every HTTP verb has in common: who may call it, how its body is read, and how it answers."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, get_type_hints

import pydantic_core
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado.web import authenticated

from hepdeck_model.errors import Error, InputError, NoSuchClusterError
from hepdeck_model.shape import Shape, UserInput
from hepdeck_server.lab.messages import Refusal

AUTH_RESOURCE = "hepdeck"

type Verb = Callable[..., Awaitable[None]]


class Handler(APIHandler):
    auth_resource = AUTH_RESOURCE


@dataclass(frozen=True)
class Operation:
    """One verb of one route, as the OpenAPI description tells it."""

    summary: str
    status: HTTPStatus
    query: type[UserInput] | None
    body: type[UserInput] | None
    reply: type[Shape] | None


def operation(status: HTTPStatus = HTTPStatus.OK) -> Callable[[Callable[..., Awaitable[Shape | None]]], Verb]:
    """Make a verb of a method whose result, and whose `query` and `body` if it has them, are annotated with shapes."""

    def decorate(method: Callable[..., Awaitable[Shape | None]]) -> Verb:
        hints = get_type_hints(method)
        described = Operation(
            summary=inspect.getdoc(method) or "",
            status=status,
            query=hints.get("query"),
            body=hints.get("body"),
            reply=None if hints["return"] is type(None) else hints["return"],
        )

        @functools.wraps(method)
        async def answer(handler: Handler, **arguments: Any) -> None:
            try:
                if described.query:
                    # Only its own fields: Jupyter adds others, such as the token.
                    given = described.query.model_fields.keys() & handler.request.query_arguments.keys()
                    arguments["query"] = described.query.checked({key: handler.get_argument(key) for key in given})
                if described.body:
                    arguments["body"] = described.body.checked(_json_object(handler.request.body))
                reply = await method(handler, **arguments)
                handler.set_status(status)
            except Error as error:
                reply = Refusal(message=str(error))
                handler.set_status(status_of(error))
            handler.finish(reply.model_dump_json() if reply else None)

        verb: Verb = authenticated(authorized(answer))  # type: ignore[assignment]
        vars(verb)["operation"] = described
        return verb

    return decorate


def _json_object(body: bytes) -> dict[str, object]:
    try:
        values = pydantic_core.from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    if not isinstance(values, dict):
        raise InputError("The body must be a JSON object.")
    return values


def status_of(error: Error) -> HTTPStatus:
    if isinstance(error, InputError):
        return HTTPStatus.BAD_REQUEST
    if isinstance(error, NoSuchClusterError):
        return HTTPStatus.NOT_FOUND
    return HTTPStatus.CONFLICT
