"""The wire shapes that only the server extension and the page share."""

from typing import Annotated, Literal

from pydantic import Field, RootModel

from hepdeck_model.clusters import BackendInfo, ClusterStatus
from hepdeck_model.records import Activity
from hepdeck_model.shape import Shape, UserInput


class BackendList(Shape):
    backends: list[BackendInfo]


class ClusterList(Shape):
    clusters: list[ClusterStatus]


class Preview(Shape):
    script: str | None
    """null for a backend that submits no jobs."""


class LogList(Shape):
    logs: list[str]


class LogQuery(UserInput):
    lines: int = Field(200, ge=1, le=10_000)
    """How many of the last lines to read."""


class Log(Shape):
    text: str


class Refusal(Shape):
    """Why a request was not carried out."""

    message: str
    """Fit to show as it is."""


class Watch(UserInput):
    """Asks the WebSocket for one cluster's activity, from the start, in place of any other's."""

    type: Literal["watch"]
    cluster: str | None
    """null asks for none."""


class ClustersMessage(ClusterList):
    """Sent when the WebSocket opens, and whenever the list changes."""

    type: Literal["clusters"] = "clusters"
    time: float
    """The server's clock, by which the times in the list are to be read. A browser's may differ."""


class ActivityMessage(Shape):
    """What is new on the watched cluster."""

    type: Literal["activity"] = "activity"
    cluster: str
    fresh: bool
    """Whether this is all that the cluster remembers, and so replaces what was sent before."""
    activity: Activity


class FailureMessage(Refusal):
    """The server goes on trying: the next message about the same subject ends the failure."""

    type: Literal["failure"] = "failure"
    subject: Literal["clusters", "activity"]


class LiveMessage(
    RootModel[Annotated[ClustersMessage | ActivityMessage | FailureMessage, Field(discriminator="type")]]
):
    """Anything that the WebSocket sends."""
