import random
import signal

import pytest


def test_four_processes_on_one_file_all_get_hits(start_reader, serve):
    file = serve(400_000)
    readers = [start_reader() for _ in range(4)]
    for reader in readers:
        reader.open_file(file.url)
    for number, reader in enumerate(readers):
        reader.read(number * 100_000, 100_000)
    for reader in readers:
        assert reader.read(0, 400_000) == file.content
        assert (reader.counts.bytes_from_origin, reader.counts.bytes_from_cache) == (100_000, 400_000)


@pytest.mark.parametrize(("size", "piece"), [(8_000_000, 7000), (400_000, 120)])
def test_processes_that_fetch_the_same_bytes_at_once_leave_one_copy(start_reader, serve, disk_use, size, piece):
    file = serve(size)
    readers = [start_reader() for _ in range(4)]
    chunks = [(start, piece) for start in range(0, size - piece, size // 1000)]
    for _ in range(3):
        for step in [("open_file", file.url), ("vector_read", chunks), ("close",)]:
            for reader in readers:
                reader.ask(*step)
            for reader in readers:
                answer = reader.answer()
                assert not answer or answer == [(start, file.content[start : start + piece]) for start, _ in chunks]
        assert disk_use() <= 1.02 * len(chunks) * piece + 16_000
    assert all(reader.counts.bytes_from_origin <= len(chunks) * piece for reader in readers)


def test_baskets_read_one_at_a_time_over_many_opens_take_little_room(reader, serve, disk_use):
    file = serve(300_000)
    starts = random.Random(1).sample(range(0, 300_000, 150), 1200)
    for first in range(0, 1200, 40):
        reader.open_file(file.url)
        for start in starts[first : first + 40]:
            reader.read(start, 150)
        reader.close()
        assert disk_use() <= 1.02 * (first + 40) * 150 + 16_000


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSEGV])
def test_counts_and_bytes_outlive_a_process(start_reader, serve, death):
    file = serve(100_000)
    killed = start_reader(prefix=["sh", "-c", 'ulimit -c 0 && exec "$@"', "sh"])
    killed.open_file(file.url)
    killed.read(0, 60_000)
    killed.process.send_signal(death)
    assert killed.finish() == -death
    successor = start_reader(counters_path=killed.counters_path)
    assert successor.origin_bytes_for(file) == 40_000
    assert (successor.counts.bytes_from_origin, successor.counts.bytes_from_cache) == (100_000, 60_000)


def test_a_process_exits_cleanly_with_files_open_or_just_closed(start_reader, serve):
    file = serve(100_000)
    reader = start_reader()
    for name in range(4):
        reader.open_file(file.url, name=name)
        reader.read(name * 1000, 5000, name=name)
    reader.close(name=0)
    assert reader.finish() == 0


def test_a_forked_child_reads_without_spoiling_its_parents_segment(reader, serve, tmp_path):
    file, other = serve(300_000), serve(5000)
    reader.open_file(file.url)
    reader.read(0, 100_000)
    reader.read_in_child(other.url, 100_000, 100_000, tmp_path / "output")
    assert (tmp_path / "output").read_bytes() == file.content[100_000:200_000] + other.content
    assert reader.read(200_000, 100_000) == file.content[200_000:]
    reader.close()
    assert reader.origin_bytes_for(file) == 0
    assert reader.counts.cache_faults == 0


def test_the_handlers_of_closes_hold_up_no_other_read(reader, serve):
    assert reader.fetch_while_closes_wait(serve(1000).url) == [True] * 8
