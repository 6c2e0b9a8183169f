"""Relays a cluster's Dask dashboard to those whom Jupyter has authenticated. It can reach no other port."""

import asyncio
from contextlib import closing, suppress
from http import HTTPStatus
from urllib.parse import quote, urlencode

from jupyter_server.auth.decorator import authorized, ws_authenticated
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.simple_httpclient import SimpleAsyncHTTPClient
from tornado.websocket import WebSocketClientConnection, WebSocketClosedError, WebSocketHandler, websocket_connect

from hepdeck_backends.supervisor import dashboard
from hepdeck_model.errors import Error
from hepdeck_server.api.errors import status_of
from hepdeck_server.lab import dask_panes
from hepdeck_server.lab.base_handler import AUTH_RESOURCE

_TIMEOUT = 60
_RELAYED_HEADERS = ("Content-Type", "Location")


class DashboardHandler(WebSocketMixin, WebSocketHandler, JupyterHandler):
    """Relays pages and WebSockets. The browser's headers are not passed on, since they hold Jupyter's credentials."""

    auth_resource = AUTH_RESOURCE

    def initialize(self) -> None:
        self._protocols: list[str] = []
        self._upstream: WebSocketClientConnection | None = None

    @property
    def content_security_policy(self) -> str:
        # These pages share Jupyter's origin, so they may load nothing from elsewhere. Bokeh needs the rest.
        return f"{super().content_security_policy}; default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"

    @ws_authenticated
    @authorized
    async def get(self, name: str, page: str) -> None:
        if not page:
            self.redirect("status")
            return
        try:
            if page == dask_panes.INDEX:
                dashboard.check(name)
                self.finish(dask_panes.PANES)
                return
            self._access = await dashboard.access(name)
        except Error as error:
            self._send_text_error(status_of(error), str(error))
            return
        if self.request.headers.get("Upgrade", "").lower() == "websocket":
            await super().get(page=page)
        else:
            await self._relay_page(page)

    async def _relay_page(self, page: str) -> None:
        # Avoid the server's shared client, which a site may have set to go through a proxy.
        with closing(SimpleAsyncHTTPClient(force_instance=True)) as client:
            try:
                response = await client.fetch(self._request("http", page), raise_error=False)
            except (OSError, HTTPClientError) as error:
                self._send_text_error(HTTPStatus.BAD_GATEWAY, f"The dashboard does not answer: {error}")
                return
        self.set_status(response.code)
        for header in _RELAYED_HEADERS:
            if header in response.headers:
                self.set_header(header, response.headers[header])
        self.finish(response.body)

    def _request(self, scheme: str, page: str) -> HTTPRequest:
        query = urlencode({key: values for key, values in self.request.query_arguments.items() if key != "token"}, True)
        return HTTPRequest(
            f"{scheme}://{self._access.address}/{quote(page)}?{query}",
            headers={dashboard.SECRET_HEADER: self._access.secret},
            follow_redirects=False,
            request_timeout=_TIMEOUT,
        )

    def _send_text_error(self, status: HTTPStatus, message: str) -> None:
        self.set_status(status)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(message)

    def select_subprotocol(self, subprotocols: list[str]) -> str | None:
        """Choose the first subprotocol: Bokeh offers its name and then its session's token, and expects the name."""
        self._protocols = subprotocols
        return subprotocols[0] if subprotocols else None

    async def open(self, *args: str, **kwargs: str) -> None:
        super().open(*args, **kwargs)
        try:
            request = self._request("ws", kwargs["page"])
            self._upstream = await websocket_connect(request, subprotocols=self._protocols or None)
        except (OSError, HTTPClientError):
            self.close()
        else:
            self._relaying = asyncio.create_task(self._relay_messages(self._upstream))

    async def _relay_messages(self, upstream: WebSocketClientConnection) -> None:
        # Read to the end even when the browser has gone: an unread message would keep the connection from closing.
        while (message := await upstream.read_message()) is not None:
            try:
                await self.write_message(message, binary=isinstance(message, bytes))
            except WebSocketClosedError:
                upstream.close()
        self.close()

    async def on_message(self, message: str | bytes) -> None:
        if self._upstream:
            with suppress(WebSocketClosedError):
                await self._upstream.write_message(message, binary=isinstance(message, bytes))

    def on_close(self) -> None:
        if self._upstream:
            self._upstream.close()
