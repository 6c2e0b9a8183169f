"""The facility's register of datasets."""

from typing import Annotated, Literal

from pydantic import Field, StrictFloat, StrictInt, StrictStr, computed_field

from hepdeck_model.shape import Shape, UserInput
from hepdeck_model.text.file_lists import MAX_CHARACTERS

MAX_NAME = 255
MAX_DESCRIPTION = 2000

type Metadata = dict[str, StrictInt | StrictFloat | StrictStr]
"""What ROOT's RMetaData can hold."""

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Offset = Annotated[int, Field(ge=0, le=2**31)]
PageSize = Annotated[int, Field(ge=1, le=200)]


class Definition(Shape):
    """All that a run needs of a dataset."""

    name: str
    files: list[str]
    trees: list[str]
    """The name of the TTree or RNTuple: one for all files, or one for each."""
    metadata: Metadata
    replicas: dict[str, list[str]] = Field(default_factory=dict)
    """For a URL in `files`, the other URLs of that file, in the order in which they are tried."""


class RegisteredDefinition(Definition):
    id: int


class Presence(Shape):
    """What one cache holds of a dataset. Analyses read few columns, so a warm dataset has all files and few bytes."""

    cache: str
    node: str | None = None
    """The cache's node, for a cache that each node has."""
    files: int
    """How many of the dataset's files the cache holds a part of."""
    bytes_cached: int
    size: int | None
    """The total size of those files at their origins. None if the cache does not know every size."""
    pinned: int
    """How many of those files are pinned."""
    last_use: float | None
    made_by: list[str] = Field(default_factory=list)
    used_by: list[str] = Field(default_factory=list)
    seconds_saved: float | None = None
    """For shared columns: the accounts that have stored and taken some, and the CPU time that taking them has saved."""


class DatasetSummary(Shape):
    id: int
    name: str
    owner: str
    description: str
    trees: list[str]
    """The first few distinct names of the dataset's trees."""
    metadata: Metadata
    files: int
    changed: float
    editable: bool
    """Whether the requesting user may change and delete the dataset."""
    files_cached: int
    """How many of the dataset's files any cache holds a part of."""
    caches: list[Presence]
    """The ten caches that hold most of the dataset, the fullest first."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share(self) -> float:
        """The share of the dataset's files, from 0 to 1, that are cached in part or whole."""
        return self.files_cached / self.files


class DatasetQuery(UserInput):
    search: str = Field("", max_length=MAX_NAME)
    """Text that the name, description or owner must contain, ignoring case."""
    offset: Offset = 0
    limit: PageSize = 50


class DatasetPage(Shape):
    datasets: list[DatasetSummary]
    """The datasets, sorted by name."""
    total: int


class NameQuery(UserInput):
    name: Name


class DatasetFileQuery(UserInput):
    offset: Offset = 0
    limit: PageSize = 100


class DatasetFile(Shape):
    url: str
    tree: str
    caches: list[Presence]


class DatasetFilePage(Shape):
    files: list[DatasetFile]
    total: int


class ImportRequest(UserInput):
    """Registers all the datasets of `text`, or none."""

    text: str = Field(max_length=MAX_CHARACTERS)
    """A list of files, ROOT's JSON dataset specification, or a coffea fileset in JSON."""
    name: Name | None = None
    """The dataset's name, for a list of files. It also renames the only dataset of a specification or fileset."""
    tree: Name | None = None
    """The tree of the files for which `text` names none."""
    description: str = Field("", max_length=MAX_DESCRIPTION)
    metadata: Metadata = Field(default_factory=dict)
    """Metadata to add to each dataset's own."""
    leave_out: list[Name] = Field(default_factory=list, max_length=100)
    """Keys of `text` to ignore where they would be refused, such as `friends` or a key of the metadata."""
    replace: bool = False
    """Whether to replace a dataset of the same name, if the requesting user may change it."""
    dry_run: bool = False


class Imported(Shape):
    id: int | None
    """The dataset's id. None in a dry run."""
    name: str
    files: int
    replaced: bool


class ImportOutcome(Shape):
    format: Literal["list", "root", "coffea"]
    datasets: list[Imported]
    remarks: list[str]
    """Notes on what the text held and is not kept, since it cannot change a result or was to be left out."""


class DatasetChange(UserInput):
    """Changes to a dataset. A field that is not given keeps its value. To change the files, import them again."""

    name: Name | None = None
    description: str | None = Field(None, max_length=MAX_DESCRIPTION)
    metadata: Metadata | None = None
    owner: Name | None = None
    """Only an admin may give a dataset to someone else."""
    changed: float | None = None
    """The dataset's `changed` as it was seen. The change is refused if another has come since."""
