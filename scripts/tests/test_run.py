import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_without_a_conda_client_run_says_how_to_get_one(tmp_path):
    for tool in ("bash", "realpath", "dirname", "uname", "find", "sort", "xargs", "sha256sum", "rm"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    environment = {"PATH": str(tmp_path), "HEPDECK_ENV": str(tmp_path / "env")}
    done = subprocess.run([ROOT / "run"], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "needs micromamba, mamba or conda" in done.stderr


@pytest.mark.parametrize("command", ["facility", "bench"])
def test_run_works_from_any_directory_and_builds_nothing_again(tmp_path, command):
    for name in ("labextension/stray.json", "benchmarks/__init__.py", "hepdeck_testbed/__init__.py"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("raise SystemExit('the caller has a file of this name')")
    subprocess.run([ROOT / "run", command, "--help"], cwd=ROOT, capture_output=True, check=True)

    done = subprocess.run([ROOT / "run", command, "--help"], cwd=tmp_path, capture_output=True, text=True, check=False)

    assert (done.returncode, done.stderr) == (0, "")
    assert f"./run {command}" in done.stdout
