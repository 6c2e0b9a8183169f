"""The process that carries out errands, so that ROOT's start and its crashes stay out of the server.

It reads an Order or the word "cancel" from each line of its input, and writes an BackgroundOperation for each change.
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
from hepdeck_model.histograms import Histogram, Quantity
from hepdeck_model.records import RunRecord
from hepdeck_model.text.urls import redact
from hepdeck_server.lab.data import size_filter
from hepdeck_server.lab.data.messages import BackgroundOperation, Order
from hepdeck_server.lab.data.notebook_code import notebook_code


class _Work:
    def __init__(self, order: Order, answers: TextIO) -> None:
        self.cancelled = threading.Event()
        self._order = order
        self._answers = answers
        self._errand = BackgroundOperation(id=order.id)
        self._observing = lambda: nullcontext(self._watch)

    def carry_out(self) -> None:
        order = self._order
        try:
            with closing(ClusterExecutor(order.cluster)) as executor:
                if isinstance(order.work, Quantity):
                    self._plot(executor, order.work)
                else:
                    self._begin("Warming")
                    cache = cache_of_cluster(executor, say=self._remark, observing=self._observing)
                    cache.warm(order.patterns, order.work, order.tree)
        except RunCancelledError:
            self._send(state="cancelled")
        except Exception as error:
            text = str(error) if isinstance(error, Error) else "".join(traceback.format_exception_only(error))
            text, suggested = size_filter.advise(text, order.work) if isinstance(order.work, Quantity) else (text, None)
            self._send(state="failed", error=redact(text), suggested_filter=suggested, histogram=None)
        else:
            self._send(state="done")

    def _plot(self, executor: ClusterExecutor, quantity: Quantity) -> None:
        self._begin("Starting ROOT")
        from hepdeck_engine.rdf.kernel import histogram
        from hepdeck_engine.rdf.kernel.frames import Frames

        self._begin("Compiling")
        order, cache = self._order, executor.record.cache
        if not executor.shares_cache:
            cache = replace(spec.resolve(None), mounts=cache.mounts, offline=cache.offline)
        frames = Frames(ObservedExecutor(executor, self._observing), partial(plugin.reading_through, cache))
        filled, derivation = histogram.fill(frames.make(order.tree, order.patterns), quantity, self._tell)
        code = notebook_code(order.cluster, order.patterns, order.tree or "", quantity.text, derivation, filled)
        self._note(histogram=filled, code=code)

    def _tell(self, step: str, so_far: Histogram | None) -> None:
        if so_far:
            self._note(histogram=so_far)  # goes out with the run's next report
        else:
            self._begin(step)

    def _begin(self, step: str) -> None:
        if self.cancelled.is_set():
            raise RunCancelledError
        self._send(step=step, run=None, histogram=None)

    def _watch(self, run: RunRecord) -> bool:
        self._send(run=run)
        return not self.cancelled.is_set()

    def _remark(self, remark: str) -> None:
        self._note(remarks=[*self._errand.remarks, remark])

    def _note(self, **changes: object) -> None:
        self._errand = self._errand.model_copy(update=changes)

    def _send(self, **changes: object) -> None:
        self._note(**changes)
        print(self._errand.model_dump_json(), file=self._answers, flush=True)


def _listen(orders: TextIO, answers: TextIO, queue: SimpleQueue[_Work]) -> None:
    work = None
    try:
        for line in orders:
            if line != "cancel\n":
                queue.put(work := _Work(Order.model_validate_json(line), answers))
            elif work:
                work.cancelled.set()
    finally:
        # The server is gone. The cluster cancels the runs of a client that leaves.
        os._exit(0)


def main() -> None:
    # ROOT prints to standard output, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    orders = os.fdopen(os.dup(sys.stdin.fileno()), encoding="utf-8")
    tls_errors.keep_apart()
    queue: SimpleQueue[_Work] = SimpleQueue()
    threading.Thread(target=_listen, args=(orders, answers, queue), daemon=True).start()
    while True:
        queue.get().carry_out()


if __name__ == "__main__":
    main()
