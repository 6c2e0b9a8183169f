"""Sizes in bytes, as users type them."""

from pydantic import ByteSize, TypeAdapter, ValidationError

_BYTE_SIZE = TypeAdapter(ByteSize)


def parse_size(text: str) -> int:
    """Return the bytes in "2GB", "2 GB", "2G" or "2GiB". A bare number is refused: "2" never means two bytes."""
    advice = f"{text!r} is not a size. Give a positive number and a unit, such as 20GB or 512MiB."
    # pydantic stops reading at the first character it does not know, and would take "2,5GB" for 2 bytes.
    number = text.strip().rstrip("kKmMgGtTpPiIbB").rstrip()
    if number == text.strip() or not number.replace(".", "", 1).isdecimal():
        raise ValueError(advice)
    try:
        size = int(_BYTE_SIZE.validate_python(text.strip()))
    except ValidationError:
        raise ValueError(advice) from None
    if not 0 < size < 2**63:
        raise ValueError(advice)
    return size


def format_size(size: float) -> str:
    """Return a size in decimal units, such as "1.5 MB"."""
    return ByteSize(round(size)).human_readable(decimal=True, separator=" ").replace("KB", "kB")
