import pytest

from hepdeck_model.text.secrets import Scrubber

JWT = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhbGljZSJ9.c2lnbmF0dXJl"


@pytest.mark.parametrize(
    ("code", "kept"),
    [
        ('Open("root://a//f.root?authz=Bearer abc&x=1");', 'Open("root://a//f.root");'),
        ('Open("https://me:hunter2@a/f.root");', 'Open("https://me@a/f.root");'),
        ('Open(url + "?access_token=abc");', 'Open(url + "?access_token=LEFT_OUT");'),
        ('url + "&X-Amz-Signature=0a1b&part=2"', 'url + "&X-Amz-Signature=LEFT_OUT&part=2"'),
        ('header("Authorization: Bearer abcdefgh1234")', 'header("Authorization: Bearer LEFT_OUT")'),
        (f'auto t = "{JWT}";', 'auto t = "LEFT_OUT";'),
        ('const char myToken[] = "abcdefgh";', 'const char myToken[] = "LEFT_OUT";'),
        ("load(password='correct-horse')", "load(password='LEFT_OUT')"),
        ('key("AKIAABCDEFGHIJKLMNOP")', 'key("LEFT_OUT")'),
        ("a -----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- b", "a LEFT_OUT b"),
        ('f("from-the-environment")', 'f("LEFT_OUT")'),
    ],
)
def test_a_secret_is_left_out(code, kept, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "from-the-environment")
    scrub = Scrubber()
    assert (scrub(code), scrub.has_removed) == (kept, True)


@pytest.mark.parametrize(
    "code",
    [
        "n>0?x==1:y==2",
        "good?w=1:w=2; // see https://root.cern/doc",
        "a&&sig==1?sig=2:0",
        "ok?token=next:token=last",
        'std::string token = ",";',
        'TFile::Open("/tmp/bt_u1000")',
    ],
)
def test_code_without_a_secret_stays_as_it_is(code, monkeypatch):
    monkeypatch.setenv("BEARER_TOKEN_FILE", "/tmp/bt_u1000")
    scrub = Scrubber()
    assert (scrub(code), scrub.has_removed) == (code, False)
