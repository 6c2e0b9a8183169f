import os
import secrets
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest
import uproot

from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.waiting import until

ENTRIES = 20_000
FILES = 4


@pytest.fixture(scope="module", autouse=True)
def _own_home(tmp_path_factory):
    """Give the module its own home, and stop the clusters that a failed start or test has left."""
    home = tmp_path_factory.mktemp("home")
    (home / "site.toml").write_text('[profiles.ssh]\nbackend = "ssh"\ninterface = "lo"\n')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEPDECK_HOME", str(home))
        patch.setenv("HEPDECK_CONFIG", str(home / "site.toml"))
        yield
        for status in blocking(clusters.list_clusters()):
            blocking(clusters.stop(status.name))


@pytest.fixture(scope="session")
def unavailable():
    def give_up(why):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)

    return give_up


@pytest.fixture(scope="session")
def status_when():
    return lambda name, condition: until(lambda: condition(status := blocking(clusters.status(name))) and status)


@pytest.fixture(scope="session")
def await_end():
    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    return lambda processes: until(lambda: all(map(is_gone, processes)))


@pytest.fixture(scope="module")
def run_program(tmp_path_factory):
    """Starts a program of this environment. At the end it is killed, with all that it started."""
    logs, started = tmp_path_factory.mktemp("programs"), []

    def run(name, *arguments, **environment):
        with (logs / f"{len(started)}-{name}.log").open("wb") as log:
            command = [f"{sys.prefix}/bin/{name}", *map(str, arguments)]
            process = psutil.Popen(
                command, cwd=logs, env=os.environ | environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        started.append(process)
        return process

    yield run
    for process in started:
        with suppress(psutil.NoSuchProcess):
            for each in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()


@pytest.fixture
def urls(origin, relay):
    """New files, in which x counts up from 0."""
    names = [f"{secrets.token_hex(8)}.root" for _ in range(FILES)]
    for number, name in enumerate(names):
        with uproot.recreate(origin.directory / name, compression=None) as file:
            file.mktree("t", {"x": "int64"}).extend({"x": np.arange(ENTRIES) + number * ENTRIES})
    return [relay.url(name) for name in names]


@pytest.fixture
def analyse(urls, relay):
    """Sums the odd x, checks the answer, and gives the run's record and the bytes that the origin sent."""

    def run(cluster):
        before = relay.bytes_from_origin
        assert cluster.RDataFrame("t", urls).Filter("x % 2 == 1").Sum("x").GetValue() == (FILES * ENTRIES // 2) ** 2
        assert (cluster.last_run.state, cluster.last_run.entries) == ("done", FILES * ENTRIES)
        return cluster.last_run, relay.bytes_from_origin - before

    return run


@pytest.fixture
def cold_then_warm(analyse):
    def run(cluster):
        column_bytes = 8 * FILES * ENTRIES
        cold, sent = analyse(cluster)
        assert 0.9 * column_bytes < cold.bytes_from_origin <= sent
        warm, sent = analyse(cluster)
        assert (warm.bytes_from_origin, warm.hit_rate) == (0, 1)
        assert sent < 0.1 * column_bytes < column_bytes <= warm.bytes_from_cache

    return run
