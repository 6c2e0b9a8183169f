"""NanoAOD's tree Runs, which has the number and the summed weights of a file's events before any skim."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from hepdeck_engine.dataset import File
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_engine.read_errors import ReadError
from hepdeck_model.errors import RunError
from hepdeck_model.facility.datasets import Definition

# The names end in an underscore in NanoAOD's version 6.
_SUMS = ("genEventSumw", "genEventSumw_")


def has_sums(head: HeadNode, position: int) -> bool:
    """Whether the dataframe's file at `position` has the tree, with a sum of weights."""
    file = head.sources[position]
    try:
        return isinstance(file, File) and any(map(_frame_over(head, [file]).HasColumn, _SUMS))
    except ReadError as error:
        if "holds no TTree or RNTuple" in str(error):
            return False
        raise


def first_has_sums(head: HeadNode) -> bool:
    """Ask the file that the dataframe was booked on, or the next one if that has since become one to skip."""
    dataset = head.opened.dataset
    for position in range(dataset.schema_position, len(head.sources)):
        try:
            return has_sums(head, position)
        except ReadError as error:
            if error.fault not in dataset.skipped_faults:
                raise
    return has_sums(head, 0)


class RunsTotals:
    """The totals of the files that a dataframe has read. None of those may be skipped in turn."""

    def __init__(self, head: HeadNode, skipped: Collection[int]) -> None:
        read = [file for at, file in enumerate(head.sources) if isinstance(file, File) and at not in skipped]
        frame = _frame_over(head, read)
        self._heads = head, frame._headnode
        total = next(filter(frame.HasColumn, _SUMS), _SUMS[0])
        self.results = [frame.Sum(total), *map(frame.Sum, filter(frame.HasColumn, [total.replace("Sumw", "Count")]))]

    def values(self) -> tuple[float, int | None]:
        """Return the sum of weights, and the number of generated events if the tree has it."""
        total, *count = (result.GetValue() for result in self.results)
        events, runs = (head.files_read for head in self._heads)
        if url := next((url for url, identity in runs.items() if events.get(url, identity) != identity), None):
            raise RunError(f"{url} was replaced between the reading of its events and of its tree Runs. Run again.")
        return total, round(count[0]) if count else None


def _frame_over(head: HeadNode, files: list[File]) -> Any:
    frames: Any = head.frames
    # A definition's URLs are taken as they are. In a list of files, a name with brackets would be a pattern.
    urls, replicas = [file.url for file in files], {file.url: list(file.replicas) for file in files}
    definition = Definition(name="Runs", files=urls, trees=["Runs"], metadata={}, replicas=replicas)
    opened = frames.make(definition, reuse=head.opened.reuse)._headnode.opened
    # ROOT cannot read a sample from a URL with a query.
    sources = tuple(replace(file, sample=None) for file in opened.dataset.sources)
    dataset = replace(opened.dataset, sources=sources, refuses_empty_files=True)
    runs = HeadNode(frames, replace(opened, dataset=dataset))
    runs.may_stay_local, runs.in_kernel = head.may_stay_local, head.in_kernel
    return Frame(runs)
