"""Follows the contributor's walk-throughs on a copy of the source."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow

TOP = Path(__file__).parents[2]
FOLDERS = ("model", "cache_admin", "backend_adapters")


@pytest.fixture
def copy(tmp_path, monkeypatch):
    for folder in FOLDERS:
        shutil.copytree(TOP / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(str(tmp_path / folder) for folder in FOLDERS))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def apply(page):
    """Write the page's new files and make its edits. Returns its commands."""
    for language, name, code in re.findall(r"(?ms)^```(py|diff)\n# (\S+)\n(.*?)^```", page):
        if language == "py":
            Path(name).write_text(code)
            continue
        for hunk in code.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            before, after = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            assert Path(name).read_text().count(before) == 1, before
            Path(name).write_text(Path(name).read_text().replace(before, after))
    return re.findall(r"(?m)^\$ (.*)", page)


def shell(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_new_backend_starts_workers_with_its_option(copy, read):
    start, stop = apply(read("contributor/add-a-backend.md"))

    def workers():
        found = [each for each in psutil.process_iter(["cmdline", "environ"]) if each.info["environ"]]
        ours = [each for each in found if str(copy) in each.info["environ"].get("PYTHONPATH", "")]
        return [each for each in ours if "hepdeck_backends.worker" in each.info["cmdline"]]

    shell(start)
    try:
        assert [worker.nice() - os.nice(0) for worker in workers()] == [7]
    finally:
        shell(stop)
    until(lambda: not workers())


def test_the_new_cache_serves_a_second_read_and_lists_its_file(copy, read, origin):
    (origin.directory / "walk-through.root").write_bytes(bytes(range(250)) * 400)
    page = read("contributor/add-a-cache.md").replace("/dev/shm", str(copy))
    commands = apply(page.replace("root://eos.example//store/ttbar.root", origin.url("walk-through.root")))
    quickly = "-DCMAKE_CXX_FLAGS_RELEASE=-O0 -DHEPDECK_EVERY_XROOTD=OFF"
    shell(f"cmake -S cache_admin/native -B build -GNinja -DCMAKE_PREFIX_PATH={sys.prefix} {quickly}")
    shell("cmake --build build --target hepdeck_xrdcl && cp build/libhepdeck_xrdcl-*.so cache_admin/hepdeck_cache/_lib")

    first, second, listing = map(shell, commands)

    assert "0 B from cache, 100.0 kB from origin" in first
    assert "100.0 kB from cache, 0 B from origin" in second
    assert "walk-through.root" in listing
