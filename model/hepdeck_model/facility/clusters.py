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
    """A part of a report. It is validated like user input, but ignores unknown fields: a cluster may be newer."""

    model_config = ConfigDict(extra="ignore")


class QueueReason(Reported):
    state: Literal["queued", "held"]
    reason: Text
    """Why the jobs wait, in the batch system's words."""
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
    """The number of connected workers."""
    cores: Count = 0
    """The number of cores of the connected workers."""
    active_runs: Count = 0
    idle_seconds: Seconds = 0
    """The time since the cluster last had work."""
    reasons: list[QueueReason] = Field(default_factory=list, max_length=MAX_REASONS)
    ended: Text | None = None
    """Why the cluster ended, if it has."""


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
    bytes_from_bucket: Count | None = None
    """The part of `bytes_from_cache` that an object cache gave. null from a cluster of 0.1.0."""


class FileUse(Reported):
    """What one run read of one file through one cache."""

    url: str = Field(max_length=MAX_URL_CHARACTERS)
    """The file's URL, as a cache lists it."""
    cache: Text
    """The `cache=` value that names the cache."""
    node: Name | None = None
    """The cache's node, for a cache that each node has."""
    bytes_from_cache: Count
    bytes_from_origin: Count


class Report(Reported):
    """A cluster's report to the facility. Sending it twice changes nothing."""

    tag: Name
    """Identifies the cluster among all clusters of its owner."""
    sequence: Count
    """Numbers the cluster's reports, so that a late report does not undo a newer one."""
    age: Seconds = 0
    """How long the report has waited to be sent."""
    cluster: ClusterState
    run: RunFigures | None = None
    """A run that has ended."""
    uses: list[FileUse] = Field(default_factory=list, max_length=MAX_FILE_USES)
    """The files of which `run` read the most."""
    wants_key: bool = False


class StopRequest(UserInput):
    reason: str = Field(min_length=1, max_length=500)
    """The reason, which is shown to the cluster's owner."""


class StopOrder(Shape):
    by: str
    reason: str
    time: float

    def __str__(self) -> str:
        return f"{self.by}, an admin of the facility, stopped it: {self.reason}"


class Receipt(Shape):
    seconds: float
    """The time until the next report is due."""
    stop: StopOrder | None = None
    key: str | None = None
    """A token that is good only for reports, and for as long as the cluster lives."""


class ReportedCluster(Shape):
    id: int
    owner: str
    state: Literal["running", "stopping", "silent", "ended"]
    """A stopping cluster has been asked to stop. A silent one has ceased to report, without saying that it ended."""
    seen: float
    """The time of the state in `cluster`."""
    cluster: ClusterState
    stop: StopOrder | None


class ClusterQuery(UserInput):
    search: str = Field("", max_length=255)
    """Text that the name, owner or backend must contain, ignoring case."""
    ended: bool = False
    """Whether to also list clusters that have ended."""
    offset: Offset = 0
    limit: PageSize = 100


class ReportedClusterPage(Shape):
    clusters: list[ReportedCluster]
    """The clusters, the newest first, with those that have ended last."""
    total: int
    cores: int
    """The cores of all matching clusters that are running or stopping."""
    idle_cores: int
    """The part of `cores` that belongs to clusters without work."""
    queued: int
    """The queued workers of all matching clusters that are running or stopping."""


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
    """The runs, the newest first."""
    total: int
