"""Answers the questions of the view of live cuts. It knows nothing of how they arrive."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hepdeck_engine.kernel import recording
from hepdeck_engine.kernel.explore.picture import picture
from hepdeck_engine.rdf.kernel.booking import check_columns
from hepdeck_engine.rdf.kernel.explore import code
from hepdeck_engine.rdf.kernel.explore.cut_flow import CutFlowBooking
from hepdeck_engine.rdf.kernel.explore.cuts import Cuts
from hepdeck_engine.rdf.kernel.explore.events import events_in_bin
from hepdeck_engine.rdf.kernel.explore.graph import Target, frames_of, targets_of
from hepdeck_engine.rdf.kernel.explore.n_minus_one import n_minus_one
from hepdeck_engine.rdf.kernel.explore.rebooking import Rebooking, cells, contents, plot_of
from hepdeck_engine.read_errors import reports_failed_read
from hepdeck_model.errors import Error, InputError, RunCancelledError, RunError
from hepdeck_model.explore.cut_flow import CutFlow
from hepdeck_model.explore.messages import (
    AS_BOOKED,
    CutAnswer,
    CutOutline,
    CutPlot,
    CutResults,
    CutSettings,
    CutView,
    EventsQuestion,
    NMinusOneQuestion,
    PlotsQuestion,
)
from hepdeck_model.text.urls import redact

_ONLY_LAST_YIELD = (
    "The weights cannot be computed for entries that fail the cuts. So only the last row has a yield, and the "
    "efficiencies are of entries."
)


class Exploration:
    def __init__(self, targets: Sequence[Target], id_: str = "") -> None:
        self._id = id_
        self._targets = targets
        self._cuts = Cuts(targets)
        self._frames = frames_of(targets[0].head)
        self._weighs_early = True
        self.outline = CutOutline(
            cluster=self._frames.cluster, cuts=self._cuts.all, preamble=code.preamble(self._frames.cluster, targets)
        )

    def first_view(self) -> CutView:
        """Run the graphs as they were booked."""
        answer = CutAnswer(code=self.code(AS_BOOKED), results=self.results(AS_BOOKED))
        return CutView(exploration=self._id, outline=self.outline, settings=AS_BOOKED, answer=answer)

    def code(self, settings: CutSettings) -> str:
        """Return the code that follows the outline's preamble."""
        return code.analysis(self._cuts, self._targets, settings)

    def results(self, settings: CutSettings) -> CutResults:
        plots, cut_flow = self.run(settings)
        steps = dict.fromkeys(step for target in self._targets for step in target.steps if self._cuts.of(step))
        shown = (step for step in steps if not self._cuts.is_off(step, settings))
        captions = dict.fromkeys(filter(None, (self._cuts.code(step, settings) for step in shown)))
        drawn = picture(plots, list(captions))
        return CutResults(
            plots=plots,
            cut_flow=cut_flow,
            text=str(cut_flow),
            csv=cut_flow.to_csv(),
            latex=cut_flow.to_latex(),
            picture=drawn,
        )

    def run(self, settings: CutSettings) -> tuple[list[CutPlot], CutFlow]:
        try:
            return self._run(settings, weighs_early=self._weighs_early)
        except RunError as error:
            may_be_weights = self._weighs_early and any(target.weight for target in self._targets)
            if isinstance(error, RunCancelledError) or settings != AS_BOOKED or not may_be_weights:
                raise
            # A weight may be defined above the filter that guards it, since RDataFrame evaluates it only below.
            results = self._run(settings, weighs_early=False)
            self._weighs_early = False
            return results

    def answer(self, asked: PlotsQuestion | NMinusOneQuestion | EventsQuestion) -> CutAnswer:
        """Never raises an error that the user can fix: the answer has it."""
        with recording.series(f"{self._id} {type(asked).__name__}"):
            return self._answer(asked)

    def _answer(self, asked: PlotsQuestion | NMinusOneQuestion | EventsQuestion) -> CutAnswer:
        written = None
        try:
            self._cuts.check(asked.settings)
            if isinstance(asked, PlotsQuestion):
                written = self.code(asked.settings)
                return CutAnswer(code=written, results=self.results(asked.settings))
            if isinstance(asked, NMinusOneQuestion):
                return CutAnswer(n_minus_one=n_minus_one(self._booking(), self._cuts, self._targets, asked))
            if asked.plot not in range(len(self._targets)):
                raise InputError(f"There is no plot {asked.plot}.")
            return CutAnswer(events=events_in_bin(self._booking(), self._targets[asked.plot], asked))
        except Error as error:
            return CutAnswer(code=written, failure=redact(f"{_advice(error, asked)}\n{error}".strip()))

    def _booking(self) -> Rebooking:
        return Rebooking(self._cuts, self._frames)

    def _run(self, settings: CutSettings, *, weighs_early: bool) -> tuple[list[CutPlot], CutFlow]:
        booking = self._booking()
        plots = [self._book_plot(booking, target, settings) for target in self._targets if target.model]
        cut_flow = CutFlowBooking(booking, self._cuts, self._targets, settings, weighs_early=weighs_early)
        notes = booking.run()
        return [plot() for plot in plots], cut_flow.table(notes if weighs_early else [*notes, _ONLY_LAST_YIELD])

    def _book_plot(self, booking: Rebooking, target: Target, settings: CutSettings) -> Callable[[], CutPlot]:
        """The starting shape is booked anew, since code, globals or files may have changed. It is mostly stored."""
        now, start = (booking.histogram(booking.chain(target, each)[-1], target) for each in (settings, AS_BOOKED))
        varied = booking.keep(now.create_variations()) if target.is_varied else None

        def plot() -> CutPlot:
            nominal = plot_of(target, now.GetValue(), start.GetValue())
            if varied is None:
                return nominal
            rows = np.array([cells(varied[key]) for key in varied.GetKeys()])
            return nominal.model_copy(update={"band": (contents(rows.min(axis=0)), contents(rows.max(axis=0)))})

        return plot


def cut_flow_of(given: object, weight: str | None) -> CutFlow:
    """`given` has histograms or dataframes. `weight` takes the place of the histograms' own."""
    targets = [replace(each, model=None, weight=weight or each.weight) for each in targets_of(given, takes_frames=True)]
    # Data has no weights, so the column need not be in every dataframe.
    schemas = [each.schema_after(len(each.steps)) for each in targets]
    has_weight = [
        bool(each.weight and schema.HasColumn(each.weight)) for each, schema in zip(targets, schemas, strict=True)
    ]
    if weight and not any(has_weight):
        check_columns(schemas[0], "cut_flow", [weight])
    targets = [each if has else replace(each, weight=None) for each, has in zip(targets, has_weight, strict=True)]
    return Exploration(targets).run(AS_BOOKED)[1]


def _advice(error: Error, asked: PlotsQuestion | NMinusOneQuestion | EventsQuestion) -> str:
    if not isinstance(error, RunError) or isinstance(error, RunCancelledError) or reports_failed_read(str(error)):
        return ""
    if isinstance(asked, NMinusOneQuestion):
        return "If this cut guards an index in a later step, it has no N-1 plot."
    if isinstance(asked, PlotsQuestion) and asked.settings != AS_BOOKED:
        return "The run has failed. If a cut that is now off or looser guards an index in a later step, put it back."
    return ""
