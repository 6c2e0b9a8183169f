"""Checks an XCache's copy of a file against the origin, since an XCache keeps no checksums of the data."""

from pathlib import Path

from hepdeck_cache.xcache.cinfo import Info
from hepdeck_model.contents import Verdict
from hepdeck_model.errors import CacheError

_STEP = 8 * 2**20
_TIMEOUT_SECONDS = 60


def compare(url: str, data: Path, info: Info) -> Verdict:
    """Download every cached block from the origin and compare it. Damage is counted in whole blocks."""
    from XRootD import client

    def answer[T](reply: tuple[client.responses.XRootDStatus, T]) -> T:
        status, response = reply
        if not status.ok:
            raise CacheError(f"Cannot compare the XCache's copy with {url}. The origin: {status.message.strip()}")
        return response

    cached, block = info.bytes_cached, info.block_size
    step = max(_STEP // block, 1) * block
    damaged = 0
    with client.File() as origin, data.open("rb") as copy:
        answer(origin.open(url, timeout=_TIMEOUT_SECONDS))
        if answer(origin.stat()).size != info.size:
            problem = "The file has another size at its origin."
            return Verdict(url=url, bytes_checked=cached, bytes_damaged=cached, problem=problem)
        for start, stop in info.ranges():
            for at in range(start, stop, step):
                size = min(step, stop - at)
                copy.seek(at)
                ours, theirs = copy.read(size), answer(origin.read(at, size, timeout=_TIMEOUT_SECONDS))
                parts = (slice(offset, min(offset + block, size)) for offset in range(0, size, block))
                damaged += sum(part.stop - part.start for part in parts if ours[part] != theirs[part])
    differs = "Some blocks differ from the origin's: the copy is stale or damaged." if damaged else None
    return Verdict(url=url, bytes_checked=cached, bytes_damaged=damaged, problem=differs)
