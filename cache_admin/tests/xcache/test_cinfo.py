import struct
import subprocess
import sys
from pathlib import Path

import google_crc32c
import pytest

from hepdeck_cache.xcache import cinfo


def record(block_size=10, size=95, bitmap=b"\x06\x02", opens=(), records=None):
    header = struct.pack("<qq28xi", block_size, size, len(opens) if records is None else records)
    body = bitmap + b"".join(struct.pack("<16xi12xq16x", count, 100) for count in opens)
    return b"\4\0\0\0" + b"".join(part + struct.pack("<I", google_crc32c.value(part)) for part in (header, body))


def test_the_last_block_is_short_and_bits_past_it_mean_nothing():
    info = cinfo.parse(record(bitmap=b"\x06\xfe"))
    assert (info.ranges(), info.bytes_cached) == ([(10, 30), (90, 95)], 25)
    assert cinfo.parse(record(size=0, bitmap=b"\xff")).ranges() == []


def test_a_negative_count_of_opens_takes_no_hits_away():
    assert cinfo.parse(record(opens=[3, -1])).hits == 3


@pytest.mark.parametrize(
    "fields", [{"block_size": 0}, {"size": -1}, {"size": 2**62}, {"records": -1}, {"records": 2**30}]
)
def test_impossible_sizes_are_damage_though_the_checksums_match(fields):
    with pytest.raises(cinfo.DamagedError):
        cinfo.parse(record(**fields))


def test_every_truncation_and_every_changed_byte_is_noticed():
    intact = record(opens=[1])
    for at in range(len(intact)):
        for data in (intact[:at], intact[:at] + bytes([intact[at] ^ 0x10]) + intact[at + 1 :]):
            with pytest.raises((cinfo.DamagedError, cinfo.OtherVersionError)):
                cinfo.parse(data)


def test_a_short_fuzz_run_finds_nothing(tmp_path):
    command = [sys.executable, Path(__file__).with_name("fuzz_cinfo.py"), "-seed=1", "-runs=10000", "-len_control=0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "Done 10000 runs" in done.stderr
