"""The wire shapes of the lists of jobs and their steps, and of pin quotas."""

from typing import Literal

from pydantic import Field

from hepdeck_model.clusters import Size
from hepdeck_model.facility.jobs import Job
from hepdeck_model.shape import Shape, UserInput
from hepdeck_server.facility.messages import Paging


class JobList(Shape):
    jobs: list[Job]
    """The newest first, without drafts."""
    total: int


class StepQuery(Paging):
    failed: bool = False
    """List only the steps that failed."""


class Step(Shape):
    url: str
    """The file's URL, or the tier's location for a step on a whole tier."""
    kind: str
    agent: str | None
    state: Literal["waiting", "done", "skipped", "failed"]
    bytes: int
    note: str | None
    """Why the step failed or was skipped."""


class StepPage(Shape):
    steps: list[Step]
    """In the order of execution: the largest file first, or as the request listed them."""
    total: int


class Account(UserInput):
    kind: Literal["user", "group"]
    name: str = Field(min_length=1, max_length=255)


class Grant(Account):
    size: Size | None
    """The quota, such as 500GB. null removes the quota, and leaves its pins."""


class Quota(Shape):
    kind: Literal["user", "group"]
    name: str
    bytes: int
    bytes_pinned: int
    """Counts each file's whole size, once for each tier, since the rest of a pinned file may be cached later."""


class Quotas(Shape):
    quotas: list[Quota]
