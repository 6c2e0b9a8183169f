"""The wire shapes and limits of the protocol between the app and its agents."""

from typing import Literal

from pydantic import Field

from hepdeck_model.contents import CachedFile, ColumnMap, TierUsage
from hepdeck_model.facility.clusters import Count, Reported, Seconds
from hepdeck_model.facility.jobs import JobKind
from hepdeck_model.shape import Shape, UserInput
from hepdeck_model.text.file_lists import MAX_URL_CHARACTERS

MAX_CHANGES = 1000
MAX_NOTE = 2000
LONG_POLL_SECONDS = 15.0
"""The longest that the app keeps a long poll waiting."""


class TierReport(Reported):
    cache: str = Field(max_length=63)
    kind: str = Field(pattern="^[a-z]{1,20}$")
    location: str = Field(max_length=4096)
    abilities: list[JobKind] = Field(max_length=20)
    usage: TierUsage | None = None
    problem: str | None = Field(None, max_length=MAX_NOTE)
    remark: str | None = Field(None, max_length=MAX_NOTE)


class TierReceipt(Shape):
    id: int
    indexed: int
    """How many of the tier's files are in the app's index."""


class KeyQuery(UserInput):
    offset: Count = 0


class KeyPage(Shape):
    keys: list[str]
    """Empty after the last page."""


class FileChanges(Reported):
    files: list[CachedFile] = Field(default_factory=list, max_length=MAX_CHANGES)
    """The files that are new or have changed."""
    gone: list[str] = Field(default_factory=list, max_length=MAX_CHANGES)
    """The keys of the files that are no longer cached."""
    scan_seconds: Seconds | None = None
    """Given with the last changes of a whole scan: how long ago that began."""


class AssignedStep(Shape):
    step: int
    url: str
    key: str | None
    tree: str | None


class StepBatch(Shape):
    """Some steps of one job on one tier."""

    job: int
    kind: JobKind
    orders: list[AssignedStep]
    pinned_too: bool
    columns: list[str]
    watermarks: tuple[int, int] | None


class WorkOffer(Shape):
    work: StepBatch | None
    """null if no work has come up in some seconds."""


class StepOutcome(Reported):
    step: Count
    state: Literal["done", "skipped", "failed"]
    bytes: Count = 0
    note: str | None = Field(None, max_length=MAX_NOTE)
    listed_as: str | None = Field(None, max_length=MAX_URL_CHARACTERS)
    """The URL under which the tier lists a file that it has pinned. All copies of a file share one."""


class StepOutcomes(Reported):
    job: Count
    outcomes: list[StepOutcome] = Field(max_length=MAX_CHANGES)


class OutcomeReceipt(Shape):
    is_running: bool
    """Whether the job is still running."""


class ColumnMapRequest(Shape):
    """Asks an agent which columns of a file a tier holds."""

    id: str
    tier: int
    url: str
    tree: str | None


class ColumnMapRequests(Shape):
    questions: list[ColumnMapRequest]


class MappedFile(Shape):
    trees: list[str]
    map: ColumnMap
    """The map of the requested tree; by default of Events, or else of the first tree."""


class ColumnMapReply(Reported):
    id: str = Field(max_length=100)
    mapped: MappedFile | None = None
    error: str | None = Field(None, max_length=MAX_NOTE)
