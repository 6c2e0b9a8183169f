import os
import subprocess
import sys
import time

import pytest

from hepdeck_cache import plugin


def rewrite(file, position):
    file.content = file.content[:position] + bytes([file.content[position] ^ 1]) + file.content[position + 1 :]


def test_new_first_bytes_are_noticed_with_the_same_size_and_time(reader, serve):
    file = serve(10_000)
    reader.origin_bytes_for(file)
    before = file.path.stat()
    rewrite(file, 60)
    rewrite(file, 9000)
    file.path.write_bytes(file.content)
    os.utime(file.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert reader.origin_bytes_for(file) == 10_000


def test_a_file_moved_into_place_is_noticed_with_the_same_size_time_and_first_bytes(reader, serve, segments):
    file = serve(10_000)
    reader.origin_bytes_for(file)
    before = file.path.stat()
    rewrite(file, 9000)
    replacement = file.path.with_suffix(".new")
    replacement.write_bytes(file.content)
    os.utime(replacement, ns=(before.st_atime_ns, before.st_mtime_ns))
    replacement.replace(file.path)
    assert reader.origin_bytes_for(file) == 10_000
    assert len(segments()) == 1


def test_a_later_change_in_place_is_noticed_though_the_time_is_put_back(reader, serve):
    file = serve(10_000)
    reader.origin_bytes_for(file)
    before = file.path.stat()
    rewrite(file, 9000)
    file.path.write_bytes(file.content)
    while True:
        os.utime(file.path, ns=(before.st_atime_ns, before.st_mtime_ns))
        if int(file.path.stat().st_ctime) > int(before.st_ctime):
            break
        time.sleep(0.05)
    assert reader.origin_bytes_for(file) == 10_000


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["url", "http_url"])
def test_rewrites_in_quick_succession_are_noticed_with_the_same_size_and_first_bytes(reader, serve, relay, protocol):
    file = serve(10_000)
    file.url = getattr(relay, protocol)(file.path.name)
    for position in (9000, 9001, 9002):
        rewrite(file, position)
        file.path.write_bytes(file.content)
        assert reader.origin_bytes_for(file) == 10_000
    assert reader.origin_bytes_for(file) == 0


@pytest.mark.slow
def test_the_state_that_keys_stored_results_differs_after_each_quick_rewrite(serve, cache, tmp_path):
    file = serve(10_000)
    script = """
import sys
from hepdeck_cache.file_state import state_of
states = set()
for number in range(3):
    with open(sys.argv[1], "r+b") as file:
        file.seek(9000)
        file.write(bytes([number]))
    states.add(state_of(sys.argv[2]).content)
print(len(states))
"""
    variables = os.environ | plugin.environment(cache, tmp_path / "counters")
    assert subprocess.check_output([sys.executable, "-c", script, file.path, file.url], env=variables) == b"3\n"


def test_a_write_passes_through_and_drops_what_was_cached(reader, serve, segments):
    file = serve(10_000)
    reader.open_file(file.url)
    reader.read(0, 10_000)
    reader.close()
    rewrite(file, 9000)
    reader.open_file(file.url, "UPDATE")
    reader.write(9000, file.content[9000:9001])
    assert reader.read(0, 10_000) == file.content
    reader.close()
    assert file.path.read_bytes() == file.content
    assert segments() == []
    assert reader.origin_bytes_for(file) == 10_000


@pytest.mark.parametrize("refusal", ["deleted", "a directory"])
def test_a_file_that_the_origin_refuses_gives_no_cached_bytes(reader, serve, refusal):
    file = serve(10_000)
    reader.origin_bytes_for(file)
    file.path.unlink()
    if refusal == "a directory":
        file.path.mkdir()
    with pytest.raises(OSError, match="Server responded with an error"):
        reader.fetch(file.url)
    assert reader.counts.bytes_from_cache == 0


@pytest.mark.parametrize("chunks", [[(0, 10_000)], [(2000, 100), (8000, 100)], [(8000, 100)]])
def test_a_file_that_shrinks_while_open_fails_the_read(reader, serve, chunks):
    file = serve(10_000)
    reader.open_file(file.url)
    reader.read(4000, 3000)
    os.truncate(file.path, 5000)
    with pytest.raises(OSError, match="changed while it was being read"):
        reader.vector_read(chunks)
    assert reader.counts.bytes_from_origin == 3000


def test_a_reader_that_asks_sees_a_file_grow(reader, serve):
    file = serve(10_000)
    reader.open_file(file.url)
    reader.read(0, 10_000)
    with file.path.open("ab") as output:
        output.write(b"more")
    while reader.size() == 10_000:
        time.sleep(0.02)
    assert reader.read(9000, 5000) == file.content[9000:] + b"more"
