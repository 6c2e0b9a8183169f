import json
import os
import threading
import time
from dataclasses import replace

import boto3
import pytest

from hepdeck_cache import spec
from hepdeck_cache.bucket import access
from hepdeck_cache.bucket.tier import Bucket
from hepdeck_model.errors import CacheError

SIZE = 300_000
BLOCK = 16_384


def flipped(content, position):
    changed = bytearray(content)
    changed[position] ^= 4
    return changed


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda pack: flipped(pack, 100_000), BLOCK),
        (lambda pack: flipped(pack, SIZE + 30), SIZE),
        (lambda pack: pack[:-1], SIZE),
        (lambda pack: pack[:10], SIZE),
    ],
    ids=["bit in the payload", "bit in the index", "one byte short", "cut short"],
)
def test_damage_is_found_read_from_the_origin_and_repaired(reader, serve, bucket, tier, damage, lost):
    file = serve(SIZE)
    reader.origin_bytes_for(file)
    listed = tier.file(file.url)
    (key,) = bucket.packs()
    bucket[key] = damaged = damage(bucket[key])
    verdict = tier.verify(listed)
    assert verdict.problem
    assert verdict.bytes_damaged == (BLOCK if lost == BLOCK else len(damaged))

    assert [reader.origin_bytes_for(file) for _ in range(2)] == [lost, 0]
    assert reader.counts.cache_faults == 1
    verdict = tier.verify(listed)
    assert (verdict.bytes_checked, verdict.bytes_damaged, verdict.problem) == (SIZE, 0, None)


def test_an_object_that_rots_on_the_stores_own_disk_is_replaced(reader, serve, bucket, minio):
    file = serve(3_000_000)
    reader.origin_bytes_for(file)
    (part,) = (minio.directory / "data" / bucket.name).rglob("part.1")
    part.write_bytes(flipped(part.read_bytes(), 1_500_000))
    assert reader.origin_bytes_for(file) > 0
    assert reader.counts.cache_faults > 0
    assert reader.origin_bytes_for(file) == 0


def test_another_files_pack_is_never_served(reader, serve, bucket):
    first, second = serve(SIZE), serve(SIZE + 1)
    reader.origin_bytes_for(first)
    reader.origin_bytes_for(second)
    one, other = bucket.packs()
    bucket[one], bucket[other] = bucket[other], bucket[one]
    assert [reader.origin_bytes_for(file) for file in (first, second)] == [SIZE, SIZE + 1]


def test_a_store_that_goes_down_and_comes_back(reader, serve, cache, tier, minio, eventually, caplog):
    warm, cold = serve(SIZE), serve(SIZE + 1)
    reader.origin_bytes_for(warm)
    reader.open_file(warm.url)
    reader.read(0, 1000)
    minio.stop()
    try:
        assert reader.read(1000, 1000) == warm.content[1000:2000]
        reader.close()
        assert [reader.origin_bytes_for(file) for file in (warm, cold)] == [SIZE, SIZE + 1]
        assert reader.counts.cache_faults >= 3
        spec.prepare(cache)
        assert "cannot be reached" in caplog.text
        with pytest.raises(CacheError, match="cannot be reached"):
            tier.usage()
    finally:
        minio.start()
    eventually(lambda: reader.origin_bytes_for(warm) == reader.origin_bytes_for(cold) == 0)


@pytest.mark.parametrize("trouble", ["silent", "slow", "failing", "refusing"])
def test_a_store_in_trouble_is_not_asked_for_each_read(start_reader, serve, bucket, proxy, trouble):
    file, ended = serve(SIZE), threading.Event()
    start_reader().origin_bytes_for(file)
    reader = start_reader(bucket.cache(endpoint=proxy.endpoint, timeout_seconds=0.5))
    proxy.intercept = {
        "silent": lambda *_: ended.wait(100) and 500,
        "slow": lambda *_: time.sleep(0.15),
        "failing": lambda *_: 503,
        "refusing": lambda *_: 403,
    }[trouble]
    proxy.requests.clear()
    reader.open_file(file.url)
    for start in range(0, SIZE, 3000):
        assert reader.read(start, 3000) == file.content[start : start + 3000]
    reader.close()
    ended.set()
    assert len(proxy.requests) < 15
    assert reader.counts.cache_faults > 90


def test_reads_at_once_share_one_wait_for_a_silent_store(start_reader, serve, bucket, proxy):
    file, ended = serve(SIZE), threading.Event()
    reader = start_reader(bucket.cache(endpoint=proxy.endpoint, timeout_seconds=0.5))
    proxy.intercept = lambda *_: ended.wait(100) and 500
    proxy.requests.clear()
    reader.open_file(file.url)
    ranges = [(start, 1000) for start in range(0, 12_000, 1000)]
    assert b"".join(reader.read_at_once(ranges)) == file.content[:12_000]
    ended.set()
    assert len(proxy.requests) < 3


def test_a_request_that_fails_once_is_sent_again(start_reader, serve, bucket, proxy):
    file, reader, seen = serve(SIZE), start_reader(bucket.cache(endpoint=proxy.endpoint)), set()
    proxy.intercept = lambda *request: request not in seen and (seen.add(request) or 503)
    assert [reader.origin_bytes_for(file) for _ in range(2)] == [SIZE, 0]
    assert reader.counts.cache_faults == 0


def test_a_full_store_still_gives_what_it_has(start_reader, serve, bucket, proxy):
    warm, cold, reader = serve(SIZE), serve(SIZE + 1), start_reader(bucket.cache(endpoint=proxy.endpoint))
    reader.origin_bytes_for(warm)
    proxy.intercept = lambda method, _: method == "PUT" and 507
    assert [reader.origin_bytes_for(file) for file in (cold, warm, cold)] == [SIZE + 1, 0, SIZE + 1]
    assert reader.counts.cache_faults == 2


def test_temporary_keys_that_may_only_read(start_reader, serve, bucket, minio, monkeypatch):
    warm, cold = serve(SIZE), serve(SIZE + 1)
    start_reader().origin_bytes_for(warm)
    before = bucket.sizes()
    rule = {"Effect": "Allow", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::*"]}
    session = boto3.Session(minio.access_key, minio.secret_key, region_name="us-east-1")
    keys = session.client("sts", endpoint_url=minio.endpoint).assume_role(
        RoleArn="arn:minio:iam:::role/unused",
        RoleSessionName="reader",
        Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]}),
    )["Credentials"]
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", keys["AccessKeyId"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", keys["SecretAccessKey"])
    monkeypatch.setenv("AWS_SESSION_TOKEN", keys["SessionToken"])

    cache = bucket.cache(limit="1kB")
    reader = start_reader(cache)
    assert (reader.origin_bytes_for(warm), reader.counts.cache_faults) == (0, 0)
    assert (reader.origin_bytes_for(cold), reader.counts.cache_faults) == (SIZE + 1, 1)
    with pytest.raises(CacheError, match="AccessDenied"):
        cache.tiers[0].evict(cache.tiers[0].file(warm.url))
    assert bucket.sizes() == before


def test_keys_in_a_workers_file_are_renewed_under_a_running_reader(
    start_reader, serve, cache, tmp_path, monkeypatch, eventually
):
    found = access.find(cache.other, os.environ)
    (delivered := tmp_path / "s3").write_bytes(replace(found, secret_key="outdated").content)
    monkeypatch.setenv(access.FILE_VARIABLE, str(delivered))
    file, reader = serve(SIZE), start_reader()
    assert [reader.origin_bytes_for(file) for _ in range(2)] == [SIZE, SIZE]
    delivered.write_bytes(found.content)
    eventually(lambda: reader.origin_bytes_for(file) == 0)


def test_without_keys_no_request_is_made(start_reader, serve, bucket, proxy, monkeypatch):
    cache = bucket.cache(endpoint=proxy.endpoint)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    proxy.requests.clear()
    with pytest.raises(CacheError, match="There are no keys"):
        spec.prepare(cache)
    reader = start_reader(cache)
    assert reader.origin_bytes_for(serve(SIZE)) == SIZE
    assert (reader.counts.cache_faults > 0, proxy.requests) == (True, [])


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        ("AWS_ACCESS_KEY_ID", "does not know the access key"),
        ("AWS_SECRET_ACCESS_KEY", "secret key is wrong"),
        ("AWS_SESSION_TOKEN", "session token is wrong"),
    ],
)
def test_wrong_keys_are_named_and_not_shown(cache, minio, monkeypatch, variable, cause):
    monkeypatch.setenv(variable, "mistyped")
    with pytest.raises(CacheError, match=f"{cause}.*keys from the environment") as raised:
        spec.prepare(cache)
    assert not [key for key in ("mistyped", minio.access_key, minio.secret_key) if key in str(raised.value)]


def test_a_missing_bucket_is_named():
    with pytest.raises(CacheError, match=r"s3://not-made/cache cannot be used: there is no such bucket"):
        Bucket(Bucket.parse("s3://not-made/cache")).prepare()


def test_a_newer_format_is_refused_and_left_untouched(reader, serve, bucket, cache, tier):
    old, new = serve(SIZE), serve(SIZE + 1)
    reader.origin_bytes_for(old)
    listed = tier.file(old.url)
    bucket["cache/hepdeck-bucket"] = (2).to_bytes(8, "little") + bytes(16) + bytes.fromhex("3d1eb085abc4290b") + b"more"
    before = bucket.sizes()
    for operation in (tier.prepare, tier.usage, tier.files, lambda: tier.evict(listed), lambda: tier.pin(new.url)):
        with pytest.raises(CacheError, match="format 2, from a newer hepdeck"):
            operation()
    reader.origin_bytes_for(old)
    assert reader.origin_bytes_for(new) == SIZE + 1
    assert (bucket.sizes(), reader.counts.cache_faults > 0) == (before, True)
