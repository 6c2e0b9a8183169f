"""The things that are compared. Each makes RDataFrames, and all but one are running clusters."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol
from unittest.mock import patch

from benchmarks.analysis import Analysis, Dataset, Results
from hepdeck_model.records import RunRecord


class Side(Protocol):
    @property
    def last_run(self) -> RunRecord | None: ...

    def frame(self, *args: Any) -> Any: ...

    def add_worker(self) -> None:
        """Add a worker, and return when it has started ROOT and run a small graph."""


@dataclass(frozen=True)
class TimedRun:
    seconds: float
    """The time from making the RDataFrame to holding every result."""
    booking_seconds: float
    """The part of `seconds` until all was booked."""
    planning_seconds: float
    """The time from the booking to hepdeck's plan: reading the C++, taking the globals and making the keys."""
    results: Results
    record: RunRecord | None


def timed(side: Side, urls: Dataset, analysis: Analysis) -> TimedRun:
    began = time.perf_counter()
    booked = analysis(side.frame(urls()) if callable(urls) else side.frame("Events", urls))
    booking_seconds = time.perf_counter() - began
    with _planning_timed(is_hepdeck=isinstance(side, Hepdeck)) as planning:
        results = booked()
    return TimedRun(time.perf_counter() - began, booking_seconds, sum(planning), results, side.last_run)


@contextmanager
def _planning_timed(*, is_hepdeck: bool) -> Iterator[list[float]]:
    seconds: list[float] = []
    if not is_hepdeck:
        yield seconds
        return
    from hepdeck_engine.rdf.kernel.planning import plan_run

    def timed_plan(*args: Any) -> Any:
        began = time.perf_counter()
        plan = plan_run(*args)
        seconds.append(time.perf_counter() - began)
        return plan

    with patch("hepdeck_engine.rdf.kernel.frames.plan_run", timed_plan):
        yield seconds


@dataclass(frozen=True)
class Stock:
    client: Any
    partitions: int
    last_run = None

    def frame(self, *args: Any) -> Any:
        import ROOT

        return ROOT.RDataFrame(*args, executor=self.client, npartitions=self.partitions)

    def add_worker(self) -> None:
        before = set(self.client.nthreads())
        self.client.cluster.scale(len(before) + 1)
        self.client.wait_for_workers(len(before) + 1)
        self.client.run(_run_small_graph, workers=list(set(self.client.nthreads()) - before))


def _run_small_graph() -> None:
    import ROOT

    events = ROOT.RDataFrame(2).Define("pt", "ROOT::RVecF{1, 2}").Filter("Sum(pt > 1) >= 1")
    events.Define("total", "Sum(pt)").Histo1D(("h", "", 10, 0, 1), "total").GetValue()


@dataclass(frozen=True)
class Hepdeck:
    cluster: Any

    @property
    def last_run(self) -> RunRecord | None:
        record: RunRecord | None = self.cluster.last_run
        return record

    def frame(self, *args: Any) -> Any:
        return self.cluster.RDataFrame(*args)

    def add_worker(self) -> None:
        self.cluster.scale(len(self.cluster.client.nthreads()) + 1)
        self.cluster.wait()


class Threads:
    last_run = None

    def frame(self, *args: Any) -> Any:
        import ROOT

        return ROOT.RDataFrame(*args)

    def add_worker(self) -> None:
        raise NotImplementedError("ROOT's pool of threads has a fixed size.")


@contextmanager
def local_rdataframe(threads: int) -> Iterator[Side]:
    """ROOT's own RDataFrame, compiling with -O2."""
    os.environ["EXTRA_CLING_ARGS"] = "-O2"
    import ROOT

    if threads > 1:
        ROOT.EnableImplicitMT(threads)
    yield Threads()


def set_reuse(_: Side, value: str) -> None:
    os.environ["HEPDECK_REUSE"] = value


@contextmanager
def stock_cluster(workers: int, partitions: int) -> Iterator[Side]:
    """ROOT's distributed RDataFrame on a plain Dask LocalCluster."""
    import ROOT  # noqa: F401
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            # So that Dask never pauses a worker.
            memory_limit=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield Stock(client, partitions)


@contextmanager
def hepdeck_cluster(
    workers: int | None,
    cache: str | None,
    home: Path,
    reuse: str = "off",
    backend: str = "local",
    **options: Any,
) -> Iterator[Side]:
    """A hepdeck cluster; without `workers`, the one that runs already. Its state goes to `home`."""
    os.environ.update(HEPDECK_HOME=str(home), HEPDECK_REUSE=reuse)
    # ROOT is imported here, as on the stock side, so that loading ROOT counts as start-up.
    import ROOT  # noqa: F401

    import hepdeck

    if workers is None:
        yield Hepdeck(hepdeck.connect(backend))
        return
    with hepdeck.start(backend, workers=workers, cache=cache, **options) as cluster:
        cluster.wait(workers)
        yield Hepdeck(cluster)
