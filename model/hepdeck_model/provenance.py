"""What a run was made from, and what it gave: enough to compare it with another run, and to repeat it.

This is a stored format. It holds the user's code, so it stays in the user's state directory.
"""

from typing import Literal

from pydantic import ConfigDict, Field

from hepdeck_model.shape import Shape


class _Stored(Shape):
    model_config = ConfigDict(ser_json_inf_nan="strings")


class InputFile(_Stored):
    url: str
    """The URL without its query and password."""
    tree: str
    id: str | None = None
    """ROOT's UUID of the file, if the run has come to it."""
    version: str | None = None
    """The cache's fingerprint of the file or, without a cache, its size and its date with a space between them."""
    entries: int | None = None
    is_skipped: bool = False


class FileGroup(_Stored):
    """A sample, a friend, or the files of a dataset that has no samples."""

    name: str = ""
    metadata: dict[str, int | float | str] = Field(default_factory=dict)
    files: list[InputFile]


class Input(_Stored):
    name: str
    samples: list[FileGroup] = Field(default_factory=list)
    friends: list[FileGroup] = Field(default_factory=list)
    entries: int | None = None
    """The number of entries of a dataframe without files."""
    entry_range: tuple[int, int] | None = None
    default_columns: list[str] = Field(default_factory=list)
    partitions: int = 1


class Step(_Stored):
    """One call on a dataframe."""

    id: int
    parent: int
    """0 stands for the dataset."""
    method: str
    arguments: str
    """The arguments as Python source."""
    label: str = ""
    """The column that the step defines, a filter's name, or what an action is known by."""
    is_result: bool = False
    sumw2: bool = False
    """TH1's default for sums of squared weights when the step was booked."""
    why_unrepeatable: str | None = None

    @property
    def call(self) -> str:
        return f"{self.method}({self.arguments})"


class Code(_Stored):
    """One C++ declaration, or a block of Python that declares some."""

    name: str
    kind: Literal["declaration", "variable", "directive", "python"]
    text: str
    by_initialize: bool = False
    """Whether it is a call of `initialize`, or C++ that such a call has declared."""


class Global(_Stored):
    """The value that a C++ global had in the kernel."""

    name: str
    digest: str
    is_constant: bool = False
    format: str = ""
    """For a number or an array of numbers, the type's letter in Python's `struct` module."""
    numbers: list[int | float] | None = None
    streamed: str | None = None
    """Any other value as it goes to the workers, in Base64."""
    classes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    is_member: bool = False


class SideFile(_Stored):
    """A file that the code reads, such as a table of corrections or a library. Its content is not kept."""

    path: str
    size: int
    sha256: str | None = None


class Bins(_Stored):
    """A histogram of one dimension, or a projection on one axis."""

    axis: str = ""
    """The axis that it is projected on."""
    title: str = ""
    """The title of its axis."""
    edges: list[float]
    contents: list[float]
    """The underflow, the bins, and the overflow."""


class Result(_Stored):
    step: int
    numbers: dict[str, float] = Field(default_factory=dict)
    """A number under "", a histogram's sum of weights, or the entries that have passed each cut of a Report."""
    histograms: list[Bins] = Field(default_factory=list)
    checksums: list[float] = Field(default_factory=list)
    """The numbers or, for a histogram, the sum of its cells' magnitudes, and that sum weighted by cell number."""


class Graph(_Stored):
    input: Input
    steps: list[Step]
    globals: list[Global] = Field(default_factory=list)
    seed: int | None = None
    """The seed of the workers' generators, if the graph draws random numbers."""
    generators: dict[str, str] = Field(default_factory=dict)
    """The seeds of the user's own generators, in Base64."""
    stat_overflows: bool = False
    results: list[Result] = Field(default_factory=list)


class Provenance(_Stored):
    version: Literal[1] = 1
    run: str
    notebook: str = ""
    """The path of the notebook or script."""
    versions: dict[str, str] = Field(default_factory=dict)
    code: list[Code] = Field(default_factory=list)
    """The code that the graphs can reach, in an order in which it compiles."""
    libraries: list[str] = Field(default_factory=list)
    side_files: list[SideFile] = Field(default_factory=list)
    scratch: list[str] = Field(default_factory=list)
    """The names that were given to `hepdeck.scratch`."""
    graphs: list[Graph] = Field(default_factory=list)
    omissions: list[str] = Field(default_factory=list)
    """Sentences on what is left out, and may make a script's results differ."""
    why_unrepeatable: str | None = None
