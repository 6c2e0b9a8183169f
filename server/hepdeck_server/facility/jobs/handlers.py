"""The routes for jobs, pins and their quotas."""

import asyncio
from http import HTTPStatus

from hepdeck_model import configuration
from hepdeck_model.facility.jobs import Job, JobRequest, PinPage, PinQuery
from hepdeck_server.facility.base_handler import Handler, operation, parse_id
from hepdeck_server.facility.jobs import drafts, lifecycle, pins, store
from hepdeck_server.facility.jobs.messages import Grant, JobList, Quotas, StepPage, StepQuery
from hepdeck_server.facility.messages import Paging


class JobsHandler(Handler):
    @operation("user")
    async def get(self, query: Paging) -> JobList:
        """List the caller's jobs; for an admin, everyone's."""
        return await self.database.read(store.page, self.facility, self.caller, query)

    @operation("user", HTTPStatus.CREATED, max_body=20_000_000)
    async def post(self, body: JobRequest) -> Job:
        """Draft a job, to see what it would do. A user may only pin and unpin, and needs a quota to pin."""
        site = await asyncio.to_thread(configuration.load)
        request = await asyncio.to_thread(drafts.with_text_read, body)
        return await self.database.write(drafts.draft, self.facility, site, self.caller, request)


class JobHandler(Handler):
    @operation("user")
    async def get(self, job: str) -> Job:
        """Give a job's state and progress."""
        return await self.database.read(store.describe, self.facility, self.caller, parse_id(job, "job"))


class StepsHandler(Handler):
    @operation("user")
    async def get(self, job: str, query: StepQuery) -> StepPage:
        """Give a page of a job's steps."""
        return await self.database.read(store.steps, self.caller, parse_id(job, "job"), query)


class StartHandler(Handler):
    @operation("user")
    async def post(self, job: str) -> Job:
        """Start a draft."""
        for agent in await self.database.write(lifecycle.start, self.caller, parse_id(job, "job")):
            self.facility.agents.wake(agent)
        return await self.database.read(store.describe, self.facility, self.caller, int(job))


class CancelHandler(Handler):
    @operation("user")
    async def post(self, job: str) -> Job:
        """Cancel a job. What it has done stays done."""
        await self.database.write(lifecycle.cancel, self.caller, parse_id(job, "job"))
        return await self.database.read(store.describe, self.facility, self.caller, int(job))


class RetryHandler(Handler):
    @operation("user", HTTPStatus.CREATED)
    async def post(self, job: str) -> Job:
        """Draft a job with the steps that have failed in this one."""
        return await self.database.write(drafts.retry, self.facility, self.caller, parse_id(job, "job"))


class PinsHandler(Handler):
    @operation("user")
    async def get(self, query: PinQuery) -> PinPage:
        """List the caller's pins, and those on the quotas of their groups; for an admin, all."""
        return await self.database.read(pins.page, self.caller, query)


class QuotasHandler(Handler):
    @operation("user")
    async def get(self) -> Quotas:
        """List the pin quotas that the caller may use; for an admin, all."""
        return await self.database.read(pins.quotas, self.caller)

    @operation("admin", HTTPStatus.NO_CONTENT)
    async def put(self, body: Grant) -> None:
        """Grant, change or take away a pin quota."""
        await self.database.write(pins.grant, self.caller.name, body)


ROUTES = {
    "/api/jobs": JobsHandler,
    "/api/jobs/{job}": JobHandler,
    "/api/jobs/{job}/steps": StepsHandler,
    "/api/jobs/{job}/start": StartHandler,
    "/api/jobs/{job}/cancel": CancelHandler,
    "/api/jobs/{job}/retry": RetryHandler,
    "/api/pins": PinsHandler,
    "/api/quotas": QuotasHandler,
}
