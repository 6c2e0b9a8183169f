"""The page's routes, Python and the command line see the same pins."""

import json
import os
import subprocess

import pytest

import hepdeck
from hepdeck_testbed.services.facility_app import HEPDECK
from hepdeck_testbed.waiting import until


@pytest.fixture
def cache_of(own_facility, monkeypatch):
    own_facility.tier("shared")
    own_facility.call("admin", "PUT", "/api/quotas", json={"kind": "user", "name": "alice", "size": "100kB"})

    def signed_in(who, spec="shared"):
        for name, value in (own_facility.variables | {"HEPDECK_FACILITY_TOKEN": own_facility.tokens[who]}).items():
            monkeypatch.setenv(name, value)
        return hepdeck.cache(spec)

    return signed_in


def owners(facility, who="admin"):
    return [(pin["url"], pin["owner"], pin["bytes"]) for pin in facility.call(who, "GET", "/api/pins")["pins"]]


def test_python_and_the_command_line_keep_to_owners_and_quotas(own_facility, cache_of, origin, relay):
    facility, tier = own_facility, own_facility.caches["shared"].tiers[0]
    ours, theirs, large = facility.fill(30_000, 1000, 80_000)
    (origin.directory / "uncached.root").write_bytes(os.urandom(20_000))
    uncached = relay.url("uncached.root")
    assert cache_of("admin").pin(theirs) == [theirs]
    assert set(cache_of("alice").pin([ours, uncached])) == {ours, uncached}
    for spec in ("shared", str(facility.directory / "shared")):
        with pytest.raises(hepdeck.Error, match=r"take 80\.0 kB, and the quota of alice has 50\.0 kB left"):
            cache_of("alice", spec).pin(large)
    with pytest.raises(hepdeck.Error, match="do not have a quota"):
        cache_of("bob").pin(large)
    assert cache_of("alice").unpin(theirs) == []
    with pytest.raises(hepdeck.Error, match="only an admin"):
        cache_of("alice").evict(theirs, pinned_too=True)
    assert [tier.file(url).pinned for url in (ours, uncached, theirs, large)] == [True, True, True, False]

    own = sorted([(ours, "alice", 30_000), (uncached, "alice", 20_000)])
    assert (owners(facility, "alice"), owners(facility, "bob")) == (own, [])
    assert [(pin.url, pin.owner, pin.bytes) for pin in cache_of("alice").pins()] == own
    printed = subprocess.check_output([*HEPDECK, "cache", "pins", "--cache", "shared", "--json"])
    assert json.loads(printed) == facility.call("alice", "GET", "/api/pins")["pins"]

    assert set(cache_of("alice").unpin("root://*")) == {ours, uncached}
    assert owners(facility) == [(theirs, "admin", 1000)]


def test_scans_reconcile_the_accounts(facility):
    removed, understated, outside = facility.fill(3000, 2000, 1000)
    tier, query = facility.caches["shared"].tiers[0], {"search": removed.rpartition("/")[0]}
    facility.call("admin", "PUT", "/api/quotas", json={"kind": "user", "name": "bob", "size": "1MB"})
    try:
        tier.evict(tier.file(understated))
        facility.do("scan")
        facility.do("pin", "bob", urls=[removed, understated], sizes={understated: 1})
        facility.read(understated)
        tier.unpin(removed)
        tier.pin(outside)

        def listed():
            pins = facility.call("admin", "GET", "/api/pins", params=query)["pins"]
            return [(pin["url"], pin["owner"], pin["bytes"]) for pin in pins]

        until(lambda: listed() == [(understated, "bob", 2000), (outside, None, 1000)])
        assert facility.call("bob", "GET", "/api/quotas")["quotas"][0]["bytes_pinned"] == 2000
        assert ("scan", "drop pins") in facility.audit()
        assert facility.draft("pin", "bob", urls=[outside], sizes={outside: 1000})["steps"] == 0
    finally:
        facility.call("admin", "PUT", "/api/quotas", json={"kind": "user", "name": "bob", "size": None})
