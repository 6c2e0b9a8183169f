"""The OpenAPI description of the routes. Run as a module, it prints it; the pages' types are made from that."""

import asyncio
import functools
from typing import Any

from hepdeck_server.api.openapi import Api, Description
from hepdeck_server.facility.handler import Guard, Handler, operation
from hepdeck_server.facility.routes import ROUTES


class OpenApiHandler(Handler):
    @operation("anyone")
    async def get(self) -> Description:
        return await asyncio.to_thread(describe, self.facility.prefix)


@functools.cache
def describe(prefix: str = "/") -> Description:
    further = {
        (path, verb): _terms(guard) | ({} if hasattr(method, "operation") else _as_text(method.__doc__))
        for path, handler in ROUTES.items()
        for verb, method in vars(handler).items()
        if (guard := getattr(method, "guard", None))
    }
    return Api(
        title="The hepdeck facility",
        routes=ROUTES,
        token="token <a JupyterHub token, or one from `hepdeck facility token add`>",
        refusals="400 bad input, 401 not signed in, 403 not allowed, 404 not found, 409 not now, 413 too large",
        further=further,
    ).describe(prefix.rstrip("/") or "/")


def _terms(guard: Guard) -> dict[str, Any]:
    terms: dict[str, Any] = {"x-right": guard.right, "x-max-body": guard.max_body}
    return terms | ({"security": []} if guard.right == "anyone" else {})


def _as_text(summary: str) -> dict[str, Any]:
    content = {"text/plain": {"schema": {"type": "string"}}}
    return {"summary": summary, "responses": {"200": {"description": "OK", "content": content}}}


if __name__ == "__main__":
    print(describe().model_dump_json(indent=2))
