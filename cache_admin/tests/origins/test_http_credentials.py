import os
import random
import shutil
import ssl
import subprocess
from dataclasses import replace

import pytest

from hepdeck_engine.read_errors import ReadError
from hepdeck_testbed.services import credentials
from hepdeck_testbed.services.minio import Minio


def reads(reader, web, url=None):
    return reader.fetch(url or web.url) == web.content


def test_the_token_goes_only_to_the_origin_and_only_by_https(start_reader, start_web, authority, cache, tmp_path):
    (tmp_path / "token").write_text(" hush-token\r\n")
    variables = {"BEARER_TOKEN_FILE": str(tmp_path / "token"), "SSL_CERT_FILE": str(authority.certificate)}
    reader = start_reader(variables=variables)
    door, pool, plain = start_web(authority.server()), start_web(authority.server()), start_web()
    door.intercept = lambda got: (302, {"Location": pool.url}) if "Authorization" in got.headers else (401,)

    assert reads(reader, pool, door.url + "?authz=hush-query")
    assert reads(reader, plain)

    assert [headers.get("Authorization") for headers in door.seen] == [None, "Bearer hush-token"]
    assert {headers.get("Authorization") for headers in pool.seen + plain.seen} == {None}
    assert not any(b"hush" in path.read_bytes() for path in cache.directory.rglob("*") if path.is_file())


def test_a_server_that_asks_for_the_token_after_a_redirect_gets_it_by_https_only(start_reader, start_web, authority):
    reader = start_reader(variables={"BEARER_TOKEN": "hush", "SSL_CERT_FILE": str(authority.certificate)})
    door, secure, plain = start_web(authority.server()), start_web(authority.server()), start_web()
    secure.intercept = plain.intercept = lambda got: None if "Authorization" in got.headers else (401,)
    door.intercept = lambda _: (307, {"Location": secure.url})
    assert reads(reader, secure, door.url)
    door.intercept = lambda _: (307, {"Location": plain.url})
    with pytest.raises(OSError, match="HTTP 401"):
        reader.fetch(door.url)
    assert set(tokens_seen(plain)) == {""}


def tokens_seen(web):
    return [headers.get("Authorization", "").removeprefix("Bearer ") for headers in web.seen]


@pytest.mark.parametrize("refusal", [(401,), (403,), (404,), (200, {"Content-Type": "text/html"}, b"Log in")])
def test_only_a_server_that_refuses_without_the_token_gets_it(start_reader, start_web, authority, refusal):
    reader = start_reader(variables={"BEARER_TOKEN": "hush", "SSL_CERT_FILE": str(authority.certificate)})
    private, public = start_web(authority.server()), start_web(authority.server())
    private.intercept = lambda got: None if "Authorization" in got.headers else refusal
    assert [reads(reader, web) for web in (private, public, private)] == [True] * 3
    assert (tokens_seen(private).count(""), set(tokens_seen(public))) == (1, {""})


OWN, EXPIRED = credentials.token(expires=4_000_000_000).decode(), credentials.token(expires=1).decode()
TOKEN_FILE, PROXY_FILE = "bt_u$(id -u)", "x509up_u$(id -u)"
# An overlay, since the checkout and the test's files may lie below /tmp.
PRIVATE_TMP = f"""mount -t tmpfs tmpfs /mnt && mkdir /mnt/upper /mnt/work &&
    mount -t overlay -o lowerdir=/tmp,upperdir=/mnt/upper,workdir=/mnt/work overlay /tmp &&
    cd /tmp && rm -rf {TOKEN_FILE} {PROXY_FILE} own link gone text blank file run"""


@pytest.fixture
def reader_after(start_reader, authority):
    """Starts a reader with a /tmp of its own, in which a shell has run a command."""
    if os.geteuid():
        pytest.skip("only root can make another user's file")

    def start(command, **variables):
        prefix = ["unshare", "--mount", "sh", "-c", f'{PRIVATE_TMP} && {command} && exec "$@"', "sh"]
        unset = dict.fromkeys(("BEARER_TOKEN_FILE", "X509_USER_PROXY", "XDG_RUNTIME_DIR"), "")
        known = {"SSL_CERT_FILE": str(authority.certificate)}
        return start_reader(prefix=prefix, variables=unset | known | variables)

    return start


@pytest.mark.parametrize(
    ("command", "variables", "sent"),
    [
        ("true", {}, OWN),
        ("true", {"BEARER_TOKEN_FILE": "/none"}, None),
        ("true", {"BEARER_TOKEN_FILE": "/dev/null"}, None),
        ("ln -s gone link", {"BEARER_TOKEN_FILE": "/tmp/link"}, None),
        ("echo my secret words > text", {"BEARER_TOKEN_FILE": "/tmp/text"}, None),
        ("echo > blank", {"BEARER_TOKEN_FILE": "/tmp/blank"}, OWN),
        ("echo named > file && chown 12345 file && ln -s file link", {"BEARER_TOKEN_FILE": "/tmp/link"}, "named"),
        (f"chown 12345 {TOKEN_FILE}", {}, None),
        (f"mv {TOKEN_FILE} own && ln -s own {TOKEN_FILE} && chown -h 12345 {TOKEN_FILE}", {}, None),
        (f"rm {TOKEN_FILE} && mkfifo {TOKEN_FILE}", {}, None),
        (f"mkdir run && echo runtime > run/{TOKEN_FILE}", {"XDG_RUNTIME_DIR": "/tmp/run"}, "runtime"),
        (f"mkdir run && cp {TOKEN_FILE} run && chown -R 12345 run", {"XDG_RUNTIME_DIR": "/tmp/run"}, None),
        ("true", {"BEARER_TOKEN": " zteos64:given ", "BEARER_TOKEN_FILE": "/none"}, "zteos64:given"),
        ("true", {"BEARER_TOKEN": EXPIRED}, OWN),
        (f"echo file > {TOKEN_FILE}", {"BEARER_TOKEN": OWN}, OWN),
        (f"rm {TOKEN_FILE}", {"BEARER_TOKEN": EXPIRED}, EXPIRED),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 50 else "",
)
def test_the_token_is_the_one_that_the_manual_says(reader_after, start_web, authority, command, variables, sent):
    web = start_web(authority.server())
    web.intercept = lambda _: (401,)
    with pytest.raises(OSError, match="HTTP 401"):
        reader_after(f"echo {OWN} > {TOKEN_FILE} && {command}", **variables).fetch(web.url)
    assert tokens_seen(web) == ["", *([sent] if sent else [])]


@pytest.mark.parametrize(
    ("command", "variables", "is_shown"),
    [
        ("true", {}, True),
        ("true", {"X509_USER_PROXY": "/none"}, False),
        (f"chown 12345 {PROXY_FILE}", {}, False),
        (f"mv {PROXY_FILE} own && ln -s own {PROXY_FILE} && chown -h 12345 {PROXY_FILE}", {}, False),
        (f"rm {PROXY_FILE} && mkfifo {PROXY_FILE}", {}, False),
    ],
)
def test_the_proxy_is_the_one_that_the_manual_says(reader_after, start_web, authority, command, variables, is_shown):
    web, shown = start_web(authority.server(ssl.CERT_OPTIONAL)), set()
    web.intercept = lambda got: shown.add(bool(got.connection.getpeercert()))
    assert reads(reader_after(f"cp '{authority.proxy_file}' {PROXY_FILE} && {command}", **variables), web)
    assert shown == {is_shown}


def test_a_redirect_that_is_good_once_is_asked_for_again(reader, web):
    used = set()

    def redirect(request):
        if request.path == "/file.root":
            return 307, {"Location": f"/once-{len(used)}"}
        return (403,) if request.path in used else used.add(request.path)

    web.intercept = redirect
    assert reads(reader, web)


def test_a_redirect_cannot_lead_to_a_local_file(reader, web, tmp_path):
    (tmp_path / "own").write_text("private")
    web.intercept = lambda _: (302, {"Location": f"file://{tmp_path}/own"})
    with pytest.raises(OSError, match="Unsupported protocol"):
        reader.fetch(web.url)


def test_signed_urls_share_one_entry_and_are_sent_as_they_are(start_reader, start_web, authority):
    reader = start_reader(variables={"BEARER_TOKEN": "unwanted", "SSL_CERT_FILE": str(authority.certificate)})
    web = start_web(authority.server())
    web.intercept = lambda got: (400,) if "Authorization" in got.headers or "=z%2F&X-Amz" not in got.path else None
    for date in (1, 2):
        assert reads(reader, web, f"{web.url}?X-Amz-Signature=z%2F&X-Amz-Date={date}")
    assert reader.counts.bytes_from_origin == reader.counts.bytes_from_cache == len(web.content)


def test_an_object_store_serves_a_signed_url_and_refuses_it_unsigned(start_reader, tmp_path):
    reader = start_reader(variables={"BEARER_TOKEN": "unwanted"})
    content, chunks = random.Random(0).randbytes(1_000_000), [(start, 500) for start in range(1000, 900_000, 30_000)]
    with Minio(tmp_path / "minio") as minio:
        where = {"Bucket": minio.make_bucket().removeprefix("s3://"), "Key": "a b+c.root"}
        minio.client.put_object(Body=content, **where)
        for seconds in (100, 200):
            reader.open_file(url := minio.client.generate_presigned_url("get_object", where, seconds))
            assert reader.vector_read(chunks) == [(start, content[start : start + size]) for start, size in chunks]
            reader.close()
        assert reader.counts.bytes_from_origin == reader.counts.bytes_from_cache == 500 * len(chunks)
        with pytest.raises(OSError, match="HTTP 40"):
            reader.open_file(url.partition("?")[0])


def test_https_is_verified_against_the_authorities_that_root_would_trust(start_reader, start_web, authority, tmp_path):
    web = start_web(authority.server())
    with pytest.raises(OSError, match="certificate") as caught:
        start_reader().fetch(web.url)
    assert ReadError(str(caught.value)).fault is None

    (grid := tmp_path / "grid").mkdir()
    shutil.copy(authority.certificate, grid)
    subprocess.run(["openssl", "rehash", grid], check=True)
    for name, value in {"X509_CERT_DIR": grid, "SSL_CERT_FILE": authority.certificate}.items():
        assert reads(start_reader(variables={name: str(value)}), web)


def test_a_proxy_is_shown_and_a_bad_one_spoils_only_what_needs_it(start_reader, start_web, authority, cache, tmp_path):
    guarded, public = start_web(authority.server(ssl.CERT_REQUIRED)), start_web(authority.server(ssl.CERT_OPTIONAL))
    proxy = tmp_path / "proxy"
    variables = {"SSL_CERT_FILE": str(authority.certificate), "X509_USER_PROXY": str(proxy)}
    shutil.copy(authority.proxy_file, proxy)
    assert reads(start_reader(variables=variables), guarded)

    reader = start_reader(replace(cache, offline=True), variables=variables)
    for bad in (credentials.proxy(expires=1_000_000_000), b"no certificate"):
        proxy.write_bytes(bad)
        assert reads(reader, public)
        with pytest.raises(OSError, match=r"X\.509 proxy"):
            reader.fetch(guarded.url)
