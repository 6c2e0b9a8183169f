"""Lengths of time, as users type and read them."""

import re
from datetime import timedelta

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration(text: str) -> timedelta:
    # Colons are refused: Slurm reads 2:30 as minutes and seconds, and most people as hours and minutes.
    typed = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([smhd])", text)
    if not typed or not float(typed[1]):
        raise ValueError(f"{text!r} is not a duration. Give a positive number and a unit, such as 90m, 8h or 2d.")
    return timedelta(seconds=float(typed[1]) * _SECONDS[typed[2]])


def format_duration(seconds: float) -> str:
    """Return a rounded duration, such as "45 s", "3 min", "5 h" or "12 d"."""
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
