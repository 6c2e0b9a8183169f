import re

import pytest
import requests

from hepdeck_server.facility.messages import Caller

# Written out, so that a new route or a wider right has to be agreed to here.
OPEN = {"GET /health", "GET /api/me", "POST /api/session", "DELETE /api/session"}
OF_USERS = {
    *("GET /metrics", "GET /api/caches", "GET /api/caches/{cache}/history", "GET /api/quotas"),
    *("GET /api/jobs", "POST /api/jobs", "GET /api/jobs/{job}", "GET /api/jobs/{job}/steps"),
    *("POST /api/jobs/{job}/start", "POST /api/jobs/{job}/cancel", "POST /api/jobs/{job}/retry", "GET /api/pins"),
    *("GET /api/datasets", "POST /api/datasets", "GET /api/datasets/{dataset}/files", "GET /api/definition"),
    *("GET /api/datasets/{dataset}", "PATCH /api/datasets/{dataset}", "DELETE /api/datasets/{dataset}"),
    *(f"{verb} /api/datasets/{{dataset}}/warm" for verb in ("GET", "PUT", "DELETE")),
    *("POST /api/reports", "GET /api/clusters", "GET /api/runs"),
}
OF_ADMINS = {
    *("GET /api/audit", "GET /api/files", "GET /api/files/columns", "GET /api/popularity", "GET /api/users"),
    *("DELETE /api/tiers/{tier}", "PUT /api/quotas", "POST /api/clusters/{cluster}/stop"),
    "GET /api/caches/{cache}/forecast",
}
OF_AGENTS = {
    *("POST /api/agent/tiers", "GET /api/agent/questions", "POST /api/agent/questions"),
    *(f"{verb} /api/agent/tiers/{{tier}}/{part}" for verb in ("GET", "POST") for part in ("files", "work")),
}
GUARDED = OF_USERS | OF_ADMINS | OF_AGENTS
RUN = {"id": "r", "kind": "rdf", "state": "done", "started": 1, "seconds": 1, "entries": 1, "files": 1}
RUN |= {"bytes_from_cache": 0, "bytes_from_origin": 1}


def _parts(route):
    verb, path = route.split()
    return verb, re.sub(r"\{\w+\}", "999999", path)


def test_the_lists_name_every_route(facility):
    paths = facility.call(None, "GET", "/api/openapi.json")["paths"]
    assert {f"{verb.upper()} {path}" for path, verbs in paths.items() for verb in verbs} == OPEN | GUARDED


@pytest.mark.parametrize(
    ("who", "allowed"),
    [
        (None, set()),
        ("stranger", set()),
        ("bob", OF_USERS),
        ("key", {"POST /api/reports"}),
        ("node2", OF_AGENTS),
        ("admin", OF_USERS | OF_ADMINS),
    ],
)
def test_every_route_as_every_caller(facility, who, allowed):
    facility.tokens |= {"stranger": "hepdeck_x", "key": facility.report("bob", "walk", wants_key=True).json()["key"]}
    statuses = {route: facility.request(who, *_parts(route), json={}).status_code for route in GUARDED}
    refusal = 403 if allowed else 401
    assert {route for route, status in statuses.items() if status != refusal} == allowed
    assert max(statuses.values()) < 500


@pytest.mark.parametrize(
    "job_request",
    [
        {"kind": "evict", "search": "*"},
        {"kind": "evict", "urls": ["root://h//a"]},
        {"kind": "verify", "search": "*"},
        {"kind": "unpin", "search": "*"},
        {"kind": "pin", "urls": ["root://h//a"]},
        {"kind": "warm", "urls": ["root://h//a"], "columns": ["*"]},
        {"kind": "watermarks", "limit": "1MB"},
        {"kind": "scan"},
    ],
)
def test_a_user_cannot_change_a_cache(facility, job_request):
    assert facility.request("bob", "POST", "/api/jobs", json={"cache": "shared", **job_request}).status_code == 403


def test_a_user_can_neither_start_nor_see_the_job_of_another(facility):
    job = facility.draft("evict", search="*")["id"]
    for verb, part in (("GET", ""), ("GET", "/steps"), ("POST", "/start"), ("POST", "/cancel")):
        assert facility.request("bob", verb, f"/api/jobs/{job}{part}").status_code == 404


def test_a_user_sees_no_run_of_another_and_reports_only_as_themselves(facility):
    facility.issue(Caller(name="carol", role="user"), Caller(name="dave", role="user"))
    facility.tokens["key"] = facility.report("carol", "same-tag", run=RUN, wants_key=True).json()["key"]
    assert facility.report("dave", "same-tag", owner="carol", sequence=9).ok
    assert facility.report("key", "another-tag").status_code == 403

    clusters = facility.call("admin", "GET", "/api/clusters", params={"search": "same-tag"})["clusters"]
    assert [each["owner"] for each in clusters] == ["dave", "carol"]
    assert [each["owner"] for each in facility.call("dave", "GET", "/api/clusters")["clusters"]] == ["dave"]
    totals = [
        facility.call(who, "GET", "/api/runs", params={"cluster": clusters[1]["id"]})["total"]
        for who in ("dave", "carol", "admin")
    ]
    assert totals == [0, 1, 1]


def test_an_agent_reaches_only_its_own_tiers(facility):
    tier = facility.tier("shared")["id"]
    for verb, part in (("GET", "files"), ("POST", "files"), ("GET", "work")):
        assert facility.request("node2", verb, f"/api/agent/tiers/{tier}/{part}", json={}).status_code == 404
    claim = {"cache": "shared", "kind": "journal", "location": "/", "abilities": []}
    assert facility.request("node2", "POST", "/api/agent/tiers", json=claim).status_code == 403


def test_a_cookie_alone_changes_nothing(facility):
    with requests.Session() as browser:
        token = re.search(r'name="xsrf-token" content="(.*?)"', browser.get(facility.url).text)[1]
        signing_in = {"url": f"{facility.url}/api/session", "json": {"token": facility.tokens["admin"]}}
        assert browser.post(**signing_in).status_code == 403
        assert browser.post(**signing_in, headers={"X-XSRFToken": token}).ok
        assert browser.get(f"{facility.url}/api/audit").ok

        changes = [_parts(route) for route in OPEN | GUARDED if not route.startswith("GET")]
        for forged in ({}, {"params": {"_xsrf": token}}, {"headers": {"X-XSRFToken": "2|0|0|0"}}):
            bodies = {"json": {"token": facility.tokens["bob"]}, **forged}
            answers = [browser.request(verb, facility.url + path, **bodies) for verb, path in changes]
            assert all("own page" in answer.json()["message"] for answer in answers)
        grant = {"kind": "user", "name": "nobody", "size": None}
        assert browser.put(f"{facility.url}/api/quotas", json=grant, headers={"X-XSRFToken": token}).ok


def test_no_request_reaches_a_path_outside_a_cache(facility):
    outside = facility.directory / "outside.js"
    outside.write_text("private")
    paths = [str(outside), "../outside.js", f"file://{outside}", f"root://h/../../{outside}"]
    assert facility.draft("evict", urls=paths)["steps"] == 0
    facility.do("pin", urls=paths)
    facility.do("unpin", urls=paths)
    assert facility.request("admin", "POST", "/api/jobs", json={"kind": "scan", "cache": ".."}).status_code == 400
    for path in ("/..%2Fapp.py", "/%2e%2e%2f" * 9 + str(outside).replace("/", "%2f"), f"/{outside}"):
        assert facility.request("admin", "GET", path).status_code == 404
    assert outside.read_text() == "private"
    assert not list(facility.directory.glob("*.pin"))


@pytest.mark.parametrize(
    "url",
    [
        "{origin}private/a.root",
        "{origin}allowed-not/a.root",
        "{origin}allowed/../private/a.root",
        "{origin}allowed/%2e%2e/private/a.root",
        "{origin}allowed/a.root?xrd.wantprot=unix",
        "{origin}allowed/{origin}private/a.root",
        "{origin}allowed/list.meta4",
        "{http}allowed/a.root",
        "{directory}/allowed/a.root",
        "file://{directory}/allowed/a.root",
    ],
)
def test_warming_reaches_only_the_allowed_origins(facility, relay, origin, url):
    url = url.format(origin=relay.url(""), http=relay.http_url(""), directory=origin.directory)
    job_request = {"kind": "warm", "cache": "shared", "columns": ["*"], "urls": [relay.url("allowed/a.root"), url]}
    answer = facility.request("admin", "POST", "/api/jobs", json=job_request)
    assert (answer.status_code, "may not be warmed" in answer.text) == (403, True)
