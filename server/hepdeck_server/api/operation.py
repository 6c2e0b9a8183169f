"""What every HTTP verb has in common: how its query and body are read, and how it answers."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Self, get_type_hints

import pydantic_core
from tornado.web import RequestHandler

from hepdeck_model.errors import Error, InputError
from hepdeck_model.shape import Shape, UserInput
from hepdeck_server.api.refusals import Refusal, status_of

type Method = Callable[..., Awaitable[Shape | None]]
"""Its result, and its `query` and `body` if it has them, are annotated with shapes."""

type Verb = Callable[..., Awaitable[None]]


@dataclass(frozen=True)
class Operation:
    """One verb of one route. The verb keeps it in its attribute `operation`."""

    method: Method
    summary: str
    status: HTTPStatus
    query: type[UserInput] | None
    body: type[UserInput] | None
    reply: type[Shape] | None

    @classmethod
    def of(cls, method: Method, status: HTTPStatus) -> Self:
        hints = get_type_hints(method)
        reply = None if hints["return"] is type(None) else hints["return"]
        return cls(method, inspect.getdoc(method) or "", status, hints.get("query"), hints.get("body"), reply)

    async def answer(self, handler: RequestHandler, arguments: dict[str, Any]) -> None:
        try:
            if self.query:
                # Only its own fields: Jupyter adds others, such as the token.
                given = self.query.model_fields.keys() & handler.request.query_arguments.keys()
                arguments["query"] = self.query.checked({key: handler.get_argument(key) for key in given})
            if self.body:
                arguments["body"] = self.body.checked(_json_object(handler.request.body))
            reply = await self.method(handler, **arguments)
        except Error as error:
            refuse(handler, error)
        else:
            handler.set_status(self.status)
            handler.finish(reply.model_dump_json() if reply else None)


def refuse(handler: RequestHandler, error: Error) -> None:
    handler.set_status(status_of(error))
    handler.finish(Refusal(message=str(error)).model_dump_json())


def operations(routes: Mapping[str, type]) -> dict[tuple[str, str], Operation]:
    """By path and verb."""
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
