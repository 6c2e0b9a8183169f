"""The routes for the caches' state, history, files and users."""

import asyncio
from http import HTTPStatus

from hepdeck_backends.state.named_caches import shared_names
from hepdeck_model.facility.origins import AllowedOrigin, objection
from hepdeck_server.api.errors import ForbiddenError, NotFoundError
from hepdeck_server.facility.agent_control.messages import MappedFile
from hepdeck_server.facility.base_handler import Handler, operation, parse_id
from hepdeck_server.facility.caches import forecast, history, index, tiers, uses
from hepdeck_server.facility.caches.messages import (
    CacheState,
    ColumnsQuery,
    FileSearch,
    Forecast,
    ForecastQuery,
    History,
    HistoryQuery,
    IndexPage,
    Overview,
    Popularity,
    PopularityQuery,
    UserUses,
)


class CachesHandler(Handler):
    @operation("user")
    async def get(self) -> Overview:
        """Tell how full each cache is, and whether it can be reached."""
        states = await self.database.read(tiers.states, self.facility)
        names = sorted({*await asyncio.to_thread(shared_names), *(each.cache for each in states)})
        caches = [CacheState(name=name, tiers=[each for each in states if each.cache == name]) for name in names]
        return Overview(caches=caches, origins=list(self.facility.settings.origins))


class HistoryHandler(Handler):
    @operation("user")
    async def get(self, cache: str, query: HistoryQuery) -> History:
        """Give a cache's use and traffic over time."""
        return await self.database.read(history.for_cache, cache, query, self.facility.settings.scan_seconds)


class ForecastHandler(Handler):
    @operation("admin")
    async def get(self, cache: str, query: ForecastQuery) -> Forecast:
        """Replay the recorded reads, to tell what other capacities and pins of datasets would have saved."""
        return await self.database.read(forecast.for_cache, self.facility, cache, query)


class TierHandler(Handler):
    @operation("admin", HTTPStatus.NO_CONTENT)
    async def delete(self, tier: str) -> None:
        """Forget a tier whose agent is gone for good. Its files are not touched."""
        wanted = parse_id(tier, "tier")
        if not (found := [each for each in await self.database.read(tiers.states, self.facility) if each.id == wanted]):
            raise NotFoundError("There is no such tier.")
        await self.database.write(tiers.forget, self.caller.name, found[0])


class FilesHandler(Handler):
    @operation("admin")
    async def get(self, query: FileSearch) -> IndexPage:
        """Give one page of the cached files."""
        return await self.database.read(index.page, query)


class ColumnsHandler(Handler):
    @operation("admin")
    async def get(self, query: ColumnsQuery) -> MappedFile:
        """Tell which columns and entries of one file are cached."""
        file = await self.database.read(index.file_row, query.file)
        if why := objection(map(AllowedOrigin.of, self.facility.settings.origins), file["url"]):
            raise ForbiddenError(f"The map needs the file's layout, which may not be read: {why}.")
        return await self.facility.agents.request_column_map(file["node"] or "", file["tier"], file["url"], query.tree)


class PopularityHandler(Handler):
    @operation("admin")
    async def get(self, query: PopularityQuery) -> Popularity:
        """List the files that runs have read, and who ran them."""
        return await self.database.read(uses.popularity, query)


class UsersHandler(Handler):
    @operation("admin")
    async def get(self) -> UserUses:
        """Tell how many files each user has read."""
        return await self.database.read(uses.by_user)


ROUTES = {
    "/api/caches": CachesHandler,
    "/api/caches/{cache}/history": HistoryHandler,
    "/api/caches/{cache}/forecast": ForecastHandler,
    "/api/tiers/{tier}": TierHandler,
    "/api/files": FilesHandler,
    "/api/files/columns": ColumnsHandler,
    "/api/popularity": PopularityHandler,
    "/api/users": UsersHandler,
}
