"""Seeded histories against sums by hand, and the replay against a real cache."""

import random
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from hepdeck_model.contents import TierUsage
from hepdeck_server.facility.caches import history, replay
from hepdeck_server.facility.caches.messages import HistoryQuery
from hepdeck_server.facility.database import Database, connect

HOUR, DAY = 3600, 86400
NOW = 20_000 * DAY + 1234


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    """Two nodes that each save 3 GB an hour and fetch 1 GB, for 40 days. They report at uneven times."""
    Database(path := tmp_path_factory.mktemp("history") / "facility.sqlite").close()
    draw, clock, reports = random.Random(1), SimpleNamespace(time=lambda: NOW), []
    with closing(connect(path)) as db, pytest.MonkeyPatch.context() as patch:
        patch.setattr(history, "time", clock)
        db.execute("BEGIN")
        for tier in (1, 2):
            db.execute(
                "INSERT INTO tiers (id, cache, kind, agent, location) VALUES (?, 'c', 'journal', ?, '')", (tier, tier)
            )
            now, last, before = NOW - 40 * DAY, None, None
            while (now := now + (draw.randint(50, 70) if now > NOW - DAY else draw.randint(600, 1200))) <= NOW:
                usage = TierUsage(
                    kind="journal", location="", bytes_hit=now * 10**7 // 12, bytes_missed=now * 10**7 // 36
                )
                clock.time = lambda now=now: now
                history.add(db, tier, before, usage, last)
                reports.append((now, usage.bytes_hit - before.bytes_hit if before else 0))
                last, before = now, usage
        clock.time = lambda: NOW
        yield db, reports


@pytest.mark.parametrize("hours", [1, 12, 168, 720, 8760])
def test_a_constant_traffic_is_a_level_line_whose_sum_is_the_periods(seeded, hours):
    db, reports = seeded
    found = history.for_cache(db, "c", HistoryQuery(hours=hours), 60)
    (series,) = found.series
    assert 0 <= found.start - (NOW - hours * HOUR) < (HOUR if hours > 12 else 1)
    assert series.bytes_hit == sum(size for when, size in reports if when >= found.start)
    assert series.bytes_missed == pytest.approx(series.bytes_hit / 3)
    inner = series.samples[1:-1]  # the period's ends may hold a sample of one node only
    assert len(inner) >= 20
    assert [each.bytes_hit_per_hour for each in inner] == pytest.approx([6e9] * len(inner))


def test_the_samples_of_an_older_database_get_their_durations(tmp_path):
    Database(path := tmp_path / "facility.sqlite").close()
    with closing(sqlite3.connect(path)) as db:
        db.executescript("""
            ALTER TABLE samples DROP COLUMN seconds; DROP TABLE reads; DROP TABLE warm_policies;
            PRAGMA user_version = 2;
            ALTER TABLE files DROP COLUMN made_by; ALTER TABLE files DROP COLUMN used_by;
            ALTER TABLE files DROP COLUMN seconds_saved;
            ALTER TABLE audit DROP COLUMN job; ALTER TABLE audit DROP COLUMN files;
            ALTER TABLE audit DROP COLUMN file_count;
            INSERT INTO tiers (id, cache, kind, agent, location) VALUES (1, 'c', 'journal', '', '');
            INSERT INTO samples (hourly, tier, time) VALUES (0, 1, 100), (0, 1, 160), (1, 1, 0), (1, 1, 7200);
            INSERT INTO audit VALUES (1, 0, 'a', 'pin', 'c', 'Job 12: 1 file'),
                (2, 0, 'a', 'stop cluster', 'c', 'Job 3: no');
        """)
    Database(path).close()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT seconds FROM samples").fetchall() == [(0,), (60,), (3600,), (7200,)]
        assert db.execute("SELECT job FROM audit").fetchall() == [(12,), (None,)]


@pytest.mark.parametrize(("capacity", "pinned", "missed"), [(300, "", 300), (200, "", 900), (200, "a", 700)])
def test_a_replay_by_hand(capacity, pinned, missed):
    reads = [replay.Read("", url, 0, 100) for url in "abc" * 3]
    assert replay.bytes_missed(reads, replay.Watermarks(capacity, capacity), pinned) == missed


def test_a_replay_takes_what_a_cached_file_missed_for_new_columns():
    reads = [replay.Read("", "a", 50, 0), replay.Read("", "a", 50, 30), replay.Read("other", "a", 0, 80)]
    assert replay.bytes_missed(reads, replay.Watermarks(1000, 900), ()) == 110


@pytest.mark.slow
def test_the_replay_predicts_the_hit_rate_of_a_real_cache_and_of_a_larger_one(own_facility):
    facility, draw = own_facility, random.Random(2)
    tier = facility.caches["shared"].tiers[0]
    datasets = [facility.fill(*[draw.randint(300_000, 900_000) for _ in range(3)]) for _ in range(5)]
    for number, urls in enumerate(datasets):
        facility.call("bob", "POST", "/api/datasets", json={"text": " ".join(urls), "name": f"d{number}", "tree": "t"})
    runs = draw.choices(datasets, weights=[5, 3, 2, 1, 1], k=30)

    def hit_rate(limit, *, is_reported):
        facility.do("evict", search="*")
        facility.do("watermarks", limit=limit)
        hit = missed = 0
        for number, urls in enumerate(runs):
            counts = {url: facility.read(url) for url in urls}
            uses = [{"url": url, "cache": tier.location, **each.model_dump()} for url, each in counts.items()]
            run = {"id": str(number), "kind": "analysis", "state": "done", "started": 1, "seconds": 1, "entries": 1}
            run |= {"files": 3, "bytes_from_cache": 0, "bytes_from_origin": 0}
            assert not is_reported or facility.report("bob", "c", run=run, uses=uses).ok
            hit += sum(each.bytes_from_cache for each in counts.values())
            missed += sum(each.bytes_from_origin for each in counts.values())
        return hit / (hit + missed)

    measured = hit_rate("4MB", is_reported=True)
    found = facility.call("admin", "GET", "/api/caches/shared/forecast")
    predicted = {each["factor"]: 1 - each["bytes_missed"] / found["bytes_read"] for each in found["capacities"]}
    assert 0.2 < measured < predicted[2] - 0.1
    assert 1 - found["bytes_missed"] / found["bytes_read"] == pytest.approx(measured)
    assert predicted[1] == pytest.approx(measured, abs=0.05)
    assert predicted[2] == pytest.approx(hit_rate("8MB", is_reported=False), abs=0.05)
    assert found["pins"][0]["name"] in ("d0", "d1")
