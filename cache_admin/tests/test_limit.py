import random
import stat
import time

from hepdeck_cache import spec


def test_the_least_recently_used_file_goes_first(cache, reader, serve, disk_use):
    spec.prepare(spec.Cache(cache.directory, 2_000_000))
    first, second, third, fourth = (serve(550_000 + number) for number in range(4))
    for file in (first, second, third, first, fourth):
        reader.origin_bytes_for(file)
        assert disk_use() <= 2_000_000
        # File times advance with the kernel's tick.
        time.sleep(0.02)
    assert [reader.origin_bytes_for(file) for file in (first, third, fourth, second)] == [0, 0, 0, 550_001]


def test_the_limit_holds_while_many_processes_fill_and_some_are_killed(cache, start_reader, serve, disk_use):
    spec.prepare(spec.Cache(cache.directory, 5_000_000))
    files = [serve(400_000 + number) for number in range(40)]
    readers = [start_reader() for _ in range(6)]
    choices = random.Random(1)
    for turn in range(30):
        asked = [(reader, choices.choice(files)) for reader in readers]
        for reader, file in asked:
            reader.ask("fetch", file.url)
        if turn % 10 == 9:
            asked[0][0].answer()
            asked.pop()[0].process.kill()
            readers.pop().finish()
            del asked[0]
        wrong = [file.url for reader, file in asked if reader.answer() != file.content]
        assert wrong == []
        assert disk_use() <= 5_500_000
    assert all(reader.counts.bytes_from_cache > 0 for reader in readers)


def test_a_users_own_files_in_the_directory_are_never_touched(start_reader, serve, tmp_path):
    directory = tmp_path / "mine"
    own = [
        directory / "thesis.tex",
        directory / "results.hepdeck" / f"{'0' * 32}.segment",
        tmp_path / "far" / f"{'1' * 32}.segment",
    ]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(bytes(500_000))
    (directory / f"{'2' * 32}.hepdeck").symlink_to(tmp_path / "far")
    directory.chmod(0o755)
    cache = spec.Cache(directory, 300_000)
    spec.prepare(cache)
    reader = start_reader(cache)
    for number in range(5):
        file = serve(100_000 + number)
        reader.origin_bytes_for(file)
    assert reader.origin_bytes_for(file) == 0
    assert [path.stat().st_size for path in own] == [500_000] * 3
    assert stat.S_IMODE(directory.stat().st_mode) == 0o755


def test_what_the_cache_writes_is_private(cache, reader, serve):
    reader.origin_bytes_for(serve(1000))
    assert sorted(stat.S_IMODE(path.stat().st_mode) for path in cache.directory.rglob("*")) == [0o600, 0o600, 0o700]
