"""Fuzzes the .cinfo reader: `python fuzz_cinfo.py -max_total_time=300`. Arguments are libFuzzer's."""

import itertools
import struct
import sys

import atheris
import google_crc32c

with atheris.instrument_imports(include=["hepdeck_cache.xcache.cinfo"]):
    from hepdeck_cache.xcache import cinfo


def summed(part):
    return part + struct.pack("<I", google_crc32c.value(part))


def plausible(data):
    """Return a record with sizes that fit its body and with right checksums, which chance would never find."""
    provider = atheris.FuzzedDataProvider(data)
    block_size = provider.ConsumeIntInRange(1, 2 ** provider.ConsumeIntInRange(0, 56))
    size = provider.ConsumeIntInRange(0, 100 * block_size)
    records = provider.ConsumeIntInRange(0, 3)
    length = max(1, -(-size // (8 * block_size))) + 56 * records
    header = struct.pack("<qq28xi", block_size, size, records)
    return b"\4\0\0\0" + summed(header) + summed(provider.ConsumeBytes(length).ljust(length, b"\xff"))


def check(info):
    ranges = info.ranges()
    edges = [edge for each in ranges for edge in each]
    assert all(before < after for before, after in itertools.pairwise([-1, *edges, info.size + 1]))
    assert sum(stop - start for start, stop in ranges) == info.bytes_cached
    assert info.end == max(edges, default=0)
    assert info.hits >= 0


def test_one(data):
    for candidate in (data, b"\4\0\0\0" + summed(data[:48]) + summed(data[48:]), plausible(data)):
        try:
            info = cinfo.parse(candidate)
        except (cinfo.DamagedError, cinfo.OtherVersionError):
            continue
        check(info)


atheris.Setup(sys.argv, test_one)
atheris.Fuzz()
