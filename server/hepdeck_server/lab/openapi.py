"""The OpenAPI description of the routes. Run as a module, it prints it; the page's types are made from that."""

from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from hepdeck_model.shape import Shape
from hepdeck_server.lab.live import LiveHandler
from hepdeck_server.lab.messages import LiveMessage, Refusal, Watch
from hepdeck_server.lab.operation import Handler, Operation, operation
from hepdeck_server.lab.routes import PARAMETER, PREFIX, ROUTES

_REFERENCE = "#/components/schemas/{model}"

_WEBSOCKET = {
    "summary": "Open the WebSocket. It takes Watch and sends LiveMessage, as JSON text.",
    "responses": {"101": {"description": HTTPStatus.SWITCHING_PROTOCOLS.phrase}},
}


class Description(Shape):
    """An OpenAPI document."""

    model_config = ConfigDict(extra="allow")


class OpenApiHandler(Handler):
    @operation()
    async def get(self) -> Description:
        return describe(self.base_url)


def describe(base_url: str = "/") -> Description:
    """The routes of a Jupyter server at `base_url`."""
    shapes: list[tuple[type[BaseModel], JsonSchemaMode]] = [
        (Watch, "validation"),
        (LiveMessage, "serialization"),
        (Refusal, "serialization"),
    ]
    paths: dict[str, dict[str, Any]] = {}
    for path, handler in ROUTES.items():
        item = paths[path] = {"get": _WEBSOCKET} if handler is LiveHandler else {}
        for verb, method in vars(handler).items():
            if described := getattr(method, "operation", None):
                item[verb] = _operation(described, PARAMETER.findall(path))
                shapes += [(described.body, "validation")] if described.body else []
                shapes += [(described.reply, "serialization")] if described.reply else []
    _, schemas = models_json_schema(shapes, ref_template=_REFERENCE)
    token = {"type": "apiKey", "in": "header", "name": "Authorization", "description": "token <Jupyter's token>"}
    return Description.model_validate(
        {
            "openapi": "3.1.0",
            "info": {"title": "hepdeck in Jupyter", "version": version("hepdeck")},
            "servers": [{"url": base_url.rstrip("/") + PREFIX}],
            "security": [{"token": []}],
            "paths": paths,
            "components": {"schemas": schemas["$defs"], "securitySchemes": {"token": token}},
        }
    )


def _operation(described: Operation, parameters: list[str]) -> dict[str, Any]:
    return {
        "summary": described.summary,
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in parameters
        ],
        **({"requestBody": {"required": True, **_content(described.body)}} if described.body else {}),
        "responses": {
            str(described.status.value): {"description": described.status.phrase, **_content(described.reply)},
            "4XX": {
                "description": "400 bad input, 403 not allowed, 404 no such cluster, 409 not possible now",
                **_content(Refusal),
            },
        },
    }


def _content(shape: type[Shape] | None) -> dict[str, Any]:
    if shape is None:
        return {}
    return {"content": {"application/json": {"schema": {"$ref": _REFERENCE.format(model=shape.__name__)}}}}


if __name__ == "__main__":
    print(describe().model_dump_json(indent=2))
