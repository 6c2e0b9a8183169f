"""Where a test would wait for a timeout, it shortens it as a user can. The defaults are tested once, together."""

import os
import signal

import pytest

from hepdeck_testbed.network import loopback
from hepdeck_testbed.network.relay import Relay

SHORT_TIMEOUTS = {"XRD_STREAMTIMEOUT": "2", "XRD_CONNECTIONWINDOW": "2"}


def test_a_refused_open_gives_no_cached_bytes_and_the_next_one_works(reader, serve, origin):
    with Relay(origin) as link:
        file = serve(10_000, via=link)
        reader.origin_bytes_for(file)
        link.stop()
        with pytest.raises(OSError, match=r"FATAL|ERROR"):
            reader.fetch(file.url)
        assert reader.counts.bytes_from_cache == 0
        link.start()
        assert reader.origin_bytes_for(file) == 0


@pytest.mark.timeout(90)  # XrdCl's own settings would take minutes.
def test_an_origin_that_accepts_and_stays_silent_fails_the_open(reader, serve, origin):
    with loopback.listen() as silent:
        port = silent.getsockname()[1]
        with pytest.raises(OSError, match=r"FATAL|ERROR"):
            reader.fetch(loopback.root_url(port, "file"))
    with Relay(origin, port=port) as link:
        assert reader.origin_bytes_for(serve(1000, via=link)) == 1000


@pytest.mark.timeout(90)
def test_a_transfer_that_stalls_for_good_fails_and_stores_nothing_wrong(start_reader, serve, origin):
    reader = start_reader(variables=SHORT_TIMEOUTS)
    with Relay(origin) as link:
        file = serve(100_000, via=link)
        reader.open_file(file.url)
        reader.read(0, 1000)
        os.kill(link.pid, signal.SIGSTOP)
        with pytest.raises(OSError, match=r"FATAL|ERROR"):
            reader.read(0, 100_000)
        os.kill(link.pid, signal.SIGCONT)
        assert reader.origin_bytes_for(file) == 99_000


def test_a_slow_transfer_outlasts_the_timeouts(start_reader, serve, origin):
    reader = start_reader(variables=SHORT_TIMEOUTS)
    with Relay(origin, rate=200_000) as link:
        assert reader.origin_bytes_for(serve(1_000_000, via=link)) == 1_000_000
