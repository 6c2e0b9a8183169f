"""Lists of TCP ports, as a site's variables give them."""

import re


def parse_ports(text: str) -> list[int]:
    """Parse ports and ranges, such as "8786" or "31001,31007" or "10000-10100". Raises ValueError."""
    ports: list[int] = []
    for part in re.split(r"[,\s]+", text.strip()):
        found = re.fullmatch(r"(\d{1,5})(?:[-:](\d{1,5}))?", part, re.ASCII)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 0 < first <= last < 2**16:
            raise ValueError(f"{text!r} is not a list of ports from 1 to 65535, such as 8786 or 8786,8790-8799")
        ports += range(first, last + 1)
    return ports
