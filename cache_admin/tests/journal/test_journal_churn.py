import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hepdeck_cache import counters, plugin
from hepdeck_cache.journal.tier import Journal

LIMIT = 6_000_000


@pytest.fixture
def files(origin, serve):
    return [serve(500_000 + number, via=origin) for number in range(40)]


@pytest.fixture
def churn(cache, origin, files, tmp_path):
    """Checks that no process saw a wrong byte or hung, and gives the disk use before each kill."""

    def run(kills, **variables):
        Journal(cache.directory, LIMIT).prepare()
        script = Path(__file__).with_name("churn_process.py")
        outcome = json.loads(
            subprocess.check_output(
                [sys.executable, script, str(kills), cache.directory, origin.directory, *(file.url for file in files)],
                env=os.environ | plugin.environment(cache, tmp_path / "churn-counters") | variables,
            )
        )
        assert outcome["killed"] == [-signal.SIGKILL] * kills
        assert outcome["finished"] == [0] * 16
        counts = counters.read(tmp_path / "churn-counters")
        assert min(counts.bytes_from_cache, counts.bytes_from_origin) > LIMIT
        return outcome["uses"]

    return run


def test_sixteen_processes_read_fill_and_evict_while_some_are_killed(cache, churn, files, reader):
    assert 0.9 * LIMIT < max(churn(40)) <= 1.1 * LIMIT
    journal = Journal(cache.directory)
    for file in files[:5]:
        reader.origin_bytes_for(file)
        assert reader.origin_bytes_for(file) == 0
        assert journal.verify(journal.file(file.url)).problem is None


@pytest.mark.parametrize("answer", ["0", "(errno = ENOSYS, -1)"], ids=["locks that exclude nobody", "no locks"])
def test_without_locks_between_hosts_no_byte_is_wrong(cache, churn, tmp_path, answer):
    source = f"#include <errno.h>\nint flock(int file, int operation) {{ return {answer}; }}"
    command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "flock.so"]
    subprocess.run(command, input=source, text=True, check=True)
    churn(12, LD_PRELOAD=str(tmp_path / "flock.so"))
    assert Journal(cache.directory).usage().limit == LIMIT
