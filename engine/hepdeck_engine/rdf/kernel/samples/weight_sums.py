"""The sum of a sample's generator weights, over exactly the files that its histograms were filled from."""

import math
from typing import Any, Literal

from hepdeck_engine.plots import stacking
from hepdeck_engine.plots.sample import Sample
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_engine.rdf.kernel.samples import runs_tree
from hepdeck_engine.rdf.kernel.samples.columns import Columns, as_operand
from hepdeck_model.errors import InputError
from hepdeck_model.records import SkippedFile
from hepdeck_model.stacks import GENERATOR_WEIGHT, Normalisation
from hepdeck_model.text.barns import cross_section_in_pb
from hepdeck_model.text.urls import redact

# Shares of the summed sizes of the weights. The first leaves room for weights that are stored with few digits.
_AGREEMENT = 1e-3
_ROUNDING = 1e-12
_FROM_EVENTS = 'If the files are not skimmed, sum the weights of their events (sum_of_weights="events").'


def with_generator_weight(columns: Columns, sample: Sample) -> str:
    """Define the generator weight as a double, and return that column."""
    code = sample.generator_weight.strip()
    if code.isidentifier() and not columns.frame.HasColumn(code):
        raise InputError(
            f'There is no column {code!r}. Name the generator weight, or give generator_weight="1" if there is none.'
        )
    code = columns.numbers("generator weight", "hepdeck_given_weight", code)
    if columns.is_collection(code):
        raise InputError("The generator weight is a collection, and must be one number for each event.")
    return columns.define("generator weight", "hepdeck_generator_weight", f"static_cast<double>({as_operand(code)})")


class WeightSum:
    """Its results are booked on the head of the sample's dataframe, and so come from the histograms' own event loop."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._head = sample.events._headnode
        columns = Columns(Frame(self._head))
        weight = with_generator_weight(columns, sample)
        size = columns.define("generator weight", "hepdeck_weight_size", f"std::abs({weight})")
        self._source = self._chosen_source()
        self.results = [columns.frame.Count(), columns.frame.Sum(weight), columns.frame.Sum(size)]
        self._skipped: dict[int, SkippedFile] = {}
        self._runs: runs_tree.RunsTotals | None = None

    def _chosen_source(self) -> Literal["events", "runs", "given"]:
        asked = self._sample.sum_of_weights
        if not isinstance(asked, str):
            source: Literal["runs", "given"] = "given"
        elif asked != "events" and runs_tree.first_has_sums(self._head):
            source = "runs"
        elif asked == "runs":
            raise InputError(f"The first file has no tree Runs with genEventSumw. {_FROM_EVENTS}")
        else:
            return "events"
        if self._head.opened.dataset.entry_range:
            what = "The tree Runs" if source == "runs" else "The given sum"
            raise InputError(f"{what} counts whole files, and the dataset has a range of entries. {_FROM_EVENTS}")
        if source == "runs" and self._sample.generator_weight.strip() != GENERATOR_WEIGHT:
            raise InputError(f"The tree Runs sums {GENERATOR_WEIGHT}, and no other generator weight. {_FROM_EVENTS}")
        return source

    def follow_up(self, skipped: dict[int, SkippedFile]) -> list[Any]:
        """Take note of the files that the events' run has left out, and return the results that remain to compute."""
        self._skipped = skipped
        if skipped and self._source == "given":
            raise InputError(
                f"The given sum of weights is of all files, and one was skipped. {skipped[min(skipped)].cause}"
            )
        if self._source == "events" and self._sample.sum_of_weights == "auto":
            self._check_others_lack_runs()
        if self._source != "runs":
            return []
        self._runs = runs_tree.RunsTotals(self._head, skipped)
        return self._runs.results

    def _check_others_lack_runs(self) -> None:
        """A skim whose first file has lost its tree Runs must not pass for whole. The kernel cannot open every file."""
        read = [position for position in range(len(self._head.sources)) if position not in self._skipped]
        for position in {read[len(read) // 2], read[-1]} - {self._head.opened.dataset.schema_position}:
            if runs_tree.has_sums(self._head, position):
                url = redact(self._head.sources[position].url)
                raise InputError(f"{url} has the tree Runs, and the first file has none. {_FROM_EVENTS}")

    def normalisation(self, luminosity: float) -> tuple[Normalisation, list[str]]:
        """Return how to scale the sample, and what the user should know about that."""
        sample, remarks, generated = self._sample, [], None
        entries, total, size = (result.GetValue() for result in self.results)
        if self._runs:
            stored, generated = self._runs.values()
            _check_runs(stored, generated, total, entries, size)
            total = stored
        elif not isinstance(sample.sum_of_weights, str):
            total, size = float(sample.sum_of_weights), 0
        if not _ROUNDING * size < total < math.inf:
            raise InputError(f"The generator weights of the files that were read sum to {total:g}, so no scale exists.")
        files_read = len(self._head.sources) - len(self._skipped)
        if self._skipped:
            remarks.append(
                f"{sample.name} is normalised to {files_read:,} of its {len(self._head.sources):,} files. "
                + self._skipped[min(self._skipped)].cause.partition("\n")[0]
            )
        cross_section = cross_section_in_pb(sample.cross_section)
        return Normalisation(
            name=sample.name,
            cross_section=cross_section,
            sum_of_weights=total,
            source=self._source,
            factor=stacking.factor(cross_section, luminosity, total),
            entries=entries,
            generated=generated,
            files_read=files_read,
            skipped=[file for _, file in sorted(self._skipped.items())],
        ), remarks


def _check_runs(stored: float, generated: int | None, summed: float, entries: int, size: float) -> None:
    if generated is not None and entries > generated:
        raise InputError(f"The files hold {entries:,} events, but their trees Runs count {generated:,}. {_FROM_EVENTS}")
    if entries == generated and abs(stored - summed) > _AGREEMENT * size:
        raise InputError(
            f"The files hold all events that their trees Runs count, but {GENERATOR_WEIGHT} sums to {summed:g}, and "
            f"genEventSumw to {stored:g}. {_FROM_EVENTS}"
        )
