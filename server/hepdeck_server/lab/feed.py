"""Polls the clusters on behalf of one page, and passes on only what is new."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from hepdeck_backends import clusters
from hepdeck_model.clusters import ClusterStatus
from hepdeck_model.errors import Error
from hepdeck_server.lab.messages import ActivityMessage, ClustersMessage, FailureMessage

CLUSTERS_SECONDS = 1.0
ACTIVITY_SECONDS = 0.5

type Send = Callable[[ClustersMessage | ActivityMessage | FailureMessage], Awaitable[None]]


class Feed:
    """Each loop waits until its last message is written, so a slow page makes no queue grow."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._listed: dict[str, ClusterStatus] = {}

    async def follow_clusters(self) -> None:
        """Send the list of clusters, and again whenever it changes, until cancelled."""
        sent = None
        while True:
            found = await self._list()
            if found != sent:
                await self._send(
                    ClustersMessage(clusters=found, time=time.time()) if isinstance(found, list) else found
                )
                sent = found
            await asyncio.sleep(CLUSTERS_SECONDS)

    async def follow_activity(self, name: str) -> None:
        """Send the history of whichever running cluster has this name, then what is new, until cancelled."""
        started: float | None = None
        cursor = 0
        failure = None
        while True:
            status = self._listed.get(name)
            if status and status.state == "running":
                # A cluster started again under the same name counts from zero.
                fresh = status.started != started
                try:
                    activity = await clusters.activity(name, 0 if fresh else cursor)
                except Error as error:
                    if str(error) != failure:
                        failure = str(error)
                        await self._send(FailureMessage(subject="activity", message=failure))
                else:
                    if fresh or failure or activity.cursor != cursor:
                        await self._send(ActivityMessage(cluster=name, fresh=fresh, activity=activity))
                    started, cursor, failure = status.started, activity.cursor, None
            await asyncio.sleep(ACTIVITY_SECONDS)

    async def _list(self) -> list[ClusterStatus] | FailureMessage:
        try:
            listed = await clusters.list_clusters()
        except (Error, OSError) as error:
            return FailureMessage(subject="clusters", message=str(error))
        self._listed = {status.name: status for status in listed}
        return listed
