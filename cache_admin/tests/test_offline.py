import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import uproot

from hepdeck_testbed.network.relay import Relay

SHORT_TIMEOUTS = {"XRD_STREAMTIMEOUT": "2", "XRD_CONNECTIONWINDOW": "2"}


@pytest.fixture
def link(origin):
    with Relay(origin) as running:
        yield running


@pytest.fixture
def offline(cache):
    return replace(cache, offline=True)


def test_a_cached_file_is_read_with_the_origin_down_and_counted_as_unchecked(start_reader, offline, serve, link):
    file, reader = serve(10_000, via=link), start_reader(offline)
    reader.origin_bytes_for(file)
    assert reader.counts.opens_unchecked == 0
    link.stop()
    assert reader.origin_bytes_for(file) == 0
    reader.open_file(file.url)
    assert reader.size() == 10_000
    assert reader.vector_read([(5, 5), (9000, 10)]) == [(5, file.content[5:10]), (9000, file.content[9000:9010])]
    with pytest.raises(OSError, match="past the end of the file"):
        reader.vector_read([(9999, 2)])
    reader.close()
    assert reader.counts.opens_unchecked == 2
    assert "freshness was not checked" in reader.counts.summary()

    file.content = file.content[::-1]
    file.path.write_bytes(file.content)
    link.start()
    assert reader.origin_bytes_for(file) == 10_000
    assert reader.counts.opens_unchecked == 2


def test_what_is_not_cached_fails_and_says_why(start_reader, offline, serve, link):
    file, other, reader = serve(10_000, via=link), serve(10, via=link), start_reader(offline)
    reader.open_file(file.url)
    reader.read(0, 4000)
    reader.close()
    link.stop()
    with pytest.raises(OSError, match="the origin is down, and this file is not cached"):
        reader.fetch(other.url)
    with pytest.raises(OSError, match=r"FATAL|ERROR"):
        reader.open_file(file.url, "UPDATE", name="writer")
    reader.open_file(file.url)
    with pytest.raises(OSError, match="the origin is down, and 1000 bytes from offset 4000 on are not cached"):
        reader.read(3000, 2000)
    assert reader.read(3000, 1000) == file.content[3000:4000]


@pytest.mark.parametrize("refusal", ["deleted", "a directory"])
def test_an_origin_that_answers_with_a_refusal_is_obeyed(start_reader, offline, serve, refusal):
    file, reader = serve(10_000), start_reader(offline)
    reader.origin_bytes_for(file)
    file.path.unlink()
    if refusal == "a directory":
        file.path.mkdir()
    with pytest.raises(OSError, match="Server responded with an error"):
        reader.fetch(file.url)
    assert (reader.counts.bytes_from_cache, reader.counts.opens_unchecked) == (0, 0)


def test_only_the_first_open_waits_for_a_silent_origin_and_its_return_is_noticed(start_reader, offline, serve, link):
    file, reader = serve(10_000, via=link), start_reader(offline, variables=SHORT_TIMEOUTS)
    reader.origin_bytes_for(file)
    os.kill(link.pid, signal.SIGSTOP)
    # If each of these waited, the test would pass its time limit.
    for _ in range(300):
        assert reader.origin_bytes_for(file) == 0
    assert reader.counts.opens_unchecked == 300

    file.path.unlink()
    os.kill(link.pid, signal.SIGCONT)
    with pytest.raises(OSError, match="no such file"):  # noqa: PT012
        while True:
            reader.fetch(file.url)


ANALYSIS = """
import sys, ROOT
for line in sys.stdin:
    print(ROOT.RDataFrame("Events", line.strip()).Sum["double"]("x").GetValue(), flush=True)
"""


@pytest.fixture(scope="module")
def events(origin):
    """The names of a TTree's file and an RNTuple's, and the sum of their column x."""
    columns = dict(zip("xy", np.random.default_rng(1).integers(100, size=(2, 100_000)).astype(float), strict=True))
    with uproot.recreate(origin.directory / "offline-tree.root", compression=None) as file:
        file.mktree("Events", dict.fromkeys(columns, float)).extend(columns)
    with uproot.recreate(origin.directory / "offline-ntuple.root", compression=None) as file:
        file.mkrntuple("Events", columns)
    return ["offline-tree.root", "offline-ntuple.root"], columns["x"].sum()


@pytest.mark.slow
def test_root_reads_trees_and_rntuples_with_the_origin_silent(cache, events, link):
    names, expected = events
    command = ["hepdeck", "exec", "--offline", "--cache", cache.directory, "--", sys.executable, "-c", ANALYSIS]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=os.environ | SHORT_TIMEOUTS, text=True, **pipes) as root:
        for disrupt in (lambda: None, lambda: os.kill(link.pid, signal.SIGSTOP)):
            disrupt()
            for name in names:
                print(link.url(name), file=root.stdin, flush=True)
                assert root.stdout.readline() == f"{expected}\n"
        _, stderr = root.communicate()
    assert root.returncode == 0
    assert "Error" not in stderr
    assert "freshness was not checked" in stderr


@pytest.mark.slow
def test_a_cluster_runs_offline_and_names_the_cause_when_a_column_is_not_cached(cache, events, link, monkeypatch):
    import hepdeck

    names, expected = events
    with hepdeck.start("local", workers=1, cache=cache.directory, offline=True) as cluster:

        def total(name, column="x"):
            return cluster.RDataFrame("Events", [link.url(name)]).Sum(column).GetValue()

        assert [total(name) for name in names] == [expected] * 2
        assert cluster.last_run.opens_unchecked == 0
        link.stop()
        for name in names:
            assert total(name) == expected
            assert cluster.last_run.opens_unchecked > 0
            assert cluster.last_run.bytes_from_origin == 0
        with pytest.raises(hepdeck.Error, match=r"the origin is down, and \d+ bytes .* are not cached"):
            total(names[0], "y")
