"""Which tiers an agent looks after."""

import logging
import socket
from dataclasses import dataclass, replace

from hepdeck_backends.state import named_caches
from hepdeck_cache.spec import Cache
from hepdeck_cache.tier import Tier
from hepdeck_model import configuration
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion
from hepdeck_server.facility.caches.messages import JobKind

_log = logging.getLogger(__name__)

_METHODS: dict[JobKind, str] = {"evict": "evict", "pin": "pin", "unpin": "unpin", "verify": "verify"}
_FURTHER: dict[str, list[JobKind]] = {
    "journal": ["warm", "watermarks"],
    "bucket": ["warm", "watermarks"],
    "xcache": ["warm"],
}


@dataclass(frozen=True)
class Served:
    name: str
    cache: Cache
    """With this one tier."""

    @property
    def tier(self) -> Tier:
        return self.cache.tiers[0]

    @property
    def abilities(self) -> list[JobKind]:
        own = [kind for kind, name in _METHODS.items() if getattr(type(self.tier), name) is not getattr(Tier, name)]
        return ["scan", *own, *_FURTHER.get(self.tier.kind, [])]


def shared_names() -> list[str]:
    """The named caches that are not each user's or each worker's own."""
    declared = configuration.load().caches.items()
    return [name for name, each in declared if not any(field in str(each.merged()) for field in ("{user}", "{worker}"))]


def of_the_app() -> list[Served]:
    """A cache that is declared wrongly is left out, so that the others are still served."""
    served = []
    for name in sorted({*shared_names()} - {*configuration.load().facility().agent_caches}):
        try:
            served += _tiers_of(name)
        except InputError as error:
            _log.error("%s", error)
    return served


def chosen(names: list[str]) -> list[Served]:
    """Each is NAME:KIND, or a NAME alone, which means the cache's first tier."""
    served = []
    for text in dict.fromkeys(names):
        name, _, kind = text.partition(":")
        if name not in (known := shared_names()):
            raise InputError(f"The site configuration has no shared cache named {name!r}.{suggestion(name, known)}")
        if not (fitting := [each for each in _tiers_of(name) if kind in ("", each.tier.kind)]):
            raise InputError(f"The cache {name!r} has no tier of the kind {kind!r}.")
        served.append(fitting[0])
    return served


def _tiers_of(name: str) -> list[Served]:
    whole = named_caches.choose(name, None).filled(node=socket.gethostname())
    parts = (replace(whole, other=None), Cache(None, None, other=whole.other))
    return [Served(name, part) for part in parts if part.tiers]
