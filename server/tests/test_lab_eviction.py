"""The cache inspector evicts the rows that were picked, and no other copy of their files."""

import asyncio
import os
import subprocess
import uuid

import pytest

from hepdeck_backends.client import clusters
from hepdeck_cache import plugin, spec
from hepdeck_cache.reuse.items import ColumnLabel, Label
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_model.clusters import StartRequest
from hepdeck_model.errors import CacheError, InputError
from hepdeck_server.lab.data import cache_access, eviction
from hepdeck_server.lab.data.column_clearing import ClearColumnRequest, clear_column
from hepdeck_server.lab.data.messages import CacheSource, EvictRequest, PinRequest
from hepdeck_testbed.services.minio import Minio
from hepdeck_testbed.waiting import until


@pytest.fixture
def fill(origin, tmp_path):
    """A function that reads files of the given names through a cache, and returns their URLs."""
    folder = origin.directory / uuid.uuid4().hex
    folder.mkdir()

    def read(cache, *names):
        cache = spec.resolve(str(cache))
        spec.prepare(cache)
        urls = [origin.url(f"{folder.name}/") + name for name in names]
        for name, url in zip(names, urls, strict=True):
            if not (folder / name).exists():
                (folder / name).write_bytes(os.urandom(10_000))
            through = os.environ | plugin.environment(cache, tmp_path / "counters")
            subprocess.run(["xrdcp", "-sf", url, "/dev/null"], env=through, check=True)
        return urls

    return read


def rows(**source):
    return cache_access.files(CacheSource(**source))


def evict(picked=None, **request):
    request = EvictRequest.checked(request | ({"copies": [row.model_dump() for row in picked]} if picked else {}))
    return eviction.evict(request.model_copy(update={"confirm": eviction.evict(request).digest}))


def test_a_star_in_a_name_is_no_wildcard(fill, tmp_path):
    cache = str(tmp_path / "cache")
    starred, plain = fill(cache, "a*.root", "ab.root")
    cache_access.pin(PinRequest(cache=cache, urls=[plain], pinned=True))
    cache_access.pin(PinRequest(cache=cache, urls=[starred], pinned=False))
    assert [row.url for row in rows(cache=cache) if row.pinned] == [plain]

    cache_access.pin(PinRequest(cache=cache, urls=[plain], pinned=False))
    assert evict([row for row in rows(cache=cache) if row.url == starred], cache=cache).files == 1
    assert [row.url for row in rows(cache=cache)] == [plain]


def test_what_is_cached_or_pinned_after_the_preview_stays(fill, tmp_path):
    cache = str(tmp_path / "cache")
    (first,) = fill(cache, "first.root")
    of_all = EvictRequest(cache=cache, search="")
    of_row = EvictRequest(cache=cache, copies=[row.model_dump() for row in rows(cache=cache)])
    confirmed = [each.model_copy(update={"confirm": eviction.evict(each).digest}) for each in (of_all, of_row)]
    (second,) = fill(cache, "second.root")
    cache_access.pin(PinRequest(cache=cache, urls=[first], pinned=True))
    for request in confirmed:
        with pytest.raises(CacheError, match="nothing was evicted"):
            eviction.evict(request)
    assert {row.url for row in rows(cache=cache)} == {first, second}

    evicted = evict(cache=cache, urls=[first, second])
    assert (evicted.files, evicted.remarks) == (1, ["1 pinned file stays."])
    assert [row.url for row in rows(cache=cache)] == [first]


@pytest.mark.parametrize("which", [{}, {"search": "", "urls": ["/a"]}, {"copies": []}])
def test_an_eviction_names_its_files_in_one_way(which):
    with pytest.raises(InputError, match="copies"):
        EvictRequest.checked(which)


@pytest.mark.slow
def test_the_copy_in_another_tier_stays(fill, tmp_path, monkeypatch):
    with Minio(tmp_path / "minio") as minio:
        for name, value in minio.environment.items():
            monkeypatch.setenv(name, value)
        journal, bucket = tmp_path / "journal", minio.make_bucket()
        site = f'[caches.both]\ndirectory = "{journal}"\n[caches.both.bucket]\nurl = "{bucket}"'
        (tmp_path / "site.toml").write_text(site)
        monkeypatch.setenv("HEPDECK_CONFIG", str(tmp_path / "site.toml"))
        (url,) = fill(journal, "a.root")
        fill(bucket, "a.root")
        assert evict([row for row in rows(cache="both") if row.kind == "bucket"], cache="both").files == 1
        assert [(row.kind, row.url) for row in rows(cache="both")] == [("journal", url)]


@pytest.mark.slow
def test_the_copy_on_another_node_stays(fill, tmp_path):
    options = {"workers": 2, "cache": str(tmp_path / "nodes/{worker}")}
    asyncio.run(clusters.start(StartRequest(backend="local", name="two", options=options)))
    try:
        until(lambda: asyncio.run(clusters.status("two")).ready == 2)
        for tier in cache_access.usage(CacheSource(cluster="two")).tiers:
            fill(tier.location, "a.root")
        going, staying = rows(cluster="two")
        assert evict([going], cluster="two").largest == [going]
        assert rows(cluster="two") == [staying]

        with pytest.raises(CacheError, match="on elsewhere any more"):
            evict([staying.model_copy(update={"node": "elsewhere"})], cluster="two")
        assert evict(cluster="two", search="").largest == [staying]
        assert rows(cluster="two") == []
    finally:
        asyncio.run(clusters.stop("two"))


def test_a_directory_without_a_cache_is_not_shown_as_an_empty_one(tmp_path):
    for directory, fault in [(tmp_path / "mistyped", "is not a directory"), (tmp_path, "holds no cache")]:
        for look in (cache_access.usage, cache_access.files):
            with pytest.raises(CacheError, match=fault):
                look(CacheSource(cache=str(directory)))
    spec.prepare(spec.resolve(str(tmp_path / "new")))
    assert rows(cache=str(tmp_path / "new")) == []


def test_a_stored_column_is_cleared_by_its_whole_name_from_the_files_of_a_search(tmp_path, monkeypatch):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path))
    store = ReuseStore(None, 10**9)
    store.prepare()
    task = {"size": 1, "server": 0, "stamp": 0, "file_id": None, "parts": 1, "start": 0, "stop": 1, "entries": 1}
    for address in ("/a.root", "/b.root"):
        store.put(f"{'0' * 32}-results-{'0' * 32}", [b"x"], Label(address=address, **task), 1)
        for key, name in enumerate(["pt", "pt", "pt * 2 "]):
            column = ColumnLabel(name=name, type="float", rows=1, values=(0, 4), seconds=1)
            store.put(f"{'0' * 32}-column-{key:032}", [b"1234"], Label(address=address, column=column, **task), 1)

    def stored():
        return {file.url: file.columns for file in rows(reuse=True)}

    before, preview = store.usage().bytes_used, clear_column(ClearColumnRequest(name="pt", search="a.root"))
    assert (preview.files, store.usage().bytes_used) == (1, before)
    clear_column(ClearColumnRequest(name="pt", search="a.root", confirm=True))
    assert store.usage().bytes_used == before - preview.bytes < before
    assert stored() == {"/a.root": ("pt * 2 ",), "/b.root": ("pt", "pt * 2 ")}
    assert clear_column(ClearColumnRequest(name="pt * 2 ", confirm=True)).files == 2
    assert stored() == {"/a.root": (), "/b.root": ("pt",)}
