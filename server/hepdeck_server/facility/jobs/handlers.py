# ruff: noqa: ARG002
"""The HTTP verbs."""

from http import HTTPStatus

from hepdeck_model.errors import Error
from hepdeck_server.facility.handler import Handler, operation
from hepdeck_server.facility.jobs.messages import Grant, Job, JobList, JobRequest, Quotas, StepPage, StepQuery
from hepdeck_server.facility.messages import Paging


class JobsHandler(Handler):
    @operation("user")
    async def get(self, query: Paging) -> JobList:
        """List the caller's jobs; for an admin, everyone's."""
        raise Error("This route is not built yet.")

    @operation("user", HTTPStatus.CREATED)
    async def post(self, body: JobRequest) -> Job:
        """Draft a job, to see what it would do. A user may only pin and unpin, and needs a quota to pin."""
        raise Error("This route is not built yet.")


class JobHandler(Handler):
    @operation("user")
    async def get(self, job: str) -> Job:
        """Tell how far a job is."""
        raise Error("This route is not built yet.")


class StepsHandler(Handler):
    @operation("user")
    async def get(self, job: str, query: StepQuery) -> StepPage:
        """Give a page of a job's steps."""
        raise Error("This route is not built yet.")


class StartHandler(Handler):
    @operation("user")
    async def post(self, job: str) -> Job:
        """Start a draft."""
        raise Error("This route is not built yet.")


class CancelHandler(Handler):
    @operation("user")
    async def post(self, job: str) -> Job:
        """Cancel a job. What it has done stays done."""
        raise Error("This route is not built yet.")


class QuotasHandler(Handler):
    @operation("user")
    async def get(self) -> Quotas:
        """List the pin quotas that the caller may use; for an admin, all."""
        raise Error("This route is not built yet.")

    @operation("admin", HTTPStatus.NO_CONTENT)
    async def put(self, body: Grant) -> None:
        """Grant, change or take away a pin quota."""
        raise Error("This route is not built yet.")


ROUTES = {
    "/api/jobs": JobsHandler,
    "/api/jobs/{job}": JobHandler,
    "/api/jobs/{job}/steps": StepsHandler,
    "/api/jobs/{job}/start": StartHandler,
    "/api/jobs/{job}/cancel": CancelHandler,
    "/api/quotas": QuotasHandler,
}
