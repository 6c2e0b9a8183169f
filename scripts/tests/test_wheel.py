import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = {"hepdeck", "hepdeck_backends", "hepdeck_cache", "hepdeck_engine", "hepdeck_model", "hepdeck_server"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    output = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", output]
    quickly = {"CMAKE_BUILD_TYPE": "Unoptimised", "CXXFLAGS": f"{os.environ.get('CXXFLAGS', '')} -O0"}
    subprocess.run(command, cwd=ROOT, env=os.environ | quickly, check=True)
    (built,) = output.glob("*.whl")
    return built


@pytest.mark.slow
def test_the_wheel_holds_the_six_packages_and_both_extensions(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        libraries = [archive.read(name) for name in names if name.endswith(".so")]
    assert [f"{sys.prefix}/lib\0".encode() in library for library in libraries] == [False] * 5
    assert {name.split("/")[0] for name in names if not name.startswith("hepdeck-")} == PACKAGES
    for ending in (
        "/data/share/jupyter/labextensions/hepdeck/package.json",
        "/data/etc/jupyter/jupyter_server_config.d/hepdeck.json",
        "hepdeck_cache/_lib/libhepdeck_xrdcl-5.so",
        "hepdeck_cache/_lib/libhepdeck_xrdcl-6.so",
        "hepdeck_engine/_lib/libhepdeck_loop.so",
        "hepdeck_engine/rdf/include/support.hxx",
        "hepdeck_server/facility/static/index.html",
        "hepdeck_server/facility/migrations/1/1-core.sql",
    ):
        assert any(name.endswith(ending) for name in names), ending


@pytest.mark.slow
def test_the_wheel_caches_reads_away_from_the_checkout(wheel, origin, tmp_path):
    unpacked = tmp_path / "site"
    shutil.unpack_archive(wheel, unpacked, "zip")
    (origin.directory / "wheel.bin").write_bytes(bytes(range(250)) * 400)
    script = f"grep -oh /.*so $XRD_PLUGINCONFDIR/*; for n in 1 2; do xrdcp -s {origin.url('wheel.bin')} $n; done"

    done = subprocess.run(
        [shutil.which("hepdeck"), "exec", "--cache", "cache", "--", "sh", "-c", script],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(unpacked)},
        capture_output=True,
        text=True,
        check=True,
    )

    assert done.stdout.startswith(str(unpacked))
    assert "100.0 kB from cache, 100.0 kB from origin" in done.stderr
