"""Books the dataset view's histograms, in the form that suits live cuts."""

from collections.abc import Sequence
from typing import Any

from hepdeck_engine.kernel.explore.comparisons import required_parts
from hepdeck_engine.plots.sample import Sample
from hepdeck_engine.rdf.kernel.samples.columns import Columns, as_operand
from hepdeck_engine.rdf.kernel.samples.filling import DATA, naming
from hepdeck_engine.rdf.kernel.samples.weight_sums import with_generator_weight
from hepdeck_model.errors import InputError
from hepdeck_model.histograms import Binning, Quantity


def book_histogram(frame: Any, asked: Quantity, bins: Binning) -> dict[str, Any]:
    columns = Columns(frame)
    weight = columns.numbers("weight", "weight", asked.weight) if asked.weight else None
    return {asked.text: _filtered(columns, asked, bins, weight)}


def book_samples(
    samples: Sequence[tuple[Sample, float]], data: Sequence[Any], asked: Quantity, bins: Binning
) -> list[dict[str, Any]]:
    """Each simulated sample comes with the factor that scales it to the luminosity."""
    booked = []
    for sample, factor in samples:
        with naming(sample.name):
            columns = Columns(sample.events)
            factors = [with_generator_weight(columns, sample), repr(factor)]
            if asked.weight:
                factors.append(as_operand(columns.numbers("weight", "further_weight", asked.weight)))
            weight = columns.define("weight", "weight", " * ".join(factors))
            booked.append({sample.name: _filtered(columns, asked, bins, weight)})
    with naming(DATA):
        return booked + [{DATA: _filtered(Columns(frame), asked, bins, None)} for frame in data]


def _filtered(columns: Columns, asked: Quantity, bins: Binning, weight: str | None) -> Any:
    """Each condition becomes a filter of its own, and so gets a switch and a row in the cut flow."""
    for part in required_parts(asked.filter):
        try:
            columns.call("filter", "Filter", part)
        except InputError:
            columns.call("filter", "Filter", f"static_cast<bool>({part})")  # as && would
    column = columns.numbers("expression", "plotted_value", asked.text, is_column=bool(asked.column))
    # ROOT splits a title at each semicolon.
    title = "" if column == asked.text else f";{asked.text.replace(';', ' ')}"
    return columns.frame.Histo1D(("h", title, bins.bins, bins.low, bins.high), *filter(None, (column, weight)))
