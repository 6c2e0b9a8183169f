"""Typed HTTP operations: validates a request's query and body, and writes the JSON response."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Self, get_type_hints

import pydantic_core
from tornado.web import RequestHandler

from hepdeck_model.errors import Error, InputError
from hepdeck_model.shape import Shape, UserInput
from hepdeck_server.api.errors import ErrorResponse, status_of

type TypedMethod = Callable[..., Awaitable[Shape | None]]
"""A handler's method whose result, and `query` and `body` if it has them, are annotated with shapes."""

type HandlerMethod = Callable[..., Awaitable[None]]


@dataclass(frozen=True)
class Operation:
    """One verb of one route, as in OpenAPI. It is stored in the attribute `operation` of the handler's method."""

    method: TypedMethod
    summary: str
    status: HTTPStatus
    query: type[UserInput] | None
    body: type[UserInput] | None
    reply: type[Shape] | None

    @classmethod
    def of(cls, method: TypedMethod, status: HTTPStatus) -> Self:
        hints = get_type_hints(method)
        reply = None if hints["return"] is type(None) else hints["return"]
        return cls(method, inspect.getdoc(method) or "", status, hints.get("query"), hints.get("body"), reply)

    async def respond(self, handler: RequestHandler, arguments: dict[str, Any]) -> None:
        try:
            if self.query:
                # Read only the query's declared fields: Jupyter adds others, such as the token.
                given = self.query.model_fields.keys() & handler.request.query_arguments.keys()
                arguments["query"] = self.query.checked({key: handler.get_argument(key) for key in given})
            if self.body:
                arguments["body"] = self.body.checked(_json_object(handler.request.body))
            reply = await self.method(handler, **arguments)
        except Error as error:
            send_error_response(handler, error)
        else:
            handler.set_status(self.status)
            handler.finish(reply.model_dump_json() if reply else None)


def send_error_response(handler: RequestHandler, error: Error) -> None:
    handler.set_status(status_of(error))
    handler.finish(ErrorResponse(message=str(error)).model_dump_json())


def operations(routes: Mapping[str, type]) -> dict[tuple[str, str], Operation]:
    """Return the typed operations of `routes`, by path and verb."""
    return {
        (path, verb): described
        for path, handler in routes.items()
        for verb, method in vars(handler).items()
        if (described := getattr(method, "operation", None))
    }


def _json_object(body: bytes) -> dict[str, object]:
    try:
        values = pydantic_core.from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    if not isinstance(values, dict):
        raise InputError("The body must be a JSON object.")
    return values
