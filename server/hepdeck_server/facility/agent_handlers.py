"""The routes that agents call. Each agent reaches only the tiers that it has reported."""

import asyncio
import time
from http import HTTPStatus

from hepdeck_model import configuration
from hepdeck_server.api.errors import ForbiddenError
from hepdeck_server.facility.agent_control.messages import (
    ColumnMapReply,
    ColumnMapRequest,
    ColumnMapRequests,
    FileChanges,
    KeyPage,
    KeyQuery,
    OutcomeReceipt,
    StepBatch,
    StepOutcomes,
    TierReceipt,
    TierReport,
    WorkOffer,
)
from hepdeck_server.facility.base_handler import Handler, operation
from hepdeck_server.facility.caches import index, tiers
from hepdeck_server.facility.jobs import lifecycle, pins

_MAX_AGENT_BODY = 20_000_000
_IN_TRANSIT_SECONDS = 2


class _AgentHandler(Handler):
    is_disconnected = False

    def on_connection_close(self) -> None:
        self.is_disconnected = True
        super().on_connection_close()

    async def tier_id(self, tier: str) -> int:
        return await self.database.read(tiers.agent_tier_id, self.caller.name, tier)


class TiersHandler(_AgentHandler):
    @operation("agent")
    async def post(self, body: TierReport) -> TierReceipt:
        """Report the state of a tier."""
        is_named = body.cache in (await asyncio.to_thread(configuration.load)).caches
        if not is_named or (body.cache in self.facility.settings.agent_caches) != bool(self.caller.name):
            raise ForbiddenError(f"{body.cache!r} is not among the caches in agent_caches of the app's configuration.")
        receipt = await self.database.write(tiers.record_report, self.caller.name, body)
        if await self.database.read(lifecycle.job_waiting_for, receipt.id):
            self.facility.agents.wake(self.caller.name)  # the tier may have come back
        return receipt


class FilesHandler(_AgentHandler):
    @operation("agent")
    async def get(self, tier: str, query: KeyQuery) -> KeyPage:
        """Give a page of the keys of the files that the app knows in a tier."""
        return await self.database.read(index.keys, await self.tier_id(tier), query.offset)

    @operation("agent", HTTPStatus.NO_CONTENT, _MAX_AGENT_BODY)
    async def post(self, tier: str, body: FileChanges) -> None:
        """Report files that are new, changed or gone."""
        arrived, tier_id = time.time(), await self.tier_id(tier)
        await self.database.write(index.change, tier_id, body)
        if body.scan_seconds is not None:
            await self.database.write(pins.reconcile, tier_id, arrived - body.scan_seconds - _IN_TRANSIT_SECONDS)


class WorkHandler(_AgentHandler):
    @operation("agent")
    async def get(self, tier: str) -> WorkOffer:
        """Wait some seconds for work on a tier. Steps are offered until their outcomes are reported."""
        tier_id = await self.tier_id(tier)

        async def check() -> StepBatch | None:
            if self.is_disconnected or not await self.database.read(lifecycle.job_waiting_for, tier_id):
                return None
            return await self.database.write(lifecycle.hand_out, tier_id)

        return WorkOffer(work=await self.facility.agents.long_poll(self.caller.name, check))

    @operation("agent", max_body=_MAX_AGENT_BODY)
    async def post(self, tier: str, body: StepOutcomes) -> OutcomeReceipt:
        """Report how steps ended. With no outcomes, only ask whether their job is still running."""
        is_running = await self.database.write(lifecycle.record_outcomes, await self.tier_id(tier), body)
        return OutcomeReceipt(is_running=is_running)


class ColumnMapRequestsHandler(_AgentHandler):
    @operation("agent")
    async def get(self) -> ColumnMapRequests:
        """Wait some seconds for requests for column maps."""

        async def check() -> list[ColumnMapRequest]:
            return [] if self.is_disconnected else self.facility.agents.take_requests(self.caller.name)

        return ColumnMapRequests(questions=await self.facility.agents.long_poll(self.caller.name, check))

    @operation("agent", HTTPStatus.NO_CONTENT, _MAX_AGENT_BODY)
    async def post(self, body: ColumnMapReply) -> None:
        """Reply to a request for a column map."""
        self.facility.agents.receive_reply(self.caller.name, body)


ROUTES = {
    "/api/agent/tiers": TiersHandler,
    "/api/agent/tiers/{tier}/files": FilesHandler,
    "/api/agent/tiers/{tier}/work": WorkHandler,
    "/api/agent/questions": ColumnMapRequestsHandler,
}
