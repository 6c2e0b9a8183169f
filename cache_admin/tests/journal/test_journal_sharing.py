"""Which directories become shared. One user is enough for these, with their own group."""

import grp
import os
import shutil
import stat
import struct

import pytest

from hepdeck_cache.journal.tier import Journal
from hepdeck_model.errors import CacheError

GROUP = str(os.getegid())
SHARED, PRIVATE = {0o2770, 0o660}, {0o700, 0o600}


def modes(directory):
    return {stat.S_IMODE(path.stat().st_mode) for path in [directory, *directory.rglob("*")]}


def test_an_empty_private_cache_can_be_shared_and_stays_so(cache, reader, serve):
    Journal(cache.directory, group=grp.getgrgid(os.getegid()).gr_name).prepare()
    Journal(cache.directory).prepare()
    reader.origin_bytes_for(serve(1000))
    assert modes(cache.directory) == SHARED


def test_a_shared_cache_that_is_removed_comes_back_shared(cache, start_reader, serve):
    Journal(cache.directory, group=GROUP).prepare()
    reader = start_reader()
    reader.origin_bytes_for(serve(1000))
    shutil.rmtree(cache.directory)
    reader.origin_bytes_for(serve(2_500_000))
    assert modes(cache.directory) == SHARED


def test_a_private_cache_with_content_is_never_shared(cache, reader, serve):
    reader.origin_bytes_for(serve(1000))
    with pytest.raises(CacheError, match="is private, and holds files"):
        Journal(cache.directory, group=GROUP).prepare()
    assert modes(cache.directory) == PRIVATE
    cache.directory.chmod(0o2770)
    Journal(cache.directory).prepare()
    reader.origin_bytes_for(serve(2000))
    assert {stat.S_IMODE(path.stat().st_mode) & 0o777 for path in cache.directory.rglob("*")} == PRIVATE


def test_a_cache_with_content_is_not_handed_to_another_group(tmp_path):
    Journal(tmp_path, group=GROUP).pin("root://host//a")
    with pytest.raises(CacheError, match="belongs to another group"):
        Journal(tmp_path, group=str(os.getegid() + 1)).prepare()


def test_a_directory_with_other_files_is_not_opened_to_a_group(tmp_path):
    (tmp_path / "thesis.tex").touch(0o600)
    with pytest.raises(CacheError, match="holds other files"):
        Journal(tmp_path, group=GROUP).prepare()
    assert modes(tmp_path) == PRIVATE


def test_a_shared_cache_is_not_left_open_to_everyone(tmp_path):
    Journal(tmp_path, group=GROUP).prepare()
    tmp_path.chmod(0o2777)
    with pytest.raises(CacheError, match="open to everyone"):
        Journal(tmp_path).prepare()
    Journal(tmp_path, group=GROUP).prepare()
    assert modes(tmp_path) == SHARED


def test_an_inherited_acl_lets_no_outsider_in(tmp_path):
    # Owner, one named user, group, mask and others, as the kernel stores them.
    rules = [(0x01, 7, -1), (0x02, 5, 61001), (0x04, 5, -1), (0x10, 7, -1), (0x20, 0, -1)]
    try:
        os.setxattr(
            tmp_path, "system.posix_acl_default", b"\2\0\0\0" + b"".join(struct.pack("<HHi", *rule) for rule in rules)
        )
    except OSError:
        pytest.skip("this filesystem has no ACLs")
    Journal(tmp_path / "cache", group=GROUP).pin("root://host//a")
    assert [name for path in tmp_path.rglob("*") for name in os.listxattr(path) if "acl" in name] == []


@pytest.mark.parametrize("group", ["no-such-group", "-1", "4294967295", "a\0b"])
def test_an_unknown_group_is_named(tmp_path, group):
    with pytest.raises(CacheError, match="no Unix group"):
        Journal(tmp_path / "cache", group=group).prepare()
    assert list(tmp_path.iterdir()) == []
