"""The process that runs background operations, so that ROOT's start-up and its crashes stay out of the server.

Each line of its input is a BackgroundRequest or the word "cancel". It writes a BackgroundOperation for each change.
"""

import os
import sys
import threading
import traceback
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import TextIO

from hepdeck_backends.caches.cache import cache_of_cluster
from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_backends.transport import tls_errors
from hepdeck_cache import plugin, spec
from hepdeck_engine.kernel.observed import ObservedExecutor
from hepdeck_model.errors import Error, RunCancelledError
from hepdeck_model.histograms import Histogram, Histogram2D, Quantity, Titles
from hepdeck_model.records import RunRecord
from hepdeck_model.text.barns import luminosity_in_inverse_fb
from hepdeck_model.text.urls import redact
from hepdeck_server.lab.data import samples, size_filter
from hepdeck_server.lab.data.messages import BackgroundOperation, BackgroundRequest
from hepdeck_server.lab.data.notebook_code import notebook_code, stack_code


class _RunningOperation:
    def __init__(self, request: BackgroundRequest, updates: TextIO) -> None:
        self.cancelled = threading.Event()
        self._request = request
        self._updates = updates
        self._state = BackgroundOperation(id=request.id, remarks=request.remarks)
        self._observing = lambda: nullcontext(self._on_run_progress)

    def execute(self) -> None:
        request = self._request
        try:
            with closing(ClusterExecutor(request.cluster)) as executor:
                if isinstance(request.work, Quantity):
                    self._plot(executor, request.work)
                else:
                    self._begin_step("Warming")
                    cache = cache_of_cluster(executor, say=self._add_remark, observing=self._observing)
                    cache.warm(request.patterns, request.work, request.tree)
        except RunCancelledError:
            self._send(state="cancelled")
        except Exception as error:
            text = str(error) if isinstance(error, Error) else "".join(traceback.format_exception_only(error))
            suggested = None
            if isinstance(request.work, Quantity):
                text, suggested = size_filter.advise(text, request.work)
            if request.samples:
                text = samples.in_the_forms_words(text, request.samples.form)
            self._send(
                state="failed", error=redact(text), suggested_filter=suggested, histogram=None, histogram_2d=None
            )
        else:
            self._send(state="done")

    def _plot(self, executor: ClusterExecutor, quantity: Quantity) -> None:
        self._begin_step("Starting ROOT")
        from hepdeck_engine.rdf.kernel import histogram
        from hepdeck_engine.rdf.kernel.frames import Frames

        self._begin_step("Compiling")
        request, cache = self._request, executor.record.cache
        if not executor.shares_cache:
            cache = replace(spec.resolve(None), mounts=cache.mounts, offline=cache.offline)
        frames = Frames(ObservedExecutor(executor, self._observing), partial(plugin.reading_through, cache))
        tree, titles = request.tree or "", _titles(quantity)
        self._update(titles=titles)
        if request.samples:
            simulation, data = samples.dataframes(request.samples, tree, frames)
            luminosity = luminosity_in_inverse_fb(request.samples.form.luminosity)
            stack, bins = histogram.fill_stack(simulation, data, luminosity, quantity, self._on_plot_progress)
            code = stack_code(request.cluster, request.samples, tree, quantity, bins)
            self._update(stack=stack, code=code, remarks=[*self._state.remarks, *stack.remarks], run=frames.last_run)
            return
        filled, derivation = histogram.fill(frames.make(tree, request.for_dataframe), quantity, self._on_plot_progress)
        self._show(filled)
        self._update(code=notebook_code(request.cluster, request, tree, titles, derivation, filled))

    def _on_plot_progress(self, step: str, so_far: Histogram | Histogram2D | None) -> None:
        if so_far:
            self._show(so_far)  # is sent with the run's next progress
        else:
            self._begin_step(step)

    def _show(self, filled: Histogram | Histogram2D) -> None:
        self._update(**{"histogram" if isinstance(filled, Histogram) else "histogram_2d": filled})

    def _begin_step(self, step: str) -> None:
        if self.cancelled.is_set():
            raise RunCancelledError
        self._send(step=step, run=None, histogram=None, histogram_2d=None)

    def _on_run_progress(self, run: RunRecord) -> bool:
        self._send(run=run)
        return not self.cancelled.is_set()

    def _add_remark(self, remark: str) -> None:
        self._update(remarks=[*self._state.remarks, remark])

    def _update(self, **changes: object) -> None:
        self._state = self._state.model_copy(update=changes)

    def _send(self, **changes: object) -> None:
        self._update(**changes)
        print(self._state.model_dump_json(), file=self._updates, flush=True)


def _titles(quantity: Quantity) -> Titles:
    parts = [
        f"where {quantity.filter}" * bool(quantity.filter),
        f"weighted by {quantity.weight}" * bool(quantity.weight),
    ]
    return Titles(x=quantity.text, y=quantity.y.text if quantity.y else "", above=", ".join(filter(None, parts)))


def _read_requests(requests: TextIO, updates: TextIO, queue: SimpleQueue[_RunningOperation]) -> None:
    latest = None
    try:
        for line in requests:
            if line != "cancel\n":
                queue.put(latest := _RunningOperation(BackgroundRequest.model_validate_json(line), updates))
            elif latest:
                latest.cancelled.set()
    finally:
        # The server is gone. The cluster cancels the runs of a client that leaves.
        os._exit(0)


def main() -> None:
    # ROOT prints to standard output, so the updates get a descriptor of their own.
    updates = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests = os.fdopen(os.dup(sys.stdin.fileno()), encoding="utf-8")
    tls_errors.isolate_connections()
    queue: SimpleQueue[_RunningOperation] = SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests, updates, queue), daemon=True).start()
    while True:
        queue.get().execute()


if __name__ == "__main__":
    main()
