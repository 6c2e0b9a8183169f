"""The routes of the register of datasets."""

import asyncio
from http import HTTPStatus

from hepdeck_model.facility import dataset_formats
from hepdeck_model.facility.datasets import (
    DatasetChange,
    DatasetFilePage,
    DatasetFileQuery,
    DatasetPage,
    DatasetQuery,
    DatasetSummary,
    ImportOutcome,
    ImportRequest,
    NameQuery,
    RegisteredDefinition,
)
from hepdeck_server.facility.base_handler import Handler, operation, parse_id
from hepdeck_server.facility.datasets import store, summaries


class DatasetsHandler(Handler):
    @operation("user")
    async def get(self, query: DatasetQuery) -> DatasetPage:
        """List a page of the datasets, each with what the caches hold of it."""
        return await self.database.read(summaries.page, self.caller, query)

    @operation("user", max_body=40_000_000)
    async def post(self, body: ImportRequest) -> ImportOutcome:
        """Register the datasets of a list of files, ROOT's JSON specification or a coffea fileset: all or none."""
        parsed = await asyncio.to_thread(dataset_formats.read, body)
        imported = await self.database.write(store.add, self.caller, body, parsed.datasets)
        return ImportOutcome(format=parsed.format, datasets=imported, remarks=parsed.remarks)


class DatasetHandler(Handler):
    @operation("user")
    async def get(self, dataset: str) -> DatasetSummary:
        """Describe a dataset."""
        return await self.database.read(summaries.summary, self.caller, parse_id(dataset, "dataset"))

    @operation("user", HTTPStatus.NO_CONTENT)
    async def patch(self, dataset: str, body: DatasetChange) -> None:
        """Change one of the caller's datasets. An admin may change any."""
        await self.database.write(store.change, self.caller, parse_id(dataset, "dataset"), body)

    @operation("user", HTTPStatus.NO_CONTENT)
    async def delete(self, dataset: str) -> None:
        """Take a dataset out of the register. No file and no cache is touched."""
        await self.database.write(store.delete, self.caller, parse_id(dataset, "dataset"))


class FilesHandler(Handler):
    @operation("user")
    async def get(self, dataset: str, query: DatasetFileQuery) -> DatasetFilePage:
        """Give a page of a dataset's files, each with the caches that hold it."""
        return await self.database.read(summaries.files, parse_id(dataset, "dataset"), query)


class DefinitionHandler(Handler):
    @operation("user")
    async def get(self, query: NameQuery) -> RegisteredDefinition:
        """Give all that a run needs of a dataset."""
        return await self.database.read(store.definition, query.name)


ROUTES = {
    "/api/datasets": DatasetsHandler,
    "/api/datasets/{dataset}": DatasetHandler,
    "/api/datasets/{dataset}/files": FilesHandler,
    "/api/definition": DefinitionHandler,
}
