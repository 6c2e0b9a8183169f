"""`cache=` with the names that the site configuration gives to caches. Free of Dask, for `hepdeck exec`."""

import getpass

from hepdeck_cache import spec
from hepdeck_model import configuration
from hepdeck_model.clusters import is_cluster_name
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion
from hepdeck_model.sizes import parse_size


def choose(cache: str | None, limit: int | None) -> spec.Cache:
    """{node} and {worker} stay in the directory, for each worker to fill in."""
    if cache and cache != "off" and is_cluster_name(cache):
        known = configuration.load()
        if cache in known.caches:
            named = known.cache(cache)
            ceiling = parse_size(named.limit) if named.limit else None
            if limit and ceiling and limit > ceiling:
                raise InputError(f"cache_limit: the cache {cache!r} may hold at most {named.limit}.")
            cache, limit = named.directory, limit or ceiling
        elif near := suggestion(cache, known.caches):
            raise InputError(f"There is no cache named {cache!r}.{near} For a directory, write ./{cache}.")
    if cache and "{user}" in cache:
        cache = cache.replace("{user}", getpass.getuser())
    return spec.resolve(cache, limit)
