"""Settings and keys. Requests go only to services that a test starts on loopback."""

import hashlib
import json
import shlex
import time
from datetime import UTC, datetime

import boto3
import pytest
from botocore import credentials, httpsession

from hepdeck_cache import spec
from hepdeck_cache.bucket import access
from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.tiers.bucket import BucketSettings
from hepdeck_testbed.services.minio import Minio
from hepdeck_testbed.services.stand_in import StandIn

KEYS = "[default]\naws_access_key_id = id\naws_secret_access_key = hu%sh/+=\n"
IN_VARIABLES = {"AWS_ACCESS_KEY_ID": "other", "AWS_SECRET_ACCESS_KEY": "hush"}
ROLE = "[profile role]\nrole_arn = arn:aws:iam::123456789012:role/cache\n"


@pytest.fixture
def find(tmp_path):
    def with_files(keys="", config="", variables=None, **settings):
        (tmp_path / ".aws").mkdir(exist_ok=True)
        for name, content in (("credentials", keys), ("config", config)):
            (tmp_path / ".aws" / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return access.find(BucketSettings(url="s3://bucket", **settings), {"HOME": str(tmp_path), **(variables or {})})

    return with_files


@pytest.mark.parametrize(
    "keys",
    [
        KEYS,
        KEYS.replace("\n", "\r\n"),
        KEYS.replace(" = ", "=").strip(),
        KEYS.replace("aws_access_key_id", "AWS_ACCESS_KEY_ID").replace("\n", "\n# mine\n\n"),
        KEYS.replace("\naws", "\n  aws"),
    ],
)
def test_a_file_as_users_save_it(find, keys):
    found = find(keys)
    assert (found.access_key, found.secret_key, found.token) == ("id", "hu%sh/+=", "")
    assert "hu%sh" not in repr(found)


def test_variables_come_before_files_and_settings_before_both(find):
    keys = KEYS + "[site]\naws_access_key_id = site\naws_secret_access_key = s\naws_session_token = t\n"
    config = "[default]\nendpoint_url = http://default/\n[profile site]\nregion = cern\nservices = own\n"
    config += "[services own]\ns3 =\n  endpoint_url = https://site:9000\n"

    def chosen(variables=None, **settings):
        found = find(keys, config, variables, **settings)
        return found.access_key, found.token, found.endpoint, found.region

    assert chosen() == ("id", "", "http://default", "us-east-1")
    assert chosen({"AWS_PROFILE": "site"}) == ("site", "t", "https://site:9000", "cern")
    variables = IN_VARIABLES | {"AWS_PROFILE": "site", "AWS_ENDPOINT_URL": "http://any", "AWS_REGION": "desy\n"}
    assert chosen(variables) == ("other", "", "http://any", "desy")
    assert chosen(variables | {"AWS_ENDPOINT_URL_S3": "http://s3"})[2] == "http://s3"
    assert chosen(variables, profile="site", endpoint="http://set", region="set") == ("site", "t", "http://set", "set")


def test_the_default_endpoint_and_an_expiry(find):
    found = find(variables=IN_VARIABLES | {"AWS_REGION": "eu-west-1", "AWS_CREDENTIAL_EXPIRATION": "1970-01-02T00:00Z"})
    assert (found.endpoint, found.expires) == ("https://s3.eu-west-1.amazonaws.com", 86_400)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "There are no keys"),
        ({"keys": KEYS, "profile": "absent"}, "no AWS profile 'absent'"),
        ({"keys": KEYS, "variables": {"AWS_SECRET_ACCESS_KEY": "hush"}}, "in the environment, but not both"),
        ({"keys": "aws_secret_access_key = hush"}, "cannot read .*credentials"),
        ({"keys": KEYS + "hush\n"}, "name = value"),
        ({"keys": KEYS + KEYS}, "each \\[profile\\] once"),
        ({"keys": "\ufeff" + KEYS}, "byte-order mark"),
        ({"keys": KEYS + "aws_session_token = hush  # mine"}, "comment"),
        ({"keys": "[default]\naws_access_key_id = hush"}, "profile 'default', but not both"),
        ({"keys": KEYS.encode("utf-16")}, "need UTF-8"),
        ({"keys": KEYS + 'aws_session_token = "hush"'}, "in quotes"),
        ({"keys": KEYS + "aws_session_token = hush\n  more"}, "line break"),
        ({"config": "[default]\ncredential_process = /absent/program"}, "/absent/program.*No such file"),
        ({"config": "[default]\ncredential_process = echo hush"}, "No keys come from the AWS profile 'default'"),
        ({"config": ROLE + "source_profile = default\nmfa_serial = m", "keys": KEYS, "profile": "role"}, "MFA code"),
        ({"keys": KEYS, "variables": {"AWS_ENDPOINT_URL": "s3.example.org"}}, "endpoint.*https://"),
        ({"keys": KEYS, "variables": {"AWS_ENDPOINT_URL": "https://me:hush@host"}}, "without keys"),
        ({"keys": KEYS, "variables": {"AWS_REGION": "a:b"}}, "region"),
    ],
)
def test_what_cannot_be_used_is_named_without_its_keys(find, given, cause):
    with pytest.raises(CacheError, match=cause) as raised:
        find(**given)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("", "There are no keys"),
        (ROLE + "credential_source = Ec2InstanceMetadata", "Ec2InstanceMetadata.*not valid"),
        (ROLE + "credential_source = EcsContainer", "EcsContainer.*not valid"),
    ],
)
def test_no_metadata_service_is_asked(find, monkeypatch, config, cause):
    sent = []
    monkeypatch.setattr(httpsession.URLLib3Session, "send", lambda _, request: sent.append(request.url))
    with StandIn({}) as service:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.url)
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", service.url)
        monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
        with pytest.raises(CacheError, match=cause):
            find(config=config, profile="role" if config else None)
    assert sent == []


def in_iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def test_temporary_keys_are_renewed_after_half_their_life_and_outlast_a_failed_renewal(find, tmp_path, monkeypatch):
    start, output = int(time.time()), tmp_path / "keys.json"

    def issue(key, life):
        keys = {"Version": 1, "AccessKeyId": key, "SecretAccessKey": "s", "Expiration": in_iso(start + life)}
        output.write_text(json.dumps(keys))

    def after(seconds):
        monkeypatch.setattr(time, "time", lambda: start + seconds)
        found = find(config=f"[default]\ncredential_process = cat {shlex.quote(str(output))}")
        return found.access_key, found.expires - start

    issue("first", 600)
    assert after(0) == ("first", 600)
    issue("second", 1000)
    assert [after(299), after(301)] == [("first", 600), ("second", 1000)]
    output.unlink()
    assert after(900) == ("second", 1000)
    with pytest.raises(CacheError, match="No such file"):
        after(1001)
    issue("third", 2000)
    assert after(1012) == ("third", 2000)


def test_a_process_that_hangs_is_ended(find, monkeypatch):
    monkeypatch.setattr(access, "_PROCESS_SECONDS", 0.05)
    with pytest.raises(CacheError, match="timeout"):
        find(config="[default]\ncredential_process = sleep 60")


@pytest.mark.slow
def test_a_role_gets_keys_that_the_store_accepts(find, tmp_path, monkeypatch):
    with Minio(tmp_path / "minio") as minio:
        minio.make_bucket("bucket")
        monkeypatch.setenv("AWS_ENDPOINT_URL", minio.endpoint)
        keys = f"[default]\naws_access_key_id = {minio.access_key}\naws_secret_access_key = {minio.secret_key}"
        found = find(keys, ROLE + "source_profile = default", profile="role", endpoint=minio.endpoint)
        assert found.access_key != minio.access_key
        assert found.expires == pytest.approx(time.time() + 3600, abs=100)
        client = boto3.Session(found.access_key, found.secret_key, found.token, found.region).client("s3")
        assert client.list_objects_v2(Bucket="bucket")["KeyCount"] == 0


@pytest.mark.slow
def test_single_sign_on_gets_keys_once_the_user_has_signed_in(find, tmp_path, monkeypatch):
    start_url, expires = "https://sso.example/start", int(time.time()) + 3600
    config = f"[default]\nsso_start_url = {start_url}\nsso_region = r\nsso_account_id = 1\nsso_role_name = cache\n"
    keys = {"accessKeyId": "sso", "secretAccessKey": "s", "sessionToken": "t", "expiration": expires * 1000}
    monkeypatch.setattr(credentials.SSOProvider, "_SSO_TOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(access, "_RETRY_SECONDS", 0)
    with StandIn({"/federation/credentials": (200, {"roleCredentials": keys})}) as portal:
        monkeypatch.setenv("AWS_ENDPOINT_URL", portal.url)
        with pytest.raises(CacheError, match="aws sso login"):
            find(config=config)
        token = tmp_path / f"{hashlib.sha1(start_url.encode()).hexdigest()}.json"
        token.write_text(json.dumps({"accessToken": "a", "expiresAt": in_iso(expires)}))
        found = find(config=config)
    assert (found.access_key, found.token, found.expires) == ("sso", "t", expires)


@pytest.mark.parametrize("typed", ["s3://bucket/a/b", " s3://bucket/a/b/\n", "s3://bucket//a//b"])
def test_slashes_and_spaces_around_a_prefix_do_not_matter(typed):
    assert str(spec.resolve(typed)) == "s3://bucket/a/b"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("s3://", "bucket's name"),
        ("s3://my bucket/hush", "bucket's name"),
        ("s3://id:hush@bucket/a", "AWS_ACCESS_KEY_ID"),
        ("s3://id:hush/rest@bucket/a", "AWS_ACCESS_KEY_ID"),
        ("s3://host:9000/bucket", "AWS_ENDPOINT_URL"),
        ("s3://bucket/a?secret=hush", "AWS_ACCESS_KEY_ID"),
        ("s3://bucket/a/../b", "'..'"),
        ("s3://bucket/a\tb", "control characters"),
        ("s3://bucket/" + "é" * 401, "longer than 800 bytes"),
    ],
)
def test_a_bad_url_is_refused_without_being_shown(typed, cause):
    with pytest.raises(CacheError, match=cause) as raised:
        spec.resolve(typed)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize("limit", [None, "1GB"])
def test_a_low_watermark_needs_a_limit_above_it(limit):
    with pytest.raises(InputError, match="needs a limit above it"):
        BucketSettings.checked({"url": "s3://bucket", "limit": limit, "low_watermark": "1GB"})
