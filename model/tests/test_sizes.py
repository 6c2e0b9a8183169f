import pytest

from hepdeck_model.text.sizes import format_size, parse_size


@pytest.mark.parametrize(
    ("text", "size"),
    [("2GB", 2 * 10**9), (" 2 gb ", 2 * 10**9), ("2G", 2 * 10**9), ("2GiB", 2 * 2**30), ("1.5kB", 1500), ("7B", 7)],
)
def test_sizes_as_people_type_them(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["2", "", "GB", "2,5GB", "-1GB", "0GB", "2 GB free", "1e3GB", "2GG", "99999999PB"])
def test_what_is_not_a_size_is_refused(text):
    with pytest.raises(ValueError, match="is not a size"):
        parse_size(text)


def test_sizes_are_shown_in_decimal_units():
    assert [format_size(size) for size in (0, 999, 1500, 278_000_000)] == ["0 B", "999 B", "1.5 kB", "278.0 MB"]
