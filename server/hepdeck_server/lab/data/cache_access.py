"""Inspects and pins cached files for the views. Everything here blocks, and is called in a thread."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hepdeck_backends.caches.cache import Cache, cache_of_cluster, named_cache
from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_backends.state import named_caches
from hepdeck_model import configuration
from hepdeck_model.contents import CachedColumn, CachedFile, ColumnMap
from hepdeck_model.errors import CacheError, ClusterError, Error, InputError
from hepdeck_model.text.urls import redact
from hepdeck_server.lab.data import pasted_list
from hepdeck_server.lab.data.messages import (
    CacheChoice,
    CacheChoices,
    CacheSource,
    Dataset,
    DatasetRequest,
    FileColumns,
    PinRequest,
    Remarks,
    Usage,
    WarmPreview,
    WarmRequest,
)


@contextmanager
def open_cache(source: CacheSource, remarks: list[str] | None = None) -> Iterator[Cache]:
    say = (remarks if remarks is not None else []).append
    kind = "reuse" if source.reuse else None
    if source.cluster:
        with closing(ClusterExecutor(source.cluster)) as executor:
            yield cache_of_cluster(executor, kind=kind, say=say)
    else:
        yield named_cache(source.cache, kind=kind, say=say)


def choices() -> CacheChoices:
    names = [None, *sorted(configuration.load().caches)]
    return CacheChoices(
        caches=[CacheChoice(name=name, location=str(named_caches.choose(name, None))) for name in names]
    )


def _require_existing(source: CacheSource) -> None:
    """A mistyped directory would show as an empty cache. The site's caches and the private one may be unused yet."""
    if source.cache and not source.reuse and source.cache not in configuration.load().caches:
        for tier in named_caches.on_this_host(named_caches.choose(source.cache, None)).tiers:
            if tier.directory and not any(tier.directory.glob("hepdeck-*")):
                fault = "holds no cache" if tier.directory.is_dir() else "is not a directory on this host"
                raise CacheError(f"{tier.directory} {fault}. Check its spelling, or choose another cache.")


def usage(source: CacheSource) -> Usage:
    _require_existing(source)
    remarks: list[str] = []
    with open_cache(source, remarks) as cache:
        return Usage(tiers=cache.usage(), remarks=remarks)


def files(source: CacheSource) -> list[CachedFile]:
    _require_existing(source)
    with open_cache(source) as cache:
        return list(cache.files())


def columns(source: CacheSource, url: str, tree: str | None) -> FileColumns:
    # Imported late, since uproot would slow the start of every Jupyter server.
    from hepdeck_cache.columns import read_layout, tree_names

    trees = tree_names(url)
    if not trees:
        raise InputError(f"{redact(url)} holds no TTree or RNTuple.")
    tree = tree or ("Events" if "Events" in trees else trees[0])
    try:
        with open_cache(source) as cache:
            return FileColumns(trees=trees, map=cache.columns(url, tree), unknown=None)
    except (CacheError, ClusterError) as error:
        layout = read_layout(url, tree)
        uncached = [
            CachedColumn(name=c.name, type=c.type, bytes=c.size, bytes_cached=0, entries=[]) for c in layout.columns
        ]
        mapped = ColumnMap(url=redact(url), tree=tree, entries=layout.entries, columns=uncached)
        return FileColumns(trees=trees, map=mapped, unknown=str(error))


def _columns_of_any(source: CacheSource, replicas: list[str], tree: str | None) -> FileColumns:
    """Return the columns of the first replica that can be read, or raise the first one's error."""
    errors = []
    for url in replicas:
        try:
            return columns(source, url, tree)
        except Error as error:
            errors.append(error)
    raise errors[0]


def dataset(request: DatasetRequest, root: Path) -> Dataset:
    listed = pasted_list.read(request.text, root)
    if request.file >= len(listed.files):
        raise InputError(f"The list has only {len(listed.files):,} files. Open it again.")
    url = listed.files[request.file]
    found = _columns_of_any(request, [url, *listed.replicas.get(url, ())], request.tree)
    cached_files = None
    with suppress(CacheError, ClusterError), open_cache(request) as cache:
        cached_files = [file for file in cache.evict(listed.files, pinned_too=True, dry_run=True) if file.bytes_cached]
    # Where several tiers or nodes have a file, count the fullest copy.
    fullest = {file.url: file.bytes_cached for file in sorted(cached_files or (), key=lambda file: file.bytes_cached)}
    return Dataset(
        files=[redact(url) for url in listed.files],
        repeats=listed.repeats,
        text=listed.safe_text(),
        is_redacted=listed.is_redacted,
        files_cached=None if cached_files is None else len(fullest),
        bytes_cached=None if cached_files is None else sum(fullest.values()),
        columns=found,
        remarks=listed.remarks,
    )


def pin(request: PinRequest) -> Remarks:
    remarks: list[str] = []
    with open_cache(request, remarks) as cache:
        if request.pinned:
            cache.pin([pasted_list.escape_pattern(url) for url in request.urls])
        else:
            # Unpinning takes a URL with a * for a pattern.
            cache.unpin([pasted_list.escape_pattern(url) if "*" in url else url for url in request.urls])
    return Remarks(remarks=remarks)


def warm_preview(request: WarmRequest, root: Path) -> WarmPreview:
    from hepdeck_cache.columns import read_layout

    found = pasted_list.read(request.text, root).files
    with suppress(CacheError, ClusterError), open_cache(CacheSource(cluster=request.cluster)) as cache:
        first = cache.coverage(pasted_list.escape_pattern(found[0]), request.columns, request.tree)
        return WarmPreview(files=len(found), bytes=first.bytes, bytes_cached=first.bytes_cached)
    chosen = read_layout(found[0], request.tree).choose(request.columns)
    return WarmPreview(files=len(found), bytes=sum(column.size for column in chosen), bytes_cached=None)
