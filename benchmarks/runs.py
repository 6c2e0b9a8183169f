"""Times runs, and compares their results."""

import sys
from collections import defaultdict

import numpy as np

from benchmarks.analysis import Analysis, Dataset, Results, ttbar
from benchmarks.client import Client
from benchmarks.figures import Series
from benchmarks.sides import TimedRun, timed
from hepdeck_model.errors import RunError
from hepdeck_testbed.network.relay import Relay


class Runs:
    """Times runs, counts their bytes at the relay, and checks that all runs over the same events agree."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._measured: dict[str, list[tuple[float, int]]] = defaultdict(list)
        self._expected: dict[str, Results] = {}

    def run(self, series: str, client: Client, dataset: str, urls: Dataset, analysis: Analysis = ttbar) -> TimedRun:
        """`dataset` names the events, and the analysis too where there are several."""
        before = self._relay.bytes_from_origin
        run = client.call(timed, urls, analysis)
        results = run.results
        self._measured[series].append((run.seconds, self._relay.bytes_from_origin - before))
        say(f"{series.replace('_', ', ')}: {run.seconds:.2f} s")
        expected = self._expected.setdefault(dataset, results)
        # Sums of weights depend on the order of their terms, in their last digits.
        if differing := [name for name in expected if not np.allclose(results[name], expected[name], 1e-10, 1e-9)]:
            raise RunError(f"The run {series} differs from the first over the same events in: {', '.join(differing)}")
        return run

    def expected(self, dataset: str) -> Results:
        return self._expected[dataset]

    def seconds(self, name: str) -> float:
        return self.series(name).median_seconds

    def series(self, name: str) -> Series:
        measured = self._measured[name]
        return Series(seconds=[each[0] for each in measured], origin_bytes=[each[1] for each in measured])


def say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
