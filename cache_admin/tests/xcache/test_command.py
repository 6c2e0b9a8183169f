import re
import socket
import subprocess
from importlib import resources

from hepdeck_cache.xcache import monitoring
from hepdeck_testbed.network import loopback

DATAGRAM = (
    b'{"code":"g","pseq":  1,"stod":1,"sid":2,"gs":{"type":"C"}}\n'
    b'{"event":"file_close","lfn":"/file","b_hit":5,"b_miss":2,"b_bypass":0}\0'
)


def test_config_prints_the_file_that_the_tests_run():
    shipped = (resources.files("hepdeck_cache") / "xcache/xcache.cfg").read_bytes()
    assert subprocess.check_output(["hepdeck", "xcache", "config"]) == shipped


def test_collect_adds_up_until_it_is_stopped(tmp_path, eventually):
    path = tmp_path / "statistics"
    command = ["hepdeck", "xcache", "collect", path, "--host", loopback.HOST, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as collector:
        try:
            port = int(re.fullmatch(r"Listening at .*:(\d+)\n", collector.stderr.readline())[1])
            with socket.socket(type=socket.SOCK_DGRAM) as sender:
                sender.sendto(DATAGRAM, (loopback.HOST, port))
            eventually(lambda: monitoring.read(path).bytes_hit == 5)
        finally:
            collector.terminate()
    assert collector.returncode == 0
