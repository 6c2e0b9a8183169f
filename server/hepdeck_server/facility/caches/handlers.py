# ruff: noqa: ARG002
"""The HTTP verbs."""

from http import HTTPStatus

from hepdeck_model.errors import Error
from hepdeck_server.facility.caches.messages import (
    ColumnsQuery,
    FileSearch,
    History,
    HistoryQuery,
    IndexPage,
    MappedFile,
    Overview,
    Popularity,
    PopularityQuery,
    UserUses,
)
from hepdeck_server.facility.handler import Handler, operation


class CachesHandler(Handler):
    @operation("user")
    async def get(self) -> Overview:
        """Tell how full each cache is, and whether it can be reached."""
        raise Error("This route is not built yet.")


class HistoryHandler(Handler):
    @operation("user")
    async def get(self, cache: str, query: HistoryQuery) -> History:
        """Give a cache's use and traffic over time."""
        raise Error("This route is not built yet.")


class TierHandler(Handler):
    @operation("admin", HTTPStatus.NO_CONTENT)
    async def delete(self, tier: str) -> None:
        """Forget a tier whose agent is gone for good. Its files are not touched."""
        raise Error("This route is not built yet.")


class FilesHandler(Handler):
    @operation("admin")
    async def get(self, query: FileSearch) -> IndexPage:
        """Give one page of the cached files."""
        raise Error("This route is not built yet.")


class ColumnsHandler(Handler):
    @operation("admin")
    async def get(self, query: ColumnsQuery) -> MappedFile:
        """Tell which columns and entries of one file are cached."""
        raise Error("This route is not built yet.")


class PopularityHandler(Handler):
    @operation("admin")
    async def get(self, query: PopularityQuery) -> Popularity:
        """List the files that runs have read, and who ran them."""
        raise Error("This route is not built yet.")


class UsersHandler(Handler):
    @operation("admin")
    async def get(self) -> UserUses:
        """Tell how many files each user has read."""
        raise Error("This route is not built yet.")


ROUTES = {
    "/api/caches": CachesHandler,
    "/api/caches/{cache}/history": HistoryHandler,
    "/api/tiers/{tier}": TierHandler,
    "/api/files": FilesHandler,
    "/api/files/columns": ColumnsHandler,
    "/api/popularity": PopularityHandler,
    "/api/users": UsersHandler,
}
