import os
import shutil
import time

import pytest

from hepdeck_testbed.datasets.dimuon import dimuon_files
from hepdeck_testbed.waiting import until


def registered(facility, name, urls):
    body = {"text": " ".join(urls), "name": name, "tree": "Events"}
    return f"/api/datasets/{facility.call('bob', 'POST', '/api/datasets', json=body)['datasets'][0]['id']}"


def test_only_the_owner_keeps_a_dataset_warm_and_within_the_sites_bounds(facility, relay):
    path = registered(facility, "bounded", [relay.url("allowed/a.root")])
    other = registered(facility, "elsewhere", [relay.url("secret/a.root")])
    body = {"tier": facility.tier("shared")["id"], "rate": "1MB"}
    for who, where, more, why in [
        ("alice", path, {}, "Only bob or an admin"),
        ("bob", path, {"rate": "1GB"}, "only an admin may allow more than 100MB"),
        ("bob", path, {"tier": facility.tier("group")["id"]}, "no such tier that can be warmed"),
        ("bob", other, {}, "may not be warmed"),
    ]:
        assert why in facility.request(who, "PUT", f"{where}/warm", json=body | more).json()["message"]
    facility.call("bob", "PUT", f"{path}/warm", json=body)
    assert facility.call("alice", "GET", f"{path}/warm")["policy"]["rate"] == 1_000_000
    assert facility.request("alice", "DELETE", f"{path}/warm").status_code == 403
    assert "Stop that first" in facility.request("bob", "DELETE", path).json()["message"]
    for each in (f"{path}/warm", path, other):
        facility.call("bob", "DELETE", each)


@pytest.mark.slow
def test_the_columns_that_were_read_come_back_after_an_eviction_and_a_change(own_facility, relay, origin):
    facility, tier = own_facility, own_facility.caches["shared"].tiers[0]
    sources, paths = dimuon_files(3, 30_000), [origin.directory / f"allowed/kept-{number}.root" for number in range(2)]
    for source, path in zip(sources, paths, strict=False):
        shutil.copy2(source, path)
    urls = [relay.url(f"allowed/{path.name}") for path in paths]
    path, body = f"{registered(facility, 'kept', urls)}/warm", {"tier": facility.tier("shared")["id"], "rate": "50MB"}
    facility.do("warm", urls=urls[:1], columns=["Muon_eta"])

    def policy():
        return facility.call("bob", "GET", path)["policy"]

    def next_job(before):
        return {"id": until(lambda: (job := policy()["job"]) != before and job), "owner": "bob"}

    def cached_columns(url):
        query = {"file": facility.files(search=url)[0]["id"]}
        columns = facility.call("admin", "GET", "/api/files/columns", params=query)["map"]["columns"]
        return {each["name"] for each in columns if each["share"] == 1}

    facility.call("bob", "PUT", path, json=body | {"first_hour": (time.localtime().tm_hour + 2) % 24, "hours": 3})
    assert until(lambda: policy()["columns"]) == ["Muon_eta", "nMuon"]
    assert policy()["job"] is None

    facility.call("bob", "PUT", path, json=body)
    job = facility.ended(next_job(None))
    assert cached_columns(urls[1]) == {"Muon_eta", "nMuon"}
    tier.evict(tier.file(urls[0]))
    job = facility.ended(next_job(job["id"]))
    assert ([step["url"] for step in facility.steps(job)], cached_columns(urls[0])) == (urls[:1], {"Muon_eta", "nMuon"})

    shutil.copy(sources[2], paths[0])
    os.utime(paths[0], (1e9, 1e9))
    facility.call("bob", "PUT", path, json=body | {"rate": "100B"})
    job = next_job(None)
    assert "bandwidth" in until(lambda: (now := facility.job(job))["steps_ended"] and now["waiting_for"])
    assert [step["state"] for step in facility.steps(job)] == ["done", "waiting"]
    assert tier.file(urls[0]).size == sources[2].stat().st_size
    assert facility.do("scan")["state"] == "done"
    facility.call("bob", "DELETE", path)
    assert facility.job(job)["state"] == "cancelled"
