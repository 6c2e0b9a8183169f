"""The HTTP verbs."""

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
from hepdeck_server.facility.datasets import presence, store
from hepdeck_server.facility.handler import Handler, id_in, operation


class DatasetsHandler(Handler):
    @operation("user")
    async def get(self, query: DatasetQuery) -> DatasetPage:
        """List a page of the datasets, each with what the caches hold of it."""
        return await self.database.read(presence.page, self.caller, query)

    @operation("user", max_body=40_000_000)
    async def post(self, body: ImportRequest) -> ImportOutcome:
        """Register the datasets of a list of files, ROOT's JSON specification or a coffea fileset: all or none."""
        reading = await asyncio.to_thread(dataset_formats.read, body)
        imported = await self.database.write(store.add, self.caller, body, reading.datasets)
        return ImportOutcome(format=reading.format, datasets=imported, remarks=reading.remarks)


class DatasetHandler(Handler):
    @operation("user")
    async def get(self, dataset: str) -> DatasetSummary:
        """Describe a dataset."""
        return await self.database.read(presence.summary, self.caller, id_in(dataset, "dataset"))

    @operation("user", HTTPStatus.NO_CONTENT)
    async def patch(self, dataset: str, body: DatasetChange) -> None:
        """Change a dataset of one's own; for an admin, any."""
        await self.database.write(store.change, self.caller, id_in(dataset, "dataset"), body)

    @operation("user", HTTPStatus.NO_CONTENT)
    async def delete(self, dataset: str) -> None:
        """Take a dataset out of the register. No file and no cache is touched."""
        await self.database.write(store.delete, self.caller, id_in(dataset, "dataset"))


class FilesHandler(Handler):
    @operation("user")
    async def get(self, dataset: str, query: DatasetFileQuery) -> DatasetFilePage:
        """Give a page of a dataset's files, each with the caches that hold it."""
        return await self.database.read(presence.files, id_in(dataset, "dataset"), query)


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
