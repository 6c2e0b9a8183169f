"""The requests for live cuts in the dataset view, and what passes between the server and their process."""

from typing import Annotated

from pydantic import Field

from hepdeck_model.explore.messages import CutAnswer, CutView
from hepdeck_model.histograms import Binning, Quantity
from hepdeck_model.shape import Shape, UserInput
from hepdeck_server.lab.data.messages import ListedFiles, ListedSamples, PlotRequest


class ExplorationRequest(UserInput):
    plot: PlotRequest
    bins: Binning
    factors: list[Annotated[float, Field(allow_inf_nan=False)]] = Field(default_factory=list)
    """For a stack: the factor of each simulated sample."""


class ExplorationProgress(Shape):
    text: str
    run: str | None = None


class Opening(Shape):
    """Asks the process to book a plot, and to keep it."""

    exploration: str
    cluster: str
    tree: str
    quantity: Quantity
    bins: Binning
    files: ListedFiles | ListedSamples
    factors: list[float]


class Reply(Shape):
    """A line that the process writes. Any but one of progress ends its work on a request."""

    progress: ExplorationProgress | None = None
    view: CutView | None = None
    answer: CutAnswer | None = None
    failure: str | None = None
