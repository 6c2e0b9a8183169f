import os
import shutil
import subprocess

import pytest

from hepdeck_cache import spec


def flip_bits(path):
    content = bytearray(path.read_bytes())
    for position in range(1000, len(content), 100_000):
        content[position] ^= 4
    path.write_bytes(content)


def tear(path):
    os.truncate(path, path.stat().st_size - 10)


def zero(path):
    path.write_bytes(bytes(path.stat().st_size))


@pytest.mark.parametrize("damage", [flip_bits, tear, zero])
def test_damage_is_counted_refetched_and_repaired(start_reader, serve, segments, disk_use, damage):
    file = serve(500_000)
    start_reader().origin_bytes_for(file)
    damage(*segments())
    repairer, later = start_reader(), start_reader()
    assert repairer.origin_bytes_for(file) > 0
    assert repairer.counts.cache_faults > 0
    assert later.origin_bytes_for(file) == 0
    assert later.counts.cache_faults == 0
    assert disk_use() <= 1.02 * 500_000 + 16_000


def test_a_cache_removed_during_a_read_is_filled_again(cache, reader, serve):
    file = serve(500_000)
    reader.open_file(file.url)
    reader.read(0, 300_000)
    shutil.rmtree(cache.directory)
    assert reader.read(100_000, 400_000) == file.content[100_000:]
    assert reader.read(0, 500_000) == file.content
    reader.close()
    assert reader.origin_bytes_for(file) == 0


def mounting(command, directory):
    """Return a command prefix that first runs `command` to change the mounts, for that process alone."""
    for flags in ("-m", "-rm"):
        prefix = ["unshare", flags, "sh", "-c", f'{command} "$0" && exec "$@"', str(directory)]
        if (
            shutil.which("unshare")
            and subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode == 0
        ):
            return prefix
    pytest.skip("this account may not mount in a namespace of its own")


@pytest.mark.parametrize("disk", ["tmpfs", "file size limit"])
def test_a_full_disk_costs_only_hits(cache, start_reader, serve, disk):
    if disk == "tmpfs":
        prefix = mounting("mount -t tmpfs -o size=256k tmpfs", cache.directory)
    else:
        prefix = ["sh", "-c", 'ulimit -f 500 && exec "$@"', "sh"]
    reader = start_reader(prefix=prefix, variables={"PYTHONDONTWRITEBYTECODE": "1"})
    file = serve(1_000_000)
    for _ in range(2):
        reader.open_file(file.url)
        for start in range(0, 1_000_000, 100_000):
            assert reader.read(start, 100_000) == file.content[start : start + 100_000]
        reader.close()
    assert reader.counts.cache_faults > 0
    assert reader.counts.bytes_from_cache > 0


def test_a_read_only_cache_serves_what_it_has(cache, start_reader, serve):
    cached, new = serve(100_000), serve(50_000)
    start_reader().origin_bytes_for(cached)
    reader = start_reader(prefix=mounting('mount --bind "$0" "$0" && mount -o remount,bind,ro', cache.directory))
    assert reader.origin_bytes_for(cached) == 0
    assert reader.counts.cache_faults == 0
    assert [reader.origin_bytes_for(new) for _ in range(2)] == [50_000, 50_000]
    assert reader.counts.cache_faults == 2


def test_a_cache_that_cannot_be_created_is_only_a_fault(start_reader, serve, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "unmounted" / "disk")
    nowhere = spec.resolve(str(tmp_path / "link" / "cache"))
    spec.prepare(nowhere)
    reader = start_reader(nowhere)
    assert reader.origin_bytes_for(serve(1000)) == 1000
    assert reader.counts.cache_faults == 1
