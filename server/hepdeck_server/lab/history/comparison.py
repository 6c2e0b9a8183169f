"""Describes one stored run, or compares two."""

import math
from collections.abc import Iterator, Sequence

from hepdeck_engine.provenance import store
from hepdeck_model.panels import RunSummary
from hepdeck_model.provenance import Bins, Graph, Provenance, Result
from hepdeck_model.records import RunRecord
from hepdeck_server.lab.history import changes, script
from hepdeck_server.lab.history.matching import PairedSteps, paired_graphs
from hepdeck_server.lab.history.messages import ComparedCurve, ComparedResult, ProvenanceSummary, RunComparison

# Sums of floats depend on how the files were split.
_TOLERANCE = 1e-9


def compare(given: Sequence[RunRecord]) -> RunComparison:
    runs = sorted(given, key=lambda run: run.started)
    found = list(map(store.read, runs))
    whole = [each for each in found if each and each.graphs]
    graphs = [each.graphs if each else [] for each in found]
    results = _results(graphs[0] if len(runs) == 2 else None, graphs[-1])
    return RunComparison(
        runs=list(map(RunSummary.of, runs)),
        provenances=[each and _summary(each) for each in found],
        sections=changes.sections(*whole) if len(whole) == 2 else [],
        # Those that both runs have and that differ are what the user has come for.
        results=sorted(results, key=lambda each: (None in each.values, not each.differs)),
    )


def _summary(provenance: Provenance) -> ProvenanceSummary:
    steps = [step.call for graph in provenance.graphs for step in graph.steps]
    return ProvenanceSummary(
        notebook=provenance.notebook,
        versions=provenance.versions,
        seeds=[graph.seed for graph in provenance.graphs if graph.seed is not None],
        steps=[step[:1000] for step in steps[: changes.MOST_CHANGES]],
        step_count=len(steps),
        omissions=script.omissions(provenance),
        why_no_script=script.why_unrepeatable(provenance),
    )


def _results(earlier: Sequence[Graph] | None, later: Sequence[Graph]) -> Iterator[ComparedResult]:
    """`earlier` is None where there is only one run."""
    graphs = paired_graphs(earlier or [], later)
    for old, new in graphs:
        graph = new or old
        assert graph
        by_step = [{result.step: result for result in each.results} if each else {} for each in (old, new)]
        for steps in PairedSteps(old.steps if old else [], new.steps if new else []).pairs:
            results = [own.get(step.id) if step else None for step, own in zip(steps, by_step, strict=True)]
            step = steps[1] or steps[0]
            assert step
            name = f"{graph.input.name}: {step.label}" if len(graphs) > 1 else step.label
            yield from _parts(name, results[earlier is None :])


def _parts(name: str, results: Sequence[Result | None]) -> Iterator[ComparedResult]:
    """Yield an item for each cut of a Report, for each projection of a histogram, and else for the one number."""
    known = list(filter(None, results))
    for axis in dict.fromkeys(bins.axis for result in known for bins in result.histograms):
        own = [{bins.axis: bins for bins in each.histograms}.get(axis) if each else None for each in results]
        drawn = list(filter(None, own))
        compared = [[*each.edges, *each.contents] for each in drawn]
        yield ComparedResult(
            name=f"{name}, on {axis}" if axis else name,
            differs=_differ(compared) or _differ([each.checksums for each in known]),
            values=[each and _shown(each.numbers[""]) for each in results],
            axis=drawn[-1].title,
            curves=[each and _curve(each) for each in own],
        )
    if not any(result.histograms for result in known):
        for key in dict.fromkeys(key for result in known for key in result.numbers):
            numbers = [each.numbers.get(key) if each else None for each in results]
            compared = [[each.numbers[key]] if key else each.checksums for each in known if key in each.numbers]
            yield ComparedResult(
                name=f"{name}, {key}" if key else name,
                differs=_differ(compared),
                values=[None if each is None else _shown(each) for each in numbers],
            )


def _differ(lists: Sequence[Sequence[float]]) -> bool:
    if len(lists) < 2:
        return False
    return len(lists[0]) != len(lists[1]) or not all(
        math.isclose(ours, theirs, rel_tol=_TOLERANCE) or (math.isnan(ours) and math.isnan(theirs))
        for ours, theirs in zip(*lists, strict=True)
    )


def _shown(number: float) -> str:
    return f"{number:,.0f}" if number.is_integer() and abs(number) < 1e15 else f"{number:,.10g}"


def _curve(bins: Bins) -> ComparedCurve:
    contents = [each if math.isfinite(each) else None for each in bins.contents[1:-1]]
    return ComparedCurve(edges=bins.edges, contents=contents)
