"""The facility's datasets, for the dataset view. The page has no token for the facility, so this server asks."""

import asyncio

from hepdeck_backends.facility_client import client, register
from hepdeck_model.facility.datasets import DatasetPage, DatasetQuery, NameQuery, RegisteredDefinition
from hepdeck_model.shape import Shape
from hepdeck_server.lab.base_handler import Handler, operation


class Register(Shape):
    page: DatasetPage | None
    """None where no facility is configured."""


class RegisterHandler(Handler):
    @operation()
    async def get(self, query: DatasetQuery) -> Register:
        """List a page of the facility's datasets, each with what the caches hold of it."""
        return Register(page=await register.page(query) if await asyncio.to_thread(client.configured) else None)


class DefinitionHandler(Handler):
    @operation()
    async def get(self, query: NameQuery) -> RegisteredDefinition:
        """Give the files and trees of one of the facility's datasets."""
        return await register.definition(query.name)


ROUTES = {"/register": RegisterHandler, "/register/definition": DefinitionHandler}
