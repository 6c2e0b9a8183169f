"""An agent's requests to the app."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping

from hepdeck_backends.facility_client.client import Facility
from hepdeck_model.errors import Error
from hepdeck_model.shape import Shape
from hepdeck_server.facility.agent_control.messages import LONG_POLL_SECONDS

_log = logging.getLogger(__name__)

_RETRY_SECONDS = 2


class AppConnection:
    def __init__(self, url: str) -> None:
        self._facility = Facility(url)
        self._last_error: str | None = None

    async def get[R: Shape](self, path: str, reply: type[R], query: Mapping[str, object] | None = None) -> R:
        return await self._facility.ask(
            "GET", f"/agent{path}", reply, query=query, timeout_seconds=4 * LONG_POLL_SECONDS
        )

    async def post[R: Shape](self, path: str, body: Shape, reply: type[R]) -> R:
        return await self._facility.ask(
            "POST", f"/agent{path}", reply, body=body, timeout_seconds=4 * LONG_POLL_SECONDS
        )

    async def repeat(self, action: Callable[[], Awaitable[None]]) -> None:
        """Run `action` again and again, and retry after errors: the app may be down for any length of time."""
        while True:
            try:
                await action()
            except Error as error:
                if str(error) != self._last_error:
                    _log.warning("%s", error)
                self._last_error = str(error)
                await asyncio.sleep(_RETRY_SECONDS)
