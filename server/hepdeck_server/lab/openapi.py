"""The extension's OpenAPI description. Running this module prints it, and the page's types are generated from that."""

from http import HTTPStatus

from hepdeck_model.explore.messages import CutQuestion, CutView
from hepdeck_server.api.openapi import Api, OpenApiDocument
from hepdeck_server.lab.base_handler import Handler, operation
from hepdeck_server.lab.messages import LiveMessage, Watch
from hepdeck_server.lab.routes import PREFIX, ROUTES

_UPGRADE = {"101": {"description": HTTPStatus.SWITCHING_PROTOCOLS.phrase}}

_API = Api(
    title="hepdeck in Jupyter",
    routes=ROUTES,
    token="token <Jupyter's token>",
    error_statuses="400 bad input, 403 not allowed, 404 no such cluster, 409 not possible now",
    extras={
        ("/live", "get"): {
            "summary": "Open the WebSocket. It takes Watch and sends LiveMessage, as JSON text.",
            "responses": _UPGRADE,
        },
        ("/clusters/{name}/dashboard/{page}", "get"): {
            "summary": "Get a page of Dask's own dashboard, such as `status`, or one of its files or WebSockets.",
            "responses": {
                **_UPGRADE,
                "200": {"description": "Whatever the dashboard answers"},
                "4XX": {"description": "403 not allowed, 404 no such cluster or page, 409 not possible now"},
            },
        },
    },
    extra_shapes=[
        (Watch, "validation"),
        (LiveMessage, "serialization"),
        (CutQuestion, "validation"),
        (CutView, "serialization"),
    ],
)


class OpenApiHandler(Handler):
    @operation()
    async def get(self) -> OpenApiDocument:
        return describe(self.base_url)


def describe(base_url: str = "/") -> OpenApiDocument:
    """Describe the routes of a Jupyter server at `base_url`."""
    return _API.describe(base_url.rstrip("/") + PREFIX)


if __name__ == "__main__":
    print(describe().model_dump_json(indent=2))
