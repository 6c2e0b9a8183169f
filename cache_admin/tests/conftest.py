import functools
import itertools
import os
import pickle
import random
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from hepdeck_cache import counters, plugin, spec

_numbers = itertools.count()


class Reader:
    """A running reader_process.py. Its functions are this object's methods."""

    def __init__(self, cache, counters_path, *, prefix=(), variables=None):
        self.counters_path = counters_path
        through = plugin.environment(cache, counters_path) if cache else {}
        self.process = subprocess.Popen(
            [*prefix, sys.executable, Path(__file__).with_name("reader_process.py")],
            env=os.environ | through | (variables or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    @property
    def counts(self):
        return counters.read(self.counters_path)

    def ask(self, function, *arguments, **keywords):
        pickle.dump((function, arguments, keywords), self.process.stdin)
        self.process.stdin.flush()

    def answer(self):
        result = pickle.load(self.process.stdout)
        if isinstance(result, Exception):
            raise result
        return result

    def call(self, function, *arguments, **keywords):
        self.ask(function, *arguments, **keywords)
        return self.answer()

    def __getattr__(self, function):
        if function.startswith("_"):
            raise AttributeError(function)
        return functools.partial(self.call, function)

    def origin_bytes_for(self, file):
        """Read all of `file`, check its content, and return how many bytes came from the origin."""
        before = self.counts
        same = self.fetch(file.url) == file.content
        assert same
        return self.counts.minus(before).bytes_from_origin

    def finish(self):
        """Let the process exit with whatever it has open, and return its exit status."""
        with self.process:
            self.process.stdin.close()
            try:
                return self.process.wait(60)
            finally:
                self.process.kill()


class ServedFile:
    def __init__(self, path, url, size):
        self.path = path
        self.url = url
        self.content = random.Random(size).randbytes(size)
        path.write_bytes(self.content)
        # An open would wait for the end of the second in which the file was written.
        os.utime(path, (time.time() - 60,) * 2)


@pytest.fixture
def cache(tmp_path):
    prepared = spec.resolve(str(tmp_path / "cache"))
    spec.prepare(prepared)
    return prepared


@pytest.fixture
def start_reader(cache, tmp_path):
    """Starts readers, each with its own counters by default. With `through=None` a reader uses plain XrdCl."""
    with ExitStack() as stack:

        def start(through=cache, counters_path=None, **options):
            started = Reader(through, counters_path or tmp_path / f"counters-{next(_numbers)}", **options)
            stack.callback(started.finish)
            return started

        yield start


@pytest.fixture
def reader(start_reader):
    return start_reader()


@pytest.fixture
def serve(origin, relay):
    """Puts a new file of seeded random bytes on the origin."""

    def put(size, name="file", via=relay):
        name = f"journal-{next(_numbers)}-{name}"
        return ServedFile(origin.directory / name, via.url(name), size)

    return put


@pytest.fixture
def segments(cache):
    return lambda: sorted(cache.directory.glob("*/*.segment"))


@pytest.fixture
def disk_use(cache):
    return lambda: sum(path.lstat().st_blocks * 512 for path in cache.directory.rglob("*"))
