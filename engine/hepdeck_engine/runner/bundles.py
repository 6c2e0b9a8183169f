"""Finds which of a chunk's bundles of results may hold some keys. Each edit of an analysis adds a bundle."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from hepdeck_engine.reuse_key import digest_of

_MOST_BUNDLES = 100
_MOST_KNOWN_KEYS = 200_000


class Bundles:
    """A bundle is named after its keys, so one chunk's label tells a runner what the same name holds for all chunks."""

    _keys: ClassVar[dict[str, frozenset[str]]] = {}
    _known_keys: ClassVar[int] = 0

    def __init__(self, chunk: str, paths: Mapping[str, str]) -> None:
        """`paths` are those of all the chunk's items, by their names."""
        self._prefix = f"{chunk}-results-"
        self._paths = {name.removeprefix(self._prefix): path for name, path in paths.items() if self._prefix in name}

    def __bool__(self) -> bool:
        return bool(self._paths)

    def name_for(self, keys: Collection[str]) -> str:
        return self._prefix + self.note(keys)

    @classmethod
    def note(cls, keys: Collection[str]) -> str:
        """Remember that there is a bundle with these keys, and return their digest."""
        if cls._known_keys > _MOST_KNOWN_KEYS:
            cls._keys, cls._known_keys = {}, 0
        if (digest := digest_of(sorted(keys))) not in cls._keys:
            cls._keys[digest] = frozenset(keys)
            cls._known_keys += len(keys)
        return digest

    def that_may_hold(self, keys: Collection[str]) -> Iterator[str]:
        """Yield paths, and follow `keys` as they shrink. Unknown bundles come last, the most recently used first."""
        known = {digest: self._keys.get(digest) for digest in self._paths}
        yield from (self._paths[digest] for digest, held in known.items() if held and not held.isdisjoint(keys))
        yield from _latest_first([self._paths[digest] for digest, held in known.items() if not held])

    def make_room(self) -> None:
        """Remove half of the bundles if they are too many, since finding the oldest takes a look at each."""
        if len(self._paths) >= _MOST_BUNDLES:
            for path in _latest_first(self._paths.values())[_MOST_BUNDLES // 2 :]:
                Path(path).unlink(missing_ok=True)


def _latest_first(paths: Collection[str]) -> list[str]:
    used = {}
    for path in paths:
        with suppress(OSError):
            used[path] = Path(path).stat().st_mtime
    return sorted(used, key=used.__getitem__, reverse=True)
