"""Copies of ROOT files that caches must tell apart."""

import io
import uuid

import numpy as np
import uproot


def with_new_uuid(content: bytes) -> bytes:
    """Return a ROOT file with the same events, which no cache knows."""
    start = 59 if int.from_bytes(content[4:8]) >= 1_000_000 else 47
    old = content[start : start + 16]
    return content[:2048].replace(old, uuid.uuid4().bytes) + content[2048:]


def with_corrupt_baskets(content: bytes, tree: str, branch: str) -> bytes:
    """Return a ROOT file in which one byte of each of a branch's compressed baskets is wrong."""
    damaged = np.frombuffer(content, np.uint8).copy()
    with uproot.open(io.BytesIO(content)) as file:
        baskets = file[tree][branch]
        if baskets.compression_ratio < 1.05:
            raise ValueError(f"The baskets of {branch} are not compressed, so nothing would notice the damage.")
        for start, size in zip(baskets.member("fBasketSeek"), baskets.member("fBasketBytes"), strict=True):
            if size:
                damaged[start + size - 9] ^= 0xFF
    return damaged.tobytes()
