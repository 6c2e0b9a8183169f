from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from botocore.stub import Stubber
from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_backends.adapters.platforms.sealed_bucket import SealedBucket, SignatureError, s3_client


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.binary(max_size=50), st.data())
def test_a_changed_or_shortened_object_is_never_opened(content, data):
    bucket = SealedBucket(None, "s3://bucket", b"the key")
    sealed = bytearray(bucket.seal("name", content))
    assert bucket.unseal("name", bytes(sealed)) == content
    position = data.draw(st.integers(0, len(sealed) - 1))
    sealed[position] ^= data.draw(st.integers(1, 255))
    for spoiled in (sealed, sealed[:position]):
        with pytest.raises(SignatureError):
            bucket.unseal("name", bytes(spoiled))


def test_an_object_opens_only_under_its_name_and_key_and_shows_nothing(bucket, minio):
    bucket_name = bucket.url.removeprefix("s3://")
    bucket.put("one", b"?authz=secret")
    assert b"secret" not in minio.client.get_object(Bucket=bucket_name, Key="one")["Body"].read()
    minio.client.copy_object(Bucket=bucket_name, Key="two", CopySource=f"{bucket_name}/one")
    for opener, name in ((bucket, "two"), (SealedBucket(minio.client, bucket.url, b"another key"), "one")):
        with pytest.raises(SignatureError, match=f"{name} has a wrong signature"):
            opener.get(name)


def test_of_many_who_claim_at_once_one_wins(bucket):
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(bucket.claim, ["merge"] * 8)) == 1


def test_a_claim_that_meets_a_conflict_is_made_again(minio):
    client = s3_client(boto3.Session(minio.access_key, minio.secret_key, region_name="us-east-1"), minio.endpoint)
    with Stubber(client) as amazon:  # MinIO never answers so
        amazon.add_client_error("put_object", "ConditionalRequestConflict", http_status_code=409)
        amazon.add_response("put_object", {})
        assert SealedBucket(client, "s3://bucket", b"key").claim("merge")
        amazon.assert_no_pending_responses()


@pytest.mark.slow
def test_clearing_goes_past_a_page_and_spares_the_neighbour(bucket):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: bucket.put(f"run/{number}", b""), range(1001)))
    bucket.put("run2/lease", b"")
    bucket.clear("run/")
    assert [each.name for each in bucket.listing("")] == ["run2/lease"]
