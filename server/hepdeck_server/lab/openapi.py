"""The OpenAPI description of the routes. Run as a module, it prints it; the page's types are made from that."""

from http import HTTPStatus

from hepdeck_server.api.openapi import Api, Description
from hepdeck_server.lab.messages import LiveMessage, Watch
from hepdeck_server.lab.operation import Handler, operation
from hepdeck_server.lab.routes import PREFIX, ROUTES

_UPGRADE = {"101": {"description": HTTPStatus.SWITCHING_PROTOCOLS.phrase}}

_API = Api(
    title="hepdeck in Jupyter",
    routes=ROUTES,
    token="token <Jupyter's token>",
    refusals="400 bad input, 403 not allowed, 404 no such cluster, 409 not possible now",
    further={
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
    further_shapes=[(Watch, "validation"), (LiveMessage, "serialization")],
)


class OpenApiHandler(Handler):
    @operation()
    async def get(self) -> Description:
        return describe(self.base_url)


def describe(base_url: str = "/") -> Description:
    """The routes of a Jupyter server at `base_url`."""
    return _API.describe(base_url.rstrip("/") + PREFIX)


if __name__ == "__main__":
    print(describe().model_dump_json(indent=2))
