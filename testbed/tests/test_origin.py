import random
import socket
import subprocess
import sys

import psutil
import pytest

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.network.loopback import HOST, listen
from hepdeck_testbed.services.origin import Origin


def xrdcp(source, target):
    return subprocess.run(["xrdcp", "--silent", source, target], capture_output=True, check=False)


def test_serves_and_writes_a_private_directory_without_opening_it_up(tmp_path):
    directory = tmp_path / "my files"
    directory.mkdir(mode=0o700)
    content = random.Random(1).randbytes(100_000)
    (directory / "old").write_bytes(content)
    (directory / "old").chmod(0o600)

    with Origin(directory) as origin:
        assert xrdcp(origin.url("old"), "-").stdout == content
        assert xrdcp(directory / "old", origin.url("below/new")).returncode == 0

    assert (directory / "below/new").read_bytes() == content
    assert directory.stat().st_mode & 0o777 == 0o700


def test_a_read_only_origin_refuses_writes(tmp_path):
    (tmp_path / "old").write_text("kept")
    with Origin(tmp_path, writable=False) as origin:
        assert xrdcp(origin.url("old"), "-").stdout == b"kept"
        assert xrdcp(tmp_path / "old", origin.url("new")).returncode != 0
    assert not (tmp_path / "new").exists()


def test_origin_and_relay_listen_on_loopback_only(origin, relay):
    listening = {
        tuple(each.laddr)
        for each in psutil.net_connections("inet")
        if each.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)
        and (each.pid in (origin.pid, relay.pid) or each.laddr.port in (origin.port, relay.port))
    }
    assert listening == {("127.0.0.2", origin.port), ("127.0.0.2", relay.port)}


def test_never_runs_as_root(origin):
    assert 0 not in psutil.Process(origin.pid).uids()


def test_comes_back_at_the_same_url(tmp_path):
    (tmp_path / "file").write_text("again")
    with Origin(tmp_path) as origin:
        url = origin.url("file")
        with socket.create_connection((HOST, origin.port)):
            origin.stop()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((HOST, origin.port))
        origin.start()
        assert xrdcp(url, "-").stdout == b"again"


def test_says_so_when_its_port_was_taken_meanwhile(tmp_path):
    with Origin(tmp_path) as origin:
        origin.stop()
        with listen(origin.port), pytest.raises(ServiceError, match=f"{origin.port}.*in use"):
            origin.start()


@pytest.mark.slow
def test_stock_rdataframe_reads_and_writes_through_the_relay(relay, origin, tmp_path):
    script = """
import sys, ROOT
ROOT.RDataFrame(1000).Define("x", "int(rdfentry_)").Snapshot("t", sys.argv[1])
print(int(ROOT.RDataFrame("t", sys.argv[1]).Sum["int"]("x").GetValue()))
"""
    before = relay.bytes_from_origin
    said = subprocess.check_output([sys.executable, "-c", script, relay.url("stock.root")], cwd=tmp_path)
    assert int(said) == 499_500
    assert relay.bytes_from_origin - before > (origin.directory / "stock.root").stat().st_size / 2
