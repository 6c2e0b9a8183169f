"""ROOT's prefetch cache."""

from hepdeck_cache.tier import Tier
from hepdeck_model.tiers.prefetch import PrefetchSettings


class Prefetch(Tier):
    kind = "prefetch"
    title = "ROOT's prefetch cache"
    is_on_node = True

    @staticmethod
    def parse(spec: str) -> PrefetchSettings:
        """From what a user gives as `cache=`. An error leaves the text out, since it may hold credentials."""
        return PrefetchSettings(directory=spec.removeprefix("prefetch:"))

    def __init__(self, settings: PrefetchSettings) -> None:
        self._settings = settings

    @property
    def location(self) -> str:
        return f"prefetch:{self._settings.directory}"

    def variables(self) -> dict[str, str]:
        return {}

    def prepare(self) -> None:
        raise self._cannot("be used yet")
