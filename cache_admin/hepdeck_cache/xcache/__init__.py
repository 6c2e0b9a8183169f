"""An XCache."""

from hepdeck_cache.tier import Tier
from hepdeck_model.tiers.xcache import XCacheSettings


class XCache(Tier):
    kind = "xcache"
    title = "An XCache"
    is_on_node = False

    @staticmethod
    def parse(spec: str) -> XCacheSettings:
        """From what a user gives as `cache=`. An error leaves the text out, since it may hold credentials."""
        return XCacheSettings(url=spec)

    def __init__(self, settings: XCacheSettings) -> None:
        self._settings = settings

    @property
    def location(self) -> str:
        return self._settings.url

    def variables(self) -> dict[str, str]:
        return {}

    def prepare(self) -> None:
        raise self._cannot("be used yet")
