"""Timed runs."""

import sys
from collections import defaultdict

from benchmarks.analysis import Results
from benchmarks.client import Client
from benchmarks.figures import Series
from hepdeck_model.errors import RunError
from hepdeck_testbed.relay import Relay


class Runs:
    """Times runs, counts their bytes at the relay, and checks that all runs over the same events agree."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._measured: dict[str, list[tuple[float, int]]] = defaultdict(list)
        self._expected: dict[str, Results] = {}

    def run(self, series: str, client: Client, dataset: str, urls: list[str]) -> None:
        before = self._relay.bytes_from_origin
        seconds, results = client.analyse(urls)
        self._measured[series].append((seconds, self._relay.bytes_from_origin - before))
        say(f"{series.replace('_', ', ')}: {seconds:.1f} s")
        expected = self._expected.setdefault(dataset, results)
        if differing := [name for name in expected if results[name] != expected[name]]:
            raise RunError(f"The run {series} differs from the first over the same events in: {', '.join(differing)}")

    def series(self, name: str) -> Series:
        measured = self._measured[name]
        return Series(seconds=[each[0] for each in measured], origin_bytes=[each[1] for each in measured])


def say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
