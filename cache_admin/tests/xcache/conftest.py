import random
import struct
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from hepdeck_cache import spec
from hepdeck_testbed.services.xcache import XCache

# It puts the top directory, and so the date, in the random bytes that follow, with the UUID.
_ROOT_HEADER = struct.pack(">4s7I", b"root", 64000, 100, 0, 0, 0, 0, 60)


@pytest.fixture(scope="session")
def next_second():
    """Waits for the next second, since an XCache compares times in whole seconds."""
    return lambda: time.sleep(1.02 - time.time() % 1)


@pytest.fixture(scope="session")
def settled_files(origin, next_second):
    """Files that are made together, because the first read of a file waits for the second of its last change to end."""
    folder = origin.directory / "for xcache"
    folder.mkdir()
    for number in range(80):
        (folder / f"{number}+.root").write_bytes(_ROOT_HEADER + random.Random(number).randbytes(199_968))
    next_second()
    return iter(sorted(folder.iterdir()))


@pytest.fixture
def new_file(settled_files, origin, relay):
    """Gives a file of 200 kB that no test has read."""

    def next_file(via=relay):
        path = next(settled_files)
        name = str(path.relative_to(origin.directory))
        return SimpleNamespace(path=path, name=name, url=via.url(name), content=path.read_bytes())

    return next_file


@pytest.fixture(scope="session")
def fixed(tmp_path_factory, relay):
    with XCache(tmp_path_factory.mktemp("fixed"), relay) as running:
        yield running


@pytest.fixture(scope="session")
def forwarding(tmp_path_factory, relay):
    with XCache(tmp_path_factory.mktemp("forwarding"), relay, forwarding=True) as running:
        yield running


@pytest.fixture(params=["fixed", "forwarding"])
def either_xcache(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def through(start_reader):
    """Starts a reader on an XCache's bare address, or on its settings."""

    def start(cache, **options):
        chosen = spec.resolve(cache) if isinstance(cache, str) else spec.Cache(None, None, other=cache)
        return start_reader(chosen, **options)

    return start


@pytest.fixture
def eventually():
    """Waits for a condition, since an XCache writes and reports after its readers have their data."""

    def wait(find):
        deadline = time.monotonic() + 60
        while not (found := find()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return found

    return wait


@pytest.fixture
def released(eventually):
    """Waits until a server has closed a file. Until then, a new open joins the old one."""

    def is_closed(server, file):
        with suppress(psutil.Error):
            return not any(file.name in each.path for each in psutil.Process(server.pid).open_files())

    return lambda server, file: eventually(lambda: is_closed(server, file))
