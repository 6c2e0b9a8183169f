import pytest

from hepdeck_engine.read_errors import ReadError


@pytest.mark.parametrize(
    ("message", "fault"),
    [
        ("[FATAL] Connection error", "origin"),
        ("[ERROR] Operation expired", "origin"),
        ("[ERROR] Server responded with an error: [3011] Unable to open /a.root; no such file or directory", "file"),
        ("[ERROR] Server responded with an error: [3010] Unable to open /a.root; permission denied", None),
        ("[FATAL] Auth failed", None),
    ],
)
def test_only_a_fault_in_the_file_itself_counts_as_a_bad_file(message, fault):
    assert ReadError(message).fault == fault
