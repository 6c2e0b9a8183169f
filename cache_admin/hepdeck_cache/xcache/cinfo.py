"""Parses the .cinfo record that an XCache keeps beside each file: version 4, which XRootD has written since 5.1.

The record is in the server's byte order, taken here as little-endian. It holds the version; a header and its CRC32C;
one bit for each block, lowest first; the access records; and one CRC32C of the bits and the access records.
"""

import re
import struct
from dataclasses import dataclass

import google_crc32c

from hepdeck_cache.tier import Ranges

SUFFIX = ".cinfo"

_VERSION = 4
_WORD = struct.Struct("<I")
# Block size, file size, creation time, (time without checksums), count of accesses, (status), count of records.
_HEADER = struct.Struct("<qqq8xQ4xi")
# Attach time, detach time, opens, (duration, merges, padding), bytes hit, missed and bypassed.
_ACCESS = struct.Struct("<qqi12xqqq")


class DamagedError(ValueError):
    """A damaged record. The XCache cannot read it either, and will fetch the file again."""


class OtherVersionError(ValueError):
    """A record of a version that hepdeck does not read. It may be intact."""


@dataclass(frozen=True)
class AccessRecord:
    """A period during which the file was open. Opens that overlap share one record, and old records are merged."""

    attached: int
    detached: int
    opens: int
    bytes_hit: int
    bytes_missed: int
    bytes_bypassed: int


@dataclass(frozen=True)
class Info:
    block_size: int
    size: int
    created: int
    access_count: int
    accesses: tuple[AccessRecord, ...]
    bitmap: int
    """Bit n is set if block n is cached."""

    @property
    def bytes_cached(self) -> int:
        past_the_end = self.bitmap.bit_length() * self.block_size - self.end
        return self.bitmap.bit_count() * self.block_size - past_the_end

    @property
    def end(self) -> int:
        """The offset at which the last cached block ends."""
        return min(self.size, self.bitmap.bit_length() * self.block_size)

    @property
    def hits(self) -> int:
        """The number of opens served mostly from the cache. Even a cold open hits the blocks that it just fetched."""
        warm = (each for each in self.accesses if each.bytes_hit > each.bytes_missed + each.bytes_bypassed)
        return sum(max(each.opens, 0) for each in warm)

    def ranges(self) -> Ranges:
        runs = re.finditer("1+", f"{self.bitmap:b}"[::-1])
        return [(run.start() * self.block_size, min(run.end() * self.block_size, self.size)) for run in runs]


def parse(data: bytes) -> Info:
    """Parse a record. Raises a DamagedError or an OtherVersionError, and nothing else."""
    if len(data) < _WORD.size:
        raise DamagedError("it is cut short")
    (version,) = _WORD.unpack_from(data)
    if version != _VERSION:
        # Versions count up from 2.
        if 2 <= version < 256:
            raise OtherVersionError(f"it has version {version}, and hepdeck reads version {_VERSION}")
        raise DamagedError("it does not start with a version")
    block_size, size, created, access_count, records = _HEADER.unpack(_checked(data, _WORD.size, _HEADER.size))
    if block_size <= 0 or size < 0 or records < 0:
        raise DamagedError("its header holds impossible sizes")
    blocks = -(-size // block_size)
    # The server gives an empty file one block.
    bitmap_size = max(1, -(-blocks // 8))
    body = _checked(data, _HEADER.size + 2 * _WORD.size, bitmap_size + records * _ACCESS.size)
    accesses = tuple(AccessRecord(*fields) for fields in _ACCESS.iter_unpack(body[bitmap_size:]))
    bitmap = int.from_bytes(body[:bitmap_size], "little") & ((1 << blocks) - 1)
    return Info(block_size, size, created, access_count, accesses, bitmap)


def _checked(data: bytes, start: int, size: int) -> bytes:
    """Return `size` bytes from `start`, after checking the checksum that follows them."""
    if len(data) < start + size + _WORD.size:
        raise DamagedError("it is cut short")
    part = data[start : start + size]
    if (google_crc32c.value(part),) != _WORD.unpack_from(data, start + size):
        raise DamagedError("a checksum does not match")
    return part
