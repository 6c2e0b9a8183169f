"""`./run bench --only backends`: one analysis on Dask, Spark, Lambda and OSCAR, with reuse off."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial

from benchmarks.client import Client
from benchmarks.figures import Settings, verdict
from benchmarks.sides import hepdeck_cluster
from benchmarks.site import Site, open_site
from hepdeck_testbed.platforms import aws_lambda, oscar, spark


def measure_backends(settings: Settings) -> Iterator[str]:
    with (
        open_site(settings) as site,
        oscar.serving(site.scratch / "oscar", share_root=False) as services,
        aws_lambda.serving(site.scratch / "lambda", services.minio) as functions,
        spark.standalone(site.scratch / "spark", settings.workers) as master,
    ):
        os.environ.update(services.minio.environment)
        runs = site.runs
        with site.stock() as stock:
            runs.run("stock_first", stock, "small", site.serve("small", site.small))
            runs.run("stock", stock, "large", site.serve("large", site.large))
        yield f"Stock on Dask, from the origin: {runs.seconds('stock'):.1f} s"

        lasting = {
            "Dask": _client(site, "local", str(site.scratch / "cache"), {}),
            "Spark": _client(site, "spark", str(site.scratch / "spark" / "cache-{worker}"), master),
            "Lambda": _client(site, "lambda", None, functions.deploy()),
        }
        yield from _compare(site, lasting, settings.repeat)
        yield verdict("warm Spark, to warm Dask", runs.seconds("Spark_warm") / runs.seconds("Dask_warm"), most=1.25)
        for reduction in ("uncoordinated", "coordinated"):
            # Each job starts ROOT and compiles, which takes far longer than its reads. A warm run would show no more.
            name = f"OSCAR {reduction}"
            with _client(site, "oscar", None, {**services.options, "reduction": reduction}) as client:
                runs.run(name, client, "large", site.serve(reduction, site.large))
            yield f"{name}: ready after {client.start_seconds:.0f} s, cold {runs.seconds(name):.1f} s"


def _client(site: Site, backend: str, cache: str | None, options: Mapping[str, object]) -> Client:
    others = {name: value for name, value in options.items() if name != "workers"}
    start = partial(hepdeck_cluster, site.settings.workers, cache, site.scratch / "home", "off", backend, **others)
    return Client(backend, start, site.scratch / f"{backend}.log")


def _compare(site: Site, clients: Mapping[str, Client], repeat: int) -> Iterator[str]:
    """Time the backends in turns, so that a change in the machine's load falls on all."""
    runs, urls = site.runs, {name: site.serve(name, site.large) for name in clients}
    with ExitStack() as running:
        for name, client in clients.items():
            running.enter_context(client)
            runs.run(f"{name}_first", client, "small", site.serve(f"small-{client.name}", site.small))
            runs.run(f"{name}_cold", client, "large", urls[name])
        for _ in range(repeat):
            for name, client in clients.items():
                runs.run(f"{name}_warm", client, "large", urls[name])
    for name, client in clients.items():
        cold, warm = runs.series(f"{name}_cold"), runs.series(f"{name}_warm")
        yield (
            f"{name}: ready after {client.start_seconds:.0f} s, cold {cold.median_seconds:.1f} s, "
            f"warm {warm.median_seconds:.2f} s with at most {max(warm.origin_bytes) / 1e6:.2f} MB from the origin"
        )
