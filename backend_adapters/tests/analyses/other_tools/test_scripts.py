import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hepdeck_backends.state import run_store

pytestmark = pytest.mark.slow


def execute(*arguments, cwd=None):
    command = ["env", "--default-signal=INT", "hepdeck", "exec", *arguments]  # background jobs ignore Ctrl-C
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def test_a_script_for_roots_dask_backend_takes_its_second_run_from_stored_results(
    cluster, write_file, relay, tmp_path, monkeypatch
):
    monkeypatch.delenv("HEPDECK_REUSE")
    urls = [relay.url(write_file(first)) for first in (0, 100, 200)]
    folder = shutil.copytree(Path(__file__).with_name("challenge"), tmp_path / "challenge")
    for stored in (0, 27):
        done = execute("--cluster", cluster.name, "--", sys.executable, "analysis.py", "{scheduler}", *urls, cwd=folder)
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout.splitlines()[-1]) == {
            "sums": [{"nominal": 100 * weight, "x:down": 90 * weight, "x:up": 120 * weight} for weight in range(1, 10)],
            "ctrl_c": "KeyboardInterrupt",
        }
        (run,) = run_store.read(run_store.paths()[:1])
        assert (run.chunks, run.reuse.from_results) == (27, stored), run.reuse.notes


def test_a_script_may_begin_with_its_cpp(cluster):
    script = """import ROOT; ROOT.gInterpreter.Declare("int three() { return 3; }")
print(ROOT.RDataFrame(5).Define("x", "three()").Sum["int"]("x").GetValue())"""
    done = execute("--cluster", cluster.name, "--", sys.executable, "-c", script)
    assert done.stdout.split() == ["15"], done.stderr


def test_a_script_ends_although_root_has_a_file_open_and_xrootds_package_is_loaded(write_file, relay):
    script = "import hepdeck, ROOT, XRootD.client, sys; ROOT.SetOwnership(ROOT.TFile.Open(sys.argv[1]), False)"
    subprocess.run([sys.executable, "-c", script, relay.url(write_file())], check=True, timeout=120)


def test_a_client_without_an_address_finds_the_cluster(cluster):
    script = "import distributed; print(len(distributed.Client().nthreads()), distributed.Client().scheduler.address)"
    done = execute("--cluster", cluster.name, "--", sys.executable, "-c", script)
    assert done.stdout.split() == ["2", cluster.client.scheduler.address], done.stderr


def test_the_command_does_not_run_without_its_cluster():
    done = execute("--cluster", "absent", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (1, "")
    assert "'absent'" in done.stderr
