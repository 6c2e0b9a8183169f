"""`hepdeck cluster …`. Each command imports Dask itself, so that `hepdeck exec` and `--help` need not wait for it."""

from typing import Annotated

import typer
from pydantic import TypeAdapter
from rich.console import Console
from rich.table import Column, Table

from hepdeck_backends.transport.threads import blocking
from hepdeck_model.clusters import ClusterStatus, StartRequest
from hepdeck_model.errors import InputError
from hepdeck_server.cli.options import CacheLimit, CacheSpec

app = typer.Typer(help="Start, list, scale and stop your clusters.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The cluster's name.")]
MinWorkers = Annotated[int | None, typer.Option(help="Shrink to this many when there is no work.")]


@app.command()
def start(
    backend: Annotated[str, typer.Argument(help="A backend, or a site profile.")] = "local",
    *,
    name: Annotated[str | None, typer.Option(help="By default, the backend's name.")] = None,
    workers: Annotated[int | None, typer.Option(help="2 by default.")] = None,
    min_workers: MinWorkers = None,
    cache: CacheSpec = None,
    cache_limit: CacheLimit = None,
    idle_minutes: Annotated[float | None, typer.Option(help="Stop after this long without work; 0 never does.")] = None,
    option: Annotated[list[str] | None, typer.Option("--option", "-o", help="Any other, as KEY=VALUE.")] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Print the job script, and start nothing.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Return only when all workers are ready.")] = False,
) -> None:
    """Start a cluster and print its name."""
    import hepdeck
    from hepdeck_backends.client import clusters

    given = {
        "workers": workers,
        "min_workers": min_workers,
        "cache": cache,
        "cache_limit": cache_limit,
        "idle_minutes": idle_minutes,
    }
    options = {key: value for key, value in given.items() if value is not None} | dict(map(_parse_option, option or []))
    request = StartRequest.checked({"backend": backend, "name": name, "options": options})
    if preview:
        print(clusters.preview(request) or f"{backend!r} submits no jobs.")
        return
    status = blocking(clusters.start(request))
    print(status.name, flush=True)
    if wait:
        hepdeck.connect(status.name).wait()


def _parse_option(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--option takes KEY=VALUE, not {text!r}.")
    return key.strip().replace("-", "_"), value


@app.command("list")
def list_(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """List your clusters."""
    from hepdeck_backends.client import clusters

    found = blocking(clusters.list_clusters())
    if as_json:
        print(TypeAdapter(list[ClusterStatus]).dump_json(found, indent=2).decode())
        return
    if not found:
        print("No clusters. Start one with `hepdeck cluster start`.")
        return
    headings = ("Name", "Backend", "State", "Requested", "Queued", "Running", "Connected", "Ready", "Runs")
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for each in found:
        counts = (each.requested, each.queued, each.running, each.connected, each.ready, each.active_runs)
        table.add_row(each.name, each.backend, each.state, *map(str, counts))
    Console(markup=False, emoji=False).print(table)
    for each in found:
        if each.message:
            print(f"\n{each.name}: {each.message}")


@app.command()
def scale(
    name: Name,
    workers: Annotated[int, typer.Argument(help="How many there should be.")],
    min_workers: MinWorkers = None,
) -> None:
    """Set the number of workers."""
    from hepdeck_backends.client import clusters

    blocking(clusters.scale(name, workers, min_workers))


@app.command()
def logs(
    name: Name,
    job: Annotated[str | None, typer.Argument(help="Only this log, such as job-1.")] = None,
    lines: Annotated[int, typer.Option(min=1, help="How many of each log.")] = 50,
) -> None:
    """Print the end of the supervisor's and each job's log."""
    from hepdeck_backends.client import clusters

    for process, text in clusters.logs(name, lines, job).items():
        print(f"==> {process} <==\n{text}\n")


@app.command()
def stop(name: Name) -> None:
    """Stop a cluster, or clear away one that has ended. The cache stays."""
    from hepdeck_backends.client import clusters

    if notice := blocking(clusters.stop(name)):
        typer.echo(notice, err=True)
