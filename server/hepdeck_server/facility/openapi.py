"""The app's OpenAPI description. Running this module prints it, and the pages' types are generated from that."""

import asyncio
import functools
from typing import Any

from hepdeck_server.api.openapi import Api, OpenApiDocument
from hepdeck_server.facility.base_handler import Guard, Handler, operation
from hepdeck_server.facility.routes import ROUTES


class OpenApiHandler(Handler):
    @operation("anyone")
    async def get(self) -> OpenApiDocument:
        return await asyncio.to_thread(describe, self.facility.prefix)


@functools.cache
def describe(prefix: str = "/") -> OpenApiDocument:
    extras = {
        (path, verb): _access_fields(guard) | ({} if hasattr(method, "operation") else _text_response(method.__doc__))
        for path, handler in ROUTES.items()
        for verb, method in vars(handler).items()
        if (guard := getattr(method, "guard", None))
    }
    return Api(
        title="The hepdeck facility",
        routes=ROUTES,
        token="token <a JupyterHub token, or one from `hepdeck facility token add`>",
        error_statuses="400 bad input, 401 not signed in, 403 not allowed, 404 not found, 409 not now, 413 too large",
        extras=extras,
    ).describe(prefix.rstrip("/") or "/")


def _access_fields(guard: Guard) -> dict[str, Any]:
    fields: dict[str, Any] = {"x-right": guard.right, "x-max-body": guard.max_body}
    return fields | ({"security": []} if guard.right == "anyone" else {})


def _text_response(summary: str) -> dict[str, Any]:
    content = {"text/plain": {"schema": {"type": "string"}}}
    return {"summary": summary, "responses": {"200": {"description": "OK", "content": content}}}


if __name__ == "__main__":
    print(describe().model_dump_json(indent=2))
