"""uproot on workers. The federation suite runs this again with XRootD's bindings from PyPI."""

import pytest

from hepdeck_testbed.datasets.copies import with_corrupt_baskets

pytestmark = pytest.mark.slow


@pytest.fixture
def add_up(cluster, telemetry):
    """A function that sums x with uproot on one worker, and returns the sum and the task's record."""

    def with_uproot(url):
        import uproot

        return int(uproot.concatenate({url: "t"}, ["x", "y"], library="np")["x"].sum())

    def add_up(url):
        telemetry.clear()
        found = cluster.client.submit(with_uproot, url, workers=["worker-1"], pure=False).result()
        return found, telemetry.wait_for_tasks("with_uproot", 1)[0]

    return add_up


@pytest.mark.parametrize("way", ["url", "http_url"])
def test_the_second_read_comes_from_the_cache(add_up, write_file, relay, way):
    url = getattr(relay, way)(write_file())
    (cold, first), (warm, second) = add_up(url), add_up(url)
    assert (cold, warm, first.bytes_from_origin > 1000, second.hit_rate) == (4950, 4950, True, 1)


def test_root_reads_in_the_same_worker_afterwards_and_shares_the_bytes(cluster, telemetry, add_up, write_file, relay):
    def with_root(url):
        import ROOT

        return ROOT.RDataFrame("t", url).Sum("x").GetValue()

    add_up(url := relay.url(write_file()))
    assert cluster.client.submit(with_root, url, workers=["worker-1"]).result() == 4950
    assert telemetry.wait_for_tasks("with_root", 1)[0].bytes_from_cache > 1000
    assert add_up(url)[1].hit_rate == 1


def test_a_corrupt_copy_makes_no_good_one_unreadable(add_up, write_file, origin):
    good = origin.directory / write_file(entries=20_000, cluster=20_000)
    (bad := good.with_suffix(".bad.root")).write_bytes(with_corrupt_baskets(good.read_bytes(), "t", "x"))
    with pytest.raises(Exception, match=r"decompress|Error -3|data"):
        add_up(origin.url(bad.name))
    assert add_up(origin.url(good.name))[0] == sum(range(20_000))
