"""The WebSocket. One per page carries the list of clusters, the runs that end, and pictures of one cluster."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from jupyter_server.auth.decorator import authorized, ws_authenticated
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from pydantic import ValidationError
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from hepdeck_server.lab.feed import Feed
from hepdeck_server.lab.messages import Watch
from hepdeck_server.lab.operation import AUTH_RESOURCE

INVALID_PAYLOAD = 1007
INTERNAL_ERROR = 1011


class LiveHandler(WebSocketMixin, WebSocketHandler, JupyterHandler):
    """WebSocketMixin checks the origin, and sends the pings that keep proxies from closing the connection."""

    auth_resource = AUTH_RESOURCE

    def initialize(self) -> None:
        self._feed = Feed(self.write_message)
        self._listing: list[asyncio.Task[None]] = []
        self._watching: asyncio.Task[None] | None = None

    @ws_authenticated
    @authorized
    async def get(self) -> None:
        await super().get()

    def get_compression_options(self) -> dict[str, Any]:
        return {"compression_level": 1}

    def open(self, *args: str, **kwargs: str) -> None:
        super().open(*args, **kwargs)
        self._listing = [self._run(self._feed.follow_clusters()), self._run(self._feed.follow_ended_runs())]

    def on_message(self, message: str | bytes) -> None:
        try:
            watch = Watch.model_validate_json(message)
        except ValidationError:
            self.close(INVALID_PAYLOAD, 'Send {"type": "watch", "cluster": NAME}.')
            return
        if self._watching:
            self._watching.cancel()
        self._watching = self._run(self._feed.follow_picture(watch.cluster, watch.query)) if watch.cluster else None

    def on_close(self) -> None:
        for task in (*self._listing, self._watching):
            if task:
                task.cancel()

    def _run(self, loop: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(loop)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        if task.cancelled() or isinstance(task.exception(), WebSocketClosedError):
            return
        # Closing makes the page say so and reconnect. Left open, it would show stale figures as live.
        self.log.error("hepdeck's live feed failed", exc_info=task.exception())
        self.close(INTERNAL_ERROR)
