"""The routes for pasted lists, plots, warmings and caches.

A URL may hold a token, and Jupyter logs queries, so URLs travel in the bodies of POSTs.
"""

import asyncio
import base64
import uuid
from http import HTTPStatus
from pathlib import Path

from hepdeck_backends.client import clusters
from hepdeck_engine.plots.export import exported
from hepdeck_model.contents import FilePage
from hepdeck_model.errors import InputError
from hepdeck_model.histograms import Quantity
from hepdeck_server.lab.base_handler import Handler, operation
from hepdeck_server.lab.data import cache_access, eviction, pasted_list, samples
from hepdeck_server.lab.data.background_operations import BackgroundOperations
from hepdeck_server.lab.data.listings import RecentListings
from hepdeck_server.lab.data.messages import (
    BackgroundOperation,
    BackgroundRequest,
    CacheChoices,
    CacheSource,
    ColumnsRequest,
    Dataset,
    DatasetRequest,
    Evicted,
    EvictRequest,
    ExportedPlot,
    ExportQuery,
    FileColumns,
    ListingQuery,
    PinRequest,
    PlotRequest,
    Remarks,
    Usage,
    WarmPreview,
    WarmRequest,
)


class _DataHandler(Handler):
    def initialize(self) -> None:
        self.background: BackgroundOperations = self.settings.setdefault("hepdeck_background", BackgroundOperations())
        self.listings: RecentListings = self.settings.setdefault("hepdeck_listings", RecentListings())
        self.root = Path(self.settings["server_root_dir"]).expanduser()

    async def begin(self, request: PlotRequest | WarmRequest, work: Quantity | list[str]) -> BackgroundOperation:
        await clusters.status(request.cluster)
        listed = await asyncio.to_thread(pasted_list.read, request.text, self.root)
        background_request = BackgroundRequest(
            id=uuid.uuid4().hex,
            cluster=request.cluster,
            patterns=listed.patterns,
            tree=request.tree,
            work=work,
            datasets=listed.datasets,
            replicas=listed.replicas,
            remarks=listed.remarks,
        )
        return self.background.begin(background_request)


class DatasetHandler(_DataHandler):
    @operation()
    async def post(self, body: DatasetRequest) -> Dataset:
        """Tell the files that a pasted list means, and the trees and columns of one of them. Changes nothing."""
        return await asyncio.to_thread(cache_access.dataset, body, self.root)


class PlotsHandler(_DataHandler):
    @operation(HTTPStatus.CREATED)
    async def post(self, body: PlotRequest) -> BackgroundOperation:
        """Begin to fill a histogram on a cluster. Its expressions are C++, and run as the user."""
        if not body.stack:
            return await self.begin(body, body.quantity)
        await clusters.status(body.cluster)
        listed, remarks = await asyncio.to_thread(samples.read, body.stack, self.root)
        return self.background.begin(
            BackgroundRequest(
                id=uuid.uuid4().hex,
                cluster=body.cluster,
                patterns=[],
                tree=body.tree,
                work=body.quantity,
                samples=listed,
                remarks=remarks,
            )
        )


class PlotExportHandler(_DataHandler):
    @operation()
    async def get(self, errand: str, query: ExportQuery) -> ExportedPlot:
        """Give a finished plot as a picture, or its histograms as a ROOT file."""
        done = self.background.get(errand)
        plot = done.histogram or done.histogram_2d or done.stack
        if not (done.state == "done" and plot and done.titles):
            raise InputError("Only a finished plot can be exported.")
        content = await asyncio.to_thread(exported, plot, done.titles, query.format, log=query.log)
        return ExportedPlot(base64=base64.b64encode(content).decode())


class WarmingsHandler(_DataHandler):
    @operation(HTTPStatus.CREATED)
    async def post(self, body: WarmRequest) -> BackgroundOperation:
        """Begin to read some columns of some files into a cluster's cache."""
        return await self.begin(body, body.columns)


class WarmPreviewHandler(_DataHandler):
    @operation()
    async def post(self, body: WarmRequest) -> WarmPreview:
        """Tell how much a warming would read. Changes nothing."""
        return await asyncio.to_thread(cache_access.warm_preview, body, self.root)


class BackgroundOperationHandler(_DataHandler):
    @operation()
    async def get(self, errand: str) -> BackgroundOperation:
        """Give the state and progress of a plot or a warming."""
        return self.background.get(errand)

    @operation(HTTPStatus.NO_CONTENT)
    async def delete(self, errand: str) -> None:
        """Cancel a plot or a warming. One that has ended is left as it is."""
        self.background.cancel(errand)


class CachesHandler(_DataHandler):
    @operation()
    async def get(self) -> CacheChoices:
        """List the user's private cache, and those that the site has named."""
        return await asyncio.to_thread(cache_access.choices)


class UsageHandler(_DataHandler):
    @operation()
    async def get(self, query: CacheSource) -> Usage:
        """Tell how full each tier of a cache is, on each node."""
        return await asyncio.to_thread(cache_access.usage, query)


class FilesHandler(_DataHandler):
    @operation()
    async def post(self, body: ListingQuery) -> FilePage:
        """Give one page of a cache's files. Changes nothing."""
        return await self.listings.page(body)


class ColumnsHandler(_DataHandler):
    @operation()
    async def post(self, body: ColumnsRequest) -> FileColumns:
        """Tell which columns and entries of one file are cached. Changes nothing."""
        return await asyncio.to_thread(cache_access.columns, body, body.url, body.tree)


class PinHandler(_DataHandler):
    @operation()
    async def post(self, body: PinRequest) -> Remarks:
        """Spare files from automatic eviction, or stop sparing them."""
        return await asyncio.to_thread(cache_access.pin, body)


class EvictHandler(_DataHandler):
    @operation()
    async def post(self, body: EvictRequest) -> Evicted:
        """Preview an eviction, or carry out one that was previewed. Pinned files stay."""
        return await asyncio.to_thread(eviction.evict, body)


ROUTES = {
    "/dataset": DatasetHandler,
    "/plots": PlotsHandler,
    "/warmings": WarmingsHandler,
    "/warmings/preview": WarmPreviewHandler,
    "/errands/{errand}": BackgroundOperationHandler,
    "/errands/{errand}/export": PlotExportHandler,
    "/caches": CachesHandler,
    "/caches/usage": UsageHandler,
    "/caches/files": FilesHandler,
    "/caches/columns": ColumnsHandler,
    "/caches/pin": PinHandler,
    "/caches/evict": EvictHandler,
}
