"""What clusters report to the facility, and what it shows of them."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from hepdeck_model.facility.datasets import Name, Offset, PageSize
from hepdeck_model.shape import Shape, UserInput
from hepdeck_model.text.file_lists import MAX_URL_CHARACTERS

MAX_FILE_USES = 10_000
MAX_TEXT = 1000
MAX_REASONS = 10

Count = Annotated[int, Field(ge=0, le=2**53)]
Seconds = Annotated[float, Field(ge=0, le=1e11, allow_inf_nan=False)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]


class Reported(UserInput):
    """Checked as input is, but blind to unknown fields: a cluster may be newer than the facility."""

    model_config = ConfigDict(extra="ignore")


class QueueReason(Reported):
    state: Literal["queued", "held"]
    reason: Text
    """In the batch system's words."""
    jobs: Count


class ClusterState(Reported):
    name: Name
    backend: Name
    """The backend or profile."""
    host: Name
    cache: Text
    started: Seconds
    requested: Count = 0
    queued: Count = 0
    workers: Count = 0
    """Those that are connected."""
    cores: Count = 0
    """Of those workers."""
    active_runs: Count = 0
    idle_seconds: Seconds = 0
    """Since it last had work."""
    reasons: list[QueueReason] = Field(default_factory=list, max_length=MAX_REASONS)
    ended: Text | None = None
    """Why."""


class RunFigures(Reported):
    id: Name
    kind: Name
    state: Literal["done", "failed", "cancelled"]
    started: Seconds
    seconds: Seconds
    entries: Count
    files: Count
    bytes_from_cache: Count
    bytes_from_origin: Count


class FileUse(Reported):
    """What one run read of one file through one cache."""

    url: str = Field(max_length=MAX_URL_CHARACTERS)
    """As a cache lists it."""
    cache: Text
    """As `cache=` would name it."""
    node: Name | None = None
    """For a cache that is on a node."""
    bytes_from_cache: Count
    bytes_from_origin: Count


class Report(Reported):
    """Sending it twice changes nothing."""

    tag: Name
    """Tells the cluster from all others of its owner's."""
    sequence: Count
    """Counts the cluster's reports, so that a late one does not undo a newer one."""
    age: Seconds = 0
    """How long it has waited to be sent."""
    cluster: ClusterState
    run: RunFigures | None = None
    """One that has ended."""
    uses: list[FileUse] = Field(default_factory=list, max_length=MAX_FILE_USES)
    """Those of `run` that read the most."""
    wants_key: bool = False


class StopRequest(UserInput):
    reason: str = Field(min_length=1, max_length=500)
    """The owner is shown it."""


class StopOrder(Shape):
    by: str
    reason: str
    time: float

    def __str__(self) -> str:
        return f"{self.by}, an admin of the facility, stopped it: {self.reason}"


class Receipt(Shape):
    seconds: float
    """Until the next report is due."""
    stop: StopOrder | None = None
    key: str | None = None
    """A token that is good only for reports, and for as long as the cluster lives."""


class ReportedCluster(Shape):
    id: int
    owner: str
    state: Literal["running", "stopping", "silent", "ended"]
    """Stopping: it has been asked to. Silent: its reports have ceased, with no word that it ended."""
    seen: float
    """When it was as `cluster` says."""
    cluster: ClusterState
    stop: StopOrder | None


class ClusterQuery(UserInput):
    search: str = Field("", max_length=255)
    """A part of the name, owner or backend, in any case."""
    ended: bool = False
    """Whether to list those that have ended too."""
    offset: Offset = 0
    limit: PageSize = 100


class ReportedClusterPage(Shape):
    clusters: list[ReportedCluster]
    """Those that have ended come last; otherwise, the newest first."""
    total: int
    cores: int
    """Of all that match and are running or stopping, like the next two."""
    idle_cores: int
    """Those of clusters without work."""
    queued: int


class ReportedRun(Shape):
    owner: str
    cluster: str
    cache: str
    run: RunFigures


class ReportedRunQuery(UserInput):
    cluster: Count | None = None
    """A cluster's id."""
    offset: Offset = 0
    limit: PageSize = 50


class ReportedRunPage(Shape):
    runs: list[ReportedRun]
    """The newest first."""
    total: int
