"""The keys that the kernel gives to results and columns, and that a runner looks up in the reuse store."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class ReuseKey:
    """Names something that is computed from a chunk, whichever chunk that is."""

    digest: str
    per_sample: bool = False
    """Whether the keyed value also depends on the chunk's URL and sample."""
    is_vouched: bool = False
    """Whether the keyed value rests on a user's word that some code is pure."""


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
