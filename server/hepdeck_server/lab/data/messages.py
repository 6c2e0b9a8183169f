"""The wire shapes of the dataset view and the cache inspector."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hepdeck_model.contents import CachedFile, ColumnMap, FileQuery, TierUsage
from hepdeck_model.histograms import Histogram, Histogram2D, Quantity, Titles
from hepdeck_model.records import RunRecord
from hepdeck_model.shape import Shape, UserInput
from hepdeck_model.stacks import GENERATOR_WEIGHT, Stack, WeightSource
from hepdeck_model.text.file_lists import MAX_FILES

MAX_SAMPLES = 50


class CacheSource(UserInput):
    """Selects a cache. With neither `cluster` nor `cache`, it is the user's private one."""

    cluster: str | None = None
    """Use this cluster's cache, on all its nodes."""
    cache: str | None = None
    """A cache, named as in the option `cache=`."""
    reuse: bool = False
    """The user's stored results and columns, in place of the cache."""

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if self.cluster and self.cache:
            raise ValueError("Give a cluster or a cache, not both.")
        return self


class CacheChoice(Shape):
    name: str | None
    """null for the private cache."""
    location: str
    """The cache's location, as it appears in the status of a cluster that uses it."""


class CacheChoices(Shape):
    caches: list[CacheChoice]


class Remarks(Shape):
    remarks: list[str]
    """What was left undone, and why."""


class Usage(Remarks):
    tiers: list[TierUsage]


class ListingQuery(CacheSource, FileQuery):
    listing: str = Field("", max_length=100)
    """Requests with the same name here are answered from one listing. Without a name, each lists the cache anew."""


class ColumnsRequest(CacheSource):
    url: str = Field(min_length=1, max_length=8192)
    tree: str | None = None


class FileColumns(Shape):
    trees: list[str]
    map: ColumnMap
    """The map of the requested tree; by default of Events, or else of the first tree."""
    unknown: str | None
    """Why the cache cannot tell what it has of the file. The map then shows nothing as cached."""


class PinRequest(CacheSource):
    urls: list[str] = Field(min_length=1, max_length=MAX_FILES)
    pinned: bool


class CachedCopy(Shape):
    """One row of the list of files: the copy of a file in one tier, on one node."""

    url: str
    kind: str = Field(min_length=1)
    node: str | None = None
    key: str = Field(min_length=1)


class EvictRequest(CacheSource):
    copies: list[CachedCopy] | None = Field(None, min_length=1, max_length=MAX_FILES)
    urls: list[str] | None = Field(None, min_length=1, max_length=MAX_FILES)
    """In place of `copies`: these files, in every tier and on every node."""
    search: str | None = Field(None, max_length=4096)
    """In place of `copies`: every row that the list shows for this search."""
    confirm: str | None = None
    """The digest from a preview. Without it, nothing is removed."""

    @model_validator(mode="after")
    def _names_files(self) -> Self:
        if [self.copies, self.urls, self.search].count(None) != 2:
            raise ValueError("Give one of copies, URLs and a search.")
        return self


class Evicted(Remarks):
    """The files that an eviction would remove, or has removed."""

    files: int
    bytes: int
    largest: list[CachedFile]
    digest: str


class DatasetRequest(CacheSource):
    text: str
    """Files, patterns or names of datasets, as pasted. A relative path starts at the Jupyter server's root."""
    file: int = Field(0, ge=0)
    """The position of the file whose columns are wanted."""
    tree: str | None = None


class Dataset(Shape):
    files: list[str]
    """The files' URLs, without queries and passwords."""
    repeats: int
    """How many entries of the list were left out as duplicates."""
    text: str
    """The list in a form that may be saved: without queries and passwords."""
    is_redacted: bool
    """Whether `text` leaves anything out."""
    files_cached: int | None
    bytes_cached: int | None
    """This and `files_cached` count all files of the list. Both are null if the cache cannot tell."""
    columns: FileColumns
    remarks: list[str]
    """What the user must know about a named dataset, such as that its catalogue is down."""


class SampleForm(UserInput):
    name: str = Field("", max_length=200)
    """Simulated samples of one name are drawn as one."""
    text: str
    """The sample's files, as pasted."""
    is_data: bool = False
    cross_section: str = Field("", max_length=100)
    """With its unit, as in "831.76 pb"."""
    sum_of_weights: WeightSource = "auto"


class SamplesForm(UserInput):
    samples: list[SampleForm] = Field(min_length=1, max_length=MAX_SAMPLES)
    luminosity: str = Field(max_length=100)
    """With its unit, as in "59.8/fb"."""
    generator_weight: str = Field(GENERATOR_WEIGHT, min_length=1, max_length=10_000)
    skip_bad_files: bool = False
    """Whether to leave out the files of simulation that cannot be read. No file of data is ever left out."""


class PlotRequest(UserInput):
    cluster: str
    text: str = ""
    tree: str = Field(min_length=1)
    quantity: Quantity
    stack: SamplesForm | None = None
    """In place of `text`: the samples to normalise and stack."""

    @model_validator(mode="after")
    def _stacks_one_dimension(self) -> Self:
        if self.stack and self.quantity.y:
            raise ValueError("Samples are stacked in one dimension only.")
        return self


class ExportQuery(UserInput):
    format: Literal["pdf", "png", "root"]
    log: bool = False


class ExportedPlot(Shape):
    base64: str


class WarmRequest(UserInput):
    cluster: str
    text: str
    columns: list[str] = Field(min_length=1, max_length=10_000)
    """Names, with or without wildcards."""
    tree: str | None = None


class WarmPreview(Shape):
    files: int
    bytes: int
    bytes_cached: int | None
    """This and `bytes` count the chosen columns of the first file only. null if the cache cannot tell."""


class BackgroundOperation(Shape):
    """A plot or a warming, which a background process of the server carries out."""

    id: str
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    step: str = "Starting"
    run: RunRecord | None = None
    """The run of the present step."""
    histogram: Histogram | None = None
    """Complete only once the state is done."""
    histogram_2d: Histogram2D | None = None
    """In place of `histogram`, for a quantity with a second axis."""
    stack: Stack | None = None
    """In place of `histogram`, for samples. It is there only once the state is done."""
    titles: Titles | None = None
    code: str | None = None
    """Python that makes the same histogram."""
    remarks: list[str] = Field(default_factory=list)
    error: str | None = None
    suggested_filter: str | None = None
    """For a plot that read past the end of a collection: the plot's filter, with a condition that prevents that."""
    details: str | None = None
    """What the compiler or a dying process printed."""


class ListedFiles(Shape):
    """A pasted list, as the background process gets it."""

    patterns: list[str]
    datasets: list[str] = Field(default_factory=list)
    """The names of the datasets whose files `patterns` are, if any."""
    replicas: dict[str, list[str]] = Field(default_factory=dict)

    @property
    def for_dataframe(self) -> list[str | tuple[str, ...]]:
        return [(url, *self.replicas[url]) if url in self.replicas else url for url in self.patterns]


class ListedSamples(Shape):
    form: SamplesForm
    files: list[ListedFiles]
    """One for each of the form's samples."""


class BackgroundRequest(ListedFiles):
    """Asks the background process for one plot or warming."""

    id: str
    cluster: str
    tree: str | None
    work: Quantity | list[str]
    """What to histogram, or the columns to warm."""
    samples: ListedSamples | None = None
    """What to plot in place of the request's own files."""
    remarks: list[str] = Field(default_factory=list)
