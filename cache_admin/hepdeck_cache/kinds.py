"""The registry of the kinds of tier besides the journal.

A new kind is a `Tier` with a `parse` method, and an entry in `_BY_PREFIX`. Its settings are in `hepdeck_model.tiers`.
"""

from typing import Any, Protocol

from hepdeck_cache.bucket.tier import Bucket
from hepdeck_cache.prefetch.tier import Prefetch
from hepdeck_cache.shared_columns.tier import SharedColumns
from hepdeck_cache.tier import Tier
from hepdeck_cache.xcache.tier import XCache
from hepdeck_model.tiers import TierSettings


class _Kind(Protocol):
    """A subclass of Tier that parses a `cache=` value into settings, and is made from those."""

    @property
    def kind(self) -> str: ...

    def parse(self, spec: str) -> TierSettings: ...

    def __call__(self, settings: Any) -> Tier: ...


_BY_PREFIX: dict[str, _Kind] = {
    "s3://": Bucket,
    "prefetch:": Prefetch,
    "columns:": SharedColumns,
    "root://": XCache,
    "roots://": XCache,
}

PREFIXES = tuple(_BY_PREFIX)


def parse(spec: str) -> TierSettings:
    """Return the settings that a `cache=` value stands for. `spec` must start with one of PREFIXES."""
    return next(kind for prefix, kind in _BY_PREFIX.items() if spec.startswith(prefix)).parse(spec)


def tier(settings: TierSettings) -> Tier:
    return next(kind for kind in _BY_PREFIX.values() if kind.kind == settings.kind)(settings)
