"""Assigns chunks to caches by hashing, for when there are no locality hints."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_BLOCK = 512  # keeps the table of scores in the processor's cache


@dataclass(frozen=True)
class CacheGroup:
    """The ready workers that share one cache."""

    cache: str
    workers: tuple[str, ...]
    """An address for each core."""


def homes(keys: Sequence[str], weights: Mapping[str, int]) -> list[str]:
    """Return a cache for each key, by weighted rendezvous hashing: a new or lost cache moves only its own share."""
    caches = sorted(weights)
    cache_hashes, key_hashes = _hashes(caches), _hashes(keys)
    scale = 1 / np.array([weights[cache] for cache in caches])
    chosen: list[int] = []
    for start in range(0, len(keys), _BLOCK):
        draws = _mixed(key_hashes[start : start + _BLOCK, None] ^ cache_hashes) >> np.uint64(11)
        # -log(u) / weight is an exponential waiting time, and the shortest falls to each cache by its weight.
        chosen += (np.log((draws + 0.5) / 2**53) * scale).argmax(axis=1).tolist()
    return [caches[index] for index in chosen]


def _hashes(texts: Iterable[str]) -> NDArray[np.uint64]:
    digests = (hashlib.blake2b(text.encode(errors="surrogateescape"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<u8")


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finalizer of SplitMix64."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
