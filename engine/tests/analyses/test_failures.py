"""Whatever goes wrong is named, and the cluster stays usable."""

import os
import signal
import threading
import time

import psutil
import pytest

import hepdeck
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.telemetry import Telemetry

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("reuse")]


@pytest.fixture(autouse=True)
def _stays_usable(cluster, tree_urls):
    yield
    assert cluster.RDataFrame("t", tree_urls).Sum("x").GetValue() == 44850


def once_a_task_runs(cluster, act):
    def watch():
        telemetry = Telemetry(cluster.name)
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if busy := [sample.worker for sample in telemetry.samples() if sample.task]:
                act(busy[0])
                return
            time.sleep(0.1)

    thread = threading.Thread(target=watch)
    thread.start()
    return thread


@pytest.mark.parametrize("position", [0, 1])
def test_a_missing_file(cluster, relay, urls, position):
    files = [*urls[:position], relay.url("absent.root"), *urls[position:]]
    with pytest.raises(hepdeck.Error, match=r"absent\.root.*[Nn]o such file"):
        cluster.RDataFrame("t", files).Count().GetValue()


@pytest.mark.parametrize("position", [0, 1])
def test_an_unreachable_origin_is_named_and_works_once_it_is_back(cluster, origin, write_file, tree_urls, position):
    with Relay(origin) as link:
        url = link.url(write_file())
        files = [*tree_urls[:position], url]
        link.stop()
        with pytest.raises(hepdeck.Error, match=f"Cannot read {url}"):
            cluster.RDataFrame("t", files).Count().GetValue()
        link.start()
        assert cluster.RDataFrame("t", files).Count().GetValue() == 100 * len(files)


def test_files_that_do_not_hold_the_dataset(cluster, origin, write_file, urls, ntuple):
    whole = (origin.directory / write_file(entries=1000, ntuple=ntuple)).read_bytes()
    (origin.directory / f"truncated{ntuple}.root").write_bytes(whole[: len(whole) // 2])
    (origin.directory / "text.root").write_text("This is not a ROOT file.\n" * 100)
    for name in (f"truncated{ntuple}.root", "text.root", write_file(ntuple=not ntuple), "a#b.root"):
        with pytest.raises(hepdeck.Error, match=name):
            cluster.RDataFrame("t", [urls[0], origin.url(name)]).Count().GetValue()
    with pytest.raises(hepdeck.Error, match=r"no TTree or RNTuple named 'tt'\. Did you mean 't'"):
        cluster.RDataFrame("tt", urls)


def test_data_that_is_corrupt_at_the_origin_gives_no_result(cluster, origin, write_file, ntuple):
    path = origin.directory / write_file(entries=20_000, ntuple=ntuple, cluster=5000)
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 5000] = bytes(5000)
    path.write_bytes(content)
    with pytest.raises(hepdeck.Error, match=path.name):
        cluster.RDataFrame("t", origin.url(path.name)).Define("all", "x + y + z").Sum("all").GetValue()


def test_a_mistyped_column_is_raised_where_it_is_typed(cluster, tree_urls):
    frame = cluster.RDataFrame("t", tree_urls).Define("energy", "2 * x")
    with pytest.raises(hepdeck.Error, match=r"no column 'enrgy'\. Did you mean 'energy'"):
        frame.Sum("enrgy")
    with pytest.raises(hepdeck.Error, match="no column 'wieght'"):
        frame.Histo1D(("h", "", 1, 0, 1), "x", "wieght")
    with pytest.raises(hepdeck.Error, match="enrgy"):
        frame.Filter("enrgy > 3")
    assert frame.Sum("energy").GetValue() == 89700


def test_a_segfault_names_the_chunk_and_spares_workers_and_frame(cluster, tree_urls):
    workers = cluster.client.run(os.getpid)
    frame = cluster.RDataFrame("t", tree_urls)
    crashing = frame.Define("bad", "x == 150 ? *(volatile int *)nullptr : x").Sum("bad")
    with pytest.raises(hepdeck.Error, match=f"{tree_urls[1]}.*Segmentation fault"):
        crashing.GetValue()

    assert cluster.last_run.state == "failed"
    assert frame.Count().GetValue() == 300
    assert cluster.client.run(os.getpid) == workers


def test_cpp_that_only_the_kernel_knows_is_named(root, cluster):
    root.gInterpreter.ProcessLine('gInterpreter->Declare("int only_in_the_kernel() { return 1; }");')
    with pytest.raises(hepdeck.Error, match=r"(?s)Declare it again from Python.*only_in_the_kernel"):
        cluster.RDataFrame(10).Define("one", "only_in_the_kernel()").Sum("one").GetValue()


def test_an_interrupt_frees_the_workers_from_an_endless_loop(cluster):
    endless = cluster.RDataFrame(16).Define("never", "while (gSystem) gSystem->Sleep(50); return 1;").Sum("never")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell makes its background jobs ignore it
    thread = once_a_task_runs(cluster, lambda _: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        endless.GetValue()
    thread.join()
    assert cluster.last_run.state == "cancelled"


def test_a_killed_worker_is_replaced_and_no_entry_is_lost_or_counted_twice(cluster):
    cluster.wait()
    pids = dict(cluster.client.run(lambda dask_worker: (dask_worker.name, os.getpid())).values())
    slow = cluster.RDataFrame(160).Define("entry", "gSystem->Sleep(50); return rdfentry_;").Sum("entry")
    thread = once_a_task_runs(cluster, lambda worker: psutil.Process(pids[worker]).kill())

    assert slow.GetValue() == sum(range(160))

    thread.join()
    assert cluster.last_run.entries == 160
    cluster.wait(2)
    assert len(set(cluster.client.run(os.getpid).values()) - set(pids.values())) == 1
