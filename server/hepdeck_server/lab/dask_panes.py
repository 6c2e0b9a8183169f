"""Gives dask-labextension the list of a dashboard's panes, and keeps it from starting unauthenticated clusters."""

from typing import NoReturn

import dask

from hepdeck_model.errors import ClusterError

INDEX = "individual-plots.json"
"""dask-labextension polls this page. Relaying it would open the dashboard of a cluster that nobody looks at."""

# This is only a part of Dask's list: our workers have no GPU panes, and their profiler is off.
PANES = {
    title: f"/individual-{page}"
    for title, page in {
        "Task Stream": "task-stream",
        "Progress": "progress",
        "Graph": "graph",
        "Groups": "groups",
        "Exceptions": "exceptions",
        "Occupancy": "occupancy",
        "Processing": "nprocessing",
        "Workers": "workers",
        "Workers Memory": "workers-memory",
        "Workers Network": "workers-network",
        "Cluster Memory": "cluster-memory",
        "Bandwidth": "bandwidth-workers",
        "Scheduler System": "scheduler-system",
    }.items()
}


def refuse_unauthenticated_clusters() -> None:
    """Make dask-labextension's NEW button fail with an explanation.

    It would start a LocalCluster, on which anyone on this host can run code as the user. A factory that the site or
    the user has configured is left as it is.
    """
    factory = dask.config.get("labextension.factory", {})
    if factory.get("class", "LocalCluster") == "LocalCluster" and not factory.get("kwargs"):
        dask.config.set(
            {"labextension.factory.module": __name__, "labextension.factory.class": refuse_to_start.__name__}
        )


def refuse_to_start(**_: object) -> NoReturn:
    raise ClusterError(
        "Start clusters in the hepdeck sidebar. One started here would have no authentication. "
        "To allow that, set labextension.factory.kwargs in Dask's configuration."
    )
