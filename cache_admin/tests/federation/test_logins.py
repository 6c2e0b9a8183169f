"""Servers that want TLS, and an X.509 proxy or a token."""

import pytest

from hepdeck_cache import spec
from hepdeck_testbed.federation.servers import MEMBER

pytestmark = pytest.mark.slow


@pytest.fixture
def reader_with(secure_federation, start_reader, cache, tmp_path_factory, monkeypatch):
    def start(variable, credential, through=cache):
        monkeypatch.delenv("X509_USER_PROXY", raising=False)
        (path := tmp_path_factory.mktemp("credential") / "file").touch(mode=0o600)
        path.write_bytes(credential)
        variables = {variable: str(path), "X509_CERT_DIR": str(secure_federation.authority.folder)}
        return start_reader(through, variables=variables)

    return start


def test_the_origin_decides_who_gets_cached_bytes(secure_federation, put, reader_with):
    file, authority = put(secure_federation), secure_federation.authority
    assert reader_with("X509_USER_PROXY", authority.proxy(MEMBER)).origin_bytes_for(file) == len(file.content)
    assert reader_with("BEARER_TOKEN_FILE", authority.token()).origin_bytes_for(file) == 0
    for variable, credential in [
        ("X509_USER_PROXY", authority.proxy("stranger")),
        ("X509_USER_PROXY", authority.proxy(MEMBER, seconds=-60)),
        ("BEARER_TOKEN_FILE", authority.token("storage.read:/elsewhere")),
        ("BEARER_TOKEN_FILE", authority.token(seconds=-5)),
        ("BEARER_TOKEN_FILE", b""),
    ]:
        refused = reader_with(variable, credential)
        with pytest.raises(OSError, match=r"\[3010\]|Auth failed"):
            refused.fetch(file.url)
        assert refused.counts.bytes_from_cache == 0


def test_an_xcache_with_the_sites_logins_serves_members_only(secure_federation, put, reader_with):
    file, authority = put(secure_federation), secure_federation.authority
    with secure_federation.xcache() as xcache:
        member = reader_with("X509_USER_PROXY", authority.proxy(MEMBER), spec.resolve(xcache))
        member.origin_bytes_for(file)
        assert (secure_federation.folder("xcache") / file.name).read_bytes()[9000:9999] == file.content[9000:9999]
        with pytest.raises(OSError, match=r"\[3010\]"):
            reader_with("X509_USER_PROXY", authority.proxy("stranger"), None).fetch(f"{xcache}//store/{file.name}")
