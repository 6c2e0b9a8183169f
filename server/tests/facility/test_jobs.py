import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hepdeck_cache import plugin
from hepdeck_testbed.datasets.dimuon import dimuon_files
from hepdeck_testbed.services.facility_app import HEPDECK
from hepdeck_testbed.waiting import until


@contextmanager
def agent(facility):
    variables = os.environ | facility.variables | {"HEPDECK_FACILITY_TOKEN": facility.tokens["node1"]}
    with subprocess.Popen([*HEPDECK, "facility", "agent", "ssd"], env=variables) as process:
        try:
            yield process
        finally:
            process.kill()


def pin_states(facility, urls, cache="shared"):
    """Ask the cache itself whether each file is pinned. A file that is not cached gives None."""
    return [(file := facility.caches[cache].tiers[0].file(url)) and file.pinned for url in urls]


def test_an_eviction_removes_what_its_preview_showed_and_spares_pins(facility):
    urls = facility.fill(10_000, 20_000, 30_000, 40_000)
    folder = urls[0].rpartition("/")[0]
    facility.do("pin", urls=urls[:1])
    draft = facility.draft("evict", search=folder.rpartition("/")[2])
    assert (draft["steps"], draft["bytes"], draft["remarks"]) == (3, 90_000, ["1 file is pinned, and left alone."])
    assert pin_states(facility, urls) == [True, False, False, False]

    facility.do("pin", urls=urls[1:2])
    job = facility.ended(facility.begin(draft))
    assert (job["state"], job["bytes_done"]) == ("done", 70_000)
    assert pin_states(facility, urls) == [True, True, None, None]
    assert [step["note"] for step in facility.steps(job)] == [None, None, "It has been pinned meanwhile."]
    assert [file["pinned_by"] for file in facility.files(search=folder.rpartition("/")[2])] == [["admin"]] * 2
    assert facility.audit()[:2] == [("admin", "evict done"), ("admin", "evict")]
    (entry,) = facility.call("admin", "GET", "/api/audit", params={"search": urls[3]})["entries"]
    assert (entry["job"], entry["files"], entry["file_count"]) == (job["id"], [urls[3], urls[2]], 2)


@pytest.mark.slow
def test_rows_are_evicted_from_their_own_cache_only(own_facility):
    facility = own_facility
    with agent(facility):
        urls = facility.fill(1000, 2000)
        through = plugin.environment(facility.caches["ssd"], facility.directory / "counters")
        subprocess.run(["xrdcp", "-sf", urls[0], "/dev/null"], env=os.environ | through, check=True)
        (row,) = until(lambda: facility.files(cache="ssd"))

        elsewhere = facility.draft("evict", cache="shared", files=[row["id"]])
        assert elsewhere["steps"] == 0
        assert elsewhere["remarks"] == ["1 file is in no tier of this cache that can evict, and left out."]
        assert facility.do("evict", cache="ssd", files=[row["id"]])["summary"] == "1 ticked file"
        assert (pin_states(facility, urls), pin_states(facility, urls, "ssd")) == ([False, False], [None, None])

        gone = facility.draft("evict", cache="ssd", files=[row["id"]])
        assert (gone["steps"], gone["remarks"]) == (0, elsewhere["remarks"])
        request = {"kind": "pin", "cache": "shared", "files": [row["id"]]}
        assert "by their URLs" in facility.request("bob", "POST", "/api/jobs", json=request).json()["message"]


def test_search_and_order(facility):
    urls = facility.fill(3000, 1000, 2000)
    folder = urls[0].split("/")[-2]
    assert [file["size"] for file in facility.files(search=folder.upper(), sort="size")] == [3000, 2000, 1000]
    assert [file["size"] for file in facility.files(search=f"*{folder}/1.r??t")] == [1000]
    assert facility.files(search=f"{folder}%") == facility.files(search=f"{folder}' OR ''='") == []


def test_verifying_names_the_damaged_file_and_can_be_tried_again(facility):
    before = set(facility.directory.glob("shared/*/*.segment"))
    (damaged,) = facility.fill(50_000)
    (segment,) = set(facility.directory.glob("shared/*/*.segment")) - before
    intact = segment.read_bytes()
    with segment.open("r+b") as stream:
        stream.seek(25_000)
        stream.write(b"damage")
    job = facility.do("verify", urls=[damaged, *facility.fill(1000)])
    assert (job["state"], [step["state"] for step in facility.steps(job)]) == ("failed", ["failed", "done"])

    assert facility.request("bob", "POST", f"/api/jobs/{job['id']}/retry").status_code == 404
    segment.write_bytes(intact)
    again = facility.call("admin", "POST", f"/api/jobs/{job['id']}/retry")
    assert (again["state"], [step["url"] for step in facility.steps(again)]) == ("draft", [damaged])
    assert facility.ended(facility.begin(again))["state"] == "done"


def test_pins_are_paid_from_quotas(facility):
    urls = facility.fill(60_000, 60_000)
    for kind, name in (("user", "alice"), ("group", "top")):
        facility.call("admin", "PUT", "/api/quotas", json={"kind": kind, "name": name, "size": "100kB"})
    first, second = (facility.draft("pin", "alice", urls=[url]) for url in urls)
    facility.ended(facility.begin(first))
    assert facility.job(second)["refusal"] == "These files take 60.0 kB, and the quota of alice has 40.0 kB left."
    refused = facility.request("alice", "POST", f"/api/jobs/{second['id']}/start")
    assert refused.json()["message"] == "These files take 60.0 kB, and the quota of alice has 40.0 kB left."
    facility.do("pin", "alice", urls=urls[1:], group="top")
    assert [each["bytes_pinned"] for each in facility.call("alice", "GET", "/api/quotas")["quotas"]] == [60_000] * 2

    assert facility.draft("unpin", "bob", urls=urls)["steps"] == 0
    facility.do("pin", urls=urls[:1])
    facility.do("unpin", "alice", urls=urls)
    assert pin_states(facility, urls) == [True, False]
    assert [each["bytes_pinned"] for each in facility.call("alice", "GET", "/api/quotas")["quotas"]] == [0, 0]


def test_the_overview_and_the_metrics_agree_with_the_cache(facility):
    facility.fill(100_000)
    usage = facility.caches["shared"].tiers[0].usage()
    until(lambda: facility.tier("shared")["usage"] == usage.model_dump())
    families = text_string_to_metric_families(facility.request("bob", "GET", "/metrics").text)
    figures = {
        each.name: each.value for family in families for each in family.samples if each.labels.get("cache") == "shared"
    }
    assert figures["hepdeck_cache_up"] == 1
    assert figures["hepdeck_cache_missed_bytes_total"] == usage.bytes_missed >= 100_000
    (series,) = facility.call("bob", "GET", "/api/caches/shared/history")["series"]
    assert sum(sample["bytes_missed"] for sample in series["samples"]) == usage.bytes_missed


@pytest.mark.slow
def test_warming_fetches_the_chosen_columns_and_names_a_missing_file(facility, relay, origin):
    shutil.copy(dimuon_files(1, 30_000)[0], origin.directory / "allowed/muons.root")
    urls = [relay.url(f"allowed/{name}.root") for name in ("absent", "muons")]
    job = facility.do("warm", urls=urls, columns=["Muon_pt"])
    absent, warmed = facility.steps(job)
    assert (absent["state"], warmed["state"], "absent.root" in absent["note"]) == ("failed", "done", True)
    (file,) = facility.files(search="allowed/muons")
    columns = facility.call("admin", "GET", "/api/files/columns", params={"file": file["id"]})["map"]["columns"]
    assert {each["name"] for each in columns if each["share"] == 1} == {"nMuon", "Muon_pt"}


def test_an_agent_and_the_app_each_outlive_the_other(own_facility):
    facility = own_facility
    with agent(facility):
        urls = facility.fill(100_000, 100_000, 100_000, 100_000, cache="ssd")
        assert {file["node"] for file in facility.files()} == {"node1"}
        facility.do("evict", cache="ssd", urls=urls[:1])
        assert pin_states(facility, urls, "ssd") == [None, False, False, False]

    cancelled, resumed = (facility.begin(facility.draft("evict", cache="ssd", urls=[url])) for url in urls[1:3])
    facility.call("admin", "POST", f"/api/jobs/{cancelled['id']}/cancel")
    assert until(lambda: facility.job(resumed)["waiting_for"]).endswith("on node1. Its agent is silent.")
    assert facility.tier("ssd")["last_seen"] < resumed["created"]

    with agent(facility):
        assert facility.ended(resumed)["state"] == "done"
        assert pin_states(facility, urls, "ssd") == [None, False, None, False]
        facility.kill()
        facility.start()
        draft = facility.draft("watermarks", cache="ssd", limit="190kB")
        assert draft["bytes"] == pytest.approx(facility.ended(facility.begin(draft))["bytes_done"], rel=0.1)
        assert sorted(pin_states(facility, urls, "ssd"), key=str) == [False, None, None, None]


def test_killed_in_the_middle_of_a_job_the_app_takes_it_up_again(own_facility):
    facility = own_facility
    facility.tier("shared")
    facility.call("bob", "POST", "/api/datasets", json={"text": "root://h//a.root", "name": "kept", "tree": "t"})
    urls = [facility.relay.url(f"{index}.root") for index in range(3000)]
    job = facility.begin(facility.draft("pin", urls=urls))
    until(lambda: facility.job(job)["steps_ended"])
    facility.kill()

    facility.start()
    job = facility.ended(job)
    assert (job["state"], job["steps_ended"]) == ("done", 3000)
    assert facility.audit()[:3] == [("admin", "pin done"), ("admin", "pin"), ("bob", "register dataset")]
    assert facility.call("alice", "GET", "/api/definition", params={"name": "kept"})["files"] == ["root://h//a.root"]


def test_a_cache_that_is_gone_shows_as_such_and_its_jobs_wait(facility):
    urls = facility.fill(1000, 1000)
    seen = facility.tier("shared")["last_seen"]
    directory = facility.directory / "shared"
    directory.rename(away := directory.with_name("away"))
    try:
        pinning = facility.begin(facility.draft("pin", urls=urls[:1]))  # before the app knows
        tier = until(lambda: (now := facility.tier("shared"))["problem"] and now)
        eviction = facility.begin(facility.draft("evict", urls=urls[1:]))
        assert (eviction["queued"], "have to wait" in eviction["remarks"][0]) == (True, True)
        assert "is not there" in facility.job(pinning)["waiting_for"]
        assert not directory.exists()
    finally:
        away.rename(directory)
    assert (str(directory) in tier["problem"], tier["last_seen"] >= seen) == (True, True)
    assert [facility.ended(job)["state"] for job in (pinning, eviction)] == ["done", "done"]
    assert pin_states(facility, urls) == [True, None]


def test_a_warming_reads_a_list_as_an_import_does(facility, relay):
    urls = [relay.url(f"allowed/{name}.root") for name in "ab"]
    job = facility.draft("warm", text=f'\ufefffiles = [\r\n "{urls[0]}",  # signal\r\n "{urls[1]}"]', columns=["*"])
    assert [step["url"] for step in facility.steps(job)] == urls
