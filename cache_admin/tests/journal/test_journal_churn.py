import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from hepdeck_cache import counters, plugin
from hepdeck_cache.journal import Journal

LIMIT = 6_000_000


def test_sixteen_processes_read_fill_and_evict_while_some_are_killed(cache, origin, serve, reader, tmp_path):
    journal = Journal(cache.directory, LIMIT)
    journal.prepare()
    files = [serve(500_000 + number, via=origin) for number in range(40)]
    script = Path(__file__).with_name("churn_process.py")
    outcome = json.loads(
        subprocess.check_output(
            [sys.executable, script, cache.directory, origin.directory, *(file.url for file in files)],
            env=os.environ | plugin.environment(cache, tmp_path / "counters"),
        )
    )
    # One that saw a wrong byte, or hung, would have ended otherwise.
    assert outcome["killed"] == [-signal.SIGKILL] * 40
    assert outcome["finished"] == [0] * 16
    assert 0.9 * LIMIT < max(outcome["uses"]) <= 1.1 * LIMIT
    counts = counters.read(tmp_path / "counters")
    assert min(counts.bytes_from_cache, counts.bytes_from_origin) > 5 * LIMIT
    for file in files[:5]:
        reader.origin_bytes_for(file)
        assert reader.origin_bytes_for(file) == 0
        assert journal.verify(journal.file(file.url)).problem is None
