"""The same analyses on every kind of backend, beside local RDataFrame."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow

MODEL = ("h", "", 30, 0, 600)
HEADER = """
#ifndef PLATFORM_TESTS_H
#define PLATFORM_TESTS_H
#include <csignal>
#include <sys/socket.h>
#include <sys/stat.h>
inline double doubled(int x) { return 2. * x; }
// The first time only: kills this process and the platform's, which is the other end of its channel.
inline bool dies_once(const char *marker) {
    if (mkdir(marker, 0700) != 0) return true;
    for (int descriptor = 3; descriptor < 256; ++descriptor) {
        ucred peer;
        int type;
        socklen_t size = sizeof peer, type_size = sizeof type;
        getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &type_size);
        if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid > 1 && type == SOCK_STREAM)
            kill(peer.pid, SIGKILL);
    }
    raise(SIGKILL);
    return false;
}
#endif
"""


@pytest.fixture(params=["dask", "spark", "lambda", "oscar"])
def backend(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture(scope="module", autouse=True)
def header(root, tmp_path_factory):
    path = tmp_path_factory.mktemp("header") / "platform_tests.h"
    path.write_text(HEADER)
    root.RDF.Distributed.DistributeHeaders(str(path))


def contents(histogram):
    return [histogram.GetBinContent(index) for index in range(histogram.GetNcells())]


def book(tree, ntuple):
    varied = tree.Define("d", "doubled(x)").Vary("d", "ROOT::RVecD{d - 15, d + 15}", ["down", "up"])
    return varied.Filter("y > 0.3").Histo1D(MODEL, "d"), ntuple.Filter("z > 0.3").Histo1D(MODEL, "x")


def test_variations_a_header_an_empty_file_and_rntuple_in_one_rungraphs(backend, root, relay, write_file):
    trees = [relay.url(write_file(first, entries)) for first, entries in ((0, 100), (100, 0), (100, 150))]
    ntuples = [relay.url(write_file(ntuple=True))]
    expected = book(root.RDataFrame("t", trees), root.RDataFrame("t", ntuples))
    expected_varied = root.RDF.Experimental.VariationsFor(expected[0])
    found = book(backend.RDataFrame("t", trees), backend.RDataFrame("t", ntuples))
    found_varied = root.RDF.Distributed.VariationsFor(found[0])
    telemetry = Telemetry(backend.name)

    root.RDF.Distributed.RunGraphs(found)

    assert [contents(each.GetValue()) for each in found] == [contents(each.GetValue()) for each in expected]
    for key in ("nominal", "d:down", "d:up"):
        assert contents(found_varied[key]) == contents(expected_varied[key])
    run = backend.last_run
    assert (run.state, run.entries) == ("done", 350)
    tasks = [task for task in telemetry.tasks() if task.run == run.id]
    assert sum(task.cpu_seconds for task in tasks) > 0
    assert sum(task.bytes_from_origin for task in tasks) == run.bytes_from_origin > 0


def test_a_task_whose_worker_is_killed_counts_once(backend, tree_urls, tmp_path):
    frame = backend.RDataFrame("t", tree_urls[:2]).Filter(f'x != 190 || dies_once("{tmp_path}/died")')
    assert frame.Sum("x").GetValue() == sum(range(200))
    assert (tmp_path / "died").exists()


def test_a_snapshot_is_one_file_in_order_although_a_worker_is_killed(backend, tree_urls, tmp_path):
    frame = backend.RDataFrame("t", tree_urls, npartitions=6).Filter(f'x != 190 || dies_once("{tmp_path}/died")')
    histogram = frame.Histo1D(MODEL, "x")

    back = frame.Snapshot("t", tmp_path / "out.root", ["x"])

    assert histogram.GetEntries() == 300
    assert sorted(path.name for path in tmp_path.iterdir()) == ["died", "out.root"]
    assert back.AsNumpy()["x"].tolist() == list(range(300))


def test_a_snapshot_keeps_parts_at_an_origin(backend, relay, tree_urls, tmp_path):
    back = backend.RDataFrame("t", tree_urls[:2]).Snapshot("t", relay.url(tmp_path.name), ["x"], parts=True)
    assert back.AsNumpy()["x"].tolist() == list(range(200))


def test_a_users_error_comes_back_with_its_cause(backend, tree_urls):
    frame = backend.RDataFrame("t", tree_urls[:1]).Filter('if (x == 7) throw std::range_error("no muon"); return true;')
    with pytest.raises(hepdeck.Error, match="no muon") as raised:
        frame.Count().GetValue()
    assert tree_urls[0] in str(raised.value)
    assert backend.last_run.state == "failed"


def test_a_cancelled_run_ends_its_task(backend, tree_urls, tmp_path):
    endless = f'gSystem->mkdir(Form("{tmp_path}/%d", getpid())); while (gSystem) gSystem->Sleep(50); return true;'

    def cancel():
        (pid,) = until(lambda: [int(folder.name) for folder in tmp_path.iterdir()])[:1]
        run = Telemetry(backend.name).runs()[0]
        blocking(clusters.cancel(backend.name, run.id))
        return pid

    with ThreadPoolExecutor() as pool:
        runner = pool.submit(cancel)
        with pytest.raises(hepdeck.Error, match="cancelled"):
            backend.RDataFrame("t", tree_urls[:1]).Filter(endless).Count().GetValue()
    until(lambda: not psutil.pid_exists(runner.result()))
