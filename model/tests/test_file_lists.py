import json
import pprint

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_model.errors import InputError
from hepdeck_model.text import file_lists
from hepdeck_model.text.file_lists import parse

A, B = "root://eos.example:1094//store/a.root", "/data/b.root"


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}\n",
        f"\ufeff{A}\r\n\r\n{B}\r\n",
        f"{A}\r{B}",
        f"  {A}\u00a0\n\t{B}\u200b  ",
        f"{A} {B}",
        f"{A},{B}",
        f"{A};;\n{B};;\n;;",
        f"{A}\t{B}\t",
        f"{A} \\\n  {B}",
        f"\"{A}\",\n'{B}',",
        f'"""{A}"""\n"""{B}"""',
        f"\u201c{A}\u201d, \u2018{B}\u2019",
        f"[{A}, {B}]",
        f"({A},{B})",
        f'files = [\n    "{A}",  # it\'s 2018\n    # "/old.root",\n    r"{B}",\n]',
        json.dumps([A, B]).replace("/", "\\/"),
        f"# signal\n{A} # 2018, era A\n// background\n{B}",
        f"- {A}\n- `{B}`",
    ],
)
def test_a_messy_list_reads_as_a_clean_one(text):
    assert parse(text) == [A, B]


@pytest.mark.parametrize(
    "name",
    [
        "root://[::1]:1094//a.root",
        "root://host//run[12]/*.root",
        "[ab].root",
        "/data/run[12]",
        "(old)a.root",
        "/my data/it's run 1 (copy).root",
        "/data/pt20,eta2.root",
        "/data/all.zip#a.root",
        "//eos/a.root",
        "https://host/a.root?tried=x,y&authz=Bearer abc",
        "/data/<b>a.root",
    ],
)
def test_punctuation_in_a_name_stays(name):
    assert parse(f"{name}\n{name},\n[{name}, {B}]") == [name, name, name, B]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text("ab/ ,;#'\"[]()é\U0001d707", min_size=1).map(lambda name: f"/{name}.root")))
def test_any_names_come_back_from_json_and_python(names):
    for text in (json.dumps(names), json.dumps(names, indent=2), repr(names), pprint.pformat(tuple(names), width=999)):
        assert parse(text) == names


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'{A}\n"{B}?authz=secret', "Line 2 of the list has a quote that is not closed."),
        ('{"signal": ["a.root"]}', "Line 1 of the list has a dictionary"),
        ('"C:\\data\\a.root"', "backslash"),
        (A.encode("utf-16-le").decode(), "not plain text"),
        ("a" * 9000, "more than 8,192 characters"),
        ("a\n" * (file_lists.MAX_FILES + 1), "more than 100,000 files"),
        (" " * (file_lists.MAX_CHARACTERS + 1), "more than 30,000,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_list_is_refused(text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        parse(text)
    assert "secret" not in str(raised.value)
