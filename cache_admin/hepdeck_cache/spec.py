"""Turns a user's `cache=` value into a cache that is ready for use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from hepdeck_cache import kinds
from hepdeck_cache.journal.tier import Journal
from hepdeck_cache.tier import Tier
from hepdeck_model import home
from hepdeck_model.errors import CacheError
from hepdeck_model.site import NODE_SCRATCH
from hepdeck_model.tiers import TierSettings

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")
_OTHER_KIND = re.compile(rf"(?s)(?:(?P<journal>.+?)\s*\+\s*)?(?P<other>(?:{'|'.join(kinds.PREFIXES)}).*)")
_SETTINGS: TypeAdapter[TierSettings] = TypeAdapter(TierSettings)


@dataclass(frozen=True)
class Cache:
    """A journal, a tier of another kind, a journal in front of such a tier, or no tier. Reads are always counted."""

    directory: Path | None
    """The journal's directory."""
    limit: int | None
    """The journal's limit in bytes. For this, `low_watermark` and `group`, None keeps the journal's stored value."""
    low_watermark: int | None = None
    group: str | None = None
    other: TierSettings | None = None
    mounts: tuple[str, ...] = ()
    """Directories of slow filesystems, whose files are cached as remote ones are."""
    offline: bool = False
    """Whether cached bytes may be served while their origin is down."""

    def __post_init__(self) -> None:
        if self.limit is not None and not 0 < self.limit < 2**63:
            raise CacheError(f"A cache cannot have a limit of {self.limit} bytes. Give a positive size, such as 20GB.")
        if self.directory and self.other and ((other := kinds.tier(self.other)).is_on_node or not other.serves_reads):
            raise CacheError(f"{other.title} cannot stand behind a journal. Choose one of the two.")

    def __str__(self) -> str:
        return "+".join(tier.location for tier in self.tiers) or "off"

    @property
    def tiers(self) -> list[Tier]:
        """The tiers, in the order in which a read tries them."""
        journal = [Journal(self.directory, self.limit, self.low_watermark, self.group)] if self.directory else []
        return [*journal, *([kinds.tier(self.other)] if self.other else [])]

    @property
    def is_on_node(self) -> bool:
        return any(tier.is_on_node for tier in self.tiers)

    def filled(self, **fields: object) -> "Cache":
        """Return a copy with the given values in place of {user}, {node}, {worker} or {scratch}."""
        other = self.other and _SETTINGS.validate_python(
            {key: fill(value, fields) if isinstance(value, str) else value for key, value in self.other}
        )
        return replace(self, directory=self.directory and Path(fill(str(self.directory), fields)), other=other)


def fill(text: str, fields: Mapping[str, object]) -> str:
    """Return `text` with the values of `fields` in place of their names in braces."""
    return re.sub(r"\{(\w+)\}", lambda field: str(fields.get(field[1], field[0])), text)


def resolve(spec: str | None, limit: int | None = None) -> Cache:
    """Return the cache that `spec` names, or the user's private cache if it is empty. `limit` is for the journal."""
    if not spec:
        return Cache(home.cache_directory() / "journal", limit)
    if spec == "off":
        return Cache(None, limit)
    if "\0" in spec:
        raise CacheError("A cache's name cannot hold a NUL character.")
    if both := _OTHER_KIND.fullmatch(spec.strip()):
        if limit and not both["journal"]:
            raise CacheError("cache_limit is the size of a journal, and this cache has none.")
        return Cache(_directory(both["journal"]) if both["journal"] else None, limit, other=kinds.parse(both["other"]))
    return Cache(_directory(spec), limit)


def _directory(spec: str) -> Path:
    # The rest of a URL may hold credentials, so the message leaves it out.
    if url := _URL.match(spec.lstrip()):
        known = ", ".join(f"{prefix}…" for prefix in kinds.PREFIXES)
        raise CacheError(f'A cache cannot be a {url[1]}:// URL. Give a directory, "off", or one of: {known}')
    if spec.startswith(NODE_SCRATCH):
        return Path(spec)
    try:
        return Path(spec).expanduser().absolute()
    except RuntimeError:
        raise CacheError(f"The cache {spec} starts with a home directory that does not exist.") from None


def prepare(cache: Cache) -> None:
    for tier in cache.tiers:
        tier.prepare()
