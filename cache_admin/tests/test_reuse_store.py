import os

import pytest

from hepdeck_cache.reuse import items
from hepdeck_cache.reuse.items import DamagedError, Label
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_model.errors import CacheError


def put(store, address, payload, seconds=0):
    label = Label(address=address, size=9, server=1, stamp=2, file_id=None, parts=1, start=0, stop=5, entries=5)
    store.put("item", [payload], label, seconds)
    return store.named(address, "item")


@pytest.fixture
def store(tmp_path):
    made = ReuseStore(str(tmp_path / "store"), 1_000_000)
    made.prepare()
    return made


def test_the_limit_is_kept_by_dropping_what_was_used_longest_ago(store):
    (kept,) = put(store, "root://host:1094//kept", b"k")
    for number in range(200):
        put(store, f"root://host:1094//{number}", bytes(20_000))
        os.utime(kept)
        assert store.usage().bytes_used <= store.limit
    urls = {file.url for file in store.files()}
    assert {"root://host:1094//kept", "root://host:1094//199"} <= urls
    assert "root://host:1094//0" not in urls


def test_a_full_store_keeps_what_saves_the_most_for_each_byte(store):
    put(store, "root://host:1094//costly", bytes(20_000), seconds=1)
    assert store.admits(20_000, 0.01)
    for number in range(200):
        put(store, f"root://host:1094//{number}", bytes(20_000), seconds=0.01)
    assert "root://host:1094//costly" in {file.url for file in store.files()}
    assert (store.admits(20_000, 0.01), store.admits(10_000, 0.01)) == (False, True)
    store.evict(next(store.files()))
    assert store.admits(20_000, 0.01)


def test_no_change_to_an_item_goes_unnoticed(store):
    (path,) = put(store, "root://host:1094//a", b"payload")
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for content in [*flipped, *(whole[:length] for length in range(len(whole)))]:
        path.write_bytes(content)
        with pytest.raises(DamagedError), items.opened(path) as item:
            item.verify()
        with pytest.raises(DamagedError), items.opened(path) as item:
            item.content()
    assert store.verify(*store.files()).problem


def test_what_others_could_have_written_is_refused(store, tmp_path):
    (path,) = put(store, "root://host:1094//a", b"payload")
    path.chmod(0o660)
    with pytest.raises(DamagedError), items.opened(path):
        pass
    (tmp_path / "store" / "hepdeck-reuse-2").chmod(0o770)
    with pytest.raises(CacheError, match="of your own"):
        store.prepare()
