"""An agent's only reads from origins: warming, and column maps.

The agent checks each file against the allowed origins in its own configuration, whatever the app has asked for.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from hepdeck_cache import plugin, spec
from hepdeck_cache.tier import Tier
from hepdeck_engine.kernel.local_executor import LocalExecutor
from hepdeck_engine.worker.slot import TaskCancelledError
from hepdeck_model.contents import ColumnMap
from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.facility.origins import AllowedOrigin, objection
from hepdeck_server.facility.agent_control.messages import MappedFile


class Warmer:
    """Warms files with ROOT, as a cluster does, so that the cache gets every byte that an analysis will read."""

    def __init__(self, cache: spec.Cache, origins: list[AllowedOrigin]) -> None:
        mounts = tuple("/" + "/".join(origin.parts) for origin in origins if not origin.protocol)
        self._cache = replace(cache, mounts=mounts)
        self._origins = origins
        self._running: tuple[LocalExecutor, tempfile.TemporaryDirectory[str]] | None = None

    def warm(self, url: str, columns: list[str], tree: str | None) -> int | None:
        """Warm one file. Return the number of bytes fetched, or None if the warming was interrupted."""
        from hepdeck_cache.columns import read_layout
        from hepdeck_engine.kernel.warming import warming

        _check_allowed(self._origins, url)
        if read_layout(url, tree).has_friends:
            raise InputError("Its tree has friends, which ROOT would open wherever they are. Warm it from a cluster.")
        if not self._running:
            spec.prepare(self._cache)
            directory = tempfile.TemporaryDirectory(prefix="hepdeck-agent-", ignore_cleanup_errors=True)
            self._running = LocalExecutor(Path(directory.name), partial(plugin.environment, self._cache)), directory
        run = warming(self._running[0], [url], columns, tree)
        try:
            run.carry_out(lambda _: None)
        except TaskCancelledError:
            return None
        if run.record.cache_faults:
            raise CacheError("The cache did not store all of it: it is full, damaged or not the agent's to write.")
        return run.record.bytes_from_origin

    def interrupt(self) -> None:
        """Cancel the running `warm`. Call this from another thread."""
        if self._running and (busy := (slot := self._running[0].slot).busy):
            slot.cancel(busy)

    def release(self) -> None:
        """End the ROOT process. The next `warm` starts a new one."""
        running, self._running = self._running, None
        if running:
            running[0].slot.close()
            running[1].cleanup()


def column_map(tier: Tier, origins: list[AllowedOrigin], url: str, tree: str | None) -> MappedFile:
    from hepdeck_cache import columns, coverage

    _check_allowed(origins, url)
    if not (trees := columns.tree_names(url)):
        raise InputError("The file holds no TTree or RNTuple.")
    layout = columns.read_layout(url, tree or ("Events" if "Events" in trees else trees[0]))
    file = tier.file(url)
    cached = tier.ranges(file) if file and file.size in (None, layout.file_size) else []
    mapped = [coverage.cached_column(layout, column, cached) for column in layout.columns]
    return MappedFile(trees=trees, map=ColumnMap(url=url, tree=layout.name, entries=layout.entries, columns=mapped))


def _check_allowed(origins: list[AllowedOrigin], url: str) -> None:
    if why := objection(origins, url):
        raise InputError(f"The agent may not read this file: {why}.")
