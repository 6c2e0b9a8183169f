"""Settings and keys. Nothing here makes a request."""

import pytest

from hepdeck_cache import spec
from hepdeck_cache.bucket import access
from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.tiers.bucket import BucketSettings

KEYS = "[default]\naws_access_key_id = id\naws_secret_access_key = hu%sh/+=\n"
IN_VARIABLES = {"AWS_ACCESS_KEY_ID": "other", "AWS_SECRET_ACCESS_KEY": "hush"}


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
        "\ufeff" + KEYS.replace("\n", "\r\n"),
        KEYS.replace(" = ", "=").strip(),
        KEYS.replace("aws_access_key_id", "AWS_ACCESS_KEY_ID").replace("\n", "  # mine\n\n"),
        KEYS.replace("[default]", "[ default ]").replace("\naws", "\n  aws"),
        KEYS.replace("= id", "= older") + KEYS,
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
        ({"keys": "aws_secret_access_key = hush"}, "neither a \\[profile\\]"),
        ({"keys": KEYS + "hush\n"}, "neither a \\[profile\\]"),
        ({"keys": KEYS.encode("utf-16")}, "not UTF-8"),
        ({"keys": KEYS + 'aws_session_token = "hush"'}, "in quotes"),
        ({"keys": KEYS + "aws_session_token = hush\n  more"}, "line break"),
        ({"config": "[default]\ncredential_process = hush"}, "credential_process, which hepdeck does not run"),
        ({"keys": KEYS, "variables": {"AWS_ENDPOINT_URL": "s3.example.org"}}, "endpoint.*https://"),
        ({"keys": KEYS, "variables": {"AWS_ENDPOINT_URL": "https://me:hush@host"}}, "without keys"),
        ({"keys": KEYS, "variables": {"AWS_REGION": "a:b"}}, "region"),
    ],
)
def test_what_cannot_be_used_is_named_without_its_keys(find, given, cause):
    with pytest.raises(CacheError, match=cause) as raised:
        find(**given)
    assert "hush" not in str(raised.value)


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
