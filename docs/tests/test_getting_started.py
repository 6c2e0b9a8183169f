"""Follows the getting-started page from top to bottom, and checks what it promises about each run."""

import json
import re
import subprocess

import pytest

from hepdeck_model.records import RunRecord
from hepdeck_testbed.datasets.ttbar import ttbar_files

pytestmark = pytest.mark.slow


def patched(script, diff):
    lines = diff.splitlines(keepends=True)
    before, after = ("".join(line[1:] or "\n" for line in lines if line[0] != sign) for sign in "+-")
    assert before in script
    return script.replace(before, after)


def test_the_readers_script_gives_the_same_result_and_reruns_without_the_origin(
    read, origin, relay, reuse, tmp_path, monkeypatch
):
    served = origin.directory / "getting-started/2016"
    served.mkdir(parents=True)
    for number, path in enumerate(ttbar_files(2, 2000, seed=1)):
        (served / f"ttbar_{number}.root").write_bytes(path.read_bytes())
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path / "home"))
    page = read("user/getting-started.md").replace("root://eos.example//store", relay.url("getting-started"))

    def shell(command, script):
        (tmp_path / "analysis.py").write_text(script)
        done = subprocess.run(["bash", "-e", "-c", command], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done

    blocks = re.findall(r"(?ms)^```(python|diff|sh)\n(.*?)^```", page)
    original, start, connect, first, rebin, second, listing, stop, unchanged = (code for _, code in blocks)
    on_cluster = patched(original, connect)
    shell(start, original)
    try:
        first_mean = shell(first, on_cluster).stdout
        shell(second, patched(on_cluster, rebin))
        assert "ttbar_" in shell(listing, original).stdout
    finally:
        shell(stop, original)
    local = shell(unchanged, original)

    stored = sorted(tmp_path.glob("home/runs/*.json"))
    cold, rerun = (RunRecord.model_validate(json.loads(path.read_text())["run"]) for path in stored)
    assert float(first_mean) == pytest.approx(float(local.stdout))
    assert cold.bytes_from_origin > 0
    assert (rerun.bytes_from_origin, rerun.reuse.from_skims) == (0, 2)
    assert "from cache" in local.stderr
