import random
import socket
import socketserver
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from hepdeck_model.errors import InputError
from hepdeck_testbed.network.loopback import HOST
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.origin import Origin


class SayTwice(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(2 * self.rfile.read())


@pytest.fixture
def server():
    with socketserver.ThreadingTCPServer((HOST, 0), SayTwice) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield SimpleNamespace(port=running.server_address[1])
        running.shutdown()


def ask(relay, question):
    with socket.create_connection((HOST, relay.port)) as connection, connection.makefile("rb") as answer:
        connection.sendall(question)
        connection.shutdown(socket.SHUT_WR)
        return answer.read()


@pytest.mark.parametrize("link", [{}, {"round_trip": 0.02, "rate": 100e6}])
def test_carries_connections_intact_and_counts_the_replies_exactly(server, link):
    questions = [random.Random(size).randbytes(size) for size in (0, 1, 70_000, 3_000_000)]
    with Relay(server, **link) as relay, ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda each: ask(relay, each), questions)) == [2 * each for each in questions]
        assert relay.bytes_from_origin == 2 * 3_070_001


def test_no_reply_beats_the_link_that_all_connections_share(server):
    # A lower bound, which a busy machine cannot break: 2 * 100 kB come back at 1 MB/s after one round trip.
    with Relay(server, round_trip=0.2, rate=1e6) as relay, ThreadPoolExecutor() as threads:
        ask(relay, b"")
        started = time.monotonic()
        list(threads.map(lambda each: ask(relay, each), [bytes(25_000)] * 4))
        assert time.monotonic() - started >= 0.4


def test_keeps_its_port_and_count_across_a_restart(server):
    with Relay(server) as relay:
        url = relay.url("file")
        ask(relay, b"abc")
        relay.stop()
        with pytest.raises(ConnectionRefusedError):
            ask(relay, b"abc")
        relay.start()
        ask(relay, b"de")
    assert (relay.url("file"), relay.bytes_from_origin) == (url, 10)


def test_outlives_an_origin_that_goes_away(tmp_path):
    (tmp_path / "file").write_bytes(bytes(500_000))
    with Origin(tmp_path) as origin, Relay(origin) as relay:
        origin.stop()
        assert ask(relay, b"") == b""
        origin.start()
        assert subprocess.check_output(["xrdcp", "--silent", relay.url("file"), "-"]) == bytes(500_000)
        assert 500_000 < relay.bytes_from_origin < 502_000


@pytest.mark.parametrize("link", [{"rate": 0}, {"rate": float("nan")}, {"round_trip": -1}])
def test_refuses_an_impossible_link(origin, link):
    with pytest.raises(InputError, match=next(iter(link))):
        Relay(origin, **link)
