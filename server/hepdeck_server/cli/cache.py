"""`hepdeck cache …`."""

import itertools
import json
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from hepdeck_backends.caches.cache import Cache, cache_of_cluster, named_cache
from hepdeck_model.errors import InputError
from hepdeck_model.text import file_lists
from hepdeck_model.text.durations import parse_duration
from hepdeck_model.text.globs import absolute
from hepdeck_model.text.sizes import format_size
from hepdeck_server.cli import cache_output as show
from hepdeck_server.cli.options import CacheSpec

app = typer.Typer(help="See and manage what is cached.", no_args_is_help=True)

_TABLE_ROWS = 100

Urls = Annotated[list[str] | None, typer.Argument(metavar="[URL]...", show_default=False)]
UrlFile = Annotated[
    typer.FileBinaryRead | None, typer.Option("--from", help="A text file with further URLs; - for standard input.")
]
Cluster = Annotated[str | None, typer.Option(help="Use this cluster's caches, on all its nodes, not --cache.")]
Kind = Annotated[
    str | None, typer.Option(help="Only journal, xcache, bucket or prefetch; or reuse, for results and columns.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Columns = Annotated[list[str] | None, typer.Option("--columns", "-c", help="Names or wildcards, such as 'nJet,Jet_*'.")]
Tree = Annotated[str | None, typer.Option(help="The TTree or RNTuple. By default Events, or the only one.")]


@contextmanager
def _open_cache(cache: str | None, cluster: str | None, kind: str | None) -> Iterator[Cache]:
    if cluster is None:
        yield named_cache(cache, kind=kind)
        return
    if cache is not None:
        raise InputError("Give --cache or --cluster, not both: a cluster has its own cache.")
    from hepdeck._progress import showing
    from hepdeck_backends.client.executor import ClusterExecutor

    with closing(ClusterExecutor(cluster)) as executor:
        yield cache_of_cluster(executor, kind=kind, observing=showing)


def _urls(urls: list[str] | None, listed: typer.FileBinaryRead | None) -> list[str] | None:
    """Return the URLs from the arguments and `--from`, or None if neither was given. An empty list never means all."""
    if listed is None:
        return urls or None
    try:
        text = listed.read(file_lists.MAX_CHARACTERS + 1).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{listed.name} is not UTF-8 text. Save it as UTF-8.") from None
    return [*(urls or []), *file_lists.parse(text)]


def _column_names(columns: list[str] | None) -> list[str]:
    return [name for text in columns or [] for name in text.replace(",", " ").split()]


@app.command("ls")
def list_(
    search: Annotated[str, typer.Argument(help="A part of the URL, or the whole with wildcards.")] = "",
    *,
    limit: Annotated[int | None, typer.Option(min=1, help=f"By default {_TABLE_ROWS}, or all with --json.")] = None,
    offset: Annotated[int, typer.Option(min=0, help="Skip this many first.")] = 0,
    cache: CacheSpec = None,
    cluster: Cluster = None,
    kind: Kind = None,
    as_json: Json = False,
) -> None:
    """List cached files, the most recently used first."""
    with _open_cache(cache, cluster, kind) as chosen:
        files = itertools.islice(chosen.files(search), offset, None)
        if as_json:
            show.json_list(itertools.islice(files, limit))
            return
        page = list(itertools.islice(files, limit or _TABLE_ROWS))
        show.files(page)
        if not page:
            print("No file matches." if search or offset else "Nothing is cached.")
        elif next(files, None):
            print(f"There are more: --offset {offset + len(page)} goes on.", file=sys.stderr)


@app.command()
def stat(
    urls: Urls = None,
    *,
    listed: UrlFile = None,
    columns: Columns = None,
    tree: Tree = None,
    cache: CacheSpec = None,
    cluster: Cluster = None,
    kind: Kind = None,
    as_json: Json = False,
) -> None:
    """Show how full the cache is; for one file, its cached columns and entries; for more, or --columns, the share."""
    from hepdeck_cache import locations

    given = _urls(urls, listed)
    with _open_cache(cache, cluster, kind) as chosen:
        if given is None and not columns:
            (show.json_list if as_json else show.usage)(chosen.usage())
        elif given and not (columns or listed) and locations.expand(given) == [absolute(given[0])]:
            mapped = chosen.columns(given[0], tree)
            print(mapped.model_dump_json()) if as_json else show.column_map(mapped)
        else:
            covered = chosen.coverage(
                given or [],
                _column_names(columns) or "*",
                tree,
                progress=lambda files: show.with_progress(files, "Reading layouts"),
            )
            print(covered.model_dump_json()) if as_json else show.coverage(covered)


@app.command()
def warm(
    urls: Urls = None,
    *,
    listed: UrlFile = None,
    columns: Columns = None,
    tree: Tree = None,
    cache: CacheSpec = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Fetch columns ahead of a run. Without --cluster, a Local one is started for it. Run it again to resume."""
    import hepdeck
    from hepdeck_cache import locations

    if not (names := _column_names(columns)):
        raise InputError("Say which columns to warm, as in --columns 'nMuon,Muon_*'. '*' means all.")
    if not (given := _urls(urls, listed)):
        raise InputError("Give at least one URL.")
    with ExitStack() as stack:
        if cluster is None:
            # The user named these paths to have them cached, so their directories count as slow mounts.
            mounts = {str(Path(url).parent) for url in locations.expand(given) if url.startswith("/")}
            name = f"warm-{uuid.uuid4().hex[:6]}"
            stack.enter_context(hepdeck.start(name=name, cache=cache, slow_mounts=sorted(mounts), idle_minutes=2))
            cluster, cache = name, None
        run = stack.enter_context(_open_cache(cache, cluster, None)).warm(given, names, tree)
    print(run.model_dump_json() if as_json else f"Warmed {run.files_done} of {run.files} files: {run.summary()}.")


@app.command()
def pin(
    urls: Urls = None,
    *,
    listed: UrlFile = None,
    cache: CacheSpec = None,
    cluster: Cluster = None,
    kind: Kind = None,
    group: Annotated[str | None, typer.Option(help="Charge this group's quota at the facility, not yours.")] = None,
    as_json: Json = False,
) -> None:
    """Spare files from automatic eviction. They need not be cached yet."""
    with _open_cache(cache, cluster, kind) as chosen:
        _print_urls("Pinned", chosen.pin(_urls(urls, listed) or [], group=group), as_json)


@app.command()
def unpin(
    urls: Urls = None,
    *,
    listed: UrlFile = None,
    cache: CacheSpec = None,
    cluster: Cluster = None,
    kind: Kind = None,
    as_json: Json = False,
) -> None:
    """Let files be evicted again."""
    with _open_cache(cache, cluster, kind) as chosen:
        _print_urls("Unpinned", chosen.unpin(_urls(urls, listed) or []), as_json)


@app.command()
def pins(*, cache: CacheSpec = None, cluster: Cluster = None, as_json: Json = False) -> None:
    """List the pins, with their owners where a facility manages the cache."""
    with _open_cache(cache, cluster, None) as chosen:
        (show.json_list if as_json else show.pins)(chosen.pins())


def _print_urls(done: str, urls: list[str], as_json: bool) -> None:
    print(json.dumps(urls) if as_json else f"{done} {_file_count(len(urls))}.")


def _file_count(files: int) -> str:
    return f"{files:,} file{'s' * (files != 1)}"


@app.command()
def evict(
    urls: Urls = None,
    *,
    listed: UrlFile = None,
    pattern: Annotated[str | None, typer.Option(help="Wildcards for a whole URL, such as '*/2016/*'.")] = None,
    older_than: Annotated[str | None, typer.Option(help="Not used for this long, such as 12h or 30d.")] = None,
    orphans: Annotated[bool, typer.Option("--orphans", help="Only left-overs that serve no read.")] = False,
    pinned_too: Annotated[bool, typer.Option("--pinned-too", help="Do not spare pinned files.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only show what would go.")] = False,
    cache: CacheSpec = None,
    cluster: Cluster = None,
    kind: Kind = None,
    as_json: Json = False,
) -> None:
    """Remove the cached files that meet every condition. Their origins are not touched."""
    try:
        age = None if older_than is None else parse_duration(older_than.strip())
    except ValueError as error:
        raise InputError(f"--older-than: {error}") from None
    with _open_cache(cache, cluster, kind) as chosen:
        evicted = chosen.evict(
            _urls(urls, listed),
            pattern=pattern,
            unused_for=age,
            orphans=orphans,
            pinned_too=pinned_too,
            dry_run=dry_run,
        )
    if as_json:
        show.json_list(evicted)
        return
    show.files(evicted[:_TABLE_ROWS])
    size = format_size(sum(file.bytes_cached for file in evicted))
    print(f"{'Would evict' if dry_run else 'Evicted'} {_file_count(len(evicted))}, {size}.")


@app.command()
def verify(
    urls: Urls = None,
    *,
    listed: UrlFile = None,
    cache: CacheSpec = None,
    cluster: Cluster = None,
    kind: Kind = None,
    as_json: Json = False,
) -> None:
    """Check cached bytes against their checksums. Exits with 1 if any are damaged."""
    with _open_cache(cache, cluster, kind) as chosen:
        verdicts = list(show.with_progress(chosen.verify(_urls(urls, listed)), "Verifying"))
    damaged = [verdict for verdict in verdicts if verdict.bytes_damaged or verdict.problem]
    if as_json:
        show.json_list(verdicts)
    else:
        for verdict in damaged:
            what = verdict.problem or f"{format_size(verdict.bytes_damaged)} are damaged."
            print(show.escaped(f"{verdict.url}{f' on {verdict.node}' if verdict.node else ''}: {what}"))
        size = format_size(sum(verdict.bytes_checked for verdict in verdicts))
        print(f"Checked {_file_count(len(verdicts))}, {size}: {len(damaged) or 'none'} damaged.")
    raise typer.Exit(1 if damaged else 0)
