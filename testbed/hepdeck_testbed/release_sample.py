"""Writes a small sample of all that this release stores: `python -m hepdeck_testbed.release_sample FILE.tar.xz`.

It needs root. server/tests/released keeps one for each release, and later releases must open them all.
"""

import json
import os
import socket
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import uproot

import hepdeck
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.facility_app import FacilityApp
from hepdeck_testbed.services.minio import Minio
from hepdeck_testbed.services.origin import Origin
from hepdeck_testbed.waiting import until

PORT = 21094
"""The origin's port is fixed, since caches store it as a part of each file's address."""
ENTRIES = 1000
_LASTING_ROUTES = ("/api/audit", "/api/definition?name=sample", "/api/quotas", "/api/datasets")
_KEPT = ("events.root", "answers.json", "journal", "prefetch", "bucket", "columns", "state/facility.sqlite", "home")


def _analyse(cache: str, url: str, *, reuse: bool) -> hepdeck.Cluster:
    cluster = hepdeck.start("local", workers=1, cache=cache)
    cluster.RDataFrame("Events", url, reuse=reuse).Filter("x < 100").Sum("x").GetValue()
    return cluster


def _submit(cluster: hepdeck.Cluster, url: str) -> None:
    import ROOT

    low = cluster.RDataFrame("Events", url).Filter("x < 100", "low")
    varied = low.Vary("x", "ROOT::RVecI{x + 1}", ["up"]).Sum("x")
    results = {
        "count": low.Count(),
        "histogram": low.Histo1D(("h", "", 2, 0, 100), "x"),
        "report": low.Report(),
        "arrays": low.AsNumpy(["x"], lazy=True),
        "variations": ROOT.RDF.Experimental.VariationsFor(varied),
    }
    cluster.submit("night", results)
    hepdeck.collect("night")


def _fill_caches(top: Path, url: str, minio: Minio) -> None:
    bucket = minio.make_bucket("sample")
    for cache in (str(top / "journal"), bucket):
        subprocess.run(["hepdeck", "exec", "--cache", cache, "--", "xrdcp", "-sf", url, "/dev/null"], check=True)
    hepdeck.cache(bucket).pin([url])
    for key in minio.objects(bucket):
        (top / "bucket" / key).parent.mkdir(parents=True, exist_ok=True)
        minio.client.download_file("sample", key, str(top / "bucket" / key))
    _analyse(f"prefetch:{top}/prefetch", url, reuse=False).stop()


def _fill_facility(top: Path, url: str, app: FacilityApp) -> None:
    app.call("alice", "POST", "/api/datasets", json={"text": url, "name": "sample", "tree": "Events"})
    app.call("admin", "PUT", "/api/quotas", json={"kind": "user", "name": "alice", "size": "1MB"})
    until(lambda: app.call("admin", "GET", "/api/files")["files"])
    job = app.call("alice", "POST", "/api/jobs", json={"kind": "pin", "cache": "shared", "urls": [url]})
    app.call("alice", "POST", f"/api/jobs/{job['id']}/start")
    until(lambda: app.call("alice", "GET", f"/api/jobs/{job['id']}")["ended"])
    until(lambda: app.call("admin", "GET", "/api/files")["files"][0]["pinned"])
    answers = {route: app.call("admin", "GET", route) for route in _LASTING_ROUTES}
    (top / "answers.json").write_text(json.dumps({"token": app.tokens["admin"], "routes": answers}, indent=1))


def _unless_transient(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith((".log", ".pem", ".lock", "/root-plugins", "/cache/clang")) else member


def write(archive: Path, top: Path) -> None:
    with uproot.recreate(top / "events.root") as file:
        file.mktree("Events", {"x": np.int32}).extend({"x": np.arange(ENTRIES, dtype=np.int32)})
    with Origin(top) as origin, Relay(origin, port=PORT) as link, Minio(top / "minio") as minio:
        os.environ.update(minio.environment, HEPDECK_HOME=str(top / "home"))
        url = link.url("events.root")
        _fill_caches(top, url, minio)
        with FacilityApp(top, f'scan_seconds = 1\n[caches.shared]\ndirectory = "{top}/journal"') as app:
            _fill_facility(top, url, app)
        # With the app down, so that its reports have to wait.
        os.environ.update(app.variables, HEPDECK_FACILITY_TOKEN=app.tokens["alice"])
        with Path(os.environ["HEPDECK_CONFIG"]).open("a") as site:
            print(f'\n[caches.group.columns]\nlocation = "{top}/columns"', file=site)
        _submit(cluster := _analyse("shared", url, reuse=True), url)
        files = ClusterDirectory(cluster.name)
        until(lambda: list(top.glob("home/reports/*/*.json")))
        if supervisor := files.read().supervisor():
            supervisor.terminate()
        until(lambda: files.read().ended and not files.read().supervisor())
    with tarfile.open(archive, "w:xz") as packed:
        for name in _KEPT:
            packed.add(top / name, name, filter=_unless_transient)


if __name__ == "__main__":
    if socket.gethostname() != "sample":  # records name their host
        naming = ["sh", "-c", 'hostname sample && exec "$@"', "sh", sys.executable, "-m", __spec__.name, *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "--uts", *naming])
    __file__ = "sample.py"  # provenance names its script
    with tempfile.TemporaryDirectory(prefix="hepdeck-sample-") as scratch:
        write(Path(sys.argv[1]), Path(scratch))
