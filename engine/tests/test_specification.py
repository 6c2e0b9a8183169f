import json

import pytest

from hepdeck_engine.kernel import specification
from hepdeck_model.errors import InputError

SAMPLE = {"trees": ["Events"], "files": ["/data/Zürich 1.root"], "metadata": {"xs": 1.0, "year": 2018}}


def cleaned(tmp_path, text, **saved):
    (tmp_path / "spec.json").write_text(text, **{"encoding": "utf-8", **saved})
    return specification.cleaned(tmp_path / "spec.json")


def test_one_from_windows_with_stray_spaces_reads_as_a_clean_one(tmp_path):
    padded = {**SAMPLE, "trees": [" Events "], "files": [" /data/Zürich 1.root\t", ""]}
    text = "\n" + json.dumps({"samples": {"μμ": padded}, "comment": "mine"}, indent=2, ensure_ascii=False) + "\n\n"
    found = cleaned(tmp_path, text, encoding="utf-8-sig", newline="\r\n")
    assert found == json.dumps({"samples": {"μμ": SAMPLE}, "comment": "mine"})


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"samples": {"a": SAMPLE}, "Range": [0, 5]}, "'Range', which ROOT would ignore. Did you mean 'range'"),
        ({"samples": {"a": SAMPLE}, "frends": {}}, "Did you mean 'friends'"),
        ({"samples": {"a": {**SAMPLE, "meta_data": {}}}}, "'a' in samples has .* Did you mean 'metadata'"),
        ({"friends": {"f": {"tree": ["t"], "files": ["f"]}}}, "Did you mean 'trees'"),
        ({"samples": {"a": {**SAMPLE, "files": "one.root"}}}, "needs 'files', as a list"),
        ([], "not a dictionary"),
    ],
)
def test_a_mistake_is_named(tmp_path, document, words):
    with pytest.raises(InputError, match=words):
        cleaned(tmp_path, json.dumps(document))


def test_a_sample_that_is_there_twice_is_not_lost(tmp_path):
    with pytest.raises(InputError, match="'a' twice"):
        cleaned(tmp_path, '{"samples": {"a": {}, "a": {}}}')
