"""The wire shapes that only the server extension and the page share."""

from typing import Annotated, Literal

from pydantic import Field, RootModel

from hepdeck_model.clusters import BackendInfo, ClusterStatus
from hepdeck_model.panels import Page, PanelData, PanelQuery, RunSummary
from hepdeck_model.shape import Shape, UserInput
from hepdeck_server.api.errors import ErrorResponse


class BackendList(Shape):
    backends: list[BackendInfo]


class ClusterList(Shape):
    clusters: list[ClusterStatus]


class Preview(Shape):
    script: str | None
    """null for a backend that submits no jobs."""


class OptionValue(Shape):
    title: str
    text: str


class ClusterSetup(Shape):
    """What a cluster was started with."""

    backend: str
    """The backend's title."""
    profile: str | None
    options: list[OptionValue]
    """The options that have a value, except for the cluster's size, which scaling changes."""


class RunProgress(Shape):
    """A run, as its cell shows it."""

    running: bool
    text: str
    share: float
    """The share of the chunks that are done, 0 to 1."""


class LogList(Shape):
    logs: list[str]


class StopQuery(UserInput):
    started: float | None = None
    """The start time from the cluster's status. If it is given, a later cluster of the same name is not stopped."""


class LogQuery(UserInput):
    lines: int = Field(200, ge=1, le=10_000)
    """How many of the last lines to read."""


class Log(Shape):
    text: str


class TaskQuery(UserInput):
    serial: int = Field(ge=0, lt=2**63)
    """The task's serial number, from its bar on the timeline."""


class RunQuery(UserInput):
    first: int = Field(0, ge=0)
    """How many of the latest runs to skip."""


class RunList(Page):
    runs: list[RunSummary]
    """The run that ended last comes first."""


class ExportQuery(UserInput):
    format: Literal["json", "csv"] = "json"


class Export(Shape):
    text: str


class Watch(UserInput):
    """Asks the WebSocket for the panel data of one cluster. It replaces the previous request."""

    type: Literal["watch"]
    cluster: str | None
    """null stops the panel data."""
    query: PanelQuery = PanelQuery()


class ClustersMessage(ClusterList):
    """Sent when the WebSocket opens, and whenever the list changes."""

    type: Literal["clusters"] = "clusters"
    time: float
    """The server's clock, by which the times in the list are to be read. A browser's may differ."""


class PanelDataMessage(Shape):
    """The watched cluster's panel data. Each message replaces the previous one, so missing some loses nothing."""

    type: Literal["picture"] = "picture"
    cluster: str
    picture: PanelData


class EndedMessage(Shape):
    """The last few runs that ended, on any cluster. Sent when the WebSocket opens, and when another ends."""

    type: Literal["ended"] = "ended"
    runs: list[RunSummary]


class FailureMessage(ErrorResponse):
    """Polling has failed. The server keeps trying, and the next message about the same subject ends the failure."""

    type: Literal["failure"] = "failure"
    subject: Literal["clusters", "picture"]


class LiveMessage(
    RootModel[
        Annotated[ClustersMessage | PanelDataMessage | EndedMessage | FailureMessage, Field(discriminator="type")]
    ]
):
    """Anything that the WebSocket sends."""
