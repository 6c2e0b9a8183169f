"""From the files that people name to the rows of the index."""

from hepdeck_cache.calls import readable
from hepdeck_cache.journal.addresses import meanings


def address(location: str) -> str:
    """As a cache lists it. A path is taken as it stands, since nobody's request may make the app look at one."""
    if "://" not in location or location.startswith("file:"):
        return location.removeprefix("file://").removeprefix("file:")
    return next(map(readable, meanings(location)), location.partition("?")[0])
