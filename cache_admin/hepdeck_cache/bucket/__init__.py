"""An object cache."""

from hepdeck_cache.tier import Tier
from hepdeck_model.tiers.bucket import BucketSettings


class Bucket(Tier):
    kind = "bucket"
    title = "An object cache"
    is_on_node = False

    @staticmethod
    def parse(spec: str) -> BucketSettings:
        """From what a user gives as `cache=`. An error leaves the text out, since it may hold credentials."""
        return BucketSettings(url=spec)

    def __init__(self, settings: BucketSettings) -> None:
        self._settings = settings

    @property
    def location(self) -> str:
        return self._settings.url

    def variables(self) -> dict[str, str]:
        return {}

    def prepare(self) -> None:
        raise self._cannot("be used yet")
