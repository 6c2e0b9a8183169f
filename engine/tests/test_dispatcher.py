"""Simulates runs, in which a chunk takes 10 s from the origin and 1 s from a cache."""

import heapq

import pytest

from hepdeck_cache.file_state import FileState
from hepdeck_engine.dataset import File
from hepdeck_engine.kernel.scheduling.dispatcher import Dispatcher
from hepdeck_engine.kernel.scheduling.locality_hints import LocalityHints
from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_engine.tasks import BatchTask, ChunkTask, OpenTask
from hepdeck_model.records import TaskRecord

CHUNKS = 200


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path))


def cache_groups(*names, cores=2):
    return [CacheGroup(name, (name,) * cores) for name in names]


def play(groups_at, cached, slowness=None):
    """Return a run's hit rate and time. `cached` holds (cache, url), and lives on from run to run."""
    locality_hints = LocalityHints()
    dispatcher = Dispatcher(locality_hints)
    for index in range(CHUNKS):
        dispatcher.add(ChunkTask(0, index, File(f"root://origin//{index}.root", "t")))
    now, running, hits = 0, [], []
    while len(hits) < CHUNKS:
        for task, workers in dispatcher.assign(groups_at(now), now):
            cache, url = workers[0], task.source.url
            warm = (cache, url) in cached
            cached.add((cache, url))
            seconds = (1 if warm else 10) * (slowness or {}).get(cache, 1)
            read = {"bytes_from_cache" if warm else "bytes_from_origin": 1}
            record = TaskRecord(
                run="",
                id=task.id,
                kind="chunk",
                worker=cache,
                cache=cache,
                url=url,
                started=now,
                seconds=seconds,
                **read,
            )
            heapq.heappush(running, (now + seconds, task.id, record))
        now, _, record = heapq.heappop(running)
        assert dispatcher.finish(record, now)
        hits.append(record.bytes_from_cache)
    assert not running
    locality_hints.save()
    return sum(hits) / CHUNKS, now


def test_a_cold_run_is_balanced_and_the_next_finds_every_chunk():
    cached, site = set(), lambda _: cache_groups("a", "b", "c", "d")
    assert play(site, cached) == (0, 250)
    assert play(site, cached) == (1, 25)


def test_idle_workers_fetch_again_what_a_slow_node_would_keep_waiting():
    cached, site = set(), lambda _: cache_groups("a", "b", "c", "d")
    play(site, cached)
    hit_rate, seconds = play(site, cached, slowness={"a": 20})
    assert 0.7 < hit_rate < 0.9
    assert seconds < 150  # waiting for "a" would take 500


def test_a_node_that_leaves_mid_run_loses_only_its_own_chunks():
    cached = set()
    play(lambda _: cache_groups("a", "b", "c", "d"), cached)
    hit_rate, _ = play(lambda now: cache_groups(*"abcd") if now < 5 else cache_groups(*"abc"), cached)
    assert 0.7 < hit_rate < 0.85


def test_a_damaged_file_of_locality_hints_only_costs_hits(tmp_path):
    cached, site = set(), lambda _: cache_groups("a", "b", "c", "d")
    play(site, cached)
    (note,) = tmp_path.glob("cache/*.json")
    note.write_text('{"torn')
    assert play(site, cached)[0] > 0.8


def batching_dispatcher():
    dispatcher, state = Dispatcher(LocalityHints()), FileState("", 1, 1, 1, 1, True, "", b"")
    dispatcher.batched_graphs = {0}
    for index in range(CHUNKS):
        dispatcher.add(ChunkTask(0, index, File(f"root://origin//{index}.root", "t"), state=state))
    return dispatcher


@pytest.mark.parametrize("groups", [cache_groups("a"), cache_groups("a", "b", "c")])
def test_batches_that_end_early_or_miss_leave_each_chunk_done_once(groups):
    dispatcher = batching_dispatcher()
    done, tasks = [], 0
    while assigned := [task for task, _ in dispatcher.assign(groups, 0)]:
        tasks += len(assigned)
        for task in assigned:
            record = TaskRecord(run="r", id=task.id, kind="chunk", worker="w", started=0, seconds=0)
            if isinstance(task, BatchTask):
                served = {each.position: each.source.url if each.position % 20 else None for each in task.chunks[:30]}
                done += filter(served.get, served)
                dispatcher.finish(record.model_copy(update={"batched": tuple(served.values())}), 0)
            elif isinstance(dispatcher.finish(record, 0), ChunkTask):
                done.append(task.position)
    assert sorted(done) == list(range(CHUNKS))
    assert tasks < CHUNKS / 4


@pytest.mark.parametrize("groups", [cache_groups("a"), cache_groups("a", "b", "c")])
def test_the_files_that_batches_miss_are_opened_once_ahead_of_their_chunks(groups):
    dispatcher = batching_dispatcher()
    opened, read = [], set()
    while assigned := [task for task, _ in dispatcher.assign(groups, 0)]:
        for task in assigned:
            missed = (None,) * len(task.chunks) if isinstance(task, BatchTask) else ()
            about = {"run": "r", "id": task.id, "kind": "chunk", "worker": "w", "started": 0, "seconds": 0}
            dispatcher.finish(TaskRecord(**about, batched=missed), 0)
            if isinstance(task, OpenTask):
                assert read.isdisjoint(dict(task.files))
                opened += dict(task.files)
            elif isinstance(task, ChunkTask):
                read.add(task.source)
    assert len(read) == CHUNKS
    assert 0.8 * CHUNKS < len(set(opened)) == len(opened)
