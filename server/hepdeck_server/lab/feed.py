"""Polls the clusters on behalf of one page, and passes on only what has changed."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from hepdeck_backends.client import clusters
from hepdeck_backends.state import run_store
from hepdeck_model.clusters import ClusterStatus
from hepdeck_model.errors import Error
from hepdeck_model.panels import PanelQuery, RunSummary
from hepdeck_model.shape import Shape
from hepdeck_server.lab.messages import ClustersMessage, EndedMessage, FailureMessage, PanelDataMessage

_LIST_SECONDS = 1.0
_PANEL_DATA_SECONDS = 0.5
# Bytes per second, before compression. A message that is larger than usual delays the next one.
_PANEL_DATA_RATE = 130_000
_LIST_RATE = 50_000
_LONGEST_PAUSE = 5
_ENDED_RUNS = 5


class Feed:
    """One page's polling loops. Each runs until cancelled, and awaits every write, so that no queue can grow."""

    def __init__(self, write: Callable[[str], Awaitable[None]]) -> None:
        self._write = write
        self._listed: dict[str, ClusterStatus] = {}

    async def follow_clusters(self) -> None:
        sent = None
        while True:
            size = 0
            if (found := await self._list()) != sent:
                message = ClustersMessage(clusters=found, time=time.time()) if isinstance(found, list) else found
                size, sent = await self._send(message), found
            await asyncio.sleep(min(max(_LIST_SECONDS, size / _LIST_RATE), _LONGEST_PAUSE))

    async def follow_ended_runs(self) -> None:
        sent: list[Path] | None = None
        while True:
            if (paths := (await asyncio.to_thread(run_store.paths))[:_ENDED_RUNS]) != sent:
                runs = await asyncio.to_thread(list, map(RunSummary.of, run_store.read(paths)))
                await self._send(EndedMessage(runs=runs))
                sent = paths
            await asyncio.sleep(_LIST_SECONDS)

    async def follow_panel_data(self, name: str, query: PanelQuery) -> None:
        """Send the panel data of whichever running cluster has this name, whenever it changes."""
        sent = None
        while True:
            size = 0
            status = self._listed.get(name)
            if status and status.state == "running" and (found := await _panel_data(name, query)) != sent:
                size, sent = await self._send(found), found
            await asyncio.sleep(max(_PANEL_DATA_SECONDS, size / _PANEL_DATA_RATE))

    async def _send(self, message: Shape) -> int:
        text = message.model_dump_json()
        await self._write(text)
        return len(text)

    async def _list(self) -> list[ClusterStatus] | FailureMessage:
        try:
            listed = await clusters.list_clusters()
        except (Error, OSError) as error:
            return FailureMessage(subject="clusters", message=str(error))
        self._listed = {status.name: status for status in listed}
        return listed


async def _panel_data(name: str, query: PanelQuery) -> PanelDataMessage | FailureMessage:
    try:
        return PanelDataMessage(cluster=name, picture=await clusters.panel_data(name, query))
    except Error as error:
        return FailureMessage(subject="picture", message=str(error))
