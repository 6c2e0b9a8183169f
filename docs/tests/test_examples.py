"""Runs the manual's Python and shell examples as they are written, with real services in place of its made-up ones."""

import grp
import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack

import awkward as ak
import pytest
import uproot

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.startup import profiles
from hepdeck_backends.transport.threads import blocking
from hepdeck_model.clusters import StartRequest
from hepdeck_testbed.catalogues.opendata import OpenDataPortal
from hepdeck_testbed.datasets.ttbar import ttbar_files
from hepdeck_testbed.services.facility_app import FacilityApp
from hepdeck_testbed.services.jupyter import JupyterServer
from hepdeck_testbed.services.minio import Minio
from hepdeck_testbed.services.xcache import XCache

pytestmark = pytest.mark.slow

ENTRIES = 2000
LEFT_TO_OTHER_SUITES = (
    "./run ",
    "pip install coffea",
    "processor.Runner",  # the coffea notebook
    "xrootd -c xcache.cfg",  # the testbed's XCache
    "hepdeck xcache collect",
    "hepdeck doctor",
)
# test_getting_started.py runs these examples, each of which builds on the one before.
RUN_IN_ORDER = ("getting-started.md",)
# Other suites run these pages' backends on real services. Here only the examples' options are checked.
NEEDS_HOSTS = ("batch-systems.md", "ssh-and-existing.md")


@pytest.fixture(scope="module")
def site(tmp_path_factory, origin, relay):
    """Change to a user's directory, and map each of the manual's made-up names to a real one."""
    folder = tmp_path_factory.mktemp("site")
    served = origin.directory / "manual/2016"
    served.mkdir(parents=True)
    shutil.copy(ttbar_files(1, ENTRIES, seed=1)[0], served / "ttbar_1.root")
    url = relay.url("manual/2016/ttbar_1.root")
    weighted = {name: _with_weights(folder / f"{name}.root") for name in ("ttbar_files", "wjets_files", "data_files")}
    fileset = {"muons": {"files": [url], "treename": "Events"}}
    (folder / "ceph").mkdir()
    (folder / "files.txt").write_text(url)
    (folder / "fileset.json").write_text(json.dumps(fileset))
    (folder / "top.h").write_text("float top_mass() { return 173; } namespace jets { int corrected() { return 1; } }")
    (folder / "analysis.py").write_text(_ANALYSIS.format(url=url))
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        minio = stack.enter_context(Minio(folder / "minio"))
        xcache = stack.enter_context(XCache(folder / "xcache", relay))
        facility = stack.enter_context(FacilityApp(folder))
        portal = stack.enter_context(OpenDataPortal())
        portal.publish(12341, [url])
        patch.setenv("HEPDECK_OPENDATA_URL", portal.url)
        jupyter = stack.enter_context(JupyterServer(folder))
        tokens = {"HEPDECK_FACILITY_TOKEN": facility.tokens["alice"], "JUPYTER_TOKEN": jupyter.token}
        for name, value in (minio.environment | facility.variables | tokens).items():
            patch.setenv(name, value)
        patch.chdir(folder)
        samples = {name: fileset["muons"] | {"metadata": {"xs": 1.5}} for name in ("signal", "data 2018")}
        facility.call("alice", "POST", "/api/datasets", json={"text": json.dumps(samples)})
        yield {
            "urls": repr([url]),
            **weighted,
            'dataset("ttbar")': 'dataset("signal")',
            '"slurm"': '"local"',
            "--cluster mine": "--cluster local",
            "/scratch": f"{folder}/scratch",
            "/ceph/cms": f"{folder}/ceph",
            "-g cms": f"-g {grp.getgrgid(os.getgid()).gr_name}",
            "/nfs/data": str(served),
            "root://eos.example//store": relay.url("manual"),
            "https://example.org/store/ttbar.root": relay.http_url("manual/2016/ttbar_1.root"),
            "root://xcache.example.org:1094": xcache.address,
            "s3://physics": minio.make_bucket(),
            "https://s3.example.org": minio.endpoint,
            "KEY_ID=…": f"KEY_ID={minio.access_key}",
            "ACCESS_KEY=…": f"ACCESS_KEY={minio.secret_key}",
            "http://localhost:8888": jupyter.url,
            "curl ": "curl --fail ",
            "Origin(directory)": f"Origin({str(served)!r})",
            'analyse(link.url("file.root"))': 'hepdeck.connect("local").RDataFrame("Events", link.url("ttbar_1.root"))',
        }
        stop_clusters()


def _with_weights(path):
    with uproot.recreate(path) as file:
        types = {"Jet_pt": "var * float32", "genWeight": "float32"}
        events = file.mktree("Events", types, counter_name=lambda _: "nJet")
        events.extend({"Jet_pt": ak.Array([[50, 40], [30]]), "genWeight": [2, 1]})
    return repr(str(path))


_ANALYSIS = """
import os, sys
from distributed import Client
from XRootD import client

if "DASK_SCHEDULER_ADDRESS" in os.environ:
    assert Client(*sys.argv[2:]).submit(abs, -1).result() == 1
with client.File() as file:
    file.open("{url}")
    assert file.read(0, 4)[1] == b"root"
"""


def stop_clusters(but=None):
    for status in blocking(clusters.list_clusters()):
        if status.name != but:
            blocking(clusters.stop(status.name))


@pytest.mark.examples("python", "sh", but=LEFT_TO_OTHER_SUITES, but_pages=RUN_IN_ORDER)
def test_the_example_runs(example, site, monkeypatch):
    import ROOT

    ROOT.gROOT.SetBatch(True)
    if example.page in NEEDS_HOSTS:
        checked = []
        for name in ("ca.pem", "me.pem", "me.key"):
            shutil.copy("files.txt", name)
        monkeypatch.setattr(hepdeck, "start", lambda backend, **options: checked.append((backend, options)))
        exec(example.code, {"hepdeck": hepdeck})
        for backend, options in checked:
            assert profiles.resolve(StartRequest(backend=backend, options=options)).backend == backend
        return

    if example.page != "README.md" and not blocking(clusters.list_clusters()):
        hepdeck.start("local")
    code = re.sub("|".join(map(re.escape, site)), lambda found: site[found[0]], example.code)
    try:
        if example.language == "sh":
            done = subprocess.run(["bash", "-e", "-c", code], capture_output=True, text=True, check=False)
            assert done.returncode == 0, done.stderr
        else:
            names = {"hepdeck": hepdeck, "ROOT": ROOT}
            exec(code if "cluster = " in code else f'cluster = hepdeck.connect("local")\n{code}', names)
            assert ".Draw()" not in code or names["cluster"].last_run.entries == ENTRIES
    finally:
        stop_clusters(but="local")
