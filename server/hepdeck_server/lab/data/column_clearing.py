"""The route that clears one stored column, by its name."""

import asyncio
import heapq

from jupyter_server.base.handlers import JupyterHandler
from pydantic import ConfigDict, Field

from hepdeck_backends.caches.cache import stored_column
from hepdeck_model.shape import UserInput
from hepdeck_server.lab.base_handler import Handler, operation
from hepdeck_server.lab.data import cache_access
from hepdeck_server.lab.data.eviction import PREVIEWED
from hepdeck_server.lab.data.messages import CacheSource, Evicted


class ClearColumnRequest(UserInput):
    model_config = ConfigDict(str_strip_whitespace=False)

    cluster: str | None = None
    """Use this cluster's reuse store, on all its nodes, and not this host's."""
    name: str = Field(min_length=1, max_length=100_000)
    """The whole name of a column or a filter, as the list of files gives it."""
    search: str = Field("", max_length=4096)
    """Only the files that the list shows for this search."""
    confirm: bool = False
    """Without it, nothing is removed."""


def clear_column(request: ClearColumnRequest) -> Evicted:
    remarks: list[str] = []
    with cache_access.open_cache(CacheSource(cluster=request.cluster, reuse=True), remarks) as store:
        files = stored_column(store, request.name, request.search, remove=request.confirm)
    return Evicted(
        files=len(files),
        bytes=sum(file.bytes_cached for file in files),
        largest=heapq.nlargest(PREVIEWED, files, key=lambda file: file.bytes_cached),
        digest="",
        remarks=remarks,
    )


class ClearColumnHandler(Handler):
    @operation()
    async def post(self, body: ClearColumnRequest) -> Evicted:
        """Tell what one stored column takes of each file, or clear it. Stored results stay."""
        return await asyncio.to_thread(clear_column, body)


ROUTES: dict[str, type[JupyterHandler]] = {"/caches/clear-column": ClearColumnHandler}
