import stat
import subprocess
import sys
from pathlib import Path

import pytest

from hepdeck_cache import counters, native, plugin, spec
from hepdeck_model import home
from hepdeck_model.errors import CacheError
from hepdeck_model.records import IoCounters


def stored_limit(cache):
    return int.from_bytes((cache.directory / "hepdeck-journal").read_bytes()[16:24], "little")


@pytest.mark.parametrize("given", [None, ""])
def test_the_default_cache_is_private(given):
    assert spec.resolve(given) == spec.Cache(home.cache_directory() / "journal", None)


def test_off_has_no_directory():
    cache = spec.resolve("off")
    spec.prepare(cache)
    assert (cache.directory, str(cache)) == (None, "off")


def test_a_directory_is_made_absolute(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert str(spec.resolve("here")) == str(tmp_path / "here")
    assert spec.resolve("~/there", 5) == spec.Cache(Path.home() / "there", 5)


@pytest.mark.parametrize("url", ["ftp://me:hush@cache:1094", "https://bucket/prefix?token=hush"])
def test_a_url_is_refused_without_repeating_it(url):
    with pytest.raises(CacheError, match="A cache cannot be a") as raised:
        spec.resolve(url)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(("given", "limit"), [("a", 0), ("a", -1), ("a", 2**64), ("a\0b", 1), ("~no-such-user/a", 1)])
def test_nonsense_is_refused(given, limit):
    with pytest.raises(CacheError):
        spec.resolve(given, limit)


def test_a_new_cache_is_private_and_remembers_its_limit(tmp_path):
    directory = tmp_path / "a b" / "é"
    for limit, expected in [(None, 20_000_000_000), (5_000_000, 5_000_000), (None, 5_000_000)]:
        spec.prepare(spec.Cache(directory, limit))
        assert stored_limit(spec.Cache(directory, None)) == expected
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700


@pytest.mark.parametrize("name", ["file", "file/below"])
def test_a_file_is_not_a_cache(tmp_path, name):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(CacheError, match="is a file"):
        spec.prepare(spec.resolve(str(tmp_path / name)))


def test_a_newer_format_is_refused(cache):
    # Format 2, a limit and usage of 0, and the XXH3 of those 32 bytes.
    control = b"HEPDECKJ" + (2).to_bytes(24, "little") + bytes.fromhex("a7167d2fa17254ed")
    (cache.directory / "hepdeck-journal").write_bytes(control)
    with pytest.raises(CacheError, match="format 2, from a newer hepdeck"):
        spec.prepare(cache)


def test_the_users_own_timeouts_are_kept(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("XRD_CONNECTIONWINDOW", "99")
    assert plugin.environment(cache, tmp_path / "counters")["XRD_CONNECTIONWINDOW"] == "99"


def test_a_library_that_is_not_built_is_named(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(native, "_FOLDER", tmp_path)
    with pytest.raises(CacheError, match="not built"):
        plugin.environment(cache, tmp_path / "counters")


def test_counters_that_nobody_has_written_are_zero(tmp_path):
    assert counters.read(tmp_path / "counters") == IoCounters()
    (tmp_path / "counters").touch()
    assert counters.read(tmp_path / "counters") == IoCounters()


def test_setting_up_loads_no_xrdcl_and_starts_no_thread(cache, tmp_path):
    program = """
import os, sys
from pathlib import Path
from hepdeck_cache import counters, plugin, spec
cache = spec.resolve(sys.argv[1])
spec.prepare(cache)
plugin.environment(cache, Path(sys.argv[2]))
counters.read(cache.directory / "counters")
print("libXrdCl" in Path("/proc/self/maps").read_text(), len(os.listdir("/proc/self/task")))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program, str(cache), tmp_path / "counters"], text=True)
        == "False 1\n"
    )
