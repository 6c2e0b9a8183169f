"""Converts the locations that users give to the addresses under which the index lists files."""

from hepdeck_cache.calls import readable
from hepdeck_cache.journal.addresses import meanings


def address(location: str) -> str:
    """Return `location` as a cache lists it. A path is not resolved, since no request may make the app access one."""
    if "://" not in location or location.startswith("file:"):
        return location.removeprefix("file://").removeprefix("file:")
    return next(map(readable, meanings(location)), location.partition("?")[0])
