"""Chooses the tiers that an agent manages, and tells which kinds of job each supports."""

import logging
from dataclasses import dataclass, replace

from hepdeck_backends.state import named_caches
from hepdeck_backends.state.named_caches import shared_names
from hepdeck_cache.spec import Cache
from hepdeck_cache.tier import Tier
from hepdeck_model import configuration
from hepdeck_model.errors import InputError
from hepdeck_model.facility.jobs import JobKind
from hepdeck_model.shape import suggestion

_log = logging.getLogger(__name__)

_METHODS: dict[JobKind, str] = {"evict": "evict", "pin": "pin", "unpin": "unpin", "verify": "verify"}


@dataclass(frozen=True)
class ManagedTier:
    name: str
    cache: Cache
    """The named cache, reduced to this one tier."""

    @property
    def tier(self) -> Tier:
        return self.cache.tiers[0]

    @property
    def abilities(self) -> list[JobKind]:
        overridden = [
            kind for kind, name in _METHODS.items() if getattr(type(self.tier), name) is not getattr(Tier, name)
        ]
        declared: dict[JobKind, bool] = {"warm": self.tier.can_be_warmed, "watermarks": self.tier.has_watermarks}
        return ["scan", *overridden, *(kind for kind, is_able in declared.items() if is_able)]


def own_agent_tiers() -> list[ManagedTier]:
    """Return the tiers of the app's own agent. A cache that is declared wrongly is logged and skipped."""
    tiers = []
    for name in sorted({*shared_names()} - {*configuration.load().facility().agent_caches}):
        try:
            tiers += _tiers_of(name)
        except InputError as error:
            _log.error("%s", error)
    return tiers


def named_tiers(names: list[str]) -> list[ManagedTier]:
    """Return the tier for each of `names`. A name is NAME:KIND, or NAME alone for the cache's first tier."""
    tiers = []
    for text in dict.fromkeys(names):
        name, _, kind = text.partition(":")
        if name not in (known := shared_names()):
            raise InputError(f"The site configuration has no shared cache named {name!r}.{suggestion(name, known)}")
        if not (matching := [each for each in _tiers_of(name) if kind in ("", each.tier.kind)]):
            raise InputError(f"The cache {name!r} has no tier of the kind {kind!r}.")
        tiers.append(matching[0])
    return tiers


def _tiers_of(name: str) -> list[ManagedTier]:
    whole = named_caches.on_this_host(named_caches.choose(name, None))
    parts = (replace(whole, other=None), Cache(None, None, other=whole.other))
    return [ManagedTier(name, part) for part in parts if part.tiers]
