"""The process that holds the dataset view's live cuts, so that ROOT stays out of the server.

Each line of its input is an Opening or a CutQuestion. It writes Replies.
"""

import os
import sys
import threading
import traceback
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, TextIO

from pydantic import TypeAdapter

from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_backends.transport import tls_errors
from hepdeck_cache import plugin, spec
from hepdeck_engine.kernel.observed import ObservedExecutor
from hepdeck_model import run_text
from hepdeck_model.errors import ClusterError, Error, RunError
from hepdeck_model.explore.messages import CutAnswer, CutQuestion, CutView
from hepdeck_model.records import RunRecord
from hepdeck_model.text.urls import redact
from hepdeck_server.lab.data import samples
from hepdeck_server.lab.data.messages import ListedSamples
from hepdeck_server.lab.explore.messages import ExplorationProgress, Opening, Reply

if TYPE_CHECKING:
    from hepdeck_engine.rdf.kernel.explore.exploration import Exploration

_MOST_KEPT = 8
_REQUEST = TypeAdapter[Opening | CutQuestion](Opening | CutQuestion)


class _Explorations:
    def __init__(self, replies: TextIO) -> None:
        self._replies = replies
        self._kept: dict[str, tuple[Exploration, ClusterExecutor]] = {}

    def serve(self, request: Opening | CutQuestion) -> None:
        try:
            reply = (
                Reply(view=self._open(request)) if isinstance(request, Opening) else Reply(answer=self._ask(request))
            )
        except Exception as error:
            text = str(error) if isinstance(error, Error) else "".join(traceback.format_exception_only(error))
            reply = Reply(failure=redact(text))
        self._send(reply)

    def _open(self, opening: Opening) -> CutView:
        self._send(Reply(progress=ExplorationProgress(text="Starting ROOT, and compiling.")))
        executor = ClusterExecutor(opening.cluster)
        try:
            exploration = self._booked(opening, executor)
            view = exploration.first_view()
        except BaseException:
            executor.close()
            raise
        self._kept[view.exploration] = exploration, executor
        for oldest in list(self._kept)[:-_MOST_KEPT]:
            self._kept.pop(oldest)[1].close()
        return view

    def _booked(self, opening: Opening, executor: ClusterExecutor) -> "Exploration":
        from hepdeck_engine.rdf.kernel.explore import from_form
        from hepdeck_engine.rdf.kernel.explore.exploration import Exploration
        from hepdeck_engine.rdf.kernel.explore.graph import targets_of
        from hepdeck_engine.rdf.kernel.frames import Frames

        cache = executor.record.cache
        if not executor.shares_cache:
            cache = replace(spec.resolve(None), mounts=cache.mounts, offline=cache.offline)
        observed = ObservedExecutor(executor, lambda: nullcontext(self._on_progress))
        frames, files = Frames(observed, partial(plugin.reading_through, cache)), opening.files
        booked: object
        if isinstance(files, ListedSamples):
            simulation, data = samples.dataframes(files, opening.tree, frames)
            scaled = list(zip(simulation, opening.factors, strict=True))
            booked = from_form.book_samples(scaled, data, opening.quantity, opening.bins)
        else:
            frame = frames.make(opening.tree, files.for_dataframe)
            booked = from_form.book_histogram(frame, opening.quantity, opening.bins)
        return Exploration(targets_of(booked), opening.exploration)

    def _ask(self, question: CutQuestion) -> CutAnswer:
        if question.exploration not in self._kept:
            raise RunError("The Jupyter server no longer holds these live cuts. Open them again.")
        exploration, executor = self._kept[question.exploration]
        if question.asked:
            return exploration.answer(question.asked)
        try:
            executor.status()
        except ClusterError:  # a cluster of that name may run again, and needs a new connection
            self._kept.pop(question.exploration)[1].close()
            raise
        return CutAnswer()

    def _on_progress(self, run: RunRecord) -> bool:
        if run.state == "running":
            self._send(Reply(progress=ExplorationProgress(text=run_text.progress(run), run=run.id)))
        return True

    def _send(self, reply: Reply) -> None:
        print(reply.model_dump_json(), file=self._replies, flush=True)


def _read_requests(requests: TextIO, queue: SimpleQueue[str]) -> None:
    try:
        for line in requests:
            queue.put(line)
    finally:
        os._exit(0)  # the server is gone, and the cluster cancels the runs of a client that leaves


def main() -> None:
    # ROOT prints to standard output, so the replies get a descriptor of their own.
    explorations = _Explorations(os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8"))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    queue: SimpleQueue[str] = SimpleQueue()
    requests = os.fdopen(os.dup(sys.stdin.fileno()), encoding="utf-8")
    threading.Thread(target=_read_requests, args=(requests, queue), daemon=True).start()
    tls_errors.isolate_connections()
    while True:
        explorations.serve(_REQUEST.validate_json(queue.get()))


if __name__ == "__main__":
    main()
