"""The two things that are compared. Each is a running cluster that makes RDataFrames."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

type MakeFrame = Callable[[list[str]], Any]


@contextmanager
def stock_cluster(workers: int, partitions: int) -> Iterator[MakeFrame]:
    """ROOT's distributed RDataFrame on a plain Dask LocalCluster."""
    import ROOT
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
        yield lambda urls: ROOT.RDataFrame("Events", urls, executor=client, npartitions=partitions)


@contextmanager
def hepdeck_cluster(workers: int, cache: str, home: Path) -> Iterator[MakeFrame]:
    """hepdeck's Local backend. Its state goes to `home`, away from the user's own clusters."""
    os.environ.update(HEPDECK_HOME=str(home), HEPDECK_REUSE="off")
    # Here as on the stock side, so that loading ROOT counts as start-up.
    import ROOT  # noqa: F401

    import hepdeck

    with hepdeck.start("local", workers=workers, cache=cache) as cluster:
        cluster.wait(workers)
        yield lambda urls: cluster.RDataFrame("Events", urls)
