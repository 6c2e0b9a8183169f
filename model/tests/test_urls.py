import pytest

from hepdeck_model.text.urls import redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("root://host//a.root?authz=Bearer%20abc&x=1", "root://host//a.root"),
        ("root://host//a.root?flag&authz=abc", "root://host//a.root"),
        ("root://host//a.root?authz=Bearer abc.def", "root://host//a.root"),
        ("https://ann:secret@host:443/a.root?X-Amz-Signature=abc", "https://ann@host:443/a.root"),
        ("cannot open '/a.root?authz=abc' here", "cannot open '/a.root' here"),
        ("root://host:1094//run?.root", "root://host:1094//run?.root"),
        ("x > 0 ? a : b. Did you mean 'y'?", "x > 0 ? a : b. Did you mean 'y'?"),
    ],
)
def test_credentials_are_taken_out_and_the_rest_stays(text, shown):
    assert redact(text) == shown
