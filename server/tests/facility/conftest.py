import os
import subprocess
import uuid

import pytest

from hepdeck_cache import counters, plugin, spec
from hepdeck_testbed.services.facility_app import FacilityApp
from hepdeck_testbed.waiting import until


class Site(FacilityApp):
    """A facility app with two journals: `shared` for its own agent, and `ssd` for other agents."""

    def __init__(self, directory, origin, relay):
        self.directory, self.origin, self.relay = directory, origin, relay
        (origin.directory / "allowed").mkdir(exist_ok=True)
        self.caches = {name: spec.resolve(str(directory / name)) for name in ("shared", "ssd")}
        for cache in self.caches.values():
            spec.prepare(cache)
        settings = f"""
            agent_caches = ["ssd"]
            origins = ["{relay.url("allowed")}"]
            scan_seconds = 1
            report_seconds = 0.5
            [caches.shared]
            directory = "{directory}/shared"
            [caches.group.columns]
            location = "{directory}/columns"
            [caches.ssd]
            directory = "{directory}/ssd"
        """
        super().__init__(directory, settings)

    def fill(self, *sizes, cache="shared"):
        """Read new files through a cache, wait until the app has indexed them, and return their URLs."""
        folder = self.origin.directory / uuid.uuid4().hex
        folder.mkdir()
        urls = []
        for index, size in enumerate(sizes):
            (folder / f"{index}.root").write_bytes(os.urandom(size))
            os.utime(folder / f"{index}.root", (1e9, 1e9))  # an open would wait for a new file's second to end
            urls.append(self.relay.url(f"{folder.name}/{index}.root"))
            self.read(urls[-1], cache)
        until(lambda: sum(file["bytes_cached"] for file in self.files(search=folder.name)) == sum(sizes))
        return urls

    def read(self, url, cache="shared"):
        """Read a whole file through a cache, and return the counters of that."""
        before = counters.read(path := self.directory / "counters")
        through = plugin.environment(self.caches[cache], path)
        subprocess.run(["xrdcp", "-sf", url, "/dev/null"], env=os.environ | through, check=True)
        return counters.read(path).minus(before)

    def files(self, **query):
        return self.call("admin", "GET", "/api/files", params=query)["files"]

    def tier(self, cache):
        def look():
            return next(each for each in self.call("bob", "GET", "/api/caches")["caches"] if each["name"] == cache)

        return until(lambda: look()["tiers"])[0]

    def draft(self, kind, who="admin", cache="shared", **request):
        return self.call(who, "POST", "/api/jobs", json={"kind": kind, "cache": cache, **request})

    def begin(self, job):
        return self.call(job["owner"], "POST", f"/api/jobs/{job['id']}/start")

    def job(self, job):
        return self.call(job["owner"], "GET", f"/api/jobs/{job['id']}")

    def ended(self, job):
        return until(lambda: (now := self.job(job))["ended"] and now)

    def do(self, *arguments, **request):
        return self.ended(self.begin(self.draft(*arguments, **request)))

    def steps(self, job):
        return self.call("admin", "GET", f"/api/jobs/{job['id']}/steps")["steps"]

    def audit(self):
        return [(each["actor"], each["action"]) for each in self.call("admin", "GET", "/api/audit")["entries"]]

    def report(self, who, tag, **more):
        cluster = {"name": tag, "backend": "local", "host": "h", "cache": "off", "started": 1, "cores": 4}
        return self.request(who, "POST", "/api/reports", json={"tag": tag, "sequence": 1, "cluster": cluster} | more)


@pytest.fixture(scope="session")
def facility(tmp_path_factory, origin, relay):
    """One app that all tests share."""
    with Site(tmp_path_factory.mktemp("facility"), origin, relay) as running:
        running.tier("shared")
        yield running


@pytest.fixture
def own_facility(tmp_path, origin, relay):
    with Site(tmp_path, origin, relay) as running:
        yield running
