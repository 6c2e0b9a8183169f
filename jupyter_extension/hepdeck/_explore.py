"""Live cuts under a cell, and the cut flow. The page sends its questions to the kernel over a comm."""

import threading
import traceback
import uuid
from typing import TYPE_CHECKING, Any

from hepdeck import _outputs, _progress
from hepdeck_model.explore.cut_flow import CutFlow
from hepdeck_model.explore.messages import CutAnswer, CutQuestion, PlotsQuestion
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

    return LiveCuts(Exploration(targets_of(histograms), uuid.uuid4().hex))


def cut_flow(histograms: Any, weight: str | None = None) -> CutFlow:
    """Return the entries, weighted yields and efficiencies after each cut, for each sample.

    It takes what `explore` does, and dataframes too. `weight` names a column, and is by default the histogram's weight.
    """
    from hepdeck_engine.rdf.kernel.explore.exploration import cut_flow_of

    return cut_flow_of(histograms, weight)


class LiveCuts:
    """The view that `explore` returns."""

    def __init__(self, exploration: "Exploration") -> None:
        self._exploration = exploration
        self._view = exploration.first_view()

    @property
    def code(self) -> str:
        """The code that books the histograms with the cuts as they now stand."""
        return self._view.outline.preamble + self._exploration.code(self._view.settings)

    @property
    def cut_flow(self) -> CutFlow:
        """The cut flow with the cuts as they now stand."""
        return (self._view.answer.results or self._exploration.results(self._view.settings)).cut_flow

    def __repr__(self) -> str:
        answer = self._view.answer
        return answer.results.text if answer.results else str(answer.failure)

    def _repr_mimebundle_(self, **_: object) -> dict[str, object] | None:
        if not _progress.in_notebook():
            return None
        import comm

        comm.get_comm_manager().register_target(_COMM_TARGET, _on_open)
        _views[self._view.exploration] = self
        for oldest in list(_views)[:-_MOST_VIEWS]:
            del _views[oldest]
        return _outputs.cuts_output(self._view)

    def _answer_to(self, question: CutQuestion) -> CutAnswer:
        if question.asked is None:
            return CutAnswer()
        answer = self._exploration.answer(question.asked)
        if isinstance(question.asked, PlotsQuestion) and answer.code:
            self._view = self._view.model_copy(update={"settings": question.asked.settings, "answer": answer})
        return answer


def _on_open(channel: Any, _: object) -> None:
    # `on_msg` would run IPython's hooks around each question, and ROOT's then sleeps for a tenth of a second.
    channel.handle_msg = lambda message: _on_question(channel, message["content"]["data"])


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
