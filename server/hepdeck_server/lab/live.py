"""A page's WebSocket. It carries the list of clusters, the runs that end, and the panel data of one cluster."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from jupyter_server.auth.decorator import authorized, ws_authenticated
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from pydantic import ValidationError
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from hepdeck_server.lab.base_handler import AUTH_RESOURCE
from hepdeck_server.lab.feed import Feed
from hepdeck_server.lab.messages import Watch

INVALID_PAYLOAD = 1007
INTERNAL_ERROR = 1011


class LiveHandler(WebSocketMixin, WebSocketHandler, JupyterHandler):
    """WebSocketMixin checks the origin, and sends the pings that keep proxies from closing the connection."""

    auth_resource = AUTH_RESOURCE

    def initialize(self) -> None:
        self._feed = Feed(self.write_message)
        self._list_tasks: list[asyncio.Task[None]] = []
        self._panel_task: asyncio.Task[None] | None = None

    @ws_authenticated
    @authorized
    async def get(self) -> None:
        await super().get()

    def get_compression_options(self) -> dict[str, Any]:
        return {"compression_level": 1}

    def open(self, *args: str, **kwargs: str) -> None:
        super().open(*args, **kwargs)
        self._list_tasks = [self._run(self._feed.follow_clusters()), self._run(self._feed.follow_ended_runs())]

    def on_message(self, message: str | bytes) -> None:
        try:
            watch = Watch.model_validate_json(message)
        except ValidationError:
            self.close(INVALID_PAYLOAD, 'Send {"type": "watch", "cluster": NAME}.')
            return
        if self._panel_task:
            self._panel_task.cancel()
        self._panel_task = (
            self._run(self._feed.follow_panel_data(watch.cluster, watch.query)) if watch.cluster else None
        )

    def on_close(self) -> None:
        for task in (*self._list_tasks, self._panel_task):
            if task:
                task.cancel()

    def _run(self, loop: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(loop)
        task.add_done_callback(self._on_task_done)
        return task

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        if task.cancelled() or isinstance(task.exception(), WebSocketClosedError):
            return
        # Closing makes the page report the failure and reconnect. Otherwise it would show stale figures as live.
        self.log.error("hepdeck's live feed failed", exc_info=task.exception())
        self.close(INTERNAL_ERROR)
