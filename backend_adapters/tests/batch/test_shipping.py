"""Nodes that see none of the user's files."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.services.htcondor import account
from hepdeck_testbed.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

PACKAGE = """
from pathlib import Path
import ROOT

def declare():
    factor = Path(__file__).with_name("factor.txt").read_text()
    ROOT.gInterpreter.Declare(f"int scaled(int value) {{ return {factor} * value; }}")
"""
KERNEL = """
import json, sys, ROOT, hepdeck, myanalysis

cluster = hepdeck.start("htcondor", workers=2, spool=True, ship_environment=True)
cluster.wait()
ROOT.RDF.Distributed.initialize(myanalysis.declare)
for bins in (2, 4):
    frame = cluster.RDataFrame("Events", sys.argv[1:]).Define("x", "scaled(square)")
    plot = frame.Histo1D(("x", "", bins, 0, 200), "x")
    print(json.dumps([[plot.GetBinContent(1 + bin) for bin in range(bins)], cluster.last_run.bytes_from_origin]))
print(json.dumps(list(cluster.client.run(lambda: __import__("sys").prefix).values())))
"""


@pytest.mark.parametrize("system", ["htcondor"], indirect=True)
def test_spooled_jobs_behind_nat_get_the_environment_and_the_users_package(hosts, system, profile, squares, tmp_path):
    profile({"directives": [system.on_first_node]})
    (tmp_path / "myanalysis").mkdir()
    (tmp_path / "myanalysis/__init__.py").write_text(PACKAGE)
    (tmp_path / "myanalysis/factor.txt").write_text("3")
    checkout = Path(hepdeck.__file__).parents[2]
    hidden = [tmp_path, checkout, *([] if Path(sys.prefix).is_relative_to(checkout) else [sys.prefix])]

    with hosts.nat(), hosts.firewall(), hosts.hiding(*hidden):
        # The kernel takes the pool's account, since only the user's own jobs keep anything on a node.
        command = [*account()[1], sys.executable, "-c", KERNEL, *squares]
        kernel = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert kernel.returncode == 0, kernel.stderr
        assert "Connections to the workers on 10.78.0.11 go through" in clusters.logs("htcondor", 50)["supervisor"]
        blocking(clusters.stop("htcondor"))
        until(lambda: not system.queue())  # HTCondor's own connections do not outlive the NAT

    (cold, cold_bytes), (warm, warm_bytes), prefixes = map(json.loads, kernel.stdout.splitlines())
    assert (cold, warm) == ([50_000, 30_000], [40_000, 10_000, 20_000, 10_000])
    assert (cold_bytes > 0, warm_bytes) == (True, 0)
    assert "Packing your environment" in kernel.stderr
    (unpacked,) = (hosts.directory / "n1").glob("hepdeck-*/environment-*")
    assert prefixes == [f"/var/tmp/{unpacked.parent.name}/{unpacked.name}"] * 2
    assert len(list((hosts.directory / "login").glob("hepdeck-*/packed-*"))) == 1
