"""A notebook's handle on a cluster."""

import functools
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

from distributed import Client

from hepdeck import _constructors, _dataset, _outputs, _progress, _submitted
from hepdeck_backends.caches.cache import Cache, cache_of_cluster, named_cache
from hepdeck_backends.client import clusters
from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_backends.client.notices import WaitNotices
from hepdeck_backends.other_tools import current_client
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import tls_errors
from hepdeck_backends.transport.threads import blocking
from hepdeck_cache import plugin, spec
from hepdeck_engine.kernel.observed import ObservedExecutor
from hepdeck_model.clusters import ScaleRequest, StartRequest
from hepdeck_model.errors import ClusterError, InputError, NoSuchClusterError
from hepdeck_model.records import RunRecord

if TYPE_CHECKING:
    from hepdeck_engine.rdf.kernel.frames import Frames

type OnBadFile = Literal["raise", "skip"]


def start(backend: str = "local", *, name: str | None = None, **options: Any) -> "Cluster":
    """Start a cluster, which runs until it is stopped or has been idle for too long, even if this process ends.

    `backend` names a backend or a site profile. Options include `workers`, `cache` (a directory, a name, root://xcache,
    s3://bucket or "off"), `cache_limit` (such as "50GB") and `idle_minutes`; the sidebar shows them all.
    Returns before the workers are ready; a run waits for them by itself.
    """
    options = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in options.items()}
    request = StartRequest.checked({"backend": backend, "name": name, "options": options})
    return Cluster(blocking(clusters.start(request)).name)


def connect(name: str) -> "Cluster":
    """Connect to a cluster that was started from the sidebar, the command line or another kernel."""
    while blocking(clusters.status(name)).state == "starting":
        time.sleep(0.2)
    return Cluster(name)


def use(cluster: "Cluster | str | None") -> None:
    """Have `ROOT.RDataFrame`, `FromSpec` and ROOT's distributed constructors make dataframes on this cluster.

    It is given as a Cluster or by its name. None makes them ROOT's own again.
    """
    if not (cluster is None or isinstance(cluster, Cluster | str)):
        raise InputError(f"use takes a cluster, its name or None, not {cluster!r}.")
    _constructors.install()
    if isinstance(cluster, str):
        ClusterDirectory(cluster).read()  # so that a mistyped name shows at once
        _constructors.Routes.default = functools.cache(partial(connect, cluster))
    else:
        _constructors.Routes.default = None if cluster is None else lambda: cluster


def cache(spec: str | os.PathLike[str] | None = None) -> Cache:
    """A cache to inspect and manage, named as by `cache=`. By default, your private one."""
    return named_cache(None if spec is None else os.fspath(spec))


class Cluster:
    """A handle on a cluster, made by `start` or `connect`. As a context manager, it stops the cluster at the end."""

    def __init__(self, name: str) -> None:
        tls_errors.isolate_connections()
        self._executor = ClusterExecutor(name)
        self._frames: Frames | None = None

    @property
    def name(self) -> str:
        return self._executor.name

    @property
    def client(self) -> Client:
        """The Dask client, for any other tasks. They read through the cache.

        It becomes Dask's default client, unless there is one. `ROOT.RDataFrame(..., executor=client)` is `RDataFrame`.
        """
        _constructors.install()
        _constructors.Routes.by_client[self._executor.client] = lambda: self
        current_client.offer_as_default(self._executor.client)
        return self._executor.client

    @property
    def cache(self) -> Cache:
        """The cache that the cluster's workers read through, on all their nodes."""
        return cache_of_cluster(self._executor, observing=_progress.showing)

    @property
    def last_run(self) -> RunRecord | None:
        """The latest run made through this object, failed ones too; None before the first."""
        return self._frames.last_run if self._frames else None

    def RDataFrame(
        self,
        *args: Any,
        npartitions: int | None = None,
        on_bad_file: OnBadFile = "raise",
        on_unavailable_file: OnBadFile = "raise",
        reuse: bool = True,
    ) -> Any:
        """An RDataFrame that runs on this cluster. Takes the arguments of ROOT's constructors, or registered datasets.

        `npartitions` asks for at least that many chunks, as far as the files' clusters allow. It is rarely needed.
        With `on_bad_file="skip"`, missing and corrupt files are left out, and listed in `last_run.skipped`.
        `on_unavailable_file="skip"` does that for files that no server has delivered after several tries.
        With `reuse=False`, it takes no results or columns from earlier runs, and keeps none.
        """
        args = _dataset.engine_arguments(args)
        return self._get_frames().make(
            *args,
            npartitions=npartitions,
            on_bad_file=on_bad_file,
            on_unavailable_file=on_unavailable_file,
            reuse=reuse,
        )

    def FromSpec(
        self,
        path: str | os.PathLike[str],
        *,
        npartitions: int | None = None,
        on_bad_file: OnBadFile = "raise",
        on_unavailable_file: OnBadFile = "raise",
        reuse: bool = True,
    ) -> Any:
        """An RDataFrame over the samples in one of ROOT's JSON dataset specifications."""
        return self._get_frames().from_spec(
            os.fspath(path),
            npartitions=npartitions,
            on_bad_file=on_bad_file,
            on_unavailable_file=on_unavailable_file,
            reuse=reuse,
        )

    def submit(self, name: str, results: Any = None) -> None:
        """Hand a run to the cluster by name. It goes on without this kernel, and `hepdeck.collect` gets its results.

        `results` is a booked result, a list of them or a dict. Without any, the run of that name is started again.
        """
        _submitted.submit(self.name, name, results, self._get_frames)

    def _get_frames(self) -> "Frames":
        if self._frames is None:
            # Imported only now, since ROOT takes seconds to load.
            from hepdeck_engine.rdf.kernel.frames import Frames

            record = self._executor.record
            # The kernel reads the first file's schema. Where the workers' cache is elsewhere, it uses the private one.
            private = replace(spec.resolve(None), mounts=record.cache.mounts, offline=record.cache.offline)
            through = record.cache if self._executor.shares_cache else private
            self._frames = Frames(
                ObservedExecutor(self._executor, _progress.showing), partial(plugin.reading_through, through)
            )
        return self._frames

    def coffea_executor(self, **options: Any) -> Any:
        """An executor for coffea's Runner that prefers the same cache for a work item in every run.

        `options` are those of coffea's DaskExecutor, such as `status=False`.
        """
        try:
            from hepdeck_backends.client.coffea_executor import PlacingClient, PlacingExecutor
        except ImportError as error:
            how = "Run `pip install 'coffea[xrootd]'`, here and for the workers."
            raise InputError(f"This needs coffea. {how} ({error})") from error
        return PlacingExecutor(client=PlacingClient(self._executor.client, self._executor.cache_groups), **options)

    def wait(self, workers: int | None = None, timeout: float | None = None) -> None:
        """Block until that many workers are ready, by default all. Raises, with the reason, if they will not be."""
        began, notices = time.monotonic(), WaitNotices()
        status = self._executor.status()
        wanted = workers if workers is not None else status.scale.workers if status.scale else max(1, status.connected)
        while (status := self._executor.status(awaited=wanted)).ready < wanted:
            if status.scale and wanted > status.scale.workers:
                raise InputError(f"{self.name!r} is scaled to {status.scale.workers} workers, not to {wanted}.")
            so_far = f"{status.ready} of {wanted} workers of {self.name!r} are ready."
            if status.attainable < wanted or (timeout is not None and time.monotonic() - began > timeout):
                progress = f"{status.queued} are queued and {status.running} are starting or running."
                raise ClusterError(f"{so_far} {status.message or progress}")
            if status.message:
                notices.say(f"{so_far} {status.message}")
            if timeout is None and status.running and "ROOT" in sys.modules and self._frames is None:
                self._warm_up_root()
            time.sleep(0.1)

    def _warm_up_root(self) -> None:
        """Warm up the kernel's ROOT while the workers start theirs."""
        from hepdeck_engine.rdf.kernel.warmup import warm_up

        self._get_frames()
        warm_up()

    def scale(self, workers: int, *, min_workers: int | None = None) -> None:
        """Set the number of workers. Runs under way go on.

        With `min_workers`, the cluster grows towards `workers` when there is work, and shrinks when there is none.
        """
        request = ScaleRequest.checked({"workers": workers, "min_workers": min_workers})
        self._executor.ask("hepdeck_scale", request=request.model_dump_json())

    def stop(self) -> None:
        """End the cluster for everyone who uses it. The cache stays."""
        self._executor.close()
        which = self.name, self._executor.record.started
        if threading.main_thread().is_alive():
            _stop(*which)
        else:  # in a handler of atexit, where asyncio gets no threads
            subprocess.run([sys.executable, "-P", "-c", f"from {__name__} import _stop; _stop(*{which!r})"], check=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _repr_mimebundle_(self, **_: object) -> dict[str, object] | None:
        if not _progress.in_notebook():
            return None
        return _outputs.cluster_output(self.name, self._executor.record.started, repr(self))

    def __repr__(self) -> str:
        try:
            status = self._executor.status()
        except ClusterError:
            return f"<hepdeck.Cluster {self.name!r}: not connected>"
        return f"<hepdeck.Cluster {self.name!r}: {status.ready} of {status.requested} workers ready>"


def _stop(name: str, started: float) -> None:
    """Stop a cluster, unless another has since taken its name."""
    with suppress(NoSuchClusterError):
        if blocking(clusters.status(name)).started == started and (notice := blocking(clusters.stop(name))):
            print(f"hepdeck: {notice}", file=sys.stderr)
