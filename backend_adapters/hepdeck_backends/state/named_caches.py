"""Resolves `cache=`, including the site's named caches. Imports no Dask, so that `hepdeck exec` starts quickly."""

import getpass
import socket
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hepdeck_backends.state import node_scratch
from hepdeck_cache import spec
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_model import configuration
from hepdeck_model.clusters import is_cluster_name
from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.shape import suggestion
from hepdeck_model.site import NODE_SCRATCH, NamedCache, SiteSettings
from hepdeck_model.text.sizes import parse_size
from hepdeck_model.tiers.columns import ColumnsSettings


def choose(cache: str | None, limit: int | None, slow_mounts: str | None = None, offline: bool = False) -> spec.Cache:
    """Return the cache that the options describe. {node}, {worker} and {scratch} stay, for each worker to fill in."""
    chosen = _named(cache, limit) or spec.resolve(cache, limit)
    if "{user}" in str(chosen):
        chosen = chosen.filled(user=getpass.getuser())
    return replace(chosen, mounts=_mounts(slow_mounts or ""), offline=offline)


def for_reads(cache: str | None, limit: int | None, slow_mounts: str | None, offline: bool) -> spec.Cache:
    """Like `choose`, but refuse what files cannot be read through."""
    chosen = choose(cache, limit, slow_mounts, offline)
    if other := next((tier for tier in chosen.tiers if not tier.serves_reads), None):
        raise InputError(f"cache: {other.title} is no cache for reads. Clusters use it by themselves.")
    return chosen


def on_this_host(cache: spec.Cache, **fields: object) -> spec.Cache:
    """Fill in {node} and {scratch}, and any other placeholders that are given, for a reader outside a job."""
    if NODE_SCRATCH in str(cache):
        if not (scratch := node_scratch.find(candidates := SiteSettings().scratch)):
            raise CacheError(f"This host has no {NODE_SCRATCH}: none of {', '.join(candidates)} is a disk for you.")
        fields["scratch"] = scratch
    return cache.filled(node=socket.gethostname(), **fields)


def shared_names() -> list[str]:
    """Return the names of the declared caches, except those that each user or each worker has a copy of."""
    declared = configuration.load().caches.items()
    return [name for name, each in declared if not any(field in str(each.merged()) for field in ("{user}", "{worker}"))]


def shared_columns() -> list[ColumnsSettings]:
    """Return the site's stores of shared columns, by their names. One that is declared wrongly is left out."""
    known, found = configuration.load(), []
    for name in sorted(known.caches):
        with suppress(InputError):
            found += [each for each in known.cache(name).tables if isinstance(each, ColumnsSettings)]
    return found


def reuse_store(site: SiteSettings) -> ReuseStore:
    """Return the site's reuse store. {node}, {worker} and {scratch} stay, for each worker to fill in."""
    directory = site.reuse_directory and site.reuse_directory.replace("{user}", getpass.getuser())
    return ReuseStore(directory, parse_size(site.reuse_limit))


def _named(name: str | None, limit: int | None) -> spec.Cache | None:
    if not name or name == "off" or not is_cluster_name(name):
        return None
    known = configuration.load()
    if name in known.caches:
        return _declared(name, known.cache(name), limit)
    if near := suggestion(name, known.caches):
        raise InputError(f"There is no cache named {name!r}.{near} For a directory, write ./{name}.")
    return None


def _declared(name: str, named: NamedCache, limit: int | None) -> spec.Cache:
    ceiling, low = (parse_size(size) if size else None for size in (named.limit, named.low_watermark))
    if limit and (named.group or not named.directory):
        raise InputError(f"cache_limit: the size of the cache {name!r} is the site's to set.")
    if limit and ceiling and limit > ceiling:
        raise InputError(f"cache_limit: the cache {name!r} may hold at most {named.limit}.")
    directory = spec.resolve(named.directory).directory if named.directory else None
    return spec.Cache(directory, limit or ceiling, None if limit else low, named.group, next(iter(named.tables), None))


def _mounts(text: str) -> tuple[str, ...]:
    mounts = [Path(part).expanduser() for part in map(str.strip, text.split(":")) if part]
    if relative := [mount for mount in mounts if not mount.is_absolute()]:
        raise InputError(f"slow_mounts: {relative[0]} does not start with /. Give directories such as /eos:/nfs/data.")
    return tuple(map(str, mounts))
