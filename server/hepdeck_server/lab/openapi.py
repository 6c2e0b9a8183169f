"""The OpenAPI description of the routes. Run as a module, it prints it; the page's types are made from that."""

from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from hepdeck_model.shape import Shape
from hepdeck_server.lab.dashboard import DashboardHandler
from hepdeck_server.lab.live import LiveHandler
from hepdeck_server.lab.messages import LiveMessage, Refusal, Watch
from hepdeck_server.lab.operation import Handler, Operation, operation
from hepdeck_server.lab.routes import PARAMETER, PREFIX, ROUTES

# A shape that is both taken and given has a schema for each.
type References = dict[tuple[Any, JsonSchemaMode], dict[str, Any]]

_REFERENCE = "#/components/schemas/{model}"

_UPGRADE = {"101": {"description": HTTPStatus.SWITCHING_PROTOCOLS.phrase}}

# The routes that do not answer with JSON.
_OTHER_GETS: dict[type, dict[str, Any]] = {
    LiveHandler: {
        "summary": "Open the WebSocket. It takes Watch and sends LiveMessage, as JSON text.",
        "responses": _UPGRADE,
    },
    DashboardHandler: {
        "summary": "Get a page of Dask's own dashboard, such as `status`, or one of its files or WebSockets.",
        "responses": {
            **_UPGRADE,
            "200": {"description": "Whatever the dashboard answers"},
            "4XX": {"description": "403 not allowed, 404 no such cluster or page, 409 not possible now"},
        },
    },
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
    operations = {
        (path, verb): described
        for path, handler in ROUTES.items()
        for verb, method in vars(handler).items()
        if (described := getattr(method, "operation", None))
    }
    shapes += [(each.body, "validation") for each in operations.values() if each.body]
    shapes += [(each.reply, "serialization") for each in operations.values() if each.reply]
    references, schemas = models_json_schema(shapes, ref_template=_REFERENCE)
    paths: dict[str, dict[str, Any]] = {path: {} for path in ROUTES}
    for path, handler in ROUTES.items():
        if handler in _OTHER_GETS:
            paths[path]["get"] = {**_OTHER_GETS[handler], "parameters": _parameters(path)}
    for (path, verb), each in operations.items():
        paths[path][verb] = _operation(each, path, references)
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


def _operation(described: Operation, path: str, references: References) -> dict[str, Any]:
    body = _content(described.body, "validation", references)
    reply = _content(described.reply, "serialization", references)
    return {
        "summary": described.summary,
        "parameters": _parameters(path, described.query),
        **({"requestBody": {"required": True, **body}} if body else {}),
        "responses": {
            str(described.status.value): {"description": described.status.phrase, **reply},
            "4XX": {
                "description": "400 bad input, 403 not allowed, 404 no such cluster, 409 not possible now",
                **_content(Refusal, "serialization", references),
            },
        },
    }


def _parameters(path: str, query: type[Shape] | None = None) -> list[dict[str, Any]]:
    fields = query.model_json_schema()["properties"] if query else {}
    return [
        *(
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in PARAMETER.findall(path)
        ),
        *({"name": name, "in": "query", "schema": schema} for name, schema in fields.items()),
    ]


def _content(shape: type[Shape] | None, mode: JsonSchemaMode, references: References) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": references[shape, mode]}}} if shape else {}


if __name__ == "__main__":
    print(describe().model_dump_json(indent=2))
