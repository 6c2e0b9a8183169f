"""Live cuts under a cell, and the cut flow. The page sends its questions to the kernel over a comm."""

import threading
import traceback
import uuid
from typing import TYPE_CHECKING, Any

from hepdeck import _outputs, _progress
from hepdeck_model.explore.cut_flow import CutFlow
from hepdeck_model.explore.messages import AS_BOOKED, CutAnswer, CutQuestion, CutView, PlotsQuestion
from hepdeck_model.text.urls import redact

if TYPE_CHECKING:
    from hepdeck_engine.rdf.kernel.explore.exploration import Exploration

_COMM_TARGET = "hepdeck.explore"
_MOST_VIEWS = 100

_views: dict[str, "LiveCuts"] = {}


def explore(histograms: Any) -> "LiveCuts":
    """Show histograms with a slider for each threshold and a switch for each filter, as the last line of a cell.

    `histograms` is what Histo1D or VariationsFor returns on a cluster's dataframe, or a list or a dict of those.
    """
    from hepdeck_engine.rdf.kernel.explore.exploration import Exploration
    from hepdeck_engine.rdf.kernel.explore.graph import targets_of

    return LiveCuts(Exploration(targets_of(histograms)))


def cut_flow(histograms: Any, weight: str | None = None) -> CutFlow:
    """Return the entries, weighted yields and efficiencies after each cut, for each sample.

    It takes what `explore` does, and dataframes too. `weight` names a column, and is by default the histogram's weight.
    """
    from hepdeck_engine.rdf.kernel.explore.exploration import cut_flow_of

    return cut_flow_of(histograms, weight)


class LiveCuts:
    """The view that `explore` returns."""

    def __init__(self, exploration: "Exploration") -> None:
        self._id = uuid.uuid4().hex
        self._exploration = exploration
        self._settings = AS_BOOKED
        self._answer = CutAnswer(code=exploration.code(self._settings), results=exploration.results(self._settings))

    @property
    def code(self) -> str:
        """The code that books the histograms with the cuts as they now stand."""
        return self._exploration.outline.preamble + self._exploration.code(self._settings)

    @property
    def cut_flow(self) -> CutFlow:
        """The cut flow with the cuts as they now stand."""
        return (self._answer.results or self._exploration.results(self._settings)).cut_flow

    def __repr__(self) -> str:
        return self._answer.results.text if self._answer.results else str(self._answer.failure)

    def _repr_mimebundle_(self, **_: object) -> dict[str, object] | None:
        if not _progress.in_notebook():
            return None
        import comm

        comm.get_comm_manager().register_target(_COMM_TARGET, _on_open)
        _views[self._id] = self
        for oldest in list(_views)[:-_MOST_VIEWS]:
            del _views[oldest]
        outline = self._exploration.outline
        view = CutView(exploration=self._id, outline=outline, settings=self._settings, answer=self._answer)
        return _outputs.cuts_output(view)

    def _answer_to(self, question: CutQuestion) -> CutAnswer:
        if question.asked is None:
            return CutAnswer()
        answer = self._exploration.answer(question.asked)
        if isinstance(question.asked, PlotsQuestion) and answer.code:
            self._settings, self._answer = question.asked.settings, answer
        return answer


def _on_open(channel: Any, _: object) -> None:
    channel.on_msg(lambda message: _on_question(channel, message["content"]["data"]))


def _on_question(channel: Any, data: object) -> None:
    """A question for a view that this kernel does not have gets no answer, as after a restart."""
    try:
        question = CutQuestion.model_validate(data)
        if not (view := _views.get(question.exploration)):
            return
        if threading.current_thread() is not threading.main_thread():
            answer = CutAnswer(
                failure="ROOT cannot be used in a subshell. Open the notebook on its kernel's main shell."
            )
        else:
            answer = view._answer_to(question)
    except KeyboardInterrupt:
        answer = CutAnswer(failure="The kernel was interrupted.")
    except Exception as error:
        answer = CutAnswer(failure=redact("".join(traceback.format_exception_only(error))))
    channel.send(answer.model_dump(mode="json"))
