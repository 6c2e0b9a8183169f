"""The verbs that agents call. Each agent reaches only the tiers that it has reported."""

import asyncio
from http import HTTPStatus

from hepdeck_model import configuration
from hepdeck_server.api.refusals import ForbiddenError
from hepdeck_server.facility.agents.messages import (
    Answer,
    Changes,
    KeyQuery,
    Keys,
    Offer,
    Outcomes,
    Question,
    Questions,
    Standing,
    TierReceipt,
    TierReport,
    Work,
)
from hepdeck_server.facility.caches import index, tiers
from hepdeck_server.facility.handler import Handler, operation
from hepdeck_server.facility.jobs import progress

_LARGE = 20_000_000


class _AgentHandler(Handler):
    is_gone = False

    def on_connection_close(self) -> None:
        self.is_gone = True
        super().on_connection_close()

    async def own(self, tier: str) -> int:
        return await self.database.read(tiers.of_agent, self.caller.name, tier)


class TiersHandler(_AgentHandler):
    @operation("agent")
    async def post(self, body: TierReport) -> TierReceipt:
        """Report the state of a tier."""
        is_named = body.cache in (await asyncio.to_thread(configuration.load)).caches
        if not is_named or (body.cache in self.facility.settings.agent_caches) != bool(self.caller.name):
            raise ForbiddenError(f"{body.cache!r} is not among the caches in agent_caches of the app's configuration.")
        return await self.database.write(tiers.note, self.caller.name, body)


class FilesHandler(_AgentHandler):
    @operation("agent")
    async def get(self, tier: str, query: KeyQuery) -> Keys:
        """Give a page of the keys of the files that the app knows in a tier."""
        return await self.database.read(index.keys, await self.own(tier), query.offset)

    @operation("agent", HTTPStatus.NO_CONTENT, _LARGE)
    async def post(self, tier: str, body: Changes) -> None:
        """Report files that are new, changed or gone."""
        await self.database.write(index.change, await self.own(tier), body)


class WorkHandler(_AgentHandler):
    @operation("agent")
    async def get(self, tier: str) -> Offer:
        """Wait some seconds for work on a tier. Steps are offered until their outcomes are reported."""
        own = await self.own(tier)

        async def look() -> Work | None:
            if self.is_gone or not await self.database.read(progress.job_waiting_for, own):
                return None
            return await self.database.write(progress.hand_out, own)

        return Offer(work=await self.facility.agents.waiting_for(self.caller.name, look))

    @operation("agent", max_body=_LARGE)
    async def post(self, tier: str, body: Outcomes) -> Standing:
        """Report how steps ended, or with none, ask whether their job goes on."""
        return Standing(is_running=await self.database.write(progress.note, await self.own(tier), body))


class QuestionsHandler(_AgentHandler):
    @operation("agent")
    async def get(self) -> Questions:
        """Wait some seconds for questions about files."""

        async def look() -> list[Question]:
            return [] if self.is_gone else self.facility.agents.take_questions(self.caller.name)

        return Questions(questions=await self.facility.agents.waiting_for(self.caller.name, look))

    @operation("agent", HTTPStatus.NO_CONTENT, _LARGE)
    async def post(self, body: Answer) -> None:
        """Answer one."""
        self.facility.agents.hear(self.caller.name, body)


ROUTES = {
    "/api/agent/tiers": TiersHandler,
    "/api/agent/tiers/{tier}/files": FilesHandler,
    "/api/agent/tiers/{tier}/work": WorkHandler,
    "/api/agent/questions": QuestionsHandler,
}
