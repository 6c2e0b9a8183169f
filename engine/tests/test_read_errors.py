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
        ("[ERROR] Server responded with an error: [3011] No servers are available to read the file.", "origin"),
        ("[ERROR] Server responded with an error: [3003] File is locked", "origin"),
        ("[ERROR] Server responded with an error: [3005] Pool is disabled", "origin"),
        ("[ERROR] Server responded with an error: [3011] no such file (b:1094: [FATAL] Connection error)", "origin"),
        ("[ERROR] Server responded with an error: [3011] no such file (b:1094: [ERROR] [3010] denied)", None),
        ("[ERROR] Server responded with an error: [3011] HTTP 404: there is no such file", "file"),
        ("[FATAL] TLS error: Unable to validate a.test; hostname not in SAN extension", None),
        ("[ERROR] Redirect limit has been reached", None),
        ("file /a.root can not be opened for reading Permission denied", None),
        ("error reading from file /a.root Input/output error", "origin"),
    ],
)
def test_only_a_fault_in_the_file_itself_counts_as_a_bad_file(message, fault):
    assert ReadError(message).fault == fault
